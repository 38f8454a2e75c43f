"""The one rule for choosing among candidates."""

import numpy as np


def choose(losses: np.ndarray, weights: np.ndarray | None = None, resolution: float = 1) -> int:
    """The index of the first candidate that is within a standard error of the best.

    A few held-out samples cannot tell close candidates apart, so list the most plausible first.
    This is the one-standard-error rule of Breiman, Friedman, Olshen and Stone (1984).

    Parameters
    ----------
    losses : array of shape (candidates, held-out samples or groups), from 0 to 1
    weights : how many independent samples each column counts as; by default 1
    resolution : the total loss that is as good as none
    """
    losses = np.asarray(losses, np.float64)
    weights = np.ones(losses.shape[1]) if weights is None else weights
    totals = losses @ weights
    best, least = losses[totals.argmin()], totals.min()
    variance = weights @ np.square(best - least / (weights.sum() or 1))
    return int(np.argmax(totals <= max(least + np.sqrt(variance), resolution) + 1e-9))
