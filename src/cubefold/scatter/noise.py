"""A scene's noise, from the differences between adjacent pixels."""

from collections.abc import Iterator, Sequence

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import evenly
from cubefold.data.scene import Scene
from cubefold.scatter.moments import pooled_moments
from cubefold.stages.protocol import have_data

ENOUGH_PAIRS = 50_000
"""Of more pairs than about this, evenly spaced strips are enough to estimate the noise."""


def noise_covariance(scenes: Sequence[Scene]) -> tuple[np.ndarray, int]:
    """Half the covariance of each pixel's difference from the one below and to its right.

    Also returns the number of pairs that had data. A diagonal step crosses stripes that run
    either way.
    """
    strips = [
        (each, rows) for each in scenes for rows in _strips(each, ENOUGH_PAIRS // len(scenes))
    ]
    pairs = sum((rows.stop - rows.start) * scene.shape[1] for scene, rows in strips)
    count, _, scatter = pooled_moments(_differences, strips, pairs, scenes[0].shape[2])
    return scatter / (2 * max(1, count - 1)), count


def _differences(strip: tuple[Scene, slice]) -> Iterator[np.ndarray]:
    scene, rows = strip
    values = scene.read(slice(rows.start, rows.stop + 1))
    upper, lower = values[:-1, :-1], values[1:, 1:]
    for lines in blocks(len(upper), 8 * values[0].size, CACHE_BYTES):
        with np.errstate(invalid="ignore"):
            differences = (upper[lines] - lower[lines]).astype(np.float64, order="C", copy=False)
        differences = differences.reshape(-1, scene.shape[2])
        usable = have_data(differences)
        yield differences if usable.all() else differences[usable]


def _strips(scene: Scene, n_pairs: int) -> list[slice]:
    height, width, bands = scene.shape
    lines = max(1, min(2 * CACHE_BYTES // (width * bands * 4), n_pairs // (16 * width)))
    strips = blocks(height - 1, 1, lines)
    return [strips[index] for index in evenly(len(strips), max(4, n_pairs // (lines * width)))]
