"""Every probe. Adding one takes a function from `Subject` to `Outcome` and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from splitproof.core.probes.clock import clock
from splitproof.core.probes.confounding import confounding
from splitproof.core.probes.device_probe import device_probe
from splitproof.core.probes.findings import MOST_DETAILS, Finding, MissingInputError, Outcome
from splitproof.core.probes.frontier import frontier
from splitproof.core.probes.inflation import inflation
from splitproof.core.probes.label_conflict import label_conflict
from splitproof.core.probes.near_twins import near_twins
from splitproof.core.probes.shortcut import shortcut
from splitproof.core.probes.subject import Subject
from splitproof.core.probes.time_order import time_order
from splitproof.core.probes.twins import twins
from splitproof.core.probes.validity import validity


@dataclass(frozen=True)
class Probe:
    ask: Callable[[Subject], Outcome]
    title: str
    question: str
    advice: str

    @property
    def code(self) -> str:
        return self.ask.__name__

    def __call__(self, context: Subject) -> Finding:
        try:
            outcome = self.ask(context)
        except MissingInputError as missing:
            outcome = Outcome(status="NOT_CHECKED", message=str(missing))
        return Finding(
            **dict(outcome.model_copy(update={"details": outcome.details[:MOST_DETAILS]})),
            code=self.code,
            title=self.title,
            question=self.question,
            advice=self.advice if outcome.status == "FLAG" else "",
        )


_PROBES = (
    Probe(
        inflation,
        "Score inflation",
        "How much of a random split's score survives when its leaks are closed?",
        "Report the score on unseen devices without twins, not the random split's.",
    ),
    Probe(
        frontier,
        "Cost of the guards",
        "How do the features kept and the validation score move with the guards?",
        "Much of the signal lies in features that depend on the device or drift. Report scores "
        "with and without them, or loosen a guard with --guard and say so.",
    ),
    Probe(
        device_probe,
        "Device fingerprint",
        "Do the retained features together name the device, beyond what the class tells?",
        "Keep the split device-disjoint, and drop the most telling features with --drop.",
    ),
    Probe(
        shortcut,
        "Shortcuts",
        "Does one feature, one threshold, the identifiers, time or row order solve the task?",
        "Keep identifiers, time and order away from the model. Put a single-feature rule beside "
        "your detector as its baseline.",
    ),
    Probe(
        clock,
        "Hidden clock",
        "Does a feature hold wall-clock or capture time?",
        "Leave these columns out of any model, with --drop.",
    ),
    Probe(
        twins,
        "Twins",
        "How many rows equal another row in every feature?",
        "A split must keep twins on one side or remove them from test, as an audit does.",
    ),
    Probe(
        label_conflict,
        "Conflicting labels",
        "Which identical rows disagree on the label?",
        "Doubt any accuracy above this ceiling: it comes from identifiers or from dropped rows.",
    ),
    Probe(
        near_twins,
        "Near twins",
        "Is test nearer to train than train is to itself across devices?",
        "Look for one sender under several names, or one session cut in two.",
    ),
    Probe(
        confounding,
        "Confounding",
        "Which classes come from fewer than three devices or captures? Do sessions span splits?",
        "No split can tell such a class from its source. Say so, or add captures from others.",
    ),
    Probe(
        time_order,
        "Time order",
        "Does training data postdate test data?",
        "For a claim about future traffic, also seal a run with --split time.",
    ),
    Probe(
        validity,
        "Invalid values",
        "Are there values that cannot be right?",
        "Check the feature extractor, or drop these columns with --drop.",
    ),
)
PROBES = {probe.code: probe for probe in _PROBES}
