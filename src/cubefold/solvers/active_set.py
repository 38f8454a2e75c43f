"""The compiled core of the sparse coder: an exact active-set lasso on a Gram matrix.

A code is always optimal on its support. A sample that breaks the optimality conditions joins the
support, and those whose coefficients reach zero on the way leave it. So a sample that depends on
the support, as a duplicate does, replaces a member, and the Cholesky factor stays regular.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

SHORTLIST = 32
"""A pass over all samples is the main cost, so each pass picks this many to choose among."""

TOLERANCE = 1e-11
"""The slack in the optimality conditions, relative to the Gram matrix's entries."""

compiled = njit(nogil=True, cache=True, error_model="numpy", fastmath={"reassoc", "contract"})


class Support(NamedTuple):
    """One code. Each array is in use as far as the support's size."""

    members: np.ndarray
    values: np.ndarray
    signs: np.ndarray
    factor: np.ndarray
    """Upper triangular R, with RᵀR the members' Gram matrix."""
    work: np.ndarray


@compiled
def code_rows(
    gram: np.ndarray, first: int, last: int, penalty: float, sum_to_one: bool, capacity: int
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Code samples ``first`` to ``last`` over all the others.

    Returns their members and coefficients, both padded with zeros to ``capacity`` columns, and
    whether every code is optimal.
    """
    members = np.zeros((last - first, capacity), np.uint32)
    values = np.zeros((last - first, capacity))
    signs, factor, work = (
        np.empty(capacity),
        np.empty((capacity, capacity)),
        np.empty((3, capacity)),
    )
    lengths = np.diag(gram)
    optimal = True
    for row in range(last - first):
        support = Support(members[row], values[row], signs, factor, work)
        optimal &= _code(gram, lengths, first + row, penalty, sum_to_one, support)
    return members, values, optimal


@compiled
def _code(
    gram: np.ndarray,
    lengths: np.ndarray,
    target: int,
    penalty: float,
    sum_to_one: bool,
    support: Support,
) -> bool:
    n, own = len(gram), gram[target]
    members, values = support.members, support.values
    slopes, limits, nearness = np.empty(n), np.empty(n), np.empty(n)
    for j in range(n):
        slack = TOLERANCE * (lengths[j] + lengths[target])
        limits[j] = penalty + slack
        # Near samples are tried first. Among duplicates the index decides, not the rounding.
        nearness[j] = 1 / np.sqrt(abs(lengths[j] + lengths[target] - 2 * own[j]) + slack * (1 + j))
    nearness[target] = 0

    size, multiplier = 0, 0.0
    if sum_to_one:
        size, multiplier = _start_from(gram, int(np.argmax(nearness)), target, penalty, support)
    for _ in range(100 + 10 * len(members)):
        _all_slopes(gram, target, multiplier, support, size, slopes)
        for a in range(size):
            slopes[members[a]] = 0
        shortlist = _largest_violations(slopes, limits, nearness)
        if not len(shortlist):
            return True
        for _ in range(len(shortlist)):
            best, best_score, best_slope = -1, 0.0, 0.0
            for place, j in enumerate(shortlist):
                slope = own[j] - multiplier
                for a in range(size):
                    slope -= gram[j, members[a]] * values[a]
                score = (abs(slope) - limits[j]) * nearness[j]
                if score > best_score:
                    best, best_score, best_slope = place, score, slope
            if best < 0:
                break
            entering, shortlist[best] = shortlist[best], shortlist[-1]
            shortlist = shortlist[:-1]
            size, multiplier = _enter(
                gram, entering, target, best_slope, penalty, sum_to_one, support, size, multiplier
            )
    return False


@compiled
def _start_from(
    gram: np.ndarray, j: int, target: int, penalty: float, support: Support
) -> tuple[int, float]:
    """The code that is sample j alone, with the multiplier of Σs = 1 that makes it stationary."""
    support.members[0], support.values[0], support.signs[0] = j, 1.0, 1.0
    support.factor[0, 0] = np.sqrt(gram[j, j])
    return 1, gram[target, j] - gram[j, j] - penalty


@compiled
def _all_slopes(
    gram: np.ndarray, target: int, multiplier: float, support: Support, size: int, out: np.ndarray
) -> None:
    """Each sample's product with the residual, less the multiplier. At the optimum, ≤ penalty."""
    members, values, own = support.members, support.values, gram[target]
    for j in range(len(out)):
        out[j] = own[j] - multiplier
    for a in range(0, size - 3, 4):  # four rows at once keep the memory busy
        p, q = gram[members[a]], gram[members[a + 1]]
        r, s = gram[members[a + 2]], gram[members[a + 3]]
        vp, vq, vr, vs = values[a], values[a + 1], values[a + 2], values[a + 3]
        for j in range(len(out)):
            out[j] -= vp * p[j] + vq * q[j] + vr * r[j] + vs * s[j]
    for a in range(size - size % 4, size):
        p, vp = gram[members[a]], values[a]
        for j in range(len(out)):
            out[j] -= vp * p[j]


@compiled
def _largest_violations(slopes: np.ndarray, limits: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """The samples whose slopes pass their limits the most. Overwrites the slopes."""
    for j in range(len(slopes)):
        slopes[j] = (abs(slopes[j]) - limits[j]) * nearness[j]
    chosen, scores = np.empty(SHORTLIST + 1, np.uint32), np.zeros(SHORTLIST + 1)
    count, least = 0, 0.0
    for j in range(len(slopes)):
        if slopes[j] > least:
            place = count
            while place and scores[place - 1] < slopes[j]:
                chosen[place], scores[place] = chosen[place - 1], scores[place - 1]
                place -= 1
            chosen[place], scores[place] = j, slopes[j]
            count, least = min(count + 1, SHORTLIST), scores[SHORTLIST - 1]
    return chosen[:count]


@compiled
def _enter(
    gram: np.ndarray,
    j: int,
    target: int,
    slope: float,
    penalty: float,
    sum_to_one: bool,
    support: Support,
    size: int,
    multiplier: float,
) -> tuple[int, float]:
    """Raise sample j's coefficient until its slope falls to the penalty, the rest following."""
    members, values, signs, factor, work = support
    column, ones, follow = work[0], work[1], work[2]
    sign, excess, value = np.sign(slope), abs(slope) - penalty, 0.0
    while size or not sum_to_one:
        for a in range(size):
            column[a], ones[a] = gram[j, members[a]], 1.0
        _solve_lower(factor, size, column, ones)
        pivot = max(gram[j, j] - _dot(column, column, size), 1e-15 * gram[j, j])
        curvature, shift = pivot, 0.0
        if sum_to_one:
            weight = _dot(ones, ones, size)
            shift = (_dot(ones, column, size) - 1) / weight
            curvature += shift**2 * weight
        for a in range(size - 1, -1, -1):
            known = _dot(factor[a, a + 1 :], follow[a + 1 :], size - a - 1)
            follow[a] = (column[a] - shift * ones[a] - known) / factor[a, a]

        # A full support spans the data, so a member has to leave it.
        step, leaving = excess / curvature if size < len(members) else np.inf, -1
        for a in range(size):
            fall = sign * signs[a] * follow[a]
            if fall > 0 and abs(values[a]) < step * fall:
                step, leaving = abs(values[a]) / fall, a
        if step == np.inf:
            return size, multiplier
        for a in range(size):
            values[a] -= sign * step * follow[a]
        value += sign * step
        multiplier -= sign * step * shift
        if leaving < 0:
            members[size], values[size], signs[size] = j, value, sign
            for a in range(size):
                factor[a, size] = column[a]
            factor[size, size] = np.sqrt(pivot)
            return size + 1, multiplier
        excess = max(excess - step * curvature, 0.0)
        size = _leave(support, size, leaving)
    return _start_from(gram, j, target, penalty, support)


@compiled
def _leave(support: Support, size: int, place: int) -> int:
    """Take a member out, and rotate the factor back to a triangle."""
    members, values, signs, factor, _ = support
    size -= 1
    for a in range(place, size):
        members[a], values[a], signs[a] = members[a + 1], values[a + 1], signs[a + 1]
    values[size] = 0
    for a in range(size + 1):
        row = factor[a, max(place, a - 1) : size + 1]
        for b in range(len(row) - 1):
            row[b] = row[b + 1]
    for a in range(place, size):
        upper, lower = factor[a, a:size], factor[a + 1, a:size]
        length = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cos, sin = upper[0] / length, lower[0] / length
        for b in range(len(upper)):
            upper[b], lower[b] = cos * upper[b] + sin * lower[b], cos * lower[b] - sin * upper[b]
    return size


@compiled
def _solve_lower(factor: np.ndarray, size: int, first: np.ndarray, second: np.ndarray) -> None:
    """Multiply two vectors by R⁻ᵀ, in place."""
    for a in range(size):
        first[a] = p = first[a] / factor[a, a]
        second[a] = q = second[a] / factor[a, a]
        for b in range(np.uint64(a + 1), np.uint64(size)):  # unsigned, so that it vectorises
            entry = factor[a, b]
            first[b] -= p * entry
            second[b] -= q * entry


@compiled
def _dot(first: np.ndarray, second: np.ndarray, size: int) -> float:
    total = 0.0
    for a in range(size):
        total += first[a] * second[a]
    return total
