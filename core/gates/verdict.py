"""The list of gates, each release's defaults, the three answers and the verdict."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from splitproof.core.common.errors import InputError, choices
from splitproof.core.common.record import Record
from splitproof.core.common.text import listing, plural
from splitproof.core.gates import feature_gates, split_gates
from splitproof.core.gates.gate import Gate, GateResult, GateValue, Measurements, Status, decide

_ALL = (
    Gate(
        "device_overlap",
        "Device overlap",
        "Devices with known-class rows in more than one split. A model can learn the device.",
        split_gates.device_overlap,
        goal="min",
        default=0,
        slider=(0, 100, 1),
        unit="devices",
    ),
    Gate(
        "zero_day_purity",
        "Zero-day purity",
        "The share of holdout rows that training and validation never see.",
        split_gates.zero_day_purity,
        goal="max",
        default=100,
        slider=(0, 100, 0.5),
        unit="%",
    ),
    Gate(
        "signature_jaccard",
        "Shared rows (Jaccard)",
        "Distinct rows that two splits share, over all their distinct rows.",
        split_gates.signature_jaccard,
        goal="min",
        default=0.0002,
        slider=(0, 0.1, 0.0001),
    ),
    Gate(
        "twin_share",
        "Twin share",
        "Known-class test rows that have an identical row in train.",
        split_gates.twin_share,
        goal="min",
        default=1,
        slider=(0, 100, 0.5),
        unit="%",
    ),
    Gate(
        "fdss",
        "Feature drift (FDSS)",
        "How differently the retained features are distributed outside train: JS plus KS.",
        feature_gates.fdss,
        goal="min",
        default=0.02,
        slider=(0, 1, 0.001),
    ),
    Gate(
        "dfdi",
        "Device dependency (DFDI)",
        "How well the most telling retained feature names the device, from 0 to 1.",
        feature_gates.dfdi,
        goal="min",
        default=0.1,
        slider=(0, 1, 0.005),
    ),
    Gate(
        "fls",
        "Identifiers in use (FLS)",
        "The share of features in use that are addresses, ports or other identifiers.",
        feature_gates.fls,
        goal="min",
        default=0.02,
        slider=(0, 1, 0.01),
    ),
    Gate(
        "ais",
        "Family balance (AIS)",
        "How alike the mix of attack families is across the splits; 1 is identical.",
        split_gates.ais,
        goal="max",
        default=0.8,
        slider=(0, 1, 0.005),
    ),
    Gate(
        "ascs",
        "Class balance (ASCS)",
        "How alike the mix of classes is within each family, across the splits; 1 is identical.",
        split_gates.ascs,
        goal="max",
        default=0.8,
        slider=(0, 1, 0.005),
    ),
    Gate(
        "feature_support",
        "Feature support",
        "How many features pass every guard.",
        feature_gates.feature_support,
        goal="max",
        default=1,
        slider=(0, 100, 1),
        unit="features",
    ),
    Gate(
        "ratio_drift",
        "Ratio drift",
        "The largest gap between a split's share of the rows and its target.",
        split_gates.ratio_drift,
        goal="min",
        default=2,
        slider=(0, 50, 0.1),
        unit="points",
        kind="advisory",
    ),
    Gate(
        "quarantine_rate",
        "Quarantine rate",
        "Rows set aside as twins, or for an unknown device, label or time.",
        split_gates.quarantine_rate,
        goal="min",
        default=1,
        slider=(0, 100, 0.1),
        unit="%",
        kind="advisory",
    ),
    Gate(
        "class_support",
        "Class support",
        "Known classes with under 10 test rows, too few to score.",
        split_gates.class_support,
        goal="min",
        default=0,
        slider=(0, 30, 1),
        unit="classes",
        kind="advisory",
    ),
    Gate(
        "signal_retention",
        "Signal retention",
        "The best retained feature's label information, as a share of the best candidate's.",
        feature_gates.signal_retention,
        goal="max",
        default=0.25,
        slider=(0, 1, 0.01),
        kind="advisory",
    ),
)
GATES = {gate.id: gate for gate in _ALL}
# Never edit a released entry: add one when a gate is added or a default changes. A gate keeps its
# id, goal, kind and formula for good, so another formula is another gate.
RULES: dict[int, dict[str, float]] = {
    1: {
        "device_overlap": 0,
        "zero_day_purity": 100,
        "signature_jaccard": 0.0002,
        "twin_share": 1,
        "fdss": 0.02,
        "dfdi": 0.1,
        "fls": 0.02,
        "ais": 0.8,
        "ascs": 0.8,
        "feature_support": 1,
        "ratio_drift": 2,
        "quarantine_rate": 1,
        "class_support": 0,
        "signal_retention": 0.25,
    },
}
Verdict = Literal["ACCEPTED", "ACCEPTED_WITH_WAIVERS", "REJECTED", "INCOMPLETE"]
# No sample shows a row's twins, so a split of the sample says little about the real one.
UNBOUNDED = "This is an estimate from splitting the sample alone; seal the run to judge it."
FAR = 1e12
SHORT_CAUSE = 40
ADDED_LATER = "This gate was added after the run was sealed: audit the run again to judge it."


@dataclass(frozen=True)
class Part:
    """The gates that answer one question together."""

    title: str
    question: str
    gates: tuple[str, ...]


PARTS = {
    "leakage": Part(
        "Leakage",
        "Could the test score be inflated?",
        ("device_overlap", "zero_day_purity", "signature_jaccard", "twin_share", "fls"),
    ),
    "coverage": Part(
        "Coverage",
        "Does the test represent the data?",
        ("ais", "ascs", "ratio_drift", "quarantine_rate", "class_support"),
    ),
    "features": Part(
        "Features",
        "Do the features meet the paper's guards?",
        ("fdss", "dfdi", "feature_support", "signal_retention"),
    ),
}
Answer = Literal["PASS", "FAIL", "NOT_CHECKED"]


class Answers(Record):
    leakage: Answer
    coverage: Answer
    features: Answer

    def __getitem__(self, part: str) -> Answer:
        return dict(self)[part]

    def __str__(self) -> str:
        return ", ".join(f"{part} {answer}" for part, answer in self)


def current_rules() -> int:
    """The number of the rules that new runs get. A catalog that has no entry yet is the next."""
    defaults = {name: gate.default for name, gate in GATES.items()}
    return max(RULES) + (defaults != RULES[max(RULES)])


def gates_of(rules: int) -> dict[str, Gate]:
    """The gates of these rules, each with the default that it had."""
    if rules == current_rules():
        return GATES
    if rules not in RULES:
        raise InputError(
            f"This was judged by rules {rules}, and this Splitproof knows 1 to {current_rules()}: "
            "upgrade Splitproof."
        )
    defaults = RULES[rules]
    return {n: replace(gate, default=defaults[n]) for n, gate in GATES.items() if n in defaults}


def changes_since(rules: int) -> list[str]:
    """How today's rules differ from these."""
    then = gates_of(rules)
    return [
        f"the default of {name} was {then[name].default:g} and is now {gate.default:g}"
        if name in then
        else f"{name} was added later"
        for name, gate in GATES.items()
        if name not in then or then[name].default != gate.default
    ]


