from urllib.parse import urlsplit

import pytest
from dashboard import gate_on, go_to, press, settle, slider, verdict_on, visit, wait_for_run
from playwright.sync_api import expect

from splitproof.core import load_run


@pytest.mark.slow
def test_from_a_deep_link_through_a_refresh_to_a_gate_that_flips(server, new_page, picture):
    page = new_page()
    visit(page, server.url("gates"))  # The first request that this server gets.
    expect(page.get_by_role("heading", name="No run yet")).to_be_visible()
    expect(page.get_by_test_id("stSidebarNavLink")).to_have_count(10)
    page.get_by_role("link", name="Get started").click()

    page.get_by_role("button", name="Run the synthetic demo").click()
    page.get_by_role("button", name="Cancel").wait_for()
    page.wait_for_url("**job=*")
    page.reload()
    page.get_by_role("button", name="Cancel").wait_for()
    name = wait_for_run(page)
    expect(verdict_on(page)).to_contain_text("All 14 gates pass")
    expect(page.get_by_text("Synthetic data")).to_be_visible()
    assert [path.name for path in (server.home / "runs").iterdir()] == [name]
    picture(page, "overview", 860)

    run = load_run(server.home / "runs" / name)
    go_to(page, "Gates")
    threshold, drift = slider(page, "Threshold of Feature drift"), gate_on(page, "fdss")
    while "Fail" not in drift.inner_text():
        passing = float(threshold.get_attribute("aria-valuetext").split()[-1])
        threshold.press("ArrowLeft")
        settle(page)
    failing = float(threshold.get_attribute("aria-valuetext").split()[-1])
    assert failing < run.judgement.gates["fdss"].value <= passing
    expect(verdict_on(page)).to_contain_text("Preview: Rejected")

    go_to(page, "Features")
    other = new_page()
    visit(other, f"{page.url}&{urlsplit(server.owner_link).query}")
    expect(verdict_on(other)).to_contain_text("Preview: Rejected")
    press(other, "Discard")
    expect(verdict_on(other)).to_contain_text("All 14 gates pass")

    go_to(other, "Split")
    slider(other, "Ratios").focus()
    for train in 69, 68:  # The second press needs the slider to have kept the focus.
        other.keyboard.press("ArrowLeft")
        expect(other.get_by_text(f"train {train}%")).to_be_visible()
        settle(other)
    other.go_back()
    expect(other.get_by_text("train 69%")).to_be_visible()
    assert load_run(run.path).verdict == "ACCEPTED"
