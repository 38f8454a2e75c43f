"""Where a TIFF keeps its bands: in one page, or in a page each as microscopes do."""

import logging
import operator
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tifffile

from cubefold.arrays.blocks import CACHE_BYTES
from cubefold.data.sources import Source
from cubefold.errors import CubefoldError
from cubefold.io.axes import (
    BANDS_AT,
    BANDS_FIRST,
    BANDS_LAST,
    Axes,
    UserAxes,
    choose_axes,
    ignore_axes,
    unknown_axes,
)
from cubefold.io.formats import reading
from cubefold.io.ome import ome_wavelengths
from cubefold.io.raster_tags import from_names
from cubefold.io.sources import mapped
from cubefold.io.tiff_segments import unpack_pages
from cubefold.io.wavelengths import WAVELENGTH_NAME, in_nanometres, unit_of
from cubefold.messages import notice, warn

# Pixel scale, tie points, transformation, GeoTIFF keys, and GDAL's metadata and no-data value.
GDAL_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113)
_PLACE_TAGS = GDAL_TAGS[:3]
_MASK_PAGE = 4
_PADDING_BYTES = 64


@dataclass(frozen=True)
class Structure:
    """``spectral_axis`` holds a Scene's ``wavelengths`` and ``unit``, or nothing."""

    source: Source
    spectral_axis: dict[str, Any]
    lossy: bool
    has_gdal_tags: bool


def read_structure(path: Path, user: UserAxes | None = None, is_map: bool = False) -> Structure:
    """The cube in a TIFF. A map is a picture, so its page is always rows by columns."""
    with _open(path) as tiff:
        parts = _band_series(path, tiff)
        first, shape = parts[0].keyframe, _stored_shape(path, parts)
        axes = _page_axes(first) if is_map else _cube_axes(path, parts, shape, user)
        return Structure(
            _source(path, parts, axes),
            _saved_wavelengths(tiff, shape[axes[2]]) or _page_wavelengths(tiff, shape[axes[2]]),
            lossy="JPEG" in tifffile.COMPRESSION(first.compression).name,
            has_gdal_tags=any(code in first.tags for code in GDAL_TAGS) or any(first.extrasamples),
        )


@contextmanager
def _open(path: Path) -> Iterator[tifffile.TiffFile]:
    """tifffile logs what we refuse in our own words, and no-data values that GDAL reads well."""
    logger, thread = logging.getLogger("tifffile"), threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(from_elsewhere)
    try:
        with reading(path, "TIFF"), tifffile.TiffFile(path) as tiff:
            _check_chain(path, tiff)
            yield tiff
    finally:
        logger.removeFilter(from_elsewhere)


def _stored_shape(path: Path, parts: list[Any]) -> tuple[int, int, int]:
    """The pages as one array, in the order in which its values lie."""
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
    return (rows, columns, samples) if samples > 1 else (count * planes, rows, columns)


def _page_axes(page: Any) -> Axes:
    """Where a page's rows and columns, and the channels or pages, lie in the stored shape."""
    return BANDS_LAST if page.shaped[-1] > 1 else BANDS_FIRST


def _cube_axes(path: Path, parts: list[Any], shape: tuple[int, ...], user: UserAxes | None) -> Axes:
    first, letters = parts[0].keyframe, _array_letters(parts, shape)
    tiff, by_page = first.parent, _page_axes(first)
    is_one_page = sum(part.size for part in parts) == first.size
    if is_one_page and (not letters or any(code in first.tags for code in _PLACE_TAGS)):
        ignore_axes(path, user)
        return by_page
    if letters:
        if axes := choose_axes(path, user, _array_axes(first, letters, shape)):
            return axes
        cause = f"{path} is an array of {'×'.join(map(str, shape))} that does not name its axes"
        raise unknown_axes(cause, shape, [BANDS_LAST, BANDS_FIRST])
    if axes := choose_axes(path, user, by_page if tiff.is_imagej or tiff.is_ome else None):
        return axes
    notice(f"{path}: each of its {shape[0]} pages was taken as a band; --axes gives another order.")
    return by_page


def _array_letters(parts: list[Any], shape: tuple[int, ...]) -> str:
    """tifffile's letters for the axes, if it saved these pages from one array of this shape."""
    sides = list(zip(parts[0].axes, parts[0].shape, strict=True))
    for side in [side for side in sides if side[1] == 1][: max(0, len(sides) - 3)]:
        sides.remove(side)
    is_array = parts[0].kind == "shaped" and tuple(size for _, size in sides) == shape
    return "".join(letter for letter, _ in sides) if is_array else ""


