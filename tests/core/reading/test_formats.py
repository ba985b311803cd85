"""A format needs only the protocol, and a change to any reader empties the cache."""

from pathlib import Path

import polars as pl
from input import put, read

from splitproof.core.reading import cache, formats
from splitproof.core.reading.base import Head


class JsonLines:
    suffixes = (".jsonl",)

    def head(self, source, options):
        return Head(source, source, tuple(pl.read_ndjson(source.path).columns))

    def sample(self, head, skip):
        return {}

    def frames(self, files, text, rows):
        for head, count in files:
            frame = pl.read_ndjson(head.source.path)
            count.rows += frame.height
            yield frame


def test_a_new_format_is_read_beside_the_others(tmp_path, monkeypatch):
    monkeypatch.setitem(formats.FORMATS, "json", JsonLines)
    monkeypatch.setitem(formats.FORMAT_OF_SUFFIX, ".jsonl", "json")
    put(tmp_path / "a.jsonl", '{"n": 1, "proto": "tcp", "label": "dos"}\n')
    put(tmp_path / "b.csv", "n,proto,label\n2.5,udp,benign\n")
    assert read(tmp_path).values.rows() == [(1, "tcp", "dos"), (2.5, "udp", "benign")]


def test_the_caches_version_follows_the_code_that_reads(monkeypatch):
    before, digest = cache.reader_version(), cache.file_sha256
    core = Path(formats.__file__).parents[1]
    for changed in core / "reading" / "text.py", core / "datasets" / "taxonomy.py":
        monkeypatch.setattr(
            cache, "file_sha256", lambda file, changed=changed: file == changed or digest(file)
        )
        assert cache.reader_version.__wrapped__() != before
