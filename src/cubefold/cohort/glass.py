"""The bare glass of a slide, which shows the lamp, and the tissue, which is all the rest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubefold.arrays.blocks import blocks
from cubefold.arrays.order import evenly
from cubefold.cohort.novelty import merge_bands
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.model.input_spec import InputSpec

GRID, COARSE_BANDS = 48, 8
LEAST_SHARE = 0.03
FINEST = 0.003
"""Glass may vary in colour by this much, however quiet the camera is."""

DIMMEST = 0.8
"""The corners of a field are darker than its middle."""


def is_lamp_lit(axis: Scene | InputSpec, is_image: bool = True) -> bool:
    """Whether these may be the bands of a lamp shining through a stain.

    An image is taken to be, unless its unit says otherwise. Point spectra must say so.
    """
    return not axis.raman and (axis.unit == "nm" or (axis.unit is None and is_image))


@dataclass(frozen=True, eq=False)
class Glass:
    """What is brightest in every band, and of one colour but for noise. Pale tissue is not.

    Attributes
    ----------
    lamp : array of shape (bands,)
    tolerance : how far the colour of a pixel of glass may be from the lamp's
    places : some of its pixels
    """

    lamp: np.ndarray
    tolerance: float
    places: Pixels

    @classmethod
    def find(cls, scene: Scene) -> Glass | None:
        if not is_lamp_lit(scene) or scene.shape[2] < COARSE_BANDS:
            return None
        grid = np.meshgrid(*(evenly(side, GRID) for side in scene.size), indexing="ij")
        pixels = Pixels((scene,), grid[0].ravel(), grid[1].ravel())
        spectra = np.asarray(pixels)
        lit = np.median(np.nan_to_num(spectra), axis=0) > 0
        usable = np.isfinite(spectra[:, lit]).all(axis=1)
        least = max(8, round(LEAST_SHARE * len(spectra)))
        if lit.sum() < COARSE_BANDS or usable.sum() < 2 * least:
            return None
        pixels, spectra = pixels[usable], spectra[usable]
        brightest = spectra[np.argsort(spectra[:, lit].sum(axis=1))[-least:]]
        lamp = np.where(lit, np.median(brightest, axis=0), np.nan)
        # Noise differs from one band to the next, and a stain does not.
        noise = np.median(np.diff((brightest / lamp)[:, lit]).std(axis=1)) / np.sqrt(2)
        tolerance = max(FINEST, 1.5 * float(noise) * np.sqrt(COARSE_BANDS / lit.sum()))
        glass = cls(lamp, tolerance, pixels)
        bare, nearly = glass._is_bare(spectra, 1), glass._is_bare(spectra, 3)
        if bare.sum() < max(least, 0.7 * nearly.sum()) or (~nearly).sum() < least:
            return None
        lamp = np.where(lit, spectra[bare].mean(axis=0), np.nan)
        if (_transmittance(np.median(spectra[~nearly], axis=0)[None], lamp) > 1.05).any():
            return None
        return cls(lamp, tolerance, pixels[bare])

    def tissue(self, scene: Scene) -> np.ndarray:
        """The flat index of each pixel that is clearly not glass."""
        rows, columns, bands = scene.shape
        strips = (scene.read(strip) for strip in blocks(rows, 16 * columns * bands))
        bare = [self._is_bare(strip.reshape(-1, bands), 3) for strip in strips]
        return np.flatnonzero(~np.concatenate(bare))

    def _is_bare(self, spectra: np.ndarray, tolerances: float) -> np.ndarray:
        passed = _transmittance(spectra, self.lamp)
        level = passed.mean(axis=1)
        return (level > DIMMEST) & (passed.std(axis=1) < tolerances * self.tolerance * level)


def _transmittance(spectra: np.ndarray, lamp: np.ndarray) -> np.ndarray:
    lit = lamp > 0
    return merge_bands(spectra[:, lit] / lamp[lit], COARSE_BANDS)
