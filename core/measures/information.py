"""Entropy and mutual information, in bits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from splitproof.core.measures.counts import key_type, tally

CHANCE_SEED = 0
# Small tables vary most from draw to draw, and cost least.
CHANCE_CELLS = 2_000
MOST_DRAWS = 16
LARGEST_DRAWN_TABLE = 50_000
FEW_ROWS = 50_000


def entropy(counts: np.ndarray) -> float:
    occupied = counts if counts.all() else counts[counts > 0]
    if len(occupied) < 2:
        return 0.0
    fractions = occupied / occupied.sum()
    return float(-(fractions * np.log2(fractions)).sum())


@dataclass(frozen=True)
class Margin:
    """The rows of each value of one variable. Many associations can share it."""

    counts: np.ndarray

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def entropy(self) -> float:
        return entropy(self.counts)

    @cached_property
    def shuffled(self) -> np.ndarray:
        """Every row's value, numbered from 0, in a fixed random order."""
        codes = np.repeat(np.arange(len(self), dtype=np.int32), self.counts)
        np.random.default_rng(CHANCE_SEED).shuffle(codes)
        return codes


@dataclass(frozen=True)
class Association:
    """Two variables, and the entropy of their pairs."""

    first: Margin
    second: Margin
    joint_entropy: float

    @classmethod
    def of(cls, first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> Association:
        """From codes and the rows that carry each pair of codes. A pair may repeat."""
        pairs = second.astype(np.int64) * (int(first.max(initial=0)) + 1) + first
        margins = Margin(tally(first, counts)[1]), Margin(tally(second, counts)[1])
        return cls(*margins, entropy(tally(pairs, counts)[1]))

    @property
    def information(self) -> float:
        return max(0.0, self.first.entropy + self.second.entropy - self.joint_entropy)

    @property
    def smaller_entropy(self) -> float:
        return min(self.first.entropy, self.second.entropy)

    @property
    def nmi(self) -> float:
        """Mutual information over the smaller entropy. A constant tells nothing, so scores 0."""
        return min(1.0, self.information / smaller) if (smaller := self.smaller_entropy) else 0.0

    @property
    def chance(self) -> float:
        """The NMI of unrelated variables with these same margins."""
        is_large = self._cells > LARGEST_DRAWN_TABLE
        return self._nmi_with(self._paired_at_random if is_large else self._drawn_at_random)

    @property
    def rough_chance(self) -> float:
        """For estimates: the same law from one draw, which is far quicker on few rows."""
        is_few = self.first.counts.sum() <= FEW_ROWS
        return self._nmi_with(self._paired_at_random) if is_few else self.chance

    @property
    def _cells(self) -> int:
        return len(self.first) * len(self.second)

    def _nmi_with(self, joint_entropy: Callable[[], float]) -> float:
        return replace(self, joint_entropy=joint_entropy()).nmi if self.smaller_entropy else 0.0

    def _paired_at_random(self) -> float:
        """Follows the law of a random table, without its empty cells."""
        lines = np.arange(0, self._cells, len(self.second), dtype=key_type(self._cells))
        return entropy(tally(np.repeat(lines, self.first.counts) + self.second.shuffled)[1])

    def _drawn_at_random(self) -> float:
        rng = np.random.default_rng(CHANCE_SEED)
        draws = min(MOST_DRAWS, max(1, CHANCE_CELLS // self._cells))
        lines, columns = sorted([self.first.counts, self.second.counts], key=len)
        tables = np.concatenate([_random_table(lines, columns, rng) for _ in range(draws)])
        return entropy(tables.ravel()) - float(np.log2(draws))


def _random_table(lines: np.ndarray, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The law of `scipy.stats.random_table`, whose import alone takes a third of a small audit."""
    table = np.empty((len(lines), len(columns)), np.int64)
    table[-1] = columns
    for line, rows in enumerate(lines[:-1].tolist()):
        table[line] = rng.multivariate_hypergeometric(table[-1], rows)
        table[-1] -= table[line]
    return table


def sample_chances() -> list[float]:
    """Chance levels of fixed tables, which change if this code or numpy's `Generator` does."""
    small = Margin(np.array([3, 50, 700, 9000])), Margin(np.array([5, 400, 9348]))
    large = Margin(np.full(300, 4)), Margin(np.full(200, 6))
    return [round(Association(*margins, 0).chance, 10) for margins in (small, large)]


def conditional_nmi(with_given: Association, with_both: Association) -> float | None:
    """NMI of X and Y given Z, from the associations of X with Z and of X with (Y, Z).

    None when Z leaves nothing of X or of Y to explain.
    """
    given = with_given.second.entropy
    smaller = min(with_given.joint_entropy - given, with_both.second.entropy - given)
    if smaller < 1e-9:
        return None
    return min(1.0, max(0.0, with_both.information - with_given.information) / smaller)
