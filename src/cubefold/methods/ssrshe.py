"""SSRSHE: spatial-spectral regularised sparse hypergraph embedding."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError
from cubefold.graphs.hypergraph import sparse_hypergraphs
from cubefold.methods.about import About
from cubefold.methods.base import Table, Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.parameters import FLAG, ODD, POSITIVE, SHARE
from cubefold.scatter.classes import total_scatter, towards_diagonal
from cubefold.scatter.graph import laplacian_scatter
from cubefold.solvers.eigen import Directions, ScatterPair, Shrinkage, top_directions
from cubefold.solvers.sparse_coding import require_codes
from cubefold.spatial.windows import (
    filter_at,
    learn_weighted_mean,
    window_means,
    window_scatter,
)
from cubefold.stages.projection import Projection
from cubefold.stages.protocol import Stage
from cubefold.stages.weighted_mean import WeightedMean


class SSRSHE(LinearEmbedding):
    """Features that keep sparse same-class hyperedges, and each pixel's window, together.

    Each spectrum is coded over the others. The same-class samples in its code form an intrinsic
    hyperedge, and the rest a penalty hyperedge, with scatters N_w and N_b. With A the scatter
    within the pixels' windows and B the total scatter, the directions make M_b large against M_w:

        M_w = ξ[(1−η)N_w + η diag(N_w)] + (1−ξ)A
        M_b = ξ[(1−η)N_b + η B] + (1−ξ)B

    These two are the paper's. The weights within the hyperedges and the windows are a
    reconstruction from its text.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    window : odd int
        γ, the side of a window. With 1, A is 0 and it takes plain arrays of spectra too.
    hypergraph_weight : float from 0 to 1
        ξ.
    regularisation : float from 0 to 1
        η.
    same_class_weight : float
        α, which multiplies the weights of the intrinsic hyperedges.
    sparse_penalty : float
        ε, the lasso's penalty, for data scaled to a peak of about 1, as ``fit`` does.
    spatial_hyperedges : bool
        Choose the hyperedges by the pixels' windows: code their weighted mean spectra.
    filter_window : odd int
        Above 1, scenes first pass a weighted mean filter of this size, in ``transform`` too.
    shrinkage : float from 0 to 1, or "auto"
        "auto" adds none where the diagonal of N_w already regularises M_w.
    max_class_size, max_samples : int or None
        Larger training sets are thinned evenly. The codes' time and memory grow with n².
    n_jobs : int, optional
        How many threads find the codes. By default, one on each core.
    """

    about = About(
        family="hypergraph",
        summary="Keeps sparse same-class hyperedges, and each pixel's window, together",
        source="Huang, Chen and Duan, 2019",
        checked="the paper's text, which lacks most of its equations",
        reconstruction=True,
    )
    supervised = True
    allowed: ClassVar = {
        "hypergraph_weight": SHARE,
        "regularisation": SHARE,
        "same_class_weight": POSITIVE,
        "spatial_hyperedges": FLAG,
        "filter_window": ODD,
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        window: int = 7,
        hypergraph_weight: float = 0.3,
        regularisation: float = 0.7,
        same_class_weight: float = 10.0,
        sparse_penalty: float = 0.006,
        spatial_hyperedges: bool = False,
        filter_window: int = 1,
        shrinkage: Shrinkage = "auto",
        max_class_size: int | None = 1000,
        max_samples: int | None = 5000,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.hypergraph_weight = hypergraph_weight
        self.regularisation = regularisation
        self.same_class_weight = same_class_weight
        self.sparse_penalty = sparse_penalty
        self.spatial_hyperedges = spatial_hyperedges
        self.filter_window = filter_window
        self.shrinkage = shrinkage
        self.max_class_size = max_class_size
        self.max_samples = max_samples
        self.n_jobs = n_jobs

    def scatters(self, training: Training) -> ScatterPair:
        xi, eta = self.hypergraph_weight, self.regularisation
        pixels = self._positions(training) if self.window > 1 else None
        coded = training.samples
        if pixels and self.spatial_hyperedges:
            coded = window_means(pixels, self.window) / training.scale
        hypergraphs = sparse_hypergraphs(coded, training.classes, self.sparse_penalty, self.n_jobs)
        within, between = (laplacian_scatter(training.samples, each) for each in hypergraphs)
        local = window_scatter(pixels, self.window) / training.scale**2 if pixels else 0.0
        total = total_scatter(training.samples)
        return ScatterPair(
            large=xi * ((1 - eta) * between + eta * total) + (1 - xi) * total,
            small=xi * towards_diagonal(self.same_class_weight * within, eta) + (1 - xi) * local,
        )

    @property
    def needs_positions(self) -> bool:
        return self.window != 1 or self.filter_window != 1

    def _directions(self, training: Training) -> Directions:
        regular = self.hypergraph_weight * self.regularisation > 0
        return top_directions(
            self.scatters(training),
            self.n_components,
            n_samples=len(training.samples) * (self.window**2 if self.hypergraph_weight < 1 else 1),
            shrinkage=0 if regular and self.shrinkage == "auto" else self.shrinkage,
        )

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        if self.spatial_hyperedges and self.window == 1:
            raise CubefoldError("spatial_hyperedges needs a window. Set window to 3 or more.")
        require_codes(len(training.samples))  # before any windows are gathered
        if self.filter_window == 1:
            return super()._learn(training)
        pixels = self._positions(training)
        smooth = learn_weighted_mean(pixels, self.filter_window)
        filtered = replace(training, samples=filter_at(pixels, smooth) / training.scale)
        (projection,) = super()._learn(filtered)
        assert isinstance(projection, Projection)
        return (replace(smooth, projection=projection),)

    def _project(self, table: Table) -> np.ndarray:
        (stage,) = self.stages_
        if (
            isinstance(stage, WeightedMean)
            and isinstance(table, Pixels)
            and table.are_few(stage.window)
        ):
            return filter_at(table, stage)
        return super()._project(table)
