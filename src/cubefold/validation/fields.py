"""The geometry of splits: fields, buffers, and how to set a class's training ground aside."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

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


def find_fields(places: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Number the connected regions of one label. Pixels that meet at a corner are connected."""
    index = np.full(places.max(axis=0) + 2, -1, np.int32)
    index[places[:, 0], places[:, 1]] = np.arange(len(places))
    links = []
    for down, across in ((0, 1), (1, -1), (1, 0), (1, 1)):
        other = index[places[:, 0] + down, places[:, 1] + across]
        own = np.flatnonzero((other >= 0) & (labels[other] == labels))
        links.append([own, other[own]])
    starts, ends = np.hstack(links)
    graph = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(len(places),) * 2)
    return connected_components(graph, directed=False)[1]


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
