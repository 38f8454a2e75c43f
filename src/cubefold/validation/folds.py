"""Deal samples into folds, so that those which vouch for each other are held out together."""

import numpy as np

FOLDS = 5
NEVER = -1
"""The fold of a sample that cannot be held out, as its class would be left untrained."""


def deal_folds(
    labels: np.ndarray,
    groups: np.ndarray | None = None,
    count: int = FOLDS,
    rng: np.random.Generator | None = None,
) -> np.ndarray:
    """The fold of each sample. Each class's groups are dealt round, in order or shuffled.

    A group is whatever must stay together: a stroke, a scene, a patient. By default it is a sample.
    """
    _, first_rows, groups = np.unique(
        np.arange(len(labels)) if groups is None else groups, return_index=True, return_inverse=True
    )
    order = np.argsort(first_rows) if rng is None else rng.permutation(len(first_rows))
    order = order[np.argsort(labels[first_rows[order]], kind="stable")]
    folds = (np.argsort(order) % count)[groups]
    for held in held_out(folds):
        orphans = ~np.isin(labels, labels[~held])
        folds[np.isin(groups, groups[orphans])] = NEVER
    return folds


def held_out(folds: np.ndarray) -> list[np.ndarray]:
    """A mask of each fold's samples."""
    return [folds == fold for fold in np.unique(folds[folds != NEVER])]


def halve_lone_groups(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Groups of one class each, in which a class that has only one has it cut in two.

    The halves go by the order of the rows, so pixels should come in ``Pixels.order()``.
    """
    halved = np.empty(len(labels), np.int64)
    for number, label in enumerate(np.unique(labels)):
        members = np.flatnonzero(labels == label)
        own = np.unique(groups[members], return_inverse=True)[1]
        halves = 2 * np.arange(len(members)) // len(members)
        halved[members] = number * len(labels) + (own if own.any() else halves)
    return halved


def group_weights(groups: np.ndarray) -> np.ndarray:
    """How much each pixel counts as evidence: a stroke of n pixels counts as √n."""
    return np.bincount(groups)[groups] ** -0.5
