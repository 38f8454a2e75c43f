"""Whole fits on Indian Pines, beside plain versions of their papers.

The methods that a library has too are in ``linear_methods``. Those whose plain versions take
minutes are in ``low_rank``, and tensor LPP and ``auto`` have modules of their own.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import cubefold as cf
from benchmarks.harness import Job, Limit
from benchmarks.inputs import LABELS_A_CLASS, draw_labels
from benchmarks.linear_methods import mutual_angle
from benchmarks.plain import rivals, ssrshe, tensor_lpp, tlapslrg
from cubefold.arrays.scale import typical_peak
from cubefold.arrays.threads import threads_for
from cubefold.solvers.eigen import top_eigenpairs
from cubefold.spatial.windows import learn_weighted_mean

SHRINKAGE = 0.01
"""The same on both sides, as the plain versions need some and cannot choose it."""

SPECTRAL = {
    cf.LPP: {"n_neighbors": 5, "kernel_width": 0.2},
    cf.NPE: {"n_neighbors": 5},
    cf.MFA: {"n_neighbors": 8, "n_other_neighbors": 60},
    cf.LFDA: {"n_neighbors": 7},
    cf.NWFE: {},
    cf.EFDC: {"n_neighbors": 5, "kernel_width": 0.2, "between_weight": 0.5},
    cf.RLDE: {"n_neighbors": 3, "n_other_neighbors": 5, "kernel_width": 0.2, "regularisation": 0.1},
    cf.CGDA: {"ridge_penalty": 0.1},
    cf.BCGDA: {"ridge_penalty": 0.1},
    cf.CDME: {"ridge_penalty": 0.1},
    cf.SPP: {"sparse_penalty": 0.1},
    cf.SGDA: {"sparse_penalty": 0.1},
    cf.SLGDA: {},
    cf.DHLP: {"n_neighbors": 9},
}

FULL_RANK = rivals.lpsnpe, rivals.nwfe, rivals.rlde
"""A diagonal or the windows take their scatters beyond the span of the samples."""


def _eigenproblem(X: np.ndarray, in_span: bool) -> Limit:
    """Two scatters' products and their ten eigenvectors, with no graph: the least that a fit does.

    Where few samples may be taken in their span, that span's product and factor count too.
    """
    in_span = in_span and len(X) < X.shape[1]
    rows = np.random.default_rng(0).standard_normal((len(X), len(X) if in_span else X.shape[1]))
    pulled, ridge = rows * np.arange(len(X))[:, None] / len(X), np.eye(rows.shape[1])

    def solve() -> object:
        with threads_for(len(X)):
            if in_span:
                np.linalg.cholesky(X @ X.T)
            large, small = rows.T @ rows, pulled.T @ pulled
        return top_eigenpairs(large, 10, small + ridge)

    return "LAPACK", solve


def jobs(size: str, folder: Path) -> Iterator[Job]:
    scene, truth = cf.datasets.indian_pines()
    labels = draw_labels(np.asarray(truth), LABELS_A_CLASS[size])
    cube = scene.read().astype(np.float64)
    cube /= typical_peak(cube[labels > 0])  # as fit does, so that a penalty means the same
    pixels, y = cf.Scene(cube).labelled_pixels(labels)
    X, places = np.asarray(pixels), (cube, pixels.rows, pixels.columns)

    def job(method, samples, plain: Callable[[], np.ndarray]) -> Job:
        name = f"{type(method).__name__}, {len(y):,} pixels"
        limit = _eigenproblem(X, method.works_in_span) if hasattr(method, "scatters") else None
        return Job(name, partial(method.fit, samples, y), "plain NumPy", plain, mutual_angle, limit)

    def directions(scatters, *arguments, **settings) -> np.ndarray:
        large, small = scatters(*arguments, **settings)
        rank = len(small) if scatters in FULL_RANK else len(y) - 1
        return rivals.top(large, tlapslrg.shrunk(small, SHRINKAGE, rank), 10)

    for kind, settings in SPECTRAL.items():
        plain = partial(directions, getattr(rivals, kind.__name__.lower()), X, y, **settings)
        yield job(kind(10, shrinkage=SHRINKAGE, **settings), X, plain)

    width = learn_weighted_mean(pixels[pixels.order()], 5).width
    plain = partial(directions, rivals.ssce, *places, 5, 5, width)
    yield job(cf.SSCE(10, shrinkage=SHRINKAGE), pixels, plain)
    plain = partial(directions, rivals.lpsnpe, *places, 7)
    yield job(cf.LPSNPE(10, shrinkage=SHRINKAGE), pixels, plain)
    yield job(cf.SSRSHE(10), pixels, partial(ssrshe.ssrshe, cube, labels, 10))
    yield job(cf.RSHE(10), X, partial(ssrshe.ssrshe, cube, labels, 10, xi=1))

    def spectral_factor(graph: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        patches = np.array([around for around, _ in ssrshe.windows(*places, 9)])
        W = graph(patches.reshape(len(y), -1))
        return tlapslrg.factors(patches.reshape(len(y), 9, 9, -1), W, 10, 5, SHRINKAGE)[2]

    plain = partial(spectral_factor, tensor_lpp.heat_graph)
    yield job(cf.TLPP(10, shrinkage=SHRINKAGE, max_iter=5), pixels, plain)
    for kind in (cf.TLapSLRG, cf.TSLGDA):
        method = kind(10, shrinkage=SHRINKAGE)
        solve = partial(tlapslrg.algorithm_1, manifold_penalty=method.manifold_penalty)
        yield job(method, pixels, partial(spectral_factor, partial(rivals.by_class, solve, y=y)))
