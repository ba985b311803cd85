"""The cache of converted files, and several sources read as one."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from input import HEADER, Read, flows, put, read

from splitproof.core import InputError
from splitproof.core.common.files import file_sha256
from splitproof.core.datasets.loading import evict_damaged, load_tables
from splitproof.core.reading import conversion, frames


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "home"))
    return tmp_path / "home" / "tables"


@pytest.fixture
def dataset(tmp_path):
    for number in range(3):
        put(tmp_path / "data" / f"{number}.csv", [HEADER, *flows(30, seed=number)])
    return tmp_path / "data"


@pytest.fixture
def converted(monkeypatch):
    """The names of the files whose rows are read."""
    names, reader = [], conversion.FrameReader

    def noting(heads, shape):
        names.extend(head.origin.name for head in heads)
        return reader(heads, shape)

    monkeypatch.setattr(conversion, "FrameReader", noting)
    return names


def test_hashes_and_positions_are_true(dataset):
    data = read(dataset)
    assert [s.sha256 for s in data.card.sources] == [
        file_sha256(p) for p in sorted(dataset.iterdir())
    ]
    assert all(part.sha256 == file_sha256(part.values) for part in data.table.parts)
    assert data.tags["source_file", "source_row"].rows() == [
        (f"{n}.csv", row) for n in range(3) for row in range(30)
    ]


def test_only_new_content_is_read(dataset, converted):
    first = read(dataset)
    converted.clear()
    assert read(dataset).table == first.table
    (dataset / "0.csv").rename(dataset / "renamed.csv")
    put(dataset / "new.csv", [HEADER, *flows(30, seed=9)])
    assert read(dataset, drop=["size"]).tags.height == 120
    assert converted == ["new.csv"]


def test_an_untouched_file_is_not_opened_again(dataset, monkeypatch):
    time.sleep(0.05)
    first, opened, real_open = read(dataset), [], Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened.append(path) or real_open(path, *a, **k)
    )
    assert read(dataset).table == first.table
    assert opened and not [path for path in opened if path.parent == dataset]


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(dataset):
    time.sleep(0.05)
    first, path = read(dataset), dataset / "1.csv"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"dos", b"xss"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    second = read(dataset)
    assert "xss" in second.classes
    assert second.table.key != first.table.key


def test_the_key_is_the_same_in_another_workspace(dataset, tmp_path, monkeypatch):
    key = read(dataset).table.key
    monkeypatch.setenv("SPLITPROOF_HOME", str(tmp_path / "other"))
    assert read(dataset).table.key == key != read(dataset, device="none").table.key


def test_many_small_files_share_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "PART_ROWS", 100)
    for number in range(200):
        rows = [[number, row, "a"] for row in range(number % 4)]
        put(tmp_path / "data" / f"{number:03}.csv", [["n", "m", "label"], *rows])
    data = read(tmp_path / "data")
    assert len(data.table.parts) == 3
    assert [(f"{n:03.0f}.csv", m) for n, m, _ in data.values.rows()] == data.tags[
        "source_file", "source_row"
    ].rows()


def test_a_large_parquet_file_is_read_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "PART_ROWS", 100)
    pl.DataFrame({"n": range(0, 2000, 2), "label": "a"}).write_parquet(tmp_path / "a.parquet")
    data = read(tmp_path / "a.parquet")
    assert [part.rows for part in data.table.parts] == [100] * 10
    assert data.cells("n") == list(range(0, 2000, 2))


@pytest.mark.parametrize("pattern", ["*.parquet", "*.parts", "*.table", "*.hashes", "*"])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])]
)
def test_a_damaged_cache_is_made_again(dataset, cache, pattern, damage):
    time.sleep(0.05)
    first = read(dataset)
    values, tags = first.values, first.tags
    assert [damage(path) for path in cache.glob(pattern)]
    second = read(dataset)
    assert second.table == first.table
    assert second.values.equals(values) and second.tags.equals(tags)


def test_forget_drops_damage_that_left_no_trace(dataset, converted):
    table = read(dataset).table
    path = table.parts[1].values
    status = path.stat()
    path.write_bytes(bytes(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    converted.clear()
    evict_damaged(table)
    assert read(dataset).table == table
    assert (file_sha256(path), converted) == (table.parts[1].sha256, ["1.csv"])


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        pl.exceptions.ComputeError("No space left on device"),
    ],
)
def test_a_full_disk_is_named_and_leaves_nothing(dataset, cache, monkeypatch, error):
    def fail(table, path, **options):
        path.write_bytes(b"PAR1")
        raise error

    monkeypatch.setattr("pyarrow.parquet.write_table", fail)
    with pytest.raises(InputError, match=r"No space left.*SPLITPROOF_HOME"):
        read(dataset)
    assert not list(cache.iterdir())


def test_a_file_that_changes_while_it_is_read_is_refused(dataset, monkeypatch):
    reader = conversion.FrameReader

    def growing(heads, shape):
        put(heads[0].origin.path, [HEADER, *flows(40)])
        return reader(heads, shape)

    with monkeypatch.context() as patch, pytest.raises(InputError, match="changed while"):
        patch.setattr(conversion, "FrameReader", growing)
        read(dataset)
    assert read(dataset).tags.height == 120


LOAD = """
import os, signal, sys
from splitproof.core.datasets import loading
from splitproof.core.reading import conversion
os.environ["SPLITPROOF_THREADS"] = "1"
save = conversion.save_entry
def save_or_die(path, note):
    if len(sys.argv) > 2 and len(list(path.parent.glob("*.parts"))) == 4:
        os.kill(os.getpid(), signal.SIGKILL)
    save(path, note)
