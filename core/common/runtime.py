"""Settings that libraries fix at import. The user's own, and those of loaded libraries, stay."""

import ctypes
import os
import platform
import sys

# glibc's mallopt parameters, from malloc.h, and their values in bytes.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
HEAP_SETTINGS = {M_TRIM_THRESHOLD: 64 << 20, M_TOP_PAD: 16 << 20, M_MMAP_THRESHOLD: 32 << 20}


def tune() -> None:
    if sys.platform == "linux":
        _prefer_avx2()
        _reuse_memory()


def _prefer_avx2() -> None:
    """numpy's AVX-512 sort is five times slower than its AVX2 sort on AMD Zen 4."""
    is_free = "numpy" not in sys.modules and "NPY_ENABLE_CPU_FEATURES" not in os.environ
    if is_free and platform.machine() == "x86_64":
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")


def _reuse_memory() -> None:
    """Allocators would hand each block's memory back to the kernel, only to fault it in again."""
    if "polars" not in sys.modules:
        os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:10000,narenas:1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    is_tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_tuned:
        for parameter, value in HEAP_SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)
