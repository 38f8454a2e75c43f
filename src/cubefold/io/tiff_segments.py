"""The strips or tiles of TIFF pages that cannot be mapped, decoded by GDAL as they are needed.

tifffile alone lacks LZW and other common codecs. GDAL has them all, but stops once a strip is
full and so never reaches its checksum: each strip is verified first.
"""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import COMPRESSION, TIFF

from cubefold.arrays.blocks import BATCH_BYTES, CACHE_BYTES, require_memory
from cubefold.arrays.threads import thread_map, usable_cores
from cubefold.io.axes import Axes
from cubefold.io.formats import TOO_LARGE, reading, require_length
from cubefold.io.gdal import open_raster
from cubefold.io.sources import Unpacked

_WITH_CHECKSUM = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.LZMA)
_WITH_END_MARK = (COMPRESSION.LZW, COMPRESSION.JPEG)


@dataclass(frozen=True)
class _Page:
    """``segments`` has the shape (planes, down, across, 2): where each starts, and its length."""

    offset: int
    compression: int
    segment_rows: int
    segments: np.ndarray

    @classmethod
    def of(cls, page: Any) -> "_Page":
        key = page.keyframe
        rows = key.tilelength or key.rowsperstrip
        grid = (key.shaped[0], math.ceil(key.imagelength / rows), -1, 2)
        segments = np.column_stack([page.dataoffsets, page.databytecounts]).reshape(grid)
        return cls(page.offset, key.compression, rows, segments)

    def verify(self, path: Path, rows: slice) -> None:
        if self.compression in _WITH_CHECKSUM + _WITH_END_MARK:
            down = slice(rows.start // self.segment_rows, math.ceil(rows.stop / self.segment_rows))
            segments = self.segments[:, down].reshape(-1, 2)
            batches = np.array_split(segments, min(len(segments), usable_cores()))
            with reading(path, "TIFF"):
                thread_map(partial(self._verify_batch, path), batches)

    def _verify_batch(self, path: Path, segments: np.ndarray) -> None:
        with path.open("rb") as file:
            for start, length in segments[segments.any(axis=1)].tolist():
                if self.compression in _WITH_CHECKSUM:
                    file.seek(start)
                    TIFF.DECOMPRESSORS[self.compression](file.read(length))
                else:
                    file.seek(start + max(0, length - 8))
                    if not any(file.read(min(length, 8))):
                        raise ValueError("a compressed strip ends in zeros")


def unpack_pages(path: Path, pages: list[Any], mask: Any, axes: Axes) -> Unpacked:
    """The array of (page rows, page columns, channels or pages), transposed by ``axes``."""
    first, layout = pages[0].keyframe, list(map(_Page.of, pages))
    planes, _, rows, columns, samples = first.shaped
    shape = (rows, columns, len(pages) * planes * samples)
    dtype = np.dtype("u1" if first.dtype == bool else first.dtype)
    require_length(path, max(int(page.segments.sum(axis=-1).max()) for page in layout))
    if first.compression != COMPRESSION.NONE:
        size = math.prod(first.chunks) * dtype.itemsize
        require_memory(2 * size, f"Unpacking one strip of {path}", TOO_LARGE)
    if mask is not None:
        _Page.of(mask).verify(path, slice(0, rows))
        dtype = np.result_type(dtype, "f4")
    if axes[0] == 0:
        step = layout[0].segment_rows
        if len(pages) > 1:  # pages are opened one at a time, so each should give many rows
            step *= max(1, BATCH_BYTES // (step * columns * dtype.itemsize))
    else:
        step = 1 if axes[0] == 2 and len(pages) > 1 else shape[axes[0]]
    fill = partial(_fill, path.absolute(), layout, mask is not None, axes)
    return Unpacked(path, tuple(shape[axis] for axis in axes), dtype, step, fill)


def _fill(
    path: Path, pages: list[_Page], masked: bool, axes: Axes, out: np.ndarray, strip: slice
) -> None:
    out, is_stack = out.transpose(np.argsort(axes)), len(pages) > 1
    rows = strip if axes[0] == 0 else slice(0, len(out))
    window = ((rows.start, rows.stop), (0, out.shape[1]))
    # Each block is read once, so GDAL's cache (5% of all memory) would only fill up.
    options: dict[str, Any] = {"GDAL_CACHEMAX": 2 * BATCH_BYTES, "GTIFF_DIRECT_IO": True}
    options["GDAL_NUM_THREADS"] = usable_cores() if out.nbytes > CACHE_BYTES else 1
    for number, page in enumerate(pages[strip] if is_stack and axes[0] == 2 else pages):
        page.verify(path, rows)
        offset = page.offset if is_stack else None
        with open_raster(path, page_offset=offset, side_files=False, **options) as raster:
            bands = out[:, :, number : number + raster.count]
            raster.read(window=window, out=bands.transpose(2, 0, 1))
            if masked:
                bands[raster.read_masks(1, window=window) == 0] = np.nan
