"""xarray's DataArray as a scene. What xarray has not loaded is read as it is needed."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.axes import BANDS_LAST, UserAxes, choose_axes
from cubefold.io.cf_values import valid_range
from cubefold.io.formats import reading
from cubefold.io.named_cubes import describe_cube, stated_axes
from cubefold.io.stored_array import StoredArray

_NAME = "The DataArray"


def read_data_array(data: Any, variable: str | None, user: UserAxes | None) -> Scene:
    """Rows and columns keep their order and direction, so that arrays beside it still fit."""
    if hasattr(data, "data_vars"):
        data = _only_cube(data, variable)
    if data.ndim > 3:
        data = data.squeeze()
    if data.ndim != 3 or data.dtype.kind not in "buif" or not data.size:
        raise CubefoldError(
            f"A cube holds real numbers in rows, columns and bands; this DataArray has "
            f"{dict(data.sizes)} of {data.dtype}. Select one cube, with .isel() for example."
        )
    arrays = {str(name): _stored(each.variable) for name, each in data.coords.items()}
    arrays[_NAME] = _stored(data.variable)
    axes = choose_axes(_NAME, user, stated_axes(arrays, _NAME)) or BANDS_LAST
    with reading(Path(_NAME), "a cube"):
        return Scene(**describe_cube(_NAME, arrays, _NAME, axes, turn=False))


def _only_cube(dataset: Any, variable: str | None) -> Any:
    cubes = [name for name, array in dataset.data_vars.items() if array.ndim > 2]
    if variable not in cubes and (variable is not None or len(cubes) != 1):
        raise CubefoldError(
            f"This Dataset has the cubes {cubes}. Pick one with variable=, or join variables "
            'that are bands with .to_dataarray("band").'
        )
    cube = dataset[variable or cubes[0]]
    mapping = cube.attrs.get("grid_mapping")
    return cube.assign_coords({mapping: dataset[mapping]}) if mapping in dataset.data_vars else cube


def _stored(variable: Any) -> StoredArray:
    attributes, encoding = {str(k): v for k, v in variable.attrs.items()}, variable.encoding
    if "grid_mapping" in encoding:
        attributes["grid_mapping"] = encoding["grid_mapping"]
    bounds, are_floats = valid_range(attributes)
    was_packed = {"scale_factor", "add_offset"} & encoding.keys()
    if was_packed and not (are_floats and np.dtype(encoding.get("dtype")).kind in "iu"):
        # xarray unpacks the values, but leaves their valid range as it was packed.
        bounds += (0, 0) if are_floats else (-0.5, 0.5)
        unpacked = bounds * encoding.get("scale_factor", 1) + encoding.get("add_offset", 0)
        attributes["valid_range"] = np.sort(unpacked)
    stated = encoding.get("preferred_chunks", {})
    chunks = [max(sizes) for sizes in variable.chunks or ()] or [
        stated.get(name, 1) for name in variable.dims
    ]
    return StoredArray(
        Path(_NAME),
        variable.shape,
        variable.dtype if isinstance(variable.dtype, np.dtype) else np.dtype(object),
        variable.to_numpy,
        variable.to_numpy().transpose if getattr(variable, "_in_memory", False) else None,
        attributes,
        dimensions=tuple(map(str, variable.dims)),
        part=partial(_part, variable),
        chunks=tuple(chunks),
    )


def _part(variable: Any, index: tuple[slice, ...]) -> np.ndarray:
    return variable[index].to_numpy()
