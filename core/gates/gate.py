"""What a gate is, what it reads, and how a threshold gives its status."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.features.measures import FeatureMeasures
from splitproof.core.features.selection import Choice, Guards, select
from splitproof.core.splits.statistics import SplitFacts

Status = Literal["PASS", "FAIL", "NOT_CHECKED", "NOT_APPLICABLE"]
# Values are compared at this many decimals, so that float noise decides no gate.
DECIMALS = 12


class Measurements(Record):
    split: SplitFacts
    features: tuple[FeatureMeasures, ...]
    guards: Guards | None
    """None for someone else's split, where every column counts as used."""
    selection: tuple[Choice, ...]
    sample_rows: int | None = None
    """Set when the feature measures are estimates from a sample of this many rows."""
    is_split_sampled: bool = False
    """True when the rows, too, were split and counted on the sample only."""

    @property
    def retained(self) -> list[str]:
        return [choice.name for choice in self.selection if choice.retained]

    @property
    def test_twin_share(self) -> float:
        return self.split.before_repair.twin_share or 0.0

    def with_guards(self, guards: Guards, max_features: int | None = None) -> Measurements:
        """The same split under other guards. Every candidate was measured, so nothing is read."""
        if self.guards is None:
            raise InputError("Guards do not apply to a split that is checked as it is.")
        selection = select(self.features, guards, max_features)
        return self.model_copy(update={"guards": guards, "selection": selection})


@dataclass(frozen=True)
class GateValue:
    value: float | None = None
    finding: str = ""
    """What the value says, or why there is none."""
    culprits: tuple[str, ...] = ()
    blame: str = ""
    """Who is at fault; said when the gate does not pass."""
    advice: str = ""
    applies: bool = True
    doubt: str = ""
    """Why the value, however good, cannot earn a pass."""
    bounds: tuple[float, float] | None = None
    """Where the true value lies, when that is not a single point."""
    undecided: str = "Too close to call on the sample; sealing measures every row."
    """Said when the threshold lies within the bounds."""
    all_rows: float | None = None
    before_repair: float | None = None
    chance: float | None = None
    by_construction: bool = False


@dataclass(frozen=True)
class Gate:
    id: str
    title: str
    help: str
    read: Callable[[Measurements], GateValue]
    goal: Literal["min", "max"]
    """`min` passes at or under the threshold, `max` at or over it."""
    default: float
    slider: tuple[float, float, float]
    """A useful range of thresholds: lowest, highest and step."""
    unit: str = ""
    kind: Literal["hard", "advisory"] = "hard"

    def meets(self, value: float, threshold: float) -> bool:
        value = round(value, DECIMALS)
        return value <= threshold if self.goal == "min" else value >= threshold

    def is_looser(self, threshold: float) -> bool:
        return not self.meets(threshold, self.default)

    def status(self, reading: GateValue, threshold: float) -> Status:
        if not reading.applies:
            return "NOT_APPLICABLE"
        if reading.value is None:
            return "NOT_CHECKED"
        met = [self.meets(end, threshold) for end in reading.bounds or [reading.value]]
        if not any(met):
            return "FAIL"
        return "PASS" if all(met) and not reading.doubt else "NOT_CHECKED"


class GateResult(Record):
    status: Status
    value: float | None
    threshold: float
    reason: str
    advice: str = ""
    culprits: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    too_close: bool = False
    all_rows: float | None = None
    before_repair: float | None = None
    chance: float | None = None
    by_construction: bool = False
    waiver: str | None = None


def decide(gate: Gate, reading: GateValue, threshold: float, waiver: str | None) -> GateResult:
    status = gate.status(reading, threshold)
    is_open = status == "NOT_CHECKED" and reading.value is not None
    sentences = [reading.finding]
    if is_open:
        sentences.append(reading.doubt or reading.undecided)
    if status == "FAIL":
        sentences.append(reading.blame)
    return GateResult(
        status=status,
        value=reading.value,
        threshold=threshold,
        reason=" ".join(filter(None, sentences)),
        advice=reading.advice if status in ("FAIL", "NOT_CHECKED") else "",
        culprits=reading.culprits if status == "FAIL" or is_open else (),
        bounds=reading.bounds,
        too_close=is_open and bool(reading.bounds) and reading.undecided == GateValue.undecided,
        all_rows=reading.all_rows,
        before_repair=reading.before_repair,
        chance=reading.chance,
        by_construction=reading.by_construction,
        waiver=waiver if status == "FAIL" else None,
    )
