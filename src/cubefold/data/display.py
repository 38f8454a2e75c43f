"""How classes and cubes are coloured, in every file and picture."""

import colorsys
import json
from collections.abc import Iterable, Mapping
from typing import Protocol

import numpy as np

from cubefold.arrays.order import evenly

Colour = tuple[int, int, int]

LEGEND_KEY = "cubefold_classes"
"""The text field that holds a legend. It also says that the values are to be taken as they are."""

# Okabe and Ito's colours, then mostly Paul Tol's: both sets are made for colour-blind readers.
_PALETTE = (
    "0072B2 E69F00 009E73 F0E442 CC79A7 56B4E9 D55E00 332288 "
    "DDDDDD 882255 99DDFF 225522 FFCCCC 777777 9900EE 663333"
)


# Labels and Scene draw themselves with this module, so it cannot import them.
class Classes(Protocol):
    values: np.ndarray
    names: dict[int, str]
    colours: dict[int, Colour]

    @property
    def classes(self) -> np.ndarray: ...


class Cube(Protocol):
    @property
    def shape(self) -> tuple[int, int, int]: ...
    def read(self, rows: slice) -> np.ndarray: ...
    def spectra(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray: ...


def class_colours(classes: Iterable[int], given: Mapping[int, Colour]) -> dict[int, Colour]:
    """A colour for each class: the user's own where there is one, else from the palette."""
    return {
        int(value): given.get(int(value)) or _palette_colour(rank)
        for rank, value in enumerate(sorted(classes))
    }


def _palette_colour(rank: int) -> Colour:
    codes = _PALETTE.split()
    if rank < len(codes):
        red, green, blue = bytes.fromhex(codes[rank])
    else:
        shade = colorsys.hls_to_rgb(rank * 0.618034 % 1, 0.3 + 0.2 * (rank % 3), 0.7)
        red, green, blue = (round(255 * channel) for channel in shade)
    return red, green, blue


def colours_of(labels: Classes) -> dict[int, Colour]:
    return class_colours({*labels.classes.tolist(), *labels.colours} - {0}, labels.colours)


def legend_text(labels: Classes) -> str:
    return json.dumps(
        {
            "names": {int(value): str(name) for value, name in labels.names.items()},
            "colours": {value: list(map(int, rgb)) for value, rgb in colours_of(labels).items()},
        }
    )


def paint(labels: Classes, background: Colour = (0, 0, 0), step: int = 1) -> np.ndarray:
    """A map as an RGB image, of every ``step``-th row and column."""
    colours = colours_of(labels)
    table = np.array([background, *colours.values()], np.uint8)
    return table[np.searchsorted([0, *colours], labels.values[::step, ::step])]


def false_colour_bands(spectra: np.ndarray) -> tuple[int, int, int]:
    """Red, green and blue, spread over the bands in which these spectra have data."""
    usable = np.flatnonzero(np.isfinite(spectra).any(axis=0))
    usable = usable if usable.size else np.arange(spectra.shape[1])
    red, green, blue = usable[(np.array([0.65, 0.25, 0.1]) * len(usable)).astype(int)]
    return red, green, blue


def false_colour(
    scene: Cube, bands: tuple[int, int, int] | None = None, step: int = 1
) -> np.ndarray:
    """Three bands as an RGB image, each stretched between its 2nd and 98th percentile.

    By default they are spread over the bands that have data, the last of them shown as red.
    Only every ``step``-th row and column is taken.
    """
    height, width, _ = scene.shape
    if bands is None:
        spread = scene.spectra(*np.divmod(evenly(height * width, 997), width))
        bands = false_colour_bands(spread)
    tall = 16 if step == 1 else 1
    strips = (scene.read(slice(top, top + tall)) for top in range(0, height, tall * step))
    image = np.concatenate([strip[:, ::step, list(bands)] for strip in strips])
    has_data = np.isfinite(image).all(axis=2)
    picture = np.zeros(image.shape, np.uint8)
    if has_data.any():
        low, high = np.percentile(image[has_data], (2, 98), axis=0)
        stretched = (image[has_data] - low) / np.where(high > low, high - low, 1)
        picture[has_data] = np.round(255 * stretched.clip(0, 1))
    return picture
