"""The gates and default thresholds of each release, so that a run is judged as it was sealed."""

from dataclasses import replace

from splitproof.core.common.errors import InputError
from splitproof.core.gates.catalog import GATES
from splitproof.core.gates.gate import Gate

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
