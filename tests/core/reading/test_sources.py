import os
import sys

import polars as pl
import pytest
from input import put, read

from splitproof.core import InputError
from splitproof.core.reading.roots import ROOTS_VARIABLE, is_allowed

TABLE = "n,m,label\n1,2,a\n3,4,b\n"


def test_files_that_are_not_data_are_skipped_and_named(tmp_path):
    others = {
        "README.txt": "Each attack, with its label, is here\n1, 2, 3\n",
        "capture.pcap": b"\xd4\xc3",
        "empty.csv": "",
        "glossary.csv": "name,meaning\nn,a count\n",
        "more.7z": b"7z",
        "plot.png": b"\x89PNG",
    }
    unseen = {
        ".hidden/a.csv": TABLE,
        "run/manifest.json": "{}",
        "run/meta/config.toml": "",
        "run/a.csv": TABLE,
    }
    for name, content in {"a.csv": TABLE, **others, **unseen}.items():
        put(tmp_path / name, content)
    os.mkfifo(tmp_path / "pipe.csv")
    (tmp_path / "loop").symlink_to(tmp_path)
    card = read(tmp_path).card
    assert [source.path for source in card.sources] == ["a.csv"]
    assert set(card.skipped) == {*others, "pipe.csv", "loop"}


def test_two_unrelated_datasets_are_not_mixed(tmp_path):
    put(tmp_path / "a.csv", TABLE)
    put(tmp_path / "b.csv", "p,q,r,label\n1,2,3,a\n")
    with pytest.raises(InputError, match="other columns"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.rar", b"Rar!", "unpack it first"),
        ("a.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.csv", bytes(100), "not text"),
        ("a.csv", "just words\n", "not a table"),
        ("a.csv", "n,label\n", "no well-formed rows"),
    ],
)
def test_a_file_without_data_says_what_it_is(opened, name, content, message):
    with pytest.raises(InputError, match=message):
        opened(content, name)


def test_a_missing_path_and_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no file or folder"):
        read(tmp_path / "gone")
    with pytest.raises(InputError, match="no data files"):
        read(tmp_path)


def test_any_piece_of_a_synthetic_corpus_is_synthetic(tmp_path):
    file = put(tmp_path / "corpus" / "x" / "y" / "a.csv", TABLE)
    assert not read(file).card.synthetic
    put(tmp_path / "corpus" / "SYNTHETIC.txt", "")
    assert all(read(path).card.synthetic for path in (file, file.parent, tmp_path))


def test_reads_stay_inside_the_data_roots(tmp_path, monkeypatch):
    root, outside = tmp_path / "data", put(tmp_path / "data-private" / "b.csv", TABLE)
    put(root / "a.csv", TABLE)
    (root / "b.csv").symlink_to(outside)
    (root / "more").symlink_to(outside.parent)
    assert len(read(root).card.sources) == 3
    monkeypatch.setenv(ROOTS_VARIABLE, str(root))
    card = read(root).card
    assert ([source.path for source in card.sources], set(card.skipped)) == (
        ["a.csv"],
        {"b.csv", "more"},
    )
    assert is_allowed(root / "a.csv")
    for path in (outside, root / "b.csv", root / ".." / "data-private", tmp_path / "gone"):
        with pytest.raises(InputError, match="outside the data folders"):
            read(path)
    for option in ("oui", "profile"):
        with pytest.raises(InputError, match="outside the data folders"):
            read(root, **{option: outside.with_suffix(".toml")})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_read_as_data_and_refused_as_the_workspace(
    tmp_path, monkeypatch
):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    pl.read_csv(TABLE.encode()).write_parquet(tmp_path / "a.parquet")
    path = put(folder / "a.parquet", (tmp_path / "a.parquet").read_bytes())
    assert read(path).cells("n") == [1, 3]
    monkeypatch.setenv("SPLITPROOF_HOME", str(folder / "home"))
    with pytest.raises(InputError, match="not UTF-8"):
        read(path)
