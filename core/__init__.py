"""The Python API. Each name loads its libraries on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "InputError": "splitproof.core.common.errors",
    "StrictKFold": "splitproof.core.splits.strict_kfold",
    "audit": "splitproof.core.evidence.audit",
    "bench": "splitproof.core.models.bench",
    "bundle": "splitproof.core.handover.bundle",
    "check": "splitproof.core.evidence.check",
    "cross": "splitproof.core.transfer.cross",
    "demo": "splitproof.core.datasets.synthetic.demo",
    "evaluate": "splitproof.core.evaluation.evaluate",
    "export_folds": "splitproof.core.evaluation.evaluate",
    "export": "splitproof.core.handover.export",
    "inspect": "splitproof.core.census.inspection",
    "load_run": "splitproof.core.evidence.run",
    "preview": "splitproof.core.planning.plan",
    "probe": "splitproof.core.probes.probe",
    "report": "splitproof.core.handover.report",
    "verify": "splitproof.core.handover.verification",
}
__all__ = [
    "InputError",
    "StrictKFold",
    "audit",
    "bench",
    "bundle",
    "check",
    "cross",
    "demo",
    "evaluate",
    "export",
    "export_folds",
    "inspect",
    "load_run",
    "preview",
    "probe",
    "report",
    "verify",
]

# Editors and type checkers follow these imports, and Python takes the other branch.
if TYPE_CHECKING:
    from splitproof.core.census.inspection import inspect
    from splitproof.core.common.errors import InputError
    from splitproof.core.datasets.synthetic.demo import demo
    from splitproof.core.evaluation.evaluate import evaluate, export_folds
    from splitproof.core.evidence.audit import audit
    from splitproof.core.evidence.check import check
    from splitproof.core.evidence.run import load_run
    from splitproof.core.handover.bundle import bundle
    from splitproof.core.handover.export import export
    from splitproof.core.handover.report import report
    from splitproof.core.handover.verification import verify
    from splitproof.core.models.bench import bench
    from splitproof.core.planning.plan import preview
    from splitproof.core.probes.probe import probe
    from splitproof.core.splits.strict_kfold import StrictKFold
    from splitproof.core.transfer.cross import cross
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
