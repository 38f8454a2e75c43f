"""The plain numeric variables of a MATLAB v5 file, found without reading their values.

After a 128-byte header, each variable is a type and a length, then fields of the same form:
flags, shape, name and values. A compressed variable wraps all of that in one zlib stream.
"""

import io
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES
from cubefold.data.scene import Source
from cubefold.io.formats import reading, require_length
from cubefold.io.sources import Unpacked, fill_from_stream, mapped
from cubefold.io.stored_array import Axes, StoredArray

HEADER_BYTES = 128

_COMPRESSED = 15
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX, _LOGICAL = 0x800, 0x200
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}


def scan(path: Path, order: str) -> Iterator[tuple[str, StoredArray] | None]:
    """Each variable with its name; None for a struct, text or anything else that is not plain."""
    position, size = HEADER_BYTES, path.stat().st_size
    with path.open("rb") as file:
        while position < size:
            file.seek(position)
            kind, length = struct.unpack(f"{order}II", file.read(8))
            if not length:
                return
            require_length(path, position + 8 + length)
            packed = kind == _COMPRESSED
            start = position + 8 if packed else position
            position += 8 + length
            yield _variable(path.absolute(), start, packed, order)


@dataclass(frozen=True)
class _Values:
    """Values that lie ``offset`` bytes into the variable at ``start``, first axis fastest."""

    path: Path
    start: int
    packed: bool
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def load(self) -> np.ndarray:
        values = np.empty(self.shape, self.dtype.newbyteorder("="), order="F")
        if values.size:
            self.fill(tuple(range(values.ndim)), values, slice(None))
        return values

    def source(self, axes: Axes) -> Source:
        if self.packed:
            shape = tuple(self.shape[axis] for axis in axes)
            return Unpacked(self.path, shape, self.dtype, shape[0], partial(self.fill, axes))
        axes = tuple(2 - axis for axis in axes)
        return mapped(self.path, self.dtype, self.start + self.offset, self.shape[::-1], axes)

    def fill(self, axes: Axes, out: np.ndarray, _: slice) -> None:
        with reading(self.path, "a MATLAB file"), self.path.open("rb") as file:
            stream = _stream(file, self.start, self.packed)
            stream.read(self.offset)
            fill_from_stream(out.transpose(np.argsort(axes)).T, stream, self.dtype)
            stream.read(8)  # reaching the end verifies the checksum


def _variable(path: Path, start: int, packed: bool, order: str) -> tuple[str, StoredArray] | None:
    with path.open("rb") as file:
        head = _stream(file, start, packed).read(512)
    (flags,) = struct.unpack_from(f"{order}I", head, 16)
    if flags & 0xFF not in _NUMERIC_CLASSES or flags & _COMPLEX:
        return None
    _, sizes, position = _field(head, 24, order)
    _, name, position = _field(head, position, order)
    code, content, _ = _field(head, position, order)
    shape = tuple(np.frombuffer(head[sizes], f"{order}u4").tolist())
    dtype = np.dtype(order + _TYPES[code])
    if content.stop - content.start != math.prod(shape) * dtype.itemsize:
        raise ValueError("a variable's shape does not match its length")
    if not head[name]:  # MATLAB's own store of objects
        return None
    dtype = np.dtype(bool) if flags & _LOGICAL and dtype.itemsize == 1 else dtype
    values = _Values(path, start, packed, content.start, shape, dtype)
    return head[name].decode(), StoredArray(path, shape, dtype, values.load, values.source)


def _field(head: bytes, position: int, order: str) -> tuple[int, slice, int]:
    """A field's type, where its content lies, and where the next field starts."""
    code, length = struct.unpack_from(f"{order}II", head, position)
    if code >> 16:  # up to four bytes of content take the place of the length
        return code & 0xFFFF, slice(position + 4, position + 4 + (code >> 16)), position + 8
    return code, slice(position + 8, position + 8 + length), position + 8 + -(-length // 8) * 8


def _stream(file: IO[bytes], start: int, packed: bool) -> IO[bytes]:
    file.seek(start)
    return io.BufferedReader(_Inflating(file)) if packed else file


class _Inflating(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        from isal import isal_zlib

        self._file, self._zlib = file, isal_zlib.decompressobj()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data and not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._file.read(CACHE_BYTES // 8)
            data = self._zlib.decompress(packed, len(buffer))
            if not packed:
                break
        buffer[: len(data)] = data
        return len(data)
