"""The LAPACK routines that NumPy lacks: triangular solves, and only a few eigenvectors."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from cubefold.arrays.threads import limit_blas

WORTH_THREADS = 800
"""A smaller matrix is decomposed as fast on one thread."""

FEW = 0.12
"""For a larger share of the eigenvectors, it is faster to find them all."""

TIE = 1e-9
"""Eigenvalues closer than this share of the largest do not settle their vectors."""


def cholesky(matrix: np.ndarray) -> np.ndarray | None:
    """The lower factor of a symmetric matrix, or None if it is not positive definite."""
    with _lapack(len(matrix)) as lapack:
        factor, failed = lapack.dpotrf(matrix.T, lower=True)
    return None if failed else factor


def divide_rows(rows: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """``rows @ inv(factor)``, for a lower triangular factor."""
    with _lapack(len(factor)) as lapack:
        return lapack.dtrtrs(factor, rows.T, lower=True, trans=1)[0].T


def top_eigenpairs(
    matrix: np.ndarray, count: int, factor: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The ``count`` largest eigenvalues of a symmetric matrix, or all, and their vectors as rows.

    With the lower factor L, they solve ``matrix·v = λ·LLᵀ·v``, and Lᵀv has unit length. These
    are the steps of ``scipy.linalg.eigh``, which finds a subset by a slower one: bisection.
    """
    size, count, matrix = len(matrix), min(count, len(matrix)), matrix.T
    with _lapack(size) as lapack:
        if factor is not None:
            matrix, _ = lapack.dsygst(matrix, factor, lower=True)
        reflectors, diagonal, beside, tau, _ = lapack.dsytrd(matrix, lower=True, lwork=32 * size)
        values, vectors = _top_of_tridiagonal(diagonal, beside, count)
        if size > 1:
            work = 64 * (count + 65) if count > 64 else count  # blocks pay only for many
            vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], tau, vectors[1:], work)[0]
    return values, vectors.T if factor is None else divide_rows(vectors.T, factor)


def _top_of_tridiagonal(
    diagonal: np.ndarray, beside: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    from scipy.linalg import eigh_tridiagonal, lapack

    size, settled = len(diagonal), False
    if count < FEW * size:
        wanted = size - count, size  # one more, counted from 1
        _, values, vectors, failed = lapack.dstemr(diagonal, np.append(beside, 0), 2, 0, 0, *wanted)
        values, vectors = values[: count + 1], vectors[:, : count + 1]
        settled = not failed and np.diff(values).min() > TIE * values[-1]
    if not settled:  # so that the choice among tied vectors does not depend on the count
        values, vectors = eigh_tridiagonal(diagonal, beside)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def threads_for(size: int) -> AbstractContextManager[None]:
    """Hold BLAS to one thread, unless square matrices of this size gain from more.

    NumPy and SciPy each have a BLAS. Once woken, its threads spin, and slow all other work.
    """
    return limit_blas(1) if size < WORTH_THREADS else nullcontext()


@contextmanager
def _lapack(size: int) -> Iterator[Any]:
    from scipy.linalg import lapack

    with threads_for(size):
        yield lapack
