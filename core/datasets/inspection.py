"""Says how a file or folder is understood."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import polars as pl

from splitproof.core.common.progress import Progress, silent
from splitproof.core.common.record import Record
from splitproof.core.datasets.card import DatasetCard, Table
from splitproof.core.datasets.loading import label_problem, note_origin, read_listing
from splitproof.core.datasets.profile import Profile, ReadOptions, Role
from splitproof.core.reading.parquet import scan_parquet
from splitproof.core.reading.sources import DataSource, list_source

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
    """Opens the dataset index, once it is made."""
    rows_without_device: int
    rows_with_time: int
    largest_devices: tuple[DeviceCount, ...]
    vendors: dict[str, int]
    """Devices per vendor, for the commonest vendors."""
    card: DatasetCard


def inspect(
    source: DataSource,
    *,
    profile: str | Path | None = None,
    layout: str | None = None,
    label: str | None = None,
    device: str | None = None,
    time: str | None = None,
    drop: str | Sequence[str] = (),
    roles: Mapping[str, Role] | None = None,
    families: Mapping[str, str] | None = None,
    benign: str | None = None,
    oui: str | Path | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
    all_features: bool = False,
    definition: Profile | Mapping[str, Any] | None = None,
    census: bool = False,
    progress: Progress = silent,
) -> Inspection:
    """Reads a dataset, even one without a label, and says how it is understood.

    An option that is left out comes from the dataset's profile, or else from its files.

    Args:
        source: A file, a folder, a list of those, or a polars or pandas frame.
        profile: A profile's name, the path of its TOML file, or "none".
        layout: The release to read, where a folder holds several.
        label: The column that holds the class, or "@file" or "@folder" for that part of the path.
        device: The column that holds the device, "@file", "@folder" or "none".
        time: The column that holds the time, or "none".
        drop: Columns to ignore.
        roles: Column to role, such as `{"sport": "feature"}`.
        families: Label to family, such as `{"syn_flood": "DoS"}`.
        benign: The benign class, if its name does not say so.
        oui: A CSV file of MAC prefixes and vendors, such as IEEE's oui.csv.
        separator: What separates the cells of text files: one character, or "tab".
        decimal: The decimal mark of text files.
        encoding: The encoding of text files, such as "cp1251".
        sheet: The sheet to read in each workbook.
        day_first: Whether 01/02/2024 is the first of February.
        all_features: Makes a feature of every column without a chosen role, whatever its name.
        definition: A whole profile, as a run stores it.
        census: Also index the rows (twins, counts and a sample), which previews and audits reuse.
        progress: Called with the stage, the work done and the total.

    Raises:
        InputError: If the files cannot be read, or can be read in two ways. It names the fix.
    """
    given = locals()
    options = ReadOptions.from_user(
        {name: given[name] for name in ReadOptions.model_fields if given[name] is not None}
    )
    table = read_listing(list_source(source), options, progress)
    inspection = describe_table(table)
    if not census or inspection.problem:
        return inspection
    from splitproof.core.datasets.index import index_of

    index_of(table, progress)
    note_origin(table.key, {"data": source}, table.card.options)
    return inspection.model_copy(update={"key": table.key})


def describe_table(table: Table) -> Inspection:
    card, rows = table.card, pl.col("rows").sum()
    tags = scan_parquet([part.tags for part in table.parts])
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
