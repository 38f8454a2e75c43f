"""ENVI's regions of interest, as its "Output ROIs to ASCII" lists them.

Lines that begin with ``;`` give the image's size, each region's name, colour and number of pixels,
and the columns' names. The other lines are the regions' pixels in that order, counted from 1.
"""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.data.labels import Labels, check_size
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.class_names import are_whole_numbers, number_classes
from cubefold.io.formats import first_bytes, reading
from cubefold.io.masks import Mask
from cubefold.io.text import read_lines
from cubefold.messages import warn

_FIELD = re.compile(r";\s*(ROI name|ROI rgb value|ROI npts|File Dimension|Number of ROIs):(.*)")
_START = re.compile(rb"\W{0,8};\s*(ENVI Output of ROIs|Number of ROIs)")


def is_roi_text(path: Path) -> bool:
    return bool(_START.match(first_bytes(path, 80).replace(b"\0", b"")))  # UTF-16 too


def read_rois(path: Path, scene: Scene | None = None, encoding: str | None = None) -> Mask:
    """Each name is a class, numbered in the file's order as ENVI's own maps are."""
    with reading(path, "ENVI's regions of interest"):
        fields, pixels = _parse(path, read_lines(path, encoding))
        counts = np.array(fields["ROI npts"], int)
        classes, names = _classes(fields["ROI name"], path)
        stated = {len(classes), len(counts), *map(int, fields["Number of ROIs"])}
        if len(stated) > 1 or counts.sum() != len(pixels):
            raise ValueError("its header counts other regions or pixels than it lists")
        columns, rows = (
            _numbers(fields["File Dimension"][0]) if fields["File Dimension"] else (0, 0)
        )
        colours = {
            value: (red, green, blue)
            for value, text in zip(classes.tolist(), fields["ROI rgb value"], strict=False)
            for red, green, blue in [bytes(_numbers(text))]
            if value and len(fields["ROI rgb value"]) == len(classes)  # or they might be another's
        }
        regions = np.repeat(np.arange(len(counts)), counts)
    if not (rows or scene):
        raise CubefoldError(f"{path} does not state its image's size. Give the cube too.")
    size = (rows, columns) if rows or scene is None else scene.size
    if scene is not None:
        check_size(size, f"the image of {path}", scene.shape, scene.name)
    if outside := np.count_nonzero(((pixels < 0) | (pixels >= size)).any(axis=1)):
        raise CubefoldError(
            f"{path}: {outside:,} of {len(pixels):,} pixels lie outside an image of "
            f"{size[0]}×{size[1]}, counted from 1. Export the regions from this scene."
        )
    require_memory(size[0] * size[1] * 4, f"Reading {path}", "Check its File Dimension.")
    values = np.zeros(size, np.min_scalar_type(classes.max()))
    for region in np.lexsort((classes, -counts)):  # the smaller wins, as among shapes
        values[*pixels[regions == region].T] = classes[region]
    if shared := np.count_nonzero(values[*pixels.T] != classes[regions]):
        warn(f"{path}: {shared:,} pixels are in two regions, and took the class of the smaller.")
    labels = Labels(values, names, colours, files=(path,))
    labels.georeference = scene.georeference if scene else None
    return Mask(labels, "ENVI's regions of interest")


def _parse(path: Path, lines: list[str]) -> tuple[dict[str, list[str]], np.ndarray]:
    """The header's values under each key, and the row and column of each pixel, from 0."""
    fields: dict[str, list[str]] = defaultdict(list)
    header: list[str] = []
    pixels = []
    for line in filter(None, map(str.strip, lines)):
        if field := _FIELD.match(line):
            fields[field[1]].append(field[2].strip())
        elif line.startswith(";"):
            # The pixel's columns come before any whose name has two words, such as "Map X".
            words = line[1:].replace(",", " ").split()
            header = words if words[:2] == ["X", "Y"] or words[:3] == ["ID", "X", "Y"] else header
        elif header:
            x, y = line.replace(",", " ").split(maxsplit=3)[header.index("X") :][:2]
            pixels.append((int(y) - 1, int(x) - 1))
    if not pixels:
        raise CubefoldError(
            f"{path} lists no pixels under the columns X and Y. Output the regions to ASCII "
            "with their location in 2D, or export them as a shapefile or a classification."
        )
    return fields, np.array(pixels, np.int64)


def _classes(given: list[str], path: Path) -> tuple[np.ndarray, dict[int, str]]:
    classes, names = number_classes(given, path)
    if not names or are_whole_numbers(given):
        return classes, names
    order = {0: 0} | {old: new for new, old in enumerate(dict.fromkeys(classes[classes > 0]), 1)}
    renamed = {new: names[old] for old, new in order.items() if old}
    return np.array([order[old] for old in classes]), renamed


def _numbers(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", text)))
