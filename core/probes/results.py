"""What probes report, and how a run stores it. Loads no model library."""

import shutil
from pathlib import Path
from typing import Literal

from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.runs.manifest import checked_path, read_manifest
from splitproof.core.runs.run import Run
from splitproof.core.runs.store import StoredResult, is_as_sealed, load_result, save_result

Status = Literal["FLAG", "CLEAR", "NOT_CHECKED"]
MOST_DETAILS = 40
PROBES_FILE = "probes.json"


class Detail(Record):
    subject: str
    """A column, class or device."""
    note: str


class Step(Record):
    """One model's macro-F1 once another leak is closed."""

    code: Literal["random", "own", "own_twins", "device", "twins", "safe", "time"]
    title: str
    score: float
    margin: float
    """Half the width of a 95% interval over test rows."""
    test_rows: int
    cumulative: bool = True
    """False for a split that is shown beside the waterfall instead of as a step in it."""
    false_alarm_rate: float | None = None
    """None where the labels do not tell benign rows from attacks."""
    false_alarm_margin: float = 0


class FrontierPoint(Record):
    dfdi: float
    fdss: float
    features: int
    score: float
    """Macro-F1 on validation."""
    is_current: bool


class ProbeOutcome(Record):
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
    model: str = ""
    """The chosen model that the scores are of. Empty for the probes' own small forest."""


class MissingInputError(Exception):
    """Ends a probe as NOT_CHECKED. The message says what is missing."""


def flag_if(is_faulty: object, is_open: object = False) -> Status:
    """`is_open` says that part of the question could not be answered, so nothing is cleared."""
    return "FLAG" if is_faulty else "NOT_CHECKED" if is_open else "CLEAR"


class Finding(ProbeOutcome):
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


def store_probes(run: Run, result: ProbeResult) -> None:
    file = checked_path(run.path, f"probes/{result.folder_name}/{PROBES_FILE}")
    if is_as_sealed(file) and _newest(run) != file:
        # Sealed again, since the manifest's time decides which result is shown.
        shutil.rmtree(file.parent)
    save_result(result, file)


def load_probes(run: Run) -> ProbeResult | None:
    """The newest result, or None where the run was never probed."""
    if (newest := _newest(run)) is None:
        return None
    name = newest.relative_to(run.path).as_posix()
    result = load_result(ProbeResult, checked_path(run.path, name))
    if result.run_id != run.run_id:
        raise InputError(f"The run's {name} belongs to another run: delete it and probe again.")
    return result


def _newest(run: Run) -> Path | None:
    def sealed_at(file: Path) -> tuple[str, int]:
        return read_manifest(file.parent).created, file.parent.stat().st_mtime_ns

    return max(run.path.glob(f"probes/[!.]*/{PROBES_FILE}"), key=sealed_at, default=None)
