"""Tell a product by its names or its header. Every opening asks, so this imports little."""

import re
from pathlib import Path

from cubefold.errors import CubefoldError
from cubefold.io import envi_files
from cubefold.io.formats import first_bytes

ENMAP_FILE = re.compile(
    r"(?P<product>.+)-(METADATA\.XML|SPECTRAL_IMAGE(_(?P<detector>VNIR|SWIR))?(_COG)?"
    r"\.(TIFF?|GEOTIFF|BSQ|BIL|BIP|JP2|JPEG2000|HDR))",
    re.IGNORECASE,
)
BAND_FILE = re.compile(
    r"(?P<scene>|.*?[-_. ])((?P<letter>B|band[-_ ]?)0*(?P<band>\d+A?)|(?P<nm>\d+(\.\d+)?)[_ ]?nm)"
    r"(_VCID_\d)?(_(?P<metres>\d0)m)?\.(?P<suffix>tiff?|jp2|img|png)",
    re.IGNORECASE,
)
_SENTINEL_FOLDERS = ("R?0m/*", "GRANULE/*/IMG_DATA/*", "GRANULE/*/IMG_DATA/R?0m/*")


def has_esri_header(path: Path) -> bool:
    try:
        header = path if path.suffix.lower() == ".hdr" else envi_files.find_header(path)
    except CubefoldError:
        return False
    return bool(re.search(rb"(?im)^\s*nrows[ \t]+\d", first_bytes(header, 2048)))


def enmap_metadata(path: Path) -> Path | None:
    """The metadata of the EnMAP product that this file belongs to, or that this folder is."""
    if path.is_dir():
        found = list(path.glob("ENMAP*-METADATA.[Xx][Mm][Ll]"))
        return found[0] if len(found) == 1 else None
    if not (match := ENMAP_FILE.fullmatch(path.name)) or not path.name.startswith("ENMAP"):
        return None
    beside = (path.with_name(f"{match['product']}-METADATA.{end}") for end in ("XML", "xml"))
    return next(filter(Path.is_file, beside), None)


def band_files(folder: Path) -> dict[Path, re.Match[str]]:
    """The files that are named as bands, if there are several. Else it may be a set of samples."""
    files = [file for pattern in ("*", *_SENTINEL_FOLDERS) for file in folder.glob(pattern)]
    matches = {file: BAND_FILE.fullmatch(file.name) for file in files if file.name[0] != "."}
    found = {file: match for file, match in matches.items() if match and file.is_file()}
    # A photograph or a well of a plate may be called B2 too.
    is_plate = any(re.search(r"(^|[-_. ])A\d\d?\.\w+$", file.name, re.IGNORECASE) for file in files)
    found = {
        file: match
        for file, match in found.items()
        if match["letter"] not in ("B", "b") or not (is_plate or match["suffix"].lower() == "png")
    }
    return found if len({match["band"] or match["nm"] for match in found.values()}) > 1 else {}
