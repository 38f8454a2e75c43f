"""The wavelengths in OME-XML."""

from typing import Any
from xml.etree import ElementTree

import numpy as np

from cubefold.io.raster_tags import from_names
from cubefold.io.wavelengths import in_nanometres, unit_of


def ome_wavelengths(text: str, count: int) -> dict[str, Any]:
    """From a lambda stack's annotation, what the channels emit or excite with, or their names."""
    root = ElementTree.fromstring(text)
    for axis in root.iterfind(".//{*}Modulo/*[@Type='lambda']"):
        values = [float(label.text or "") for label in axis.iterfind("{*}Label")]
        if not values and {"Start", "End"} <= axis.attrib.keys():
            start, end, step = (float(axis.get(key, 1)) for key in ("Start", "End", "Step"))
            fits = abs(start + step * (count - 1) - end) < abs(step)
            values = (start + step * np.arange(count * fits)).tolist()
        if len(values) == count and (unit := unit_of(axis.get("Unit", ""))):
            return {"wavelengths": in_nanometres(values, axis.get("Unit", "")), "unit": unit}
    channels = next(root.iterfind(".//{*}Pixels"), root).findall("{*}Channel")
    for key in ("EmissionWavelength", "ExcitationWavelength"):
        values = [
            in_nanometres(float(channel.attrib[key]), channel.get(f"{key}Unit", "nm"))[0]
            for channel in channels
            if key in channel.attrib
        ]
        if len(set(values)) == len(values) == count:
            return {"wavelengths": np.array(values), "unit": "nm"}
    return from_names([channel.get("Name") for channel in channels], count)
