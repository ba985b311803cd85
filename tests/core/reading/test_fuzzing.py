"""Damaged files give a table or a message. SPLITPROOF_FUZZ sets how many are tried per format."""

import gzip
import io
import os
import random
import zipfile

import polars as pl
import pytest
from input import HEADER, Read, as_text, flows, put

from splitproof.core import InputError
from splitproof.core.common.progress import silent
from splitproof.core.datasets.loading import read_listing
from splitproof.core.datasets.profile import ReadOptions
from splitproof.core.reading.sources import list_source

TRIES = int(os.environ.get("SPLITPROOF_FUZZ", "25"))
TEXT = as_text([HEADER, *flows(12)]).encode()
PIECES = [
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\r",
    b"\0",
    b"\x96",
    b"\xef\xbb\xbf",
    b"#",
    b"1e999",
    b" ",
    b"x^",
]


def saved(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def write_zip(stream):
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), TEXT, zipfile.ZIP_DEFLATED)


SEEDS = {
    "plain.csv": TEXT,
    "commas.csv": TEXT.replace(b",", b";").replace(b".", b","),
    "quoted.csv": as_text([HEADER, *flows(12)], quoting=1).encode(),
    "wide.csv": TEXT.decode().encode("utf-16"),
    "conn.log": b"#separator \\x09\n#fields\t" + TEXT.replace(b",", b"\t") + b"#close\n",
    "packed.csv.gz": gzip.compress(TEXT, mtime=0),
    "packed.zip": saved(write_zip),
    "typed.parquet": saved(pl.read_csv(TEXT).write_parquet),
    "book.xlsx": saved(pl.read_csv(TEXT).write_excel),
}


def damaged(content, draw):
    for _ in range(draw.randint(1, 6)):
        at = draw.randrange(len(content) + 1)
        piece = draw.choice(
            [draw.choice(PIECES), draw.randbytes(1), content[draw.randrange(at + 1) : at][:40]]
        )
        content = (
            content[:at] + piece + content[at + draw.choice([0, len(piece), len(piece), 30]) :]
        )
    return content if draw.random() < 0.9 else content[: draw.randrange(len(content) + 1)]


def attempt(path):
    try:
        return Read(read_listing(list_source(path), ReadOptions(), silent))
    except InputError as error:
        assert "\n" not in str(error)
        return None


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_gives_a_whole_table_or_a_message(tmp_path, name):
    assert attempt(put(tmp_path / name, SEEDS[name])).tags.height == 12
    for seed in range(TRIES):
        if data := attempt(
            put(tmp_path / str(seed) / name, damaged(SEEDS[name], random.Random(seed)))
        ):
            assert data.values.height == data.tags.height == data.card.sources[0].rows
            assert data.values.columns == list(data.roles)


def test_damage_to_some_lines_never_costs_another_its_row(tmp_path):
    compared = 0
    for seed in range(2 * TRIES):
        draw = random.Random(seed)
        lines = [f"{n},{n / 2},w{n},a".encode() for n in range(40)]
        hurt = draw.sample(range(1, 40), 4)
        for n in hurt:
            lines[n] = damaged(lines[n], draw).replace(b"\n", b"").replace(b"\r", b"") + b"z"
        data = attempt(put(tmp_path / f"{seed}.csv", b"n,m,word,label\n" + b"\n".join(lines)))
        if data:
            assert {f"w{n}" for n in range(40) if n not in hurt} <= set(data.cells("word")), seed
            assert data.tags.height + data.card.sources[0].malformed_rows == 40, seed
            compared += 1
    assert compared > TRIES
