"""A cube that comes as a file for each band: a folder, or a list of paths."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES
from cubefold.data.georeference import Georeference
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.axes import UserAxes, ignore_axes
from cubefold.io.formats import recognise
from cubefold.io.gdal import as_crs, georeference_of, open_raster
from cubefold.io.product_names import BAND_FILE, band_files
from cubefold.io.raster_tags import describe_bands, from_names
from cubefold.io.rasters import alpha_bands, data_file, has_mask, read_rows
from cubefold.io.satellites import Satellite, satellite_of
from cubefold.io.sources import Unpacked
from cubefold.io.views import as_floats
from cubefold.io.vrt import local_sources
from cubefold.messages import notice, warn


@dataclass(frozen=True)
class _Band:
    path: Path
    size: tuple[int, int]
    dtype: str
    block_rows: int
    nodata: float | None
    is_masked: bool
    place: Georeference | None
    tags: dict[str, Any]

    @classmethod
    def of(cls, path: Path) -> "_Band":
        recognise(path)  # refuses a file that is missing or empty
        block_rows = max(local_sources(path := data_file(path)).values())
        with open_raster(path, None) as raster:
            if raster.count - len(alphas := alpha_bands(raster)) != 1:
                raise CubefoldError(
                    f"{path} has {raster.count} bands, but each file of a stack must have one. "
                    "Open it alone, or join the files with gdalbuildvrt."
                )
            layout = (raster.shape, raster.dtypes[0], block_rows)
            gaps = (raster.nodata, bool(alphas) or has_mask(raster))
            return cls(path, *layout, *gaps, georeference_of(raster), describe_bands(raster, [0]))


def read_folder(folder: Path, user: UserAxes | None = None) -> Scene:
    """The bands in their natural order, each at its finest resolution."""
    ignore_axes(folder, user)
    found = band_files(folder)
    if satellite := satellite_of(list(found)):
        others = {file for file in found if found[file]["band"].upper() not in satellite.centres}
        if others and len(others) < len(found):
            listed = ", ".join(sorted({f"B{found[file]['band']}" for file in others}))
            notice(f"{folder}: left out the panchromatic and thermal bands ({listed}).")
            found = {file: match for file, match in found.items() if file not in others}
    chosen: dict[tuple[float, str], Path] = {}
    for file in sorted(found, key=lambda file: (found[file]["metres"] or "", file)):
        rival = chosen.setdefault(_order(found[file]), file)
        first = next(iter(chosen.values()))
        is_twin = rival != file and found[rival]["metres"] == found[file]["metres"]
        if is_twin or found[first]["scene"] != found[file]["scene"]:
            raise CubefoldError(
                f"{folder} holds the bands of several scenes, such as "
                f"{(rival if is_twin else first).name} and {file.name}. Give each its own folder."
            )
    return read_list([chosen[key] for key in sorted(chosen)], folder)


def read_list(files: Sequence[Path], folder: Path | None = None) -> Scene:
    """The bands in the order given, on the finest of their grids."""
    bands, name = list(map(_Band.of, files)), folder or files[0]
    finest = max(bands, key=lambda band: band.size[0] * band.size[1])
    places = [_place_on(band, finest) for band in bands]
    with_nan = any(band.is_masked or repr(band.nodata) != repr(finest.nodata) for band in bands)
    dtype = np.result_type(*(band.dtype for band in bands))
    # Each file is opened for each strip, and a block that two strips share is decoded twice.
    step = max(round(band.block_rows * finest.size[0] / band.size[0]) for band in bands)
    step *= max(1, CACHE_BYTES // (4 * step * finest.size[1] * dtype.itemsize))
    fill = partial(_fill, [band.path.absolute() for band in bands], places, with_nan)
    shape = (*finest.size, len(bands))
    source = Unpacked(name, shape, as_floats(dtype) if with_nan else dtype, step, fill)

    stated = _from_tags(bands)
    stated["nodata"] = None if with_nan else finest.nodata
    stated["files"] = tuple(dict.fromkeys([name, *files, *(band.path for band in bands)]))
    if satellite := satellite_of(list(files)):
        stated |= _of_satellite(satellite, files, stated)
    coarser = sum(band.size != finest.size for band in bands)
    notice(
        f"{name}: stacked {len(bands)} files as bands, from {files[0].name} to {files[-1].name}."
        + f" {coarser} were brought onto the finest grid by nearest neighbour." * bool(coarser)
    )
    return Scene(source, georeference=finest.place, **stated)


def _order(match: re.Match[str]) -> tuple[float, str]:
    label = (match["band"] or match["nm"]).upper()
    return float(label.rstrip("A")), label


def _from_tags(bands: list[_Band]) -> dict[str, Any]:
    stated = from_names([band.path.stem.replace("_nm", "nm") for band in bands], len(bands))
    stated = stated if stated.get("unit") else {}
    if all("wavelengths" in band.tags for band in bands):
        wavelengths = [band.tags["wavelengths"][0] for band in bands]
        stated = {"wavelengths": wavelengths, "unit": bands[0].tags["unit"]}
    for key, default in (("gain", 1), ("offset", 0), ("good_bands", 1)):
        if any(key in band.tags for band in bands):
            stated[key] = [band.tags.get(key, [default])[0] for band in bands]
    return stated


def _of_satellite(
    satellite: Satellite, files: Sequence[Path], stated: dict[str, Any]
) -> dict[str, Any]:
    name, matches = stated["files"][0], [BAND_FILE.fullmatch(file.name) for file in files]
    bands = [match["band"].upper() if match else "" for match in matches]
    if not set(bands) <= set(satellite.centres):
        warn(f"{name}: not all are reflective bands of {satellite.name}, so none was scaled.")
        return {}
    found: dict[str, Any] = {
        "wavelengths": [satellite.centres[band] for band in bands],
        "unit": "nm",
    }
    found["nodata"] = stated["nodata"] or 0
    # A list may join several dates, each with its own metadata.
    scalings = list(map(satellite.scaling, files))
    factors = [s[1][band] for s, band in zip(scalings, bands, strict=True) if s and band in s[1]]
    if len(factors) == len(bands):
        notice(f"{name}: read as {satellite.name}, and scaled to reflectance by its metadata.")
        found["gain"], found["offset"] = zip(*factors, strict=True)
        found["files"] = (*stated["files"], *{scaling[0] for scaling in scalings if scaling})
    elif "gain" not in stated:
        notice(
            f"{name}: read as {satellite.name}; without its metadata, the values are not scaled."
        )
    return found


def _place_on(band: _Band, finest: _Band) -> tuple[np.ndarray, np.ndarray] | None:
    """For each row and each column of the finest grid, the band's; None if the grids are one."""
    ours, theirs = band.place, finest.place
    if band.size == finest.size and ours == theirs:
        return None
    if ours and theirs and _same_crs(ours.crs, theirs.crs):
        grids = [np.reshape([*place.transform, 0, 0, 1], (3, 3)) for place in (ours, theirs)]
        (a, b, c), (d, e, f), _ = np.linalg.solve(*grids)
        height, width = finest.size
        if abs(b) * height + abs(d) * width < 0.5:
            rows, columns = (
                np.floor(start + step * (np.arange(count) + 0.5)).astype(int)
                for start, step, count in ((f, e, height), (c, a, width))
            )
            pairs = list(zip((rows, columns), band.size, strict=True))
            if all(abs(at.min()) <= 1 and abs(at.max() + 1 - size) <= 1 for at, size in pairs):
                return rows.clip(0, band.size[0] - 1), columns.clip(0, band.size[1] - 1)
    raise CubefoldError(
        f"{band.path} does not cover the same ground as {finest.path.name}, or nothing shows that "
        "it does. Bring the bands onto one grid, with gdalwarp for example."
    )


def _same_crs(one: str | None, other: str | None) -> bool:
    return one == other or bool(one and other and as_crs(one) == as_crs(other))


def _fill(
    files: list[Path], places: list[Any], with_nan: bool, out: np.ndarray, rows: slice
) -> None:
    for number, (file, place) in enumerate(zip(files, places, strict=True)):
        if place is None:
            out[:, :, number] = read_rows(file, rows, with_nan)[0]
        else:
            top, bottom = int(place[0][rows].min()), int(place[0][rows].max()) + 1
            values = read_rows(file, slice(top, bottom), with_nan)[0]
            out[:, :, number] = values[:, place[1]][place[0][rows] - top]
