"""Hold labels out, to weigh the members and to learn what their decisions are worth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cubefold.arrays.threads import thread_map
from cubefold.auto.members import Recipe
from cubefold.auto.pooling import pooling_weights
from cubefold.stages.ensemble import Ensemble, Estimate, Member, score
from cubefold.validation.folds import NEVER, group_weights, held_out

UNKNOWN = 0.95
"""The share of the held-out labels whose novelty is below 1."""

LEAST_NOVELTY = 1.2
"""A novelty of 1 is at least this much, in the logarithm of squared distances, above the usual."""

DRIFT = 0.07
"""How far the accuracy on unlabelled ground lies from that on held-out labels, beyond chance."""


class Caution(NamedTuple):
    """How sure an ensemble may be, as in :class:`Ensemble`."""

    sharpness: float
    softening: float

    def within(self, pooled: np.ndarray, known: Labelled, at_most: float) -> Caution:
        """No surer than the held-out labels' pooled scores (classes, tested) bear out.

        They may make it ``at_most`` this many times as sharp.
        """
        scaled = self.sharpness * pooled / (pooled.std(axis=0) + self.softening)
        share = min(float(weigh(scaled[None], known, np.ones(1), 2.0 / at_most**2)[0]), at_most)
        return self._replace(sharpness=self.sharpness * max(share, 0.01))


@dataclass(frozen=True, eq=False)
class Labelled:
    """Samples sorted by class, which count from 0.

    Attributes
    ----------
    groups : whole numbers, shared by samples that vouch for each other
    folds : the fold in which each is held out
    """

    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return group_weights(self.groups)

    @cached_property
    def tested(self) -> np.ndarray:
        return np.flatnonzero(self.folds != NEVER)


def fit_members(
    recipes: Sequence[Recipe], known: Labelled, n_jobs: int | None = None
) -> tuple[tuple[Member, ...], np.ndarray]:
    """The members, and their scores (scores, classes, tested) for labels that they did not see."""
    values = {recipe.view.name: recipe.view(known.features) for recipe in recipes}

    def fit(kept: np.ndarray) -> tuple[Member, ...]:
        rest = known.labels[kept], known.weights[kept]
        return tuple(recipe.fit(values[recipe.view.name][kept], *rest) for recipe in recipes)

    folds = held_out(known.folds)
    members, *others = thread_map(
        fit, [np.ones(len(known.labels), bool), *(~f for f in folds)], n_jobs
    )
    scores = score(members, known.features, np.zeros(2 * len(members), bool))
    for held, without in zip(folds, others, strict=True):
        scores[..., held] = score(without, known.features[held])
    return members, scores[..., known.tested]


def weigh(scores: np.ndarray, known: Labelled, prior: np.ndarray, penalty: float) -> np.ndarray:
    """The weights under which the held-out labels are likeliest, with every class alike."""
    labels, counts = known.labels[known.tested], known.weights[known.tested]
    totals = np.bincount(labels, counts)
    counts = (
        counts * np.minimum(np.median(totals[labels]) / totals[labels], 1)
        if len(labels)
        else counts
    )
    return pooling_weights(scores.T, labels, counts, prior, penalty)


def ensemble_of(
    members: tuple[Member, ...],
    weights: np.ndarray,
    novelty: np.ndarray,
    scores: np.ndarray,
    caution: Caution,
) -> Ensemble:
    """With a novelty that is 0 for the typical held-out label, and 1 for an unusual one."""
    novelty = novelty / novelty.sum() * bool(scores.size)  # or nothing shows what is usual
    usual, unusual = 0.0, 0.0
    if scores.shape[2]:
        usual, unusual = np.quantile(-novelty @ scores.max(axis=1), (0.5, UNKNOWN))
    span = max(unusual - usual, LEAST_NOVELTY)
    return Ensemble(members, weights, novelty / span, float(-usual / span), *caution)


def priors_of(recipes: Sequence[Recipe]) -> tuple[np.ndarray, np.ndarray]:
    """For each score: its weight in the decision, and in the novelty."""
    novelty = [[0] * (len(recipe.prior) - 1) + [recipe.novelty] for recipe in recipes]
    return np.concatenate([recipe.prior for recipe in recipes], dtype=float), np.hstack(novelty)


def expected_accuracy(probabilities: np.ndarray, known: Labelled) -> Estimate | None:
    """The average accuracy and its 90% interval, from the held-out labels' probabilities.

    None unless most classes have labels in several independent places.
    """
    labels, groups = known.labels[known.tested], known.groups[known.tested]
    cells, first, cell = np.unique(
        groups * (known.labels[-1] + 1) + labels, return_index=True, return_inverse=True
    )
    is_right = probabilities.argmax(axis=1) == labels
    right = np.bincount(cell, is_right, len(cells)) / np.bincount(cell)
    counts = np.bincount(labels[first], minlength=known.labels[-1] + 1)
    if (counts > 1).mean() <= 0.5:
        return None
    hits = np.bincount(labels[first], right, len(counts))[counts > 1]
    counts = counts[counts > 1]
    value, shrunk = float(np.mean(hits / counts)), (hits + 0.5) / (counts + 1)
    variance = np.sum(shrunk * (1 - shrunk) / (counts + 1)) / len(counts) ** 2
    margin = 1.645 * float(np.sqrt(variance + DRIFT**2 * 4 * value * (1 - value)))
    return Estimate(value, max(0.0, value - margin), min(1.0, value + margin))


def confusion(probabilities: np.ndarray, known: Labelled) -> np.ndarray:
    """For each class, the share of its held-out labels that was taken for each class."""
    counts = np.zeros((known.labels[-1] + 1,) * 2)
    cells = known.labels[known.tested], probabilities.argmax(axis=1)
    np.add.at(counts, cells, known.weights[known.tested])
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-30)
