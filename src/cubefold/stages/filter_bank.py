"""Blurs and edge strengths at several scales, which show a pixel's surroundings and texture."""

from dataclasses import dataclass

import numpy as np

from cubefold.stages.protocol import have_data, saved_as
from cubefold.stages.window_filter import separable_filter

SMOOTH_GROUND = 0.2
"""The edge strength, in usual steps, below which all ground counts as equally smooth."""


@saved_as("filter_bank")
@dataclass(frozen=True, eq=False)
class FilterBank:
    """Appends to each pixel's features the blurs of the leading ones, and of their steps.

    Attributes
    ----------
    n_blurred : how many leading features are blurred
    blurs, edge_blurs : the deviations of the Gaussians, in pixels
    usual_steps : the typical step between neighbours, in each feature whose texture counts
    """

    n_blurred: int
    blurs: tuple[float, ...]
    edge_blurs: tuple[float, ...]
    usual_steps: np.ndarray

    @property
    def halo(self) -> int:
        return max(_reach(max(self.blurs)), _reach(max(self.edge_blurs)) + 1)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        image = image.astype(np.float32, copy=False)  # plenty, for components of about unit size
        present = have_data(image)
        leading = np.where(present[..., None], image[..., : self.n_blurred], 0)
        edges = _steps(leading[..., : len(self.usual_steps)], present)
        edges /= self.usual_steps.astype(image.dtype)
        parts = [image, *(_blur(leading, present, each) for each in self.blurs)]
        parts += [np.log(_blur(edges, present, each) + SMOOTH_GROUND) for each in self.edge_blurs]
        features = np.concatenate(parts, axis=2)
        features[~present] = np.nan
        return features


def _reach(deviation: float) -> int:
    return int(2.5 * deviation + 0.5)


def _blur(image: np.ndarray, present: np.ndarray, deviation: float) -> np.ndarray:
    """The weighted mean of the pixels that have data. The others are 0 in ``image``."""
    offsets = np.arange(-_reach(deviation), _reach(deviation) + 1)
    bell = np.exp(-0.5 * np.square(offsets / deviation))[None]
    bell /= bell.sum()
    blurred = separable_filter(image, bell, bell)[:, :, 0, 0]
    if not present.all():
        share = separable_filter(present[..., None].astype(image.dtype), bell, bell)[:, :, 0, 0]
        blurred /= np.maximum(share, 1e-6)
    return blurred


def _steps(image: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The mean size of the steps from each pixel to its neighbours that have data."""
    total, count = np.zeros_like(image), np.zeros(present.shape, image.dtype)
    for first, second in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        both = present[first] & present[second]
        step = np.abs(image[first] - image[second])
        step[~both] = 0
        for side in (first, second):
            total[side] += step
            count[side] += both
    return total / np.maximum(count, 1)[..., None]
