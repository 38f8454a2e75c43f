"""The decision of ``auto``: several classifiers on several views, whose scores are pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.device import Array, to_device
from cubefold.stages.protocol import saved_as

LEAST_SQUARE = 0.1
"""Keeps a whitened distance a little above 0, even between equal samples."""


@saved_as("view")
@dataclass(frozen=True, eq=False)
class View:
    """One way to look at a sample: some of its features, perhaps filtered and normalised.

    Attributes
    ----------
    start, stop : which features
    taps : a filter along them, such as a derivative
    origin : what is subtracted before they are brought to unit length; "mean" for their own mean
    basis : array of shape (features, new features), applied last
    """

    name: str
    start: int
    stop: int
    taps: np.ndarray | None = None
    origin: np.ndarray | str | None = None
    basis: np.ndarray | None = None

    def __call__(self, features: np.ndarray) -> np.ndarray:
        values = features[:, self.start : self.stop]
        if self.taps is not None:
            values = sliding_window_view(values, len(self.taps), 1) @ self.taps.astype(values.dtype)
        if self.origin is not None:
            own = isinstance(self.origin, str)
            values = values - (values.mean(1, keepdims=True) if own else _as(self.origin, values))
            lengths = np.sqrt(np.einsum("nf,nf->n", values, values))
            values /= np.where(lengths > 0, lengths, 1)[:, None]
        return values if self.basis is None else values @ _as(self.basis, values)


@saved_as("discriminant_member")
@dataclass(frozen=True, eq=False)
class DiscriminantMember:
    """Scores each class by the distance to its mean, with heavy tails, as Student's t has.

    Far from every class, the scores level off, and leave the decision to other members.
    """

    view: View
    centre: np.ndarray
    axes: np.ndarray
    means: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Scores of shape (1, classes, n), from the view's values; higher is likelier."""
        points = (values - _as(self.centre, values)) @ _as(self.axes, values)
        squares = squared_distances(_as(self.means, values), points, len(self.means))
        return -2 * np.log(squares, out=squares)[None]


@saved_as("kernel_member")
@dataclass(frozen=True, eq=False)
class KernelMember:
    """Two scores from the whitened distances to labelled samples.

    One is a ridge regression of the classes, with the kernel exp(−distance / width). The other is
    −2 log of the distance to each class's nearest reference.

    Attributes
    ----------
    references : whitened samples, sorted by class
    starts : the index of each class's first reference
    coefficients : array of shape (classes, references)
    """

    view: View
    centre: np.ndarray
    whitening: np.ndarray
    references: np.ndarray
    starts: tuple[int, ...]
    width: float
    coefficients: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Scores of shape (2, classes, n), from the view's values; higher is likelier."""
        points = (values - _as(self.centre, values)) @ _as(self.whitening, values)
        distances = squared_distances(self.references, points.astype(np.float32), LEAST_SQUARE)
        np.sqrt(distances, out=distances)
        scores = np.empty((2, len(self.starts), len(points)), np.float32)
        for own, start, stop in zip(scores[1], self.starts, (*self.starts[1:], None), strict=True):
            distances[start:stop].min(axis=0, out=own)
        scores[0] = self.coefficients @ kernel(distances, self.width)
        scores[1] = -2 * np.log(scores[1])
        return scores


Member = DiscriminantMember | KernelMember


@saved_as("estimate")
@dataclass(frozen=True)
class Estimate:
    """A value, and the interval that it should lie in."""

    value: float
    low: float
    high: float


class Assessment(NamedTuple):
    """Probabilities of shape (n, classes), and the novelty of each sample."""

    probabilities: np.ndarray
    novelty: np.ndarray


