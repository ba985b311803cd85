"""Starting long work, and watching it."""

from collections.abc import Callable

import streamlit as st

from splitproof.cache import jobs
from splitproof.cache.jobs import Command, Job
from splitproof.pages.parts import show
from splitproof.pages.parts.access import is_visitor, require_owner
from splitproof.pages.parts.text import plain

SECONDS_BETWEEN_LOOKS = 0.5


def start(title: str, topic: str, *commands: Command, opens: dict[str, str] | None = None) -> None:
    require_owner()
    jobs.start(title, topic, *commands, opens=opens)


def job_button(label: str, topic: str, *commands: Command, disabled: bool = False) -> Job | None:
    """A button that starts the commands, their command line, and the job's progress.

    Returns the topic's last job. The page reruns when it ends. Visitors see none of this.
    """
    if is_visitor():
        return None
    last = jobs.latest(topic)
    is_busy = last is not None and last.state == "running"
    icon = ":material/play_arrow:"
    if st.button(label, key=topic, type="primary", icon=icon, disabled=disabled or is_busy):
        start(label, topic, *commands)
        st.rerun()
    job = job_panel(topic)
    show.command(*commands)
    return job


def job_panel(topic: str) -> Job | None:
    """Shows the topic's last job while it runs, or why it did not finish."""
    job = None if is_visitor() else jobs.latest(topic)
    if job is None or job.state == "done":
        return job
    if job.state == "running":
        _watch(topic)
    elif job.state == "failed":
        st.error(plain(job.message), title=f"Failed: {plain(job.request.title)}")
    else:
        st.caption(f":material/cancel: Cancelled: {plain(job.request.title)}")
    return job


def when_done(topic: str, go_on: Callable[[Job], None]) -> bool:
    """Shows the job, and hands it to `go_on` once if it ends while this session watches.

    Returns whether it is still running.
    """
    job, watched = job_panel(topic), f"watched:{topic}"
    if job and job.state == "running":
        st.session_state[watched] = job.id
        return True
    if job and st.session_state.pop(watched, None) == job.id and job.state == "done":
        go_on(job)
    return False


def running_elsewhere() -> None:
    """For the sidebar: what is under way, whichever page started it."""
    for job in [] if is_visitor() else jobs.running():
        st.caption(f":material/hourglass_top: Running: {plain(job.request.title)}")


@st.fragment(run_every=SECONDS_BETWEEN_LOOKS)
def _watch(topic: str) -> None:
    job = jobs.latest(topic)
    if job is None or job.state != "running":
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        text = f"**{plain(job.request.title)}** · {plain(job.stage)}{_time_left(job)}"
        st.progress(job.fraction, text)
        st.button("Cancel", key=f"cancel:{topic}", on_click=jobs.cancel, args=(job,))


def _time_left(job: Job) -> str:
    if job.seconds_left is None:
        return ""
    seconds = max(1, round(job.seconds_left))
    amount = f"{seconds} s" if seconds < 100 else f"{round(seconds / 60)} min"
    return f" · about {amount} left in this stage"
