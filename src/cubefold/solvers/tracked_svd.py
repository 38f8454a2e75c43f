"""Singular value thresholding of a matrix that changes a little from call to call."""

import numpy as np

from cubefold.arrays.device import Array, like, namespace

SPARE = 24
"""How many singular vectors below the threshold are followed, at least."""

MOST_FOLLOWED = 0.45
"""Past this share of the singular vectors, following them is no quicker than finding them all."""

MOST_TURNED = 0.3
"""Kept singular vectors serve while a row's cosines with the others stay below this in norm."""


class TrackedThreshold:
    """Spares most full decompositions, and is exact once the matrix stops changing.

    At low rank, each call takes one step of subspace iteration, for n²·rank in place of n³. At high
    rank, every other call keeps the last singular vectors, and needs only matrix products.

    Attributes
    ----------
    nuclear_norm : float
        Of the last matrix less its excess.
    """

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.followed: Array | None = None
        self.kept: Array | None = None

    @property
    def relative_cost(self) -> int:
        """About how many products of two such matrices a call is worth now."""
        if self.followed is None:
            return 8
        n, count = self.followed.shape
        return 1 + 5 * count // n

    def excess(self, matrix: Array, threshold: float) -> Array:
        """What thresholding takes off: the matrix with its singular values capped there."""
        xp = namespace(matrix)
        if self.kept is not None:
            vectors, self.kept = self.kept, None
            if (turned := self._nearly_diagonal(vectors.T @ matrix, threshold)) is not None:
                return vectors @ turned
        if not xp.any(matrix):
            self._follow(matrix[:, :0], SPARE)
        basis = None if self.followed is None else xp.linalg.qr(matrix @ self.followed).Q
        small = matrix if basis is None else basis.T @ matrix
        # The values that matter are near 1, so the Gram matrix loses little, even in float32.
        squares, vectors = xp.linalg.eigh(small @ small.T)
        values, rank = self._values(squares, threshold), int(xp.sum(squares > threshold**2))
        if basis is not None and rank == len(values):  # too few to reach the threshold
            self._follow(small.T @ vectors, rank + max(SPARE, rank // 2))
            return self.excess(matrix, threshold)

        wanted = rank + max(SPARE, rank // 5)
        if basis is None and wanted > MOST_FOLLOWED * len(matrix):
            self.kept = vectors
            root = vectors * xp.sqrt(threshold / values)
            return root @ root.T @ matrix
        left, values = vectors[:, -wanted:], values[-wanted:]
        right = small.T @ left
        self._follow(xp.flip(right, axis=1), wanted)
        left = left * (1 - threshold / values)
        return matrix - (left if basis is None else basis @ left) @ right.T

    def _nearly_diagonal(self, rows: Array, threshold: float) -> Array | None:
        """The excess of nearly orthogonal rows B: f(BBᵀ)B for f(s²) = τ / max(s, τ).

        To first order, each entry off the diagonal is scaled by f's slope between its row's and
        its column's diagonal entries (Daleckii and Krein). None if the first order will not do.
        """
        xp = namespace(rows)
        gram, diagonal = rows @ rows.T, (xp.arange(len(rows), device=rows.device),) * 2
        values = self._values(gram[diagonal], threshold)
        distance = xp.abs(gram[diagonal] - threshold**2) + 1e-30
        above = distance * (values > threshold)
        gram /= values[:, None] * values
        gram[diagonal] = 0
        if xp.sum(gram * gram) > MOST_TURNED**2 * len(rows):
            return None
        slopes = (above[:, None] + above) / (distance[:, None] + distance)
        gram *= slopes * -threshold / (values[:, None] + values)
        gram[diagonal] = threshold / values
        return gram @ rows

    def _values(self, squares: Array, threshold: float) -> Array:
        """The singular values, raised to the threshold."""
        xp = namespace(squares)
        values = xp.clip(xp.sqrt(xp.abs(squares)), threshold, None)
        self.nuclear_norm = float(xp.sum(values - threshold))
        return values

    def _follow(self, vectors: Array, count: int) -> None:
        """These vectors, and random ones to make up the count."""
        n, found = vectors.shape
        self.followed = None
        if count <= MOST_FOLLOWED * n:
            extra = like(self.random.standard_normal((n, count - found)), vectors)
            self.followed = namespace(vectors).concat([vectors, extra], axis=1)
