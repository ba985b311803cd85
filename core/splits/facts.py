"""What a split looks like, apart from its features. These records are stored in runs."""

from splitproof.core.common.record import Record
from splitproof.core.splits.routing import Routing


class RowCounts(Record):
    train: int
    validation: int
    test: int
    quarantine: int

    @property
    def total(self) -> int:
        return self.train + self.validation + self.test + self.quarantine


class ClassFacts(Record):
    name: str
    family: str
    is_known: bool
    is_holdout: bool
    devices: int
    rows: RowCounts
    assigned_test_rows: int
    """Test rows before twin quarantine. The next two count among these."""
    test_twins: int
    """With a twin in train."""
    conflicting_twins: int
    """With a twin in train that has another label."""


class DeviceFacts(Record):
    name: str
    vendor: str | None
    rows: RowCounts
    holdout_rows: int
    splits: tuple[str, ...]
    """Where its known-class rows were assigned."""


class ZeroDay(Routing):
    holdouts: tuple[str, ...]
    rows: RowCounts
    coverage: float | None
    """The share of holdout classes with a row in test."""
    family_diversity: int
    seen_device_share: float | None
    """Of the holdout rows that name a device, the share whose device also occurs in train."""
    unseen_device_share: float | None
    """Of the devices in test, the share that do not occur in train."""


class Overlap(Record):
    """The row-level measures, for one choice of rows."""

    devices: int | None
    """Devices in more than one split; None where no row names a device."""
    jaccard: float | None
    twin_share: float | None
    """The fraction of test rows with a twin in train."""
    ais: float | None
    ascs: float | None


class VendorContext(Record):
    """Context that no gate judges. docs/gates.md gives the formulas."""

    device_exclusivity: float | None
    vendor_overlap: float | None
    vendor_conditioned_entropy: float | None


class SplitFacts(Record):
    kind: str
    """A kind of split, or `given` for one that someone else made."""
    is_repaired: bool
    evaluated: tuple[str, ...]
    """The evaluation splits: validation and test, or only test if none was given."""
    ratios: tuple[float, float, float] | None
    cost: float | None
    rows: RowCounts
    quarantine_reasons: dict[str, int]
    device_counts: dict[str, int]
    """Devices with known-class rows in each split, and all devices as `input`."""
    rows_without_device: RowCounts
    classes: tuple[ClassFacts, ...]
    devices: tuple[DeviceFacts, ...]
    """The largest, at most 300."""
    zero_day: ZeroDay
    known: Overlap
    """Emitted known-class rows: what the gates judge."""
    all_rows: Overlap
    before_repair: Overlap
    context: VendorContext
