"""Partial least squares of class membership on spectra, by scikit-learn's NIPALS."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.cross_decomposition import PLSRegression

RANK_TOLERANCE = 1e-6
"""A direction with less of the largest singular value may be float32's rounding."""


class LatentVariables(NamedTuple):
    """The first k of them are those of a fit with k.

    Attributes
    ----------
    mean : array of shape (features,)
    rotations : array of shape (features, k), from centred samples to their scores
    loadings : array of shape (classes, k), from scores to centred targets
    target_mean : array of shape (classes,)
    """

    mean: np.ndarray
    rotations: np.ndarray
    loadings: np.ndarray
    target_mean: np.ndarray

    @property
    def size(self) -> int:
        return self.rotations.shape[1]

    def weights(self, count: int) -> np.ndarray:
        """The regression on the first ``count``, of shape (features, classes)."""
        return self.rotations[:, :count] @ self.loadings[:, :count].T


def latent_variables(samples: np.ndarray, labels: np.ndarray, at_most: int) -> LatentVariables:
    """As many as the data allow, which may be none. Classes are numbered from 0.

    Each class's indicator is divided by the root of its share, or a rare class would never win.
    """
    members = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float64)
    targets = members / np.sqrt(members.mean(axis=0))
    centred = samples - samples[0]  # so that a constant band becomes exactly zero
    centred -= centred.mean(axis=0)
    strengths = np.linalg.svd(centred, compute_uv=False)
    count = min(at_most, int((strengths > RANK_TOLERANCE * strengths[0]).sum()))
    rotations, loadings = np.empty((samples.shape[1], 0)), np.empty((targets.shape[1], 0))
    if count and targets.shape[1] > 1:
        rotations, loadings = _nipals(centred / strengths[0], targets, count)
        loadings = loadings / strengths[0]
    return LatentVariables(samples.mean(axis=0), rotations, loadings, targets.mean(axis=0))


def _nipals(centred: np.ndarray, targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """It ends early where the targets are explained, or where nothing left covaries with them."""
    with warnings.catch_warnings():
        # Its warnings say that, or that two directions tie, when either will do.
        warnings.simplefilter("ignore")
        for size in range(count, 0, -1):
            try:
                pls = PLSRegression(size, scale=False).fit(centred, targets)
            except ValueError:  # a direction of length 0 became NaN
                continue
            is_sound = np.linalg.norm(pls.x_scores_, axis=0) > RANK_TOLERANCE / 10
            if is_sound.all():
                return pls.x_rotations_, pls.y_loadings_
            if not (sound := int(is_sound.argmin())):
                break
            return _nipals(centred, targets, sound)
    return np.empty((centred.shape[1], 0)), np.empty((targets.shape[1], 0))
