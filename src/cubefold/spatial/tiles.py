"""Run a scene through stages tile by tile, so that it is never held whole."""

import math
from collections.abc import Callable, Sequence
from itertools import product, takewhile

import numpy as np
from numpy.typing import DTypeLike

from cubefold.arrays.blocks import BATCH_BYTES, CACHE_BYTES, blocks, require_memory
from cubefold.arrays.device import check_device, to_device
from cubefold.arrays.threads import thread_map
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.stages.protocol import Stage

Window = tuple[slice, slice]

TILE_BYTES = 2 * 2**20
"""The size to aim for in a tile's features."""

READ_BYTES = 4 * TILE_BYTES
"""How much to read at once. The stages' few copies of a tile then fit in the memory that reading
has freed; larger tiles spend a third of their time on page faults."""


def apply_stages(stages: Sequence[Stage], values: np.ndarray, device: str = "cpu") -> np.ndarray:
    for stage in stages:
        values = stage(
            to_device(values, device if getattr(stage, "takes_any_device", 0) else "cpu")
        )
    return to_device(values, "cpu")


def count_features(stages: Sequence[Stage], n_bands: int) -> int:
    return apply_stages(stages, np.ones((1, 1, n_bands))).shape[-1]


def widened(window: Window, margin: int, size: tuple[int, ...]) -> Window:
    """The window with a margin on every side, as far as an image of this size reaches."""
    rows, columns = (
        slice(max(0, span.start - margin), min(end, span.stop + margin))
        for span, end in zip(window, size, strict=True)
    )
    return rows, columns


def relative_to(window: Window, outer: Window) -> Window:
    """Where a window lies in an array that holds the outer one."""
    rows, columns = (
        slice(span.start - around.start, span.stop - around.start)
        for span, around in zip(window, outer, strict=True)
    )
    return rows, columns


def for_each_tile(
    scene: Scene,
    stages: Sequence[Stage],
    use: Callable[[Window, np.ndarray], None],
    *,
    within: np.ndarray | None = None,
    part: Window = (slice(None), slice(None)),
    dtype: DTypeLike | None = None,
    n_jobs: int | None = None,
    device: str = "cpu",
    description: str = "",
) -> None:
    """Call ``use`` with the window and the features of each tile, from several threads.

    Each tile is computed with a halo of its neighbours, so the features are those of the whole
    scene. With a boolean mask ``within``, only the box around each tile's part of it is done.
    With ``part``, only that window of the scene is.
    """
    check_device(device)
    halo = sum(stage.halo for stage in stages)
    pointwise = list(takewhile(lambda stage: stage.halo == 0, stages))
    bands, dtype = scene.shape[2], np.dtype(dtype or scene.dtype)
    depth = max(count_features(pointwise, bands), count_features(stages, bands))

    def run(window: Window) -> None:
        outer = widened(window, halo, scene.size)
        image = _read_through(scene, outer, pointwise, dtype, device)
        features = apply_stages(stages[len(pointwise) :], image, device)
        use(window, features[relative_to(window, outer)])

    tile_bytes = TILE_BYTES if stages else READ_BYTES
    rows, columns = (range(size)[span] for size, span in zip(scene.size, part, strict=True))
    tiles = _plan_tiles(rows, columns, tile_bytes // (depth * dtype.itemsize), halo)
    if within is not None:
        tiles = [_box_around(within, tile) for tile in tiles if within[tile].any()]
    thread_map(run, tiles, n_jobs, description)


def features_at(
    pixels: Pixels, stages: Sequence[Stage], dtype: DTypeLike = np.float64
) -> np.ndarray:
    """The features of some pixels, of shape (n, features). Those with no data get NaN."""
    bands, dtype = pixels.shape[1], np.dtype(dtype)
    depth = count_features(stages, bands)
    require_memory(
        len(pixels) * depth * dtype.itemsize,
        f"Holding the features of {len(pixels):,} pixels",
        "Use fewer pixels at a time, or map the scene with a model from cubefold.fit.",
    )
    features = np.empty((len(pixels), depth), dtype)
    if not any(stage.halo for stage in stages):
        for block in blocks(len(pixels), bands * dtype.itemsize, 4 * CACHE_BYTES):
            features[block] = apply_stages(stages, np.asarray(pixels[block], dtype))
    else:
        for scene, members in pixels.by_scene():
            features[members] = _pick_from_tiles(scene, pixels[members], stages, depth, dtype)
    features[np.isinf(features)] = np.nan
    return features


def _pick_from_tiles(
    scene: Scene, pixels: Pixels, stages: Sequence[Stage], depth: int, dtype: np.dtype
) -> np.ndarray:
    flat = pixels.rows.astype(np.int64) * scene.shape[1] + pixels.columns
    distinct, inverse = np.unique(flat, return_inverse=True)
    wanted = np.zeros(scene.shape[:2], bool)
    wanted.flat[distinct] = True
    features = np.empty((len(distinct), depth), dtype)

    def pick(window: Window, tile: np.ndarray) -> None:
        rows, columns = np.nonzero(wanted[window])
        here = (rows + window[0].start) * scene.shape[1] + columns + window[1].start
        features[np.searchsorted(distinct, here)] = tile[rows, columns]

    for_each_tile(scene, stages, pick, within=wanted, dtype=dtype, description="Projecting")
    return features[inverse]


def _plan_tiles(rows: range, columns: range, pixels: int, halo: int) -> list[Window]:
    """Strips of whole rows, which files store together, unless the halo would dominate them."""
    least_side = max(1, 16 * halo)
    height = max(least_side, pixels // len(columns))
    width = max(least_side, 4 * pixels // height)
    return list(product(even_spans(rows, height), even_spans(columns, width)))


def even_spans(whole: range, at_most: int) -> list[slice]:
    step = math.ceil(len(whole) / math.ceil(len(whole) / at_most))
    return [slice(start, min(start + step, whole.stop)) for start in whole[::step]]


def _box_around(mask: np.ndarray, tile: Window) -> Window:
    rows, columns = (
        np.flatnonzero(mask[tile].any(axis=1 - axis)) + tile[axis].start for axis in (0, 1)
    )
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def _read_through(
    scene: Scene, window: Window, pointwise: Sequence[Stage], dtype: np.dtype, device: str
) -> np.ndarray:
    """Read a few lines at a time and project them at once, so that all the bands are never held."""
    strides = getattr(scene.source, "strides", (1, 0))
    # MATLAB stores columns together. BLAS needs a line to be what the file stores together.
    axis = 1 if abs(strides[0]) < abs(strides[1]) else 0
    lines, across = window[axis], window[1 - axis]
    line_bytes = (across.stop - across.start) * scene.shape[2] * dtype.itemsize
    parts, budget = [], READ_BYTES if device == "cpu" else BATCH_BYTES
    for block in blocks(lines.stop - lines.start, line_bytes, budget):
        some = slice(lines.start + block.start, lines.start + block.stop)
        values = scene.read(across, some).swapaxes(0, 1) if axis else scene.read(some, across)
        parts.append(apply_stages(pointwise, values.astype(dtype, copy=False), device))
        del values  # so that the next lines take the same memory, with no new page faults
    return (parts[0] if len(parts) == 1 else np.concatenate(parts)).swapaxes(0, axis)
