"""Hypergraphs, whose edges each join a sample to several others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array, csr_array, eye_array

from cubefold.arrays.heat import heat_weights
from cubefold.graphs.neighbors import same_class_neighbors
from cubefold.graphs.search import measure_pairs
from cubefold.solvers.sparse_coding import sparse_codes


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """Acts as the graph H W D_e⁻¹ Hᵀ, whose Laplacian is the hypergraph's, without forming it.

    Attributes
    ----------
    incidence : sparse array of shape (vertices, edges)
        H: how much each vertex belongs to each edge.
    weights : array of shape (edges,)
        The diagonal of W.
    """

    incidence: csr_array | csc_array
    weights: np.ndarray

    def __matmul__(self, other: np.ndarray, /) -> np.ndarray:
        edges, shares = self._edges
        return self.incidence @ (shares * (edges @ other).T).T

    @cached_property
    def _edges(self) -> tuple[csr_array | csc_array, np.ndarray]:
        """Hᵀ, and the diagonal of W D_e⁻¹."""
        edges = self.incidence.T
        return edges, self.weights / (edges @ np.ones(edges.shape[1]))


def sparse_hypergraphs(
    samples: np.ndarray, labels: np.ndarray, sparse_penalty: float, n_jobs: int | None = None
) -> tuple[Hypergraph, Hypergraph]:
    """The intrinsic and the penalty hypergraph, from sparse codes that sum to one.

    Edge i joins sample i to the members of its code: those of its own class in the first, and
    the others in the second.
    """
    codes = abs(sparse_codes(samples, sparse_penalty, sum_to_one=True, n_jobs=n_jobs)).tocoo()
    edges, members = codes.coords
    same = labels[edges] == labels[members]
    intrinsic, penalty = (
        csr_array((codes.data[kept], (edges[kept], members[kept])), codes.shape)
        for kept in (same, ~same)
    )
    return heat_hypergraph(samples, intrinsic), heat_hypergraph(samples, penalty)


def heat_hypergraph(samples: np.ndarray, links: csr_array) -> Hypergraph:
    """Edge i joins sample i to those with an entry in row i of ``links``, and weighs their sum.

    A member's incidence is its heat weight, at the mean distance within the edge.
    """
    n, sizes = len(samples), np.diff(links.indptr)
    edges, members = links.tocoo().coords
    used = np.arange(sizes.max()) < sizes[:, None]
    distances = np.full(used.shape, np.inf)
    distances[used] = np.sqrt(measure_pairs(samples, edges, members))
    heat = csr_array((heat_weights(distances)[used], (members, edges)), (n, n))
    return Hypergraph(heat + eye_array(n, format="csr"), links.sum(axis=1))


def class_neighbor_hypergraph(
    samples: np.ndarray, sorted_labels: np.ndarray, n_neighbors: int
) -> Hypergraph:
    """Edge i holds sample i and its nearest of the same class, and weighs their heat weights."""
    indices, distances = same_class_neighbors(samples, sorted_labels, n_neighbors)
    n = len(samples)
    members = np.column_stack([np.arange(n), indices])
    used = np.column_stack([np.ones(n, bool), np.isfinite(distances)])
    starts = np.append(0, used.sum(axis=1).cumsum())
    incidence = csc_array((np.ones(starts[-1]), members[used], starts), (n, n))
    return Hypergraph(incidence, 1 + heat_weights(distances).sum(axis=1))
