"""One spelling per device, and the vendor behind it."""

import csv
import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import polars as pl

from splitproof.core.common.errors import InputError
from splitproof.core.datasets.names import snake

UNKNOWN = ("unknown", "none", "null", "nan", "n/a", "not sure")
MAC = r"^([0-9a-f]{2}:){5}[0-9a-f]{2}$"
_LEGAL_FORM = re.compile(
    r"(_(inc|incorporated|corp|corporation|corporate|co|company|ltd|limited|llc|gmbh|ag|sa|bv|b_v"
    r"|plc|pte|pty|oy|ab|foundation|trading|technology|technologies|electronics))+$"
)


def device_keys(spellings: pl.Series, unknown: Iterable[str] = ()) -> pl.Series:
    """Equal for two spellings of one device, and null where the device is not known."""
    name = pl.first().str.normalize("NFKC").str.replace_all(r"\s+", " ").str.to_lowercase()
    steps = [
        (
            r"^([0-9a-f]{2})([0-9a-f]{2})\.([0-9a-f]{2})([0-9a-f]{2})\.([0-9a-f]{2})([0-9a-f]{2})$",
            "$1:$2:$3:$4:$5:$6",
        ),
        ("^" + "[:-]".join(["([0-9a-f]{2})"] * 6) + "$", "$1:$2:$3:$4:$5:$6"),
        ("^" + r"\.".join(["0*([0-9]{1,3})"] * 4) + "$", "$1.$2.$3.$4"),
        (r"^([0-9]+)\.0$", "$1"),
    ]
    for pattern, plain in steps:
        name = name.str.replace(pattern, plain)
    keys = spellings.to_frame().select(name).to_series()
    return keys.set(keys.is_in([*UNKNOWN, *map(str.lower, unknown)]).fill_null(False), None)


def device_names(spellings: pl.Series, unknown: Iterable[str] = ()) -> pl.DataFrame:
    """Each distinct spelling with its `device`. Names keep their capitals; addresses do not."""
    table = pl.DataFrame({"spelling": spellings, "key": device_keys(spellings, unknown)})
    is_name = pl.col("key").str.contains("[^0-9a-f:.]")
    shown = pl.col("spelling").min().over("key")
    return table.drop_nulls("spelling").select(
        "spelling", device=pl.when(is_name).then(shown).otherwise("key")
    )


def registry_vendors(devices: pl.Series, oui: Path | None) -> dict[str, str]:
    """Vendors of the devices that are MAC addresses, from the user's file or else from IEEE's."""
    own = _read_oui(oui) if oui else {}
    addresses = devices.filter(devices.str.contains(MAC))
    prefixes = addresses.str.slice(0, 8).str.replace_all(":", "", literal=True).to_list()
    vendors = {prefix: own.get(prefix) or _registered(prefix) for prefix in set(prefixes)}
    return {
        mac: name for mac, one in zip(addresses, prefixes, strict=True) if (name := vendors[one])
    }


def _registered(prefix: str) -> str | None:
    from netaddr import OUI, NotRegisteredError

    # An address with either of these bits set was made up locally, or names a group.
    if int(prefix[:2], 16) & 3:
        return None
    try:
        vendor = OUI(int(prefix, 16)).registration()["org"]
    except NotRegisteredError:
        return None
    return None if vendor in ("Private", "IEEE Registration Authority") else vendor


def _read_oui(path: Path) -> dict[str, str]:
    """IEEE's oui.csv, or any CSV in which a prefix is followed by its vendor."""
    vendors = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        for line in file:
            row = next(csv.reader([line[:1000].strip()]), [])
            for cell, vendor in pairwise(row[:3]):
                prefix = re.sub(r"[:.\s-]", "", cell).lower()
                if re.fullmatch("[0-9a-f]{6}", prefix) and vendor.strip():
                    vendors[prefix] = vendor.strip()
                    break
    if not vendors:
        raise InputError(f"{path} lists no vendors: each line needs a prefix, a comma and a name.")
    return vendors


def one_spelling(vendors: dict[str, str]) -> dict[str, str]:
    """`Espressif Inc.` and `ESPRESSIF` are one vendor, shown by its shortest name."""
    keys = {name: _LEGAL_FORM.sub("", snake(name)) or name for name in set(vendors.values())}
    shown = {keys[name]: name for name in sorted(keys, key=lambda n: (len(n), n), reverse=True)}
    return {device: shown[keys[name]] for device, name in sorted(vendors.items())}
