"""An exact nearest-neighbour search that does nearly all of its arithmetic in float32.

Queries go in compact groups. For each group, the rows that are too far even along the leading
principal axes are ruled out. One product gives the distances to the rest, to within a known
error, and the few rows that this error leaves in doubt are measured again in float64.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.copies import earlier_equals, first_copies
from cubefold.arrays.lifting import distance_columns, lift, middle_row
from cubefold.arrays.order import evenly
from cubefold.arrays.threads import thread_map

GROUP = 256
"""The most queries that are answered together."""

TILE = 1024
"""The rows that a group is compared with at once, so that the distances stay in the cache."""

AXES = 14
TIE = 1e-10
"""Squared distances this close are equal but for rounding, and the earlier row comes first."""


class Neighbors(NamedTuple):
    """Arrays of shape (n, k), nearest first."""

    indices: np.ndarray
    distances: np.ndarray


class Search:
    """Finds the nearest neighbours of some rows of a float64 table among other rows of it."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows
        self._first_copies = first_copies(rows)
        centre = middle_row(rows)
        with np.errstate(over="ignore"):
            self._lifted = lift(rows, centre, np.float32)
        if not 1e-20 < self._lifted[:, -2].max() < 1e30:
            self._lifted = lift(rows, centre)

    def nearest(self, queries: np.ndarray, among: np.ndarray, k: int) -> Neighbors:
        """For each of the ``queries``, its k nearest of ``among``. Both are rising row numbers."""
        among = among[earlier_equals(self._first_copies[among]) < k]  # later copies cannot win
        worth_pruning = len(among) > 2 * max(TILE, 8 * k) and len(queries) > GROUP / 4
        sketch = self._sketch if worth_pruning else None
        cells = None if sketch is None else _Cells(sketch, among)
        found = Neighbors(np.empty((len(queries), k), np.intp), np.empty((len(queries), k)))

        def search_group(group: np.ndarray) -> None:
            query_rows = queries[group]
            near = among if cells is None else self._prune(query_rows, cells, k)
            found.indices[group], found.distances[group] = self._nearest(query_rows, near, k)

        if sketch is None and len(queries) * max(len(among), TILE) <= 4 * TILE**2:
            groups = [np.arange(len(queries))]  # in one product, which BLAS shares out
        elif sketch is None:
            groups = np.array_split(np.arange(len(queries)), 1 + len(queries) // GROUP)
        else:
            groups = _groups(sketch[queries])
        thread_map(
            search_group, groups if len(queries) * k else [], description="Finding neighbours"
        )
        return found

    @cached_property
    def _sketch(self) -> np.ndarray | None:
        """The rows along their leading axes, lifted; None where that would rule out too few."""
        centred = self._lifted[:, :-2]
        some = centred[evenly(len(centred), 512)].astype(np.float64)
        some /= np.linalg.norm(some, axis=1, keepdims=True) + 1e-300  # hot pixels get no say
        axes = some[evenly(len(some), AXES)].T
        for _ in range(3):
            axes = np.linalg.qr(some.T @ (some @ axes))[0]
        if np.square(some @ axes).sum() < len(some) / 2:
            return None
        return lift(centred @ axes.astype(centred.dtype), 0.0, centred.dtype)

    def _prune(self, query_rows: np.ndarray, cells: "_Cells", k: int) -> np.ndarray:
        """The rows in the cells that may be among the k nearest of any query."""
        queries, sketches = self._lifted[query_rows], cells.sketch[query_rows]
        gaps = cells.squared_gaps(sketches)
        seeds = cells.rows(np.argsort(gaps.sum(axis=1))[: 2 + 8 * k // GROUP])
        kth = np.partition(distance_columns(queries).T @ self._lifted[seeds].T, k - 1)[:, k - 1]
        reach = _reach(kth, queries, errors=2 + AXES**0.5)  # each axis adds an error of its own
        near = cells.rows(np.flatnonzero((gaps <= reach).any(axis=1)))
        beyond = distance_columns(sketches).T
        beyond[:, -1] -= reach
        tiles = (cells.sketch.take(near[tile], axis=0) for tile in blocks(len(near), 1, TILE))
        return near[np.concatenate([(beyond @ tile.T).min(axis=0) for tile in tiles]) <= 0]

    def _nearest(self, query_rows: np.ndarray, among: np.ndarray, k: int) -> Neighbors:
        step = len(among) if len(query_rows) > GROUP else max(TILE, 8 * k)
        tiles = [among[tile] for tile in blocks(len(among), 1, step)]
        usual = len(query_rows) * (2 * k + 32)
        pairs = _shortlist(
            self._lifted[query_rows], (self._lifted[tile] for tile in tiles), k, usual
        )
        if pairs is None:  # the rows are closer together than float32 can tell
            precise = (
                lift(self._rows[rows], self._rows[query_rows[0]]) for rows in (query_rows, *tiles)
            )
            pairs = _shortlist(next(precise), precise, k, np.inf)
        assert pairs is not None
        query, row = pairs[0], among[pairs[1]]
        return _first(k, query, row, measure_pairs(self._rows, query_rows[query], row))


def measure_pairs(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The squared distances between ``rows[first]`` and ``rows[second]``, from the differences."""
    squared = np.empty(len(first))
    for block in blocks(len(first), 8 * rows.shape[1], CACHE_BYTES // 4):
        apart = rows[first[block]].astype(np.float64, copy=False)
        apart -= rows[second[block]]
        squared[block] = np.vecdot(apart, apart)
    return squared


def ties(rising: np.ndarray) -> np.ndarray:
    """Whether each finite value equals the one before it in its row, but for rounding."""
    tied, later = np.zeros(rising.shape, bool), rising[..., 1:]
    tied[..., 1:] = (rising[..., :-1] >= (1 - TIE) * later) & (later < np.inf)
    return tied


class _Cells:
    """Some rows in compact groups, each with its box along the first few axes of the sketch."""

    def __init__(self, sketch: np.ndarray, rows: np.ndarray) -> None:
        self.sketch = sketch
        self._members = [rows[group] for group in _groups(sketch[rows])]
        self._low = np.array([_leading(sketch[each]).min(axis=1) for each in self._members])
        self._high = np.array([_leading(sketch[each]).max(axis=1) for each in self._members])

    def squared_gaps(self, sketches: np.ndarray) -> np.ndarray:
        """From each box to each point, of shape (cells, points)."""
        points = _leading(sketches)
        outside = np.maximum(self._low[..., None] - points, points - self._high[..., None])
        return np.square(np.maximum(outside, 0)).sum(axis=1)

    def rows(self, cells: np.ndarray) -> np.ndarray:
        return np.concatenate([self._members[cell] for cell in cells])


def _leading(sketches: np.ndarray) -> np.ndarray:
    """The first few coordinates, of shape (axes, n)."""
    return sketches[:, :-2][:, :4].T.copy()


def _groups(sketches: np.ndarray) -> list[np.ndarray]:
    """Halve the points along their widest axis, until the groups are small enough."""
    points, groups = _leading(sketches), [np.arange(len(sketches))]
    while len(groups[0]) > GROUP:
        own = [points.take(group, axis=1) for group in groups]
        orders = [np.argsort(each[each.var(axis=1).argmax()]) for each in own]
        halves = [np.array_split(a[b], 2) for a, b in zip(groups, orders, strict=True)]
        groups = [half for pair in halves for half in pair]
    return groups


def _reach(kth: np.ndarray, queries: np.ndarray, errors: float = 1) -> np.ndarray:
    """The most that a true neighbour's rounded squared distance can be, from the k-th least.

    A product of length m errs by at most m·ε(‖q‖² + ‖r‖²), and ‖r‖² ≤ 2‖q‖² + 2‖q − r‖².
    Both that of the k-th least and that of the neighbour may err.
    """
    precision = np.finfo(queries.dtype)
    error = 2 * errors * (queries.shape[1] + 4) * precision.eps
    underflow = precision.tiny**0.9
    return kth + 2 * (error + TIE) * np.abs(kth) + 3 * error * queries[:, -2] + underflow


def _shortlist(
    queries: np.ndarray, tiles: Iterable[np.ndarray], k: int, at_most: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """Pairs of a query and a row, which include each query's k nearest; None if too many.

    The rows are dealt into bins. The k-th least of the bins' minima bounds the k-th distance,
    and only the bins with a minimum within that bound are looked at again.
    """
    columns, n_bins = distance_columns(queries), max(64, 4 * k)
    least = np.full((n_bins, len(queries)), np.inf, queries.dtype)
    kept: tuple[np.ndarray, ...] = (np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))
    start = 0
    for tile in tiles:
        binned = np.empty((-(-len(tile) // n_bins), *least.shape), queries.dtype)
        binned[-1] = np.inf
        np.matmul(tile, columns, out=binned.reshape(-1, len(queries))[: len(tile)])
        minima = binned.min(axis=0)
        np.minimum(least, minima, out=least)
        reach = _reach(np.partition(least.T, k - 1)[:, k - 1], queries)
        bins, query = np.divmod(np.flatnonzero(minima <= reach), len(queries))
        values = binned.reshape(len(binned), -1).take(bins * len(queries) + query, axis=1)
        depth, hit = np.divmod(np.flatnonzero(values <= reach[query]), len(query))
        new = query[hit], start + depth * n_bins + bins[hit], values[depth, hit]
        still = kept[2] <= reach[kept[0]]
        kept = tuple(np.concatenate([a[still], b]) for a, b in zip(kept, new, strict=True))
        if len(kept[0]) > at_most:
            return None
        start += len(tile)
    return kept[0], kept[1]


def _first(k: int, query: np.ndarray, row: np.ndarray, squared: np.ndarray) -> Neighbors:
    """The k nearest of each query's pairs."""
    order = np.argsort(squared)  # with a radix sort of the queries, this is faster than lexsort
    order = order[np.argsort(query[order].astype(np.min_scalar_type(query.max())), kind="stable")]
    query, row, squared = query[order], row[order], squared[order]
    new_query = np.diff(query, prepend=-1) > 0
    rank = np.cumsum(new_query | ~ties(squared))
    order = np.argsort(rank * (row.max() + 1) + row, kind="stable")
    chosen = order[np.flatnonzero(new_query)[:, None] + np.arange(k)]
    return Neighbors(row[chosen], np.sqrt(squared[chosen]))
