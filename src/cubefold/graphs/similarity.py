"""The graphs of tensor LPP: heat or cosine weights, on neighbours or on whole classes."""

from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from cubefold.arrays.block_diagonal import BlockDiagonal
from cubefold.arrays.order import class_blocks
from cubefold.graphs.neighbors import (
    distance_graph,
    heat_graph,
    nearest_neighbors,
    neighbor_graph,
    same_class_neighbors,
)

Width = float | Literal["mean", "median"] | None


def neighbor_heat_graph(
    rows: np.ndarray, sorted_labels: np.ndarray | None, n_neighbors: int, width: Width
) -> csr_array:
    """exp(−d² / 2t²) between nearest neighbours, which are of one class if there are labels.

    t is a number, or the mean or (by default) the median length of the links.
    """
    labels = np.zeros(len(rows), int) if sorted_labels is None else sorted_labels
    links = distance_graph(same_class_neighbors(rows, labels, n_neighbors))
    if width == "mean":
        width = links.data.sum() / max(1, np.count_nonzero(links.data))
    graph = heat_graph(links, None if isinstance(width, str) else width)
    # A class of one has no links, and without a degree it would count for nothing.
    alone = np.flatnonzero(np.diff(graph.indptr) == 0)
    return graph + csr_array((np.ones(len(alone)), (alone, alone)), shape=graph.shape)


def cosine_graph(rows: np.ndarray, n_neighbors: int) -> csr_array:
    """The cosine of the angle between the rows that are nearest in angle, or 0 if negative."""
    indices, distances = nearest_neighbors(rows * _inverse_lengths(rows), n_neighbors)
    return neighbor_graph(indices, np.maximum(1 - distances**2 / 2, 0))


def class_cosine_graph(rows: np.ndarray, sorted_labels: np.ndarray) -> BlockDiagonal:
    """The cosine between every two rows of a class, self-loops included.

    Rows with negative values get (1 + cosine) / 2, as a weight must not be negative. The graph
    of a large class refers to the rows, so they must not change while it is in use.
    """
    signed = bool(rows.min() < 0)
    parts = [_Cosines(rows[block], signed) for block in class_blocks(sorted_labels)]
    return BlockDiagonal([p.toarray() if 4 * len(p) <= rows.shape[1] else p for p in parts])  # type: ignore[misc]


class _Cosines:
    """One class's weights, held as the product of its rows with themselves."""

    def __init__(self, rows: np.ndarray, signed: bool) -> None:
        self.rows, self.signed = rows.astype(np.float64, copy=False), signed
        self.inverse_lengths = _inverse_lengths(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __matmul__(self, other: np.ndarray) -> np.ndarray:
        columns = other.reshape(len(other), -1)
        sums = self.rows @ (self.rows.T @ (self.inverse_lengths * columns))
        sums *= self.inverse_lengths
        return ((sums + columns.sum(axis=0)) / 2 if self.signed else sums).reshape(other.shape)

    def toarray(self) -> np.ndarray:
        cosines = self.rows @ self.rows.T * self.inverse_lengths * self.inverse_lengths.T
        return (1 + cosines) / 2 if self.signed else cosines


def _inverse_lengths(rows: np.ndarray) -> np.ndarray:
    """Of shape (n, 1). A row of zeros stays one."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return 1 / np.where(lengths > 0, lengths, 1)[:, None]
