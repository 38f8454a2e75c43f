"""Labels in a raster that GDAL describes: its legend, its colour table and its place."""

from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.gdal import georeference_of, open_raster
from cubefold.io.legend import LEGEND_KEY, class_values, parse_legend, stored_pixels
from cubefold.io.masks import Mask, from_codes, from_greys, from_image, from_palette, from_picture
from cubefold.io.regrid import crop_to

_DRIVERS = {"png": "PNG", "jpg": "JPEG", "jpeg": "JPEG", "bmp": "BMP", "gif": "GIF"}


def read_image(path: Path) -> Mask:
    """A picture, and the place that a world file or an ``.aux.xml`` beside it gives it."""
    end, place, side = path.suffix[1:].lower(), None, []
    if end in _DRIVERS:
        ends = (f".{end[0]}{end[-1]}w", f".{end}w", ".wld", f"{path.suffix}.aux.xml")
        side = [file for each in ends if (file := path.with_suffix(each)).is_file()]
    if side:
        with open_raster(path, _DRIVERS[end]) as raster:
            place = georeference_of(raster)
    mask = from_image(path, exact=place is not None)
    mask.labels.georeference, mask.labels.files = place, (path, *side)
    return mask


def from_raster(stored: Scene, raster: Any, scene: Scene | None, lossy: bool = False) -> Mask:
    """The labels in ``stored``, as far as ``scene`` reaches. A georeferenced file holds codes."""
    stored, path = crop_to(stored, scene), stored.files[0]
    exact = bool(stored.georeference)
    if exact and lossy:
        raise CubefoldError(
            f"{path} has JPEG compression, which does not keep the classes' codes. "
            "Save it again with Deflate or LZW."
        )
    text = raster.tags().get(LEGEND_KEY)
    legend = parse_legend(text) if text else ()
    bands = stored.source.shape[2]
    has_colour = bands in (3, 4) or (bands == 2 and raster.colorinterp[-1].name == "alpha")
    if has_colour and stored.source.dtype == np.uint8 and not legend:
        picture = stored_pixels(stored)
        mask = from_picture(
            picture[..., [0, 0, 0, 1]] if bands == 2 else picture, path, lossy, exact
        )
    else:
        labels = Labels(class_values(stored), *legend, files=stored.files)
        if not legend and raster.colorinterp[0].name == "palette":
            table = np.array(list(raster.colormap(1).values()))
            mask = from_palette(labels.values, table, path, exact or stored.nodata == 0)
        elif legend or (exact and stored.nodata is not None):
            mask = Mask(labels)
        else:
            mask = from_codes(labels) if exact else from_greys(labels.values, path, lossy)
        mask.labels.missing = labels.missing
    mask.labels.georeference, mask.labels.files = stored.georeference, stored.files
    return mask
