"""`check`: seals someone else's split, and prices its leaks with their model."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Unpack

from splitproof.core.common.errors import InputError
from splitproof.core.common.progress import Progress, silent
from splitproof.core.datasets.pairs import Pair
from splitproof.core.datasets.profile import Role
from splitproof.core.features.selection import Guards
from splitproof.core.probes.results import ProbeResult
from splitproof.core.runs.audit import Data, OtherOptions, settings_from
from splitproof.core.runs.audit import check as seal_split
from splitproof.core.runs.config import Config
from splitproof.core.runs.run import Run
from splitproof.core.splits.settings import SplitKind


class PricedRun(Run):
    """A run with the probes that were just stored in it."""

    def __init__(self, path: Path, probes: ProbeResult) -> None:
        super().__init__(path)
        self.probes = probes

    def __repr__(self) -> str:
        price = self.probes["inflation"]
        return f"{super().__repr__()}\n{price.title}: {price.status}. {price.message}"

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"probes": self.probes.model_dump(mode="json")}


class SplitOptions(OtherOptions, total=False):
    """Options of `audit` that `check` accepts too, so that one dictionary can serve both."""

    split: SplitKind
    ratios: Sequence[float | str]
    seed: int
    min_train_share: float
    unknown_devices: Literal["quarantine", "test"]
    guards: Guards | Mapping[str, float | str]
    max_features: int


def check(
    train: Data | Pair,
    test: Data | Pair,
    out: Path | str | None = None,
    *,
    validation: Data | Pair | None = None,
    groups: Sequence[Any] | None = None,
    model: Any = None,
    holdout: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    waivers: Mapping[str, str] | None = None,
    profile: str | Path | None = None,
    layout: str | None = None,
    label: str | None = None,
    device: str | None = None,
    time: str | None = None,
    benign: str | None = None,
    drop: str | Sequence[str] | None = None,
    roles: Mapping[str, Role] | None = None,
    families: Mapping[str, str] | None = None,
    oui: str | Path | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    day_first: bool | None = None,
    config: Config | Path | str | None = None,
    expect: str | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **other: Unpack[SplitOptions],
) -> Run:
    """Judges a split that someone else made, as it is, and seals the evidence in a new folder.

    For example: `check("train.csv", "test.csv", "runs/theirs", label="type")`, or
    `check((X_train, y_train), (X_test, y_test), groups=(train_devices, test_devices))`.
    An option that is left at None comes from `config`, or else has its default.

    Args:
        train: Their training data: a file, a folder, a list of those, a polars or pandas frame,
            or a pair `(X, y)`. X is a frame, an array or a list of rows, and its model saw every
            column. X, y and `groups` are paired by position, never by a pandas index.
        test: Their test data.
        out: The folder for the run. It must be new or empty. By default a new one in the
            workspace, where the dashboard lists it.
        validation: Their validation data, if they have any.
        groups: With pairs, the device of each row: of train, of test, then of any validation.
        model: Runs the probes, and prices the leaks with this model: a name, `module:object`, an
            object with `fit` and `predict`, or a function that makes one.
        holdout: Classes that train is said not to hold. By default none.
        thresholds: Thresholds by gate, such as `{"twin_share": 1}`.
        waivers: By advisory gate, your reason for accepting its failure.
        profile, layout, label, device, time, benign, drop, roles, families: What the columns
            and classes mean, as for `audit`. They apply to all three splits.
        oui, separator, decimal, encoding, sheet, day_first: How to read the files, as for `audit`.
        config, expect, scheduler, progress: As for `audit`.
        **other: Any other option of `audit`. None of them moves a row or drops a column here.

    Returns:
        The sealed run, whatever its verdict. With `model`, its `probes` hold the price.

    Raises:
        InputError: If the data or an option cannot be used. Nothing is written then.
    """
    settings = settings_from(locals())
    how: dict[str, Any] = {"config": settings, "expect": expect, "scheduler": scheduler}
    seal = partial(seal_split, train, test, out, validation=validation, groups=groups, **how)
    return priced(partial(seal, progress=progress), model, progress)


def priced(seal: Callable[[], Run], model: Any, progress: Progress) -> Run:
    """The run that `seal` makes; with a model, probed too. A bad model stops it from sealing."""
    if model is None:
        return seal()
    # Imported here, so that a check without a model loads no model library.
    from splitproof.core.probes.probe import one_model, probe

    one_model(model)
    run = seal()
    try:
        return PricedRun(run.path, probe(run, model=model, progress=progress))
    except InputError as error:
        raise InputError(f"{error} The run is sealed in {run.path}, without probes.") from None
