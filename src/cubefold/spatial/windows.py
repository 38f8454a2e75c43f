"""The windows around training pixels, a batch at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cubefold.arrays.blocks import BATCH_BYTES, CACHE_BYTES, blocks
from cubefold.arrays.heat import heat_weights
from cubefold.arrays.order import evenly
from cubefold.arrays.scale import typical_peak
from cubefold.data.pixels import Pixels, mirrored
from cubefold.stages.weighted_mean import WeightedMean

PIXELS_FOR_WIDTH = 200


def window_scatter(pixels: Pixels, window: int) -> np.ndarray:
    """Σ_i Σ_k v_ik (x_i − x_ik)(x_i − x_ik)ᵀ, with heat weights v that sum to 1 in each window."""
    bands = pixels.shape[1]
    scatter = np.zeros((bands, bands))
    for batch in _window_batches(pixels, window):
        differences, distances = _centre_differences(batch)
        weights = heat_weights(distances)
        differences *= np.sqrt(weights / weights.sum(axis=1, keepdims=True))[..., None]
        flat = differences.reshape(-1, bands)
        scatter += flat.T @ flat
    return scatter


def learn_weighted_mean(pixels: Pixels, window: int) -> WeightedMean:
    """A filter whose width is the median distance from a pixel to the others in its window."""
    some = pixels[evenly(len(pixels), PIXELS_FOR_WIDTH)]
    distances = np.concatenate(
        [_centre_differences(batch)[1] for batch in _window_batches(some, window)]
    )
    distances = distances[np.isfinite(distances) & (distances > 0)]
    spectra = np.asarray(some, np.float64)
    # Flat windows show no noise, so whatever differs is an edge.
    width = np.median(distances) if len(distances) else typical_peak(spectra) / 100
    return WeightedMean(int(window), float(width), np.median(spectra, axis=0))


def filter_at(pixels: Pixels, smooth: WeightedMean) -> np.ndarray:
    """The filter's result at some pixels, from their windows alone: shape (n, features)."""
    batches = _window_batches(pixels, smooth.window)
    return np.concatenate([smooth.inside(batch)[:, 0, 0] for batch in batches])


def window_means(pixels: Pixels, window: int) -> np.ndarray:
    """Each pixel's window, summed up as its weighted mean spectrum: shape (n, bands)."""
    return filter_at(pixels, learn_weighted_mean(pixels, window))


def spatial_affinity(pixels: Pixels, others: np.ndarray, width: float) -> np.ndarray:
    """exp(−p² / (2 width²)) for the rows ``others[i]``, p pixels from row i; 0 across scenes."""
    down, across, scenes = (
        each[others].astype(np.float64) - each[:, None]
        for each in (pixels.rows, pixels.columns, pixels.scene_index)
    )
    return np.exp(-(down**2 + across**2) / (2 * width**2)) * (scenes == 0)


def _window_batches(pixels: Pixels, window: int) -> Iterator[np.ndarray]:
    """Arrays of shape (batch, window, window, bands), with scenes mirrored at their borders.

    Unlike in :meth:`Pixels.windows`, a neighbour with no data stays so.
    """
    shape = (window, window, pixels.shape[1])
    window_bytes = 8 * math.prod(shape)
    # A compressed file is best read in few large requests, and the arithmetic done in the cache.
    stored = all(isinstance(scene.source, np.ndarray) for scene in pixels.scenes)
    for request in blocks(len(pixels), window_bytes, 2 * CACHE_BYTES if stored else BATCH_BYTES):
        windows = np.asarray(_neighbours(pixels[request], window)).reshape(-1, *shape)
        for block in blocks(len(windows), window_bytes, 2 * CACHE_BYTES):
            yield windows[block].astype(np.float64, copy=False)


def _centre_differences(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each neighbour less its window's centre, and its distance. With no data: 0 and infinity."""
    differences = windows.reshape(len(windows), -1, windows.shape[-1])
    differences -= differences[:, differences.shape[1] // 2, None].copy()
    distances = np.sqrt(np.vecdot(differences, differences))
    missing = ~np.isfinite(distances)
    differences[missing], distances[missing] = 0, np.inf
    return differences, distances


def _neighbours(pixels: Pixels, window: int) -> Pixels:
    down, across = np.indices((window, window)).reshape(2, -1) - window // 2
    sizes: Any = np.array([scene.shape[:2] for scene in pixels.scenes])[pixels.scene_index]
    return Pixels(
        pixels.scenes,
        mirrored(pixels.rows[:, None] + down, sizes[:, :1]).ravel(),
        mirrored(pixels.columns[:, None] + across, sizes[:, 1:]).ravel(),
        np.repeat(pixels.scene_index, window**2),
    )
