"""The linear comparison methods, beside scikit-learn, Spectral Python and tapkee.

tapkee is no dependency: its rows appear after ``pip install tapkee``.
"""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import spectral
from scipy.linalg import subspace_angles
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import kneighbors_graph

import cubefold as cf
from benchmarks.harness import Job, Limit
from benchmarks.inputs import draw_labels
from cubefold.arrays.scale import typical_peak
from cubefold.graphs.neighbors import nearest_neighbors


def jobs(size: str, folder: Path) -> Iterator[Job]:
    """Indian Pines: 100 labels a class when small, and all 10,249 when large."""
    scene, truth = cf.datasets.indian_pines()
    labels = draw_labels(np.asarray(truth), 100) if size == "small" else truth
    pixels, y = scene.labelled_pixels(labels)
    X = np.asarray(pixels, np.float64)
    X /= typical_peak(X)  # as fit does, so that a penalty means the same to a peer
    what = f"{len(X):,} spectra"
    yield from _baselines(X, y, what)

    if find_spec("tapkee"):
        yield from _beside_tapkee(X[:: 5 if size == "small" else 4].copy())
    nothing = cf.RawSpectra().fit(X)
    yield Job(f"No reduction, {what}", partial(nothing.fit_transform, X), limit=("a copy", X.copy))

    search = partial(kneighbors_graph, X, 5)
    single = X.astype(np.float32)
    products = "BLAS in float32", partial(np.matmul, single, single.T)
    limit = products if size == "small" else None  # of many rows, most pairs can be ruled out
    ours = partial(nearest_neighbors, X, 5)
    yield Job(f"Neighbours, {what}", ours, "scikit-learn", search, limit=limit)
    cube = scene.read()[: 15 if size == "small" else None]
    yield Job(
        f"MNF, {cube[..., 0].size:,} pixels",
        partial(cf.MNF(shrinkage=0).fit, cf.Scene(cube).pixels()),
        "Spectral Python",
        partial(_spectral_mnf, cube),
        mutual_angle,
        _scatter_limit(np.float64(cube).reshape(-1, cube.shape[2]), 2),
    )
    some = X[:: 10 if size == "small" else 8]
    yield Job(
        f"SPCA, 10 components, {len(some):,} spectra",
        partial(cf.SPCA(10, sparse_penalty=0.1, tol=1e-8).fit, some),
        "scikit-learn, same tol",
        partial(decomposition.SparsePCA(10, alpha=0.1, tol=1e-8, method="cd").fit, some),
        mutual_angle,
    )
    if size == "small":
        yield from _baselines(*_wide(380, 1024), "380 simulated images of 1,024 pixels")


def _scatter_limit(X: np.ndarray, count: int = 1) -> Limit:
    """Each of ``count`` scatters takes a product and a decomposition, in the smaller dimension."""
    tall = X if len(X) > X.shape[1] else X.T
    return "BLAS", lambda: [np.linalg.eigh(tall.T @ tall) for _ in range(count)]


def _baselines(X: np.ndarray, y: np.ndarray, what: str) -> Iterator[Job]:
    fastest = "covariance_eigh" if len(X) > X.shape[1] else "arpack"
    pca = partial(decomposition.PCA(30, svd_solver=fastest, random_state=0).fit, X)
    ours = partial(cf.PCA().fit, X)
    yield Job(f"PCA, {what}", ours, "scikit-learn", pca, mutual_angle, _scatter_limit(X))
    # Its solvers with shrinkage are slower than this one, which has none.
    lda = partial(LinearDiscriminantAnalysis().fit, X, y)
    yield Job(f"LDA, {what}", partial(cf.LDA().fit, X, y), "scikit-learn, svd", lda)


def _beside_tapkee(X: np.ndarray) -> Iterator[Job]:
    """tapkee returns the features, so ours transform too. It needs more samples than bands.

    Its 1.4.0 finds other directions than the authors' code of LPP and NPE, with which ours agree.
    For LPP, they are those of the scatters' diagonals alone.
    """
    import tapkee

    def angle(ours: np.ndarray, theirs: np.ndarray) -> str:
        angles = subspace_angles(ours, theirs - theirs.mean(axis=0))
        return f"within {np.degrees(angles.max()):.2g}°"

    graph = {"num_neighbors": 5, "neighbors_method": "vptree", "check_connectivity": False}
    for method, settings in (
        (cf.PCA(10), {}),
        (cf.LPP(10, kernel_width=0.2, shrinkage=0), graph | {"gaussian_kernel_width": 2 * 0.2**2}),
        (cf.NPE(10, shrinkage=0), graph),
    ):
        name = type(method).__name__
        theirs = partial(tapkee.embed, X.T, name.lower(), target_dimension=10, **settings)
        ours = partial(method.fit_transform, X)
        yield Job(f"{name}'s features, {len(X):,} spectra", ours, "tapkee", theirs, angle)


def _wide(n: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    mixing = rng.standard_normal((size, size)) / np.arange(1, size + 1)[:, None]
    return rng.standard_normal((n, size)) @ mixing, np.arange(n) % (n // 10)


def _spectral_mnf(cube: np.ndarray) -> np.ndarray:
    result = spectral.mnf(spectral.calc_stats(cube), spectral.noise_from_diffs(cube))
    transform = result.get_reduction_transform(num=30)
    return (transform(np.eye(cube.shape[2])) - transform(np.zeros(cube.shape[2]))).T


def mutual_angle(ours, theirs) -> str:
    angles = subspace_angles(ours.components_.T, getattr(theirs, "components_", theirs).T)
    return f"within {np.degrees(angles.max()):.2g}°"
