"""What makes one assignment of whole devices better than another."""

from dataclasses import dataclass

import numpy as np

from splitproof.core.measures.balance import ais, ascs, ratio_error
from splitproof.core.measures.distance import total_variation

TRAIN_SHARE = 0.1
THIN_SHARE = 0.01
RATIO_TOLERANCE = 0.015
RATIO_PENALTY = 10
VENDOR_WEIGHT = 0.1
# The cost stays far below these, so they rank first: no empty split, then no starved class.
STARVED = 100.0
EMPTY = 1e6
ROWS, UNITS = -2, -1


@dataclass(frozen=True)
class Objective:
    """Scores loads. A load lists rows per known class, rows per vendor, all rows, and units.

    Arguments hold one load per split on their second-last axis, and any number of candidates
    on the axes before it.
    """

    class_rows: np.ndarray
    members: np.ndarray
    ratios: tuple[float, float, float]
    min_train_rows: np.ndarray

    def ratio_cost(self, rows: np.ndarray) -> np.ndarray:
        error = ratio_error(rows, self.ratios)
        return error + RATIO_PENALTY * np.maximum(0, error - RATIO_TOLERANCE)

    def starved(self, train: np.ndarray) -> np.ndarray:
        """How many known classes have too few of their rows in this train load."""
        return (train[..., : len(self.class_rows)] < self.min_train_rows).sum(axis=-1)

    def thin(self, evaluation: np.ndarray) -> np.ndarray:
        """This evaluation load's part of the share of thin (class, split) pairs."""
        rows = evaluation[..., : len(self.class_rows)]
        return (rows * round(1 / THIN_SHARE) < self.class_rows).mean(axis=-1) / 2

    def cost(self, loads: np.ndarray) -> np.ndarray:
        classes = len(self.class_rows)
        train, *evaluations = (loads[..., split, :classes] for split in range(3))
        vendors = loads[..., classes:ROWS]
        vendor_gaps = total_variation(vendors[..., :1, :], vendors[..., 1:, :])
        return (
            self.ratio_cost(loads[..., ROWS])
            + (1 - np.nan_to_num(ais(train, evaluations, self.members)))
            + (1 - np.nan_to_num(ascs(train, evaluations, self.members)))
            + self.thin(loads[..., 1:, :]).sum(axis=-1)
            + VENDOR_WEIGHT * np.nan_to_num(vendor_gaps).mean(axis=-1)
        )

    def score(self, loads: np.ndarray) -> np.ndarray:
        """The cost with what ranks before it. Rounded, so that float noise breaks no tie."""
        empty = (loads[..., UNITS] == 0).sum(axis=-1)
        return (
            np.round(self.cost(loads), 10)
            + STARVED * self.starved(loads[..., 0, :])
            + EMPTY * empty
        )


def loads_of(units: np.ndarray, splits: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The three loads when each unit goes to its split, on top of `base`."""
    return base + np.stack([units[splits == split].sum(axis=0) for split in range(3)])
