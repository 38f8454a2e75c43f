"""A projection that is learned together with a low-rank, sparse representation."""

import math
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import type_of_target

from cubefold.errors import CubefoldError
from cubefold.graphs.low_rank import (
    partly_labelled_graph,
    shape_interaction_distances,
    unit_spread,
)
from cubefold.messages import notice
from cubefold.methods.about import About
from cubefold.methods.base import Table, Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.parameters import COUNT, FLAG, NOT_NEGATIVE, POSITIVE
from cubefold.scatter.graph import laplacian_scatter
from cubefold.solvers.eigen import (
    NULL,
    Directions,
    ScatterPair,
    count_components,
    fix_signs,
    principal_directions,
)
from cubefold.solvers.joint_low_rank import joint_low_rank
from cubefold.solvers.low_rank import LowRankSolver, warn_unless_converged

PCA_MARGIN = 1.2
"""By default PCA keeps at most this many directions for each component."""

PCA_SHARE = 0.99
"""Directions past this share of the variance are noise, which P would prefer to the signal."""


class JointLowRankProjection(LinearEmbedding):
    """Orthonormal directions along which neighbours stay close and samples rebuild each other.

    After PCA, with the samples as the columns of X, it minimises

        ‖Z‖* + γ‖M ⊙ Z‖₁ + λ‖E‖₂,₁ + β Σ W_ij ‖Pᵀx_i − Pᵀx_j‖²
        with PᵀX = PᵀXZ + E and PᵀP = I,

    where M holds shape-interaction distances and W is the binary graph of nearest neighbours.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    pca_components : int, optional
        By default those that hold 99% of the variance, but at least ``n_components`` and at most
        a fifth more.
    sparse_penalty, error_penalty, manifold_penalty : float
        γ, λ and β, for centred samples of root mean square length 1, as ``fit`` makes them.
    n_neighbors : int
        k, for W.
    use_labels : bool or "auto"
        Labels correct W; -1 marks a sample without one. "auto" uses them only if some are -1, so
        that with full labels, as in a pipeline or a comparison, it is the paper's own method.
    label_weight : float
        What a labelled sample's links to its class weigh in all, in units of k links.
    max_samples : int or None
        More are thinned evenly to this. Time and memory grow with the square of it.
    tol, max_iter : float, int
        Stop when a round lowers the objective by less than this share, or after so many rounds.
    device : {"cpu", "cuda"}
        Where Z is found.

    Attributes
    ----------
    objective_ : array of shape (n_iter_,)
        The objective after each round. It never rises.
    pca_components_, n_iter_ : int
    """

    about = About(
        family="self-representation",
        summary="Learns a projection together with a low-rank, sparse representation",
        source="A paper on joint representation and subspace learning",
        checked="the paper's equations",
    )
    allowed: ClassVar = {
        "pca_components": COUNT.or_(None),
        "error_penalty": POSITIVE,
        "use_labels": FLAG.or_("auto"),
        "label_weight": NOT_NEGATIVE,
    }
    nested_components = False
    works_in_span = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        pca_components: int | None = None,
        sparse_penalty: float = 0.02,
        error_penalty: float = 0.25,
        manifold_penalty: float = 1.0,
        n_neighbors: int = 1,
        use_labels: bool | Literal["auto"] = "auto",
        label_weight: float = 3.0,
        max_samples: int | None = 1000,
        tol: float = 1e-3,
        max_iter: int = 50,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.pca_components = pca_components
        self.sparse_penalty = sparse_penalty
        self.error_penalty = error_penalty
        self.manifold_penalty = manifold_penalty
        self.n_neighbors = n_neighbors
        self.use_labels = use_labels
        self.label_weight = label_weight
        self.max_samples = max_samples
        self.tol = tol
        self.max_iter = max_iter
        self.device = device

    def scatters(self, training: Training) -> ScatterPair:
        """The total scatter, for PCA, and Σ W_ij (x_i − x_j)(x_i − x_j)ᵀ."""
        X = training.samples
        labels = np.full(len(X), -1) if training.labels is None else training.labels - 1
        W = partly_labelled_graph(X, labels, self.n_neighbors, self.label_weight * self.n_neighbors)
        return ScatterPair(large=X.T @ X, small=2 * laplacian_scatter(X, W))

    def _directions(self, training: Training) -> Directions:
        solver = LowRankSolver(len(training.samples), device=self.device)
        X = unit_spread(training.samples)
        total, local = self.scatters(replace(training, samples=X))
        axes, count = self._principal_axes(total)
        scores = X @ axes.T
        P, _, self.objective_, converged = joint_low_rank(
            solver,
            scores,
            self.sparse_penalty * shape_interaction_distances(scores),
            self.error_penalty,
            self.manifold_penalty * axes @ local @ axes.T,
            count,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        warn_unless_converged(converged, self.max_iter)
        self.pca_components_, self.n_iter_ = len(axes), len(self.objective_)
        components = fix_signs(P.T @ axes)
        spread, local_spread = (np.sum(components @ S * components, axis=1) for S in (total, local))
        return Directions(components, spread / np.maximum(local_spread, NULL * spread), 0.0)

    def _principal_axes(self, total: np.ndarray) -> tuple[np.ndarray, int]:
        """The directions that PCA keeps, and how many components to find among them."""
        axes, variances, _ = principal_directions(total, None, default_components=len(total))
        count = count_components(self.n_components, len(axes), self.default_components)
        signal = int(np.searchsorted(np.cumsum(variances), PCA_SHARE * variances.sum())) + 1
        kept = self.pca_components or min(max(signal, count), math.ceil(PCA_MARGIN * count))
        if not (self.n_components or 1) <= kept <= len(axes):
            raise CubefoldError(
                f"pca_components={kept} must lie between n_components and the {len(axes)} "
                "directions that these samples give."
            )
        if kept <= count:
            notice(
                f"PCA keeps {kept} directions, as many as there are components, so the features "
                "are PCA's, turned. Raise pca_components to give the joint projection a choice."
            )
        return axes[:kept], min(count, kept)

    def _check_labels(self, table: Table, y: ArrayLike | None) -> np.ndarray | None:
        """Classes numbered from 1, with 0 for no label; or None if labels are not to be used."""
        if y is None or not self.use_labels:
            return None
        unlabelled = np.isin(np.asarray(y).astype(str), ["-1", "-1.0"])
        if self.use_labels == "auto" and not unlabelled.any():
            return None
        known = ~column_or_1d(unlabelled)
        check_consistent_length(table, known)
        given = column_or_1d(y)[known]
        if len(given) and type_of_target(given.tolist()) not in ("binary", "multiclass"):
            raise CubefoldError("y must hold classes, and -1 for none. Or set use_labels=False.")
        labels = np.zeros(len(known), int)
        labels[known] = np.unique(given, return_inverse=True)[1] + 1
        # One class has nothing to be told from: more likely, the classes are -1 and 1.
        return labels if labels.max() > 1 else None
