"""The few ways in which GDAL is called: one named driver, on a local file."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from cubefold.data.georeference import Georeference
from cubefold.errors import CubefoldError
from cubefold.io.formats import reading

_warning_filters = threading.Lock()


def open_dataset(name: str, mode: str, driver: str, **profile: Any) -> Any:
    """``rasterio.open``, without its warning that a microscope's image has no georeference."""
    import rasterio

    with _warning_filters, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        return rasterio.open(name, mode, driver=driver, **profile)


@contextmanager
def open_raster(
    path: Path,
    driver: str = "GTiff",
    page_offset: int | None = None,
    side_files: bool = True,
    **options: Any,
) -> Iterator[Any]:
    """Open a raster. Read pixels without ``side_files``: those can refer to anything."""
    import rasterio

    page = "" if page_offset is None else f"GTIFF_DIR:off:{page_offset}:"
    with (
        reading(path, "TIFF" if driver == "GTiff" else driver),
        rasterio.Env(
            GDAL_DISABLE_READDIR_ON_OPEN="FALSE" if side_files else "EMPTY_DIR", **options
        ),
        open_dataset(f"{page}{path.absolute()}", "r", driver) as raster,
    ):
        yield raster


def georeference_of(raster: Any) -> Georeference | None:
    if raster.transform.is_identity and not raster.crs:
        return None
    on_earth = raster.crs and (raster.crs.is_projected or raster.crs.is_geographic)
    code = raster.crs.to_epsg(confidence_threshold=100) if on_earth else None
    crs = f"EPSG:{code}" if code else raster.crs.to_wkt() if on_earth else None
    a, b, c, d, e, f = tuple(raster.transform)[:6]
    return Georeference((a, b, c, d, e, f), crs)


@lru_cache(maxsize=32)
def as_crs(text: str) -> Any:
    """Parse a code or WKT. GDAL's general parser is avoided, because it opens files and URLs."""
    import rasterio
    from rasterio.crs import CRS

    try:
        with rasterio.Env():
            code = re.fullmatch(r"(EPSG|ESRI):(\d+)", text.upper())
            return CRS.from_authority(*code.groups()) if code else CRS.from_wkt(text)
    except rasterio.errors.CRSError:
        raise CubefoldError(
            f"The coordinate system {text[:60]!r} is not known. Give an EPSG code or WKT."
        ) from None
