"""Where a TIFF keeps its bands: in one page, or in a page each as microscopes do."""

import logging
import math
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from cubefold.arrays.blocks import BATCH_BYTES, CACHE_BYTES
from cubefold.arrays.threads import usable_cores
from cubefold.data.scene import Source
from cubefold.errors import CubefoldError
from cubefold.io.formats import reading, require_length
from cubefold.io.gdal import open_raster
from cubefold.io.sources import Fill, Unpacked, mapped
from cubefold.messages import warn

# Pixel scale, tie points, transformation, GeoTIFF keys, and GDAL's metadata and no-data value.
GDAL_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113)
_MASK_PAGE = 4

# GDAL reads the no-data value, and tifffile would complain of the one that ArcGIS writes.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


@dataclass(frozen=True)
class Structure:
    source: Source
    page_names: list[str]
    lossy: bool
    has_gdal_tags: bool


def read_structure(path: Path) -> Structure:
    with reading(path, "TIFF"), tifffile.TiffFile(path) as tiff:
        _check_chain(path, tiff)
        parts = _band_series(path, tiff)
        first = parts[0].keyframe
        masked = len(parts[0]) == 1 and any(
            page.aspage().subfiletype & _MASK_PAGE for page in tiff.pages
        )
        return Structure(
            _source(path, parts, masked),
            _page_names(tiff),
            lossy="JPEG" in tifffile.COMPRESSION(first.compression).name,
            has_gdal_tags=any(code in first.tags for code in GDAL_TAGS),
        )


def _source(path: Path, parts: list[Any], masked: bool) -> Source:
    first = parts[0].keyframe
    planes, depth, rows, columns, samples = first.shaped
    count = sum(part.size for part in parts) // first.size
    if depth > 1 or (count > 1 and planes * samples > 1):
        raise CubefoldError(
            f"{path} has {count * depth} pages of {planes * samples} channels each. "
            "Save a stack of grey pages, one for each band."
        )
    if count < (first.parent.imagej_metadata or {}).get("images", 0) // planes:
        raise _missing_pages(path)
    pages_are_rows = count > 1 and _pages_are_rows(path, parts[0])
    shape = (rows, columns, count * planes * samples)
    dtype = np.dtype("u1" if first.dtype == bool else first.dtype)
    offset = None if masked or len(parts) > 1 else parts[0].dataoffset
    if offset is not None:
        dtype = dtype.newbyteorder(first.parent.byteorder)
        if samples > 1:
            return mapped(path, dtype, offset, shape, (0, 1, 2))
        axes = (0, 1, 2) if pages_are_rows else (1, 2, 0)
        return mapped(path, dtype, offset, (shape[2], rows, columns), axes)
    pages = [page for part in parts for page in part]
    if None in pages or len(pages) != count:
        raise _missing_pages(path)
    pieces = (zip(page.dataoffsets, page.databytecounts, strict=True) for page in pages)
    require_length(path, max(start + length for piece in pieces for start, length in piece))
    chunk_rows = first.tilelength or first.rowsperstrip
    if count > 1:  # pages are opened one at a time, so each should give many rows
        chunk_rows *= max(1, BATCH_BYTES // (chunk_rows * columns * dtype.itemsize))
    fill = partial(_fill, path.absolute(), [page.offset for page in pages], masked)
    if pages_are_rows:
        return Unpacked(path, (count, rows, columns), dtype, count, partial(_fill_rows, fill))
    return Unpacked(path, shape, np.result_type(dtype, "f4") if masked else dtype, chunk_rows, fill)


def _pages_are_rows(path: Path, series: Any) -> bool:
    """tifffile saves an array of rows × columns × bands with a page for each row."""
    if series.kind != "shaped" or len(series.shape) != 3:
        return False
    if series.axes != "QYX":
        return series.axes.startswith("YX")
    first, middle, last = series.shape
    # An image's two sides are usually more alike than either is to the number of bands.
    front, back = abs(math.log(first / middle)), abs(math.log(middle / last))
    bands_last = front < back and (front < 0.1 or last < first)
    if bands_last or first >= min(middle, last):
        warn(
            f"{path} does not name its axes, so its {first} pages were taken as "
            f"{'rows' if bands_last else 'bands'}. If that is wrong, save it with "
            f"metadata={{'axes': '{'CYX' if bands_last else 'YXC'}'}}."
        )
    return bands_last


def _band_series(path: Path, tiff: tifffile.TiffFile) -> list[Any]:
    """The runs of pages that hold bands, without overviews, thumbnails or masks."""
    series = tiff.series[0]
    sizes = zip(series.axes, series.shape, strict=True)
    if sum(axis not in "YXS" and size > 1 for axis, size in sizes) > 1 or series.is_multifile:
        raise CubefoldError(
            f"{path} holds more than one cube, or part of one ({series.axes}: "
            f"{'×'.join(map(str, series.shape))}). Save one time and depth as a stack of its own."
        )
    others = [
        other
        for other in tiff.series[1:]
        if other.keyframe.shape == series.keyframe.shape
        and not other.keyframe.subfiletype & _MASK_PAGE
    ]
    parts = [series, *others]
    if others and any(len(part) > 1 or part.dtype != series.dtype for part in parts):
        raise CubefoldError(f"{path} holds {len(parts)} images. Save each in a file of its own.")
    return parts


def _missing_pages(path: Path) -> CubefoldError:
    return CubefoldError(f"{path} is truncated: some of its pages are missing. Copy it again.")


def _check_chain(path: Path, tiff: tifffile.TiffFile) -> None:
    """Each page points to the next, and the last to 0. Any other end would lose bands unseen."""
    if len(tiff.pages):
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize):
            return
    raise _missing_pages(path)


def _page_names(tiff: tifffile.TiffFile) -> list[str]:
    if tiff.is_ome:
        return re.findall(r'<(?:\w+:)?Channel\b[^>]*?\bName="([^"]*)"', tiff.ome_metadata or "")
    return list((tiff.imagej_metadata or {}).get("Labels", []))


def _fill_rows(fill: Fill, out: np.ndarray, _: slice) -> None:
    fill(out.transpose(1, 2, 0), slice(0, out.shape[1]))


def _fill(path: Path, page_offsets: list[int], masked: bool, out: np.ndarray, rows: slice) -> None:
    window = ((rows.start, rows.stop), (0, out.shape[1]))
    # Each block is read once, so GDAL's cache (5% of all memory) would only fill up.
    options: dict[str, Any] = {"GDAL_CACHEMAX": 2 * BATCH_BYTES, "GTIFF_DIRECT_IO": True}
    options["GDAL_NUM_THREADS"] = usable_cores() if out.nbytes > CACHE_BYTES else 1
    for number, offset in enumerate(page_offsets):
        page = offset if len(page_offsets) > 1 else None
        with open_raster(path, page_offset=page, side_files=False, **options) as raster:
            bands = out[:, :, number : number + raster.count]
            raster.read(window=window, out=bands.transpose(2, 0, 1))
            if masked:
                bands[raster.read_masks(1, window=window) == 0] = np.nan
