"""The three figures that no gate judges, by hand and with scipy."""

import polars as pl
import pytest
from engine import ROLES, assignments, from_counts
from scipy.stats import entropy

from splitproof.core import audit, check

A1, A2, A3 = (f"02:00:0a:00:00:0{n}" for n in (1, 2, 3))
B1, B2 = (f"02:00:0b:00:00:0{n}" for n in (1, 2))
C1, D1 = "02:00:0c:00:00:01", "02:00:0d:00:00:01"


@pytest.fixture
def oui(tmp_path):
    (path := tmp_path / "oui.csv").write_text(
        "02000A,Alpha\n02000B,Beta\n02000C,Gamma\n02000D,Delta\n"
    )
    return str(path)


def test_a_given_split_by_hand(oui, tmp_path):
    train = {(A1, "benign"): 30, (A1, "dos"): 10, (B1, "benign"): 20, ("lamp", "dos"): 7}
    validation = {(A2, "dos"): 20, (C1, "benign"): 5, (D1, "benign"): 10}
    test = {(A3, "scan"): 20, (C1, "dos"): 15, (D1, "benign"): 10, ("lamp", "benign"): 9}
    test[None, "dos"] = 4
    train, validation, test = map(from_counts, (train, validation, test))
    run = check(train, test, tmp_path / "run", validation=validation, oui=oui, **ROLES)
    context = run.measurements.split.context
    # C1, D1 and the lamp lie in two splits, and A1, A2, A3 and B1 in one.
    assert context.device_exclusivity == pytest.approx(4 / 7)
    # Test has Alpha, Gamma and Delta. Train has only the first of them.
    assert context.vendor_overlap == pytest.approx(1 / 3)
    # Beta's and Delta's 20 rows each hold one class.
    bits = (80 * entropy([30, 30, 20], base=2) + 20 * entropy([5, 15], base=2)) / 140
    assert context.vendor_conditioned_entropy == pytest.approx(bits)


def test_holdouts_count_and_quarantined_rows_do_not(oui, tmp_path):
    devices = A1, A2, A3, B1, B2, C1, D1
    counts = {(d, "benign"): 40 + 9 * n for n, d in enumerate(devices)}
    counts |= {(d, "dos"): 70 - 8 * n for n, d in enumerate(devices)}
    counts |= {(d, "worm"): 6 for d in devices[1:]}
    frame = from_counts(counts)
    is_copy = (pl.int_range(pl.len()) % 3 == 0) & (pl.col("label") == "dos")
    frame = frame.with_columns(noise=pl.when(is_copy).then(-1.0).otherwise("noise"))
    run = audit(frame, tmp_path / "run", holdout="worm", oui=oui, **ROLES)
    rows = assignments(run).to_pandas().astype(str)
    assert (rows["split"] == "quarantine").sum() > 10
    rows = rows[rows["split"] != "quarantine"].assign(vendor=lambda r: r["device"].str[:8])
    vendors = rows.groupby("split")["vendor"].agg(set)
    within = [
        len(g) * entropy(g.value_counts(), base=2) for _, g in rows.groupby("vendor")["class"]
    ]
    context = run.measurements.split.context
    assert context.model_dump() == pytest.approx(
        {
            "device_exclusivity": (rows.groupby("device")["split"].nunique() == 1).mean(),
            "vendor_overlap": len(vendors["test"] & vendors["train"]) / len(vendors["test"]),
            "vendor_conditioned_entropy": sum(within) / len(rows),
        }
    )
    assert 0 < context.device_exclusivity < 1


def test_without_vendors_only_exclusivity_is_defined(tmp_path):
    counts = {(device, label): 20 for device in "abc" for label in ("benign", "dos")}
    context = audit(from_counts(counts), tmp_path / "run", **ROLES).measurements.split.context
    assert list(context.model_dump().values()) == [1, None, None]
