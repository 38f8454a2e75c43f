"""HDF5, which includes netCDF-4 and MATLAB v7.3."""

import math
import operator
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib

from cubefold.arrays.threads import thread_map
from cubefold.data.scene import Source
from cubefold.io.formats import reading
from cubefold.io.sources import Unpacked, mapped
from cubefold.io.stored_array import Axes, StoredArray

_ZLIB, _SHUFFLE = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE
_ATTRIBUTES = {
    "nodata": ("_FillValue", "missing_value", "Data_Ignore_Value", "nodata"),
    "gain": ("scale_factor",),
    "offset": ("add_offset",),
    "units": ("units", "Units", "unit", "wavelength_units"),
    "wavelengths": ("wavelength", "wavelengths"),
}


def list_hdf5(path: Path, from_matlab: bool = False) -> dict[str, StoredArray]:
    """Every dataset that the file itself holds; links to other files are not followed."""
    arrays = {}

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.shape is None:
            return
        if item.is_virtual or item.external:
            return
        kind = _plain(item.attrs.get("MATLAB_class", ""))
        flipped = from_matlab or bool(kind)
        shape = item.shape[::-1] if flipped else item.shape
        dtype = np.dtype({"logical": "?", "char": "U1"}.get(kind, item.dtype))
        if item.attrs.get("MATLAB_empty"):
            shape = (0, 0)
        attributes = {
            role: _plain(item.attrs[key])
            for role, keys in _ATTRIBUTES.items()
            for key in keys
            if key in item.attrs
        }
        read = partial(_load, path, name, flipped, kind)
        lazy = partial(_source, path.absolute(), name, flipped)
        key = name.replace("/", ".") if from_matlab else name
        arrays[key] = StoredArray(path, shape, dtype, read, lazy, attributes)

    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        file.visititems(visit)
    return arrays


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, np.ndarray | np.generic) and attribute.size == 1:
        attribute = attribute.item()
    return attribute.decode(errors="replace") if isinstance(attribute, bytes) else attribute


def _load(path: Path, name: str, flipped: bool, kind: str) -> np.ndarray:
    with h5py.File(path, "r") as file:
        values = np.asarray(file[name][()])
    values = values.T if flipped else values
    if kind == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16le") for row in values])
    return values.astype(bool) if kind == "logical" else values


def _source(path: Path, name: str, flipped: bool, axes: Axes) -> Source:
    axes = tuple(2 - axis for axis in axes) if flipped else axes
    with h5py.File(path, "r") as file:
        dataset = file[name]
        offset = dataset.id.get_offset() if dataset.id.get_storage_size() else None
        if offset is not None:
            return mapped(path, dataset.dtype, offset, dataset.shape, axes)
        shape = tuple(dataset.shape[axis] for axis in axes)
        chunk_rows = (dataset.chunks or dataset.shape)[axes[0]]
        return Unpacked(path, shape, dataset.dtype, chunk_rows, partial(_fill, path, name, axes))


def _fill(path: Path, name: str, axes: Axes, out: np.ndarray, rows: slice) -> None:
    """Unpack a strip's chunks side by side. HDF5 would take them one at a time."""
    stored = out.transpose(np.argsort(axes))
    corner = [rows.start if axis == axes[0] else 0 for axis in range(3)]
    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        dataset = file[name]
        chunk = dataset.chunks or dataset.shape
        read = _chunk_reader(dataset)

        def fill_pile(start: tuple[int, ...]) -> None:
            for last in range(0, stored.shape[2], chunk[2]):
                offset = (*start, last)
                part = stored[tuple(slice(at, at + n) for at, n in zip(offset, chunk, strict=True))]
                part[...] = read(tuple(map(operator.add, corner, offset)), part.shape)

        thread_map(fill_pile, list(product(*map(range, (0, 0), stored.shape, chunk))))


def _chunk_reader(dataset: Any) -> Callable[[tuple[int, ...], tuple[int, ...]], np.ndarray]:
    """Takes a chunk's corner, and the shape of the part of it that is inside the dataset."""
    options, chunk, dtype = dataset.id.get_create_plist(), dataset.chunks, dataset.dtype
    filters = [options.get_filter(index)[0] for index in range(options.get_nfilters())]
    is_plain_zlib = filters in ([_ZLIB], [_SHUFFLE, _ZLIB]) and dataset.id.get_num_chunks() == (
        math.prod(math.ceil(size / step) for size, step in zip(dataset.shape, chunk, strict=True))
    )

    def read(corner: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
        skipped_filters, packed = (
            dataset.id.read_direct_chunk(corner) if is_plain_zlib else (1, b"")
        )
        if skipped_filters:
            return dataset[tuple(slice(at, at + n) for at, n in zip(corner, shape, strict=True))]
        data = np.frombuffer(
            isal_zlib.decompress(packed, bufsize=math.prod(chunk) * dtype.itemsize), "u1"
        )
        if _SHUFFLE in filters:
            data = np.stack(list(data.reshape(dtype.itemsize, -1)), axis=1).ravel()
        return data.view(dtype).reshape(chunk)[tuple(map(slice, shape))]

    return read