def strict_statuses(results: Mapping[str, GateResult], rules: int, part: str) -> dict[str, Status]:
    """Of the part's gates that apply, as they would be had no threshold been loosened."""
    gates, statuses = gates_of(rules), {}
    for name in PARTS[part].gates:
        if name not in gates or name not in results or results[name].status == "NOT_APPLICABLE":
            continue
        gate, result = gates[name], results[name]
        by_default = gate.status(GateValue(result.value, bounds=result.bounds), gate.default)
        is_lenient = gate.is_looser(result.threshold) and by_default != "PASS"
        statuses[name] = by_default if is_lenient else result.status
    return statuses


def answers_of(results: Mapping[str, GateResult], rules: int) -> Answers:
    """A waiver or a looser threshold can change the verdict, but never an answer."""

    def answer(part: str) -> Answer:
        found = set(strict_statuses(results, rules, part).values())
        return "FAIL" if "FAIL" in found else "PASS" if found == {"PASS"} else "NOT_CHECKED"

    return Answers(**{part: answer(part) for part in PARTS})


class Judgement(Record):
    verdict: Verdict
    gates: dict[str, GateResult]
    loosened: dict[str, float]
    """Thresholds that are looser than their defaults."""
    is_closed_set: bool
    rules: int = Field(default=1, exclude_if=lambda number: number == 1)
    """The entry of `rules.RULES` that gave the gates and their defaults."""
    summary: Answers = Field(default_factory=lambda own: answers_of(own["gates"], own["rules"]))
    """The three answers. Runs up to 0.3.0 did not store them."""
    disclosures: tuple[str, ...] = Field(default=(), exclude=True)
    """Choices that the gates cannot see. An opened run derives them; they are never stored."""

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


def part_reason(judgement: Judgement, name: str) -> str:
    """One sentence on why a part has its answer."""
    results, statuses = judgement.gates, strict_statuses(judgement.gates, judgement.rules, name)
    if not statuses:
        return "None of its gates applies."

    def failed(gate: str) -> str:
        if results[gate].status != "FAIL":
            return f"{gate} (at its default threshold)"
        return f"{gate} (waived)" if results[gate].waiver else gate

    faults = [failed(gate) for gate, status in statuses.items() if status == "FAIL"]
    unchecked = [gate for gate, status in statuses.items() if status == "NOT_CHECKED"]
    clauses = [f"fails {listing(faults, len(faults))}"] if faults else []
    if unchecked:
        # A gate without a value says why, which helps if that is short and true of them all.
        causes = {results[gate].reason if results[gate].value is None else "" for gate in unchecked}
        cause = causes.pop().rstrip(".") if len(causes) == 1 else ""
        why = f" ({cause[0].lower()}{cause[1:]})" if 0 < len(cause) <= SHORT_CAUSE else ""
        clauses.append(f"could not check {listing(unchecked, len(unchecked))}{why}")
    if not clauses:
        clauses = [f"passes {plural(len(statuses), 'gate')}, and no other applies"]
        if len(statuses) == len(PARTS[name].gates):
            clauses = [f"passes all {len(statuses)} gates"]
    sentence = "; ".join(clauses)
    return f"{sentence[0].upper()}{sentence[1:]}."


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
        summary=answers_of(results, rules),
    )
