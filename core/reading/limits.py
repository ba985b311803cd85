"""How large an input may be. Each limit is far above what public datasets need."""

from splitproof.core.common.errors import InputError

MAX_COLUMNS = 5_000
MAX_CELL_CHARACTERS = 100_000
MAX_LINE_BYTES = 4 * 2**20
MAX_WORKBOOK_BYTES = 2**30
"""Unpacked. A workbook is the one format that is read whole."""
MAX_UNPACK_RATIO = 500
ALWAYS_UNPACKED_BYTES = 256 * 2**20
MAX_CATEGORIES = 64
"""A text column with more values is not a candidate feature."""
MAX_CLASSES = 1_000
MAX_FILES = 100_000
MAX_UPLOAD_BYTES = 2 * 2**30


def check_unpacked(name: str, unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_UNPACK_RATIO * packed_bytes):
        raise InputError(
            f"{name} unpacks to more than {MAX_UNPACK_RATIO} times its size, the limit. "
            "If you trust it, unpack it first."
        )


def check_columns(name: str, count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"{name} has {count:,} columns; the limit is {MAX_COLUMNS:,}.")


def long_cell(place: str) -> InputError:
    return InputError(
        f"{place} has a cell of more than {MAX_CELL_CHARACTERS:,} characters, the limit."
    )
