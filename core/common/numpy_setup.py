"""Chooses numpy's sorting kernels, which it fixes at import."""

import os
import platform
import sys


def prefer_avx2() -> None:
    """Sorting is most of an audit, and numpy's AVX-512 sort is five times slower on AMD Zen 4."""
    is_free = "numpy" not in sys.modules and "NPY_ENABLE_CPU_FEATURES" not in os.environ
    if is_free and sys.platform == "linux" and platform.machine() == "x86_64":
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
