"""Stored values that stay on disk: mapped where they lie, or unpacked once when first needed."""

import math
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks, require_address_space, spilling_array
from cubefold.errors import CubefoldError
from cubefold.io.formats import require_length

Fill = Callable[[np.ndarray, slice], None]
"""Decodes some rows of a cube into an array of shape (those rows, columns, bands)."""

MAX_UNPACKED_BYTES = 10**12
_STRIP_BYTES = 8 * CACHE_BYTES


class _FromFile(np.ndarray):
    """An array that pickles as the call that opens it. Views of it pickle as their values."""

    recipe: tuple[Any, ...] | None = None

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.recipe or np.asarray(self).__reduce_ex__(protocol)


def pickled_as(values: np.ndarray, reopen: Callable[..., Any], *arguments: Any) -> np.ndarray:
    """The same values, read-only, which a worker gets by ``reopen(*arguments)``."""
    view = values.view(_FromFile)
    view.recipe, view.flags.writeable = (reopen, arguments), False
    return view


def mapped(
    path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...], axes: tuple[int, ...]
) -> np.ndarray:
    """The C-ordered array of ``shape`` that lies at ``offset``, transposed by ``axes``."""
    require_length(path, offset + math.prod(shape) * dtype.itemsize)
    require_address_space(math.prod(shape) * dtype.itemsize, f"Opening {path}")
    values = np.memmap(path, dtype, "r", offset, shape).transpose(axes)
    return pickled_as(values, mapped, path.absolute(), dtype, offset, shape, axes)


class Unpacked:
    """A compressed cube, each strip of which is decoded once, whichever thread asks first.

    Windows overlap and cut across chunks, so the strips are kept: in memory for a small cube,
    else in a nameless temporary file. ``chunk_rows`` is the fewest rows that can be decoded alone.
    It pickles as ``recipe``, a function and its arguments.
    """

    def __init__(
        self, path: Path, shape: tuple[int, ...], dtype: np.dtype, chunk_rows: int, fill: Fill
    ) -> None:
        self.recipe: tuple[Any, ...] = (Unpacked, (path, shape, dtype, chunk_rows, fill))
        self.shape, self.dtype = shape, dtype.newbyteorder("=")
        self._path, self._fill = path, fill
        self._size = math.prod(shape) * dtype.itemsize
        if not 0 < self._size <= MAX_UNPACKED_BYTES:
            raise CubefoldError(
                f"{path} claims to unpack to {self._size / 1e9:,.0f} GB, and the limit is 1,000. "
                "If it is not damaged, save it without compression."
            )
        self._step = chunk_rows * max(1, _STRIP_BYTES * shape[0] // (self._size * chunk_rows))
        self._values: np.ndarray | None = None
        self._decoded: set[int] = set()
        self._locks: dict[int, threading.Lock] = {}
        self._allocating = threading.Lock()

    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray:
        with self._allocating:
            if self._values is None:
                self._values = self._allocate()
        for strip in sorted({row // self._step for row in range(self.shape[0])[window[0]]}):
            with self._locks.setdefault(strip, threading.Lock()):
                if strip not in self._decoded:
                    rows = slice(strip * self._step, min((strip + 1) * self._step, self.shape[0]))
                    self._fill(self._values[rows], rows)
                    self._decoded.add(strip)
        return self._values[window]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.recipe

    def _allocate(self) -> np.ndarray:
        # Line by line is the one layout that is quick to fill from every other.
        rows, columns, bands = self.shape
        lines = spilling_array((rows, bands, columns), self.dtype, f"Unpacking {self._path}")
        return lines.transpose(0, 2, 1)


def fill_from_stream(out: np.ndarray, stream: IO[bytes], dtype: np.dtype) -> None:
    """Fill an array in C order with the rest of a stream, which may not fit in memory at once."""
    for block in blocks(len(out), out[0].size * dtype.itemsize, _STRIP_BYTES):
        part = out[block]
        data = stream.read(part.size * dtype.itemsize)
        if len(data) < part.size * dtype.itemsize:
            raise EOFError("the data end early")
        part[...] = np.frombuffer(data, dtype).reshape(part.shape)
    if stream.read(1):  # only at its end is a stream's checksum verified
        raise ValueError("the data are longer than their header says")
