"""The decision of ``auto``: several classifiers on several views, whose scores are pooled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.device import Array, to_device
from cubefold.stages.protocol import saved_as

BLOCK = 2048
"""The fewest samples at a time. With fewer, threads mostly wait for the interpreter."""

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
        squares = self._measure(values)
        return -2 * np.log(squares, out=squares)[None]

    @cached_property
    def _measure(self) -> "Measure":
        return Measure.of(self.centre, self.axes, self.means, len(self.means))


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
        squares = self._measure(values)
        scores = np.empty((2, len(self.starts), len(values)), values.dtype)
        for own, start, stop in zip(scores[1], self.starts, (*self.starts[1:], None), strict=True):
            np.minimum.reduce(squares[start:stop], out=own)
        scores[0] = self.coefficients @ kernel(np.sqrt(squares, out=squares), self.width)
        np.negative(np.log(scores[1]), out=scores[1])
        return scores

    @cached_property
    def _measure(self) -> "Measure":
        return Measure.of(self.centre, self.whitening, self.references, LEAST_SQUARE)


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
    sharpness, softening
        The pooled scores are multiplied by sharpness / (their deviation + softening). On new
        ground they all level off, while their order holds.
    """

    members: tuple[Member, ...]
    weights: np.ndarray
    novelty_weights: np.ndarray
    novelty_offset: float
    sharpness: float
    softening: float

    def decide(self, features: Array) -> np.ndarray:
        features, chosen = to_device(features, "cpu"), np.empty(len(features), np.intp)
        for block in self.blocks(*features.shape):
            scores = score(self.members, features[block], self.weights != 0)
            chosen[block] = np.tensordot(_as(self.weights, scores), scores, 1).argmax(axis=0)
        return chosen

    def decide_with_confidence(self, features: Array) -> tuple[np.ndarray, np.ndarray]:
        probabilities = self.assess(features).probabilities
        return probabilities.argmax(axis=1), probabilities.max(axis=1)

    def assess(self, features: Array) -> Assessment:
        features = to_device(features, "cpu")
        parts = []
        for block in self.blocks(*features.shape) or [slice(0)]:
            scores = score(self.members, features[block])
            parts.append(self.pool(np.tensordot(_as(self.weights, scores), scores, 1), scores))
        return Assessment(*map(np.concatenate, zip(*parts, strict=True)))

    def pool(self, pooled: np.ndarray, scores: np.ndarray, share: Array = 1) -> Assessment:
        """From the weighted sum of shape (classes, n), its scores, and a share of the sharpness."""
        novelty = self.novelty_offset - _as(self.novelty_weights, scores) @ scores.max(axis=1)
        pooled = pooled * (share * self.sharpness / (pooled.std(axis=0) + self.softening))
        odds = np.exp(pooled - pooled.max(axis=0))
        return Assessment((odds / odds.sum(axis=0)).T, novelty)

    def blocks(self, n_samples: int, n_features: int = 0) -> list[slice]:
        references = max(len(getattr(member, "references", ())) for member in self.members)
        row_bytes = 4 * (references + n_features // 2)
        return blocks(n_samples, row_bytes, max(CACHE_BYTES, BLOCK * row_bytes))


def score(
    members: Sequence[Member], features: np.ndarray, wanted: np.ndarray | None = None
) -> np.ndarray:
    """Every member's scores, of shape (scores, classes, n). Those not ``wanted`` may be 0."""
    views: dict[str, np.ndarray] = {}
    count = sum(map(count_scores, members))
    first = members[0]
    n_classes = len(first.means if isinstance(first, DiscriminantMember) else first.starts)
    scores, start = np.zeros((count, n_classes, len(features)), features.dtype), 0
    for member in members:
        own = slice(start, start := start + count_scores(member))
        if wanted is None or wanted[own].any():
            if member.view.name not in views:
                views[member.view.name] = member.view(features)
            scores[own] = member(views[member.view.name])
    return scores


def count_scores(member: Member) -> int:
    return 1 if isinstance(member, DiscriminantMember) else 2


class Measure(NamedTuple):
    """Squared distances from samples to some references, once the samples are whitened."""

    whitening: np.ndarray
    offset: np.ndarray
    references: np.ndarray

    @classmethod
    def of(
        cls, centre: np.ndarray, whitening: np.ndarray, references: np.ndarray, plus: float
    ) -> "Measure":
        """``plus`` is added to every square."""
        # With [x, ‖x‖², 1] for each sample, one product gives the whole square. The excess over 1
        # outweighs its rounding.
        own = 1.00001 * np.square(references).sum(axis=1) + plus
        widened = np.column_stack([-2 * references, np.full_like(own, 1.00001), own])
        return cls(whitening.T, (centre @ whitening)[:, None], widened)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Of shape (references, n). Samples lie along the rows, where NumPy is fastest."""
        widened = np.empty((self.references.shape[1], len(values)), values.dtype)
        points = widened[:-2]
        np.subtract(_as(self.whitening, values) @ values.T, _as(self.offset, values), out=points)
        np.einsum("fn,fn->n", points, points, out=widened[-2])
        widened[-1] = 1
        return _as(self.references, values) @ widened


def kernel(distances: np.ndarray, width: float) -> np.ndarray:
    """Overwrites the distances. The floor keeps clear of subnormal numbers, which are slow."""
    distances *= -1 / width
    if distances[0].min(initial=0) < -40:  # one row shows which samples are far away
        np.maximum(distances, -60, out=distances)
    return np.exp(distances, out=distances)


def _as(values: Array, other: np.ndarray) -> np.ndarray:
    return values.astype(other.dtype, copy=False)
