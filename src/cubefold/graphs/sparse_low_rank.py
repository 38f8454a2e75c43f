"""The sparse, low-rank, Laplacian-regularised graph of T-LapSLRG (its equations 5 to 7)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cubefold.arrays.block_diagonal import BlockDiagonal
from cubefold.arrays.blocks import blocks, require_memory
from cubefold.arrays.device import (
    Array,
    block_bytes,
    check_device,
    namespace,
    require_device_memory,
    to_device,
)
from cubefold.arrays.order import class_blocks
from cubefold.arrays.threads import count_workers, thread_map
from cubefold.errors import CubefoldError
from cubefold.graphs.affinity import (
    laplacian,
    local_scaling_affinity,
    squared_distances,
    undirected,
)
from cubefold.messages import warn
from cubefold.solvers.self_representation import Representation, self_representation

TOL = 5e-3
MAX_ITER = 5000
BYTES_PER_PAIR = 220
"""The solver's peak memory for each entry of W, in float64. In float32 it is little over half."""


def sparse_low_rank_graph(
    rows: ArrayLike,
    rank_penalty: float = 0.1,
    sparse_penalty: float = 0.1,
    manifold_penalty: float = 10.0,
    n_neighbors: int = 7,
    *,
    tol: float = TOL,
    max_iter: int = MAX_ITER,
    device: str = "cpu",
) -> np.ndarray:
    """T-LapSLRG's W for one class. With the rows as the columns of X, it minimises

        ½‖X − XW‖² + λ‖W‖* + β‖W‖₁ + (γ/2) tr(WᵀZW)    with diag(W) = 0,

    where Z is the Laplacian of the rows' locally scaled affinity.

    Parameters
    ----------
    rows : array of shape (n, ...)
        Taken as given: neither scaled nor centred. Patches are flattened.
    rank_penalty, sparse_penalty, manifold_penalty : float
        λ, β and γ.
    n_neighbors : int
        k: the neighbour whose distance sets each row's scale in the affinity.
    tol : float
        The error to aim for, as a share of W's Frobenius norm.
    max_iter : int
        A ``ConvergenceWarning`` says if these did not suffice.
    device : {"cpu", "cuda"}

    Returns
    -------
    W : array of shape (n, n)
        Signed. Column j rebuilds row j.
    """
    rows = np.asarray(rows)
    rows = rows if rows.dtype == np.float32 else rows.astype(np.float64, copy=False)
    if rows.ndim < 2 or not rows.size:
        raise CubefoldError(f"rows must have shape (n, features); got {rows.shape}.")
    if not min(rank_penalty, sparse_penalty, manifold_penalty) >= 0 or n_neighbors < 1:
        raise CubefoldError("The penalties must be at least 0, and n_neighbors at least 1.")
    _check_room(device, [len(rows)], "Use fewer rows.")
    solved = _solve(
        rows, rank_penalty, sparse_penalty, manifold_penalty, n_neighbors, tol, max_iter, device
    )
    _warn_unless_converged([solved])
    return solved.weights


def within_class_graph(
    samples: np.ndarray,
    sorted_labels: np.ndarray,
    n_jobs: int | None = None,
    device: str = "cpu",
    **settings: Any,
) -> tuple[BlockDiagonal, int]:
    """Equation 7: the classes' graphs side by side, undirected, and the most iterations taken.

    The samples are sorted by class. ``settings`` are those of :func:`sparse_low_rank_graph`.
    """
    classes = [samples[block] for block in class_blocks(sorted_labels)]
    largest_first = sorted(range(len(classes)), key=lambda index: -len(classes[index]))
    n_jobs = classes_at_once(sorted_labels, n_jobs, device)
    solve = partial(_solve, device=device, **settings)
    results = thread_map(solve, [classes[i] for i in largest_first], n_jobs, "Learning the graph")
    _warn_unless_converged(results)
    graphs = [undirected(results[rank].weights) for rank in np.argsort(largest_first)]
    return link_isolated(graphs), max(result.n_iter for result in results)


