"""Where a stored value differs from one that was computed again."""

import csv
import io
import math
from collections.abc import Iterator
from typing import Any

from splitproof.core.common.record import Record

# Wording may change between releases, and decides nothing.
WORDING = {"reason", "advice", "culprits"}
# A chance level is a random draw, which another scipy may make differently. It cannot earn a pass.
DRAWN = {"chance"}


def differences(stored: Any, fresh: Any, where: str = "") -> Iterator[str]:
    if isinstance(stored, Record):
        stored, fresh = stored.model_dump(), fresh.model_dump()
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in dict.fromkeys([*fresh, *stored]):
            if key in DRAWN and None not in (stored.get(key), fresh.get(key)):
                if not math.isclose(stored[key], fresh[key], rel_tol=0.5, abs_tol=0.02):
                    yield f"{where}.{key} is {stored[key]!r}, not {fresh[key]!r}"
            elif key not in WORDING:
                yield from differences(stored.get(key), fresh.get(key), f"{where}.{key}")
    elif isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        if len(stored) != len(fresh):
            yield f"{where} has {len(stored)} entries, not {len(fresh)}"
        for position, (first, second) in enumerate(zip(stored, fresh, strict=False)):
            name = next(iter(second.values())) if isinstance(second, dict) and second else position
            yield from differences(
                first, second, f"{where}[{name if isinstance(name, str) else position}]"
            )
    elif not _is_same(stored, fresh):
        yield f"{where} is {stored!r}, not {fresh!r}"


def csv_lines(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


def _is_same(stored: Any, fresh: Any) -> bool:
    try:
        return stored == fresh or math.isclose(
            float(stored), float(fresh), rel_tol=1e-9, abs_tol=1e-9
        )
    except TypeError, ValueError:
        return False
