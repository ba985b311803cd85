"""The limits that are too large to reach in a test, made small: at each, and just past it."""

import zipfile

import polars as pl
import pytest

from splitproof.core import InputError, inspect
from splitproof.core.reading import limits, sources


def rows(first):
    return pl.DataFrame({"size": range(first, first + 20), "label": ["benign", "dos"] * 10})


@pytest.mark.parametrize("is_zipped", [False, True])
def test_one_file_too_many_is_refused(tmp_path, monkeypatch, is_zipped):
    (source := tmp_path / "data").mkdir()
    for number in range(4):
        rows(20 * number).write_csv(source / f"{number}.csv")
    if is_zipped:
        with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
            for file in source.iterdir():
                archive.write(file, file.name)
        source = tmp_path / "data.zip"
    monkeypatch.setattr(sources, "MAX_FILES", 3)
    with pytest.raises(InputError, match="has more than 3 files, the limit"):
        inspect(source, census=False)
    monkeypatch.setattr(sources, "MAX_FILES", 4)
    assert inspect(source, census=False).rows == 80


def test_a_workbook_is_limited_by_its_unpacked_size(tmp_path, monkeypatch):
    rows(0).write_excel(book := tmp_path / "book.xlsx")
    with zipfile.ZipFile(book) as archive:
        unpacked = sum(len(archive.read(name)) for name in archive.namelist())
    assert book.stat().st_size < unpacked - 1
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", unpacked - 1)
    with pytest.raises(InputError, match=r"book\.xlsx .* limit for a workbook: save it as CSV"):
        inspect(book, census=False)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", unpacked)
    assert inspect(book, census=False).rows == 20
