"""Everything that was measured on one split. Judging needs nothing else."""

from splitproof.core.common.errors import InputError
from splitproof.core.common.record import Record
from splitproof.core.features.measuring import FeatureMeasures
from splitproof.core.features.selection import Choice, Guards, select
from splitproof.core.splits.facts import SplitFacts


class Measurements(Record):
    split: SplitFacts
    features: tuple[FeatureMeasures, ...]
    guards: Guards | None
    """None for someone else's split, where every column counts as used."""
    selection: tuple[Choice, ...]
    sample_rows: int | None = None
    """Set when the feature measures are estimates from a sample of this many rows."""
    is_split_sampled: bool = False
    """True when the rows, too, were split and counted on the sample only."""

    @property
    def retained(self) -> list[str]:
        return [choice.name for choice in self.selection if choice.retained]

    @property
    def test_twin_share(self) -> float:
        return self.split.before_repair.twin_share or 0.0

    def with_guards(self, guards: Guards, max_features: int | None = None) -> Measurements:
        """The same split under other guards. Every candidate was measured, so nothing is read."""
        if self.guards is None:
            raise InputError("Guards do not apply to a split that is checked as it is.")
        selection = select(self.features, guards, max_features)
        return self.model_copy(update={"guards": guards, "selection": selection})
