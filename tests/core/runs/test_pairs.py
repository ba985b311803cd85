"""`check` on (X, y) pairs, with a model, and without a folder."""

import json
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engine import ROLES, traffic
from typer.testing import CliRunner

from splitproof.cache.runs import listed
from splitproof.core import InputError, audit, check, verify
from splitproof.core.cli.main import build

ROWS = traffic(8, 90)
TRAIN, TEST = ROWS[:450], ROWS[450:]
COLUMNS = ["size", "noise"]
GROUPS = TRAIN["device"], TEST["device"]
PAIRS = [(part.select(COLUMNS), part["label"]) for part in (TRAIN, TEST)]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SPLITPROOF_DATA_ROOTS", str(tmp_path))
    return tmp_path / "home"


def values(run):
    return {name: gate.value for name, gate in run.judgement.gates.items()}


def with_stray_indexes(x, y):
    index = pd.Index(np.arange(len(y))[::-1], name="label")
    return x.to_pandas().set_axis(index), y.to_pandas().astype("category")


FORMS = {
    "polars": lambda x, y: (x.lazy(), y),
    "pandas": with_stray_indexes,
    "numpy": lambda x, y: (x.to_numpy(), y.to_numpy().astype("S").reshape(-1, 1)),
    "lists": lambda x, y: [x.rows(), y.to_list()],
}


@pytest.mark.parametrize("form", FORMS)
def test_pairs_give_what_whole_frames_give(form):
    run = check(*(FORMS[form](*pair) for pair in PAIRS), groups=GROUPS)
    assert values(run) == pytest.approx(values(check(TRAIN, TEST, **ROLES)))
    rows = run.rows("test", run.candidates)
    assert rows.values.rows() == TEST.select(COLUMNS).rows()
    assert rows.tags.select("device", "class").rows() == TEST.select("device", "label").rows()
    assert verify(run).intact


def test_leaks_are_found_across_forms_and_types():
    x, y = PAIRS[0][0], (TRAIN["label"] != "benign").to_numpy()
    devices = np.arange(len(y)) % 5
    run = check(
        (x.select(reversed(COLUMNS)).to_pandas(), y),
        (x.select(reversed(COLUMNS)).to_numpy().astype(np.float32), y.astype(float)),
        validation=(x, pd.Series(y).astype("Int8")),
        groups=(devices, devices.astype(float), [None] * len(y)),
    )
    assert {one.name: one.benign for one in run.card.classes} == {"0": True, "1": False}
    assert (values(run)["twin_share"], values(run)["device_overlap"]) == (100, 5)
    assert run.measurements.split.rows_without_device.validation == len(y)


def test_every_column_of_x_was_seen_whatever_its_name():
    names = ["label", "Label", "device", "timestamp", "src_port", "is_benign"]
    rng = np.random.default_rng(0)
    pairs = [(pd.DataFrame(rng.random((len(y), 6)), columns=names), y) for _, y in PAIRS]
    run = check(*pairs, groups=GROUPS)
    assert sorted(run.retained) == sorted(names) == list(run.proof.signature_columns)
    assert [one.name for one in run.card.classes] == ["benign", "dos", "scan"]
    assert run.judgement.gates["fls"].culprits == ("device", "src_port")
    assert (run.summary.leakage, run.judgement.disclosures) == ("FAIL", ())
    assert verify(run).intact


def test_a_copy_of_y_in_x_is_a_leak():
    pairs = [(x.with_columns(label=y != "benign"), y) for x, y in PAIRS]
    run = check(*pairs, groups=GROUPS)
    assert (run.summary.leakage, run.judgement.gates["fls"].culprits) == ("FAIL", ("label",))


def test_a_device_column_of_x_still_counts_as_seen():
    run = check(*((part.drop("label"), part["label"]) for part in (TRAIN, TEST)), device="device")
    assert (values(run)["device_overlap"], run.summary.leakage) == (0, "FAIL")


