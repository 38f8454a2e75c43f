"""Pair an ENVI header with its data file, and check that the two agree."""

import math
import os
import re
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.io.formats import SUFFIXES, first_bytes, format_by_name, reading, require_length
from cubefold.messages import warn

_DATA_SUFFIXES = {".float", ".cube", ".bin", ".envi", ".cls", ".sli", ".flt", ".pix", ".gz"}
_DATA_SUFFIXES |= {*SUFFIXES["envi"]}
_SIDE_SUFFIXES = {".hdr", ".sta", ".enp", ".ovr", ".aux", ".xml", ".prj", ".roi", ".log", ".bak"}
_BEST_GZIP_RATIO = 1032


def find_header(data: Path) -> Path:
    plain = data.with_suffix("") if data.suffix.lower() == ".gz" else data
    for base in (data.name, plain.name, plain.stem):
        exact = data.with_name(f"{base}.hdr")
        found = [exact] if exact.is_file() else _named_like(exact, exact.name.lower())
        if headers := [path for path in found if path.name.lower() == exact.name.lower()]:
            return headers[0]
    raise CubefoldError(
        f"{data} is in no format that cubefold knows (ENVI, TIFF, MATLAB, NumPy, HDF5, netCDF, "
        f"or a raster of GDAL's). If it is ENVI data, put its header {plain.stem}.hdr beside it."
    )


def find_data(header: Path, size: int) -> Path:
    """The one file that a header describes; ``size`` is how many bytes it should hold."""
    candidates = data_candidates(header, size)
    if not candidates:
        raise CubefoldError(
            f"There is no data file beside {header}. Put it there, named {header.stem} with any "
            "extension."
        )
    if len(candidates) > 1:
        names = " and ".join(path.name for path in candidates)
        raise CubefoldError(f"{header} could describe {names}. Open the data file that you mean.")
    return candidates[0]


def data_candidates(header: Path, size: int | None = None) -> list[Path]:
    named = header.with_suffix("")
    if named.suffix and named.is_file():
        return [named]
    stem = named.name.lower()
    beside = [
        path
        for path in _named_like(header, stem)
        if re.fullmatch(r"(\.[^.]+)?(\.gz)?", path.name.lower()[len(stem) :])
        and path.suffix.lower() not in _SIDE_SUFFIXES
        and format_by_name(path) in (None, "envi", "gdal")
        and (path.name.lower() == stem or not path.with_name(f"{path.name}.hdr").is_file())
    ]
    # "Scan.hdr" prefers "Scan.img" to "scan.img", where a disk tells them apart.
    beside = [path for path in beside if path.name.startswith(named.name)] or beside
    likely = [
        path
        for path in beside
        if path.name.lower() == stem
        or path.suffix.lower() in _DATA_SUFFIXES
        or path.stat().st_size == size
    ]
    return likely or beside


def is_gzip(data: Path, size: int, declared: bool) -> bool:
    return first_bytes(data, 3) == b"\x1f\x8b\x08" and (declared or data.stat().st_size != size)


def check_gzip_size(data: Path, size: int) -> None:
    """A gzip file ends with its unpacked length, modulo 2³², so nothing need be unpacked."""
    packed = data.stat().st_size
    with reading(data, "gzip"), data.open("rb") as file:
        file.seek(-4, 2)
        stated = int.from_bytes(file.read(), "little")
    if size > packed * _BEST_GZIP_RATIO or stated != size % 2**32:
        raise CubefoldError(
            f"{data} does not unpack to the {size:,} bytes that its header describes. It is "
            "truncated, or the header is wrong; unpack it with gunzip to see which."
        )


def check_size(data: Path, offset: int, stored_shape: tuple[int, ...], item_bytes: int) -> None:
    """Refuse a file that is too short, or whose surplus shows that the header is wrong."""
    size, found = math.prod(stored_shape) * item_bytes, data.stat().st_size
    require_length(data, offset + size)
    surplus = found - offset - size
    if not surplus:
        return
    # More steps along the slowest axis move no pixel; more along another would move them all.
    if 2 * surplus >= size or any(surplus % (size // n) == 0 for n in stored_shape[1:]):
        raise CubefoldError(
            f"{data} holds {found:,} bytes, but its header describes {offset + size:,}. "
            "Check the header's data type, samples, lines and bands."
        )
    warn(f"{data} is {surplus:,} bytes longer than its header says; its end was left unread.")


def _named_like(path: Path, start: str) -> list[Path]:
    with reading(path.parent, "a folder"):
        similar = (name for name in os.listdir(path.parent) if name.lower().startswith(start))  # noqa: PTH208
        return list(filter(Path.is_file, map(path.with_name, sorted(similar))))
