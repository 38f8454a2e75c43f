"""Hold labels out a patch at a time, since the pixels of one stroke vouch for each other."""

import numpy as np

from cubefold.data.pixels import Pixels

FOLDS = 5
NEVER = -1
"""The fold of a class's only pixel, which cannot be held out."""


def find_patches(pixels: Pixels, labels: np.ndarray) -> np.ndarray:
    """A number for each labelled pixel, shared by those of one class that touch."""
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


def deal_folds(patches: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Deal each class's patches out to the folds, so that no fold takes a whole class.

    A class with one patch is cut in two, so the rows should come in ``Pixels.order()``.
    """
    folds, dealt = np.full(len(labels), NEVER), 0
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        _, units = np.unique(patches[members], return_inverse=True)
        if not units.any():
            units = 2 * np.arange(len(members)) // len(members)
        if units.any():
            folds[members] = (units + dealt) % FOLDS
            dealt += units.max() + 1
    return folds


def patch_weights(patches: np.ndarray) -> np.ndarray:
    """How much each pixel counts as evidence: a patch of n pixels counts as √n."""
    return np.bincount(patches)[patches] ** -0.5
