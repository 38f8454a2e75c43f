"""The geometry of splits: fields, buffers, and how to set a class's training ground aside."""

from typing import Any

import numpy as np

from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError

LARGEST_POOL = 0.85
"""Whole fields are set aside for training only if they hold at most this share of a class."""


def positions(pixels: Any, window: int) -> np.ndarray:
    """Rows and columns, of shape (n, 2), with several scenes laid out well apart."""
    if not isinstance(pixels, Pixels):
        raise CubefoldError(
            "This split needs each pixel's position, and plain spectra have none. "
            "Pass the Pixels from scene.labelled_pixels(labels)."
        )
    tops = np.cumsum([0, *(scene.shape[0] + window + 1 for scene in pixels.scenes)])
    return np.column_stack([pixels.rows + tops[pixels.scene_index], pixels.columns])


def touched(places: np.ndarray, train: np.ndarray, window: int) -> np.ndarray:
    """Whether each place's window shares a pixel with the window of one of ``places[train]``."""
    covered = np.zeros(places.max(axis=0) + 1, bool)
    corners = np.maximum(places[train] - window + 1, 0), places[train] + window
    for top, left, bottom, right in np.hstack(corners).tolist():
        covered[top:bottom, left:right] = True
    return covered[places[:, 0], places[:, 1]]


def find_fields(pixels: Pixels, labels: np.ndarray) -> np.ndarray:
    """Number the fields or strokes: pixels of one class that touch, if only at a corner."""
    width, height = int(pixels.columns.max()) + 2, int(pixels.rows.max()) + 2
    places = (pixels.scene_index.astype(np.int64) * height + pixels.rows) * width + pixels.columns
    order = np.argsort(places)
    places, classes, links = places[order], labels[order], []
    for step in (0, 1, width - 1, width, width + 1):
        found = np.minimum(np.searchsorted(places, places + step), len(places) - 1)
        touch = (places[found] == places + step) & (classes[found] == classes)
        links.append((order[touch], order[found[touch]]))
    return _join(np.concatenate(links, axis=1), len(places))


def _join(links: np.ndarray, count: int) -> np.ndarray:
    """Connected components, by union-find. Importing SciPy's would double a run of ``classify``."""
    roots = np.arange(count)
    while links.size:
        np.minimum.at(roots, np.maximum(*links), np.minimum(*links))
        while ((higher := roots[roots]) != roots).any():
            roots = higher
        links = roots[links]
        links = links.compress(links[0] != links[1], axis=1)
    return np.cumsum(roots == np.arange(count))[roots] - 1


def training_ground(
    depths: np.ndarray, fields: np.ndarray, wanted: int, buffer: float, tight: bool
) -> np.ndarray:
    """The pixels of one class that training may draw on: those on one side of the scene.

    They are whole fields where that leaves enough on both sides; else a line cuts the class.

    Parameters
    ----------
    depths : how far each pixel lies along the direction of the split
    wanted : the least number of pixels to set aside
    buffer : how far along that direction a training window reaches test windows
    tight : set aside as few as will do, rather than about half
    """
    _, fields, sizes = np.unique(fields, return_inverse=True, return_counts=True)
    order = np.argsort(np.bincount(fields, depths) / sizes, kind="stable")
    totals = np.cumsum(sizes[order])
    usable = np.flatnonzero((totals >= wanted) & (totals <= LARGEST_POOL * len(depths)))
    if usable.size:
        last = usable[0 if tight else np.argmin(np.abs(totals[usable] - len(depths) / 2))]
        return np.flatnonzero(np.isin(fields, order[: last + 1]))
    order = np.argsort(depths, kind="stable")
    beyond = len(depths) - np.searchsorted(depths[order], depths[order] + buffer)
    balanced = np.count_nonzero(beyond > np.arange(len(depths)))
    return order[: wanted if tight else max(wanted, balanced)]
