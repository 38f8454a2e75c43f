"""Put spectra on a grid by their stage positions, in whatever order they were measured."""

from dataclasses import dataclass

import numpy as np

LEAST_FILLED = 0.25
"""Sparser positions are scattered points, or a slanted line."""


@dataclass(frozen=True, eq=False)
class Gridded:
    """A lazy cube. ``index`` has each pixel's row of ``spectra``, or -1 if it was not measured."""

    spectra: np.ndarray
    index: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return *self.index.shape, self.spectra.shape[1]

    @property
    def dtype(self) -> np.dtype:
        return self.spectra.dtype

    def __getitem__(self, window: tuple[slice, slice], /) -> np.ndarray:
        values = np.asarray(self.spectra)[self.index[window]]
        values[self.index[window] < 0] = np.nan
        return values


def on_grid(spectra: np.ndarray, x: np.ndarray, y: np.ndarray) -> Gridded | np.ndarray:
    """A cube whose columns follow rising x, and rows rising y; or the spectra, if there is none."""
    rows, columns = _steps(y), _steps(x)
    if rows is None or columns is None:
        return spectra
    shape = int(rows.max()) + 1, int(columns.max()) + 1
    if len(spectra) <= max(LEAST_FILLED * shape[0] * shape[1], *shape):
        return spectra
    index = np.full(shape, -1)
    index[rows, columns] = np.arange(len(spectra))
    return Gridded(spectra, index) if (index >= 0).sum() == len(spectra) else spectra


def _steps(positions: np.ndarray) -> np.ndarray | None:
    """How many even steps each position is from the least. A stage repeats one only nearly."""
    levels, which = np.unique(positions, return_inverse=True)
    if len(levels) < 2 or not np.isfinite(levels).all():
        return None
    gaps = np.diff(levels)
    counts = gaps / np.quantile(gaps[gaps > gaps.max() / 10], 0.5, method="lower")
    if np.abs(counts - counts.round()).max() > 0.2:
        return None
    return np.cumsum([0, *counts.round()]).astype(int)[which]
