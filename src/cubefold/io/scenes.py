"""Open a cube, whatever its format."""

import os
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io import containers, envi
from cubefold.io.atomic import PathLike
from cubefold.io.formats import file_format
from cubefold.messages import recall, with_assumptions

SceneLike = Scene | PathLike | ArrayLike


@with_assumptions
def open_scene(source: SceneLike, variable: str | None = None) -> Scene:
    """Open a file lazily, wrap an array, or pass a Scene through.

    Parameters
    ----------
    source : path, array of shape (rows, columns, bands), or Scene
        ENVI (the header or the data file), TIFF, MATLAB, ``.npy``, ``.npz`` or HDF5.
    variable : str, optional
        Which array to take from a file that holds several cubes, such as ``"scan.cube"``.
    """
    if isinstance(source, Scene):
        recall(source)
        return source
    if not isinstance(source, str | os.PathLike):
        return Scene(source)
    path = Path(source).expanduser()
    try:
        return _read(path, variable)
    except CubefoldError:
        if variable is None and _is_sample_set(path):
            raise CubefoldError(
                f"{path} is {'a folder, which can only be ' if path.is_dir() else ''}a set of "
                "samples, not a cube. Open it with open_samples, or give it to fit, transform, "
                "predict or compare."
            ) from None
        raise


def open_reference(source: SceneLike | None, role: str) -> Any:
    """Open the "white" or "dark" reference, if it is a path. It may be a line or one spectrum."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source).expanduser()
    if file_format(path) in containers.CONTAINER_FORMATS:
        return containers.read_reference(path, role)
    return open_scene(path)


def _read(path: Path, variable: str | None) -> Scene:
    kind = file_format(path)
    if kind == "envi":
        return envi.read_cube(path)
    if kind in containers.CONTAINER_FORMATS:
        return containers.read_cube(path, variable)
    if kind == "tiff":
        from cubefold.io import tiff

        return tiff.read_cube(path)
    raise CubefoldError(
        f"{path} is {'a picture' if kind == 'image' else 'a list of shapes or points'}, not a "
        "cube. If it holds the labels, give it after the cube."
    )


def _is_sample_set(path: Path) -> bool:
    from cubefold.io.samples import is_sample_set

    try:
        return path.exists() and is_sample_set(path)
    except CubefoldError:
        return False
