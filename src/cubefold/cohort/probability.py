"""From a patient's votes to the probability of each diagnosis, as held-out patients bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, expit, gammaln, softmax

from cubefold.stages.protocol import saved_as

MIN_PROBABILITY = 0.8

MOST_INDEPENDENT = 400
"""Beyond this many spectra, only the differences between patients matter."""

FOCAL_CHANCE = 0.05
"""How often a patient may have any share of votes, as with a smaller lesion than any yet seen."""

SMALLEST_LESION, FEWEST_IN_LESION = 0.03, 3
"""As a share of the votes, and as their number."""

NO_SIGNAL = 0.2
"""The chance, before any patient is held out, that the votes say nothing about the diagnosis."""

# The prior: every mean share, and every likeness of patients, on this grid is equally plausible.
_MEANS = expit(np.linspace(-6, 6, 33))[:, None]
_CONCENTRATIONS = np.geomspace(1, 200, 10)


@saved_as("vote_calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """How training patients were classified by models that had not seen them.

    The votes for a diagnosis are beta-binomial, with one mean and spread among its own patients
    and a lower mean among the others. Both are averaged over their posterior, so few held-out
    patients give modest probabilities, and so do few spectra. No share is right in itself: where
    lesions are small, a tenth of the votes can be decisive.

    Attributes
    ----------
    shares : array of shape (patients, diagnoses); of each patient's votes
    counts : array of shape (patients,); how many independent spectra voted
    labels : array of shape (patients,); the diagnoses, from 0
    """

    shares: np.ndarray
    counts: np.ndarray
    labels: np.ndarray

    def probabilities(self, shares: Sequence[float] | np.ndarray, count: float) -> np.ndarray:
        """Of each diagnosis, if all are equally common, from the shares of ``count`` votes."""
        count = min(count, MOST_INDEPENDENT)
        each = np.empty(len(shares))
        for index, (share, posteriors) in enumerate(zip(shares, self._posteriors, strict=True)):
            usual = (posteriors * np.exp(_log_likelihood(share, count))).sum(axis=(1, 2))
            own, other = (1 - FOCAL_CHANCE) * usual + FOCAL_CHANCE / (count + 1)
            each[index] = own / (own + (len(shares) - 1) * other)
        return each / each.sum()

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

    @cached_property
    def _posteriors(self) -> list[np.ndarray]:
        """For each diagnosis, over the grid: among its own patients, and among the others."""
        higher = np.tri(len(_MEANS), k=-1)
        posteriors = []
        for index, shares in enumerate(self.shares.T):
            logs = _log_likelihood(shares[:, None, None], self.counts[:, None, None])
            is_own = self.labels == index
            own, other = (softmax(logs[which].sum(axis=0)) for which in (is_own, ~is_own))
            apart = np.array(
                [own * (higher @ other.sum(axis=1))[:, None],
                 other * (own.sum(axis=1) @ higher)[:, None]]
            ) / (higher.sum() * len(_CONCENTRATIONS) ** 2)  # fmt: skip
            both = (1 - NO_SIGNAL) * apart + NO_SIGNAL * own * other / own.size + 1e-300
            posteriors.append(both / both.sum(axis=(1, 2), keepdims=True))
        return posteriors


def needed(min_probability: float, count: float) -> float:
    """The probability that a call from ``count`` independent spectra needs.

    Among many spectra, most calls lie well above the bar. From a single one, all could lie on
    it, so the bar allows a quarter of the risk: 95% in place of 80%.
    """
    return 1 - (1 - min_probability) * max(0.25, 1 - 0.75 / max(count, 1))


def _log_likelihood(share: np.ndarray | float, count: np.ndarray | float) -> np.ndarray:
    """Beta-binomial, at each point of the grid."""
    hits, misses = share * count, (1 - share) * count
    a, b = _MEANS * _CONCENTRATIONS, (1 - _MEANS) * _CONCENTRATIONS
    ways = gammaln(count + 1) - gammaln(hits + 1) - gammaln(misses + 1)
    return ways + betaln(hits + a, misses + b) - betaln(a, b)
