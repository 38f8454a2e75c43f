"""ENVI: a text header beside a file of bare values."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.data.sources import Source
from cubefold.errors import CubefoldError
from cubefold.io import envi_files
from cubefold.io.axes import UserAxes, ignore_axes
from cubefold.io.envi_header import Header, format_header, read_header
from cubefold.io.envi_map import check_start, georeference_fields, read_georeference
from cubefold.io.formats import reading, recognise
from cubefold.io.gdal import open_raster
from cubefold.io.legend import class_values, colour_table, compact
from cubefold.io.outputs import Output
from cubefold.io.sources import Unpacked, fill_from_stream, mapped
from cubefold.io.wavelengths import from_band_names, in_nanometres, unit_in_names, unit_of
from cubefold.messages import warn

_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# The order in which each interleave stores rows (0), columns (1) and bands (2).
_INTERLEAVES = {"bsq": (2, 0, 1), "bil": (0, 2, 1), "bip": (0, 1, 2)}


def read_cube(path: Path, user: UserAxes | None = None) -> Scene:
    """Open a cube from its header or its data file."""
    ignore_axes(path, user)
    return _open(path)[1]


def read_labels(path: Path, scene: Scene | None = None) -> Labels:
    """Open a one-band file, with the names and colours of a classification."""
    header, raster = _open(path)
    if scene is not None:
        check_start(header, raster.georeference, scene)
    values = class_values(raster)
    names = {
        value: name
        for value, name in enumerate(header.items("class names"))
        if value and name and name != f"class {value}"
    }
    lookup = header.numbers("class lookup")
    table = [] if lookup is None else lookup[: len(lookup) // 3 * 3].reshape(-1, 3).tolist()
    labels = Labels(values, names, georeference=raster.georeference, files=raster.files)
    for value in sorted({*labels.classes.tolist(), *names}):
        if value < len(table) and all(0 <= level <= 255 for level in table[value]):
            red, green, blue = map(int, table[value])
            labels.colours[value] = (red, green, blue)
    return labels


def is_library(path: Path) -> bool:
    try:
        return "library" in _header_of(path).text("file type").lower()
    except CubefoldError:
        return False


def read_library(path: Path) -> tuple[Header, Scene]:
    """A spectral library as one column of pixels. Its header counts the bands as samples."""
    return _open(path, as_library=True)


def output_pair(path: Path) -> tuple[Path, Path]:
    """The header and the data file that an output name stands for."""
    path, is_header = path.expanduser(), path.suffix.lower() == ".hdr"
    header = path if is_header else path.with_suffix(".hdr")
    named = is_header and path.with_suffix("").suffix.lower()[1:] in ("img", "dat", *_INTERLEAVES)
    return header, (path.with_suffix("" if named else ".img") if is_header else path)


def check_pair(path: Path, output: Output) -> tuple[Path, Path]:
    """As :func:`output_pair`, if both may be written and no other file would be misread then."""
    header, data = map(output.check, output_pair(path))
    owners = envi_files.data_candidates(header) if header.exists() else []
    if others := [other for other in owners if other.name != data.name]:
        raise CubefoldError(f"{header} is the header of {others[0]}. Choose another output name.")
    if (rival := data.with_name(f"{data.name}.hdr")) != header and rival.exists():
        raise CubefoldError(f"{rival} would be read as the header of {data}. Choose another name.")
    return header, data


def write_map(path: Path, labels: Labels, output: Output) -> None:
    values, table = compact(labels.values), colour_table(labels)
    fields: dict[str, object] = {"data ignore value": 0}
    if table is not None:
        fields |= {
            "file type": "ENVI Classification",
            "classes": len(table),
            "class names": ["Unclassified", *map(labels.class_name, range(1, len(table)))],
            "class lookup": table.ravel().tolist(),
        }
    _write(path, values[:, :, None], fields | georeference_fields(labels.georeference), output)


def write_features(
    path: Path, features: np.ndarray, georeference: Georeference | None, output: Output
) -> None:
    names = [f"Feature {number}" for number in range(1, features.shape[2] + 1)]
    fields = {"band names": names, "data ignore value": "nan"}
    _write(path, features, fields | georeference_fields(georeference), output)


def _header_of(path: Path) -> Header:
    return read_header(path if path.suffix.lower() == ".hdr" else envi_files.find_header(path))


def _open(path: Path, as_library: bool = False) -> tuple[Header, Scene]:
    is_header = path.suffix.lower() == ".hdr"
    try:
        header = _header_of(path)
    except CubefoldError:
        if is_header or not _is_raster(path):
            raise
        return Header("", path), _read_raster(path)
    source, data, place = _stored_values(header, None if is_header else path, as_library)
    if as_library:
        source = source[:, :].reshape(source.shape[0], 1, -1)
    bands = source.shape[2]
    return header, Scene(
        source,
        _wavelengths(header, bands),
        unit=_unit(header),
        nodata=header.number("data ignore value"),
        good_bands=header.numbers("bbl", bands),
        georeference=place or read_georeference(header, data),
        files=(path, data if is_header else header.path),
        **_scaling(header, bands),
    )


def _is_raster(path: Path) -> bool:
    """Whether GDAL knows a file that has no ENVI header."""
    try:
        with open_raster(path, None) as raster:
            return raster.driver != "ENVI"
    except CubefoldError:
        return False


def _read_raster(path: Path) -> Scene:
    from cubefold.io import rasters

    return rasters.read_cube(path)


def _stored_values(
    header: Header, data: Path | None, as_library: bool
) -> tuple[Source, Path, Georeference | None]:
    """The values and their file, with the georeference if that file has its own."""
    kind = "" if as_library else header.text("file type").lower()
    if any(word in kind for word in ("tiff", "library", "meta", "hdf")):
        raise CubefoldError(
            f"{header.path} has the file type '{header.text('file type')}', which is not a cube "
            "of bare values. Open the image itself, or save it as ENVI Standard."
        )
    for key in ("major frame offsets", "minor frame offsets"):
        if (padding := header.numbers(key)) is not None and padding.any():
            raise CubefoldError(f"{header.path} has '{key}'. Save it again as ENVI Standard.")
    shape = tuple(header.whole(key, least=1) for key in ("lines", "samples", "bands"))
    interleave = header.word("interleave", "bsq" if shape[2] == 1 else None)
    if interleave not in _INTERLEAVES:
        raise header.fault(f"has the interleave '{interleave[:20]}', not bsq, bil or bip")
    order, dtype = _INTERLEAVES[interleave], _dtype(header)
    stored_shape = tuple(shape[axis] for axis in order)
    offset = header.whole("header offset", 0)
    size = offset + math.prod(shape) * dtype.itemsize
    data = data or envi_files.find_data(header.path, size)
    # ENVI also writes a header beside the files of other programs, whose values are not bare.
    if recognise(data, tests=False).name == "gdal":
        if (raster := _read_raster(data)).source.shape != shape:
            raise CubefoldError(f"{header.path} does not describe {data}. Open that file itself.")
        return raster.source, data, raster.georeference
    if envi_files.is_gzip(data, size, header.word("file compression", "0") != "0"):
        envi_files.check_gzip_size(data, size)
        fill = partial(_unzip, data.absolute(), offset, dtype, order)
        return Unpacked(data, shape, dtype, shape[0], fill), data, None
    envi_files.check_size(data, offset, stored_shape, dtype.itemsize)
    return mapped(data, dtype, offset, stored_shape, tuple(map(order.index, range(3)))), data, None


def _dtype(header: Header) -> np.dtype:
    code, byte_order = header.whole("data type"), header.whole("byte order", 0)
    if code in (6, 9):
        raise CubefoldError(f"{header.path} holds complex numbers. Save their magnitude instead.")
    if code not in _TYPES:
        raise header.fault(f"has the data type {code}, which ENVI does not define")
    if byte_order > 1:
        raise header.fault(f"has the byte order {byte_order}, not 0 or 1")
    if "byte order" not in header and code != 1:
        warn(f"{header.path} gives no byte order; 0 (little-endian) was assumed.")
    return np.dtype("<>"[byte_order] + _TYPES[code])


def _unzip(
    data: Path, offset: int, dtype: np.dtype, order: tuple[int, ...], out: np.ndarray, _: slice
) -> None:
    import gzip

    stream: Any
    with reading(data, "gzip"), gzip.open(data) as stream:
        stream.seek(offset)
        fill_from_stream(out.transpose(order), stream, dtype)


def _wavelengths(header: Header, bands: int) -> np.ndarray | None:
    try:
        values = header.numbers("wavelength" if "wavelength" in header else "wavelengths", bands)
        if values is not None and not np.isfinite(values).all():
            raise header.fault("has a wavelength that is not a number")
    except CubefoldError as error:
        warn(f"{error} Until then, the scene has no wavelengths.")
        return None
    if values is None:
        return from_band_names(header.items("band names"), bands)
    return in_nanometres(values, header.text("wavelength units"))


def _unit(header: Header) -> str | None:
    if "wavelength" in header or "wavelengths" in header:
        return unit_of(header.text("wavelength units"))
    return unit_in_names(header.items("band names"))


def _scaling(header: Header, bands: int) -> dict[str, Any]:
    gain = header.numbers("data gain values", bands, 1)
    offset = header.numbers("data offset values", bands, 1)
    scale = header.number("reflectance scale factor")
    if not all(np.isfinite(given).all() for given in (gain, offset, scale) if given is not None):
        raise header.fault("has a gain, offset or scale factor that is not a number")
    if scale and scale != 1:
        gain = np.divide(1 if gain is None else gain, scale)
        offset = None if offset is None else offset / scale
    return {"gain": gain, "offset": offset}


def _write(path: Path, values: np.ndarray, fields: dict[str, object], output: Output) -> None:
    header, data = check_pair(path, output)
    interleave = data.suffix.lower()[1:]
    if interleave not in _INTERLEAVES:
        interleave = "bsq" if values.shape[2] == 1 else "bip"
    dtype = values.dtype.newbyteorder("<")
    layout = {
        "samples": values.shape[1],
        "lines": values.shape[0],
        "bands": values.shape[2],
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": next(code for code, name in _TYPES.items() if name == dtype.str[1:]),
        "interleave": interleave,
        "byte order": 0,
    }
    stored = values.transpose(_INTERLEAVES[interleave])
    with output.pair(header, data) as (header_draft, data_draft):
        header_draft.write_text(format_header(layout | fields), encoding="utf-8")
        with data_draft.open("wb") as file:
            for block in blocks(len(stored), stored[0].nbytes, 8 * CACHE_BYTES):
                file.write(np.ascontiguousarray(stored[block], dtype).data)
