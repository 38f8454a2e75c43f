"""Recover the flat colours that were painted, from under anti-aliased edges and JPEG's ringing.

Pictures are bytes of shape (rows, columns, channels), with one channel or four.
"""

import numpy as np

from cubefold.arrays.blocks import blocks

_MOST_PAINTS = 64
_MANY_SHADES = 24
# In pixels: how wide a blurred edge is, and how far its ringing reaches from a flat area.
_EDGE_WIDTH = 3
_RINGING = {False: 8, True: 12}
# Distances between colours: how far noise moves one, and how far apart two paints must be.
_NOISE = {False: 4, True: 14}
_APART = {False: 12, True: 44}


def distinct_colours(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours in use, and each pixel's index among them."""
    codes = _codes(picture)
    flat = codes.ravel()
    used = np.unique(flat[np.r_[True, flat[1:] != flat[:-1]]])
    return used.view(np.uint8).reshape(len(used), -1), np.searchsorted(used, codes)


def is_anti_aliased(picture: np.ndarray) -> bool:
    """Whether the colours that fill no area are mostly steps on the way between two others.

    Labelled points and thin lines fill no area either, but they stand out from both sides.
    """
    codes = _codes(picture)
    solid = np.unique(codes[_is_flat(codes)])
    rows, columns = np.nonzero(~np.isin(codes, solid))
    if not 0 < 2 * len(rows) < codes.size:
        return False
    here = picture[rows, columns].astype(np.float32)
    is_step, stands_out = np.zeros((2, len(rows)), bool)
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        before, after = (
            _shifted(picture, rows, columns, side * down, side * across).astype(np.float32)
            for side in (-1, 1)
        )
        excess = _distance_to_blend(here, before, after)
        stands_out |= excess > 3 * _APART[False]
        is_step |= (
            (excess <= _NOISE[False])
            & (_distance(before, after) > 3 * _APART[False])
            & (here != before).any(axis=1)
            & (here != after).any(axis=1)
        )
    # A brush leaves many shades; a class that happens to lie between two others is one.
    shades = np.unique(codes[rows[is_step], columns[is_step]]).size
    if shades >= _MANY_SHADES:
        return bool(is_step.mean() > 0.2)
    return bool(shades > 1 and (is_step & ~stands_out).mean() > 0.5)


def flatten_colours(picture: np.ndarray, lossy: bool) -> tuple[np.ndarray, np.ndarray] | None:
    """The painted colours, and each pixel's index among them; None if they cannot be told."""
    table, index = distinct_colours(picture)
    colours = table.astype(np.float32)
    flat = _is_flat(picture, _NOISE[True]).all(axis=2) if lossy else _is_flat(index)
    paints = _area_paints(colours, np.bincount(index[flat], minlength=len(table)), lossy)
    # Away from the painted areas, whatever is no blend of known paints is a thin stroke.
    on_paint = flat & (_distance(colours, paints[0]) > _APART[lossy])[index]
    loose = np.unique(index[~_spread(on_paint, _RINGING[lossy])])
    paints = _add_stroke_paints(paints, colours[loose], lossy)
    if len(paints) > _MOST_PAINTS:
        return None
    known = np.array(paints)
    nearest = np.concatenate(
        [
            _distance(colours[block, None], known).argmin(axis=1)
            for block in blocks(len(colours), known.nbytes)
        ]
    )
    miss = _distance(colours, known[nearest])[index]
    if (miss > 1.5 * _NOISE[True]).mean() > 0.5:
        return None
    chosen = nearest[index]
    _settle_edges(chosen, picture, known, np.ones_like(flat) if lossy else miss > 0)
    # Ringing is thin. Whole patches that are off, over much of what is painted, are a paint lost.
    patches = _spread(miss > 2 * _NOISE[True], 1, np.minimum) & _is_flat(chosen)
    if patches.sum() > 0.02 * np.count_nonzero(chosen):
        return None
    if lossy:  # JPEG moves even a flat colour a little, so these levels are taken as meant
        for level in (0, 128, 255):
            known[np.abs(known - level) <= 3] = level
        for level in (0, 255):
            known[(np.abs(known[:, :3] - level) <= 24).all(axis=1), :3] = level
    return known.astype(np.uint8), chosen


def _area_paints(colours: np.ndarray, areas: np.ndarray, lossy: bool) -> list[np.ndarray]:
    """The colours that fill an area, the largest first; black if none does."""
    paints: list[np.ndarray] = []
    areas = areas.copy()
    while areas.any() and len(paints) <= _MOST_PAINTS:
        paint = colours[areas.argmax()]
        alike = _distance(colours, paint) <= (_APART[True] if lossy else 0)
        # JPEG washes a narrow region out towards the background, in blocks of 8×8.
        washed = any(_distance_to_blend(paint, paints[0], old) <= _APART[True] for old in paints)
        if not (lossy and paints and areas[alike].sum() < (128 if washed else 16)):
            paints.append(paint)
        areas[alike] = 0
    return paints or [np.array([0, 0, 0, 255][: colours.shape[1]], np.float32)]


def _add_stroke_paints(
    paints: list[np.ndarray], loose: np.ndarray, lossy: bool
) -> list[np.ndarray]:
    """Add the colour that is farthest from the background, until the rest are blends with it."""
    background, paints, checked = paints[0], list(paints), 0
    while len(paints) <= _MOST_PAINTS:
        for paint in paints[checked:]:
            loose = loose[_distance_to_blend(loose, background, paint) > 2 * _APART[lossy]]
        if not len(loose):
            break
        checked = len(paints)
        paints.append(loose[_distance(loose, background).argmax()])
    return paints


def _settle_edges(
    chosen: np.ndarray, picture: np.ndarray, paints: np.ndarray, doubtful: np.ndarray
) -> None:
    """Where two areas meet, a pixel takes one of the two, though a third paint may be nearer."""
    inner = _is_flat(chosen)
    sure = np.where(inner, chosen, -1)
    rows, columns = np.nonzero(doubtful & ~inner)
    beside = np.zeros((len(rows), len(paints) + 1), bool)
    reach = range(-_EDGE_WIDTH, _EDGE_WIDTH + 1)
    for down in reach:
        for across in reach:
            beside[np.arange(len(rows)), _shifted(sure, rows, columns, down, across)] = True
    beside = beside[:, :-1]
    distances = _distance(picture[rows, columns, None].astype(np.float32), paints)
    between = beside.sum(axis=1) > 1
    best = np.where(beside, distances, np.inf).argmin(axis=1)
    chosen[rows[between], columns[between]] = best[between]


def _codes(picture: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(picture).view(f"u{picture.shape[2]}")[:, :, 0]


def _is_flat(image: np.ndarray, tolerance: int = 0) -> np.ndarray:
    """Where the 3×3 pixels around one differ by at most ``tolerance``."""
    return _spread(image, 1) - _spread(image, 1, np.minimum) <= tolerance


def _spread(image: np.ndarray, radius: int, pick: np.ufunc = np.maximum) -> np.ndarray:
    """The largest value within ``radius`` rows and columns."""
    for _ in range(2 * radius):
        wider = image.copy(order="K")
        pick(wider[1:], image[:-1], out=wider[1:])
        pick(wider[:-1], image[1:], out=wider[:-1])
        image = wider.swapaxes(0, 1)
    return image


def _shifted(
    image: np.ndarray, rows: np.ndarray, columns: np.ndarray, down: int, across: int
) -> np.ndarray:
    height, width = image.shape[:2]
    return image[(rows + down).clip(0, height - 1), (columns + across).clip(0, width - 1)]


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first - second, axis=-1)


def _distance_to_blend(colours: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """How far colours lie from the nearest mixture of two others."""
    span = end - start
    share = ((colours - start) * span).sum(axis=-1) / np.maximum((span * span).sum(axis=-1), 1)
    return _distance(colours, start + share.clip(0, 1)[..., None] * span)
