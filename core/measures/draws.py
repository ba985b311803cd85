"""Random draws that every numpy repeats."""

import numpy as np


def stable_rng(seed: int) -> np.random.RandomState:
    """For any draw that decides a split.

    numpy promises the streams of `RandomState` and `PCG64`, and not that of `Generator`.
    """
    return np.random.RandomState(np.random.PCG64(seed))
