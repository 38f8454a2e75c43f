"""Rebuild each sample from all of them, with low-rank, sparse weights and a robust error.

    minimise  ‖Z‖* + ‖C ⊙ Z‖₁ + λ‖X − XZ‖₂,₁

Samples are the columns of X, and C holds the cost of each weight.
"""

import numpy as np

from cubefold.arrays.device import check_device, like, require_device_memory, to_device
from cubefold.messages import warn
from cubefold.solvers.robust_fit import RobustFit
from cubefold.solvers.splitting import Splitting, norm, precision

TOL = 5e-3
MAX_ITER = 1000
BYTES_PER_PAIR = 100
"""The peak memory of the solver and its callers, for each entry of Z."""


def warn_unless_converged(converged: bool, max_iter: int) -> None:
    if not converged:
        from sklearn.exceptions import ConvergenceWarning

        message = f"The solver has not converged in {max_iter} iterations. Raise max_iter."
        warn(message, ConvergenceWarning)


class LowRankSolver:
    """Solves the problem above by ADMM. Each solve starts from where the last one ended.

    Attributes
    ----------
    nuclear_norm : float
        Of the weights that were returned last.
    n_iter, converged : int, bool
        Of the last solve.
    """

    def __init__(
        self, n: int, tol: float = TOL, max_iter: int = MAX_ITER, device: str = "cpu"
    ) -> None:
        check_device(device)
        what = f"A graph of {n:,} samples"
        require_device_memory(device, BYTES_PER_PAIR * n**2, what, "Lower max_samples.")
        self.tol, self.max_iter = tol, max_iter
        zero = np.zeros((n, n))
        self.admm = Splitting(to_device(zero.astype(precision(zero, tol)), device), 3.0, 3.0)
        self.admm.add_nuclear_norm()

    def solve(self, rows: np.ndarray, costs: np.ndarray, error_penalty: float) -> np.ndarray:
        """Z of shape (n, n), whose column j rebuilds row j. An infinite cost forbids a weight."""
        admm, next_change = self.admm, 4
        fit, costs = RobustFit(rows, error_penalty, admm.weights), like(costs, admm.weights)
        for iteration in range(1, self.max_iter + 1):
            admm.iterate(fit, costs, 1)
            Z, J, Q = admm.weights, admm.sparse.value, admm.low_rank.value
            gap, size = max(norm(Z - J), norm(Z - Q)), max(norm(Z), 1)
            if admm.low_rank.n_updates < 0.75 * admm.n_iter:  # a seldom refreshed Q lags behind
                gap = max(gap, norm(Q - J))
            self.converged = gap <= self.tol * size and admm.exact
            if self.converged:
                break
            if iteration == next_change:
                next_change *= 2
                for copy in admm.copies:  # a good step is about a subgradient over Z's size
                    copy.step = max(2 * norm(copy.multiplier) / size, 0.1)
        self.n_iter, self.nuclear_norm = iteration, admm.threshold.nuclear_norm
        return to_device(Q, "cpu").astype(np.float64)
