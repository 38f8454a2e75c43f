"""Recognise a no-data value that the file does not declare, as .npy and MATLAB files cannot."""

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.data.scene import Scene
from cubefold.errors import notice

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


def spread_over(scene: Scene, count: int = GLANCE) -> Places:
    """The rows and columns of some pixels from all over a scene."""
    rows, columns, _ = scene.shape
    return np.divmod(evenly(rows * columns, count), columns)


def with_zeros_as_no_data(scene: Scene, places: Places) -> Scene:
    """The scene, with no data in the spectra of zeros that pad flight lines and mosaics."""
    if scene.padded or scene.shape[2] <= FEW_BANDS:
        return scene
    if not scene.spectra(*places).any(axis=1).all():
        notice(f"{scene.name}: took the pixels that are 0 in every band for no-data.")
    scene = scene.with_preparation(scene.preparation)
    scene.padded = True
    return scene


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
    scene = scene.with_preparation(scene.preparation)
    scene.nodata = fill
    return scene
