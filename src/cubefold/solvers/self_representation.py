"""Rebuild each sample from the others, with weights that are sparse, low-rank and smooth.

    minimise  ½‖X − XW‖² + λ‖W‖* + β‖W‖₁ + ½ tr(WᵀGW)    with diag(W) = 0

Samples are the columns of X, which enters only through its Gram matrix M = XᵀX.
"""

from collections.abc import Callable
from copy import copy as snapshot
from dataclasses import dataclass
from functools import partial
from itertools import chain, count

import numpy as np

from cubefold.arrays.device import Array, namespace, to_device
from cubefold.solvers.quadratic_fit import QuadraticFit
from cubefold.solvers.splitting import Splitting, SplitVariable, norm, precision

WARM_UP = 12
"""At most this many cheap iterations go by before the costly nuclear norm joins in."""

ROUND = 4
"""Iterations between two looks at the progress and the step sizes, at least."""

SMALL_NORM = 0.1
"""Below this norm W is all but zero, and errors are measured against this instead."""

OFF_SUPPORT = 1e-3
"""The most of W's absolute weight that may lie on entries that ought to be zero."""

BIASES = (1.5, 1.0)
"""The sparse copy's step is kept a little high, which lets the other be refreshed less often."""

Limits = list[tuple[float, float]]
"""Each copy's least step, and its greatest at the start."""


@dataclass(frozen=True)
class Representation:
    """The weights W, the iterations that they took, and whether they met the tolerance."""

    weights: np.ndarray
    n_iter: int
    converged: bool


def self_representation(
    gram: Array,
    smoothness: Array,
    rank_penalty: float,
    sparse_penalty: float,
    *,
    tol: float,
    max_iter: int,
) -> Representation:
    """Solve the problem above by ADMM, in three phases.

    Large steps μ find the multipliers and small ones move W. So μ starts large, falls while W has
    far to go, and rises again to clear the entries that ought to be zero. It scales with the
    problem, so the iterations do not depend on the data's units.

    Parameters
    ----------
    gram, smoothness : arrays of shape (n, n)
        M and G, both float64 and positive semi-definite. The work is done on their device.
    rank_penalty, sparse_penalty : float
        λ and β.
    tol : float
        Stop once W is this near its copies, as a share of its norm, and at its pace would move less
        than this in up to as many iterations again. The second test catches a slow drift.
    """
    xp, n = namespace(gram), len(gram)
    if n == 1:
        return Representation(np.zeros((1, 1)), 0, True)
    # Past tr(M), either penalty makes W zero. Far past it, float32 would overflow.
    most = 100 * float(xp.linalg.trace(gram))
    rank_penalty, sparse_penalty = min(rank_penalty, most), min(sparse_penalty, most)
    zero = xp.zeros_like(gram, dtype=precision(gram, tol))
    fit = QuadraticFit(gram, smoothness, zero)
    # Until the multipliers are known, take each subgradient at its largest.
    sparse_size, rank_size = sparse_penalty * n, rank_penalty * n**0.5
    steps = 0.4 * fit.smoothing + 0.15 * sparse_size, 0.8 * fit.smoothing + 0.45 * rank_size
    admm = Splitting(fit(zero, steps[0]), *steps)
    iterate = partial(admm.iterate, fit, sparse_penalty, rank_penalty)

    while admm.n_iter < min(WARM_UP, max_iter - 1):
        before = admm.weights
        iterate()
        if _distance(admm, before) <= min(tol, 0.01) / 2:
            break
    # What still moves W is the nuclear norm, against the curvature.
    admm.sparse.step = min(steps[0], 2 * fit.curvature + 0.1 * rank_size)
    admm.low_rank.step = min(steps[1], 0.8 * fit.curvature + 0.05 * rank_size)
    if rank_penalty > 0:
        admm.add_nuclear_norm()

    limits = [(0.1 * fit.smoothing + step / 100, step) for step in steps]
    converged = _search(admm, iterate, tol, max_iter, limits)
    _enforce_support(admm, iterate, OFF_SUPPORT * min(1, 200 * tol), max_iter)
    return Representation(to_device(admm.weights, "cpu").astype(np.float64), admm.n_iter, converged)


def _search(
    admm: Splitting, iterate: Callable[[], None], tol: float, max_iter: int, limits: Limits
) -> bool:
    """Iterate in rounds until W has arrived. The first are short, as that may be at once."""
    lengths = chain((1, 1, 2), (max(ROUND, admm.n_iter // 6) for _ in count()))
    while length := min(next(lengths), max_iter - admm.n_iter):
        before, earlier = admm.weights, [snapshot(copy) for copy in admm.copies]
        for _ in range(length):
            iterate()
        # A run that has been slow so far will be slow to finish, so it looks further ahead.
        horizon = min(admm.n_iter**2 / (admm.n_iter + 20), 500)
        if _distance(admm, before, max(1, horizon / length)) <= tol:
            return True
        if length > 1:
            _balance_steps(admm, earlier, length, limits)
    return False


def _balance_steps(
    admm: Splitting, earlier: list[SplitVariable], length: int, limits: Limits
) -> None:
    """A good step is how far a multiplier has moved in the round, over how far its copy has."""
    changes = np.ones(len(earlier))
    for index, (now, then) in enumerate(zip(admm.copies, earlier, strict=True)):
        if updates := now.n_updates - then.n_updates:
            ratio = norm(now.multiplier - then.multiplier) / (norm(now.value - then.value) or 1e-30)
            wanted = BIASES[index] * ratio * (length / updates) ** 0.25
            least, most = limits[index]
            changes[index] = min(max(wanted, least), most * (1 + admm.n_iter / 50) ** 2) / now.step
    # Ever gentler changes let the iteration settle, and a slight one is not worth an inverse.
    changes = np.clip(changes ** (60 / (80 + admm.n_iter)), 1 / 4, 4)
    if np.abs(np.log(changes)).max() > 0.25:
        for copy, change in zip(admm.copies, changes.tolist(), strict=True):
            copy.step *= change


def _enforce_support(
    admm: Splitting, iterate: Callable[[], None], most: float, max_iter: int
) -> None:
    """Raise the sparse copy's step until W all but shares its zeros. That hardly moves W."""
    xp, start = namespace(admm.weights), admm.n_iter
    while admm.n_iter < max_iter:
        sizes = xp.abs(admm.weights)
        stray = float(xp.sum(sizes * (admm.sparse.value == 0)))
        if stray <= most * max(float(xp.sum(sizes)), SMALL_NORM * len(sizes)):
            break
        if (admm.n_iter - start) % ROUND == 0:
            admm.sparse.step *= 2.5
        iterate()


def _distance(admm: Splitting, before: Array, horizon: float = 1) -> float:
    """How far W is from its copies, or will move in ``horizon`` rounds, as a share of its norm."""
    gaps = [horizon * norm(admm.weights - before), norm(admm.weights - admm.sparse.value)]
    gaps += [copy.gap for copy in admm.copies[1:]]
    return max(gaps) / max(norm(admm.weights), SMALL_NORM)
