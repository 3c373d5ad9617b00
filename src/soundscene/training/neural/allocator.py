"""Let each training step on the CPU reuse the memory of the step before."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# The settings of glibc's mallopt.
TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4
KEEPING = {MMAP_MAX: 0, TRIM_THRESHOLD: -1}
# What glibc comes to by itself, in a process that has used large arrays.
USUAL = {MMAP_MAX: 65_536, MMAP_THRESHOLD: 2**25, TRIM_THRESHOLD: 2**26}


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """glibc hands each large tensor back, and the page faults slow a step by 10% to 45%."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting, value in KEEPING.items():
        libc.mallopt(setting, value)
    try:
        yield
    finally:
        for setting, value in USUAL.items():
            libc.mallopt(setting, value)
        libc.malloc_trim(0)
