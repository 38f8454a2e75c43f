"""The eigenproblem that nearly every method ends in.

It owns shrinkage, null spaces, and the order, sign and length of the directions.
"""

from typing import Literal, NamedTuple

import numpy as np

from cubefold.arrays.threads import threads_for
from cubefold.errors import CubefoldError

Shrinkage = float | Literal["auto"]

NULL = 1e-12
"""An eigenvalue below this share of the largest is rounding error."""

TIE = 1e-9
"""Eigenvalues closer than this share of the largest do not settle their vectors."""

FEW = 0.1
"""For a larger share of the eigenvectors, it is faster to find them all."""

NO_SPREAD = "The training samples do not vary. Use samples that differ."


class ScatterPair(NamedTuple):
    """Two positive semi-definite matrices of shape (n_features, n_features)."""

    large: np.ndarray
    small: np.ndarray


class Directions(NamedTuple):
    """Rows of unit length, best first; the ratio of the scatters along each; the shrinkage."""

    components: np.ndarray
    ratios: np.ndarray
    shrinkage: float


def top_directions(
    scatters: ScatterPair,
    n_components: int | None,
    *,
    n_samples: int,
    shrinkage: Shrinkage = "auto",
    default_components: int = 30,
) -> Directions:
    """The directions p with the largest ratio pᵀ·large·p / pᵀ·small·p, in the data's span.

    Parameters
    ----------
    n_components : int or None
        A number is met or refused. None takes ``default_components``, or all there are if fewer.
    n_samples : int
        How many samples the scatters rest on.
    shrinkage : float from 0 to 1, or "auto"
        ``small`` becomes ``(1 − shrinkage)·small + shrinkage·m·I``, where m is its mean
        eigenvalue in the span. "auto" takes the amount from :func:`automatic_shrinkage`.
    """
    _require_spread(scatters.large)
    with threads_for(len(scatters.large)):
        found = _solve(scatters, n_components or default_components, n_samples, shrinkage)
    count_components(n_components, len(found.components), default_components)
    return found


def _solve(scatters: ScatterPair, at_most: int, n_samples: int, shrinkage: Shrinkage) -> Directions:
    large_size, small_size = (float(np.trace(each)) for each in scatters)
    large = _symmetric(scatters.large, 1 / large_size)
    if small_size > NULL * large_size:
        small = _symmetric(scatters.small, 1 / small_size)
    else:  # nothing to make small, as with one sample a class
        small, small_size, shrinkage = np.zeros_like(large), large_size, 1.0

    # The sum has the span of both, and whitening by it stays exact where `small` is singular.
    span = _Subspace(large + small)
    large, small = span.restrict(large), span.restrict(small)
    if shrinkage == "auto":
        shrinkage = automatic_shrinkage(small, n_samples)
    small = _add_ridge((1 - shrinkage) * small, shrinkage / len(small))

    shares, directions = top_eigenpairs(large, at_most, large + small)
    chosen = directions[shares > span.floor * np.vecdot(directions, directions)]
    chosen /= np.linalg.norm(chosen, axis=1, keepdims=True)
    along_large, along_small = (np.vecdot(chosen @ each, chosen) for each in (large, small))
    ratios = along_large / np.maximum(along_small, NULL**2) * large_size / small_size
    return Directions(fix_signs(span.expand(chosen)), ratios, float(shrinkage))


