"""From reflectance or transmittance to absorbance."""

import numpy as np


def absorbance(spectra: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """−log₁₀. A value ≤ 0 counts as its spectrum's least positive one; with none, it is no-data.

    Noise takes dark bands below 0, and a fixed floor would depend on the data's units.
    """
    is_lit = spectra > 0
    if not is_lit.all():
        floor = np.min(spectra, axis=1, keepdims=True, where=is_lit, initial=np.inf)
        spectra = np.maximum(spectra, floor)
    return -np.log10(spectra)
