"""Have glibc keep freed memory for the next tile. Other allocators are left alone.

glibc maps each request above a threshold afresh, and the page faults can take longer than the
arithmetic. The threshold starts at 128 KiB, and rises to the largest block that has been freed,
up to 32 MiB. It does not rise where ``MALLOC_TRIM_THRESHOLD_`` is set, as in Dask's workers.
"""

import ctypes
import os
import sys
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LOWEST, _HIGHEST = 2**17, 2**25


@cache
def raise_threshold() -> None:
    """Free one large block, which is never touched. That overrides nobody's settings."""
    if libc := _glibc():
        libc.malloc.restype = ctypes.c_void_p
        libc.free(ctypes.c_void_p(libc.malloc(ctypes.c_size_t(_HIGHEST - _LOWEST))))


def keep_freed_memory(keep: bool) -> None:
    """In a Dask worker, keep up to 64 MiB a thread as other processes do; or stop doing so."""
    trim, libc = os.environ.get("MALLOC_TRIM_THRESHOLD_", ""), _glibc()
    if libc and trim.isdecimal() and "MALLOC_MMAP_THRESHOLD_" not in os.environ:
        libc.mallopt(_M_MMAP_THRESHOLD, _HIGHEST if keep else _LOWEST)
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _HIGHEST if keep else int(trim))
        libc.malloc_trim(0)


def _glibc() -> ctypes.CDLL | None:
    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    return libc if hasattr(libc, "gnu_get_libc_version") else None
