"""Says how a file or folder is understood."""

from collections import Counter
from typing import Any

import polars as pl

from splitproof.core.census.clues import scan
from splitproof.core.census.loading import label_problem, read_listing
from splitproof.core.census.origins import note_origin
from splitproof.core.census.table import Table
from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import DatasetCard
from splitproof.core.datasets.options import ReadOptions
from splitproof.core.datasets.profile import Role
from splitproof.core.datasets.sources import list_source

DEVICES_SHOWN = 60
VENDORS_SHOWN = 40


class DeviceCount(Record):
    name: str
    vendor: str | None
    rows: int
    classes: dict[str, int]


class Inspection(Record):
    """Its size does not grow with the number of rows or devices."""

    profile: str | None
    rows: int
    """Well-formed rows. Malformed ones are counted apart."""
    malformed_rows: int
    devices: int | None
    """None where nothing says which device sent a row."""
    classes: dict[str, int]
    roles: dict[str, Role]
    problem: str | None
    """Why the data cannot be audited as it is read now."""
    key: str | None
    """Opens the census, once it has been taken."""
    rows_without_device: int
    rows_with_time: int
    largest_devices: tuple[DeviceCount, ...]
    vendors: dict[str, int]
    """Devices per vendor, for the commonest vendors."""
    card: DatasetCard


def inspect(
    source: Any, *, census: bool = False, progress: Progress = silent, **options: Any
) -> Inspection:
    """Reads a file, a folder or a frame, even one without a label. Options are `ReadOptions`.

    With `census` it also counts twins and draws the sample, which previews and audits reuse.
    """
    table = read_listing(list_source(source), ReadOptions.from_user(options), progress)
    inspection = describe_table(table)
    if not census or inspection.problem:
        return inspection
    from splitproof.core.census.census import census_of

    census_of(table, progress)
    note_origin(table.key, {"data": source}, table.card.options)
    return inspection.model_copy(update={"key": table.key})


def describe_table(table: Table) -> Inspection:
    card, rows = table.card, pl.col("rows").sum()
    tags = scan([part.tags for part in table.parts])
    cells = (
        tags.group_by("device", "class").agg(rows=pl.len(), timed=pl.col("time").count()).collect()
    )
    devices = cells.drop_nulls("device").group_by("device").agg(rows)
    largest = devices.sort("rows", "device", descending=[True, False]).head(DEVICES_SHOWN)
    shown = cells.filter(pl.col("device").is_in(largest["device"].implode())).sort("class")
    vendors = Counter(sorted(table.vendors.values())).most_common(VENDORS_SHOWN)
    no_features = f"{card.name} has no column that can be a feature: keep one with --keep."
    return Inspection(
        profile=card.profile,
        rows=int(cells["rows"].sum()),
        malformed_rows=sum(source.malformed_rows for source in card.sources),
        devices=devices.height if card.device else None,
        classes=dict(cells.group_by("class").agg(rows).sort("class").rows()) if card.label else {},
        roles={column.name: column.role for column in card.columns},
        problem=label_problem(card) or (None if card.names("feature") else no_features),
        key=None,
        rows_without_device=int(cells.filter(pl.col("device").is_null())["rows"].sum()),
        rows_with_time=int(cells["timed"].sum()),
        largest_devices=tuple(
            DeviceCount(
                name=name,
                vendor=table.vendors.get(name),
                rows=total,
                classes=dict(shown.filter(device=name).select("class", "rows").rows()),
            )
            for name, total in largest.rows()
        ),
        vendors=dict(vendors),
        card=card,
    )
