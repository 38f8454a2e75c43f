"""The scatters of samples over a graph."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from cubefold.scatter.classes import row_blocks, total_scatter
from cubefold.solvers.eigen import ScatterPair


class Graph(Protocol):
    """Symmetric weights W of shape (n, n): dense, sparse or block-diagonal."""

    def __matmul__(self, other: np.ndarray, /) -> np.ndarray: ...


def graph_scatters(samples: np.ndarray, graph: Graph, *, centre: bool = False) -> ScatterPair:
    """Σ D_ii x_i x_iᵀ, to make large, and ½ Σ W_ij (x_i − x_j)(x_i − x_j)ᵀ, to make small.

    These are XDXᵀ and XLXᵀ. ``samples`` has shape (n, features), or (n, fibres, features) for
    the unfoldings of tensors, whose fibres add up. With ``centre``, their mean is taken off.
    """
    size, degrees = samples.shape[-1], _degrees(samples, graph)
    mean = samples.mean(axis=0) if centre else 0
    spread = np.zeros((size, size))
    for block in row_blocks(samples):
        own = samples[block] - mean
        spread += (own * degrees[block]).reshape(-1, size).T @ own.reshape(-1, size)
    return ScatterPair(large=spread, small=laplacian_scatter(samples, graph))


def laplacian_scatter(samples: np.ndarray, graph: Graph) -> np.ndarray:
    """½ Σ W_ij (x_i − x_j)(x_i − x_j)ᵀ, which is XLXᵀ."""
    size, degrees = samples.shape[-1], _degrees(samples, graph)
    mean = samples.mean(axis=0)  # it changes nothing but the digits that are lost
    scatter = np.zeros((size, size))
    for block, pull in _weighted_sums(samples, graph):
        pull -= samples[block] * degrees[block]
        scatter -= (samples[block] - mean).reshape(-1, size).T @ pull.reshape(-1, size)
    return (scatter + scatter.T) / 2


def reconstruction_scatters(samples: np.ndarray, weights: Graph) -> ScatterPair:
    """The total scatter, to make large, and that of x_i − Σ_j W_ij x_j, to make small.

    Each row of W sums to one. It need not be symmetric.
    """
    errors = np.zeros((samples.shape[1], samples.shape[1]))
    for block, residuals in _weighted_sums(samples, weights):
        residuals -= samples[block]
        errors += residuals.T @ residuals
    return ScatterPair(large=total_scatter(samples), small=errors)


def _weighted_sums(samples: np.ndarray, graph: Any) -> Iterator[tuple[slice, np.ndarray]]:
    """Σ_j W_ij x_j for a block of i at a time. A sparse graph never needs them all at once."""
    flat = samples.reshape(len(samples), -1)
    parts, is_sparse = row_blocks(samples), getattr(graph, "format", None) == "csr"
    if is_sparse and len(parts) == 1 and 10 * graph.nnz > len(samples) ** 2:
        graph = graph.toarray()  # for BLAS, which is ten times as fast
    whole = None if is_sparse and len(parts) > 1 else graph @ flat
    for block in parts:
        sums = graph[block] @ flat if whole is None else whole[block]
        yield block, sums.reshape(samples[block].shape)


def _degrees(samples: np.ndarray, graph: Graph) -> np.ndarray:
    """D's diagonal, shaped to multiply the samples."""
    return (graph @ np.ones(len(samples))).reshape(-1, *[1] * (samples.ndim - 1))
