"""ENVI's ``map info`` and ``coordinate system string``, to and from a georeference."""

import math
import re
from pathlib import Path

import numpy as np

from cubefold.data.georeference import Georeference
from cubefold.errors import CubefoldError
from cubefold.io.envi_header import Header
from cubefold.io.gdal import as_crs, georeference_of, open_raster
from cubefold.messages import warn

_UTM_CODES = {"north": 32600, "south": 32700}


def read_georeference(header: Header, data: Path) -> Georeference | None:
    items = [item.lower() for item in header.items("map info")]
    if not items:
        return None
    options = dict(item.replace(" ", "").split("=", 1) for item in items if "=" in item)
    try:
        column, row, x, y, width, height = numbers = [float(item) for item in items[1:7]]
        degrees = float(options.get("rotation", 0))
        if not (np.isfinite([*numbers, degrees]).all() and width and height):
            raise ValueError
    except ValueError:
        warn(f"{header.path}: 'map info' cannot be read, so the scene has no georeference.")
        return None
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    a, b, d, e = cos * width, sin * width, sin * height, -cos * height
    if abs(degrees) == 180:  # GDAL's way to say that south is up
        a, b, d, e = width, 0.0, 0.0, height
    # The tie point counts from (1, 1), the outer corner of the first pixel.
    c, f = x - a * (column - 1) - b * (row - 1), y - d * (column - 1) - e * (row - 1)
    crs = header.text("coordinate system string") or _named_crs(items, options, data)
    return Georeference((a, b, c, d, e, f), crs)


def georeference_fields(georeference: Georeference | None) -> dict[str, object]:
    if georeference is None:
        return {}
    a, b, c, d, e, f = map(float, georeference.transform)
    angle = math.atan2(b, a)
    width, height = math.hypot(a, b), d * math.sin(angle) - e * math.cos(angle)
    if not math.isclose(abs(height), math.hypot(d, e), rel_tol=1e-12):
        raise CubefoldError("ENVI cannot hold this scene's sheared grid. Write a .tif file.")
    if abs(angle) == math.pi:
        angle, width, height = 0, -width, -height
    crs = georeference.crs
    # WKT 1 is copied as it is, which spares ENVI-to-ENVI work the import of GDAL.
    if crs and not crs.startswith(("PROJCS[", "GEOGCS[")):
        crs = as_crs(crs).to_wkt()
    projection, *details = _projection(crs)
    rotation = [f"rotation={math.degrees(angle)!r}"] if angle else []
    fields: dict[str, object] = {
        "map info": [projection, 1, 1, c, f, width, height, *details, *rotation]
    }
    if crs:
        fields["coordinate system string"] = "{" + " ".join(crs.split()) + "}"
    return fields


def _named_crs(items: list[str], options: dict[str, str], data: Path) -> str | None:
    """The system that ``map info`` names. GDAL is asked about all but the commonest."""
    projection, details = items[0], items[7:]
    if projection in ("arbitrary", "pixel based"):
        return None
    if projection == "geographic lat/lon" and "wgs-84" in details:
        return "EPSG:4326"
    in_metres = options.get("units", "meters") == "meters"
    zone = re.fullmatch(r"([0-9]{1,2}) (north|south) wgs-84", " ".join(details[:3]))
    if projection == "utm" and in_metres and zone:
        return f"EPSG:{_UTM_CODES[zone[2]] + int(zone[1])}"
    try:
        with open_raster(data, "ENVI") as raster:
            known = georeference_of(raster)
    except CubefoldError:
        return None
    return known.crs if known else None


def _projection(wkt: str | None) -> list[object]:
    name = re.match(r'\w+\["([^"]*)"', wkt or "")
    if not wkt or not name:
        return ["Arbitrary"]
    on_wgs84 = re.search(r'DATUM\["(D_)?WGS[ _](19)?84', wkt)
    if on_wgs84 and wkt.startswith("GEOGCS"):
        return ["Geographic Lat/Lon", "WGS-84"]
    if on_wgs84 and (zone := re.search(r"UTM[ _][zZ]one[ _](\d+)([NS])", name[1])):
        return ["UTM", zone[1], "North" if zone[2] == "N" else "South", "WGS-84"]
    return [name[1]]
