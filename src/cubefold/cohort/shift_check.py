"""Whether a sample's mean spectrum bears out what its pixels were classified as.

All pixels of a slide share its lamp and its stain. A shift in either moves them together, so they
can agree on a wrong diagnosis while the sample still looks familiar.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubefold.cohort.novelty import ASSUMED_PATIENTS, Appearance
from cubefold.stages.protocol import saved_as

CAUSES = (
    "as patients vary",
    "under another exposure",
    "under a tilted lamp",
    "with another stain",
    "with another dark level",
    "with shifted wavelengths",
    "under another set-up",
)
"""Why a sample may differ from its diagnosis: no shift, each of five shifts, or all at once."""

ORDINARY = np.array([0.07, 0.02, 0.01, 0, 0])
SHIFTED = np.array([0.3, 0.15, 0.08, 0.15, 0.02])
"""The five's deviations: between patients, where too few show it; and after a change of set-up."""

SHIFT_CHANCE = 0.2

STAIN_WIDTH = 0.1
"""As a share of the bands. A stain or a filter changes little within it."""

PIXEL_SHARE = 0.5
"""Patients are taken to vary as their pixels do too, by this share of the variance."""

FINEST = 0.003
"""No band is taken to vary by less than this share of the spectrum."""

FEW_BANDS = 32
"""With fewer, a step from one band to the next is more and more the tissue's own."""

ODDS = 3
"""How much likelier than each other diagnosis the leading one must be."""


@saved_as("second_opinion")
@dataclass(frozen=True, eq=False)
class ShiftCheck:
    """A Gaussian model of each diagnosis's mean spectrum, with and without a shift.

    Attributes
    ----------
    levels, shapes : arrays of shape (diagnoses,) and (diagnoses, bands), as in an ``Appearance``
    quirks : array of shape (diagnoses, bands)
        The part of each mean that its few patients may have by chance. It counts for nothing.
    variation : array of shape (bands, bands); the covariance of a new patient about a mean
    n_patients : array of shape (diagnoses,)
    """

    levels: np.ndarray
    shapes: np.ndarray
    quirks: np.ndarray
    variation: np.ndarray
    n_patients: np.ndarray

    @classmethod
    def learn(cls, patients: Sequence[Sequence[Appearance]], labels: np.ndarray) -> ShiftCheck:
        """From each training patient's images, and the patients' diagnoses."""
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        images = [image for own in patients for image in own]
        owners = np.repeat(np.arange(len(patients)), [len(own) for own in patients])
        weights = 1 / np.bincount(owners)[owners]
        members = (classes[owners] == np.arange(len(sizes))[:, None]) * weights / sizes[:, None]
        own_levels = np.array([image.level for image in images])
        own_shapes = np.array([image.shape for image in images])
        levels, shapes = members @ own_levels, members @ own_shapes
        level, shape = np.average(levels, weights=sizes), np.average(shapes, 0, sizes)

        gaps = _gaps(own_levels, own_shapes, levels[classes[owners]], shapes[classes[owners]])
        variation = weights * gaps.T @ gaps + ASSUMED_PATIENTS * _shifts(shape, ORDINARY).sum(0)
        variation /= len(patients) - len(sizes) + ASSUMED_PATIENTS
        for image, weight in zip(images, weights / len(patients), strict=True):
            variation += PIXEL_SHARE * weight * image.scatter
        floor = _floor(np.array([own[0].shape for own in patients])) * np.eye(len(shape))

        # In each direction, the diagnoses' means keep only what chance would not give them.
        variances, directions = np.linalg.eigh(variation + floor)
        contrasts = _gaps(levels, shapes, level, shape) @ directions
        observed = sizes @ np.square(contrasts) / (len(sizes) - 1)
        quirks = contrasts * (variances / np.maximum(observed, variances)) @ directions.T
        return cls(levels, shapes, quirks, variation * (1 + np.mean(1 / sizes)) + floor, sizes)

    def caveat(
        self, sample: Appearance, leading: int, names: Sequence[str], lamp_lit: bool = True
    ) -> str:
        """Which diagnosis the sample could be other than the leading one, if any, and why."""
        scores = self._scores(sample)
        # The classifier's word counts as even odds under a shift, and with one patient of each
        # diagnosis. Otherwise it counts by how many pairs of patients it has told apart.
        pairs = self.n_patients[leading] * self.n_patients
        mistaken = np.full(scores.shape, 0.5)
        mistaken[:, 0] = 1 / (1 + pairs)
        own, theirs = scores[leading] + np.log(1 - mistaken), scores + np.log(mistaken)
        leads = np.logaddexp.reduce(own, axis=1) - np.logaddexp.reduce(theirs, axis=1)
        leads[leading] = np.inf
        if leads[rival := int(leads.argmin())] >= np.log(ODDS):
            return ""
        index = int(theirs[rival].argmax())
        cause = CAUSES[index if lamp_lit or not index else -1]
        return f"the mean spectrum could be that of {names[rival]}, {cause}"

    def _scores(self, sample: Appearance) -> np.ndarray:
        """The log probability of the sample with each diagnosis and cause: (diagnoses, causes)."""
        gaps = _gaps(sample.level, sample.shape, self.levels, self.shapes) + self.quirks
        scores = np.empty((len(gaps), len(CAUSES)))
        for row, gap, shape in zip(scores, gaps, self.shapes, strict=True):
            shifts = _shifts(shape, SHIFTED)
            covariances = self.variation + np.stack([0 * shifts[0], *shifts, shifts.sum(axis=0)])
            # A large shift could otherwise round the least variation away.
            covariances += 1e-13 * np.trace(covariances[-1]) * np.eye(len(gap))
            row[:] = np.linalg.solve(covariances, gap) @ gap + np.linalg.slogdet(covariances)[1]
        chances = np.full(len(CAUSES), SHIFT_CHANCE / (len(CAUSES) - 1))
        chances[0] = 1 - SHIFT_CHANCE
        return np.log(chances) - scores / 2


def _gaps(
    levels: np.ndarray | float, shapes: np.ndarray, level: np.ndarray | float, shape: np.ndarray
) -> np.ndarray:
    """Differences in shape, with those in brightness laid along the spectrum."""
    return shapes - shape + np.subtract(levels, level)[..., None] * shape


def _shifts(shape: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The covariance that each of the five shifts gives a spectrum: (5, bands, bands)."""
    count = len(shape)
    axis = np.linspace(0, 1, count)
    slope = count * np.gradient(shape) if count > 1 else 0 * shape
    ways = np.array([shape, shape * (2 * axis - 1), shape, np.full(count, count**-0.5), slope])
    ways *= deviations[:, None]
    covariances = ways[:, :, None] * ways[:, None]
    covariances[2] *= np.exp(-0.5 * np.square((axis[:, None] - axis) / STAIN_WIDTH))
    return covariances


def _floor(shapes: np.ndarray) -> float:
    """The variance of each band by itself, from how jagged the differences between patients are."""
    count = shapes.shape[1]
    jags = np.abs(np.diff(np.diff(shapes, axis=0), 2))
    # This is about twice the deviation of such noise, whose many bands would outvote a real signal.
    rough = 0.85 * np.median(jags) * min(1, count / FEW_BANDS) if jags.size else 0
    return FINEST**2 / count + rough**2
