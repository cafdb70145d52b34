"""Letting a Dask worker reuse freed memory while it scores.

Dask starts workers with glibc set to hand freed memory back at once. Every block's temporaries
are then faulted in afresh, which triples the time of a scan.
"""

import ctypes
import multiprocessing
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # see mallopt(3)
_DEFAULT_MMAP, _ROOMY_MMAP = 128 << 10, 32 << 20
_lock = threading.Lock()
_scans = 0


@contextmanager
def reusing_memory() -> Iterator[None]:
    """The worker's own settings return when the last of its running scans ends."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    in_worker = multiprocessing.parent_process() is not None
    if not (in_worker and trim.isdecimal() and platform.libc_ver()[0] == "glibc"):
        yield
        return
    _count(1, int(trim))
    try:
        yield
    finally:
        _count(-1, int(trim))


def _count(change: int, own_trim: int) -> None:
    global _scans
    with _lock:
        _scans += change
        libc = ctypes.CDLL(None)
        libc.mallopt(_TRIM_THRESHOLD, max(own_trim, 2 * _ROOMY_MMAP) if _scans else own_trim)
        mmap = os.environ.get("MALLOC_MMAP_THRESHOLD_", "")
        own_mmap = int(mmap) if mmap.isdecimal() else _DEFAULT_MMAP
        libc.mallopt(_MMAP_THRESHOLD, _ROOMY_MMAP if _scans else own_mmap)
