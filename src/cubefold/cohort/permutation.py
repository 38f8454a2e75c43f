"""Could diagnoses that were dealt out to the patients at random have been told apart as well?"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from cubefold.arrays.blocks import blocks

RIDGE = 0.01

Scores = Callable[[np.ndarray], np.ndarray]
"""From memberships of shape (arrangements, patients, diagnoses) to scores from 0 to 1 for them."""


@dataclass(frozen=True)
class Permutation:
    """The outcome of :func:`permutation_test`.

    Attributes
    ----------
    p : how often an arrangement of the diagnoses does at least as well as the true one
    smallest_p : the best p that any of the arrangements tried would have got
    arrangements : how many were tried, the true one included
    exact : whether those are all that there are
    """

    p: float
    smallest_p: float
    arrangements: int
    exact: bool


def left_out_scores(patients: Sequence[np.ndarray]) -> Scores:
    """A linear discriminant of the patients' means, refitted without each patient in turn.

    Its metric is the other patients' total scatter, which no relabelling changes, so refitting
    it is one matrix product. ``patients`` has an array of shape (n, features) for each.
    """
    means = np.array([rows.mean(axis=0) for rows in patients])

    def scatter(patient: int) -> np.ndarray:
        departures = patients[patient] - means[patient]
        return departures.T @ departures / len(departures)

    everyone = range(len(patients))
    total = sum(map(scatter, everyone))
    likeness = np.zeros((len(patients), len(patients)))
    for held in everyone:
        kept = np.arange(len(patients)) != held
        centred = means - means[kept].mean(axis=0)
        metric = centred[kept].T @ centred[kept] + total - scatter(held)
        metric += (RIDGE * np.trace(metric) / len(metric) or 1) * np.eye(len(metric))
        row = centred[kept] @ np.linalg.solve(metric, centred[held])
        likeness[held, kept] = (1 + row / (np.abs(row).max() or 1)) / 2

    def scores(members: np.ndarray) -> np.ndarray:
        # A mean, so that a diagnosis's size, which betrays who was left out, is no head start.
        return likeness @ members / np.maximum(members.sum(axis=1, keepdims=True) - members, 1)

    return scores


def permutation_test(
    models: Sequence[Scores],
    labels: np.ndarray,
    count: int,
    rng: np.random.Generator,
    strata: np.ndarray | None = None,
) -> Permutation:
    """Score ``count`` shuffles of the labels, or every arrangement if there are no more.

    The statistic is the balanced accuracy over patients, with ties broken by the mean margin.
    Of several ``models`` each arrangement takes its best, so that choosing is part of the test.
    The true labels, which count from 0, go through the very same steps as the shuffled ones; so
    the test is valid although leaving one out scores below chance where there is no signal.
    Labels are exchanged only within ``strata``, such as batches.
    """
    sizes = np.bincount(labels)
    strata = np.zeros_like(labels) if strata is None else strata
    groups = [np.flatnonzero(strata == each) for each in np.unique(strata)]
    total = math.prod(_count_arrangements(labels[group]) for group in groups)
    exact = total <= count + 1
    others = np.tile(labels, (total if exact else count, 1))
    if exact:
        ways = product(*(_arrangements(labels[group]) for group in groups))
        others[:, np.concatenate(groups)] = [np.concatenate(way) for way in ways]
    else:
        for group in groups:
            others[:, group] = rng.permuted(others[:, group], axis=1)
    arranged = np.vstack([labels, others])
    statistics = np.empty(len(arranged))
    for block in blocks(len(arranged), 64 * len(labels) * len(sizes)):
        members = arranged[block, :, None] == np.arange(len(sizes))
        scores = np.array([model(members.astype(float)) for model in models])
        margins = (scores * members).sum(axis=3) - np.where(members, 0, scores).max(axis=3)
        merit = (margins > 1e-9) + margins / len(labels) ** 2
        statistics[block] = (merit / sizes[arranged[block]]).sum(axis=2).max(axis=0)
    tried = statistics[1:] if exact else statistics
    p, smallest = (float((tried >= bar - 1e-12).mean()) for bar in (statistics[0], tried.max()))
    return Permutation(p, smallest, len(tried), exact)


def _count_arrangements(labels: np.ndarray) -> int:
    return math.factorial(len(labels)) // math.prod(map(math.factorial, np.bincount(labels)))


def _arrangements(labels: np.ndarray) -> Iterator[np.ndarray]:
    rest = labels[labels != labels[0]]
    for places in combinations(range(len(labels)), len(rest)):
        for inner in _arrangements(rest) if len(rest) else [rest]:
            arrangement = np.full(len(labels), labels[0])
            arrangement[list(places)] = inner
            yield arrangement
