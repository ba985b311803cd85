"""What a split needs to know about each row, as numbers."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import polars as pl

from splitproof.core.census.columns import positions_in
from splitproof.core.census.table import Part, Table
from splitproof.core.common.parallel import each
from splitproof.core.datasets.card import ClassEntry

NO_DEVICE = -1


@dataclass(frozen=True)
class Cells:
    """The (device, class) pairs that occur, in an order that does not depend on the rows'."""

    device: np.ndarray
    """Per cell, a position in `devices`, or NO_DEVICE."""
    label: np.ndarray
    """Per cell, a position in `classes`."""
    rows: np.ndarray
    devices: pl.Series
    classes: tuple[ClassEntry, ...]
    vendors: dict[str, str]

    @classmethod
    def of(cls, counts: pl.DataFrame, table: Table) -> Cells:
        """From `device`, `class` and `rows`, sorted by device and class, with nulls first."""
        names = [entry.name for entry in table.card.classes]
        devices = counts["device"]
        return cls(
            device=devices.rle_id().cast(pl.Int64).to_numpy() - (devices.null_count() > 0),
            label=positions_in(names, counts["class"]).to_numpy().astype(np.int64),
            rows=counts["rows"].to_numpy().astype(np.int64),
            devices=devices.drop_nulls().unique(maintain_order=True),
            classes=table.card.classes,
            vendors=table.vendors,
        )

    def frame(self) -> pl.DataFrame:
        """The `device`, `class` and `rows` of each cell."""
        names = pl.Series([entry.name for entry in self.classes])
        devices = self.devices.clone().extend_constant(None, 1).gather(self.device)
        return pl.DataFrame({"device": devices, "class": names[self.label], "rows": self.rows})

    @cached_property
    def family(self) -> np.ndarray:
        """Per class, the number of its family."""
        return np.unique([entry.family for entry in self.classes], return_inverse=True)[1]

    @cached_property
    def vendor(self) -> np.ndarray:
        """Per device, the number of its vendor, from 1; 0 where it is unknown."""
        numbers = {name: n for n, name in enumerate(sorted(set(self.vendors.values())), 1)}
        by_device = {device: numbers[vendor] for device, vendor in self.vendors.items()}
        return self.devices.replace_strict(by_device, default=0, return_dtype=pl.Int64).to_numpy()


@dataclass(frozen=True)
class RowIndex:
    """One entry per row, in source order."""

    cell: np.ndarray
    twin: np.ndarray
    key: np.ndarray
    """The high word of the signature."""

    def __len__(self) -> int:
        return len(self.cell)

    def take(self, rows: np.ndarray) -> RowIndex:
        return RowIndex(*(getattr(self, field.name)[rows] for field in fields(self)))


def number_cells(table: Table) -> tuple[pl.DataFrame, np.ndarray]:
    """The rows of each (device, class) pair, sorted, and each row's position in that list."""
    pair = ["device", "class"]

    def positions(rows: pl.DataFrame, distinct: pl.DataFrame) -> np.ndarray:
        numbered = distinct.select(pair).with_row_index()
        joined = rows.join(numbered, on=pair, how="left", nulls_equal=True, maintain_order="left")
        return joined["index"].to_numpy()

    def count(part: Part) -> tuple[pl.DataFrame, np.ndarray]:
        tags = pl.read_parquet(part.tags, columns=pair, glob=False).cast(pl.String)
        counts = tags.group_by(pair).len("rows")
        return counts, positions(tags, counts)

    counted = each(count, table.parts)
    stacked = pl.concat([counts for counts, _ in counted])
    totals = stacked.group_by(pair).agg(pl.col("rows").sum()).sort(pair, nulls_last=False)
    cell_of_stacked = positions(stacked, totals).astype(np.int32)
    offsets = np.cumsum([0, *(len(counts) for counts, _ in counted)])
    pieces = [cell_of_stacked[offsets[n] :][local] for n, (_, local) in enumerate(counted)]
    return totals, np.concatenate(pieces)
