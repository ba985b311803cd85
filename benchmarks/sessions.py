"""Ten browser sessions at once, with jobs running: errors, crossed settings and server memory.

    python benchmarks/sessions.py [ROUNDS]

In each round every session reloads with a new seed and its own threshold, so the server plans ten
new splits and takes ten new sessions.
"""

import os
import shutil
import sys
from pathlib import Path

import measuring
import psutil
from playwright.sync_api import sync_playwright

from splitproof.cache import jobs

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.dashboard import serving, settle, text_of

SESSIONS = 10
PAGES = ["gates", "split", "features"]


def run(bench, rounds=9):
    work, home = bench.fresh("work"), Path(os.environ["SPLITPROOF_HOME"])
    bench.splitproof("demo", work, "--only", "diad", "--format", "parquet")
    bench.splitproof("audit", work / "diad", "--out", home / "runs/run", home=home)
    memory, errors, crossed = [], 0, 0
    with serving(work, home) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        pages = [browser.new_page() for _ in range(SESSIONS)]
        for turn in range(rounds):
            jobs.start("Verify", "verify", ["verify", home / "runs/run"])
            for number, page in enumerate(pages):
                page.set_default_timeout(300_000)
                own = {"t.ais": (number + 1) / 20, "seed": turn * SESSIONS + number}
                page.goto(server.url(PAGES[(turn + number) % len(PAGES)], run="run", **own))
            for number, page in enumerate(pages):
                settle(page)
                errors += "went wrong" in (text := text_of(page))
                crossed += f"ais {(number + 1) / 20:g} (default" not in text
            memory.append(round(psutil.Process(server.pid).memory_info().rss / 1e6))
        browser.close()
    bench.report(
        f"{SESSIONS} sessions, {rounds} rounds",
        errors=errors,
        **{"pages without their own threshold": crossed, "server MB after each round": memory},
    )


if __name__ == "__main__":
    measuring.main(lambda bench: run(bench, *map(int, sys.argv[1:])))
