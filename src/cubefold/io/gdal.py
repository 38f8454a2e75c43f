"""The few ways in which GDAL is called: named drivers, on a local file."""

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
from cubefold.messages import notice, warn

# Those that read files. The rest are web services, catalogues, or formats with a reader here.
FILE_DRIVERS = (
    *("GTiff", "VRT", "JP2OpenJPEG", "JP2KAK", "ECW", "MrSID", "PNG", "JPEG", "BMP", "NITF"),
    *("PCIDSK", "HFA", "KEA", "ENVI", "EHdr", "GenBin", "PAux", "ERS", "LAN", "MFF", "FAST"),
    *("RST", "RRASTER", "SAGA", "ILWIS", "AAIGrid", "GS7BG", "GRIB", "DIMAP", "HDF4Image"),
    *("ISIS2", "ISIS3", "PDS", "PDS4", "VICAR", "FITS", "ISCE", "ROI_PAC"),
)
# Several formats can name another file. With these, GDAL fails before it connects to anything.
_OFFLINE = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GDAL_HTTP_PROXY": "offline://none",
    "GDAL_HTTPS_PROXY": "offline://none",
    "GDAL_VRT_ENABLE_PYTHON": "NO",
}

_warning_filters = threading.Lock()


def open_dataset(name: str, mode: str, driver: str | None, **profile: Any) -> Any:
    """``rasterio.open``, without its warning that a microscope's image has no georeference."""
    import rasterio

    with _warning_filters, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        if driver is None:
            return rasterio.io.DatasetReader(name, driver=FILE_DRIVERS)
        return rasterio.open(name, mode, driver=driver, **profile)


@contextmanager
def open_raster(
    path: Path,
    driver: str | None = "GTiff",
    page_offset: int | None = None,
    side_files: bool = True,
    **options: Any,
) -> Iterator[Any]:
    """Open a raster, with any of ``FILE_DRIVERS`` if none is named.

    ``side_files`` can refer to anything, so read pixels without them, or ask ``local_sources``.
    """
    import rasterio

    page = "" if page_offset is None else f"GTIFF_DIR:off:{page_offset}:"
    with (
        reading(path, "TIFF" if driver == "GTiff" else driver or "a raster"),
        rasterio.Env(
            GDAL_DISABLE_READDIR_ON_OPEN="FALSE" if side_files else "EMPTY_DIR",
            **_OFFLINE,
            **options,
        ),
        open_dataset(f"{page}{path.absolute()}", "r", driver) as raster,
    ):
        yield raster


def georeference_of(raster: Any) -> Georeference | None:
    points, crs = raster.gcps
    if points and raster.transform.is_identity:
        table = [(point.col, point.row, point.x, point.y) for point in points]
        return from_control_points(raster.name, table, crs_text(crs))
    if raster.transform.is_identity and not raster.crs:
        if raster.rpcs:
            warn(f"{raster.name} is placed only by RPCs, which maps do not keep. Use gdalwarp.")
        return None
    a, b, c, d, e, f = tuple(raster.transform)[:6]
    return Georeference((a, b, c, d, e, f), crs_text(raster.crs))


def from_control_points(name: object, points: Any, crs: str | None) -> Georeference | None:
    if (place := Georeference.from_control_points(points, crs)) is None:
        warn(f"{name}: its control points span no area, so it has no georeference.")
    else:
        notice(f"{name} is placed by {len(place.control_points):,} control points, not by a grid.")
    return place


def crs_text(crs: Any) -> str | None:
    """An EPSG code where one fits exactly, else WKT; None for a system that is not on Earth."""
    if not (crs and (crs.is_projected or crs.is_geographic)):
        return None
    code = crs.to_epsg(confidence_threshold=100)
    return f"EPSG:{code}" if code else crs.to_wkt()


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
