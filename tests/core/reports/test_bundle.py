import json
import shutil
import zipfile

import polars as pl
import pytest
from desk import sealed, traffic
from typer.testing import CliRunner

from splitproof.core import InputError, audit, bundle, check, verify
from splitproof.core.cli.main import build
from splitproof.core.reports.output import zipped


@pytest.fixture(scope="module")
def made(run, folder):
    words = ["bundle", str(run.path), "--out", str(folder / "bundle.zip")]
    assert CliRunner().invoke(build("bundle"), words).exit_code == 0
    return folder / "bundle.zip"


@pytest.fixture
def elsewhere(made, folder, tmp_path, monkeypatch):
    """The bundle and the data in another folder, with another workspace and so other aliases."""
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    return shutil.copy(made, tmp_path / "moved.zip"), shutil.copytree(
        folder / "data", tmp_path / "raw"
    )


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_it_is_small_and_private(made, folder):
    assert made.stat().st_size < 60_000
    for content in contents(made).values():
        assert not any(text.encode() in content for text in ("10.7.7", "dc:a6", folder.name))


def test_it_verifies_elsewhere_against_its_source(run, elsewhere):
    found = verify(*elsewhere)
    assert (found.intact, found.verdict) == (True, run.verdict)
    assert found.headline == run.judgement.headline
    assert set(found.contracts) == {"artifact", "source", "split", "gates"}


@pytest.mark.parametrize("change", ["byte", "removed", "added"])
def test_it_fails_on_another_source(elsewhere, change):
    file = elsewhere[1] / "more.csv"
    if change == "byte":
        file.write_bytes(file.read_bytes()[:-2] + b"B\n")
    elif change == "removed":
        file.unlink()
    else:
        pl.read_csv(file).head(50).write_csv(file.with_name("new.csv"))
    found = verify(*elsewhere)
    assert (found.intact, found.verdict) == (False, "UNVERIFIED")
    assert found.contracts["source"].status == "FAIL"


@pytest.mark.parametrize(
    ("edit", "contract"),
    [
        (lambda claim: claim.update(verdict="ACCEPTED"), "gates"),
        (lambda claim: claim["gates"]["fdss"].update(value=0.001), "gates"),
        (lambda claim: claim["config"]["thresholds"].update(fdss=0.9), "gates"),
        (lambda claim: claim["split"].update(assignment_sha256="0"), "split"),
        (lambda claim: claim["split"]["retained_columns"].pop(), "split"),
        (lambda claim: claim["files"].update({"report.html": "0"}), "artifact"),
    ],
)
def test_it_fails_when_a_claim_was_edited(made, folder, tmp_path, edit, contract):
    files = contents(made)
    claim = json.loads(files["bundle.json"])
    edit(claim)
    (tmp_path / "edited.zip").write_bytes(
        zipped((files | {"bundle.json": json.dumps(claim)}).items())
    )
    found = verify(tmp_path / "edited.zip", folder / "data")
    assert not found.intact
    assert found.contracts[contract].status == "FAIL"


def test_a_checked_split_and_its_governed_sequel_both_rebuild(tmp_path):
    (raw := tmp_path / "raw").mkdir()
    traffic(rows=900).write_csv(raw / "b.csv")
    traffic(1, rows=300).write_csv(raw / "a.csv")
    given = check(raw / "b.csv", raw / "a.csv", tmp_path / "given", label="label", device="host")
    for run in given, audit(given, tmp_path / "governed"):
        assert verify(bundle(run, tmp_path / f"{run.run_id}.zip"), raw).intact


def test_settings_that_hold_an_address_need_consent(tmp_path):
    run = sealed(
        traffic(rows=600).rename({"f0": "to 10.1.1.1"}), tmp_path / "run", drop=["to 10.1.1.1"]
    )
    with pytest.raises(InputError, match="--keep-addresses"):
        bundle(run, tmp_path / "bundle.zip")
    assert not (tmp_path / "bundle.zip").exists()


def test_what_cannot_be_verified_gets_one_sentence(made, folder, tmp_path):
    with pytest.raises(InputError, match="--source"):
        verify(made)
    for content, cause in [
        (made.read_bytes()[:300], "readable bundle"),
        (zipped([("a.txt", b"")]), "missing or damaged"),
        (zipped([("bundle.json", b'{"format_version": 2}')]), "newer Splitproof"),
    ]:
        (tmp_path / "bad.zip").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            verify(tmp_path / "bad.zip", folder / "data")
