"""Fit the members of the ensemble. Samples are sorted by class, and classes count from 0."""

from typing import NamedTuple

import numpy as np

from cubefold.arrays.order import cap_classes, class_blocks, evenly, fair_share
from cubefold.scatter.within import within_class_whitening
from cubefold.stages.ensemble import (
    LEAST_SQUARE,
    DiscriminantMember,
    KernelMember,
    Measure,
    Member,
    View,
    kernel,
)

NEARBY_SAMPLES = 20
"""How many independent labels the differences between nearby pixels count as."""

SHRINKAGE = 0.05
"""Of a covariance that nearby pixels have topped up, towards its diagonal."""

RIDGE = 0.03
GAIN = 2
"""Brings the regression's scores to about the range of the others."""

KERNEL_SAMPLES, REFERENCES, REFERENCES_A_CLASS = 1000, 600, 32
"""The most labels that a kernel learns from, and that it compares each pixel with."""


STROKE = 4
"""How many references a stroke gives, on average."""


class Recipe(NamedTuple):
    """A member before it is fitted.

    Attributes
    ----------
    kind : "discriminant"; "kernel", in units of the spread within classes; or "standard kernel"
    prior : the weight of each of its scores, until held-out labels show otherwise
    novelty : how much its distance to the nearest class counts in a sample's novelty
    nearby : for a discriminant, differences between nearby pixels in the view
    """

    view: View
    kind: str
    prior: tuple[float, ...]
    novelty: float = 0
    nearby: np.ndarray | None = None

    def fit(self, values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Member:
        """``weights`` says how many independent samples each one counts as."""
        if self.kind == "discriminant":
            return _discriminant(self, values.astype(np.float64), labels, weights)
        return _kernel(self, values, labels, weights)


def thin_classes(sorted_labels: np.ndarray, at_most: int) -> np.ndarray:
    """Rows that leave about ``at_most`` in all, by thinning the largest classes evenly."""
    if len(sorted_labels) <= at_most:
        return np.arange(len(sorted_labels))
    cap = max(fair_share(np.bincount(sorted_labels), at_most), 4)
    return cap_classes(np.arange(len(sorted_labels)), sorted_labels, cap)


def _discriminant(
    recipe: Recipe, values: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> DiscriminantMember:
    means = np.array([np.average(values[own], 0, weights[own]) for own in class_blocks(labels)])
    centre = means.mean(axis=0)
    # The covariance within classes is rows.T @ rows.
    rows = (values - means[labels]) * np.sqrt(weights / weights.sum())[:, None]
    if recipe.nearby is not None:
        share = NEARBY_SAMPLES / (NEARBY_SAMPLES + max(weights.sum() - len(means), 0))
        rows = np.vstack([np.sqrt(1 - share) * rows, np.sqrt(share) * recipe.nearby])
    spread = np.sqrt(np.square(rows).sum(axis=0))
    # A band may never vary, and one sample a class has no spread at all.
    least = max(
        1e-2 * spread.mean() * (recipe.nearby is None), 1e-4 * np.abs(means - centre).mean()
    )
    spread = np.maximum(spread, least or 1)
    rows /= spread
    is_wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if is_wide else rows.T @ rows
    shrinkage = _ledoit_wolf(rows, gram) if recipe.nearby is None else SHRINKAGE
    system = (1 - shrinkage) * gram + shrinkage * np.eye(len(gram))
    targets = ((means - centre) / spread).T
    if is_wide:  # by Woodbury's identity
        inner = (1 - shrinkage) * rows.T @ np.linalg.solve(system, rows @ targets)
        directions = (targets - inner) / shrinkage
    else:
        directions = np.linalg.solve(system, targets)
    squares, turn = np.linalg.eigh(targets.T @ directions)
    kept = squares > 1e-9 * squares[-1]
    axes = directions @ turn[:, kept] / np.sqrt(squares[kept]) / spread[:, None]
    return DiscriminantMember(recipe.view, centre, axes, (means - centre) @ axes)


def _ledoit_wolf(rows: np.ndarray, gram: np.ndarray) -> float:
    """Their shrinkage of ``rows.T @ rows``, whose norm and trace are those of ``gram``."""
    norm = np.square(gram).sum()
    noise = np.square(np.square(rows).sum(axis=1)).sum() - norm / len(rows)
    structure = norm - np.trace(gram) ** 2 / rows.shape[1]
    return float(np.clip(noise / structure, 1e-4, 1)) if min(noise, structure) > 1e-12 else 1.0


def _kernel(
    recipe: Recipe, values: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> KernelMember:
    rows, count = thin_classes(labels, KERNEL_SAMPLES), labels[-1] + 1
    values, labels = values[rows], labels[rows]
    centre = np.median(values, axis=0)
    if recipe.kind == "kernel":
        whitening = within_class_whitening(values, labels)
    else:
        spread = values.std(axis=0, dtype=np.float64)
        whitening = np.diag(1 / np.where(spread > 0, spread, np.inf))
    points = ((values - centre) @ whitening).astype(np.float32)
    # The pixels of one stroke are much alike, so a few of them stand for it.
    strokes = int(np.square(weights).sum().round())
    chosen = thin_classes(labels, min(REFERENCES, REFERENCES_A_CLASS * count, STROKE * strokes))
    distances = np.sqrt(Measure.of(centre, whitening, points[chosen], LEAST_SQUARE)(values))
    width = float(np.median(distances[:, evenly(len(points), 97)]))
    likeness = kernel(distances, width).astype(np.float64)
    targets, balance = np.eye(count)[labels] - 1 / count, len(labels) / count / np.bincount(labels)
    if len(chosen) == len(labels):
        system = likeness + np.diag(RIDGE / balance[labels])
    else:  # Nyström: every label is fitted, by the references alone
        own = likeness[:, chosen] + RIDGE * np.eye(len(chosen))
        likeness *= (root := np.sqrt(balance[labels]))
        system, targets = likeness @ likeness.T + RIDGE * own, likeness @ (root[:, None] * targets)
    coefficients = (GAIN * np.linalg.solve(system, targets).T).astype(np.float32)
    starts = tuple(own.start for own in class_blocks(labels[chosen]))
    return KernelMember(recipe.view, centre, whitening, points[chosen], starts, width, coefficients)
