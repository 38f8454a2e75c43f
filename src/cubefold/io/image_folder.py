"""A folder of images for each class; or, with no labels, a flat folder or a single image."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cubefold.arrays.blocks import require_memory
from cubefold.arrays.threads import thread_map
from cubefold.data.samples import Samples
from cubefold.errors import CubefoldError
from cubefold.io.class_names import number_classes
from cubefold.io.folders import files_in, refuse_split
from cubefold.io.formats import SUFFIXES, reading
from cubefold.messages import notice, warn

_IMAGE_SUFFIXES = (*SUFFIXES["image"], *SUFFIXES["tiff"])
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM")
# Pillow frees other threads only while it decodes, which is not long for a smaller image.
_THREADED_BYTES = 2**15


def read_image_folder(folder: Path) -> Samples:
    """Images of one size, as (n, height, width), or (n, height, width, 3) if any has colour."""
    if folder.is_file():
        return Samples(_read_image(folder)[None], ids=np.array([folder.name]), files=(folder,))
    found = list(files_in(folder, lambda name: name.lower().endswith(_IMAGE_SUFFIXES)))
    if not found:
        raise CubefoldError(
            f"{folder} is a folder with no images or spectra. Give a file, or a folder that has a "
            "folder of images or of spectrum files for each class."
        )
    classes = [name.partition("/")[0] if "/" in name else "" for name in found]
    refuse_split(folder, found)
    if any(classes) and not all(classes):
        notice(f"{folder}: left out {classes.count('')} images that are in no class's folder.")
        found = [name for name in found if "/" in name]
    files = [folder / name for name in found]
    labels, names = number_classes(filter(None, classes), folder)
    return Samples(
        _stack(folder, files),
        labels if labels.size else None,
        names,
        ids=np.array(found),
        files=(folder, *files),
    )


def _stack(folder: Path, files: list[Path]) -> np.ndarray:
    first = _read_image(files[0])
    require_memory(2 * len(files) * first.nbytes, f"Holding the images of {folder}", "Shrink them.")

    def read(file: Path) -> np.ndarray:
        image = _read_image(file)
        if image.shape[:2] != first.shape[:2]:
            raise CubefoldError(
                "{} is {}×{}, but {} is {}×{}. Resize or crop all images to one size.".format(
                    file, *image.shape[:2], files[0], *first.shape[:2]
                )
            )
        return image

    threads = None if first.nbytes > _THREADED_BYTES else 1
    images = [first, *thread_map(read, files[1:], threads, "Reading images")]
    if len(types := dict.fromkeys(image.dtype for image in images)) > 1:
        depths = ", ".join(dtype.name for dtype in types)
        warn(f"{folder}: the images differ in depth ({depths}), and were not rescaled.")
    if all(image.ndim == 2 for image in images):
        return np.array(images)
    shape = (*images[0].shape[:2], 3)
    return np.stack([np.broadcast_to(np.atleast_3d(image), shape) for image in images])


def _read_image(file: Path) -> np.ndarray:
    with reading(file, "a grey or colour image"), Image.open(file, formats=_FORMATS) as opened:
        pages = getattr(opened, "n_frames", 1) if opened.format != "MPO" else 1
        opened.load()  # a PNG may give its orientation after its pixels
        if opened.info or opened.format == "TIFF":
            ImageOps.exif_transpose(opened, in_place=True)
        has_one_channel = opened.mode in ("L", "F") or opened.mode.startswith("I")
        image = np.asarray(opened if has_one_channel else opened.convert("RGB"))
    if pages > 1:
        raise CubefoldError(f"{file} has {pages} pages, but a sample is one image. Remove it.")
    is_grey = image.ndim == 3 and all((image[..., 0] == image[..., c]).all() for c in (1, 2))
    return image[..., 0].copy() if is_grey else image
