"""Tiles for the page: a scene in several views, and the layers over it."""

import io
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache

import numpy as np
from PIL import Image

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import evenly
from cubefold.auto.components import Components, find_components
from cubefold.data.display import Colour, false_colour_bands
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.spatial.tiles import Window
from cubefold.stages.protocol import have_data

TILE = 256
SAMPLE, SIGNALS = 4001, 8

VISIBLE, NEAR_ENOUGH = (640, 550, 460), 40
"""Red, green and blue in nanometres, and how far from them a band may be."""

RAMP = np.array([(0, 34, 78), (67, 78, 108), (125, 124, 120), (188, 174, 108), (254, 232, 56)])
"""Five colours of cividis, which is made for colour-blind readers."""

Features = Callable[[np.ndarray], np.ndarray]


class Pictures:
    """A scene's views: "true", "false", "components", "component:N" and "band:N"."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene.keeping(())  # so that a black border does not set the contrast
        self.tile = lru_cache(256)(self._tile)

    @cached_property
    def sample(self) -> np.ndarray:
        height, width = self.scene.size
        spectra = self.scene.spectra(*np.divmod(evenly(height * width, SAMPLE), width))
        if not (has_data := have_data(spectra)).any():
            raise CubefoldError(f"{self.scene.name} has next to no data. Check the file.")
        return spectra[has_data]

    @cached_property
    def components(self) -> Components:
        return find_components([self.scene], n_jobs=1)

    @cached_property
    def true_bands(self) -> list[int] | None:
        if self.scene.wavelengths is None or self.scene.unit not in (None, "nm"):
            return None
        gaps = np.abs(self.scene.wavelengths[:, None] - VISIBLE)
        return gaps.argmin(axis=0).tolist() if gaps.min(axis=0).max() < NEAR_ENOUGH else None

    def signal(self, spectra: np.ndarray) -> np.ndarray:
        """The leading components of the minimum noise fraction."""
        found = self.components
        return (found.fence(spectra) - found.centre) @ found.signal[:SIGNALS].T

    def read(self, box: Window, step: int, features: Features) -> np.ndarray:
        """The features of every ``step``-th pixel of a box, a few rows at a time."""
        rows, columns = (np.arange(span.start, span.stop, step) for span in box)
        strips = []
        for block in blocks(len(rows), 4 * len(columns) * self.scene.shape[2], 4 * CACHE_BYTES):
            some = rows[block]
            if step == 1:
                spectra = self.scene.read(slice(int(some[0]), int(some[-1]) + 1), box[1])
            else:
                spectra = self.scene.spectra(some.repeat(len(columns)), np.tile(columns, len(some)))
            strips.append(features(spectra).reshape(len(some), len(columns), -1))
        return np.concatenate(strips)

    def _tile(self, view: str, level: int, row: int, column: int) -> bytes:
        features = self._features(view)
        low, high = np.percentile(features(self.sample), (2, 98), axis=0)
        image = self.read(tile_box(self.scene.size, level, row, column), 2**level, features)
        shades = np.nan_to_num((image - low) / np.where(high > low, high - low, 1)).clip(0, 1)
        return _png(np.dstack([shades, have_data(image)]) * 255)

    def _features(self, view: str) -> Features:
        kind, _, number = view.partition(":")
        if kind in ("component", "components"):
            chosen = np.array([int(number)] * 3 if number else [0, 1, 2])
            return lambda spectra: self.signal(spectra).take(chosen, -1, mode="wrap")
        bands = {"true": self.true_bands, "false": list(false_colour_bands(self.sample))}.get(kind)
        if kind == "band" and 0 <= int(number) < self.scene.shape[2]:
            bands = [int(number)] * 3
        if bands is None:
            raise CubefoldError(f"{self.scene.name} has no such view. Choose another.")
        return lambda spectra: spectra[..., bands]


def tile_box(size: tuple[int, ...], level: int, row: int, column: int) -> Window:
    """Each level halves the detail."""
    side = TILE << min(level, 20)
    if level > 20 or row * side >= size[0] or column * side >= size[1]:
        raise CubefoldError("That tile is outside the scene.")
    return (
        slice(row * side, min((row + 1) * side, size[0])),
        slice(column * side, min((column + 1) * side, size[1])),
    )


def class_tile(values: np.ndarray, colours: Mapping[int, Colour]) -> bytes:
    """Clear wherever a value has no colour."""
    table = np.zeros((int(values.max()) + 1, 4), np.uint8)
    for value, colour in colours.items():
        if value < len(table):
            table[value] = *colour, 255
    if len(table) > 256:
        return _png(table[values])
    # With a palette, there is a quarter as much to compress.
    image = Image.fromarray(values.astype(np.uint8))
    image.putpalette(table.tobytes(), "RGBA")
    return _encoded(image)


def ramp_tile(shares: np.ndarray, present: np.ndarray) -> bytes:
    stops, shares = np.linspace(0, 1, len(RAMP)), np.nan_to_num(shares)
    return _png(np.dstack([*(np.interp(shares, stops, own) for own in RAMP.T), 255 * present]))


def _png(rgba: np.ndarray) -> bytes:
    return _encoded(Image.fromarray(rgba.astype(np.uint8)))


def _encoded(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "png", compress_level=1)
    return file.getvalue()
