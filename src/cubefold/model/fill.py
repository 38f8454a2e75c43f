"""Recognise a no-data value that the file does not declare, as .npy and MATLAB files cannot."""

from copy import copy

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.data.scene import Scene
from cubefold.messages import notice

Places = tuple[np.ndarray, np.ndarray]

USUAL_FILLS = (-999, -9999, -99999)
INTEGER_FLOORS = (-32767, -32768)
"""These fill whole pixels. In single bands they are spikes."""

FLOAT_FLOOR = -1e38
"""Below this lies the least float32, however a GIS has rounded it."""

FEW_BANDS = 4
"""With no more than these, as in a photograph, a pixel may well be 0 in all."""

GLANCE = 97
"""How many pixels of a scene are looked at before it is mapped."""

OF_EACH_CLASS = 100
"""How many labelled pixels are looked at. A sample of all would miss a small class."""


def spread_over(scene: Scene, count: int = GLANCE) -> Places:
    """The rows and columns of some pixels from all over a scene."""
    rows, columns, _ = scene.shape
    return np.divmod(evenly(rows * columns, count), columns)


def empty_bands(spectra: np.ndarray) -> np.ndarray:
    """The bands that most spectra lack, as where the white reference is dark."""
    finite = np.isfinite(spectra)
    finite = finite[finite.any(axis=1)]
    return 2 * finite.sum(axis=0) < len(finite)


def with_zeros_as_no_data(scene: Scene) -> Scene:
    """The scene, with no data in the spectra of zeros that pad flight lines and mosaics."""
    if scene.padded is not None or scene.shape[2] <= FEW_BANDS:
        return scene
    if not scene.spectra(*spread_over(scene)).any(axis=1).all():
        notice(f"{scene.name}: took the pixels that are 0 in every band for no-data.")
    scene = copy(scene)
    scene.padded = True
    return scene


def with_zeros_as_data(scene: Scene) -> Scene:
    """The scene, with zeros that no later step takes for padding, though it sees fewer labels."""
    scene = copy(scene)
    scene.padded = bool(scene.padded)
    return scene


def zeros_are_data(spectra: np.ndarray, classes: np.ndarray) -> bool:
    """Whether labelled spectra show that a pixel may be 0 in every band.

    Black is a class if it was labelled on purpose, and not just by a stroke over the border.
    And where each band is 0 now and then, as in photon counts, all can be at once.
    """
    is_black = np.count_nonzero(spectra, axis=1) == 0
    shares = (is_black[classes == each].mean() for each in np.unique(classes[is_black]))
    return max(shares, default=0) > 0.1 or bool((spectra[~is_black] == 0).any(axis=0).all())


def with_fill_as_no_data(scene: Scene, places: Places, whole_bands: bool) -> Scene:
    """The scene, with a usual fill as its no-data value if that lies far below all else here.

    ``whole_bands`` allows a fill that every pixel has, for a caller that drops empty bands.
    """
    if scene.nodata is not None or scene.source.dtype.kind in "bu":
        return scene
    stored = Scene(scene.source, good_bands=scene.good_bands).spectra(*places)
    fill = float(np.fmin.reduce(stored, axis=None, where=stored != -np.inf, initial=0))
    is_padding = fill in INTEGER_FLOORS and (stored == fill).all(axis=1).any()
    is_usual = is_padding or fill in USUAL_FILLS or fill < FLOAT_FLOOR
    if not is_usual or stored[stored < fill / 2].max() > fill:
        return scene
    used = stored if (bands := scene.preparation.bands) is None else stored[:, bands]
    if not whole_bands and (used == fill).any(axis=1).all():
        return scene
    notice(f"{scene.name}: took {fill:g} for no-data, as no such value is declared.")
    scene = copy(scene)
    scene.nodata = fill
    return scene
