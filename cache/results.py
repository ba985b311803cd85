"""A run's stored results, read again only when their files change."""

from functools import lru_cache
from pathlib import Path

from splitproof.core.evaluation.results import EVALUATION_FILE, Evaluation, list_evaluations
from splitproof.core.models.operating import attack_scores
from splitproof.core.models.results import BENCH_FILE, Bench, list_benches

Stamps = tuple[tuple[Path, int], ...]

stored_scores = lru_cache(maxsize=32)(attack_scores)


def stored_benches(run_folder: Path) -> list[Bench]:
    return _benches(run_folder, _stamps(run_folder / "models", BENCH_FILE))


def stored_evaluations(run_folder: Path) -> list[Evaluation]:
    return _evaluations(run_folder, _stamps(run_folder / "evaluations", EVALUATION_FILE))


def _stamps(folder: Path, name: str) -> Stamps:
    return tuple((file, file.stat().st_ctime_ns) for file in sorted(folder.glob(f"[!.]*/{name}")))


@lru_cache(maxsize=8)
def _benches(run_folder: Path, _written: Stamps) -> list[Bench]:
    return list_benches(run_folder)


@lru_cache(maxsize=8)
def _evaluations(run_folder: Path, _written: Stamps) -> list[Evaluation]:
    return list_evaluations(run_folder)
