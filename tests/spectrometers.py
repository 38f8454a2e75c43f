"""Small files in the formats of spectrometers, laid out as their documentation says."""

import struct

import numpy as np


def write_text(path, x, y, header="", separator="\t", decimal="."):
    rows = (f"{a:.4f}{separator}{b:.5f}\n".replace(".", decimal) for a, b in zip(x, y, strict=True))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + "".join(rows), "utf-8")
    return path


def _opus_parameters(**values):
    data = b""
    for key, value in values.items():
        code = [int, float, str].index(type(value))
        raw = value.encode().ljust(4, b"\0") if code == 2 else struct.pack("<" + "id"[code], value)
        data += key.encode() + struct.pack("<xhh", code, len(raw) // 2) + raw
    return data + b"END" + bytes(5)


def write_opus(path, x, blocks, unit="WN", **parameters):
    """``blocks`` has a spectrum or a series for each of "sm", "a", "t" and "ra"."""
    parts = [(3 << 4, _opus_parameters(**parameters))]
    for key, values in blocks.items():
        code = {"sm": 1 << 10 | 7, "a": 4 << 10 | 15, "t": 5 << 10 | 15, "ra": 10 << 10 | 15}[key]
        data = (values := np.asarray(values, "<f4")).tobytes()
        if values.ndim == 2:
            code |= 2 << 19
            data = struct.pack("<6i", 0, len(values), 24, 4 * len(x), 152, 0)
            data += b"".join(row.tobytes() + bytes(152) for row in values)
        status = _opus_parameters(NPT=len(x), FXV=float(x[0]), LXV=float(x[-1]), CSF=1.0, DXU=unit)
        parts += [(code, data), (code | 1 << 4, status)]
    start, directory = 24 + 12 * len(parts), b""
    for code, data in parts:
        directory += struct.pack("<3i", code, len(data) // 4, start)
        start += len(data)
    head = b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622, 24, len(parts), len(parts))
    path.write_bytes(head + directory + b"".join(data for _, data in parts))
    return path


def write_wdf(path, x, spectra, places=None, capacity=None, unit=1, grid=None):
    """``places`` are the stage's x and y, which make it a map."""

    def block(name, data):
        return name + struct.pack("<IQ", 0, 16 + len(data)) + data

    count, capacity = len(spectra), capacity or len(spectra)
    head = bytearray(block(b"WDF1", bytes(496)))
    lists = [] if places is None else np.transpose(places)
    struct.pack_into("<IQQ4I", head, 60, len(x), capacity, count, 1, 1, len(x), len(lists))
    struct.pack_into("<II", head, 128, 1, 2 if places is None else 3)
    struct.pack_into("<If", head, 152, 6, 12738)
    origins = struct.pack("<I", len(lists))
    for kind, values in enumerate(lists, start=3):
        origins += (
            struct.pack("<II16x", kind, 5) + np.resize(values, capacity).astype("<f8").tobytes()
        )
    data = head + block(b"DATA", np.resize(spectra, (capacity, len(x))).astype("<f4").tobytes())
    data += block(b"XLST", struct.pack("<II", 1, unit) + np.asarray(x, "<f4").tobytes())
    data += block(b"ORGN", origins)
    if grid:
        data += block(b"WMAP", struct.pack("<8x6f4I", *places[0], 0, 1, 1, 1, *grid, 1, 0))
    path.write_bytes(data)
    return path


def write_spc(path, x, spectra, kind="XWAVEN", quantity="YABSRB", planes=0):
    """Through spc-io, which leaves out the kinds of the axes."""
    from spc_io import SPC
    from spc_io.low_level.headers.fxytype import Fxtype, Fytype

    file = SPC(xarray=None if x is None else np.asarray(x, float))
    for number, spectrum in enumerate(spectra):
        own, values = spectrum if x is None else (None, spectrum)
        own = None if own is None else np.asarray(own, float)
        file.add_subfile(xarray=own, yarray=np.asarray(values, float), z=number, w=0)
    data = bytearray(file.to_spc_raw().to_bytes())
    if x is None:
        data[4:8] = bytes(4)  # its directory points to the ends of the subfiles
    for place, names, name in ((28, Fxtype, kind), (29, Fytype, quantity)):
        data[place] = next(code for code, known in names._enums_.items() if known == name)
    data[248:252] = bytes(4)
    struct.pack_into("<I", data, 316, planes)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def write_agilent(path, tiles, first=500, step=2.0):
    """``tiles`` has an array (bands, side, side) for each ending of a data file's name."""
    head = bytearray(2240)
    struct.pack_into("<d4xi4xi", head, 2216, step, first, len(next(iter(tiles.values()))))
    for name in (b"Visible Pixel Size", b"FPA Pixel Size"):
        head += name + b"1.00" + struct.pack("<12xd", 5.5)
    path.write_bytes(head + b"Rapid Stingray!\0Time Stamp\0now\0end\0Data\0")
    for ending, tile in tiles.items():
        data = bytes(1020) + tile.astype("<f4").tobytes()
        path.with_name(path.stem.upper() + ending).write_bytes(data)
    return path
