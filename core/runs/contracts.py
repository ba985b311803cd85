"""Compares a run's stored files with what was computed again."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, Literal, get_args

import polars as pl
import pyarrow as pa

from splitproof.core.common.record import Record
from splitproof.core.common.sheets import csv_text
from splitproof.core.features.measures import FeatureMeasures
from splitproof.core.features.selection import select
from splitproof.core.gates.gate import Measurements
from splitproof.core.gates.verdict import Answer
from splitproof.core.runs import derived as documents
from splitproof.core.runs import records
from splitproof.core.runs.baselines import own_baseline
from splitproof.core.runs.derived import Derived
from splitproof.core.runs.figures import REGISTRY
from splitproof.core.runs.records import RunFiles
from splitproof.core.splits.settings import QUARANTINE, SPLITS

# Wording may change between releases, and decides nothing.
WORDING = {"reason", "advice", "culprits"}
# The first format stored these although they have defaults. Any other field that a stored record
# lacks was added by a later release.
ALWAYS_STORED = {
    "all_rows", "before_repair", "benign", "blocked_by", "bounds", "by_construction", "chance",
    "dfdi", "fdss", "is_split_sampled", "is_sure", "junk_cells", "kind", "margin", "missing",
    "policy", "resolved", "sample_rows", "too_close", "waiver",
}  # fmt: skip
# What reading a damaged or edited file can raise. InputError and pydantic's are ValueErrors.
DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException),
)
SHOWN_FAULTS = 3
# What every release has stored. A later release may store more.
FIRST_FILES = (
    "meta/taxonomy_card.json", "meta/split_protocol.json", "tables/final_scientific_flags.csv",
    "tables/feature_selection.csv", "tables/feature_health.csv", "tables/baseline_comparison.csv",
)  # fmt: skip
FEWEST_SEEDS = 5
Check = Callable[[], Iterable[str]]


def differences(stored: Any, fresh: Any, where: str = "") -> Iterator[str]:
    if isinstance(stored, Record) and isinstance(fresh, Record):
        names = stored.model_fields_set | ALWAYS_STORED
        stored, fresh = ({k: v for k, v in one if k in names} for one in (stored, fresh))
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in dict.fromkeys([*fresh, *stored]):
            if key not in WORDING:
                yield from differences(stored.get(key), fresh.get(key), f"{where}.{key}")
    elif isinstance(stored, list | tuple) and isinstance(fresh, list | tuple):
        if len(stored) != len(fresh):
            yield f"{where} has {len(stored)} entries, not {len(fresh)}"
        for position, (first, second) in enumerate(zip(stored, fresh, strict=False)):
            name = getattr(second, "name", position)
            if isinstance(second, dict) and isinstance(key := next(iter(second.values()), 0), str):
                name = key
            yield from differences(first, second, f"{where}[{name}]")
    elif not _is_same(stored, fresh):
        yield f"{where} is {stored!r}, not {fresh!r}"


def stored_keys_only(stored: dict[str, Any], fresh: dict[str, Any]) -> dict[str, Any]:
    """A later release may add a column to a table, or a key to a card."""
    return {key: value for key, value in fresh.items() if key in stored}


def csv_lines(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text)))


def _is_same(stored: Any, fresh: Any) -> bool:
    try:
        return stored == fresh or math.isclose(
            float(stored), float(fresh), rel_tol=1e-9, abs_tol=1e-9
        )
    except TypeError, ValueError:
        return False


class Contract(Record):
    status: Literal["PASS", "FAIL", "NOT_CHECKED"]
    reason: str
    checks: dict[str, str] = {}
    """Each check's first faults; empty where it passed."""

    @classmethod
    def of(cls, checks: Mapping[str, Check]) -> Contract:
        found = {name: "; ".join(_faults(check)) for name, check in checks.items()}
        if faults := list(dict.fromkeys(filter(None, found.values()))):
            return cls(status="FAIL", reason="; ".join(faults) + ".", checks=found)
        return cls(status="PASS", reason=f"Checked: {', '.join(checks)}.", checks=found)

    @classmethod
    def not_checked(cls, reason: str) -> Contract:
        return cls(status="NOT_CHECKED", reason=reason)

    def noting(self, *sentences: str) -> Contract:
        return self.model_copy(update={"reason": " ".join([self.reason, *filter(None, sentences)])})


def _faults(check: Check) -> list[str]:
    try:
        return list(islice(check(), SHOWN_FAULTS))
    except DAMAGE as error:
        return [str(error).splitlines()[0].rstrip(".") if str(error) else type(error).__name__]


def artifact_checks(run: RunFiles) -> dict[str, Check]:
    def required() -> Iterator[str]:
        names = [
            records.CONFIG, records.SUMMARY, records.PROOF, records.CONTEXT, records.PREPROCESSOR,
            records.ASSIGNMENTS, records.DEVICES, *FIRST_FILES, documents.SUMMARY,
            documents.CARD, *(records.shard_file(split, 0) for split in (*SPLITS, QUARANTINE)),
            *(entry["file"] for entry in json.loads(run.file(REGISTRY).read_bytes())),
        ]  # fmt: skip
        yield from (f"{name} is missing" for name in names if not (run.path / name).is_file())

    def identity() -> Iterator[str]:
        if run.expected_id() != run.run_id:
            yield (
                f"{records.CONFIG} or the list of sources is not the one that run {run.run_id} had"
            )

    return {"required files": required, "run id": identity}


