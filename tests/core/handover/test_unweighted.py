"""Version 0.1.0 stored the scores of a sample without weights, and with the notes given here."""

import shutil

import pytest
from models import FLOW_MAP, flows

from splitproof.core import bench, cross, verify
from splitproof.core.handover.contents import document_of
from splitproof.core.models.results import BENCH_FILE, UNWEIGHTED, list_benches
from splitproof.core.models.storing import store
from splitproof.core.transfer.results import CROSS_FILE, load_cross

SAMPLE = "A stratified sample that keeps rare classes: "


def stored_with(note, result, file):
    store(result.model_copy(update={"notes": (note,)}), file, lambda draft: None)


@pytest.mark.parametrize(
    ("note", "is_unweighted"),
    [
        (SAMPLE + "210 of 1,680 train, 45 of 360 validation, 45 of 360 test rows.", True),
        (SAMPLE + "210 of 1,680 train rows.", False),
    ],
    ids=["test cut", "test whole"],
)
def test_an_old_bench_of_sampled_test_rows_says_so(run, tmp_path, note, is_unweighted):
    copy = shutil.copytree(run.path, tmp_path / "run")
    today = bench(copy, "logistic", sample=300)
    assert today.notes[0].endswith(" test rows.") and UNWEIGHTED not in today.notes
    shutil.rmtree(copy / "models")
    stored_with(note, today, copy / "models" / today.id / BENCH_FILE)
    (old,) = list_benches(copy)
    assert old.notes == (UNWEIGHTED,) * is_unweighted + (note,)
    captions = {table.name: table.caption for table in document_of(copy).tables()}
    assert (UNWEIGHTED in captions["models-1-scores"]) == is_unweighted
    assert verify(old.path).intact


def test_an_old_study_with_a_topped_up_sample_says_so(tmp_path):
    frames = {"big": flows(3000, seed=1, attack_share=0.99), "small": flows(300)}
    options = {"datasets": dict.fromkeys(frames, FLOW_MAP), "protocol": "paper", "adapt": False}
    today = cross(frames, "logistic", sample=500, **options)
    assert "extra rows" in today.notes[0] and UNWEIGHTED not in today.notes
    note = "big: 520 of 3,000 rows are used, with 20 extra rows of its rarer side."
    stored_with(note, today, tmp_path / "old" / CROSS_FILE)
    assert load_cross(tmp_path / "old").notes == (UNWEIGHTED, note)
    assert UNWEIGHTED in document_of(tmp_path / "old").caveats
    assert verify(tmp_path / "old").intact
