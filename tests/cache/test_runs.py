import os
import shutil
import time
from io import BytesIO

import pytest
from engine import ROLES, traffic

from splitproof.cache import datasets, runs
from splitproof.core import InputError, audit, verify
from splitproof.core.reading.roots import ROOTS_VARIABLE
from splitproof.core.runs.records import SUMMARY


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    return audit(traffic(6, 60), tmp_path_factory.mktemp("elsewhere") / "run", **ROLES).path


@pytest.fixture
def work(sealed, tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv(ROOTS_VARIABLE, os.pathsep.join([str(folder), str(tmp_path / "home")]))
    return folder


def test_runs_are_found_in_the_roots_but_not_as_drafts_or_through_links(work, sealed):
    own = work.parent / "home/runs/own"
    for place in own, work / "here", work / "runs/below", work / ".draft":
        shutil.copytree(sealed, place)
    (work / "linked").symlink_to(sealed)
    listed = runs.listed()
    assert {entry.path for entry in listed.values()} == {own, work / "here", work / "runs/below"}
    assert "own" in listed and "here" not in listed


def test_a_run_unpacked_over_another_with_the_same_dates_is_opened_afresh(work, sealed):
    other = audit(traffic(6, 60), work.parent / "other", split="random", **ROLES).path
    for source, kind in (sealed, "device"), (other, "random"):
        shutil.copytree(source, work / "run", dirs_exist_ok=True)
        os.utime(work / "run" / SUMMARY, (0, 0))
        (entry,) = runs.listed().values()
        assert runs.opened(entry).measurements.split.kind == kind


def test_only_the_workspaces_runs_can_be_deleted(work, sealed):
    own = work.parent / "home/runs/own"
    for place in own, work / "theirs":
        shutil.copytree(sealed, place)
    runs.delete(runs.listed()["own"])
    assert list(own.parent.iterdir()) == []
    (theirs,) = runs.listed().values()
    with pytest.raises(InputError, match="Only runs in the workspace"):
        runs.delete(theirs)


def test_a_deletion_is_undone_without_replacing_a_newer_namesake(work, sealed):
    shutil.copytree(sealed, own := work.parent / "home/runs/own")
    gone = runs.delete(first := runs.listed()["own"])
    assert (runs.listed(), runs.deleted()) == ({}, [gone])
    shutil.copytree(sealed, own)
    with pytest.raises(InputError, match="deleted or replaced meanwhile"):
        runs.delete(first)
    assert runs.restore(gone) == "own-restored-1"
    assert (set(runs.listed()), runs.deleted()) == ({"own", "own-restored-1"}, [])
    assert verify(own.with_name("own-restored-1")).intact
    with pytest.raises(InputError, match="no longer in the trash"):
        runs.restore(gone)


def test_the_trash_keeps_a_run_for_30_days_from_its_deletion(work, sealed):
    for name in "abc":
        os.utime(shutil.copytree(sealed, work.parent / "home/runs" / name), (0, 0))
    for name, days in ("a", 29), ("b", 31):
        then = time.time() - days * 86_400
        os.utime(runs.delete(runs.listed()[name]).path.parent, (then, then))
    runs.delete(runs.listed()["c"])
    assert [entry.path.name for entry in runs.deleted()] == ["c", "a"]


def test_a_command_keeps_its_folder_until_that_is_sealed(work):
    folder = runs.free_folder("../10.0.0.1 <b>", ["audit", "a"])
    assert folder.parent == work.parent / "home/runs" and "10" not in folder.name.split("-")
    assert runs.free_folder("../10.0.0.1 <b>", ["audit", "a"]) == folder
    assert runs.free_folder("../10.0.0.1 <b>", ["audit", "b"]) != folder
    folder.mkdir()
    assert runs.free_folder("../10.0.0.1 <b>", ["audit", "a"]) != folder


def test_suggestions_hold_data_but_no_run_and_nothing_outside(work, sealed):
    shutil.copytree(sealed, work / "run")
    (work / "lab/day").mkdir(parents=True)
    (work / "lab/day/flows.csv").touch()
    (work / "notes").mkdir()
    (work / "linked").symlink_to(sealed / "tables")
    found = list(datasets.suggestions())
    assert found == ["lab", "lab/day", "lab/day/flows.csv"]


@pytest.mark.parametrize("name", ["../../flows.csv", "C:\\data\\flows.csv", "/flows.csv"])
def test_an_upload_stays_in_its_folder(work, name):
    stored = datasets.store_upload([(name, BytesIO(b"a,b"))])
    assert stored.parents[1] == work.parent / "home/uploads"
    assert (stored.name, stored.read_bytes()) == ("flows.csv", b"a,b")


def test_no_upload_overwrites_another(work):
    first, second = (datasets.store_upload([("a.csv", BytesIO(text))]) for text in (b"1", b"2"))
    assert (first.read_bytes(), second.read_bytes()) == (b"1", b"2")
    with pytest.raises(InputError, match="a name of its own"):
        datasets.store_upload([("a.csv", BytesIO(b"1")), ("x/a.csv", BytesIO(b"2"))])
