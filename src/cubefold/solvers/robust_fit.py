"""The proximal operator of the ℓ2,1 error of a self-representation."""

import numpy as np

from cubefold.arrays.device import Array, like, namespace

NEWTON_STEPS = 50


class RobustFit:
    """Gives ``argmin_Z  λ‖X − XZ‖₂,₁ + (μ/2)‖Z − V‖²``, where the columns of X are ``rows``.

    In the basis of X's singular vectors, a column's error r becomes r_i·e / (e + t s_i²), where
    t = λ/μ and e is the length of the new error. So each column has one unknown, and Newton's
    method finds it. The work is done in the dtype of ``example``, and on its device.
    """

    def __init__(self, rows: np.ndarray, penalty: float, example: Array) -> None:
        vectors, values, _ = np.linalg.svd(rows, full_matrices=False)
        kept = values > 1e-7 * values[0]
        self.basis = like(vectors[:, kept].T, example)
        self.values = like(values[kept, None], example)
        self.penalty = penalty
        self.tol = float(namespace(example).finfo(example.dtype).eps) ** 0.5

    def __call__(self, target: Array, step: float) -> Array:
        if self.penalty > 0:
            missing = self.basis - self.basis @ target
            give = self.penalty / step * self.values**2
            lengths = _error_lengths(self.values * missing, give, self.tol)
            target += self.basis.T @ (missing * (give / (give + lengths)))
        return target


def _error_lengths(errors: Array, give: Array, tol: float) -> Array:
    """For each column, the e with Σ (errors / (e + give))² = 1, or 0 if that sum starts below 1."""
    xp = namespace(errors)
    # The root is at least this, which saves steps and keeps the terms within float32.
    lengths = xp.clip(xp.max(xp.abs(errors) - give, axis=0), 0, None)
    for _ in range(NEWTON_STEPS):
        divisors = lengths + give
        terms = (errors / divisors) ** 2
        total = xp.clip(xp.sum(terms, axis=0), 1, None)
        if xp.max(total) < 1 + tol:
            break
        # The sum's inverse root is concave and nearly straight, so no step overshoots.
        slope = xp.sum(terms / divisors, axis=0)
        lengths += total * (xp.sqrt(total) - 1) / xp.where(total > 1, slope, 1)
    return lengths


def inverse_lengths(lengths: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The weights that turn squared lengths into lengths, held finite by the size of ``rows``."""
    return 1 / np.maximum(lengths, 1e-4 * np.linalg.norm(rows) / len(rows) ** 0.5)
