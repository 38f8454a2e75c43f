"""Open a cube, whatever its format."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cubefold.arrays.blocks import require_memory
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io import containers
from cubefold.io.atomic import PathLike
from cubefold.io.axes import (
    BANDS_LAST,
    UserAxes,
    axes_from_names,
    choose_axes,
    parse_axes,
)
from cubefold.io.formats import file_format, recognise
from cubefold.messages import recall, with_assumptions

SceneLike = Scene | PathLike | ArrayLike


@with_assumptions
def open_scene(source: SceneLike, variable: str | None = None, *, axes: str | None = None) -> Scene:
    """Open a file lazily, wrap an array, or pass a Scene through.

    Parameters
    ----------
    source : path, list of paths, array of shape (rows, columns, bands), DataArray or Scene
        ENVI (the header or the data file), TIFF, MATLAB, NumPy, HDF5, netCDF, a raster that GDAL
        reads, or a sensor's product. A folder or a list has a file for each band.
    variable : str, optional
        Which array to take from a file that holds several cubes, such as ``"scan.cube"``.
    axes : str, optional
        The stored order of an array or a TIFF stack: ``"bands,rows,columns"``, ``"BYX"`` or
        ``"bsq"``, for example. ENVI, GeoTIFF and a Scene have fixed axes, and keep them.
    """
    user = parse_axes(axes)
    if isinstance(source, Scene):
        recall(source)
        return source
    if _is_xarray(source):
        from cubefold.io.data_arrays import read_data_array

        return read_data_array(source, variable, user)
    if (
        isinstance(source, list | tuple)
        and source
        and all(isinstance(each, str | os.PathLike) for each in source)
    ):
        from cubefold.io.band_files import read_list

        return read_list([Path(each).expanduser() for each in source])
    if not isinstance(source, str | os.PathLike):
        return Scene(_bands_last(source, user))
    path = Path(source).expanduser()
    try:
        return _read(path, variable, user)
    except CubefoldError:
        if variable is None and _is_sample_set(path):
            raise CubefoldError(
                f"{path} is a set of samples, not a cube. Open it with open_samples, or give it to "
                "fit, transform, predict or compare."
                + " A folder of bands has names such as B01.tif or 450nm.png."
                * path.is_dir()
            ) from None
        raise


def open_reference(source: SceneLike | None, role: str, *, axes: str | None = None) -> Any:
    """Open the "white" or "dark" reference, if it is a path. It may be a line or one spectrum.

    ``axes`` is the order of a reference of three dimensions that states none.
    """
    user = parse_axes(axes, overrules=False)
    if source is None or isinstance(source, Scene):
        return source
    if _is_xarray(source) and getattr(source, "ndim", 3) > 2:
        from cubefold.io.data_arrays import read_data_array

        return read_data_array(source, None, user)
    if not isinstance(source, str | os.PathLike):
        return _bands_last(source, user)
    path = Path(source).expanduser()
    if file_format(path) in containers.CONTAINER_FORMATS:
        return containers.read_reference(path, role, user)
    return with_assumptions(_read)(path, None, user)


def _is_xarray(source: object) -> bool:
    xarray = sys.modules.get("xarray")
    return xarray is not None and isinstance(source, xarray.DataArray | xarray.Dataset)


def _bands_last(array: Any, user: UserAxes | None) -> Any:
    axes = choose_axes("The array", user, axes_from_names(getattr(array, "dims", ())))
    if axes is None or axes == BANDS_LAST or np.ndim(array) != 3:
        return array
    if not isinstance(array, np.ndarray):
        require_memory(
            getattr(array, "nbytes", 0), "Reordering the array", "Open its file instead."
        )
    return np.asanyarray(array).transpose(axes)


def _read(path: Path, variable: str | None, user: UserAxes | None) -> Scene:
    return recognise(path).read("cube", path, variable=variable, user=user)


def _is_sample_set(path: Path) -> bool:
    from cubefold.io.samples import is_sample_set

    try:
        return path.exists() and is_sample_set(path)
    except CubefoldError:
        return False
