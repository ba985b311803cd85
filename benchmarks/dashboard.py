"""How soon the dashboard answers in Chromium: page openings, sliders and previews.

    python benchmarks/dashboard.py                    # TON_IoT if present, and synthetic DIAD
    python benchmarks/dashboard.py DATA               # audits DATA first
    python benchmarks/dashboard.py --run RUN --home WORKSPACE

Each figure runs from the click or key press, as the browser saw it, to the painted result.
"""

import argparse
import os
import shutil
import statistics
import sys
from contextlib import contextmanager
from pathlib import Path

import measuring
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.dashboard import go_to, serving, settle, slider, visit

PAGES = ["Datasets", "Split", "Gates", "Features", "Leakage", "Models", "Cross-dataset", "Runs"]
REPEATS = measuring.sized(7)
STOPWATCH = """() => {
    window.answered = new Promise(resolve => {
        const app = document.querySelector('[data-testid=stApp]');
        let began, hasRun = false;
        const note = event => { began = event.timeStamp };
        for (const kind of ['keydown', 'pointerdown']) addEventListener(kind, note, true);
        const watcher = new MutationObserver(() => { hasRun = true });
        watcher.observe(app, {attributeFilter: ['data-test-script-state']});
        const isDrawn = () => app.dataset.testScriptState == 'notRunning'
            && !app.querySelector('[data-testid=stSkeleton]')
            && [...app.querySelectorAll('[data-testid=stVegaLiteChart]')]
                .every(chart => chart.querySelector('svg, canvas'));
        const look = () => {
            if (!(began && hasRun && isDrawn())) return requestAnimationFrame(look);
            watcher.disconnect();
            setTimeout(() => resolve(performance.now() - began));
        };
        look();
    });
}"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser
        browser.close()


def timed(page, action):
    page.evaluate(STOPWATCH)
    action()
    milliseconds = page.evaluate("window.answered")
    settle(page)
    if page.get_by_text("Something went wrong").count():
        raise RuntimeError(f"{page.url} shows an error")
    return round(milliseconds)


def spread(times):
    return {"median ms": round(statistics.median(times)), "worst ms": max(times)}


def presses(page, control, key):
    control.focus()
    return spread([timed(page, lambda: page.keyboard.press(key)) for _ in range(REPEATS)])


def holdouts(page):
    times = []
    for _ in range(measuring.sized(3)):
        page.get_by_role("combobox", name="Holdout classes").click()
        times.append(timed(page, page.get_by_role("option").first.click))
        page.locator("h1").click()
    return spread(times)


def ratios(page):
    times = []
    for _ in range(REPEATS):
        slider(page, "Ratios").focus()
        times.append(timed(page, lambda: page.keyboard.press("ArrowLeft")))
    return spread(times)


def measure(bench, name, run_folder, home):
    scratch = bench.fresh("work")
    scratch.mkdir()
    with serving(scratch, home, "--data", run_folder) as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        visit(page, server.url())
        page.get_by_role("combobox", name="Run").fill(run_folder.name)
        page.keyboard.press("Enter")
        settle(page)
        for visit_name in "first", "second":
            links = page.get_by_test_id("stSidebarNav")
            times = {
                title: timed(page, links.get_by_role("link", name=title).last.click)
                for title in [*PAGES, "Overview"]
            }
            bench.report(f"{name}, {visit_name} opening of each page in ms", **times)
        go_to(page, "Gates")
        threshold = slider(page, "Threshold of Feature drift")
        bench.report(f"{name}, threshold slider", **presses(page, threshold, "ArrowLeft"))
        go_to(page, "Features")
        guard = slider(page, "Drift guard")
        bench.report(f"{name}, guard slider", **presses(page, guard, "ArrowRight"))
        go_to(page, "Split")
        seed = page.get_by_role("spinbutton", name="Seed")
        bench.report(f"{name}, new seed", **presses(page, seed, "ArrowUp"))
        bench.report(f"{name}, new ratios", **ratios(page))
        bench.report(f"{name}, new holdout", **holdouts(page))


def audit_and_measure(bench, data):
    home, out = bench.fresh("home"), bench.fresh("run")
    bench.splitproof("audit", data, "--out", out, home=home)
    measure(bench, data.name, out, home)


def run(bench):
    for data in measuring.samples("ton_iot"):
        audit_and_measure(bench, data)
    demo, rows = bench.fresh("synthetic"), measuring.sized(500_000, 5000)
    bench.splitproof("demo", demo, "--only", "diad", "--rows", rows, "--format", "parquet")
    audit_and_measure(bench, demo / "diad")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--run", type=Path, help="A sealed run, instead of DATA.")
    parser.add_argument("--home", type=Path, default=os.environ.get("SPLITPROOF_HOME"))
    given = parser.parse_args()
    if given.run and not given.home:
        parser.error("--run needs --home: the workspace that holds its index.")
    if given.run:
        folder, home = given.run.resolve(), given.home.resolve()
        measuring.main(lambda bench: measure(bench, folder.name, folder, home))
    elif given.data:
        measuring.main(lambda bench: audit_and_measure(bench, given.data.resolve()))
    else:
        measuring.main(run)
