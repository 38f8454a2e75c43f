"""Tensor LPP: locality preserving projections, with a factor for each mode of a sample."""

from copy import copy
from typing import ClassVar, Literal

import numpy as np

from cubefold.graphs.neighbors import require_links
from cubefold.graphs.similarity import Width, class_cosine_graph, cosine_graph, neighbor_heat_graph
from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.tensor import Sizes, TensorEmbedding
from cubefold.parameters import COUNT, ODD, POSITIVE, one_of
from cubefold.scatter.graph import Graph
from cubefold.solvers.eigen import Shrinkage
from cubefold.stages.protocol import Stage

MAX_PATCHES = 2000


class TensorLPP(TensorEmbedding):
    """Small tensors that keep neighbours close, from images, clips, volumes or a scene's patches.

    Each mode in turn, with the others projected, gets the factor that makes
    Σ W_ij ‖Y_i − Y_j‖² small against Σ D_ii ‖Y_i‖², for centred samples.

    Parameters
    ----------
    n_components : int or a size for each mode, optional
        A number n means n in every mode, or (1, 1, n) for patches. By default 30, or what a mode
        allows if that is less.
    window : odd int, optional
        The side of a patch. By default 9 for ``Pixels``, and 1 for arrays: samples as they come.
    supervised : bool
        Whether W links only samples of one class.
    weights : {"auto", "heat", "cosine"}
        "auto" is cosine if supervised, else heat. Supervised cosine weights link a whole class.
    n_neighbors : int
        k, for the other graphs.
    kernel_width : float, "mean" or "median"
        t in exp(−d² / 2t²): a distance in the input's units, or that length of the links.
    shrinkage : float from 0 to 1, or "auto"
    orthonormal : bool
        Whether each factor's rows are made orthogonal.
    max_samples : int, None or "auto"
        More are thinned evenly to this. "auto" keeps 2,000 of a scene's patches, and all arrays.
    tol, max_iter : float, int
        Stop when no factor's span turns by more than this in a sweep, or after so many sweeps.
        Unless they are orthonormal, the factors need not settle.

    Attributes
    ----------
    n_iter_ : int
        The sweeps that were made.

    See :class:`TensorEmbedding` for the factors.
    """

    about = About(
        family="tensor",
        summary="Keeps neighbours close, with a factor for each mode of an image or a patch",
        source="He, Cai and Niyogi, 2005",
        checked="the results of the authors' code",
    )
    allowed: ClassVar = {
        **TensorEmbedding.allowed,
        "window": ODD.or_(None),
        "weights": one_of("auto", "heat", "cosine"),
        "kernel_width": POSITIVE.or_("mean", "median", None),
        "max_samples": COUNT.or_(None, "auto"),
    }

    def __init__(
        self,
        n_components: Sizes = None,
        *,
        window: int | None = None,
        supervised: bool = False,
        weights: Literal["auto", "heat", "cosine"] = "auto",
        n_neighbors: int = 5,
        kernel_width: Width = "median",
        shrinkage: Shrinkage = "auto",
        orthonormal: bool = False,
        max_samples: int | Literal["auto"] | None = "auto",
        tol: float = 1e-4,
        max_iter: int = 10,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.supervised = supervised
        self.weights = weights
        self.n_neighbors = n_neighbors
        self.kernel_width = kernel_width
        self.shrinkage = shrinkage
        self.orthonormal = orthonormal
        self.max_samples = max_samples
        self.tol = tol
        self.max_iter = max_iter

    def graph(self, samples: np.ndarray, training: Training) -> Graph:
        rows = samples.reshape(len(samples), -1)
        if self._links_whole_classes:
            return class_cosine_graph(rows, training.classes)
        if self.weights == "cosine":
            return cosine_graph(rows, self.n_neighbors)
        width = self.kernel_width
        width = width if isinstance(width, str) else training.scaled(width)
        return neighbor_heat_graph(rows, training.labels, self.n_neighbors, width)

    @property
    def n_iter_(self) -> int:
        return self.n_sweeps_

    @property
    def _links_whole_classes(self) -> bool:
        return self.supervised and self.weights != "heat"

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        if not self._links_whole_classes:  # before the patches are gathered
            n = len(training.samples)
            largest = n if training.labels is None else np.bincount(training.labels).max()
            require_links(n, min(self.n_neighbors, largest - 1))
        return super()._learn(training)

    def _sweep_limits(self) -> tuple[float, int]:
        return self.tol, self.max_iter

    def _thin(self, order: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
        if self.max_samples != "auto":
            return super()._thin(order, labels)
        limit = MAX_PATCHES if self.needs_positions else None
        return copy(self).set_params(max_samples=limit)._thin(order, labels)
