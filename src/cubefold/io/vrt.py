"""The files that a raster refers to. GDAL would follow any reference, even to a server."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from cubefold.errors import CubefoldError
from cubefold.io.formats import first_bytes, reading
from cubefold.io.gdal import open_raster

_REMOTE = re.compile(r"\w://|/vsi[a-z0-9_]+[/?]", re.IGNORECASE)
_SUBDATASET = re.compile(r'(?:NETCDF|HDF5):"+([^"]+)"+:[^"]*', re.IGNORECASE)
_SOURCES = ("sourcefilename", "sourcedataset")


def local_sources(path: Path, seen: dict[Path, int] | None = None) -> dict[Path, int]:
    """A raster and all that it refers to, each with the rows of a block. All must be local."""
    seen = {} if seen is None else seen
    seen[path] = 1
    if _is_vrt(path):
        for source, is_raster in _references(path):
            if is_raster and source not in seen:
                local_sources(source, seen)
            seen.setdefault(source, 1)
    for side in (path.with_name(path.name + end) for end in (".ovr", ".OVR", ".msk", ".MSK")):
        if side.is_file() and side not in seen:
            local_sources(side, seen)
    with open_raster(path, None) as raster:
        seen[path] = max((rows for rows, _ in raster.block_shapes), default=1)
        named = [Path(name).resolve() for name in raster.files if Path(name).is_file()]
    for other in named:
        if other != path.resolve() and other not in seen and _is_vrt(other):
            local_sources(other, seen)
    return seen


def _is_vrt(path: Path) -> bool:
    return b"<VRTDataset" in first_bytes(path, 1024)


def _references(path: Path) -> Iterator[tuple[Path, bool]]:
    """Each file that a VRT names, and whether GDAL opens it as a raster."""
    with reading(path, "VRT"):
        root = ElementTree.parse(path).getroot()
    for parent in root.iter():
        is_raw = _attributes(parent).get("subclass", "").lower() == "vrtrawrasterband"
        for element in parent:
            tag, text = element.tag.rpartition("}")[2].lower(), (element.text or "").strip()
            attributes = _attributes(element)
            # GDAL takes an attribute in place of an element.
            if (
                name := text
                if tag in _SOURCES
                else next(filter(None, map(attributes.get, _SOURCES)), "")
            ):
                part = _SUBDATASET.fullmatch(name)
                name = part[1] if part else name
                _refuse_remote(path, name)
                is_relative = attributes.get("relativetovrt", "0") != "0"
                source = path.resolve().parent / name if is_relative else Path(name)
                if not source.is_file():
                    raise CubefoldError(
                        f"{path} refers to {name[:200]}, which is not a file here. Put the file "
                        "there, or build the VRT again."
                    )
                yield source.resolve(), not (is_raw or part)
            elif not _is_remark(tag, text, attributes):
                _refuse_remote(path, " ".join([text, *attributes.values()]))


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {key.lower(): value for key, value in element.attrib.items()}


def _is_remark(tag: str, text: str, attributes: dict[str, str]) -> bool:
    """Metadata and WKT may cite an address, which is never opened."""
    if tag == "mdi":
        return not attributes.get("key", "").upper().endswith(("_DATASET", "_FILE"))
    return tag == "description" or (tag.endswith("srs") and bool(re.match(r"\w+\[", text)))


def _refuse_remote(path: Path, text: str) -> None:
    if _REMOTE.search(text):
        raise CubefoldError(
            f"{path} refers to {text.strip()[:200]}, and cubefold reads only plain local files. "
            "Download or unpack it, and build the VRT from the copy."
        )