def classes_at_once(labels: np.ndarray, n_jobs: int | None, device: str) -> int:
    """How many classes' graphs to solve side by side. Refuses if the largest would not fit."""
    count = count_workers(n_jobs) if device == "cpu" else 1
    sizes = sorted(np.unique(labels, return_counts=True)[1].tolist(), reverse=True)
    _check_room(device, sizes[:count], "Lower max_class_size.")
    require_class_graphs(labels)
    return count


def require_class_graphs(labels: np.ndarray) -> None:
    """Refuse classes whose dense graphs, signed and undirected, cannot all be held."""
    sizes = np.unique(labels, return_counts=True)[1]
    needed = 8 * (2 * sizes @ sizes + sizes.max() ** 2)
    what = f"Holding the graphs of classes of up to {sizes.max():,} samples"
    require_memory(needed, what, "Lower max_class_size.")


def link_isolated(graphs: list[np.ndarray]) -> BlockDiagonal:
    """Give a class without links self-loops of the usual degree, or it would count for nothing."""
    degrees = [graph.sum(axis=1).mean() for graph in graphs]
    linked = [degree for degree in degrees if degree > 0.01]
    if not linked and max(map(len, graphs)) > 1:
        warn("The penalties left the graph empty, so the labels had no effect. Lower them.")
    usual = np.mean(linked) if linked else 1.0
    return BlockDiagonal([
        graph if degree > 0.01 else usual * np.eye(len(graph))
        for graph, degree in zip(graphs, degrees, strict=True)
    ])  # fmt: skip


def _solve(
    rows: np.ndarray,
    rank_penalty: float,
    sparse_penalty: float,
    manifold_penalty: float,
    n_neighbors: int,
    tol: float,
    max_iter: int,
    device: str,
) -> Representation:
    flat = to_device(rows.reshape(len(rows), -1), device)
    # The manifold term gives a curvature of about γ at least; errors far below that are harmless.
    gram, squared = _gram_and_distances(flat, tol * manifold_penalty)
    smoothness = manifold_penalty * laplacian(local_scaling_affinity(squared, n_neighbors))
    return self_representation(
        gram, smoothness, rank_penalty, sparse_penalty, tol=tol, max_iter=max_iter
    )


def _gram_and_distances(rows: Array, allowed_error: float) -> tuple[Array, Array]:
    """The Gram matrix takes as long as the solver, so use float32 where that is enough.

    Only the departures from the mean row are multiplied, as they are small next to the rows.
    """
    xp, n = namespace(rows), len(rows)
    mean = xp.sum(rows, axis=0, dtype=xp.float64) / n
    if not xp.all(xp.isfinite(mean)):
        raise CubefoldError("The rows hold NaN or infinity. Leave those rows out.")
    spread = float(xp.max(xp.sum((rows[:: max(1, n // 16)] - mean) ** 2, axis=1)))
    single = spread > 1e-20 and 2**-23 * n**0.5 * spread < allowed_error
    departures = xp.empty_like(rows, dtype=xp.float32 if single else xp.float64)
    along_mean = xp.empty_like(rows[:, 0], dtype=xp.float64)
    for block in blocks(n, 16 * len(mean), block_bytes(rows)):
        departures[block] = precise = rows[block] - mean
        along_mean[block] = precise @ mean
    centred = departures @ departures.T
    gram = centred + (along_mean[:, None] + along_mean + mean @ mean)
    return gram, squared_distances(centred)


def _check_room(device: str, sizes: list[int], remedy: str) -> None:
    check_device(device)
    needed = BYTES_PER_PAIR * sum(size**2 for size in sizes)
    require_device_memory(device, needed, f"The dense graph of {max(sizes):,} samples", remedy)


def _warn_unless_converged(results: Sequence[Representation]) -> None:
    unfinished = [result.n_iter for result in results if not result.converged]
    if unfinished:
        from sklearn.exceptions import ConvergenceWarning

        message = f"The graph has not converged in {max(unfinished)} iterations. Raise max_iter."
        warn(message, ConvergenceWarning)
