"""The Python API. Each name loads its libraries on first use, so importing this is quick."""

from importlib import import_module
from typing import TYPE_CHECKING

_HOMES = {
    "InputError": "splitproof.core.common.errors",
    "StrictKFold": "splitproof.core.splits.strict_kfold",
    "audit": "splitproof.core.runs.audit",
    "bench": "splitproof.core.models.bench",
    "bundle": "splitproof.core.reports.bundle",
    "check": "splitproof.core.probes.check",
    "cross": "splitproof.core.transfer.cross",
    "demo": "splitproof.core.synthetic.demo",
    "evaluate": "splitproof.core.evaluation.evaluate",
    "export_folds": "splitproof.core.evaluation.evaluate",
    "export": "splitproof.core.reports.export",
    "inspect": "splitproof.core.datasets.inspection",
    "load_run": "splitproof.core.runs.run",
    "preview": "splitproof.core.runs.preview",
    "probe": "splitproof.core.probes.probe",
    "report": "splitproof.core.reports.report",
    "verify": "splitproof.core.reports.verify",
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
    from splitproof.core.common.errors import InputError
    from splitproof.core.datasets.inspection import inspect
    from splitproof.core.evaluation.evaluate import evaluate, export_folds
    from splitproof.core.models.bench import bench
    from splitproof.core.probes.check import check
    from splitproof.core.probes.probe import probe
    from splitproof.core.reports.bundle import bundle
    from splitproof.core.reports.export import export
    from splitproof.core.reports.report import report
    from splitproof.core.reports.verify import verify
    from splitproof.core.runs.audit import audit
    from splitproof.core.runs.preview import preview
    from splitproof.core.runs.run import load_run
    from splitproof.core.splits.strict_kfold import StrictKFold
    from splitproof.core.synthetic.demo import demo
    from splitproof.core.transfer.cross import cross
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
