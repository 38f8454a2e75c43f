"""NumPy's .npy and .npz files. Nothing in them is ever unpickled."""

import math
import threading
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from cubefold.data.scene import Source
from cubefold.io.formats import reading, require_length
from cubefold.io.sources import Unpacked, fill_from_stream, mapped
from cubefold.io.stored_array import Axes, StoredArray

# NumPy parses a header with ``ast``, which before Python 3.11.8 fails if two threads are in it.
_parsing = threading.Lock()


def read_array(file: IO[bytes]) -> np.ndarray:
    """The whole array of an open .npy file."""
    with _parsing:
        return npy_format.read_array(file, allow_pickle=False)


def list_npy(path: Path) -> dict[str, StoredArray]:
    with reading(path, "a NumPy array"), path.open("rb") as file:
        shape, fortran, dtype = _read_layout(file)
        offset = file.tell()
    if not dtype.hasobject:
        require_length(path, offset + math.prod(shape) * dtype.itemsize)
    lazy = partial(_map, path, dtype, offset, shape, fortran)
    return {path.stem: StoredArray(path, shape, dtype, partial(_load, path), lazy)}


def list_npz(path: Path) -> dict[str, StoredArray]:
    import zipfile

    arrays = {}
    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            with archive.open(member) as file:
                shape, fortran, dtype = _read_layout(file)
                start = file.tell()
            if not dtype.hasobject:
                require_length(path, start + math.prod(shape) * dtype.itemsize, member.file_size)
            if member.compress_type == zipfile.ZIP_STORED:
                offset = _content_offset(path, member.header_offset) + start
                lazy = partial(_map, path, dtype, offset, shape, fortran)
            else:
                lazy = partial(_unpack, path, member.filename, shape, dtype)
            read = partial(_load_member, path, member.filename)
            arrays[member.filename[:-4]] = StoredArray(path, shape, dtype, read, lazy)
    return arrays


def _read_layout(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    with _parsing:
        if npy_format.read_magic(file) == (1, 0):
            return npy_format.read_array_header_1_0(file)
        return npy_format.read_array_header_2_0(file)


def _content_offset(path: Path, header_offset: int) -> int:
    """A zip member starts with 30 bytes, which end in the lengths of two fields that follow."""
    lengths = np.fromfile(path, "<u2", count=2, offset=header_offset + 26)
    return header_offset + 30 + int(lengths.sum())


def _map(
    path: Path, dtype: np.dtype, offset: int, shape: tuple[int, ...], fortran: bool, axes: Axes
) -> Source:
    if fortran:
        shape, axes = shape[::-1], tuple(len(shape) - 1 - axis for axis in axes)
    return mapped(path, dtype, offset, shape, axes)


def _load(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        return read_array(file)


def _load_member(path: Path, member: str) -> np.ndarray:
    import zipfile

    with zipfile.ZipFile(path) as archive, archive.open(member) as file:
        return read_array(file)


def _unpack(path: Path, member: str, shape: tuple[int, ...], dtype: np.dtype, axes: Axes) -> Source:
    shape = tuple(shape[axis] for axis in axes)
    return Unpacked(path, shape, dtype, shape[0], partial(_fill, path.absolute(), member, axes))


def _fill(path: Path, member: str, axes: Axes, out: np.ndarray, _: slice) -> None:
    import zipfile

    stored = out.transpose(np.argsort(axes))
    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as zip_, zip_.open(member) as file:
        _shape, fortran, dtype = _read_layout(file)
        fill_from_stream(stored.T if fortran else stored, file, dtype)
