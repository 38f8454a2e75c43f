"""Embed tensors one mode at a time, each mode by the shared eigenproblem."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cubefold.solvers.eigen import Directions, ScatterPair, fix_signs

ModeScatters = Callable[[int, Sequence[np.ndarray | None]], ScatterPair]
"""Takes a mode and the factors, with None for its own; gives that mode's scatters."""


class TensorFactors(NamedTuple):
    """A factor of shape (new size, size) for each mode, and how the sweeps went."""

    factors: list[np.ndarray]
    shrinkages: list[float]
    n_sweeps: int
    converged: bool


def embed_modes(
    shape: tuple[int, ...],
    scatters: ModeScatters,
    directions: Callable[[int, ScatterPair, int], Directions],
    start: Sequence[np.ndarray | None],
    *,
    order: Sequence[int],
    tol: float,
    max_sweeps: int,
    orthonormal: bool = False,
) -> TensorFactors:
    """Solve for each mode's factor in turn, with the other modes projected.

    Parameters
    ----------
    shape : (n, *modes), the shape of the samples
    scatters : callable
    directions : callable
        Takes the mode, its scatters and the number of fibres in all; solves the eigenproblem.
    start : a factor for each mode, or None for the identity
    order : the order in which a sweep takes the modes
    tol : float
        Stop when no factor's subspace has turned by more than this in a sweep.
    """
    factors = list(start)
    shrinkages = [0.0] * len(factors)
    for sweep in range(1, max_sweeps + 1):
        turn = 0.0
        for mode in order:
            others = [None if other == mode else factor for other, factor in enumerate(factors)]
            sizes = [n if f is None else len(f) for n, f in zip(shape[1:], others, strict=True)]
            n_fibres = shape[0] * math.prod(sizes) // sizes[mode]
            solved = directions(mode, scatters(mode, others), n_fibres)
            new = solved.components
            if orthonormal:
                new = fix_signs(np.linalg.qr(new.T).Q.T)
            turn = max(turn, _subspace_distance(factors[mode], new))
            factors[mode], shrinkages[mode] = new, solved.shrinkage
        if turn <= tol or len(factors) == 1:
            return TensorFactors([f for f in factors if f is not None], shrinkages, sweep, True)
    return TensorFactors([f for f in factors if f is not None], shrinkages, max_sweeps, False)


def _subspace_distance(old: np.ndarray | None, new: np.ndarray) -> float:
    """The sine of the largest angle between two factors' subspaces."""
    if old is None or old.shape != new.shape:
        return 1.0
    if new.shape[0] == new.shape[1]:  # both span everything, so compare the rows themselves
        cosines = np.sum(old * new, axis=1, keepdims=True)
        return float(np.linalg.norm(new - cosines * old, axis=1).max())
    before, after = np.linalg.qr(old.T).Q, np.linalg.qr(new.T).Q
    return float(np.linalg.norm(after - before @ (before.T @ after), 2))
