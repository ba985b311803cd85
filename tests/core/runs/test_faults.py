"""Whatever happens, a sealed run is never damaged and a partial one never looks sealed."""

import errno
import os
import random
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest
from engine import ROLES, command, splitproof, traffic

from splitproof.core import InputError, audit, verify
from splitproof.core.common.workspace import workspace

OPTIONS = ["--label", "label", "--device", "device"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    traffic(devices=6, rows=300).write_csv(tmp_path / "t.csv")
    return tmp_path / "t.csv"


def test_a_killed_audit_leaves_no_run_and_its_retry_is_undisturbed(data, tmp_path):
    """benchmarks/kills.py does this 200 times, at any moment, and to bench and cross too."""
    expected = audit(data, tmp_path / "expected", **ROLES)
    for number, stage in enumerate(["Reading files", "Signing rows", "Writing shards", "Sealing"]):
        out, events = tmp_path / "runs" / str(number), tmp_path / f"events-{number}"
        events.touch()
        os.environ["SPLITPROOF_HOME"] = str(tmp_path / f"home-{number}")
        with subprocess.Popen(
            command("audit", data, *OPTIONS, "--out", out, "--events", events)
        ) as job:
            while job.poll() is None and stage not in events.read_text():
                time.sleep(0.002)
            job.kill()
        assert stage in events.read_text()
        if not out.exists():
            audit(data, out, **ROLES)
        assert verify(out).intact
        assert (
            out / "meta/final_metric_summary.json"
        ).read_text() == expected.summary.model_dump_json(indent=1)
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("damage", ["cut", "flipped", "deleted"])
def test_a_corrupt_cache_is_rebuilt(data, tmp_path, damage):
    expected = audit(data, tmp_path / "first", **ROLES)
    files = [path for path in workspace().rglob("*") if path.is_file() and path.stat().st_size]
    assert {".npy", ".parquet", ".parts", ".table"} <= {path.suffix for path in files}
    for number, path in enumerate(random.Random(0).sample(sorted(files), len(files))):
        content, status = bytearray(path.read_bytes()), path.stat()
        content[len(content) // 2] ^= 1
        path.write_bytes(content[: len(content) // 2] if damage == "cut" else content)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        if damage == "deleted":
            path.unlink()
        run = audit(data, tmp_path / str(number), **ROLES)
        assert (run.summary, run.proof, run.card) == (
            expected.summary,
            expected.proof,
            expected.card,
        ), path


def test_a_full_disk_gives_one_line_and_no_run(data, tmp_path):
    resource = pytest.importorskip("resource")
    for largest_file in 1_000, 20_000:
        fill = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (largest_file, largest_file))
        done = splitproof("audit", data, *OPTIONS, "--out", tmp_path / "runs/run", preexec_fn=fill)
        assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
        assert os.strerror(errno.EFBIG) in done.stderr
        assert list(tmp_path.glob("runs/*")) == []
    assert verify(audit(data, tmp_path / "runs/run", **ROLES)).intact


def test_a_workspace_that_cannot_be_written_is_named(data, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(data / "home"))
    with pytest.raises(InputError, match="SPLITPROOF_HOME"):
        audit(data, tmp_path / "run", **ROLES)


def test_a_source_that_changes_after_it_was_read_does_not_reach_the_run(data, tmp_path):
    expected = audit(data, tmp_path / "expected", **ROLES)

    def meddle(stage, done, total):
        if stage == "Copying the data":
            Path(data).write_text("device,label\n")

    assert audit(data, tmp_path / "run", progress=meddle, **ROLES).summary == expected.summary
    assert not verify(tmp_path / "run", data).intact
