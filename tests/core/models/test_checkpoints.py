import os
import pickle
import signal
import subprocess
import sys

import pytest
from models import FLOW_MAP, flows
from sklearn.dummy import DummyClassifier

from splitproof.core import bench, cross
from splitproof.core.models import checkpoints, training
from splitproof.core.runs.contracts import differences

CRASH = """
import os, resource, signal, sys
from sklearn.dummy import DummyClassifier
from splitproof.core import bench
from splitproof.core.models import checkpoints

class Crash(DummyClassifier):
    def fit(self, x, y):
        os.kill(os.getpid(), signal.SIGSEGV)

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
checkpoints.SECONDS_WORTH_KEEPING = 0
bench(sys.argv[1], ["logistic", "svm", Crash(), "lightgbm"], sample=300)
"""


class Interrupted(DummyClassifier):
    def fit(self, x, y):
        raise KeyboardInterrupt


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path))
    monkeypatch.setattr(checkpoints, "SECONDS_WORTH_KEEPING", 0)
    return tmp_path / "fits"


@pytest.fixture
def fitted(monkeypatch):
    names, fit = [], training.fit

    def noted(job, *others):
        names.append(job.model.name)
        return fit(job, *others)

    monkeypatch.setattr(training, "fit", noted)
    return names


def interrupt(run):
    with pytest.raises(KeyboardInterrupt):
        bench(run, ["logistic", Interrupted()], sample=300)


def test_after_a_segfault_a_retry_fits_only_the_rest_for_the_same_result(lab_run, kept, fitted):
    crashed = subprocess.run([sys.executable, "-c", CRASH, lab_run.path])
    assert crashed.returncode == -signal.SIGSEGV
    models = ["logistic", "svm", "lightgbm"]
    resumed = bench(lab_run, models, sample=300)
    assert fitted == ["lightgbm"]
    assert not any(kept.iterdir())
    undisturbed = bench(lab_run, models, sample=300)
    assert undisturbed.id == resumed.id, list(differences(undisturbed, resumed))
    assert fitted == ["lightgbm", *models]


def test_an_interrupted_cross_fits_only_the_rest_for_the_same_result(kept, fitted):
    frames = {"a": flows(300), "b": flows(300, seed=1)}
    options = {"datasets": dict.fromkeys(frames, FLOW_MAP), "protocol": "paper", "adapt": False}
    with pytest.raises(KeyboardInterrupt):
        cross(frames, ["logistic", Interrupted()], **options)
    resumed = cross(frames, "logistic", **options)
    assert fitted.count("logistic") == 2
    assert not any(kept.iterdir())
    assert cross(frames, "logistic", **options).id == resumed.id
    assert fitted.count("logistic") == 4


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"balanced": True}, {"sample": 310}, {"task": "class"}], ids=str
)
def test_another_setting_takes_no_kept_fit(lab_run, kept, fitted, change):
    interrupt(lab_run)
    bench(lab_run, "logistic", **{"sample": 300} | change)
    assert fitted.count("logistic") == 2
    assert len(list(kept.iterdir())) == 1


@pytest.mark.parametrize(
    "spoil",
    [lambda old: old[:-40], lambda old: old.replace(b"\xef?", b"\xe0?"), pickle.dumps],
    ids=["cut", "altered", "pickle"],
)
def test_a_damaged_fit_is_made_again(lab_run, kept, fitted, spoil):
    interrupt(lab_run)
    (file,) = kept.iterdir()
    file.write_bytes(spoil(file.read_bytes()))
    bench(lab_run, "logistic", sample=300)
    assert fitted.count("logistic") == 2


def test_fits_that_no_retry_came_for_are_dropped_after_a_week(lab_run, kept):
    interrupt(lab_run)
    os.utime(next(kept.iterdir()), (0, 0))
    bench(lab_run, DummyClassifier(), sample=300)
    assert not any(kept.iterdir())
