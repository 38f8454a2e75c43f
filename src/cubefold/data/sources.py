"""Where a scene's stored values come from."""

from typing import Any, Protocol

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.errors import CubefoldError


class Source(Protocol):
    """Stored values of shape (rows, columns, bands): an array, a memory map or a lazy reader."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray: ...


def as_source(source: Any, name: str) -> Source:
    if hasattr(source, "filled"):  # a masked array
        source = source.astype(np.result_type(source, np.float32)).filled(np.nan)
    elif not (hasattr(source, "shape") and isinstance(getattr(source, "dtype", 0), np.dtype)):
        source = np.asarray(source)
    if len(source.shape) != 3 or 0 in source.shape or source.dtype.kind not in "buif":
        raise CubefoldError(
            f"{name}: a cube holds real numbers of shape (rows, columns, bands); "
            f"this has shape {tuple(source.shape)} and type {source.dtype}."
        )
    return source


def gather(source: Source, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The stored values at these positions, of shape (positions, bands)."""
    if isinstance(source, np.ndarray):
        return source[rows, columns]
    # Lazy readers serve only windows, so read the box around each strip's positions.
    height, width, bands = source.shape
    stored = np.empty((len(rows), bands), source.dtype)
    for strip in blocks(height, width * bands * source.dtype.itemsize, 8 * CACHE_BYTES):
        here = np.flatnonzero((rows >= strip.start) & (rows < strip.stop))
        if here.size:
            top, left = int(rows[here].min()), int(columns[here].min())
            box = source[top : int(rows[here].max()) + 1, left : int(columns[here].max()) + 1]
            stored[here] = np.asarray(box)[rows[here] - top, columns[here] - left]
    return stored
