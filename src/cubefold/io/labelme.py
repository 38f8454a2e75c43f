"""LabelMe's shapes as geometries, in pixels."""

import base64
import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

IGNORED = ("_background_", "__ignore__")
"""The labels that LabelMe's own exports take for no class."""


def geometry_of(shape: Mapping[str, Any]) -> Any:
    kind, points = shape.get("shape_type") or "polygon", np.array(shape["points"], float)
    if not np.isfinite(points).all():
        raise ValueError("a coordinate is missing, or is not a number")
    match kind:
        case "polygon" | "oriented_rectangle":
            return shapely.Polygon(points)
        case "rectangle":
            return shapely.box(*points.min(axis=0), *points.max(axis=0))
        case "circle":
            return shapely.Point(points[0]).buffer(math.dist(*points), quad_segs=64)
        case "line" | "linestrip":
            return shapely.LineString(points)
        case "point" | "points":
            return shapely.MultiPoint(points)
        case "mask":
            return _outline(shape["mask"], *points[0].astype(int).tolist())
    raise ValueError(f"the shape type {kind!r} is not known")


def _outline(encoded: str, left: int, top: int) -> Any:
    """A mask is a PNG of the box whose first corner is given."""
    from PIL import Image
    from rasterio.features import shapes

    with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
        inside = np.array(image.convert("L")) > 0
    parts = [shapely.geometry.shape(part) for part, _ in shapes(inside.astype(np.uint8), inside)]
    return shapely.transform(shapely.MultiPolygon(parts), lambda xy: np.add(xy, (left, top)))
