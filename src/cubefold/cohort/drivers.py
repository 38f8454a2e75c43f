"""The bands that go with the calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cubefold.cohort.patients import Patient

LISTED = 3


def band_correlations(patients: Sequence[Patient], diagnosis: str) -> np.ndarray:
    """How each band of the patients' mean spectra, at unit length, goes with a diagnosis's score.

    A model's weights also serve to cancel noise, so this is the better guide to where its signal
    lies (Haufe et al., 2014), and it suits any model.
    """
    spectra = np.array([patient.spectrum for patient in patients], np.float64)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True).clip(1e-30)
    columns = np.column_stack([[patient.score(diagnosis) for patient in patients], spectra])
    columns -= columns.mean(axis=0)
    columns /= np.linalg.norm(columns, axis=0).clip(1e-12)
    return columns[:, 0] @ columns[:, 1:]


def driving_bands(
    patients: Sequence[Patient], diagnoses: Sequence[str], wavelengths: np.ndarray | None
) -> dict[str, list[dict[str, Any]]]:
    """For each diagnosis, the strongest peaks of that correlation."""
    found = {}
    for name in diagnoses:
        correlations = band_correlations(patients, name)
        axis = np.arange(len(correlations)) if wavelengths is None else wavelengths
        strength, apart = np.abs(correlations), max(1, len(axis) // 20)
        peaks: list[dict[str, Any]] = []
        while len(peaks) < LISTED and strength.any():
            at = int(strength.argmax())
            peaks.append({"band": float(axis[at]), "correlation": float(correlations[at])})
            strength[max(0, at - apart) : at + apart + 1] = 0
        found[name] = peaks
    return found
