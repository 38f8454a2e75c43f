"""Sparse graphs that link each sample to its nearest neighbours."""

import numpy as np
from scipy.sparse import csr_array

from cubefold.arrays.blocks import CACHE_BYTES, blocks, require_memory
from cubefold.arrays.order import class_batches, class_blocks
from cubefold.errors import CubefoldError
from cubefold.graphs.all_pairs import distances_to_others, least
from cubefold.graphs.search import Neighbors, Search
from cubefold.parameters import check_parameters

UNDERFLOW = 38
"""So many widths away, a heat weight rounds to 0."""

FEW_ROWS = 400
"""Up to so many, it is quickest to work on all pairs."""

BYTES_PER_LINK = 120
"""The peak memory of a search and of the graphs that are made from it, for each neighbour."""


def nearest_neighbors(
    rows: np.ndarray, n_neighbors: int, among: np.ndarray | None = None
) -> Neighbors:
    """Each row's nearest other rows, or its nearest rows of ``among``; all of them if too few.

    The search is exact. Of rows at the same distance, the earlier comes first.

    Returns
    -------
    indices, distances : arrays of shape (n, n_neighbors), nearest first
    """
    check_parameters({"n_neighbors": n_neighbors}, {})
    table = np.asarray(rows if among is None else np.vstack([among, rows]), np.float64)
    if table.ndim != 2 or not table.size or not np.isfinite(table.sum()):
        raise CubefoldError("The rows must be finite numbers, of shape (n, features).")
    if among is None:
        require_links(len(table), n_neighbors)
        return _nearest_others(table, n_neighbors)
    numbers, count = np.arange(len(table)), min(n_neighbors, len(among))
    _check_room(len(rows) * count)
    return Search(table).nearest(numbers[len(among) :], numbers[: len(among)], count)


def class_graphs(
    rows: np.ndarray, sorted_labels: np.ndarray, n_same: int, n_other: int
) -> tuple[csr_array, csr_array]:
    """The distance graphs to each sample's nearest in its own class, and in the other classes."""
    n, sizes = len(rows), np.bincount(sorted_labels)
    n_same, n_other = min(n_same, sizes.max() - 1), min(n_other, n - sizes.min())
    _check_room(n * int(n_same + n_other), "n_neighbors or n_other_neighbors")
    if n <= FEW_ROWS:
        squared, same = distances_to_others(rows), sorted_labels[:, None] == sorted_labels
        own = least(np.where(same, squared, np.inf), n_same)
        return distance_graph(own), distance_graph(least(np.where(same, np.inf, squared), n_other))
    own = same_class_neighbors(rows, sorted_labels, n_same)
    search, numbers = Search(rows), np.arange(n)
    sides = [(numbers[block], np.delete(numbers, block)) for block in class_blocks(sorted_labels)]
    other = [
        search.nearest(query_rows, rest, min(n_other, len(rest))) for query_rows, rest in sides
    ]
    return distance_graph(own), distance_graph(*other)


