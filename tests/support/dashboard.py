"""Starting the dashboard on loopback and driving it in Chromium."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

AT_REST = """() => {
    const idle = document.querySelector('[data-test-script-state=notRunning]');
    const isLoading = document.querySelector('[data-testid=stSkeleton]');
    if (!idle || isLoading) window.busyAt = performance.now();
    return performance.now() - window.busyAt > 250;
}"""
WORD_JOINER = "\u2060"
UI = ("splitproof.core.cli", "ui", "--port")


@dataclass(frozen=True)
class Server:
    pid: int
    port: int
    home: Path
    folder: Path
    """The working folder, and so a data root."""
    owner_link: str
    visitor_link: str | None

    def url(self, page="", **query):
        """The owner's link to a page. With `token=()` it admits nobody new."""
        query = dict(parse_qsl(urlsplit(self.owner_link).query)) | query
        return f"http://127.0.0.1:{self.port}/{page}?{urlencode(query, doseq=True)}".rstrip("?")


@contextmanager
def serving(folder, home, *options, command=UI, browser=""):
    """Runs `splitproof ui` in `folder`. Makes no request, so a test can make the first."""
    port = free_port()
    line = [sys.executable, "-P", "-m", *command, port, *options]
    log = Path(home) / f"server-{port}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"SPLITPROOF_HOME": str(home), "BROWSER": str(browser)}
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, line)), cwd=folder, env=environment, stdout=output, stderr=output
        )
    try:
        while not (is_listening(port) and "http://" in log.read_text()):
            assert process.poll() is None, log.read_text()
            time.sleep(0.1)
        owner, visitor, *_ = [*re.findall(r"http://\S+", log.read_text()), None]
        yield Server(process.pid, port, Path(home), Path(folder), owner, visitor)
    finally:
        process.kill()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def settle(page):
    """Waits until the page has drawn its title and no rerun is under way."""
    page.locator("h1").first.wait_for()
    page.evaluate("window.busyAt = performance.now()")
    page.wait_for_function(AT_REST, polling=30)


def visit(page, url):
    page.goto(url)
    settle(page)


def go_to(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
    page.get_by_role("heading", name=title, exact=True, level=1).wait_for()
    settle(page)


def choose(page, label, option):
    """Picks an option in a select box or a multiselect."""
    box = page.get_by_role("combobox", name=label).first
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option).first.click()
    page.evaluate("document.activeElement.blur()")
    settle(page)


def text_of(page):
    return page.locator("body").inner_text().replace(WORD_JOINER, "")


def slider(page, label):
    return page.get_by_role("slider", name=label).first


def press(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def verdict_on(page):
    return page.get_by_test_id("stMain").get_by_test_id("stAlert").first


def gate_on(page, name):
    return page.locator(f".st-key-gate-{name}")


def wait_for_run(page, other_than=None):
    """Waits until a job has sealed a run and the view has moved to it. Returns its name."""

    names = []

    def has_moved(url):
        names.append(dict(parse_qsl(urlsplit(url).query)).get("run"))
        return "job=" not in url and names[-1] not in (None, other_than)

    page.wait_for_url(has_moved)
    page.get_by_role("heading", name="Overview", level=1).wait_for()
    settle(page)
    # A change of page can bring back an older query until the server corrects it.
    page.wait_for_url(has_moved)
    return names[-1]


def tour(page):
    """Opens every page in the navigation and every tab on it, and yields the name of each."""
    for link in page.get_by_test_id("stSidebarNavLink").all_inner_texts():
        go_to(page, title := link.split("\n")[-1])
        yield title
        for tab in page.get_by_role("tab").all_inner_texts()[1:]:
            page.get_by_role("tab", name=tab, exact=True).click()
            settle(page)
            yield f"{title}: {tab}"
