"""HDF5, which includes netCDF-4 and MATLAB v7.3."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from cubefold.arrays.blocks import blocks, require_memory
from cubefold.data.scene import Source
from cubefold.io.axes import Axes
from cubefold.io.formats import TOO_LARGE, reading
from cubefold.io.sources import Unpacked, mapped
from cubefold.io.stored_array import StoredArray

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
        if item.ndim == 3 and not flipped:
            attributes["dimensions"] = _dimension_names(item)
        read = partial(_load, path, name, flipped, kind)
        lazy = partial(_source, path.absolute(), name, flipped)
        key = name.replace("/", ".") if from_matlab else name
        arrays[key] = StoredArray(path, shape, dtype, read, lazy, attributes)

    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        file.visititems(visit)
    return arrays


def _dimension_names(dataset: Any) -> list[str]:
    """Each axis's label, or the name of its scale, which is how netCDF names a dimension."""
    try:
        return [
            axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else "")
            for axis in dataset.dims
        ]
    except (RuntimeError, KeyError, AttributeError):  # copied from another file without its scales
        return []


def _plain(attribute: Any) -> Any:
    if isinstance(attribute, np.ndarray | np.generic) and attribute.size == 1:
        attribute = attribute.item()
    return attribute.decode(errors="replace") if isinstance(attribute, bytes) else attribute


def _dataset(file: h5py.File, name: str) -> Any:
    """The index of chunks has no checksum, and HDF5 reads those that it has lost as empty."""
    dataset = file[name]
    last = None

    def check(chunk: Any) -> None:
        nonlocal last
        if not (chunk.size and chunk.byte_offset):
            raise ValueError(f"the index of {name} has lost some chunks")
        last = chunk.chunk_offset

    if dataset.chunks and hasattr(dataset.id, "chunk_iter"):  # old HDF5 libraries lack it
        dataset.id.chunk_iter(check)
    # This fails if the index's last key is gone. Along an unlimited axis, HDF5 misreports offsets.
    if last and None not in dataset.maxshape:
        dataset.id.read_direct_chunk(last)
    return dataset


def _load(path: Path, name: str, flipped: bool, kind: str) -> np.ndarray:
    with h5py.File(path, "r") as file:
        values = np.asarray(_dataset(file, name)[()])
    values = values.T if flipped else values
    if kind == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16le") for row in values])
    return values.astype(bool) if kind == "logical" else values


def _source(path: Path, name: str, flipped: bool, axes: Axes) -> Source:
    axes = tuple(2 - axis for axis in axes) if flipped else axes
    with h5py.File(path, "r") as file:
        dataset = _dataset(file, name)
        offset = dataset.id.get_offset() if dataset.id.get_storage_size() else None
        if offset is not None:  # h5py would open the file and take its one lock for every window
            return mapped(path, dataset.dtype, offset, dataset.shape, axes)
        shape = tuple(dataset.shape[axis] for axis in axes)
        chunk_rows = (dataset.chunks or dataset.shape)[axes[0]]
        return Unpacked(path, shape, dataset.dtype, chunk_rows, partial(_fill, path, name, axes))


def _fill(path: Path, name: str, axes: Axes, out: np.ndarray, rows: slice) -> None:
    """Read a strip a few chunks at a time: with a chunk for each band, it is the whole cube."""
    stored = out.transpose(np.argsort(axes))
    window = [rows if axis == axes[0] else slice(None) for axis in range(3)]
    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        dataset = file[name]
        chunk = dataset.chunks or (1, 1, 1)
        counts = {axis: math.ceil(stored.shape[axis] / chunk[axis]) for axis in axes[1:]}
        cut = max(counts, key=counts.__getitem__)
        slab_bytes = stored.nbytes // counts[cut]
        require_memory(slab_bytes, f"Unpacking the chunks of {path}", TOO_LARGE)
        for block in blocks(counts[cut], slab_bytes):
            window[cut] = slice(block.start * chunk[cut], block.stop * chunk[cut])
            stored[(slice(None),) * cut + (window[cut],)] = dataset[tuple(window)]
