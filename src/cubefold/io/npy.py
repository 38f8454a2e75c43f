"""NumPy's .npy and .npz files. Nothing in them is ever unpickled."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from cubefold.data.sources import Source
from cubefold.io.axes import Axes
from cubefold.io.formats import reading, require_length
from cubefold.io.sources import Unpacked, fill_from_stream, pickled_as
from cubefold.io.stored_array import StoredArray

# NumPy parses a header with ``ast``, which before Python 3.11.8 fails if two threads are in it.
_parsing = threading.Lock()


def read_array(file: IO[bytes]) -> np.ndarray:
    """The whole array of an open .npy file."""
    with _parsing:
        return npy_format.read_array(file, allow_pickle=False)


def list_npy(path: Path) -> dict[str, StoredArray]:
    with reading(path, "a NumPy array"), path.open("rb") as file:
        shape, _, dtype = _read_header(file)
        if not dtype.hasobject:
            require_length(path, file.tell() + math.prod(shape) * dtype.itemsize)
    lazy = partial(_map, path.absolute())
    return {path.stem: StoredArray(path, shape, dtype, partial(_load, path), lazy)}


def list_npz(path: Path) -> dict[str, StoredArray]:
    import zipfile

    arrays = {}
    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name = member.filename
            with archive.open(member) as file:
                if not name.endswith(".npy"):
                    continue
                shape, _, dtype = _read_header(file)
                size = file.tell() + math.prod(shape) * dtype.itemsize
            # The checksum is verified only by a read that reaches the member's end.
            if size != member.file_size and not dtype.hasobject:
                raise ValueError(f"the shape of {name} does not match its length")
            lazy = partial(_unpack, path, name, shape, dtype)
            arrays[name[:-4]] = StoredArray(path, shape, dtype, partial(_load, path, name), lazy)
    return arrays


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    with _parsing:
        if npy_format.read_magic(file) == (1, 0):
            return npy_format.read_array_header_1_0(file)
        return npy_format.read_array_header_2_0(file)


def _map(path: Path, axes: Axes) -> Source:
    with reading(path, "a NumPy array"), _parsing:
        return pickled_as(npy_format.open_memmap(path, "r").transpose(axes), _map, path, axes)


def _load(path: Path, member: str | None = None) -> np.ndarray:
    with path.open("rb") if member is None else _open_member(path, member) as file:
        return read_array(file)


@contextmanager
def _open_member(path: Path, member: str) -> Iterator[IO[bytes]]:
    import zipfile

    with reading(path, "a NumPy archive"), zipfile.ZipFile(path) as zip_, zip_.open(member) as file:
        yield file


def _unpack(path: Path, member: str, shape: tuple[int, ...], dtype: np.dtype, axes: Axes) -> Source:
    shape = tuple(shape[axis] for axis in axes)
    return Unpacked(path, shape, dtype, shape[0], partial(_fill, path.absolute(), member, axes))


def _fill(path: Path, member: str, axes: Axes, out: np.ndarray, _: slice) -> None:
    """``np.load`` cannot map a member, and would run out of memory on a large one."""
    stored = out.transpose(np.argsort(axes))
    with _open_member(path, member) as file:
        _shape, fortran, dtype = _read_header(file)
        fill_from_stream(stored.T if fortran else stored, file, dtype)