@saved_as("ensemble")
@dataclass(frozen=True, eq=False)
class Ensemble:
    """The class probabilities are the softmax of a weighted sum of the members' scores.

    Attributes
    ----------
    weights : one for each score of each member
    novelty_weights, novelty_offset
        The novelty is the offset less a weighted sum of each score's highest value. It is 0 for a
        typical held-out label, and 1 at the limit beyond which a sample counts as unknown.
    sharpness : the factor on the pooled scores of a typical sample, which falls with its novelty
    """

    members: tuple[Member, ...]
    weights: np.ndarray
    novelty_weights: np.ndarray
    novelty_offset: float
    sharpness: float

    def decide(self, features: Array) -> np.ndarray:
        features, chosen = to_device(features, "cpu"), np.empty(len(features), np.intp)
        for block in self.blocks(features):
            scores = score(self.members, features[block], self.weights != 0)
            chosen[block] = np.tensordot(_as(self.weights, scores), scores, 1).argmax(axis=0)
        return chosen

    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self.assess(features).probabilities
        return probabilities.argmax(axis=1), probabilities.max(axis=1)

    def assess(self, features: Array) -> Assessment:
        features = to_device(features, "cpu")
        parts = []
        for block in self.blocks(features) or [slice(0)]:
            scores = score(self.members, features[block])
            parts.append(self.pool(np.tensordot(_as(self.weights, scores), scores, 1), scores))
        return Assessment(*map(np.concatenate, zip(*parts, strict=True)))

    def pool(self, pooled: np.ndarray, scores: np.ndarray, sharpness: Array = None) -> Assessment:
        """From the weighted sum of shape (classes, n), and the scores that went into it."""
        novelty = self.novelty_offset - _as(self.novelty_weights, scores) @ scores.max(axis=1)
        sharpness = self.sharpness if sharpness is None else sharpness
        pooled = pooled * (sharpness / (1 + np.maximum(novelty, 0)))
        odds = np.exp(pooled - pooled.max(axis=0))
        return Assessment((odds / odds.sum(axis=0)).T.astype(np.float32), novelty)

    def blocks(self, features: np.ndarray) -> list[slice]:
        references = max(len(getattr(member, "references", ())) for member in self.members)
        row_bytes = 4 * (references + 2 * features.shape[1])
        return blocks(len(features), row_bytes, max(CACHE_BYTES, 512 * row_bytes))


def score(
    members: Sequence[Member], features: np.ndarray, wanted: np.ndarray | None = None
) -> np.ndarray:
    """Every member's scores, of shape (scores, classes, n). Those not ``wanted`` may be 0."""
    views: dict[str, np.ndarray] = {}
    count = sum(map(count_scores, members))
    first = members[0]
    n_classes = len(first.means if isinstance(first, DiscriminantMember) else first.starts)
    scores, start = np.zeros((count, n_classes, len(features)), np.float32), 0
    for member in members:
        own = slice(start, start := start + count_scores(member))
        if wanted is None or wanted[own].any():
            if member.view.name not in views:
                views[member.view.name] = member.view(features)
            scores[own] = member(views[member.view.name])
    return scores


def count_scores(member: Member) -> int:
    return 1 if isinstance(member, DiscriminantMember) else 2


def squared_distances(references: np.ndarray, points: np.ndarray, plus: float) -> np.ndarray:
    """Of shape (references, points), with ``plus`` added to each."""
    # With [x, ‖x‖², 1] for each point, one product gives the whole square. The excess over 1
    # outweighs its rounding.
    left, right = (1.00001 * np.einsum("nf,nf->n", each, each) for each in (references, points))
    return (
        np.column_stack([-2 * references, np.ones_like(left), left + plus])
        @ np.column_stack([points, right, np.ones_like(right)]).T
    )


def kernel(distances: np.ndarray, width: float) -> np.ndarray:
    """Overwrites the distances. The floor keeps clear of subnormal numbers, which are slow."""
    distances *= np.float32(-1 / width)
    if distances.min(initial=0) < -60:
        np.maximum(distances, -60, out=distances)
    return np.exp(distances, out=distances)


def _as(values: Array, other: np.ndarray) -> np.ndarray:
    return values.astype(other.dtype, copy=False)
