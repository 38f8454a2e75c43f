"""What the pixels of an image mean as labels: numbers, greys, a palette's entries or colours."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.data.labels import Colour, Labels
from cubefold.errors import CubefoldError
from cubefold.io.antialiasing import distinct_colours, flatten_colours, is_anti_aliased
from cubefold.io.formats import reading
from cubefold.io.legend import LEGEND_KEY, parse_legend
from cubefold.messages import warn

MAX_COLOURS = 255
BLACK, WHITE, CLEAR = (0, 0, 0, 255), (255, 255, 255, 255), (0, 0, 0, 0)

# No one paints in a grey darker than this; such values are class numbers.
_DARKEST_PAINT = 32
# More classes than this, shading into each other, may be the edges of a few.
_MANY_CLASSES = 16


@dataclass(frozen=True)
class Mask:
    """Labels as one file gives them, with what is needed to match them to another file's.

    Attributes
    ----------
    how : how the file was understood, in words; empty if there was nothing to interpret
    by_colour : whether a class that has no name is known by its colour, not by its value
    numbered : whether the file itself states the values
    greys : the level that each value was painted in, for a mask in shades of grey
    lossy : whether the colours are only close to those that were painted
    """

    labels: Labels
    how: str = ""
    by_colour: bool = False
    numbered: bool = True
    greys: dict[int, int] = field(default_factory=dict)
    lossy: bool = False


def colour_order(colour: Colour) -> tuple[int, ...]:
    """Colours are numbered by rising blue, then green, then red: red, green, yellow, blue."""
    return colour[::-1]


def from_image(path: Path, exact: bool = False) -> Mask:
    from PIL import Image, ImageOps

    formats = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM")
    with reading(path, "an image"), Image.open(path, formats=formats) as file:
        require_memory(file.width * file.height * 16, f"Reading {path}", "Use a smaller region.")
        is_lossy_webp = file.format == "WEBP" and b"VP8L" not in path.read_bytes()
        lossy = is_lossy_webp or file.format in ("JPEG", "MPO")
        image = ImageOps.exif_transpose(file)
        if LEGEND_KEY in image.info and len(image.getbands()) == 1:
            legend = parse_legend(image.info[LEGEND_KEY])
            return Mask(Labels(np.array(image), *legend, files=(path,)))
        if image.mode == "P":
            image.apply_transparency()
            table = np.reshape(image.getpalette("RGBA") or (), (-1, 4))
            return from_palette(np.array(image), table, path, zero_is_blank=exact)
        if len(image.getbands()) == 1:
            greys = np.array(image.convert("L") if image.mode == "1" else image)
            return from_greys(
                np.where(greys == image.info.get("transparency"), 0, greys), path, lossy, exact
            )
        return from_picture(np.array(image.convert("RGBA")), path, lossy, exact)


def from_codes(labels: Labels, painted: bool = False) -> Mask:
    """Class numbers as they are, but for a white background."""
    counts, values = labels.counts(), labels.values
    is_white = values.dtype == np.uint8 and 255 in counts and len(counts) > 1
    if is_white and values.all() and 2 * counts[255] > values.size:
        return Mask(labels.where(values != 255), "class numbers, on a white background")
    if not painted:
        _warn_of_255(labels)
    return Mask(labels, "class numbers")


def from_greys(greys: np.ndarray, path: Path, lossy: bool = False, exact: bool = False) -> Mask:
    """A grey level is a class number, except that a lone white is class 1.

    ``exact`` levels, here and below, are codes that were never painted, so no edge is repaired.
    """
    labels = Labels(greys, files=(path,))
    brightest = int(labels.values.max())
    if lossy and 0 < brightest < 2 * _DARKEST_PAINT:
        raise CubefoldError(
            f"{path} is a JPEG with no level above {brightest}, and JPEG does not keep class "
            "numbers. Save the mask again as PNG."
        )
    if greys.dtype == np.uint8 and brightest >= _DARKEST_PAINT:
        picture = greys[:, :, None]
        if _needs_repair(picture, path, lossy, exact):
            levels, index = _flatten(picture, path, lossy)
            labels = Labels(levels[index, 0], files=(path,))
    if labels.classes.tolist() in ([255], [65535]):
        how = "black and white, with white as class 1"
        return Mask(Labels(labels.values > 0, files=(path,)), how, greys={1: 255}, lossy=lossy)
    painted = greys.dtype == np.uint8 and min(labels.counts(), default=0) >= _DARKEST_PAINT
    mask = from_codes(labels, painted)
    shades = {int(level): int(level) for level in mask.labels.classes} if painted else {}
    return Mask(mask.labels, f"grey levels as {mask.how}", greys=shades, lossy=lossy)


def from_palette(
    index: np.ndarray, table: np.ndarray, path: Path, zero_is_blank: bool = False
) -> Mask:
    """An entry's index is its class, unless an editor has merely listed a picture's colours."""
    counts = np.bincount(index.ravel())
    used = np.flatnonzero(counts).tolist()
    table = np.vstack([table, np.tile(BLACK, (max(0, len(counts) - len(table)), 1))]).astype("u1")
    shown = {entry: tuple(table[entry].tolist()) if table[entry, 3] else CLEAR for entry in used}
    plain = set(shown.values()) <= {BLACK, WHITE}
    if all(shown[entry][:3] == (entry,) * 3 for entry in used) or (plain and set(used) <= {0, 255}):
        # ImageJ shows 255 as black, and still means the object.
        return from_greys(index, path, exact=True)
    blank = [entry for entry in used if shown[entry] == CLEAR]
    if shown[int(counts.argmax())] in (BLACK, WHITE):
        blank.append(int(counts.argmax()))
    misplaced = any(blank) and shown.get(0) not in (None, BLACK, WHITE, CLEAR)
    two_tone = plain and len(used) <= 2 and used[-1] <= 1
    if not zero_is_blank and (misplaced or two_tone):
        return from_picture(table[index], path, exact=True)
    _warn_of_shades(table[index], path)
    colours = {entry: _rgb(shown[entry]) for entry in used if entry and shown[entry] != CLEAR}
    values = np.where(np.isin(index, list(colours)), index, 0)
    distinct = len(set(colours.values())) == len(colours)
    labels = Labels(values, colours=colours, files=(path,))
    _warn_of_255(labels)
    return Mask(labels, "palette indices as class numbers", by_colour=distinct)


def from_picture(picture: np.ndarray, path: Path, lossy: bool = False, exact: bool = False) -> Mask:
    """Each colour of an RGB or RGBA picture is a class, on a black, white or clear background."""
    opaque = np.ones(picture.shape[:2], bool)
    if picture.shape[2] == 4:
        # A brush may be translucent all over, so its edge is at half of its own opacity.
        opaque = picture[:, :, 3] > picture[:, :, 3].max() // 2
    red, green, blue = (picture[:, :, channel].astype(np.int16) for channel in range(3))
    tint = max(np.abs(red - green).max(), np.abs(red - blue).max())
    is_grey = tint <= (12 if lossy else 0)
    if is_grey and (opaque.all() or picture[opaque, 0].all()):
        return from_greys(picture[:, :, 0] * opaque, path, lossy, exact)
    picture = np.dstack([picture[:, :, :3], np.full(opaque.shape, 255, np.uint8)])
    picture *= opaque[:, :, None]
    if _needs_repair(picture, path, lossy, exact):
        table, index = _flatten(picture, path, lossy)
    else:
        table, index = distinct_colours(picture)
    if len(table) > MAX_COLOURS:
        raise _not_a_mask(path)
    shown = [tuple(colour) for colour in table.tolist()]
    areas = dict(zip(shown, np.bincount(index.ravel(), minlength=len(shown)), strict=True))
    blanks = [colour for colour in (BLACK, WHITE, CLEAR) if areas.get(colour)]
    background = max(blanks, key=areas.__getitem__, default=None)
    if CLEAR in areas and len(areas) == 2:
        background = CLEAR
    paints = sorted(
        (_rgb(c) for c in shown if areas[c] and c not in (background, CLEAR)), key=colour_order
    )
    value_of = {(*paint, 255): value for value, paint in enumerate(paints, start=1)}
    values = np.array([value_of.get(colour, 0) for colour in shown], np.uint8)[index]
    behind = {BLACK: "a black", WHITE: "a white", CLEAR: "a transparent", None: "no"}[background]
    labels = Labels(values, colours=dict(enumerate(paints, start=1)), files=(path,))
    return Mask(labels, f"colours on {behind} background", True, numbered=False, lossy=lossy)


def _warn_of_255(labels: Labels) -> None:
    """Far above the other classes, 255 is often the mark of borders or of no data."""
    classes = labels.classes
    if len(classes) > 1 and classes[-1] == 255 and classes[-2] < 200:
        warn(
            f"{labels.name}: 255 was taken as a class. If it marks pixels to ignore, set them to 0."
        )


def _needs_repair(picture: np.ndarray, path: Path, lossy: bool, exact: bool) -> bool:
    if exact and not lossy:
        _warn_of_shades(picture, path)
    return lossy or (not exact and is_anti_aliased(picture))


def _warn_of_shades(picture: np.ndarray, path: Path) -> None:
    if len(distinct_colours(picture)[0]) > _MANY_CLASSES + 1 and is_anti_aliased(picture):
        warn(
            f"{path}: each of its shades was taken as a class. If they are anti-aliased edges, "
            "save it as a plain RGB image, in which those are repaired."
        )


def _flatten(picture: np.ndarray, path: Path, lossy: bool) -> tuple[np.ndarray, np.ndarray]:
    flat = flatten_colours(picture, lossy)
    if flat is None:
        raise _not_a_mask(path)
    cause = (
        "JPEG compression has blurred its colours"
        if lossy
        else "its edges are smoothed (anti-aliased)"
    )
    warn(f"{path}: {cause}, so each pixel took the nearest painted colour. Check the counts.")
    return flat


def _not_a_mask(path: Path) -> CubefoldError:
    return CubefoldError(
        f"{path} is a photograph, or its colours are too many or too blurred to tell apart. "
        "Save the painted layer alone, as PNG."
    )


def _rgb(colour: tuple[int, ...]) -> Colour:
    return colour[0], colour[1], colour[2]
