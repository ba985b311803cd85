"""Room for one column per thread, since the kernel must clear each page of a fresh array."""

import threading

import numpy as np


class Scratch(threading.local):
    def __init__(self, size: int) -> None:
        """Runs once in each thread that uses it."""
        self.values = np.empty(size)
