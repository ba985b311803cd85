"""All that follows from the rows and their assignment. Sealing stores it; the harness redoes it."""

import hashlib
from dataclasses import dataclass

import numpy as np

from splitproof.core.census.parts import ColumnReader
from splitproof.core.census.survey import Census
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.common.runtime import release_memory
from splitproof.core.evidence.records import Proof
from splitproof.core.evidence.tables import device_assignment
from splitproof.core.features.preprocessor import Preprocessor, fit_step
from splitproof.core.gates.measurements import Measurements
from splitproof.core.planning.config import Config
from splitproof.core.planning.exact import class_roles, measure_exactly
from splitproof.core.splits.assignment import Assignment
from splitproof.core.splits.places import TRAIN


@dataclass(frozen=True)
class Derived:
    measurements: Measurements
    preprocessor: Preprocessor
    proof: Proof
    device_table: str


def derive(
    census: Census,
    assignment: Assignment,
    config: Config,
    kind: str,
    progress: Progress,
    retained: list[str] | None = None,
) -> Derived:
    """`retained` names the features to fit, where those are not the ones selected here."""
    card, split_code = census.table.card, assignment.split_code
    measured = measure_exactly(census, assignment, config, kind, progress)
    release_memory()
    candidates = card.names("feature")
    names = [
        name for name in (measured.retained if retained is None else retained) if name in candidates
    ]
    is_known = class_roles(card, config, kind).is_known
    return Derived(
        measurements=measured,
        preprocessor=_fit(census, split_code == TRAIN, names, progress),
        proof=Proof(
            rows=measured.split.rows,
            zero_day=measured.split.zero_day,
            signature_columns=tuple(sorted(candidates)),
            signatures_sha256=census.signatures_sha256,
            assignment_sha256=assignment_digest(split_code),
        ),
        device_table=device_assignment(census.cells, census.index.cell, split_code, is_known),
    )


def assignment_digest(split_code: np.ndarray) -> str:
    return hashlib.sha256(split_code.data).hexdigest()


def _fit(
    census: Census, in_train: np.ndarray, names: list[str], progress: Progress
) -> Preprocessor:
    read = ColumnReader(census.table, np.flatnonzero(in_train))
    steps = each(lambda n: fit_step(n, read(n)), names, "Fitting the preprocessor", progress)
    return Preprocessor(steps=tuple(steps))
