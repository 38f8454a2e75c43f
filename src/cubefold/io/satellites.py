"""Sentinel-2 and Landsat: which files are reflective bands, and how their numbers are scaled."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from cubefold.io.formats import reading

Scaling = tuple[Path, dict[str, tuple[float, float]]]
"""A file of metadata, and the gain and offset that it gives each band."""


@dataclass(frozen=True)
class Satellite:
    """``centres`` are nominal, in nm, so that one model serves all satellites of a kind."""

    name: str
    file_name: str
    centres: dict[str, int]
    scaling: Callable[[Path], Scaling | None]


def _sentinel_scaling(band_file: Path) -> Scaling | None:
    folders = band_file.absolute().parents[:5]
    product = [folders[0], *(folder for folder in folders if (folder / "GRANULE").is_dir())]
    path = next((file for folder in product for file in folder.glob("MTD_MSIL*.xml")), None)
    if path is None:
        return None
    with reading(path, "Sentinel-2 metadata"):
        root = ElementTree.parse(path).getroot()
        scale = next(
            float(element.text or "")
            for element in root.iter()
            if element.tag == "QUANTIFICATION_VALUE"
            or element.tag.endswith("BOA_QUANTIFICATION_VALUE")
        )
        offsets = {  # older products have none
            int(element.attrib["band_id"]): float(element.text or "")
            for element in root.iter()
            if element.tag in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET")
        }
        return path, {band: (1 / scale, offsets.get(i, 0) / scale) for i, band in enumerate(_MSI)}


def _landsat_scaling(band_file: Path) -> Scaling | None:
    product, is_surface, _ = re.split(r"(_SR)?_B(?=\d)", band_file.name, maxsplit=1, flags=re.I)
    if not (path := band_file.with_name(f"{product}_MTL.txt")).is_file():
        return None
    with reading(path, "Landsat metadata"):
        # A level 2 product also lists the factors of level 1, under the same names.
        group = "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS" if is_surface else "RADIOMETRIC_RESCALING"
        text = "".join(path.read_text(encoding="latin-1").split(group)[1:2])
        gains, offsets = (
            dict(re.findall(rf"REFLECTANCE_{kind}_BAND_(\d+) = (\S+)", text))
            for kind in ("MULT", "ADD")
        )
        return path, {band: (float(gains[band]), float(offsets[band])) for band in gains}


def _bands(names: str, *centres: int) -> dict[str, int]:
    return dict(zip(names.split(), centres, strict=True))


_MSI = _bands(
    "1 2 3 4 5 6 7 8 8A 9 10 11 12",
    *(443, 490, 560, 665, 705, 740, 783, 842, 865, 945, 1375, 1610, 2190),
)
_OLI = _bands("1 2 3 4 5 6 7 9", 443, 482, 561, 655, 865, 1609, 2201, 1373)
_TM = _bands("1 2 3 4 5 7", 485, 560, 660, 830, 1650, 2215)

_SATELLITES = (
    Satellite("Sentinel-2", r"(L2A_)?T\d\d[A-Z]{3}_\d{8}T\d{6}_B", _MSI, _sentinel_scaling),
    Satellite("Landsat 8 or 9", r"L[CO]0[89]_L[12].*_B\d", _OLI, _landsat_scaling),
    Satellite("Landsat 4 to 7", r"L(T0[45]|E07)_L[12].*_B\d", _TM, _landsat_scaling),
)


def satellite_of(files: list[Path]) -> Satellite | None:
    for satellite in _SATELLITES:
        if all(re.match(satellite.file_name, file.name) for file in files):
            return satellite
    return None
