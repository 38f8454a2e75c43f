"""HDF5, which includes netCDF-4 and MATLAB v7.3."""

from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from cubefold.data.sources import Source
from cubefold.errors import CubefoldError
from cubefold.io.axes import Axes
from cubefold.io.formats import reading
from cubefold.io.sources import mapped
from cubefold.io.stored_array import StoredArray, in_strips, plain

_LINKS = ("DIMENSION_LIST", "REFERENCE_LIST")
_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


def list_hdf5(path: Path, from_matlab: bool = False) -> dict[str, StoredArray]:
    """Every dataset that the file itself holds; links to other files are not followed."""
    arrays = {}

    @cache
    def inherited(group: str) -> dict[str, Any]:
        above = inherited(group.rpartition("/")[0]) if group else {}
        return above | _attributes(file[group or "/"])

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.shape is None:
            return
        if item.is_virtual or item.external:
            return
        attributes = _attributes(item)
        if str(attributes.get("NAME")).startswith(_ONLY_A_DIMENSION):
            return
        kind = attributes.get("MATLAB_class", "")
        flipped = from_matlab or bool(kind)
        shape = item.shape[::-1] if flipped else item.shape
        dtype = np.dtype({"logical": "?", "char": "U1"}.get(kind, item.dtype))
        if item.attrs.get("MATLAB_empty"):
            shape = (0, 0)
        read = partial(_load, path, name, flipped, kind)
        lazy = partial(_source, path.absolute(), name, flipped)
        key = name.replace("/", ".") if from_matlab else name
        named: dict[str, Any] = (
            {
                "dimensions": _dimension_names(item) if item.ndim > 1 else (),
                "inherited": inherited(name.rpartition("/")[0]),
                "part": partial(_part, path.absolute(), name),
                "chunks": item.chunks,
            }
            if not flipped
            else {}
        )
        arrays[key] = StoredArray(path, shape, dtype, read, lazy, attributes, **named)

    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        file.visititems(visit)
    return arrays


def _dimension_names(dataset: Any) -> tuple[str, ...]:
    """Each axis's label, or the name of its scale, which is how netCDF names a dimension."""
    try:
        names = tuple(
            axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else "")
            for axis in dataset.dims
        )
    except (RuntimeError, KeyError, AttributeError):  # copied from another file without its scales
        return ()
    return names if any(names) else ()


def _attributes(item: Any) -> dict[str, Any]:
    found = {}
    for key in item.attrs:
        with suppress(OSError, TypeError):  # of a type that NumPy lacks
            if key not in _LINKS:
                found[key] = plain(item.attrs[key])
    return found


def _dataset(file: h5py.File, name: str) -> Any:
    """The index of chunks has no checksum, and HDF5 reads those that it has lost as empty."""
    dataset = file[name]
    _require_filters(dataset)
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


def _require_filters(dataset: Any) -> None:
    settings = dataset.id.get_create_plist()
    for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            try:
                import hdf5plugin  # noqa: F401
            except ImportError:
                raise CubefoldError(
                    f"{dataset.file.filename} is compressed with {plain(name)[:30] or code}, which "
                    "h5py lacks. Run: pip install hdf5plugin"
                ) from None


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
        part = partial(_part, path, name)
        return in_strips(path, dataset.shape, dataset.dtype, dataset.chunks, part, axes)


def _part(path: Path, name: str, index: Any) -> np.ndarray:
    with reading(path, "HDF5"), h5py.File(path, "r") as file:
        _require_filters(dataset := file[name])
        return dataset[index]