def _array_axes(page: Any, letters: str, shape: tuple[int, ...]) -> Axes | None:
    """What a saved array states. tifffile cuts any array into pages along its first axis."""
    tiff = page.parent
    if "axes" in tiff.shaped_metadata[0] and letters.count("Y") == letters.count("X") == 1:
        rows, columns = letters.index("Y"), letters.index("X")
        return rows, columns, 3 - rows - columns
    fitting = [axis for axis in range(3) if _saved_wavelengths(tiff, shape[axis])]
    if len(fitting) == 1:
        return BANDS_AT[fitting[0]]
    # Channels were asked for, except that tifffile calls any first axis of 3 or 4 colours.
    planes, *_, samples = page.shaped
    is_colour = page.photometric == tifffile.PHOTOMETRIC.RGB
    return _page_axes(page) if samples > 1 or (planes > 1 and not is_colour) else None


def _source(path: Path, parts: list[Any], axes: Axes) -> Source:
    first, shape = parts[0].keyframe, _stored_shape(path, parts)
    count = sum(part.size for part in parts) // first.size
    others = first.parent.pages if count == 1 else ()
    mask = next((page for page in others if page.aspage().subfiletype & _MASK_PAGE), None)
    offset = None if mask is not None or len(parts) > 1 else parts[0].dataoffset
    if offset is not None:
        return mapped(path, first.dtype.newbyteorder(first.parent.byteorder), offset, shape, axes)
    pages = [page for part in parts for page in part]
    # GDAL may leave out the empty tiles of an image. In a stack, a gap is damage.
    if None in pages or len(pages) != count or (count > 1 and not all(map(_is_whole, pages))):
        raise _missing_pages(path)
    source = unpack_pages(path, pages, mask, tuple(map(_page_axes(first).index, axes)))
    source.recipe = (_reopen, (path.absolute(), axes))
    return source


def _reopen(path: Path, axes: Axes) -> Source:
    with _open(path) as tiff:
        return _source(path, _band_series(path, tiff), axes)


def _is_whole(page: Any) -> bool:
    return all(page.dataoffsets) and all(page.databytecounts)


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
    return CubefoldError(
        f"{path} is truncated or damaged: some of its pages are missing. Copy it again."
    )


def _check_chain(path: Path, tiff: tifffile.TiffFile) -> None:
    """Each page points to the next, and the last to 0. Any other end would lose bands unseen."""
    if len(tiff.pages) and tiff.pages[-1].aspage().tags:
        # A stretch of zeros looks like the end too, but wipes the last tag before it.
        tiff.filehandle.seek((tiff.pages.next_page_offset or 0) - tiff.tiff.tagsize)
        last_tag, end = map(tiff.filehandle.read, (tiff.tiff.tagsize, tiff.tiff.offsetsize))
        if any(last_tag[4:]) and end == bytes(tiff.tiff.offsetsize) and not _has_wiped_end(tiff):
            return
    raise _missing_pages(path)


def _has_wiped_end(tiff: tifffile.TiffFile) -> bool:
    """Whether the pages are followed by room for another, with nothing but zeros in it."""
    file, last = tiff.filehandle, tiff.pages[-1].aspage()
    file.seek(max(0, file.size - _PADDING_BYTES))
    # One uncompressed page may stand for a whole stack, whose values follow it.
    if any(file.read(_PADDING_BYTES)) or (len(tiff.pages) == 1 and last.is_contiguous):
        return False
    ends = [max(map(operator.add, page.dataoffsets, page.databytecounts)) for page in tiff.pages]
    end = file.seek(max(*ends, *(tag.valueoffset + tag.valuebytecount for tag in last.tags)))
    if file.size - end < max(_PADDING_BYTES, sum(last.databytecounts) // 2):
        return False
    return not any(block.strip(b"\0") for block in iter(lambda: file.read(CACHE_BYTES), b""))


def _page_wavelengths(tiff: tifffile.TiffFile, count: int) -> dict[str, Any]:
    if not tiff.is_ome:
        return from_names(list((tiff.imagej_metadata or {}).get("Labels", [])), count)
    try:
        return ome_wavelengths(tiff.ome_metadata or "", count)
    except (SyntaxError, ValueError):
        warn(f"{tiff.filename}: its OME-XML cannot be read, so the scene has no wavelengths.")
        return {}


def _saved_wavelengths(tiff: tifffile.TiffFile, count: int) -> dict[str, Any]:
    """A list of ``count`` wavelengths in the metadata of an array that tifffile saved."""
    for key, values in (tiff.shaped_metadata or ({},))[0].items():
        match = WAVELENGTH_NAME.fullmatch(key.lower())
        is_numbers = isinstance(values, list) and all(isinstance(v, int | float) for v in values)
        if match and is_numbers and len(values) == count:
            unit = match["unit"] or ""
            return {
                "wavelengths": in_nanometres(values, unit),
                "unit": unit_of(unit) or unit_of(key),
            }
    return {}
