"""Choose the pixels whose labels would settle the most doubt."""

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.auto.ground import Ground
from cubefold.auto.views import WIDTHS
from cubefold.graphs.affinity import squared_distances
from cubefold.stages.nearest import NearestRule

CANDIDATES = 1500
ALIKE, ALIKE_AT_FIRST = 0.03, 0.95
"""The share of pairs of candidates that are alike, which sets the width of the likeness."""

LEAST_DOUBT = 1e-6

EDGE, ON_AN_EDGE = 4, 0.7
"""The cost of step that marks an edge, and how much a place there is worth: it is hard to name."""


def choose_places(
    ground: Ground, allowed: np.ndarray, doubt: np.ndarray, known: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Greedy facility location: each choice is like the most doubt that no other is like.

    Parameters
    ----------
    allowed, known : row-major indices of the pixels to choose from, and of those with labels
    doubt : array with a value from 0 to 1 for each of ``allowed``
    count : int, at most the number allowed

    Returns
    -------
    places : row-major indices, best first
    gains : the share of all the doubt that each adds to what is covered
    """
    candidates, weights = _sample_by_doubt(allowed, doubt + LEAST_DOUBT, count)
    # The first labels should find every material; later ones, the fields that are in doubt.
    width, share = (WIDTHS[-1], ALIKE) if len(known) else (WIDTHS[0], ALIKE_AT_FIRST)
    image = ground.smoothed[width].reshape(ground.present.size, -1)
    features = image[candidates].astype(np.float64)
    squares = squared_distances(features @ features.T)
    apart = squares[squares > 0]
    unit = np.quantile(apart[evenly(len(apart), 20_011)], share) if len(apart) else 1
    likeness = _likeness(squares, unit)
    covered = np.zeros(len(candidates), np.float32)
    if len(known):
        labelled = image[known[evenly(len(known), CANDIDATES)]].astype(np.float64)
        nearest = labelled[NearestRule(labelled, np.arange(len(labelled))).decide(features)]
        covered = _likeness(np.square(features - nearest).sum(axis=1), unit)

    worth = np.where(_dearest_step(ground, candidates) > EDGE, ON_AN_EDGE, 1)
    chosen: list[int] = []
    gains = []
    for _ in range(count):
        gain = worth * (np.maximum(likeness - covered, 0) @ weights)
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
        gains.append(gain.max())
        covered = np.maximum(covered, likeness[chosen[-1]])
    return candidates[chosen], np.array(gains)


def _dearest_step(ground: Ground, flat: np.ndarray) -> np.ndarray:
    """The highest cost of a step from each of these pixels to a neighbour."""
    rows, columns = np.divmod(flat, ground.present.shape[1])
    dearest = np.zeros(len(flat), np.float32)
    for costs, along, across in zip(ground.costs, (rows, columns), (columns, rows), strict=True):
        for step in (along - 1, along) if len(costs) else ():
            dearest = np.maximum(dearest, costs[step.clip(0, len(costs) - 1), across])
    return dearest


def _sample_by_doubt(
    allowed: np.ndarray, doubt: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """At least ``count`` distinct pixels, and the share of the doubt that each stands for."""
    running = np.cumsum(doubt, dtype=np.float64)
    # Steps of the golden ratio within equal parts never fall into step with the rows.
    marks = (np.arange(CANDIDATES) + np.arange(1, CANDIDATES + 1) * 0.618034 % 1) / CANDIDATES
    drawn = np.searchsorted(running, marks * running[-1])
    distinct = np.union1d(drawn, evenly(len(allowed), count))
    hits = np.bincount(np.searchsorted(distinct, drawn), minlength=len(distinct))
    return allowed[distinct], (hits / CANDIDATES).astype(np.float32)


def _likeness(squares: np.ndarray, unit: float) -> np.ndarray:
    return np.exp(-np.minimum(squares / unit, 50)).astype(np.float32)
