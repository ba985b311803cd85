"""The harness's row-level work: the run's data is signed and measured again, trusting no cache."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from splitproof.core.census.survey import Census, part_spans, survey
from splitproof.core.census.table import Part
from splitproof.core.common.parallel import each
from splitproof.core.common.progress import Progress
from splitproof.core.evidence import records
from splitproof.core.evidence.assignments import places_of, read_span
from splitproof.core.evidence.derivation import Derived, derive
from splitproof.core.evidence.files import RunFiles
from splitproof.core.evidence.shards import ShardBuilder
from splitproof.core.planning.exact import GIVEN, class_roles, given_splits
from splitproof.core.splits.assignment import Assignment, repair, unrouted
from splitproof.core.splits.places import TEST, UNKNOWN_LABEL, before_quarantine
from splitproof.core.splits.routing import by_rows, route


@dataclass(frozen=True)
class Remeasured:
    run: RunFiles
    census: Census
    split_code: np.ndarray
    derived: Derived
    progress: Progress

    @classmethod
    def of(cls, run: RunFiles, progress: Progress) -> Remeasured:
        path, spans = run.file(records.ASSIGNMENTS), part_spans(run.table)
        lines = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
        if lines != spans[-1][1].stop:
            raise ValueError(
                f"{records.ASSIGNMENTS} has {lines:,} rows, and the data {spans[-1][1].stop:,}"
            )
        split_code = np.concatenate(
            each(lambda task: places_of(read_span(path, task[1], "split", "reason")), spans)
        )
        census, config = survey(run.table, progress), run.config
        kind = config.split or GIVEN
        roles = class_roles(run.card, config, kind)
        if kind == "device":
            routing = route(census.cells, roles, config.min_train_share)
        else:
            routing = unrouted(roles) if kind in (GIVEN, "random") else by_rows(roles, kind)
        # The search is not repeated: the run's own assignment is what must hold up.
        assignment = Assignment(split_code, routing, run.measurements.split.cost)
        derived = derive(census, assignment, config, kind, progress, run.measurements.retained)
        return cls(run, census, split_code, derived, progress)

    def protocol_faults(self) -> Iterator[str]:
        """Where the assignment breaks the rules of its own kind of split."""
        cells, index, split = self.census.cells, self.census.index, self.derived.measurements.split
        roles = class_roles(self.run.card, self.run.config, split.kind)
        if split.kind == GIVEN and (self.split_code != given_splits(self.run.card)).any():
            yield "rows are not in the split whose files they came from"
        is_usable = (roles.is_known | roles.is_holdout)[cells.label][index.cell]
        if (is_usable == (self.split_code == UNKNOWN_LABEL)).any():
            yield "the rows quarantined for their label are not those with an unknown label"
        if not split.is_repaired:
            return
        if (
            repair(before_quarantine(self.split_code), cells, index, roles) != self.split_code
        ).any():
            yield "the quarantined rows are not the twins"
        if (self.split_code[roles.is_holdout[cells.label][index.cell]] != TEST).any():
            yield "holdout rows lie outside test"
        if split.kind == "device" and split.before_repair.devices:
            yield "a device has known-class rows in two splits"
        if split.zero_day.mode == "device_level" and split.zero_day.seen_device_share:
            yield "routing is called device-level, but train holds a device with holdout rows"

    def row_faults(self) -> Iterator[str]:
        """Where the assignments and shards differ from what the data gives."""
        run = self.run
        builder = ShardBuilder.of(self.census, self.split_code, run.holdouts, run.preprocessor)

        def compare(task: tuple[int, tuple[Part, slice]]) -> dict[str, bool]:
            number, (part, span) = task
            lines = builder.assignments(part, span)
            matches = {
                records.ASSIGNMENTS: lines.equals(read_span(run.file(records.ASSIGNMENTS), span))
            }
            for split, shard in builder.shards(lines, builder.features(part), span):
                name = records.shard_file(split, number)
                matches[name] = shard.equals(pl.read_parquet(run.file(name), glob=False))
            return matches

        results = each(
            compare, list(enumerate(part_spans(run.table))), "Comparing shards", self.progress
        )
        for name in dict.fromkeys(
            name for result in results for name, same in result.items() if not same
        ):
            yield f"{name} does not hold the rows that the data and the split give"
        expected = {name for result in results for name in result}
        for path in sorted((run.path / "shards").rglob("*.parquet")):
            if (name := path.relative_to(run.path).as_posix()) not in expected:
                yield f"{name} is no shard of this run"
