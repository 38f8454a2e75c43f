"""Work in blocks that fit the cache, and refuse work that cannot fit in memory."""

import math

import numpy as np

from cubefold.arrays.memory_limits import ADDRESS_SPACE, format_bytes, memory_limits
from cubefold.errors import CubefoldError

CACHE_BYTES = 2**20
"""For passes that are limited by memory traffic."""

BATCH_BYTES = 32 * 2**20
"""For matrix products, which need larger blocks to run at full speed."""

SPILL_BYTES = 256 * 2**20
"""A larger array that need not be in memory goes to a temporary file."""


def blocks(count: int, item_bytes: int, budget: int = BATCH_BYTES) -> list[slice]:
    """Cut ``range(count)`` into slices of at most ``budget`` bytes, and at least one item."""
    step = max(1, budget // max(1, item_bytes))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def require_memory(n_bytes: float, what: str, remedy: str, free: float | None = None) -> None:
    """Refuse, before it starts, work that needs more memory than is free.

    By default, ``free`` is the least that the RAM or any limit on the process leaves.
    """
    if n_bytes <= BATCH_BYTES:
        return
    under = ""
    if free is None:
        import psutil

        free, limits = psutil.virtual_memory().available, memory_limits()
        if limits and limits[0].free < free:
            free, under = limits[0].free, f" under {limits[0]}"
            remedy += " Or raise that limit."
    if n_bytes > free:
        raise CubefoldError(
            f"{what} needs {format_bytes(n_bytes)} of memory, and {format_bytes(free)} is free"
            f"{under}. {remedy}"
        )


def require_address_space(n_bytes: int, what: str) -> None:
    """Refuse a memory map that ``ulimit -v`` has no room for, though it would take no memory."""
    if n_bytes <= BATCH_BYTES:
        return
    for limit in memory_limits():
        if limit.source == ADDRESS_SPACE and n_bytes > limit.free:
            raise CubefoldError(
                f"{what} needs {format_bytes(n_bytes)} of address space, and "
                f"{format_bytes(limit.free)} is free under {limit}. Raise that limit."
            )


def out_of_memory_message() -> str:
    """What to tell the user when an allocation or a memory map has failed."""
    # The request is gone, and with it the means to tell which of several limits it broke.
    tightest = {limit.source: str(limit) for limit in reversed(memory_limits())}
    if not tightest:
        return "Out of memory. Close other programs, or work on less data at a time."
    return (
        f"Out of memory under {' and '.join(reversed(tightest.values()))}. "
        "Raise the limit, or work on less data at a time."
    )


def spilling_array(shape: tuple[int, ...], dtype: np.dtype, what: str) -> np.ndarray:
    """An empty array: in memory if it is small, else mapped from a nameless temporary file."""
    n_bytes = math.prod(shape) * dtype.itemsize
    if n_bytes <= SPILL_BYTES:
        require_memory(n_bytes, what, "Close other programs.")
        return np.empty(shape, dtype)
    import shutil
    import tempfile

    if shutil.disk_usage(tempfile.gettempdir()).free < n_bytes:
        raise CubefoldError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB in {tempfile.gettempdir()}. "
            "Free that space, or set TMPDIR to a larger disk."
        )
    require_address_space(n_bytes, what)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", 0, shape)