conversion.save_entry = save_or_die
print(loading.load_table(sys.argv[1]).key)
"""


def test_a_killed_load_resumes(dataset, converted):
    assert (
        subprocess.run([sys.executable, "-c", LOAD, dataset, "die"]).returncode == -signal.SIGKILL
    )
    assert read(dataset).tags.height == 90
    assert converted == ["2.csv"]


def test_two_processes_can_load_at_once(dataset):
    command = [sys.executable, "-c", LOAD, dataset]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    key = read(dataset).table.key
    assert [process.communicate()[0].strip() for process in processes] == [key, key]


def test_sources_of_every_kind_are_read_as_one(dataset):
    files = sorted(dataset.iterdir())
    data = Read(
        load_tables({"train": files[:2], "validation": pl.read_csv(files[2]), "test": dataset})
    )
    assert [source.path for source in data.card.sources] == [
        *(f"test/{number}.csv" for number in range(3)),
        *("train/0.csv", "train/1.csv", "validation/frame"),
    ]
    assert data.tags["class", "device", "time"][90:].equals(
        data.tags["class", "device", "time"][:90]
    )


def test_paths_still_name_the_class_and_device_of_single_files(tmp_path):
    rows = "MI_dir_L5_weight,H_L5_weight,HH_jit_L5_mean,HpHp_L0.01_pcc\n1,2,3,4\n"
    train = put(tmp_path / "Ennio_Doorbell" / "gafgyt_attacks" / "scan.csv", rows)
    test = put(tmp_path / "Danmini_Doorbell" / "mirai_attacks" / "scan.csv", rows)
    assert Read(load_tables({"train": train, "test": test})).tags[
        "source_file", "device", "class"
    ].rows() == [
        ("test/scan.csv", "Danmini_Doorbell", "mirai_scan"),
        ("train/scan.csv", "Ennio_Doorbell", "gafgyt_scan"),
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (HEADER[:3] + HEADER[4:], "test data lacks columns.*: size"),
        (["rate", "size"], "test data has no rows with"),
    ],
)
def test_columns_that_differ_between_sources_are_named(dataset, columns, message):
    with pytest.raises(InputError, match=message):
        load_tables({"train": dataset, "test": pl.read_csv(dataset / "0.csv")[columns]})


@pytest.mark.parametrize("form", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_a_frames_hash_does_not_depend_on_how_it_lies_in_memory(form):
    """The hash goes into the run id, and polars cuts a frame into chunks by its thread count."""
    whole = pl.DataFrame({"n": range(130_000), "label": "a"})
    chunked = pl.concat(whole.iter_slices(20_000))
    assert read(form(chunked)).card.sources == read(form(whole)).card.sources