def test_without_groups_leakage_is_not_checked():
    assert check(*PAIRS).summary.leakage == "NOT_CHECKED"


X, Y = PAIRS[1]


@pytest.mark.parametrize(
    ("test", "options", "cause"),
    [
        ((X, Y[1:]), {}, "test y has 269 values, but its X has 270 rows"),
        ((X.to_numpy()[:, :1], Y), {}, "test X has 1 column, but the train X has 2"),
        ((X.rename({"size": "other"}), Y), {}, "lacks columns that the train X has: size"),
        (([[1, 2], [3]], [0, 1]), {}, "equally long"),
        ((X[:0], Y[:0]), {}, "test X has no rows"),
        ((X, np.eye(270)), {}, "one label for each row"),
        ((X, None), {}, "one label for each row"),
        (TEST, {}, "test data is no .X, y. pair"),
        ((X, Y), {"groups": GROUPS[0]}, "groups needs 2 entries"),
        ((X, Y), {"groups": GROUPS[::-1]}, "train groups entry has 270 values"),
        ((X, Y), {"label": "size"}, "the labels are y"),
        ((X, Y), {"model": "lightgmb"}, "no model 'lightgmb'"),
        ((X, Y), {"model": object()}, "is no model"),
    ],
)
def test_bad_input_gets_one_sentence_and_seals_nothing(home, test, options, cause):
    with pytest.raises(InputError, match=cause):
        check(PAIRS[0], test, **options)
    assert not list(home.glob("runs/*"))


def test_without_a_folder_each_run_gets_its_own_which_the_dashboard_lists():
    runs = [audit(ROWS, **ROLES), audit(ROWS, **ROLES), check(*PAIRS)]
    assert sorted(entry.path for entry in listed().values()) == sorted(run.path for run in runs)


def test_their_model_prices_their_split():
    seen = set()

    class Recaller:
        def fit(self, x, y):
            seen.add(x.shape[1])
            self.known = dict(zip(map(tuple, np.asarray(x)), y, strict=True))
            self.usual = next(iter(y))
            return self

        def predict(self, x):
            return np.array([self.known.get(tuple(row), self.usual) for row in np.asarray(x)])

    test = pl.concat([TEST, TRAIN[:270]])
    pair = test.select(COLUMNS), test["label"]
    run = check(PAIRS[0], pair, groups=(GROUPS[0], test["device"]), model=Recaller)
    price = run.probes["inflation"]
    assert (price.status, run.summary.leakage, max(seen)) == ("FLAG", "FAIL", 2)
    assert price.message in repr(run)
    assert run.as_json()["probes"]["run_id"] == run.run_id


def test_the_terminal_leads_with_the_answers_and_offers_to_evaluate(tmp_path):
    TRAIN.write_csv(train := tmp_path / "train.csv")
    TEST.write_csv(test := tmp_path / "test.csv")
    words, out = ["check", "--train", str(train), "--test", str(test)], tmp_path / "it's a run"
    shown = CliRunner().invoke(build("check"), [*words, "--out", str(out), "--model", "logistic"])
    again = CliRunner().invoke(build("verify"), ["verify", str(out)])
    for lines in shown.output.splitlines(), again.output.splitlines():
        assert lines[0].split()[:2] == ["Leakage", "PASS"]
        starts = [line.split()[0] for line in lines if line[:1].strip()]
        assert starts[1:4] == ["Coverage", "Features", "The"]
    assert "Score inflation" in shown.output
    command = shown.output.splitlines()[-1].partition(": ")[2]
    assert shlex.split(command) == ["splitproof", "evaluate", str(out)]
    printed = json.loads(CliRunner().invoke(build("check"), [*words, "--json"]).stdout)
    assert printed["summary"] == dict(verify(out).summary)


def test_two_devices_are_pointed_to_evaluate():
    with pytest.raises(InputError, match=r"three devices.*splitproof evaluate"):
        audit(traffic(2, 60), **ROLES)
