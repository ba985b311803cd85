"""Where a stored value differs from one that was computed again."""

import csv
import io
import math
from collections.abc import Iterator
from typing import Any

from splitproof.core.common.record import Record

# Wording may change between releases, and decides nothing.
WORDING = {"reason", "advice", "culprits"}
# The first format stored these although they have defaults. Any other field that a stored record
# lacks was added by a later release.
ALWAYS_STORED = {
    "all_rows", "before_repair", "benign", "blocked_by", "bounds", "by_construction", "chance",
    "dfdi", "fdss", "is_split_sampled", "is_sure", "junk_cells", "kind", "margin", "missing",
    "policy", "resolved", "sample_rows", "too_close", "waiver",
}  # fmt: skip


def differences(stored: Any, fresh: Any, where: str = "") -> Iterator[str]:
    if isinstance(stored, Record) and isinstance(fresh, Record):
        names = stored.model_fields_set | ALWAYS_STORED
        stored, fresh = ({k: v for k, v in one if k in names} for one in (stored, fresh))
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in dict.fromkeys([*fresh, *stored]):
            if key not in WORDING:
                yield from differences(stored.get(key), fresh.get(key), f"{where}.{key}")
    elif isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        if len(stored) != len(fresh):
            yield f"{where} has {len(stored)} entries, not {len(fresh)}"
        for position, (first, second) in enumerate(zip(stored, fresh, strict=False)):
            name = getattr(second, "name", position)
            if isinstance(second, dict) and isinstance(key := next(iter(second.values()), 0), str):
                name = key
            yield from differences(first, second, f"{where}[{name}]")
    elif not _is_same(stored, fresh):
        yield f"{where} is {stored!r}, not {fresh!r}"


def stored_keys_only(stored: dict[str, Any], fresh: dict[str, Any]) -> dict[str, Any]:
    """A later release may add a column to a table, or a key to a card."""
    return {key: value for key, value in fresh.items() if key in stored}


def csv_lines(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


def _is_same(stored: Any, fresh: Any) -> bool:
    try:
        return stored == fresh or math.isclose(
            float(stored), float(fresh), rel_tol=1e-9, abs_tol=1e-9
        )
    except TypeError, ValueError:
        return False
