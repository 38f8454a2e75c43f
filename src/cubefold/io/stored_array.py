"""An array in a file, known by its shape and type before any of it is read."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import blocks, require_memory
from cubefold.data.sources import Source
from cubefold.io.axes import BANDS_LAST, Axes
from cubefold.io.formats import TOO_LARGE, reading
from cubefold.io.sources import Unpacked


@dataclass(frozen=True)
class StoredArray:
    """One variable of a container. MATLAB's have the shape that MATLAB shows.

    ``lazy``, where the format allows it, takes an order of the axes and gives the values so
    transposed, as a source that pickles as its file. MATLAB stores whole numbers compactly, so an
    array of the type double may load as integers.

    ``part`` takes an index and reads that much; ``chunks`` is the least that can be decoded alone.
    ``inherited`` are the attributes of the groups that hold the array, and of the file.
    """

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[], np.ndarray]
    lazy: Callable[[Axes], Source] | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)
    dimensions: tuple[str, ...] = ()
    inherited: Mapping[str, Any] = field(default_factory=dict)
    part: Callable[[Any], np.ndarray] | None = None
    chunks: tuple[int, ...] | None = None

    @property
    def is_real(self) -> bool:
        return self.dtype.kind in "buif" and 0 not in self.shape

    def load(self) -> np.ndarray:
        """All the values, in memory."""
        size = math.prod(self.shape) * self.dtype.itemsize
        require_memory(size, f"Reading an array of {self.path}", TOO_LARGE)
        with reading(self.path, f"a {self.path.suffix} file"):
            return self.read()

    def source(self, axes: Axes = BANDS_LAST) -> Source:
        """The values of a cube, left on disk if they can be."""
        with reading(self.path, f"a {self.path.suffix} file"):
            if self.lazy:
                return self.lazy(axes)
            if not self.part:
                return self.load().transpose(axes)
        return in_strips(self.path, self.shape, self.dtype, self.chunks, self.part, axes)


Arrays = Mapping[str, StoredArray]


def in_strips(
    path: Path, shape: tuple[int, ...], dtype: np.dtype, chunks: Any, part: Any, axes: Axes
) -> Unpacked:
    """A cube that is read through ``part``, transposed by ``axes``."""
    chunks = chunks or (1, 1, 1)
    fill = partial(_fill, path, part, chunks, axes)
    return Unpacked(path, tuple(shape[axis] for axis in axes), dtype, chunks[axes[0]], fill)


def _fill(path: Path, part: Any, chunk: Any, axes: Axes, out: np.ndarray, rows: slice) -> None:
    """Read a strip a few chunks at a time: with a chunk for each band, it is the whole cube."""
    stored = out.transpose(np.argsort(axes))
    window = [rows if axis == axes[0] else slice(None) for axis in range(3)]
    counts = {axis: math.ceil(stored.shape[axis] / chunk[axis]) for axis in axes[1:]}
    cut = max(counts, key=counts.__getitem__)
    slab_bytes = stored.nbytes // counts[cut]
    require_memory(slab_bytes, f"Unpacking the chunks of {path}", TOO_LARGE)
    for block in blocks(counts[cut], slab_bytes):
        window[cut] = slice(block.start * chunk[cut], block.stop * chunk[cut])
        stored[(slice(None),) * cut + (window[cut],)] = part(tuple(window))


def by_nearness(arrays: Arrays, beside: str) -> list[str]:
    """The names of all arrays, first those that share most groups with one of them."""
    groups = re.split(r"[./]", beside)[:-1]

    def distance(name: str) -> tuple[int, int]:
        own = re.split(r"[./]", name)[:-1]
        shared = [a == b for a, b in zip(own, groups, strict=False)]
        return -[*shared, False].index(False), len(own)

    return sorted(arrays, key=distance)


def nearest(
    arrays: Arrays, beside: str, pattern: str, *shapes: tuple[int, ...], real: bool = True
) -> StoredArray | None:
    """The nearest array with such a name, and with one of the shapes if any are given."""
    found = {
        name: array
        for name, array in arrays.items()
        if (array.is_real or not real)
        and (array.shape in shapes or not shapes)
        and re.fullmatch(pattern, name.rpartition("/")[2], re.IGNORECASE)
    }
    return found[by_nearness(found, beside)[0]] if found else None


def plain(attribute: Any) -> Any:
    """One value as Python's own number or text."""
    if isinstance(attribute, np.ndarray | np.generic) and attribute.size == 1:
        attribute = attribute.item()
    return attribute.decode(errors="replace") if isinstance(attribute, bytes) else attribute


def numbers(attribute: Any) -> np.ndarray:
    """The numbers of an attribute, which may be text; none if it holds anything else."""
    if isinstance(attribute, str):
        attribute = re.findall(r"[^\s,{}\[\]]+", attribute)
    try:
        return np.asarray(() if attribute is None else attribute, np.float64).ravel()
    except (TypeError, ValueError):
        return np.empty(0)
