"""Starting long work, and watching it."""

import streamlit as st

from splitproof.cache import jobs
from splitproof.cache.jobs import Command, Job
from splitproof.pages.parts import show, url
from splitproof.pages.parts.access import is_visitor, require_owner
from splitproof.pages.parts.text import advice, plain

POLL_SECONDS = 0.4
FOLLOWED = "followed"


def job_button(label: str, topic: str, *commands: Command, disabled: bool = False) -> Job | None:
    """A button that starts the commands, their command line, and the job's progress.

    Returns the topic's last job. The page reruns when it ends. Visitors see none of this.
    """
    if is_visitor():
        return None
    job = jobs.latest(topic)
    is_busy = job is not None and job.state == "running"
    icon = ":material/play_arrow:"
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if st.button(label, key=topic, type="primary", icon=icon, disabled=disabled or is_busy):
            jobs.start(label, topic, *commands)
            st.rerun()
        if not disabled:
            show.command(*commands)
    if job:
        _panel(job)
    return job


def start_and_follow(title: str, *commands: Command, run: str | None = None) -> None:
    """Starts a job that makes this run, or else reads a dataset. The view then moves to it."""
    require_owner()
    job = jobs.start(title, FOLLOWED, *commands, opens={"run": run} if run else {})
    url.put("job", job.id)
    st.rerun()


def follow() -> None:
    """Stays in sight on every page. The job is in the URL, so a refresh finds it again."""
    name = url.get("job")
    job = jobs.find(name) if name and not is_visitor() else None
    if job is None:
        return
    if job.state != "done":
        with st.bottom:
            _panel(job)
            if job.state != "running":
                st.button("Dismiss", on_click=url.put, args=("job", None), type="tertiary")
    elif job.request.opens:
        url.replace(job.request.opens)
        st.switch_page(show.page_file("overview"))
    else:
        url.replace({"data": key} if (key := job.result.get("key")) else {"unread": job.id})
        st.rerun()


def list_running() -> None:
    """For the sidebar: what is under way, whichever tab started it."""
    for job in [] if is_visitor() else jobs.running():
        label, icon = plain(job.request.title), ":material/hourglass_top:"
        if job.request.topic != FOLLOWED:
            st.caption(f"{icon} {label}")
        elif job.id != url.get("job"):
            st.button(
                label, f"watch:{job.id}", "Watch this job.", url.put, ("job", job.id), icon=icon
            )


def _panel(job: Job) -> None:
    if job.state == "running":
        _watch(job.id)
    elif job.state == "failed":
        title = f"Failed: {plain(job.request.title)}"
        st.error(advice(job.message), title=title, icon=":material/error:")
    elif job.state == "cancelled":
        st.caption(f":material/cancel: Cancelled: {plain(job.request.title)}")


@st.fragment(run_every=POLL_SECONDS)
def _watch(name: str) -> None:
    job = jobs.find(name)
    if job is None or job.state != "running":
        st.rerun()
    with st.container(border=True, horizontal=True, vertical_alignment="center", gap="medium"):
        text = f"**{plain(job.request.title)}** · {plain(job.stage)}{_time_left(job)}"
        st.progress(job.fraction, text)
        key = f"cancel:{name}:{job.request.started}"
        st.button("Cancel", key=key, on_click=jobs.cancel, args=(job,))


def _time_left(job: Job) -> str:
    if job.seconds_left is None:
        return ""
    seconds = max(1, round(job.seconds_left))
    amount = f"{seconds} s" if seconds < 100 else f"{round(seconds / 60)} min"
    return f" · about {amount} left in this stage"
