"""Small datasets, and ways to look at what was read from them."""

import csv
import io
import random
from dataclasses import dataclass

import polars as pl

from splitproof.core.datasets.card import Table
from splitproof.core.datasets.loading import load_table
from splitproof.core.datasets.profile import ReadOptions

HEADER = ["timestamp", "device", "rate", "size", "proto", "label"]
DEVICES = ["Café cam", "plug", "hub", "bulb", "lock", "fridge"]


def flows(count=120, seed=0):
    draw = random.Random(seed)
    return [
        [
            f"2024-01-{10 + row % 9} 10:{row % 60:02}:00",
            draw.choice(DEVICES),
            str(round(draw.uniform(0, 5000), draw.choice([1, 2, 3]))),
            str(draw.randrange(9000)),
            draw.choice(["tcp", "udp"]),
            draw.choice(["benign", "Port Scan", "dos"]),
        ]
        for row in range(count)
    ]


def as_text(rows, separator=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def put(path, content):
    """Writes bytes, text or a list of rows."""
    content = as_text(content) if isinstance(content, list) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@dataclass
class Read:
    table: Table

    @property
    def card(self):
        return self.table.card

    @property
    def values(self):
        return pl.read_parquet([part.values for part in self.table.parts]).fill_nan(None)

    @property
    def tags(self):
        return pl.read_parquet([part.tags for part in self.table.parts])

    @property
    def roles(self):
        return {column.name: column.role for column in self.card.columns}

    @property
    def classes(self):
        return dict(self.tags["class"].value_counts().rows())

    @property
    def devices(self):
        return set(self.tags["device"].drop_nulls())

    @property
    def malformed(self):
        return {s.path: list(s.malformed_lines) for s in self.card.sources if s.malformed_rows}

    def column(self, name):
        return next(column for column in self.card.columns if column.name == name)

    def cells(self, name):
        return self.values[name].to_list()


def read(source, **options):
    return Read(load_table(source, ReadOptions.from_user(options)))
