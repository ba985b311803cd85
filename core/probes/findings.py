"""What probes report. Pages and reports read these records without loading any model."""

from typing import Literal

from splitproof.core.common.record import Record
from splitproof.core.evidence.store import StoredResult

Status = Literal["FLAG", "CLEAR", "NOT_CHECKED"]
MOST_DETAILS = 40


class Detail(Record):
    subject: str
    """A column, class or device."""
    note: str


class Step(Record):
    """One model's macro-F1 once another leak is closed."""

    code: Literal["random", "own", "device", "twins", "safe", "time"]
    title: str
    score: float
    margin: float
    """Half the width of a 95% interval over resampled test rows."""
    test_rows: int
    cumulative: bool = True
    """False for a split that is shown beside the waterfall instead of as a step in it."""


class FrontierPoint(Record):
    dfdi: float
    fdss: float
    features: int
    score: float
    """Macro-F1 on validation."""
    is_current: bool


class Outcome(Record):
    status: Status
    message: str
    value: float | None = None
    columns: tuple[str, ...] = ()
    rows: int = 0
    """How many rows the probe looked at."""
    details: tuple[Detail, ...] = ()
    steps: tuple[Step, ...] = ()
    scope: str = ""
    """Which classes the steps were scored on. Show it wherever they stand."""
    frontier: tuple[FrontierPoint, ...] = ()


class Finding(Outcome):
    code: str
    title: str
    question: str
    advice: str = ""
    """What to do about a flag."""


class ProbeResult(StoredResult):
    run_id: str
    seed: int
    sample_rows: int
    input_rows: int
    findings: tuple[Finding, ...]

    def __getitem__(self, code: str) -> Finding:
        return {finding.code: finding for finding in self.findings}[code]

    @property
    def by_urgency(self) -> list[Finding]:
        order = ("FLAG", "NOT_CHECKED", "CLEAR")
        return sorted(self.findings, key=lambda finding: order.index(finding.status))


class MissingInputError(Exception):
    """Ends a probe as NOT_CHECKED. The message says what is missing."""


def flag_if(is_faulty: object, is_open: object = False) -> Status:
    """`is_open` says that part of the question could not be answered, so nothing is cleared."""
    return "FLAG" if is_faulty else "NOT_CHECKED" if is_open else "CLEAR"
