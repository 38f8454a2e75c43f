"""Find how much brighter new data are than the training data, whatever their mix of classes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.stages.protocol import have_data, saved_as

PROTOTYPES, BINS = 256, 32

CLEARLY = 0.1
"""A gain must bring the spectra this much nearer, in the logarithm, and more if they are few."""

SMALL_GAIN, EXPLAINED = 1.3, 2 / 3
"""A small gain must explain this much of the difference, or the material itself has changed."""

FAR, MANY_TIMES = 0.1, 3.0
"""Data are far if off by this share of their size, and by this many times the usual."""


@saved_as("lighting")
@dataclass(frozen=True, eq=False)
class Lighting:
    """Some spectra of the training data, with neighbouring bands averaged.

    New spectra are compared with the nearest of them. The means of two scenes would also differ
    where only the shares of their classes do.

    Attributes
    ----------
    usual : the typical distance from one to the nearest other, as a share of its length
    """

    prototypes: np.ndarray
    usual: float

    @classmethod
    def of(cls, spectra: np.ndarray) -> Lighting | None:
        binned = _binned(spectra)
        binned = binned[evenly(len(binned), PROTOTYPES)]
        if len(binned) < 2:
            return None
        others = _squares(binned, binned, 1) + np.diag(np.full(len(binned), np.inf))
        return cls(binned, float(np.sqrt(np.median(others.min(axis=1)).clip(1e-6))))

    def match(self, spectra: np.ndarray) -> tuple[float, float]:
        """The gain of these spectra, which is 1 unless it is clear; and their distance then."""
        if not len(binned := _binned(spectra)):
            return 1.0, 0.0

        def cost(gain: float) -> float:
            nearest = _squares(binned, self.prototypes, gain).min(axis=1)
            return float(np.log(nearest + self.usual**2).mean() / 2)

        margin, plain = CLEARLY + 1 / len(binned), cost(1)
        if plain < (floor := np.log(self.usual * np.sqrt(2))) + margin:
            return 1.0, float(np.exp(plain))
        # Each spectrum proposes its length over that of the prototype most like it in shape.
        lengths = np.linalg.norm(self.prototypes, axis=1)
        alike = (binned @ (self.prototypes.T / lengths)).argmax(axis=1)
        best = float(np.median(np.linalg.norm(binned, axis=1) / lengths[alike]))
        for step in (1.1, 1.03, 1.01):
            best = min(best * step ** np.arange(-2.0, 3), key=cost)
        if max(best, 1 / best) < SMALL_GAIN:
            margin = max(margin, EXPLAINED * (plain - floor))
        gain = float(best) if cost(best) < plain - margin else 1.0
        return gain, float(np.exp(cost(gain)))

    def is_far(self, distance: float) -> bool:
        return distance > max(FAR, MANY_TIMES * self.usual)


def _binned(spectra: np.ndarray) -> np.ndarray:
    spectra = spectra[have_data(spectra)].astype(np.float64)
    edges = np.linspace(0, spectra.shape[1], min(BINS, spectra.shape[1]) + 1).astype(int)
    binned = np.add.reduceat(spectra, edges[:-1], axis=1) / np.diff(edges)
    return binned[binned.any(axis=1)]


def _squares(spectra: np.ndarray, prototypes: np.ndarray, gain: float) -> np.ndarray:
    """Squared distances, each as a share of the two lengths' product."""
    ours, theirs = np.linalg.norm(spectra, axis=1)[:, None], np.linalg.norm(prototypes, axis=1)
    ratios = ours / gain / theirs
    return np.maximum(ratios + 1 / ratios - 2 * (spectra / ours) @ (prototypes.T / theirs), 0)
