"""Keep single wild values from ruling a pixel and its surroundings."""

from dataclasses import dataclass

import numpy as np

from cubefold.stages.protocol import have_data, saved_as


@saved_as("fence")
@dataclass(frozen=True, eq=False)
class Fence:
    """A stage that pulls each band's wild values, such as a hot pixel's, back to its limits."""

    low: np.ndarray
    high: np.ndarray

    halo = 0

    def __call__(self, image: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            low, high = self.low.astype(image.dtype), self.high.astype(image.dtype)
        fenced = np.minimum(image, high)
        np.maximum(fenced, low, out=fenced)
        fenced[~have_data(image)] = np.nan
        return fenced
