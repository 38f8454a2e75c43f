"""Rasters that GDAL decodes: VRT, JPEG 2000, ESRI headers, PCIDSK and the like."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import BATCH_BYTES
from cubefold.arrays.threads import usable_cores
from cubefold.data.scene import Scene
from cubefold.data.sources import Source
from cubefold.errors import CubefoldError
from cubefold.io import envi_files
from cubefold.io.axes import UserAxes, ignore_axes
from cubefold.io.formats import first_bytes, require_length
from cubefold.io.gdal import georeference_of, open_raster
from cubefold.io.label_rasters import from_raster
from cubefold.io.masks import Mask
from cubefold.io.raster_tags import describe_bands
from cubefold.io.sources import Unpacked
from cubefold.io.views import as_floats, joined, outlined
from cubefold.io.vrt import local_sources
from cubefold.messages import notice

_OPAQUE = (1, 255, 32767, 65535)


def read_cube(path: Path, user: UserAxes | None = None) -> Scene:
    ignore_axes(path, user)
    with _open(path) as (stored, raster):
        scene = stored.restated(**describe(data_file(path), stored.source, raster))
        return scene.restated(nodata=stored.nodata)


def read_labels(path: Path, scene: Scene | None = None) -> Mask:
    with _open(path) as (stored, raster):
        return from_raster(stored.restated(georeference=georeference_of(raster)), raster, scene)


@contextmanager
def _open(path: Path) -> Iterator[tuple[Scene, Any]]:
    """The stored values of all bands, and GDAL's view of the file."""
    data = data_file(path)
    block_rows = local_sources(data)
    with open_raster(data, None) as raster:
        if not raster.count or any("complex" in name for name in raster.dtypes):
            raise CubefoldError(
                f"{path} has no bands of real numbers. Save the cube with gdal_translate."
            )
        if raster.driver == "PCIDSK":
            _check_pcidsk(data)
        dtype, shape = np.result_type(*raster.dtypes), (raster.height, raster.width, raster.count)
        # A Scene has one value for no-data, so several become NaN as they are read.
        differ = len(set(map(repr, raster.nodatavals))) > 1
        fill = partial(_fill, data.absolute(), differ)
        dtype = as_floats(dtype) if differ else dtype
        source = Unpacked(data, shape, dtype, max(block_rows.values()), fill)
        files = tuple(dict.fromkeys([path, *block_rows, *map(Path, raster.files)]))
        yield Scene(source, nodata=None if differ else raster.nodata, files=files), raster


def data_file(path: Path) -> Path:
    """GDAL opens the data, not their header."""
    return envi_files.find_data(path, 0) if path.suffix.lower() == ".hdr" else path


def describe(path: Path, source: Source, raster: Any) -> dict[str, Any]:
    """The arguments of a raster's Scene. ``source`` has all its bands, alpha included."""
    alphas = [band for band in alpha_bands(raster) if _is_opacity(path, source, band)]
    bands = [band for band in range(raster.count) if band not in alphas]
    if alphas:
        notice(f"{path}: its alpha band was left out, and transparent pixels have no data.")
        source = outlined(joined([source], bands), joined([source], alphas))
    if has_mask(raster):
        fill = partial(_fill_mask, path.absolute())
        shape = (raster.height, raster.width, 1)
        source = outlined(source, Unpacked(path, shape, np.dtype("u1"), 1, fill))
    place = georeference_of(raster)
    return {"source": source, "nodata": raster.nodata, "georeference": place} | describe_bands(
        raster, bands
    )


def alpha_bands(raster: Any) -> list[int]:
    return [band for band, use in enumerate(raster.colorinterp) if band and use.name == "alpha"]


def has_mask(raster: Any) -> bool:
    """Whether it has a mask of its own, inside or beside the file."""
    return [flag.name for flag in raster.mask_flag_enums[0]] in (["per_dataset"], [])


def read_rows(path: Path, rows: slice, with_nan: bool) -> np.ndarray:
    """Some rows, of shape (bands, rows, columns). ``with_nan`` turns all that GDAL masks to NaN."""
    options: dict[str, Any] = {"GDAL_CACHEMAX": 2 * BATCH_BYTES, "GDAL_NUM_THREADS": usable_cores()}
    with open_raster(path, None, **options) as raster:
        window = ((rows.start, rows.stop), (0, raster.width))
        if len(set(raster.dtypes)) == 1:
            values = raster.read(window=window)
        else:
            values = np.stack([raster.read(band, window=window) for band in raster.indexes])
        if with_nan:
            values = values.astype(as_floats(values.dtype), copy=False)
            values[raster.read_masks(window=window) == 0] = np.nan
        return values


def _check_pcidsk(path: Path) -> None:
    """GDAL reads a lost end as zeros. The header gives the image's first block and their count."""
    header = first_bytes(path, 336)
    start, count = (int(header[at : at + 16].strip() or 0) for at in (304, 320))
    require_length(path, (start + count - 2) * 512)


def _fill(path: Path, with_nan: bool, out: np.ndarray, rows: slice) -> None:
    out[...] = read_rows(path, rows, with_nan).transpose(1, 2, 0)


def _fill_mask(path: Path, out: np.ndarray, rows: slice) -> None:
    with open_raster(path, None) as raster:
        out[:, :, 0] = raster.read_masks(1, window=((rows.start, rows.stop), (0, raster.width)))


def _is_opacity(path: Path, source: Source, band: int) -> bool:
    """Many programs call any fourth band alpha, even if it is the near infrared."""
    for row in np.arange(source.shape[0])[np.array([2, 1, 3]) * source.shape[0] // 4]:
        values = source[row : row + 1, :][0, :, band]
        if (values := values[values > 0]).size:
            if values.max() in _OPAQUE and np.mean(values == values.max()) > 0.5:
                return True
            notice(f"{path}: band {band} is marked as alpha but holds measurements; it was kept.")
            return False
    return True
