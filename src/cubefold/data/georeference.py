"""Where a scene lies on the ground."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


@dataclass(frozen=True)
class Georeference:
    """An affine map from pixel corners to map coordinates.

    With ``transform = (a, b, c, d, e, f)``, the top-left corner of a pixel lies at
    ``x = a·column + b·row + c`` and ``y = d·column + e·row + f``, as in rasterio.
    ``crs`` is WKT or an authority code such as ``"EPSG:32616"``; None when unknown.

    Attributes
    ----------
    control_points : tuple of (column, row, x, y)
        For a scene that is not on a grid. ``transform`` is then only their best fit.
    start : (x, y), optional
        ENVI's place of a subset's first pixel in the whole image, counted from 1.
    """

    transform: tuple[float, float, float, float, float, float]
    crs: str | None = None
    control_points: tuple[tuple[float, ...], ...] = ()
    start: tuple[float, float] | None = None

    @classmethod
    def from_control_points(cls, points: ArrayLike, crs: str | None) -> Georeference | None:
        """From rows of (column, row, x, y); None if they do not span an area."""
        table = np.reshape(np.asarray(points, np.float64), (-1, 4))
        table = table[np.isfinite(table).all(axis=1)]
        pixels = np.column_stack([table[:, :2], np.ones(len(table))])
        fit, _, rank, _ = np.linalg.lstsq(pixels, table[:, 2:])
        if rank < 3 or np.linalg.matrix_rank(table[:, 2:] - table[0, 2:]) < 2:
            return None
        a, b, c, d, e, f = fit.T.ravel().tolist()
        return cls((a, b, c, d, e, f), crs, tuple(map(tuple, table.tolist())))

    @property
    def misfit(self) -> float:
        """How far ``transform`` misses a control point at most, in pixels."""
        table = np.reshape(self.control_points, (-1, 4))
        gaps = self._on_grid(table[:, 2:]) - table[:, :2]
        return float(np.linalg.norm(gaps, axis=1).max(initial=0))

    @property
    def is_bent(self) -> bool:
        """Whether ``transform`` alone would put a control point in another pixel."""
        return self.misfit > 0.5

    def to_map(self, pixels: np.ndarray) -> np.ndarray:
        """Fractional columns and rows, of shape (n, 2), as map coordinates."""
        grid = np.reshape(self.transform, (2, 3))
        if self.is_bent:
            table = np.array(self.control_points)
            pixels = _spline(table[:, :2], self._on_grid(table[:, 2:]))(pixels)
        return pixels @ grid[:, :2].T + grid[:, 2]

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Map coordinates, of shape (n, 2), as fractional columns and rows."""
        if not self.is_bent:
            return self._on_grid(points)
        table = np.array(self.control_points)
        ends = table[:, :2], self._on_grid(table[:, 2:])
        there, back = _spline(*ends), _spline(*ends[::-1])
        pixels = first = back(self._on_grid(points))
        for _ in range(4):  # the two splines undo each other only at the control points
            pixels = pixels + first - back(there(pixels))
        return pixels

    def _on_grid(self, points: np.ndarray) -> np.ndarray:
        grid = np.reshape(self.transform, (2, 3))
        return (points - grid[:, 2]) @ np.linalg.pinv(grid[:, :2]).T

    def __bool__(self) -> bool:
        """Whether it has map coordinates, which a subset's ``start`` alone does not give."""
        return self.start is None or self.transform != IDENTITY or self.crs is not None


def _spline(sources: np.ndarray, targets: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The thin-plate spline that takes each source to its target, and NaN to NaN."""
    from scipy.interpolate import RBFInterpolator

    sources, distinct = np.unique(sources, axis=0, return_index=True)
    nearby = 100 if len(sources) > 1000 else None
    spline = RBFInterpolator(sources, targets[distinct], neighbors=nearby)
    return lambda points: np.where(np.isnan(points), np.nan, spline(np.nan_to_num(points)))
