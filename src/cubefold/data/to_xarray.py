"""Arrays on a scene's grid as DataArrays, in the layout that rioxarray reads and writes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cubefold.data.georeference import Georeference

if TYPE_CHECKING:
    from xarray import DataArray


def data_array(
    values: np.ndarray, place: Georeference | None, name: str, nodata: float | None, **attrs: Any
) -> DataArray:
    """A view of (rows, columns) as ``(y, x)``, or of (rows, columns, n) as ``(band, y, x)``."""
    import rioxarray  # noqa: F401 - adds ``.rio``
    from pyproj import CRS  # GDAL's general parser would open a file or a URL
    from rasterio import Affine
    from rasterio.control import GroundControlPoint
    from xarray import DataArray

    dims = ("y", "x", "band")[: values.ndim]
    array = DataArray(values, dims=dims, name=name, attrs=attrs).transpose(..., "y", "x")
    if values.ndim == 3:
        array.coords["band"] = np.arange(1, values.shape[2] + 1)
    if nodata is not None:
        array.rio.write_nodata(nodata, inplace=True)
    if not place:
        return array
    if place.control_points:
        points = [GroundControlPoint(j, i, x, y, 0) for i, j, x, y in place.control_points]
        return array.rio.write_gcps(points, place.crs and CRS(place.crs).to_wkt(), inplace=True)
    a, b, c, d, e, f = place.transform
    if not (b or d):  # a rotated grid has no axes of its own, and only the transform places it
        array.coords["y"] = f + e * (np.arange(values.shape[0]) + 0.5)
        array.coords["x"] = c + a * (np.arange(values.shape[1]) + 0.5)
    if place.crs:
        array.rio.write_crs(CRS(place.crs).to_wkt(), inplace=True)
        if not (b or d):
            array.rio.write_coordinate_system(inplace=True)
    return array.rio.write_transform(Affine(*place.transform), inplace=True)
