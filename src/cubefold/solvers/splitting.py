"""The iteration behind every sparse, low-rank graph.

    minimise  f(W) + ‖C ⊙ W‖₁ + λ‖W‖*

It is ADMM with a copy of W for each norm: the papers' J and Q. The fit f is met exactly in every
iteration, so the data's conditioning, which is poor for spectra, does not slow it. The caller
chooses f, the step sizes and when to stop.
"""

from collections.abc import Callable
from functools import reduce
from math import inf
from operator import iadd
from typing import Any

from cubefold.arrays.device import Array, namespace
from cubefold.solvers.tracked_svd import TrackedThreshold

Fit = Callable[[Array, float], Array]
"""Takes V, which it may overwrite, and μ. Returns ``argmin_W  f(W) + (μ/2)‖W − V‖²``."""

RELAXATION = 1.6


class SplitVariable:
    """One norm's copy of W, with its step size μ and its multiplier, a subgradient of that norm.

    ``gap`` is how far the copy was from W when the multiplier last changed.
    """

    def __init__(self, start: Array, step: float) -> None:
        self.value, self.step = start, step
        self.multiplier = namespace(start).zeros_like(start)
        self.gap, self.n_updates = inf, 0

    def follow(self, weights: Array, excess: Callable[[Array], Array] | None) -> None:
        """Move toward W. ``excess`` gives what thresholding takes off; None takes what it did."""
        state = weights - self.value
        state *= RELAXATION
        state += self.value
        if excess is not None:
            scaled = self.multiplier / self.step
            state += scaled
            taken = excess(state)
            state -= taken
            scaled -= taken
            self.gap = norm(scaled) / RELAXATION
            taken *= self.step
            self.multiplier, self.n_updates = taken, self.n_updates + 1
        self.value = state


class Splitting:
    """The state of the iteration. The steps may change at any time, and so may the problem.

    Attributes
    ----------
    weights : array of shape (n, n)
    sparse, low_rank : SplitVariable
    copies : list of SplitVariable
        Those in use: without a nuclear norm, only the sparse one.
    """

    def __init__(self, start: Array, sparse_step: float, low_rank_step: float) -> None:
        self.weights = start
        self.sparse, self.low_rank = (
            SplitVariable(start, sparse_step),
            SplitVariable(start, low_rank_step),
        )
        self.copies = [self.sparse]
        self.threshold = TrackedThreshold()
        self.n_iter, self._decomposed_at, self._patience = 0, -inf, 0.9

    @property
    def exact(self) -> bool:
        """Whether the last iteration thresholded the singular values anew."""
        return self._decomposed_at == self.n_iter

    def add_nuclear_norm(self) -> None:
        self.low_rank.value = self.weights
        self.copies.append(self.low_rank)

    def iterate(self, fit: Fit, costs: Array | float, rank_penalty: float) -> None:
        self.n_iter += 1
        total = sum(copy.step for copy in self.copies)
        cuts = costs / self.sparse.step
        self.sparse.follow(self.weights, lambda state: namespace(state).clip(state, -cuts, cuts))
        if self.low_rank in self.copies:
            self._follow_low_rank(rank_penalty / self.low_rank.step, total)
        target = reduce(iadd, (copy.step * copy.value for copy in self.copies))
        for copy in self.copies:
            target -= copy.multiplier
        target /= total
        self.weights = fit(target, total)

    def _follow_low_rank(self, cut: float, total_step: float) -> None:
        """Singular values cost up to ten times the rest, so some iterations reuse the last ones.

        That is stable for about as many iterations as the total step is times this copy's. A gap
        that grows shortens the wait, in the end to none, so reuse cannot stall the solver.
        """
        copy = self.low_rank
        interval = min(self.threshold.relative_cost, round(self._patience * total_step / copy.step))
        if self.n_iter < self._decomposed_at + interval:
            copy.follow(self.weights, None)
        else:
            gap = copy.gap
            copy.follow(self.weights, lambda state: self.threshold.excess(state, cut))
            if copy.gap > gap and self.n_iter > self._decomposed_at + 1:
                self._patience *= 0.92
            self._decomposed_at = self.n_iter


def precision(array: Array, tol: float) -> Any:
    """The cheapest dtype, in the array's library, that can meet the tolerance."""
    xp = namespace(array)
    return xp.float32 if tol >= 1e-4 else xp.float64


def norm(matrix: Array) -> float:
    flat = matrix.reshape(-1)
    return float(flat @ flat) ** 0.5