def top_eigenpairs(
    matrix: np.ndarray, count: int, metric: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The ``count`` largest λ of ``matrix·v = λ·metric·v``, or all, and their vectors as rows."""
    from scipy.linalg import eigh

    size, settled = len(matrix), False
    with threads_for(size):
        if count < FEW * size:
            values, vectors = eigh(matrix, metric, subset_by_index=(size - count - 1, size - 1))
            # Among ties, LAPACK may also return fewer values than it was asked for.
            settled = len(values) > count and np.diff(values).min() > TIE * values[-1]
        if not settled:  # so that the choice among tied vectors does not depend on the count
            values, vectors = eigh(matrix, metric, driver="evd" if metric is None else "gvd")
    return values[::-1][:count], vectors.T[::-1][:count].copy()


def _symmetric(matrix: np.ndarray, factor: float) -> np.ndarray:
    doubled = np.add(matrix, matrix.T, dtype=np.float64)
    return np.multiply(doubled, factor / 2, out=doubled)


def _add_ridge(matrix: np.ndarray, ridge: float) -> np.ndarray:
    matrix.flat[:: len(matrix) + 1] += ridge
    return matrix


class _Subspace:
    """Where a scatter is more than rounding error. Mostly that is all the bands that vary."""

    def __init__(self, scatter: np.ndarray) -> None:
        self.floor = NULL * np.linalg.norm(scatter)
        self._live = np.diag(scatter) > self.floor
        self._basis: np.ndarray | None = None
        scatter = self.restrict(scatter)
        try:  # a quick test that every eigenvalue is above the floor
            np.linalg.cholesky(_add_ridge(scatter.copy(), -self.floor))
        except np.linalg.LinAlgError:
            variances, axes = np.linalg.eigh(scatter)
            self._basis = axes[:, variances > self.floor]

    def restrict(self, scatter: np.ndarray) -> np.ndarray:
        if not self._live.all():
            scatter = scatter[self._live].compress(self._live, axis=1)
        return scatter if self._basis is None else self._basis.T @ scatter @ self._basis

    def expand(self, directions: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(directions), len(self._live)))
        whole[:, self._live] = directions if self._basis is None else directions @ self._basis.T
        return whole


def principal_directions(
    scatter: np.ndarray, n_components: int | None, *, default_components: int = 30
) -> Directions:
    """:func:`top_directions` against the identity, for which one decomposition is enough."""
    _require_spread(scatter)
    variances, axes = top_eigenpairs(scatter, n_components or default_components)
    available = np.count_nonzero(variances > NULL * variances[0])
    count = count_components(n_components, int(available), default_components)
    return Directions(fix_signs(axes[:count]), variances[:count], 0.0)


def _require_spread(scatter: np.ndarray) -> None:
    if not np.trace(scatter) > 0:
        raise CubefoldError(NO_SPREAD)


def automatic_shrinkage(scatter: np.ndarray, n_samples: int) -> float:
    """The oracle-approximating shrinkage of Chen, Wiesel, Eldar and Hero (2010).

    The largest eigenvalue is first cut down to the second. It is overall brightness or one hot
    pixel, and a ridge in proportion to it would flatten every direction that matters.
    """
    spectrum = np.linalg.eigvalsh(scatter)
    whole = spectrum.sum()
    if len(spectrum) > 1 and spectrum[-2] > NULL * spectrum[-1]:
        spectrum[-1] = spectrum[-2]
    total, squares = spectrum.sum(), np.square(spectrum).sum()
    error = squares + total**2
    unevenness = (n_samples + 1) * (squares - total**2 / len(spectrum))
    if unevenness <= error:
        return 1.0
    ridge = error / (unevenness - error) * total / whole
    return float(ridge / (1 + ridge))


def count_components(wanted: int | None, available: int, default: int) -> int:
    """A number given is met or refused; the default gives way to what the data allows."""
    if wanted is not None and wanted > available:
        raise CubefoldError(
            f"n_components={wanted} is more than these samples allow: they give {available} "
            f"directions. Ask for at most {available}, or train on more samples."
        )
    return min(default, available) if wanted is None else wanted


def standardise(rows: np.ndarray) -> np.ndarray:
    """Give each row unit length and a fixed sign."""
    return fix_signs(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def fix_signs(rows: np.ndarray) -> np.ndarray:
    """Flip each row so that its largest entry is positive."""
    # Entries that tie but for rounding must not decide, so the first of them does.
    size = np.abs(rows)
    largest = np.argmax(size >= (1 - 1e-6) * size.max(axis=1, keepdims=True), axis=1)
    return rows * np.sign(rows[np.arange(len(rows)), largest])[:, None]
