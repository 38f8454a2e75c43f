"""The base of the methods that end in one scatter pair."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.errors import CubefoldError
from cubefold.methods.base import Embedding, Training, require_variation
from cubefold.scatter.classes import mean_row
from cubefold.solvers.eigen import (
    Directions,
    ScatterPair,
    Shrinkage,
    standardise,
    top_directions,
)
from cubefold.solvers.span import Span
from cubefold.stages.projection import Projection
from cubefold.stages.protocol import Stage

BYTES_PER_ENTRY = 96
"""The peak memory of the scatters and their eigenproblem, for each entry of one scatter."""


class LinearTransform(Embedding):
    """A method whose features are ``(X - mean_) / scale_ @ components_.T``.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        Directions of unit length, best first.
    ratios_ : array of shape (n_components,)
        The large scatter over the small one, along each direction.
    mean_ : array of shape (n_features,)
    shrinkage_ : float
        The shrinkage that was used.
    """

    n_components: int | None
    shrinkage: Shrinkage
    default_components: ClassVar[int] = 30
    nested_components = True

    def _keep(self, found: Directions, scaled_mean: np.ndarray) -> tuple[Stage, ...]:
        self.components_, self.ratios_, self.shrinkage_ = found
        self.mean_ = scaled_mean * self.scale_
        return (linear_stage(self.components_, self.mean_, self.scale_),)


class LinearEmbedding(LinearTransform):
    """A method names two scatters; this finds the directions that best set them apart.

    See :class:`LinearTransform` for the attributes.
    """

    works_in_span: ClassVar[bool] = False
    """Set it where the scatters need only the samples' lengths and angles: no other pixels, and
    no single bands (as a scatter's diagonal has). With fewer samples than features, the method
    then gets their coordinates in their own span, and solves a smaller problem."""

    @abstractmethod
    def scatters(self, training: Training) -> ScatterPair:
        """The scatter to make large and the scatter to make small."""

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        require_variation(training.samples)
        n_samples, n_features = training.samples.shape
        require_components(self.n_components, n_features)
        in_span = self.works_in_span and n_samples < 0.9 * n_features
        require_scatters(n_samples, n_features, in_span)
        if in_span:
            span = Span(training.samples)
            found = self._directions(replace(training, samples=span.coordinates))
            found = found._replace(components=standardise(span.expand(found.components)))
        else:
            found = self._directions(training)
        return self._keep(found, mean_row(training.samples))

    def _directions(self, training: Training) -> Directions:
        return top_directions(
            self.scatters(training),
            self.n_components,
            n_samples=len(training.samples),
            shrinkage=self.shrinkage,
            default_components=self.default_components,
        )


def require_components(wanted: int | None, size: int) -> None:
    """Refuse more directions than there are features, before any graph is built."""
    if wanted is not None and wanted > size:
        raise CubefoldError(
            f"n_components={wanted} is more than the {size} features that it would reduce. "
            f"Ask for at most {size}."
        )


def require_scatters(n_samples: int, n_features: int, in_span: bool = False) -> None:
    """Refuse scatters that, with their eigenproblem, cannot fit in memory."""
    require_memory(
        BYTES_PER_ENTRY * (n_samples if in_span else n_features) ** 2,
        f"Solving for {n_features:,} features of {n_samples:,} samples",
        "Use fewer features: bin the bands, or shrink the images.",
    )


def linear_stage(components: np.ndarray, mean: np.ndarray, scale: float) -> Projection:
    """The stage that computes ``(X - mean) / scale @ components.T``."""
    return Projection((components / scale,), components @ mean / scale)
