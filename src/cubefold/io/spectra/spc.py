"""Galactic (Thermo GRAMS) SPC, through spc-io. The names are those of Galactic's ``spc.h``."""

import struct
from io import BytesIO
from pathlib import Path

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.errors import CubefoldError
from cubefold.io.spectra.recording import Recording

_X_TYPES = {1: "cm-1", 2: "um", 3: "nm", 9: "m/z", 13: "Raman shift", 27: "cm", 28: "m", 29: "mm"}
_Y_TYPES = {2: "absorbance", 11: "transmittance", 128: "transmittance", 129: "reflectance"}
_TSPREC, _TMULTI, _TRANDM, _TALABS, _TXYXYS = 1, 4, 8, 32, 64
_FLOATS = 0x80
_HEADER, _OLD_HEADER, _SUBHEADER = 512, 224, 32


def read(path: Path, variable: str | None) -> list[Recording]:
    require_memory(6 * path.stat().st_size, f"Reading {path}", "Split the file.")
    data = bytearray(path.read_bytes())
    if data[1:2] == b"M":
        return [_old_format(path, data)]
    if data[1:2] != b"K":
        raise CubefoldError(
            f"{path} is not a little-endian Galactic SPC file; other programs use that extension "
            "too. Export it as JCAMP-DX or as two columns of text."
        )
    from spc_io import SpcRaw

    x, y = _X_TYPES.get(data[28], ""), _Y_TYPES.get(data[29], "")
    if data[0] & _TALABS and not x:
        x = data[218:248].partition(b"\0")[0].decode("latin-1")
    raw = SpcRaw.from_bytes_io(_packed(data))
    head = raw.main_header
    if head.ftflgs.TXYXYS:
        return [Recording.of(path, sub.yarray, sub.xarray, x, y) for sub in raw.subs]
    axis = np.linspace(head.ffirst, head.flast, head.fnpts) if raw.xarray is None else raw.xarray
    values = np.array([sub.yarray for sub in raw.subs])
    if 1 < head.fwplanes < len(values):
        values = values.reshape(head.fwplanes, -1, len(axis))
    return [Recording.of(path, values, axis, x, y)]


def _packed(data: bytearray) -> BytesIO:
    """The same spectra in the plain layout that the library expects."""
    flags, points, count = data[0], *struct.unpack_from("<I16xI", data, 4)
    data[0] &= ~_TRANDM
    data[248:252] = bytes(4)  # the log is not needed
    if not flags & _TMULTI:
        # A lone subfile's own exponent means nothing, but the library would use it.
        own_axis = 4 * points if flags >> 6 == 2 else 0
        data[24:28], data[_HEADER + own_axis + 1], count = struct.pack("<I", 1), data[3], 1
    if (
        flags & _TXYXYS and points
    ):  # then that is the place of a directory of subfiles, which may move
        subfiles = []
        for start, _, _ in struct.iter_unpack("<IIf", data[points : points + 12 * count]):
            width = 6 if flags & _TSPREC and _FLOATS not in (data[3], data[start + 1]) else 8
            size = _SUBHEADER + width * struct.unpack_from("<I", data, start + 16)[0]
            subfiles.append(data[start : start + size])
        data[_HEADER:] = b"".join(subfiles)
        data[4:8] = bytes(4)
    return _WithoutRest(data)


class _WithoutRest(BytesIO):
    """The library asks for whatever is left only to complain of it."""

    def read(self, size: int | None = 0, /) -> bytes:
        return super().read(size)


def _old_format(path: Path, data: bytearray) -> Recording:
    """That of Lab Calc, which the library does not read."""
    flags, _, exponent, points, first, last, x, y = struct.unpack_from("<BBhfffBB", data)
    words = 1 if flags & _TSPREC else 2
    size = _SUBHEADER + 2 * words * int(points)
    count = (len(data) - _OLD_HEADER) // size if flags & _TMULTI else 1
    subfiles = np.frombuffer(data, "i1", max(count, 1) * size, _OLD_HEADER).reshape(-1, size)
    stored = subfiles[:, _SUBHEADER:].view("<i2").astype(np.int64)
    if words == 2:  # the high word comes first
        stored = stored[:, ::2] * 2**16 + stored[:, 1::2] % 2**16
    exponents = subfiles[:, 1:2].astype(int) if flags & _TMULTI else exponent
    values = stored * 2.0 ** (exponents - 16 * words)
    axis = np.linspace(first, last, int(points))
    return Recording.of(path, values, axis, _X_TYPES.get(x, ""), _Y_TYPES.get(y, ""))
