"""ENVI's ``map info``, ``geo points`` and ``x start``, to and from a georeference."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cubefold.data.georeference import IDENTITY, Georeference
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.envi_header import Header
from cubefold.io.gdal import as_crs, from_control_points, georeference_of, open_raster
from cubefold.messages import warn

_UTM_CODES = {"north": 32600, "south": 32700}


def read_georeference(header: Header, data: Path) -> Georeference | None:
    place = _read_map_info(header, data) or _read_geo_points(header)
    if (start := _start(header)) in (None, (1, 1)):
        return place
    return replace(place or Georeference(IDENTITY), start=start)


def check_start(labels: Header, place: Georeference | None, scene: Scene) -> None:
    """Subsets of one image may have one size, and differ only in ``x start`` and ``y start``."""
    ours, theirs = _start(labels), getattr(scene.georeference, "start", None)
    if ours is None or ours == (theirs or (1, 1)) or (place and scene.georeference):
        return
    x, y = theirs or (1, 1)
    text = f"{labels.path} starts at x {ours[0]:g}, y {ours[1]:g} of a larger image"
    text += f", and {scene.name} at {x:g}, {y:g}"
    if theirs and ours != (1, 1):
        raise CubefoldError(f"{text}. Give the labels of the same subset.")
    warn(f"{text}; they were taken for the same subset.")  # many programs write 1 whatever is true


def _start(header: Header) -> tuple[float, float] | None:
    try:
        x, y = (float(header.text(f"{axis} start", "1")) for axis in "xy")
    except ValueError:
        return None
    return (x, y) if "x start" in header or "y start" in header else None


def _read_geo_points(header: Header) -> Georeference | None:
    """Each is a column and a row, counted from 1, a latitude and a longitude."""
    if "geo points" not in header:
        return None
    try:
        points = np.array(header.items("geo points"), np.float64).reshape(-1, 4)
    except ValueError:
        warn(f"{header.path}: 'geo points' cannot be read, so the scene has no georeference.")
        return None
    on_earth = (np.abs(points[:, 2:]) <= (90, 360)).all()
    table = points[:, [0, 1, 3, 2]] - (1, 1, 0, 0)
    return from_control_points(header.path, table, "EPSG:4326" if on_earth else None)


def _read_map_info(header: Header, data: Path) -> Georeference | None:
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
    start = georeference.start if georeference is not None else None
    fields: dict[str, object] = (
        {"x start": f"{start[0]:.15g}", "y start": f"{start[1]:.15g}"} if start else {}
    )
    if not georeference:
        return fields
    return fields | (_geo_points if georeference.control_points else _map_info)(georeference)


def _geo_points(georeference: Georeference) -> dict[str, object]:
    columns, rows, x, y = np.transpose(georeference.control_points)
    if georeference.crs not in (None, "EPSG:4326"):
        from rasterio.warp import transform

        x, y = transform(as_crs(georeference.crs), as_crs("EPSG:4326"), x, y)
    return {"geo points": np.column_stack([columns + 1, rows + 1, y, x]).ravel().tolist()}


def _map_info(georeference: Georeference) -> dict[str, object]:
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
