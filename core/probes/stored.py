"""Probe results inside a run. Loads no model library."""

import shutil
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.evidence.manifest import inside, read_manifest
from splitproof.core.evidence.run import Run
from splitproof.core.evidence.store import is_as_sealed, load_result, save_result
from splitproof.core.probes.findings import ProbeResult

PROBES_FILE = "probes.json"


def store_probes(run: Run, result: ProbeResult) -> None:
    file = inside(run.path, f"probes/{result.folder_name}/{PROBES_FILE}")
    if is_as_sealed(file) and _newest(run) != file:
        # Sealed again, since the manifest's time decides which result is shown.
        shutil.rmtree(file.parent)
    save_result(result, file)


def load_probes(run: Run) -> ProbeResult | None:
    """The newest result, or None where the run was never probed."""
    if (newest := _newest(run)) is None:
        return None
    name = newest.relative_to(run.path).as_posix()
    result = load_result(ProbeResult, inside(run.path, name))
    if result.run_id != run.run_id:
        raise InputError(f"The run's {name} belongs to another run: delete it and probe again.")
    return result


def _newest(run: Run) -> Path | None:
    def sealed_at(file: Path) -> tuple[str, int]:
        return read_manifest(file.parent).created, file.parent.stat().st_mtime_ns

    return max(run.path.glob(f"probes/[!.]*/{PROBES_FILE}"), key=sealed_at, default=None)
