"""Probe results inside a run, format version 1. Loads no model library."""

import json
import shutil
from pathlib import Path

from splitproof.core.common.errors import InputError
from splitproof.core.common.files import fingerprint
from splitproof.core.evidence.folder import sealed_folder
from splitproof.core.evidence.manifest import inside, read_manifest
from splitproof.core.evidence.run import Run
from splitproof.core.models.results import is_as_sealed
from splitproof.core.probes.findings import FORMAT_VERSION, ProbeResult

PROBES_FILE = "probes.json"


def store_probes(run: Run, result: ProbeResult) -> None:
    """The folder is named by its content, so probing twice stores one result."""
    text = result.model_dump_json(indent=1)
    folder = inside(run.path, f"probes/{fingerprint(text)[:12]}")
    if is_as_sealed(folder / PROBES_FILE) and _newest(run) != folder:
        # Sealed again, since the manifest's time decides which result is shown.
        shutil.rmtree(folder)
    if not folder.exists():
        with sealed_folder(folder, kind="probes") as draft:
            (draft / PROBES_FILE).write_text(text, encoding="utf-8")


def _newest(run: Run) -> Path | None:
    folders = [file.parent for file in run.path.glob(f"probes/[!.]*/{PROBES_FILE}")]
    return max(
        folders, key=lambda f: (read_manifest(f).created, f.stat().st_mtime_ns), default=None
    )


def load_probes(run: Run) -> ProbeResult | None:
    """The newest result, or None where the run was never probed."""
    if (newest := _newest(run)) is None:
        return None
    name = f"probes/{newest.name}"
    try:
        fields = json.loads(inside(run.path, f"{name}/{PROBES_FILE}").read_bytes())
        is_newer = fields["format_version"] > FORMAT_VERSION
        result = None if is_newer else ProbeResult.model_validate(fields)
    except ValueError, KeyError, TypeError:
        raise InputError(f"The run's {name} is damaged: delete it and probe again.") from None
    if result is None:
        raise InputError(f"The run's {name} was made by a newer Splitproof: upgrade to open it.")
    if result.run_id != run.run_id:
        raise InputError(f"The run's {name} belongs to another run: delete it and probe again.")
    if not is_as_sealed(newest / PROBES_FILE):
        raise InputError(f"The run's {name} has changed: delete it and probe again.")
    return result
