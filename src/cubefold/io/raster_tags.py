"""What GDAL's tags say about the bands of a raster."""

import re
from typing import Any

import numpy as np

from cubefold.io.wavelengths import from_band_names, in_nanometres, unit_in_names, unit_of


def describe_bands(raster: Any, bands: list[int]) -> dict[str, Any]:
    """The arguments of a Scene that the tags give for these bands, which count from 0."""
    found: dict[str, Any] = {}
    if set(raster.scales) != {1} or any(raster.offsets):
        found |= {"gain": np.take(raster.scales, bands), "offset": np.take(raster.offsets, bands)}
    own = [_lower(raster.tags(band + 1, ns="ENVI") | raster.tags(band + 1)) for band in bands]
    shared = _lower(raster.tags(ns="ENVI") | raster.tags())

    def numbers(key: str, default: str = "") -> np.ndarray | None:
        """From each band, or from one list for all, as GDAL copies it out of an ENVI header."""
        listed = re.findall(r"[^\s,{}]+", shared.get(key, ""))
        listed = listed if len(listed) == raster.count else [default] * raster.count
        return _floats([tags.get(key, listed[band]) for tags, band in zip(own, bands, strict=True)])

    if (good := numbers("bbl", "1")) is not None:
        found["good_bands"] = good
    values, unit = numbers("wavelength"), (shared | own[0]).get("wavelength_units", "")
    if values is None:
        imagery = [_lower(raster.tags(band + 1, ns="IMAGERY")) for band in bands]
        values, unit = _floats([tags.get("central_wavelength_um", "") for tags in imagery]), "um"
    if values is not None:
        return found | {"wavelengths": in_nanometres(values, unit), "unit": unit_of(unit)}
    descriptions = raster.descriptions
    return found | from_names([descriptions[band] for band in bands], len(bands))


def from_names(names: list[Any], count: int) -> dict[str, Any]:
    """The wavelengths in the names of bands, with their unit if the names give one."""
    if (values := from_band_names(names, count)) is None:
        return {}
    return {"wavelengths": values, "unit": unit_in_names(names)}


def _lower(tags: dict[str, str]) -> dict[str, str]:
    return {name.lower().replace(" ", "_"): text for name, text in tags.items()}


def _floats(texts: list[str]) -> np.ndarray | None:
    if all(re.fullmatch(r"\d+\.?\d*([eE][-+]?\d+)?", text.strip()) for text in texts):
        return np.array(texts, np.float64)
    return None
