"""How numpy sorts and how memory is reused. Whatever the user has set stays as it is."""

import ctypes
import gc
import os
import platform
import sys

IS_GLIBC = sys.platform == "linux" and platform.libc_ver()[0] == "glibc"
# glibc's mallopt parameters, from malloc.h, and their values in bytes.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
HEAP_SETTINGS = {M_TRIM_THRESHOLD: 64 << 20, M_TOP_PAD: 16 << 20, M_MMAP_THRESHOLD: 32 << 20}


def tune_process() -> None:
    """For our own processes only. Libraries read these settings once, when they are imported."""
    # The work makes few cycles, and collecting during imports is a tenth of a small audit.
    gc.set_threshold(50_000)
    if IS_GLIBC:
        _prefer_avx2()
        _reuse_memory()


def release_memory() -> None:
    """After a stage that held much, since the next one may allocate on other threads' heaps."""
    if IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)


def _prefer_avx2() -> None:
    """numpy's AVX-512 sort is five times slower than its AVX2 sort on AMD Zen 4."""
    is_free = "numpy" not in sys.modules and "NPY_ENABLE_CPU_FEATURES" not in os.environ
    if is_free and platform.machine() == "x86_64":
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")


def _reuse_memory() -> None:
    """Allocators would hand each block's memory back to the kernel, only to fault it in again."""
    if "polars" not in sys.modules:
        os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000,narenas:1")
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if not any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ):
        for parameter, value in HEAP_SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)
