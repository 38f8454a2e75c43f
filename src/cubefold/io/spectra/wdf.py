"""Renishaw WDF, through renishawWiRE."""

import struct
from contextlib import closing
from pathlib import Path

import numpy as np
from renishawWiRE import WDFReader

from cubefold.io.formats import require_length
from cubefold.io.sources import mapped
from cubefold.io.spectra.grid import on_grid
from cubefold.io.spectra.recording import Recording
from cubefold.messages import notice, warn

_UNITS = {"RamanShift": "Raman shift", "Nanometre": "nm", "Micron": "um"}
_BLOCK = struct.Struct("<4sIQ")


class _Headers(WDFReader):
    """Leaves the spectra on disk, and skips the photograph and the nominal grid."""

    def _parse_spectra(self) -> None:
        self.spectra = np.broadcast_to(0, self.count * self.point_per_spectrum)

    _parse_img = _parse_wmap = _parse_spectra


def read(path: Path, variable: str | None) -> list[Recording]:
    _check_blocks(path)
    with closing(_Headers(path)) as file:
        _, start, size = file.block_info["DATA"]
        shape = file.count, file.point_per_spectrum
        if not 0 < 4 * shape[0] * shape[1] <= size - _BLOCK.size:
            raise ValueError("it does not hold the spectra that its header counts")
    values = mapped(path, np.dtype("<f4"), start + _BLOCK.size, shape, (0, 1))
    if not file.is_completed:
        warn(f"{path}: the measurement stopped after {file.count:,} of {file.capacity:,} spectra.")
    is_map = file.measurement_type.name == "Mapping" and hasattr(file, "xpos")
    placed = on_grid(values, file.xpos, file.ypos) if is_map else values
    if is_map and placed is values:
        notice(f"{path}: the positions form no grid in x and y, so it is a set of spectra.")
    return [Recording.of(path, placed, file.xdata, _UNITS.get(file.xlist_unit.name, ""))]


def _check_blocks(path: Path) -> None:
    """The library would loop for ever on a block of no length."""
    start = 0
    with path.open("rb") as file:
        while head := file.read(_BLOCK.size):
            if (size := _BLOCK.unpack(head)[2]) < _BLOCK.size:
                raise ValueError("a block has no length")
            require_length(path, start := start + size)
            file.seek(start)
