"""Classic netCDF. SciPy reads it without a lock, and notices a file that is cut short."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import netcdf_file

from cubefold.errors import CubefoldError
from cubefold.io.formats import first_bytes, reading
from cubefold.io.stored_array import StoredArray, plain


def list_netcdf3(path: Path) -> dict[str, StoredArray]:
    if first_bytes(path, 4) == b"CDF\5":
        raise CubefoldError(f"{path} is netCDF's CDF-5 format. Convert it: nccopy -k nc4 OLD NEW")
    return _with_file(path, partial(_list, path))


def _with_file(path: Path, use: Callable[[Any], Any]) -> Any:
    """Nothing may still refer to the mapped values when the file closes."""
    with reading(path, "netCDF"), netcdf_file(path, mmap=True) as file:
        return use(file)


def _list(path: Path, file: Any) -> dict[str, StoredArray]:
    return {
        name: StoredArray(
            path,
            variable.shape,
            variable.data.dtype.newbyteorder("="),
            partial(_read, path, name, ...),
            attributes=_attributes(variable),
            dimensions=variable.dimensions,
            inherited=_attributes(file),
            part=partial(_read, path.absolute(), name),
        )
        for name, variable in file.variables.items()
    }


def _attributes(owner: Any) -> dict[str, Any]:
    return {key: plain(value) for key, value in owner._attributes.items()}


def _read(path: Path, name: str, index: Any) -> np.ndarray:
    def copy(file: Any) -> np.ndarray:
        values = file.variables[name].data
        return np.array(values[index], values.dtype.newbyteorder("="))

    return _with_file(path, copy)
