"""How much to trust each of several scores about the same samples."""

import numpy as np

NEWTON_STEPS = 100


def pooling_weights(
    scores: np.ndarray, labels: np.ndarray, counts: np.ndarray, prior: np.ndarray, penalty: float
) -> np.ndarray:
    """The weights w ≥ 0 that make the labels most likely under softmax(scores · w).

        minimise  −Σ counts_i · log softmax(scores_i · w)[labels_i] + (penalty / 2) ‖w − prior‖²

    It is convex and has a dozen unknowns, so projected Newton steps solve it at once. Importing
    SciPy's optimisers would double a run of ``classify``.

    Parameters
    ----------
    scores : array of shape (n, classes, scores), given without sight of these labels
    labels, counts : arrays of shape (n,)
    prior : array of shape (scores,), which is the answer where there are no samples
    """
    scores = scores.astype(np.float64)
    margins = scores - scores[np.arange(len(labels)), labels][:, None]

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Also each class's chance."""
        pooled, away = margins @ weights, weights - prior
        totals = np.logaddexp.reduce(pooled, axis=1)
        return counts @ totals + penalty / 2 * away @ away, np.exp(pooled - totals[:, None])

    weights = prior
    value, chances = cost(weights)
    for _ in range(NEWTON_STEPS):
        expected = np.einsum("nc,nco->no", chances, margins)
        gradient = counts @ expected + penalty * (weights - prior)
        spread = (margins - expected[:, None]) * np.sqrt(counts[:, None] * chances)[..., None]
        hessian = np.tensordot(spread, spread, ((0, 1), (0, 1))) + penalty * np.eye(len(prior))
        # A weight that its own slope would take below zero moves alone, or the step might rise.
        free = weights * np.diag(hessian) > gradient
        coupled = np.outer(free, free) | np.eye(len(prior), dtype=bool)
        step = np.linalg.solve(hessian * coupled, -gradient)
        while np.abs(step).max() > 1e-9 and cost(np.maximum(weights + step, 0))[0] > value:
            step /= 2
        before, weights = weights, np.maximum(weights + step, 0)
        if np.abs(weights - before).max() < 1e-7:
            break
        value, chances = cost(weights)
    return weights
