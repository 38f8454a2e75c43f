"""Whether a change of lamp alone could turn one diagnosis into another."""

from itertools import permutations

import numpy as np

from cubefold.data.learned_steps import prepared
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation
from cubefold.model.training import Trained

LAMP_DEGREE = 2
"""A lamp's brightness, tilt and bow: a polynomial in the logarithm of the spectrum."""


def lamp_like(trained: Trained, pixels: Pixels, labels: np.ndarray, means: np.ndarray) -> set[int]:
    """The labels of the diagnoses that the model tells apart mainly as it would tell lamps.

    Each diagnosis's pixels are relit by the lamp that brings its mean spectrum nearest to
    another's. The two differ as lamps do if that moves most of the votes that set them apart.

    Parameters
    ----------
    means : array of shape (diagnoses, bands); in the stored bands, before any preprocessing
    """
    lit, axis = (means > 0).all(axis=0), np.linspace(-1, 1, means.shape[1])
    if lit.sum() <= LAMP_DEGREE:
        return set()
    usual, found = trained.predict(pixels), set()
    for own, other in permutations(range(1, len(means) + 1), 2):
        ratio = np.log(means[own - 1, lit] / means[other - 1, lit])
        white = np.exp(np.polyval(np.polyfit(axis[lit], ratio, LAMP_DEGREE), axis))[None, None]
        some = pixels[labels == own]
        relit = prepared(some, [_relit(each.preparation, white) for each in some.scenes])
        before, target = (np.mean(usual[labels == label] == other) for label in (own, other))
        after = np.mean(trained.predict(relit) == other)
        if target > before and after > (before + target) / 2:
            found |= {own, other}
    return found


def _relit(preparation: Preparation, white: np.ndarray) -> Preparation:
    return preparation.replace(
        white=white if preparation.dark is None else white + preparation.dark
    )
