"""What a visitor can see and do, on a run whose names are addresses and markup."""

import os
import re

import polars as pl
import pytest
from dashboard import choose, go_to, open_tab, press, serving, text_of, tour, visit
from engine import ROLES, traffic
from playwright.sync_api import expect

from splitproof.core import audit, bench, evaluate, probe
from splitproof.core.cli.commands.ui import APP

MARKUP = ["<b>x", "![x](u)", "=1+1", "a_b%", ":red[x] $y$ :tada: -> a <= b"]
ADDRESS = re.compile(
    rb"10\.20\.30\.\d+|02:ab:cd:00:00:\d\d|b827eb12ab19|192-168-7-12|nursery|nas\.lab"
)
NAMED = {
    "10.20.30.101": "b827eb12ab19",
    "10.20.30.102": "ip-192-168-7-12.internal",
    "10.20.30.103": "nursery",
}
OWNERS_BUTTONS = re.compile(
    "Seal|Train models|[Ee]valuate|Build|Verify|Delete|Run the|Write the|Open the|Check this"
)


@pytest.fixture(scope="module")
def shared(browser, tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("private-folder"), tmp_path_factory.mktemp("own-home")
    number = pl.col("device").str.slice(1)
    rows = traffic(8, 300, ("benign", *MARKUP)).with_columns(
        device=pl.when(number < "04")
        .then("10.20.30.1" + number)
        .otherwise("02:ab:cd:00:00:" + number)
        .replace(NAMED),
        host=pl.lit("nas.lab.example"),
        **{"![x](u)": number.cast(float)},
    )
    source = folder / "![x](u) <b>x.csv"
    rows.rename({"size": "<b>x"}).write_csv(source)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLITPROOF_HOME", str(home))
        audit(source, home / "runs/earlier", **ROLES)
        audit(source, home / "runs/b827eb12ab19", **ROLES)
        waivers = {"quarantine_rate": MARKUP[1] + " nas.lab.example", "ratio_drift": MARKUP[4]}
        run = audit(
            source,
            home / "runs/run",
            holdout=MARKUP[:2],
            split="random",
            waivers=waivers,
            thresholds={"ratio_drift": 0},
            roles={"host": "identifier"},
            ratios=(0.701, 0.149, 0.15),
            **ROLES,
        )
        probe(run)
        bench(run, models=["logistic"], features="all")
        evaluate(run, "logistic", levels=["strictest", "random"], folds=2)
    with serving(folder, home, "--share") as server:
        yield server


def assert_all_text(page, place):
    main = page.get_by_test_id("stMain")
    assert main.locator("img, b, .katex, a[href='u']").count() == 0, place
    assert page.get_by_role("button", name="Download as CSV").count() == 0, place
    text = text_of(page)
    assert "🎉" not in text and "went wrong" not in text, place
    return text


def test_a_visitor_gets_no_address_path_or_owners_control(shared, page):
    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", received.append))
    visit(page, shared.visitor_link)
    assert "token" not in page.url
    seen = {}
    for place in tour(page):
        seen[place] = assert_all_text(page, place)
        assert page.get_by_role("button", name=OWNERS_BUTTONS).count() == 0, place
        assert page.locator("input[type=file]").count() == 0, place
    assert "Datasets" not in seen
    assert all(name in seen["Evaluate"] for name in MARKUP[2:])
    assert re.search(r"ip-\w{8}", seen["Evaluate: False alarms"])
    assert all(name in seen["Split"] for name in MARKUP)
    assert "![x](u) <b>x" in seen["Overview"]
    assert f"Waived because: {MARKUP[4]}" in seen["Gates"]
    assert re.search(r"ip-\w{8}", seen["Split: Devices"])

    choose(page, "Run", "device-")
    alias = re.search(r"run=(device-\w{8})", page.url)[1]
    assert "not here" not in text_of(page)

    everything = b"".join(received)
    assert not ADDRESS.search(everything.replace(b"\\", b"").replace("\u2060".encode(), b""))
    for path in shared.folder.name, shared.home.name, str(APP):
        assert path.encode() not in everything

    visit(page, shared.url("datasets", token=()))
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    assert not list((shared.home / "jobs").glob("*/"))

    visit(page, shared.url(run=alias))
    assert page.get_by_role("combobox", name="Run").input_value() == "b827eb12ab19"


def test_the_owner_sees_addresses_and_can_verify_and_delete(shared, page):
    page.goto(shared.url(token=()))
    assert "needs a token" in text_of(page)
    visit(page, shared.owner_link)
    go_to(page, "Datasets")
    expect(page.get_by_text("10.20.30.100").first).to_be_visible()
    assert all(name in assert_all_text(page, "Datasets") for name in MARKUP)

    visit(page, shared.url("runs", run="earlier"))
    open_tab(page, "Verify")
    page.get_by_role("button", name="Verify this run").click()
    expect(page.get_by_text("Intact", exact=True)).to_be_visible()
    (flags := shared.home / "runs/earlier/tables/final_scientific_flags.csv").write_text("edited")
    os.utime(flags, (0, 0))  # As if it came from an older archive.
    open_tab(page, "History")
    open_tab(page, "Verify")
    assert "Its files have changed since" in text_of(page) and "Intact" not in text_of(page)
    open_tab(page, "History")
    press(page, "Delete this run")
    press(page, "Move to the trash")
    assert {path.name for path in (shared.home / "runs").iterdir()} == {"run", "b827eb12ab19"}
