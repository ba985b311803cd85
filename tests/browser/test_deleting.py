import re
import shutil

import pytest
from dashboard import open_tab, press, settle, visit
from engine import ROLES, traffic

from splitproof.core import audit, verify

NAMES = ["first", "newest", "unwanted"]


@pytest.fixture(scope="module")
def folder(server):
    run = audit(traffic(6, 60), server.home / "runs/first", **ROLES)
    for name in NAMES[1:]:
        shutil.copytree(run.path, run.path.with_name(name))
    return server.home / "runs"


@pytest.mark.parametrize("milliseconds_apart", [0, 150, 600])
def test_a_double_click_deletes_one_run_and_undo_brings_it_back(
    server, folder, page, milliseconds_apart
):
    visit(page, server.url("runs", run="unwanted"))
    open_tab(page, "History")
    press(page, "Delete this run")
    page.get_by_test_id("stPopoverBody").get_by_role("button", name=re.compile(".")).hover()
    for count in 1, 2:
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(milliseconds_apart)
    while (folder / "unwanted").exists():
        page.wait_for_timeout(50)
    settle(page)
    assert sorted(path.name for path in folder.iterdir()) == NAMES[:2]

    press(page, "Undo")
    page.get_by_role("tab", name="History").wait_for()
    assert sorted(path.name for path in folder.iterdir()) == NAMES
    assert verify(folder / "unwanted").intact
