"""LSPP: low-rank sparse preserving projections."""

from typing import ClassVar

import numpy as np

from cubefold.graphs.low_rank import unit_spread
from cubefold.methods.about import About
from cubefold.methods.base import Training
from cubefold.methods.linear import LinearEmbedding
from cubefold.parameters import POSITIVE
from cubefold.scatter.graph import reconstruction_scatters
from cubefold.solvers.eigen import ScatterPair, Shrinkage
from cubefold.solvers.low_rank import MAX_ITER, TOL, LowRankSolver, warn_unless_converged


class LSPP(LinearEmbedding):
    """Directions along which a low-rank, sparse representation of the samples still holds.

    Z minimises ‖Z‖* + γ‖Z‖₁ + λ‖E‖₂,₁ with X = XZ + E and diag(Z) = 0. Then Σ ‖Pᵀx_i − PᵀXz_i‖² is
    made small against the total scatter. It is a reconstruction: both objectives are as the joint
    low-rank paper quotes them, but that gives no constraint on P, so this takes NPE's.

    Parameters
    ----------
    n_components : int, optional
        By default 30, or what the data allows if that is less.
    sparse_penalty, error_penalty : float
        γ and λ, for centred samples of root mean square length 1, as ``fit`` makes them.
    shrinkage : float from 0 to 1, or "auto"
    max_samples : int or None
        More are thinned evenly to this. Time and memory grow with the square of it, at least.
    tol, max_iter : float, int
        How far Z may be from its copies, as a share of its norm, and the most iterations.
    device : {"cpu", "cuda"}
        Where Z is found.
    """

    about = About(
        family="self-representation",
        summary="Preserves a low-rank and sparse representation with a robust error",
        source="As quoted by the joint low-rank paper",
        checked="that paper's equations 2 and 3",
        reconstruction=True,
    )
    allowed: ClassVar = {"error_penalty": POSITIVE}
    works_in_span = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        sparse_penalty: float = 0.02,
        error_penalty: float = 1.0,
        shrinkage: Shrinkage = "auto",
        max_samples: int | None = 1000,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        device: str = "cpu",
    ) -> None:
        self.n_components = n_components
        self.sparse_penalty = sparse_penalty
        self.error_penalty = error_penalty
        self.shrinkage = shrinkage
        self.max_samples = max_samples
        self.tol = tol
        self.max_iter = max_iter
        self.device = device

    def scatters(self, training: Training) -> ScatterPair:
        X = unit_spread(training.samples)
        solver = LowRankSolver(len(X), self.tol, self.max_iter, self.device)
        costs = np.where(np.eye(len(X), dtype=bool), np.inf, self.sparse_penalty)
        Z = solver.solve(X, costs, self.error_penalty)
        np.fill_diagonal(Z, 0)
        warn_unless_converged(solver.converged, self.max_iter)
        self.n_iter_ = solver.n_iter
        return reconstruction_scatters(X, Z.T)
