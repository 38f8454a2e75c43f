"""An array in a file, known by its shape and type before any of it is read."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.data.scene import Source
from cubefold.io.axes import BANDS_LAST, Axes
from cubefold.io.formats import TOO_LARGE, reading


@dataclass(frozen=True)
class StoredArray:
    """One variable of a container. MATLAB's have the shape that MATLAB shows.

    ``lazy``, where the format allows it, takes an order of the axes and gives the values so
    transposed, as a source that pickles as its file. MATLAB stores whole numbers compactly, so an
    array of the type double may load as integers.
    """

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[], np.ndarray]
    lazy: Callable[[Axes], Source] | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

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
            return self.lazy(axes) if self.lazy else self.load().transpose(axes)
