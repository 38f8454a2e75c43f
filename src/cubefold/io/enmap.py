"""EnMAP: an image in a common format, whose bands are described in an XML file beside it."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.axes import UserAxes
from cubefold.io.formats import reading, recognise
from cubefold.io.product_names import ENMAP_FILE, enmap_metadata
from cubefold.messages import notice

_TAGS = ("wavelengthCenterOfBand", "GainOfBand", "OffsetOfBand")
_MEAN_OF_NOTHING = "-1000000"


def read_cube(path: Path, user: UserAxes | None = None) -> Scene:
    """Open the product's folder, its metadata or its spectral image."""
    metadata = enmap_metadata(path) or path
    image = _image(metadata) if path.is_dir() or path.suffix.lower() == ".xml" else path
    scene = recognise(image, tests=False).read("cube", image, user=user)
    with reading(metadata, "EnMAP metadata"):
        root = ElementTree.parse(metadata).getroot()
        bands = root.findall(".//bandCharacterisation/bandID")
        table = np.array([[float(band.findtext(tag, "")) for tag in _TAGS] for band in bands])
    means = [mean.text for mean in root.findall(".//bandStatistics/bandID/mean")]
    good = np.array(means) != _MEAN_OF_NOTHING if len(means) == len(bands) else np.ones(len(bands))
    # Level 1B has an image for each detector, and lists the bands of VNIR before those of SWIR.
    count, name = scene.source.shape[2], image.name.upper()
    own = (
        slice(count) if "_VNIR" in name else slice(-count, None) if "_SWIR" in name else slice(None)
    )
    if len(table[own]) != count:
        raise CubefoldError(
            f"{image} has {count} bands, but {metadata.name} describes {len(table)}. "
            "Use the image as it was delivered, or rename it."
        )
    wavelengths, gain, offset = table[own].T
    notice(f"{path}: read as EnMAP, with the wavelengths, gains and offsets of its metadata.")
    return scene.restated(
        wavelengths=wavelengths,
        unit="nm",
        gain=gain,
        offset=offset,
        good_bands=scene.good_bands & (good[own] != 0),
        files=tuple(dict.fromkeys([path, *scene.files, metadata])),
    )


def _image(metadata: Path) -> Path:
    start = metadata.name[: -len("METADATA.XML")] + "SPECTRAL_IMAGE"
    images = [
        file
        for file in sorted(metadata.parent.iterdir())
        if file.name.startswith(start)
        and ENMAP_FILE.fullmatch(file.name)
        and file.suffix.lower() != ".hdr"
    ]
    if not images:
        raise CubefoldError(f"There is no SPECTRAL_IMAGE beside {metadata}. Put it there.")
    if len(images) > 1:
        names = " and ".join("…" + file.name[len(start) - 15 :] for file in images)
        raise CubefoldError(f"{metadata} describes {names}. Open the image that you mean.")
    return images[0]