def same_class_neighbors(rows: np.ndarray, sorted_labels: np.ndarray, k: int) -> Neighbors:
    """Each sample's nearest others in its class. Where those run out, the distance is infinite."""
    n, k = len(rows), min(k, np.bincount(sorted_labels).max() - 1)
    require_links(n, k)
    found = Neighbors(np.zeros((n, k), np.intp), np.full((n, k), np.inf))
    for batch in class_batches(sorted_labels, FEW_ROWS // 2):
        labels = sorted_labels[batch]
        if labels[0] == labels[-1]:
            indices, distances = _nearest_others(rows[batch], k)
        else:
            squared = np.where(labels[:, None] == labels, distances_to_others(rows[batch]), np.inf)
            indices, distances = least(squared, min(k, len(labels)))
        filled = batch, slice(indices.shape[1])
        found.indices[filled], found.distances[filled] = batch.start + indices, distances
    return found


def require_links(n_rows: int, n_neighbors: int) -> None:
    """Refuse a graph of so many neighbours a row, if it cannot fit in memory."""
    _check_room(n_rows * min(int(n_neighbors), n_rows - 1))


def neighbor_graph(indices: np.ndarray, weights: np.ndarray) -> csr_array:
    """Link i and j where either is the other's neighbour, by the larger weight."""
    return _symmetrise(one_way_graph(indices, weights))


def one_way_graph(indices: np.ndarray, weights: np.ndarray) -> csr_array:
    """Row i holds ``weights[i]`` in the columns ``indices[i]``."""
    n, k = indices.shape
    parts = weights.flatten(), indices.flatten(), np.arange(n + 1) * k
    return csr_array(parts, shape=(n, n))


def distance_graph(*found: Neighbors) -> csr_array:
    """Link samples where either is the other's neighbour, by their distance.

    The parts of ``found`` follow each other, and may differ in k. Duplicates keep their link, as
    a stored 0. An infinite distance is no link.
    """
    counts = np.concatenate([np.isfinite(part.distances).sum(axis=1) for part in found])
    indices, distances = (np.concatenate(each, axis=None) for each in zip(*found, strict=True))
    if counts.sum() < len(indices):
        indices, distances = (each[np.isfinite(distances)] for each in (indices, distances))
    n, tiny = len(counts), np.finfo(np.float64).tiny
    if n <= FEW_ROWS // 2:
        dense = np.full((n, n), -1.0)
        dense[np.arange(n).repeat(counts), indices] = distances
        dense = np.maximum(dense, dense.T).ravel()
        links = np.flatnonzero(dense >= 0)
        starts = links.searchsorted(n * np.arange(n + 1))
        return csr_array((dense[links], links % n, starts), shape=(n, n))
    parts = distances + tiny, indices, np.concatenate([[0], np.cumsum(counts)])
    graph = _symmetrise(csr_array(parts, shape=(n, n)))
    graph.data -= tiny
    return graph


def heat_graph(distances: csr_array, width: float | None = None) -> csr_array:
    """Weigh each link by exp(−d² / (2t²)). The width t defaults to the links' typical length."""
    graph, typical = distances.copy(), typical_length(distances)
    if width and typical > UNDERFLOW * width and graph.data.any():
        raise CubefoldError(
            f"Neighbours lie about {typical / width:.3g} times kernel_width apart, so most weights "
            "would be 0. It is in the data's own units: raise it, or leave it out."
        )
    graph.data = np.exp(-0.5 * np.square(graph.data / (width or typical)))
    return graph


def binary_graph(distances: csr_array) -> csr_array:
    """Give each link a weight of 1."""
    graph = distances.copy()
    graph.data = np.ones(graph.nnz)
    return graph


def typical_length(distances: csr_array) -> float:
    """The median length of the links that do not join duplicates."""
    lengths = np.sort(distances.data[distances.data > 0])
    middle = len(lengths) // 2
    return float(lengths[middle] + lengths[~middle]) / 2 if len(lengths) else 1.0


def reconstruction_graph(rows: np.ndarray, indices: np.ndarray) -> csr_array:
    """Row i holds the weights, which sum to one, that best rebuild row i from its neighbours."""
    return one_way_graph(indices, reconstruction_weights(rows, indices))


def reconstruction_weights(rows: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """The weights of :func:`reconstruction_graph`, in the shape of ``indices``."""
    (n, k), size = indices.shape, rows.shape[1]
    ridge = 1e-3 if k > size else 1e-12  # more neighbours than features leave the weights open
    weights = np.empty((n, k))
    for block in blocks(n, k * max(k, size) * rows.itemsize, CACHE_BYTES):
        offsets = rows[indices[block]]
        offsets -= rows[block, None]
        gram = offsets @ offsets.transpose(0, 2, 1)
        trace = np.einsum("nkk->n", gram)
        gram += np.where(trace > 0, ridge * trace, 1)[:, None, None] * np.eye(k)
        weights[block] = np.linalg.solve(gram, np.ones(k))
    return weights / weights.sum(axis=1, keepdims=True)


def _check_room(links: int, setting: str = "n_neighbors") -> None:
    require_memory(BYTES_PER_LINK * links, f"A graph of {links:,} links", f"Lower {setting}.")


def _symmetrise(one_way: csr_array) -> csr_array:
    return one_way.maximum(one_way.T).tocsr()


def _nearest_others(rows: np.ndarray, n_neighbors: int) -> Neighbors:
    members, k = np.arange(len(rows)), min(n_neighbors, len(rows) - 1)
    if len(rows) <= max(FEW_ROWS, rows.shape[1] // 2):  # float32 cannot tell long rows apart
        return least(distances_to_others(rows), k)
    indices, distances = Search(rows.astype(np.float64, copy=False)).nearest(
        members, members, k + 1
    )
    other = indices != members[:, None]
    other[other.all(axis=1), -1] = False  # earlier duplicates took the sample's own place
    return Neighbors(*(each[other].reshape(len(members), k) for each in (indices, distances)))
