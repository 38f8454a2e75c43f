"""Find how much brighter new data are than the training data, whatever their mix of classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.data.nodata import sample_places
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.spatial.tiles import features_at
from cubefold.stages.protocol import Rule, Stage, have_data, saved_as

PROTOTYPES, BINS = 256, 32

CLEARLY = 0.03
"""A gain must bring the spectra this much nearer, in the logarithm, and more if they are few."""

SMALL_GAIN, EXPLAINED = 1.3, 2 / 3
"""A small gain must explain this much of the difference, or the material itself has changed."""

CHANCE = 0.15
"""How much farther than the usual other spectra of the training scene may lie."""

FAR, VERY_FAR, ONE_CLASS = 0.1, 0.3, 0.9
"""Data that are far are refused if this share of them would get one class."""

MANY_TIMES = 3.0
"""Data are only far if they are off by this many times the usual."""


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

    def gain(self, spectra: np.ndarray) -> float:
        """How much brighter these spectra are: 1 unless that is clear."""
        if not len(binned := _binned(spectra)):
            return 1.0

        def cost(gain: float) -> float:
            nearest = _squares(binned, self.prototypes, gain).min(axis=1)
            return float(np.log(nearest + self.usual**2).mean() / 2)

        margin, plain = CLEARLY + 1 / len(binned), cost(1)
        if plain < (floor := np.log(self.usual * np.sqrt(2))) + margin:
            return 1.0
        # Each spectrum proposes its length over that of the prototype most like it in shape.
        lengths = np.linalg.norm(self.prototypes, axis=1)
        alike = (binned @ (self.prototypes.T / lengths)).argmax(axis=1)
        best = float(np.median(np.linalg.norm(binned, axis=1) / lengths[alike]))
        for step in (1.1, 1.03, 1.01):
            best = min(best * step ** np.arange(-2.0, 3), key=cost)
        if max(best, 1 / best) < SMALL_GAIN:
            margin = max(margin, EXPLAINED * (plain - floor - CHANCE))
        return float(best) if cost(best) < plain - margin else 1.0

    def distance(self, spectra: np.ndarray, gain: float) -> float:
        """How far off even the most familiar tenth is, as a share of their size; 0 if not far."""
        squares = _squares(_binned(spectra), self.prototypes, gain).min(axis=1)
        distance = float(np.sqrt(np.quantile(squares, 0.1))) if len(squares) else 0.0
        return distance if distance > MANY_TIMES * self.usual else 0.0


def refuse_other_quantities(
    scene: Scene, distance: float, is_raw: bool, stages: Sequence[Stage], rule: Rule
) -> None:
    """Refuse data that no gain brings near to the training data, such as absorbance.

    A table's model, or one with preprocessing, may cope with a wide gap such as a baseline.
    """
    if distance < (FAR if is_raw else VERY_FAR):
        return
    if not (is_raw and distance > VERY_FAR):
        features = features_at(Pixels((scene,), *sample_places(scene.size, 14)), stages)
        chosen = rule.decide(features[have_data(features)])
        if len(chosen) < 30 or np.bincount(chosen).max() < ONE_CLASS * len(chosen):
            return
    raise CubefoldError(
        f"{scene.name} is unlike anything that the model learned from, at any brightness. Give it "
        "the units and calibration of the training data (radiance, reflectance or absorbance), "
        "or fit a model on such data."
    )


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
