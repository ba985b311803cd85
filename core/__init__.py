"""The Python API. Each name loads its libraries on first use, so importing this is quick."""

from importlib import import_module
from typing import Any

from splitproof.core.common.runtime import tune

tune()

_HOMES = {
    "InputError": "common.errors",
    "demo": "datasets.synthetic.demo",
    "inspect": "census.inspection",
    "preview": "planning.plan",
    "audit": "evidence.audit",
    "check": "evidence.check",
    "load_run": "evidence.run",
    "verify": "handover.verification",
    "bench": "models.bench",
    "cross": "transfer.cross",
    "probe": "probes.probe",
    "report": "handover.report",
    "export": "handover.export",
    "bundle": "handover.bundle",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
