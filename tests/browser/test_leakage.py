import zipfile

from dashboard import go_to, settle, text_of, visit
from desk import AWKWARD, awkward_run, sealed, traffic
from playwright.sync_api import expect

from splitproof.core import report, verify


def test_from_an_unprobed_run_to_the_waterfall_and_a_bundle_that_verifies(server, page, tmp_path):
    frame = traffic()
    frame.with_columns(frame["f0"].abs().cum_sum().alias("<b>x")).write_csv(tmp_path / "flows.csv")
    sealed(tmp_path / "flows.csv", server.folder / "run")
    visit(page, server.url("leakage"))
    page.get_by_role("button", name="Run the probes").click()
    expect(page.get_by_role("heading", name="Where the score goes")).to_be_visible()
    expect(page.get_by_text("Unseen devices", exact=True)).to_be_visible()
    settle(page)
    assert "<b>x holds a clock" in text_of(page)

    go_to(page, "Runs")
    with page.expect_download() as download:
        page.get_by_role("button", name="Evidence bundle").click()
    assert "report.html" in zipfile.ZipFile(download.value.path()).namelist()
    assert verify(download.value.path(), tmp_path / "flows.csv").intact


def test_the_report_renders_and_prints_without_a_request(page, tmp_path):
    file = report(awkward_run(tmp_path), tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(file.read_text("utf-8"))
    assert requests == []
    assert all(name in text_of(page) for name in AWKWARD)
    assert page.locator("figure svg").first.bounding_box()["height"] > 100
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 900})  # A4 within its margins.
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
