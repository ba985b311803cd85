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
_NO_VENDOR = ("", "Private", "IEEE Registration Authority")
_PLAIN_IP = r"^[1-9][0-9]*(\.(0|[1-9][0-9]*)){3}$"
_PAIR = "([0-9a-f]{2})"
_NOTATIONS = {
    "^" + r"\.".join([_PAIR * 2] * 3) + "$": "$1:$2:$3:$4:$5:$6",
    "^" + "[:-]".join([_PAIR] * 6) + "$": "$1:$2:$3:$4:$5:$6",
    "^" + r"\.".join(["0*([0-9]{1,3})"] * 4) + "$": "$1.$2.$3.$4",
    r"^([0-9]+)\.0$": "$1",
}
_LEGAL_FORM = re.compile(
    r"(_(inc|incorporated|corp|corporation|corporate|co|company|ltd|limited|llc|gmbh|ag|sa|bv|b_v"
    r"|plc|pte|pty|oy|ab|foundation|trading|technology|technologies|electronics))+$"
)


def device_keys(spellings: pl.Series, unknown: Iterable[str] = ()) -> pl.Series:
    """Equal for two spellings of one device, and null where the device is not known."""
    # Spoofed addresses come by the million, nearly always in their plain form.
    unusual = (~spellings.str.contains(f"{MAC}|{_PLAIN_IP}")).arg_true()
    names = spellings[unusual].str.normalize("NFKC").str.replace_all(r"\s+", " ").str.to_lowercase()
    for pattern, plain in _NOTATIONS.items():
        names = names.str.replace(pattern, plain)
    keys = spellings.clone().scatter(unusual, names)
    return keys.set(keys.is_in([*UNKNOWN, *map(str.lower, unknown)]).fill_null(False), None)


def device_names(spellings: pl.Series, unknown: Iterable[str] = ()) -> pl.DataFrame:
    """Each distinct spelling with its `device`. Names keep their capitals; addresses do not."""
    table = pl.DataFrame({"spelling": spellings, "key": device_keys(spellings, unknown)})
    names = table.filter(pl.col("key").str.contains("[^0-9a-f:.]"))
    shown = names.group_by("key").agg(shown=pl.col("spelling").min())
    table = table.drop_nulls("spelling").join(shown, on="key", how="left")
    return table.select("spelling", device=pl.coalesce("shown", "key"))


def registry_vendors(devices: pl.Series, oui: Path | None) -> dict[str, str]:
    """Vendors of the devices that are MAC addresses, from the user's file or else from IEEE's."""
    own = _read_oui(oui) if oui else {}
    addresses = devices.filter(devices.str.contains(MAC))
    if addresses.is_empty():
        return {}
    prefixes = addresses.str.slice(0, 8).str.replace_all(":", "").str.to_integer(base=16)
    known = _registered(prefixes.unique()) | own
    vendors = prefixes.replace_strict(known, default=None, return_dtype=pl.String)
    return dict(zip(addresses.filter(vendors.is_not_null()), vendors.drop_nulls(), strict=True))


def _registered(prefixes: pl.Series) -> dict[int, str]:
    from netaddr import OUI
    from netaddr.eui.ieee import OUI_INDEX

    # An address with either of these bits set was made up locally, or names a group.
    listed = prefixes.filter(prefixes.is_in(list(OUI_INDEX)) & (prefixes & 0x030000 == 0))
    vendors = {prefix: OUI(prefix).registration()["org"] for prefix in listed}
    return {prefix: name for prefix, name in vendors.items() if name not in _NO_VENDOR}


def _read_oui(path: Path) -> dict[int, str]:
    """IEEE's oui.csv, or any CSV in which a prefix is followed by its vendor."""
    vendors = {}
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        for line in file:
            row = next(csv.reader([line[:1000].strip()]), [])
            for cell, vendor in pairwise(row[:3]):
                prefix = re.sub(r"[:.\s-]", "", cell).lower()
                if re.fullmatch("[0-9a-f]{6}", prefix) and vendor.strip():
                    vendors[int(prefix, 16)] = vendor.strip()
                    break
    if not vendors:
        raise InputError(f"{path} lists no vendors: each line needs a prefix, a comma and a name.")
    return vendors


def one_spelling(vendors: dict[str, str]) -> dict[str, str]:
    """`Espressif Inc.` and `ESPRESSIF` are one vendor, shown by its shortest name."""
    keys = {name: _LEGAL_FORM.sub("", snake(name)) or name for name in set(vendors.values())}
    shown = {keys[name]: name for name in sorted(keys, key=lambda n: (len(n), n), reverse=True)}
    return {device: shown[keys[name]] for device, name in sorted(vendors.items())}
