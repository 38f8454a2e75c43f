"""Diaspective Vision's Tivita cubes: three sizes, then the values, all big-endian.

The maker does not document them. This is the layout that DKFZ's htc reads.
"""

import math
import struct
from pathlib import Path

import numpy as np

from cubefold.data.scene import Scene
from cubefold.io.axes import UserAxes, ignore_axes
from cubefold.io.formats import first_bytes, reading
from cubefold.io.sources import mapped, pickled_as
from cubefold.messages import notice

_SIZES = struct.Struct(">3I")


def is_tivita(path: Path) -> bool:
    if any(path.with_name(f"{base}.hdr").is_file() for base in (path.stem, path.name)):
        return False
    sizes = _SIZES.unpack(first_bytes(path, _SIZES.size).ljust(_SIZES.size, b"\xff"))
    fits = _SIZES.size + 4 * math.prod(sizes) == path.stat().st_size
    return fits or path.name.lower().endswith("speccube.dat")


def read_cube(path: Path, user: UserAxes | None = None) -> Scene:
    ignore_axes(path, user)
    with reading(path, "a Tivita cube"):
        values = _upright(path.absolute())
    if values.shape[2] != 100:
        return Scene(values, files=(path,))
    notice(f"{path} gives no wavelengths; Tivita's usual 500 to 995 nm were assumed.")
    return Scene(values, np.arange(500, 1000, 5), unit="nm", files=(path,))


def _upright(path: Path) -> np.ndarray:
    """It is stored column by column, from the bottom up."""
    sizes = _SIZES.unpack(first_bytes(path, _SIZES.size))
    values = mapped(path, np.dtype(">f4"), _SIZES.size, sizes, (1, 0, 2))
    return pickled_as(values[::-1], _upright, path)
