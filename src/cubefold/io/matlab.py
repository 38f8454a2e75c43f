"""MATLAB files: v7.3 is HDF5, and SciPy reads the earlier versions."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks, require_memory
from cubefold.data.sources import Source
from cubefold.errors import CubefoldError
from cubefold.io.axes import Axes
from cubefold.io.formats import TOO_LARGE, first_bytes, reading
from cubefold.io.sources import pickled_as
from cubefold.io.stored_array import StoredArray

_MAX_VARIABLE_BYTES = 2**31
_COMPRESSED = 15
_TYPES = {"double": "f8", "single": "f4", "logical": "?", "sparse": "f8", "char": "U1"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}

_Names = tuple[str, ...] | None
"""Some variables of a file, or None for all."""


def list_matlab(path: Path) -> dict[str, StoredArray]:
    """The variables, with the fields of structs as ``s.cube`` and cells as ``c{1}``."""
    header = first_bytes(path, 128)
    if header.startswith(b"MATLAB 7.3") or header[124:] in (b"\0\2IM", b"\2\0MI"):
        from cubefold.io.hdf5 import list_hdf5

        return list_hdf5(path, from_matlab=True)
    # Version 4 has no header, and starts with a number.
    if header[126:] not in (b"IM", b"MI") and 0 not in header[:4]:
        raise CubefoldError(f"{path} is not a MATLAB file, or is cut short. Save it again.")
    with reading(path, "a MATLAB file"):
        return _list_variables(path)


def save_matlab(draft: Path, variables: Mapping[str, Any]) -> None:
    from scipy.io import savemat

    if any(np.asarray(values).nbytes >= _MAX_VARIABLE_BYTES for values in variables.values()):
        raise CubefoldError("A .mat variable holds at most 2 GB. Write .hdr, .tif or .npy instead.")
    with draft.open("wb") as file:
        savemat(file, variables, oned_as="column")


def _list_variables(path: Path) -> dict[str, StoredArray]:
    variables, arrays = _whosmat(path), {}
    for name, shape, kind in variables:
        if kind in _TYPES and not name.startswith("__"):
            read = partial(_load, path, name, kind)
            array = StoredArray(path, shape, np.dtype(_TYPES[kind]), read)
            arrays[name] = replace(array, lazy=partial(_source, path, name, array.load))
    nested = tuple(name for name, _, kind in variables if kind in ("struct", "cell"))
    if nested or not variables:
        for name, values in _load_nested(path, nested or None).items():
            lazy = partial(_source, path, name, values.view)
            arrays[name] = StoredArray(path, values.shape, values.dtype, values.copy, lazy)
    return arrays


def _whosmat(path: Path) -> list[tuple[str, tuple[int, ...], str]]:
    """Each variable's name, shape and class; nothing if only loading the file can show them."""
    from scipy.io import whosmat

    with path.open("rb") as file:
        try:
            return whosmat(file)
        except TypeError:  # at an object, such as a string or a date
            return []


def _source(path: Path, name: str, load: Callable[[], np.ndarray], axes: Axes) -> Source:
    """SciPy reads a variable whole, and only that shows the type in which it is stored."""
    return pickled_as(load().transpose(axes), _reopen, path.absolute(), name, axes)


def _reopen(path: Path, name: str, axes: Axes) -> Source:
    return list_matlab(path)[name].source(axes)


def _load(path: Path, name: str, kind: str) -> np.ndarray:
    values = _dense(_loadmat(path, (name,))[name])
    return values.astype(bool if kind == "logical" else values.dtype.newbyteorder("="), copy=False)


def _load_nested(path: Path, names: _Names) -> dict[str, np.ndarray]:
    """Only loading a struct shows its fields. A job lists a file often, so the last is kept."""
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    load = _kept_members if status.st_size > CACHE_BYTES else _all_members
    return load(path.absolute(), names, version)


def _all_members(path: Path, names: _Names, _version: object) -> dict[str, np.ndarray]:
    require_memory(path.stat().st_size, f"Reading the structs and cells of {path}", TOO_LARGE)
    loaded = _loadmat(path, names)
    found = [name for name in loaded if name != "None" and not name.startswith("__")]
    return dict(member for name in found for member in _members(name, _dense(loaded[name])))


_kept_members = lru_cache(maxsize=1)(_all_members)


def _loadmat(path: Path, names: _Names) -> dict[str, Any]:
    from scipy.io import loadmat

    variables = _whosmat(path)
    with path.open("rb") as file:
        # SciPy parses a variable before it reaches the checksum, and damaged tags can crash it.
        # A large numeric array is nearly all values, and is not worth unpacking twice.
        for index, length in enumerate(_compressed_lengths(file)):
            name, _, kind = variables[index] if variables else ("", (), "")
            is_wanted = names is None or name in names
            if length and is_wanted and (kind not in _TYPES or length <= CACHE_BYTES):
                _verify(file, length)
        return loadmat(file, variable_names=names)


def _compressed_lengths(file: IO[bytes]) -> Iterator[int]:
    """Move to each variable of a v5 file in turn, and give its length if it is compressed."""
    file.seek(0)
    order, position = {b"IM": "<", b"MI": ">"}.get(file.read(128)[126:]), 128
    while order and len(tag := file.read(8)) == 8:
        kind, length = np.frombuffer(tag, f"{order}u4").tolist()
        yield length if kind == _COMPRESSED else 0
        file.seek(position := position + 8 + length)


def _verify(file: IO[bytes], length: int) -> None:
    stream = zlib.decompressobj()
    for block in blocks(length, 1, 2**16):
        stream.decompress(file.read(block.stop - block.start))
    if not stream.eof:
        raise ValueError("a compressed variable ends early")


def _dense(values: Any) -> np.ndarray:
    return values.toarray() if hasattr(values, "toarray") else np.asarray(values)


def _members(name: str, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if values.dtype.names:
        for number, record in enumerate(values.ravel("F"), start=1):
            prefix = name if values.size == 1 else f"{name}({number})"
            for field in values.dtype.names:
                yield from _members(f"{prefix}.{field}", _dense(record[field]))
    elif values.dtype.hasobject:
        for number, cell in enumerate(values.ravel("F"), start=1):
            if cell is not None:
                yield from _members(f"{name}{{{number}}}", _dense(cell))
    else:
        yield name, values
