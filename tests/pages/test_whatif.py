"""Settings on their way from a link to a preview, and from there to the command that seals it."""

import shlex
import shutil

import pytest
from engine import ROLES
from headless import opened
from hypothesis import example, given
from hypothesis import strategies as some
from typer.testing import CliRunner

from splitproof.cache import previews
from splitproof.core import audit, check, load_run, preview
from splitproof.core.cli.main import build
from splitproof.core.gates.verdict import GATES
from splitproof.core.splits import search
from splitproof.pages.parts.verdict import amount
from splitproof.pages.parts.whatif import slider_values

WHAT_IFS = [
    {"holdout": "none", "t.ais": "0.95", "w.class_support": " "},
    {"holdout": "dos", "seed": "7", "ratios": "60-25-15", "g.fdss": "0.5", "max_features": "1"},
    {"split": "stratified", "t.ratio_drift": "0", "w.ratio_drift": "-it's fine = so"},
]


def sealed_by_the_command_on(app):
    words = shlex.split(app.code[0].value)[1:]
    assert CliRunner().invoke(build(words[0]), words).exit_code in (0, 1)
    return load_run(words[-1])


def gate_lines(app):
    names_the_run, *lines = [one.value for one in app.markdown if one.value.startswith("**")]
    assert "run" in names_the_run
    assert all(any(gate.title in line for line in lines) for gate in GATES.values())
    return lines


@pytest.mark.parametrize("query", WHAT_IFS)
def test_the_command_shown_seals_what_was_previewed(run, query):
    previewed = opened("gates", run="run", **query)
    sealed = sealed_by_the_command_on(previewed)
    assert sealed.config != run.config and sealed.config.min_train_share == 0.2
    assert gate_lines(opened("gates", run=sealed.path.name)) == gate_lines(previewed)


def test_a_link_sets_what_it_names(run):
    config = sealed_by_the_command_on(opened("split", run="run", **WHAT_IFS[1])).config
    assert (config.holdout, config.seed, config.ratios) == (("dos",), 7, (0.6, 0.25, 0.15))
    assert (config.guards.fdss, config.max_features, config.waivers) == (0.5, 1, run.config.waivers)


def test_a_runs_limit_on_features_can_be_taken_back(run):
    app = opened("features", run="run")
    assert app.number_input[0].value == 2
    app.number_input[0].set_value(None).run()
    assert not app.number_input[0].proto.HasField("default"), "the browser could not clear it"
    assert sealed_by_the_command_on(app).config.max_features is None


def test_a_checked_split_is_sealed_again_as_it_was_given(work):
    given_run = check(work / "flows.csv", work / "flows.csv", work / "runs/run", **ROLES)
    app = opened("gates", run="run", seed="3", **{"t.twin_share": "100"})
    sealed = sealed_by_the_command_on(app)
    assert (sealed.kind, sealed.judgement.loosened) == ("check", {"twin_share": 100})
    assert sealed.measurements == given_run.measurements


def test_the_first_click_can_train_on_a_split_without_validation(work):
    check(work / "flows.csv", work / "flows.csv", work / "runs/run", **ROLES)
    assert "--borrow-validation" in opened("models", run="run").code[0].value


def test_a_run_sealed_again_does_not_get_the_splits_written_for_the_last(run, work, monkeypatch):
    written = shlex.split(opened("runs", run="run").code[-1].value)[4]
    (work / written).mkdir()
    # As a later release might, this one splits the same data and settings in another way.
    optimise = search.optimise
    monkeypatch.setattr(search, "optimise", lambda *problem: (optimise(*problem) + 1) % 3)
    again = audit(work / "flows.csv", work / "runs/again", config=run.config)
    assert (again.run_id, again.proof != run.proof) == (run.run_id, True)
    assert opened("runs", run="again").button[-1].label == "Write the splits"


def test_a_run_from_another_machine_previews_other_holdouts(run, work):
    expected = preview(work / "flows.csv", holdout="dos", min_train_share=0.2, **ROLES)
    shutil.rmtree(work / "counts")
    for memo in previews.dataset_index, previews._split, previews._planned:
        memo.cache_clear()
    app = opened("split", run="run", holdout="dos")
    assert [one.value for one in app.metric] == [
        f"{rows:,}" for _, rows in expected.measurements.split.rows
    ]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"holdout": "benign"}, "benign traffic"),
        ({"t.nothing": "1"}, "no gate named"),
        ({"t.ais": "nan"}, "from 0 up"),
        ({"w.ais": "why not"}, "cannot be waived"),
        ({"ratios": "1-2"}, "ratios"),
        ({"seed": "x"}, "seed cannot be"),
    ],
)
def test_a_bad_link_gets_a_sentence_and_a_way_back(run, query, message):
    app = opened("split", run="run", **query)
    assert message in app.error[0].value
    assert app.button[0].label == "Discard the what-if"
    assert len(app.button[0].click().run().metric) == 4


def test_a_run_that_is_gone_is_not_replaced_by_another(run):
    assert opened("gates", run="gone").subheader[0].value == "That run is not here"


@given(some.sampled_from(list(GATES.values())), some.floats(0, 1))
@example(GATES["device_overlap"], 0.3125)
def test_every_slider_reaches_its_default_and_both_sides_of_the_value(gate, share):
    value = share * (1e5 if gate.unit in ("devices", "classes") else gate.slider[1])
    assert gate.default in (values := slider_values(gate, value))
    assert values[0] <= value <= values[-1]


@pytest.mark.parametrize(
    ("gate", "value", "text"),
    [("zero_day_purity", 99.99991, "99.9999%"), ("ais", 0.42519, "0.4252"), ("ais", 1, "1")],
)
def test_a_near_miss_is_not_shown_as_a_whole_number(gate, value, text):
    assert amount(gate, value) == text


@given(some.floats(0, 5000), some.floats(-1e-3, 1e-3))
@example(0.8, -0.00004)
def test_a_value_is_shown_on_its_own_side_of_the_threshold(limit, gap):
    threshold = round(limit, 3)
    value = abs(threshold + round(gap, 9))
    shown = float(amount("ais", value, threshold).replace(",", ""))
    assert (shown < threshold, shown > threshold) == (value < threshold, value > threshold)
