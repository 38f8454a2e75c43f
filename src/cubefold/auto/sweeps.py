"""Smoothing and shortest paths that respect a scene's edges, in time linear in its pixels."""

from typing import NamedTuple

import numpy as np
from numba import njit

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import evenly
from cubefold.arrays.threads import thread_map
from cubefold.stages.window_filter import separable_filter

FLAT_STEP = 0.05
"""The cost of a step between equal pixels, so that distance counts even on flat ground."""

WALL = 1e6
"""The cost of a step to a pixel with no data, and the length of a path that does not exist."""

ROUGH, LOCALITY = 1.5, 15
"""The most that the typical step in a window of this many pixels counts for, in usual steps."""

ROUNDS = 2
"""How often paths are swept in all four directions. More rounds find more winding paths."""


class Steps(NamedTuple):
    """A number for each step between neighbours.

    Attributes
    ----------
    down : array of shape (rows − 1, columns)
    right : array of shape (columns − 1, rows), which is ``down`` for the transposed image
    """

    down: np.ndarray
    right: np.ndarray


def step_costs(
    image: np.ndarray, weights: np.ndarray, present: np.ndarray, unit: float | None = None
) -> Steps:
    """The cube of the distance between neighbours, in units of its median.

    Parameters
    ----------
    image : finite array of shape (rows, columns, features)
    weights : how much each feature's squared difference counts
    present : which pixels have data
    unit : that median, if the image is a part of a scene
    """
    lengths = [_step_lengths(image, weights), _step_lengths(image.swapaxes(0, 1), weights)]
    real = [each[1:] & each[:-1] for each in (present, present.T)]
    # Steps of 0 come from padding or enlarging, and say nothing about the scene's texture.
    if unit is None:
        usual = np.concatenate([d[keep & (d > 0)] for d, keep in zip(lengths, real, strict=True)])
        unit = float(np.median(usual[evenly(len(usual), 100_003)])) if len(usual) else 1
    costs = []
    for length, keep in zip(lengths, real, strict=True):
        length = np.where(keep, length / unit, 1).astype(np.float32)
        # Where glass or water fills most of a scene, the rest would otherwise be all edges.
        typical = np.exp(_local_mean(np.log(np.maximum(length, 0.1))))
        length = np.minimum(length / np.maximum(typical / ROUGH, 1), np.float32(np.cbrt(WALL)))
        # An edge goes on sideways and noise does not, so the steps on each side have a say.
        beside = np.pad(length, ((0, 0), (1, 1)), "edge")
        length = (beside[:, :-2] + 4 * length + beside[:, 2:]) / 6
        costs.append(np.where(keep, FLAT_STEP + length * length * length, np.float32(WALL)))
    return Steps(*costs)


def smooth(image: np.ndarray, costs: Steps, width: float, n_jobs: int | None = None) -> None:
    """Blur a (rows, columns, features) image in place, over paths that cost about ``width``.

    This is two passes of Gastal and Oliveira's (2011) recursive domain-transform filter.
    """
    for share in (2, 1):
        rate = np.float32(-np.sqrt(10) / (share * width))
        # The floor keeps products clear of subnormal numbers, which are slow.
        pulls = (np.exp(np.maximum(rate * cost, -30)) for cost in costs)
        _sweep(image, Steps(*pulls), True, n_jobs)


def path_lengths(
    seeds: np.ndarray, n_classes: int, costs: Steps, n_jobs: int | None = None
) -> np.ndarray:
    """The cost of the cheapest path from each pixel to each class, among paths of few turns.

    ``seeds`` has shape (rows, columns, ...): classes from 0, and −1 elsewhere. The result has
    shape (rows, columns, ..., classes). Several sets of seeds cost little more than one.
    """
    lengths = np.full((*seeds.shape, n_classes), WALL, np.float32)
    places = np.nonzero(seeds >= 0)
    lengths[(*places, seeds[places])] = 0
    for _ in range(ROUNDS):
        _sweep(lengths.reshape(*seeds.shape[:2], -1), costs, False, n_jobs)
    return lengths


def _local_mean(values: np.ndarray) -> np.ndarray:
    box = np.full((1, LOCALITY), 1 / LOCALITY)
    return separable_filter(values[..., None], box, box)[:, :, 0, 0, 0] if values.size else values


def _sweep(image: np.ndarray, steps: Steps, blends: bool, n_jobs: int | None) -> None:
    """Update each pixel from the one before it: rightwards, leftwards, down and up."""
    rows, columns, depth = image.shape
    pixels, down, right = image.reshape(-1, depth), *(np.ascontiguousarray(s) for s in steps)

    def along_rows(some: slice) -> None:
        _sweep_lines(pixels, right, some.start, some.stop, columns, 1, blends)

    def along_columns(some: slice) -> None:
        _sweep_lines(pixels, down, some.start, some.stop, 1, columns, blends)

    n_jobs = n_jobs if image.nbytes > 4 * CACHE_BYTES else 1
    thread_map(along_rows, blocks(rows, 1, 16), n_jobs)
    thread_map(along_columns, blocks(columns, image[:, 0].nbytes, 2 * CACHE_BYTES), n_jobs)


# Each step needs the one before it, so NumPy would take five times as long, on one core.
@njit(nogil=True, cache=True, fastmath=True)
def _sweep_lines(
    pixels: np.ndarray,
    steps: np.ndarray,
    first: int,
    last: int,
    across: int,
    along: int,
    blends: bool,
) -> None:
    """There and back along some lines, whose pixels lie ``along`` apart and they ``across``."""
    count = len(steps)
    for turn in range(2 * count):
        step = turn if turn < count else 2 * count - 1 - turn
        source, target = (step, step + 1) if turn < count else (step + 1, step)
        for line in range(first, last):
            previous, own = (
                pixels[line * across + source * along],
                pixels[line * across + target * along],
            )
            value = steps[step, line]
            if blends:
                for k in range(len(own)):
                    own[k] += value * (previous[k] - own[k])
            else:
                for k in range(len(own)):
                    own[k] = min(own[k], previous[k] + value)


def _step_lengths(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    squares = np.empty((len(image) - 1, image.shape[1]), np.float32)
    for block in blocks(len(squares), image[0].nbytes, CACHE_BYTES):
        squares[block] = np.square(image[1:][block] - image[block]) @ weights.astype(image.dtype)
    return np.sqrt(squares)
