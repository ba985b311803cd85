import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from dashboard import serving
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
CHROMIUM_NAMES = "chromium", "chromium-browser", "google-chrome"
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    # Asked first, since a bare system lacks libraries that even Playwright's driver needs.
    if not (program := next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE_MS)
        chromium = playwright.chromium.launch(executable_path=program, args=[LOOPBACK_ONLY])
        yield chromium
        chromium.close()


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    """A dashboard with a workspace and a working folder of its own."""
    with serving(tmp_path_factory.mktemp("work"), tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def new_page(browser):
    """Opens a page in a browser session of its own. Any request beyond loopback fails the test."""
    contexts, outside = [], []

    def note(request):
        parts = urlsplit(request.url)
        if parts.scheme not in ("data", "blob") and parts.hostname != "127.0.0.1":
            outside.append(request.url)

    def open_page():
        context = browser.new_context(viewport={"width": 1280, "height": 900})
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", note)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not outside


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def picture():
    """Saves a screenshot for the docs, if SPLITPROOF_PICTURES names a folder."""

    def save(page, name, height=720):
        if folder := os.environ.get("SPLITPROOF_PICTURES"):
            page.set_viewport_size({"width": 1280, "height": height})
            page.mouse.move(1270, 5)
            page.wait_for_timeout(1500)
            page.screenshot(path=Path(folder, f"{name}.png"))

    return save
