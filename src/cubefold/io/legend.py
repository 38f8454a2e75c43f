"""How a map's values, names and colours go into a file, whatever its format."""

import json

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.data.display import LEGEND_KEY as LEGEND_KEY
from cubefold.data.display import colours_of
from cubefold.data.display import legend_text as legend_text
from cubefold.data.labels import Colour, Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError


def compact(values: np.ndarray) -> np.ndarray:
    """The values in the smallest unsigned type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))), copy=False)


def colour_table(labels: Labels) -> np.ndarray | None:
    """A colour for every value from 0 to the largest; None if that is beyond 16 bits."""
    colours = colours_of(labels)
    largest = max([0, *colours, *labels.names])
    if largest >= 2**16:
        return None
    table = np.zeros((largest + 1, 3), np.uint8)
    table[list(colours)] = np.reshape(list(colours.values()), (-1, 3))
    return table


def parse_legend(text: str) -> tuple[dict[int, str], dict[int, Colour]]:
    legend = json.loads(text)
    return (
        {int(value): str(name) for value, name in legend["names"].items()},
        {int(value): (int(r), int(g), int(b)) for value, (r, g, b) in legend["colours"].items()},
    )


def stored_pixels(scene: Scene) -> np.ndarray:
    """A label file's values, of shape (rows, columns, bands), as they are stored."""
    rows, columns, bands = scene.source.shape
    require_memory(rows * columns * bands * 8, f"Reading {scene.name}", "Use a smaller region.")
    return np.array(scene.source[:, :], scene.source.dtype.newbyteorder("="), subok=False)


def class_values(scene: Scene) -> np.ndarray:
    """The single band of a label file, with its no-data masked."""
    if scene.source.shape[2] != 1:
        raise CubefoldError(
            f"{scene.name} has {scene.source.shape[2]} bands, but labels have one. "
            "If it is the cube, give it before the labels."
        )
    return mask_nodata(stored_pixels(scene)[:, :, 0], scene.nodata)


def mask_nodata(values: np.ndarray, nodata: float | None) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.ma.masked_array(values, values == nodata) if nodata else values
