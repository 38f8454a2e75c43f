"""From a patient's votes to the probability of each diagnosis, as held-out patients bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from cubefold.stages.protocol import saved_as

MIN_PROBABILITY = 0.8

SMALLEST_LESION, FEWEST_IN_LESION = 0.03, 3
"""As a share of the votes, and as their number."""

DRAWS = 40

# The prior: any steepness on this grid, and few patients rather than many whose votes mislead.
_SLOPES = np.linspace(0, 16, 33)[:, None, None, None]
_MISLEADING = np.linspace(0.025, 0.975, 20)[:, None, None] ** 2


@saved_as("vote_calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """How training patients were classified by models that had not seen them.

    The probabilities are a logistic curve of the shares of the votes, which levels off short of 1
    by as much as patients' votes mislead altogether. Steepness and level are averaged over their
    posterior, so few held-out patients give modest probabilities.

    Attributes
    ----------
    shares : array of shape (patients, diagnoses); of each patient's votes
    counts : array of shape (patients,); how many independent spectra voted
    labels : array of shape (patients,); the diagnoses, from 0
    focal : whether only lesions bear a diagnosis, so that a tenth of the votes can be decisive
    """

    shares: np.ndarray
    counts: np.ndarray
    labels: np.ndarray
    focal: bool = False

    def probabilities(self, shares: Sequence[float] | np.ndarray, count: float) -> np.ndarray:
        """Of each diagnosis, if all are equally common, from the shares of ``count`` votes."""
        weights = self._posterior(max(1, round(count)))
        return np.tensordot(weights, self._curves(np.array([shares])), 2)[0]

    def unexplained(self, votes: Sequence[int], likeliest: int) -> int | None:
        """A diagnosis with far more votes than any held-out patient of the likeliest gave it.

        Those votes may be a lesion that is smaller than any in training.
        """
        counts = np.array(votes)
        usual = self.shares[self.labels == likeliest].max(axis=0)
        excess = (counts / counts.sum() - 2 * usual) * (counts >= FEWEST_IN_LESION)
        excess[likeliest] = 0
        return int(excess.argmax()) if excess.max() > SMALLEST_LESION else None

    @property
    def losses(self) -> np.ndarray:
        """Each held-out patient's Brier score, from 0 to 1."""
        found = np.array([*map(self.probabilities, self.shares, self.counts)])
        return np.square(found - np.eye(found.shape[1])[self.labels]).sum(axis=1) / 2

    def _posterior(self, count: int) -> np.ndarray:
        """Over the grid, had the held-out patients had no more than ``count`` votes each."""
        # A step of a factor of two is fine enough, and spares a fit for every count.
        count = 2 ** int(np.log2(count))
        if count not in self._posteriors:
            thinned = self.counts >= 2 * count
            shares = np.tile(self.shares, (DRAWS if thinned.any() else 1, 1, 1))
            rng, size = np.random.default_rng(0), (len(shares), thinned.sum())
            shares[:, thinned] = rng.multinomial(count, self.shares[thinned], size) / count
            # Every diagnosis weighs the same, however many patients have it.
            sizes, rows = np.bincount(self.labels), np.arange(len(self.labels))
            weights = sizes.mean() / sizes[self.labels] / len(shares)
            logs = (np.log(self._curves(draw)[..., rows, self.labels]) @ weights for draw in shares)
            self._posteriors[count] = softmax(sum(logs))
        return self._posteriors[count]

    def _curves(self, shares: np.ndarray) -> np.ndarray:
        """The probabilities for these patients at each point of the grid."""
        low, high = self._usual_shares
        curves = softmax(_SLOPES * np.clip((shares - low) / (high - low), 0, 1), axis=-1)
        return (1 - _MISLEADING) * curves + _MISLEADING / shares.shape[1]

    @cached_property
    def _usual_shares(self) -> tuple[np.ndarray | int, np.ndarray | int]:
        """Those that speak wholly against each diagnosis, and wholly for it."""
        if not self.focal:
            return 0, 1
        is_own = self.labels[:, None] == np.arange(self.shares.shape[1])
        low, high = (np.nanmedian(np.where(w, self.shares, np.nan), 0) for w in (~is_own, is_own))
        return low, np.maximum(high, low + SMALLEST_LESION)

    @cached_property
    def _posteriors(self) -> dict[int, np.ndarray]:
        return {}


def needed(min_probability: float, count: float) -> float:
    """The probability that a call from ``count`` independent spectra needs.

    Among many spectra, most calls lie well above the bar. From a single one, all could lie on
    it, so the bar allows a quarter of the risk: 95% in place of 80%.
    """
    return 1 - (1 - min_probability) * max(0.25, 1 - 0.75 / max(count, 1))
