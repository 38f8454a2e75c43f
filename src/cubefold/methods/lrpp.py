"""LRPP: low-rank preserving projections."""

from typing import ClassVar

import numpy as np

from cubefold.graphs.affinity import undirected
from cubefold.graphs.low_rank import distances, unit_spread
from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.parameters import COUNT, POSITIVE
from cubefold.scatter.graph import laplacian_scatter
from cubefold.solvers.eigen import ScatterPair, Shrinkage, top_directions
from cubefold.solvers.low_rank import LowRankSolver
from cubefold.solvers.robust_fit import inverse_lengths


class LRPP(LinearEmbedding):
    """LPP with unsquared distances, on low-rank weights that are learned among the features.

    It takes turns at W and P in

        Σ |W_ij| ‖Pᵀx_i − Pᵀx_j‖ + a‖W‖* + b‖E‖₂,₁    with PᵀX = PᵀXW + E.

    It is a reconstruction, from the abstract of its paper. The sizes |W_ij| stand for signed
    weights, which have no minimum, and P makes these terms small against the total scatter.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    rank_penalty, error_penalty : float
        a and b, for centred features of root mean square length 1, as ``fit`` makes them.
    shrinkage : float from 0 to 1, or "auto"
    max_samples : int or None
        More are thinned evenly to this. Time and memory grow with the square of it, at least.
    n_rounds : int
        The turns at W and P. The first W is that of the samples themselves.
    device : {"cpu", "cuda"}
        Where W is found.
    """

    about = About(
        family="self-representation",
        summary="Keeps samples close by low-rank weights that are learned among the features",
        source="Lu et al., 2016",
        checked="the paper's abstract",
        reconstruction=True,
    )
    allowed: ClassVar = {"rank_penalty": POSITIVE, "error_penalty": POSITIVE, "n_rounds": COUNT}
    nested_components = False
    works_in_span = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        rank_penalty: float = 50.0,
        error_penalty: float = 50.0,
        shrinkage: Shrinkage = "auto",
        max_samples: int | None = 1000,
        n_rounds: int = 3,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.rank_penalty = rank_penalty
        self.error_penalty = error_penalty
        self.shrinkage = shrinkage
        self.max_samples = max_samples
        self.n_rounds = n_rounds
        self.device = device

    def scatters(self, training: Training) -> ScatterPair:
        X = unit_spread(training.samples)
        solver = LowRankSolver(len(X), device=self.device)
        pair = self._round(X, X, solver)
        for _ in range(self.n_rounds - 1):
            P = top_directions(
                pair, self.n_components, n_samples=len(X), shrinkage=self.shrinkage
            ).components
            pair = self._round(X, unit_spread(X @ P.T), solver)
        return pair

    def _round(self, X: np.ndarray, Y: np.ndarray, solver: LowRankSolver) -> ScatterPair:
        """W for the features Y; then the squares that touch its unsquared terms at Y."""
        apart = distances(Y)
        W = solver.solve(Y, apart / self.rank_penalty, self.error_penalty / self.rank_penalty)
        links = np.where(apart > 0, undirected(W) * inverse_lengths(apart, Y), 0)
        errors = X - W.T @ X
        weights = self.error_penalty * inverse_lengths(np.linalg.norm(Y - W.T @ Y, axis=1), Y)
        small = 2 * laplacian_scatter(X, links) + (errors.T * weights) @ errors
        return ScatterPair(large=X.T @ X, small=small)
