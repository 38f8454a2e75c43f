"""What QuPath adds to GeoJSON: objects within objects, and classes with colours."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cubefold.data.labels import Colour

OWN_FIELDS = {"objecttype", "object type", "islocked"}
"""Fields that show a file to be QuPath's, whose coordinates are pixels."""


def with_descendants(features: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """Each feature, then those nested in it. The root of a hierarchy is no shape."""
    for feature in features:
        properties = feature.get("properties") or {}
        if properties.get("objectType") != "root":
            yield feature
        for key in ("childObjects", "children"):
            if isinstance(nested := properties.get(key), list):
                yield from with_descendants(each for each in nested if isinstance(each, dict))


def classification(stated: Any) -> tuple[Any, Colour | None]:
    """The name and the colour in a ``classification`` field."""
    if isinstance(stated, str) and stated.startswith("{"):  # as GDAL passes an object on
        stated = json.loads(stated)
    if not isinstance(stated, dict):
        return stated, None
    name = stated.get("name") or ": ".join(stated.get("names", ()))
    colour = stated.get("color", stated.get("colorRGB"))
    if isinstance(colour, int):
        colour = list((colour & 0xFFFFFF).to_bytes(3))
    if not isinstance(colour, list) or len(colour) < 3:
        return name, None
    red, green, blue = bytes(colour[:3])
    return name, (red, green, blue)


def is_ignored(name: str) -> bool:
    return name.endswith("*")


def is_frame(name: str) -> bool:
    """``Region*`` only frames other work, where the other ignored classes cut holes in it."""
    return name == "Region*"