def with_stored_draws(fresh: Measurements, stored: Measurements) -> Measurements:
    """`fresh`, with the stored chance levels and the selection that follows from them.

    A chance level is a random draw, which another numpy may make differently. No gate's value
    includes it, and it cannot earn a pass.
    """
    known = {feature.name: feature for feature in stored.features}

    def redrawn(feature: FeatureMeasures) -> FeatureMeasures:
        old = known.get(feature.name, feature)
        drawn = {
            name: getattr(feature, name).model_copy(update={"chance": getattr(old, name).chance})
            for name in ("device", "emitted_device")
        }
        return feature.model_copy(update=drawn)

    features = tuple(map(redrawn, fresh.features))
    return fresh.model_copy(update={"features": features, "selection": stored.selection})


def check_contracts(
    run: RunFiles, derived: Derived, extra: Mapping[str, Mapping[str, Check]] | None = None
) -> dict[str, Contract]:
    """Compares the run's files with what was derived from its rows."""
    measured = with_stored_draws(derived.measurements, run.measurements)

    def card(name: str) -> Check:
        def check() -> Iterator[str]:
            stored = dict(json.loads(run.file(name).read_bytes()))
            return differences(stored, stored_keys_only(stored, documents.CARDS[name](run)), name)

        return check

    def table(name: str) -> Check:
        def check() -> Iterator[str]:
            stored = csv_lines(run.file(name).read_bytes().decode())
            fresh = csv_lines(csv_text(documents.TABLES[name](run)))
            return differences(
                stored, [stored_keys_only(stored[0], x) if stored else x for x in fresh], name
            )

        return check

    def holdouts() -> Iterator[str]:
        attacks = {entry.name for entry in run.card.classes if not entry.benign}
        yield from (f"the holdout {n} is no attack class" for n in run.holdouts if n not in attacks)

    def devices() -> Iterator[str]:
        if run.file(records.DEVICES).read_bytes().decode() != derived.device_table:
            yield f"{records.DEVICES} does not match the assignments"

    def gates() -> Iterator[str]:
        for one in run.measurements, measured:
            yield from differences(run.judgement, run.judge(one), "judgement")
        report = run.file(documents.SUMMARY).read_text(encoding="utf-8")
        if documents.verdict_line(run) not in report:
            yield f"{documents.SUMMARY} states another verdict"
        for part, answer in run.judgement.summary:
            others = set(get_args(Answer)) - {answer}
            if any(documents.answer_line(part, other) in report for other in others):
                yield f"{documents.SUMMARY} states another answer on {part}"

    def selection() -> Iterator[str]:
        stored, fresh = run.measurements, derived.measurements
        yield from differences([stored.guards, stored.sample_rows], [fresh.guards, None], "guards")
        if fresh.guards:
            expected = select(stored.features, fresh.guards, run.config.max_features)
            yield from differences(stored.selection, expected, "selection")
        else:
            yield from differences(
                sorted(stored.retained), sorted(fresh.retained), "columns in use"
            )

    def baselines() -> Iterator[str]:
        stored = {baseline.name: baseline for baseline in run.context.baselines}
        has_devices = run.measurements.split.device_counts["input"] >= 3
        for name in ["random", "simple_device"][: 1 + has_devices]:
            if name not in stored or len(stored[name].trials) < FEWEST_SEEDS:
                yield f"the {name} baseline lacks its {FEWEST_SEEDS} seeds"
        own, fresh = stored["this_run"], own_baseline(run.judgement, run.proof.rows.total)
        trials = (stored_keys_only(own.trials[0], fresh.trials[0]),)
        yield from differences(own, fresh.model_copy(update={"trials": trials}), "baseline")

    contracts: dict[str, dict[str, Check]] = {
        "artifact": artifact_checks(run),
        "taxonomy": {"taxonomy card": card("meta/taxonomy_card.json"), "holdouts": holdouts},
        "split_and_fallback": {
            "row counts and overlaps": lambda: differences(
                run.measurements.split, derived.measurements.split, "split"
            ),
            "proof": lambda: differences(run.proof, derived.proof, "proof"),
            "protocol": card("meta/split_protocol.json"),
            "device table": devices,
        },
        "scientific_gate": {
            "feature measures": lambda: differences(
                run.measurements.features, measured.features, "features"
            ),
            "gates and verdict": gates,
            "flags table": table("tables/final_scientific_flags.csv"),
        },
        "retained_feature": {
            "selection": selection,
            "train-only preprocessor": lambda: differences(
                run.preprocessor, derived.preprocessor, "preprocessor"
            ),
            "selection table": table("tables/feature_selection.csv"),
            "health table": table("tables/feature_health.csv"),
        },
        "baseline_comparison": {
            "baselines": baselines,
            "baseline table": table("tables/baseline_comparison.csv"),
        },
    }
    return {
        name: Contract.of({**(extra or {}).get(name, {}), **checks})
        for name, checks in contracts.items()
    }


CONTRACTS = (
    "artifact",
    "taxonomy",
    "split_and_fallback",
    "scientific_gate",
    "retained_feature",
    "baseline_comparison",
)
FINAL_FLAGS, FINAL_SUMMARY = "audits/diagnostic_final_flags.csv", "audits/diagnostic_summary.json"


def contract_file(name: str) -> str:
    return f"audits/diagnostic_{name}_contract.csv"


def report_files(run: RunFiles, contracts: Mapping[str, Contract]) -> dict[str, object]:
    """The files under audits/."""
    statuses = {name: contract.status for name, contract in contracts.items()}
    return {
        **{
            contract_file(name): csv_text(
                {"check": check, "status": "FAIL" if faults else "PASS", "faults": faults}
                for check, faults in contract.checks.items()
            )
            for name, contract in contracts.items()
        },
        FINAL_FLAGS: csv_text(
            {"contract": n, "status": c.status, "reason": c.reason} for n, c in contracts.items()
        ),
        FINAL_SUMMARY: {"run_id": run.run_id, "verdict": run.verdict, "contracts": statuses},
    }
