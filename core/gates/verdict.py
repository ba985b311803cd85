"""From measurements and thresholds to a verdict. Nothing is measured here."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

from pydantic import Field

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.record import Record
from splitproof.core.gates.catalog import GATES
from splitproof.core.gates.gate import Gate, GateResult, GateValue, Status, decide
from splitproof.core.gates.measurements import Measurements
from splitproof.core.gates.rules import current_rules, gates_of

Verdict = Literal["ACCEPTED", "ACCEPTED_WITH_WAIVERS", "REJECTED", "INCOMPLETE"]
# No sample shows a row's twins, so a split of the sample says little about the real one.
UNBOUNDED = "This is an estimate from splitting the sample alone; seal the run to judge it."
FAR = 1e12
ADDED_LATER = "This gate was added after the run was sealed: audit the run again to judge it."


class Judgement(Record):
    verdict: Verdict
    gates: dict[str, GateResult]
    loosened: dict[str, float]
    """Thresholds that are looser than their defaults."""
    is_closed_set: bool
    rules: int = Field(default=1, exclude_if=lambda number: number == 1)
    """The entry of `rules.RULES` that gave the gates and their defaults."""

    @property
    def is_accepted(self) -> bool:
        return self.verdict.startswith("ACCEPTED")

    @property
    def headline(self) -> str:
        """The verdict with all that qualifies it. Show this wherever a verdict stands."""
        notes = ["closed-set"] if self.is_closed_set else []
        if self.loosened:
            gates = gates_of(self.rules)
            pairs = (f"{n} {x:g} (default {gates[n].default:g})" for n, x in self.loosened.items())
            notes.append(f"loosened: {', '.join(pairs)}")
        if waived := [name for name, result in self.gates.items() if result.waiver]:
            notes.append(f"waived: {', '.join(waived)}")
        return "; ".join([self.verdict, *notes])

    def with_later_gates(self) -> Judgement:
        """With a result for every gate of today. Those that its rules lack decide nothing."""
        gates = {
            name: self.gates.get(name)
            or decide(gate, GateValue(applies=False, finding=ADDED_LATER), gate.default, None)
            for name, gate in GATES.items()
        }
        return self.model_copy(update={"gates": gates})


def check_rules(thresholds: Mapping[str, float], waivers: Mapping[str, str]) -> None:
    for name in [*thresholds, *waivers]:
        if name not in GATES:
            raise InputError(f"There is no gate named {name!r}: {choices(name, GATES)}")
    for name, threshold in thresholds.items():
        if not math.isfinite(threshold) or threshold < 0:
            raise InputError(
                f"The threshold of {name} must be a number from 0 up, not {threshold}."
            )
    for name, reason in waivers.items():
        if GATES[name].kind == "hard":
            raise InputError(
                f"{name} is a hard gate and cannot be waived: set --threshold {name}=X instead, "
                "which shows beside the verdict."
            )
        if not reason.strip():
            raise InputError(f"The waiver of {name} needs a reason: --waive {name}=REASON.")


def gate_values(measured: Measurements, gates: Mapping[str, Gate] = GATES) -> dict[str, GateValue]:
    readings = {name: gate.read(measured) for name, gate in gates.items()}
    if not measured.is_split_sampled:
        return readings
    return {
        name: replace(reading, bounds=(0, FAR), doubt=UNBOUNDED, undecided=UNBOUNDED)
        for name, reading in readings.items()
    }


def verdict_of(statuses: Mapping[str, Status], waived: Iterable[str], is_estimate: bool) -> Verdict:
    """In a preview, an advisory gate that is still open could reject the sealed run."""
    failed = {name for name, status in statuses.items() if status == "FAIL"}
    if failed.difference(waived):
        return "REJECTED"
    unchecked = [GATES[name] for name, status in statuses.items() if status == "NOT_CHECKED"]
    if any(is_estimate or gate.kind == "hard" for gate in unchecked):
        return "INCOMPLETE"
    return "ACCEPTED_WITH_WAIVERS" if failed else "ACCEPTED"


def judge(
    measured: Measurements,
    thresholds: Mapping[str, float] | None = None,
    waivers: Mapping[str, str] | None = None,
    rules: int | None = None,
) -> Judgement:
    """By today's rules, or by the `rules` of a stored run."""
    rules = current_rules() if rules is None else rules
    gates = gates_of(rules)
    thresholds, waivers = thresholds or {}, waivers or {}
    check_rules(thresholds, waivers)
    results = {
        name: decide(
            gates[name], reading, thresholds.get(name, gates[name].default), waivers.get(name)
        )
        for name, reading in gate_values(measured, gates).items()
    }
    statuses = {name: result.status for name, result in results.items()}
    return Judgement(
        verdict=verdict_of(statuses, waivers, measured.sample_rows is not None),
        gates=results,
        loosened={n: r.threshold for n, r in results.items() if gates[n].is_looser(r.threshold)},
        is_closed_set=not measured.split.zero_day.holdouts,
        rules=rules,
    )
