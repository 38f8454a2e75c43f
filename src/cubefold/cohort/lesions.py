"""Find focal disease: the pixels that bear a diagnosis, where most of a region does not."""

import numpy as np
from scipy.linalg import eigh

from cubefold.cohort.novelty import merge_bands

COARSE_BANDS = 32
LEAST_CONTRAST = 4
"""How many times the others' variance a diagnosis must show within its patients."""

DEVIATIONS = 4
MOST_COVERED = 0.8


def lesion_labels(spectra: np.ndarray, labels: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """The labels to train on: 0 for the pixels of a focal diagnosis that lie outside its lesions.

    If every diagnosis is focal, those pixels get the next label instead, as tissue that bears none.
    A lesion makes a patient's pixels differ from each other in a way that those of other diagnoses
    do not. Lamp and staining are alike over a patient, so they cannot pass for one.
    """
    spectra = merge_bands(spectra, COARSE_BANDS)
    within = spectra.copy()
    for patient in np.unique(patients):
        within[patients == patient] -= spectra[patients == patient].mean(axis=0)
    found, focal = labels.copy(), []
    for label in np.unique(labels):
        own = labels == label
        lesion = _lesion(spectra, within, own)
        with_one = len(np.unique(patients[lesion])) / len(np.unique(patients[own]))
        focal.append(with_one > 0.5 and lesion[own].mean() < MOST_COVERED)
        if focal[-1]:
            found[own & ~lesion] = 0
    return np.where(found == 0, labels.max() + 1, found) if all(focal) else found


def _lesion(spectra: np.ndarray, within: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Which of the ``own`` pixels lie far from all others, in the direction that they vary in."""
    ours, theirs = (within[rows].T @ within[rows] / rows.sum() for rows in (own, ~own))
    # A covariance from too few pixels shows a contrast by chance.
    if (~own).sum() < 3 * len(theirs) or not theirs.any():
        return np.zeros_like(own)
    floor = 0.5 * np.median(np.linalg.eigvalsh(theirs)) + 1e-9 * np.trace(theirs)
    contrasts, directions = eigh(ours, theirs + floor * np.eye(len(theirs)))
    if contrasts[-1] < LEAST_CONTRAST:
        return np.zeros_like(own)
    scores = spectra @ directions[:, -1]
    scores = (scores - scores[~own].mean()) / scores[~own].std()
    return own & (scores * np.sign(np.sum(scores[own] ** 3)) > DEVIATIONS)
