"""Which pixels a tool covers. A point is (x, y), and a pixel's centre is at half a unit."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from cubefold.app.pictures import Pictures
from cubefold.arrays.order import evenly
from cubefold.spatial.tiles import Window

FILL_REACH = 128
"""A fill goes no farther from the click, which bounds the harm of one that leaks."""

DABS, DAB = 6, 5
"""A cluster is labelled in so many places, by squares of this side."""


class Region(NamedTuple):
    box: Window
    inside: np.ndarray


def box_around(points: np.ndarray, margin: float, size: tuple[int, ...]) -> Window:
    (left, top), (right, bottom) = (
        np.floor(ends).clip(0, size[::-1]).astype(int).tolist()
        for ends in (points.min(axis=0) - margin, points.max(axis=0) + margin + 1)
    )
    return slice(top, bottom), slice(left, right)


def stroke(points: np.ndarray, width: float, size: tuple[int, int]) -> Region:
    """The pixels whose centres a round brush passes over."""
    radius = max(width / 2, 0.5)
    box = box_around(points, radius, size)
    inside = np.zeros([span.stop - span.start for span in box], bool)
    points = points - (box[1].start, box[0].start)
    for start, end in pairwise([points[0], *points]):
        # In short pieces, since the box around a long diagonal is mostly empty.
        pieces = np.linspace(start, end, 2 + int(np.hypot(*(end - start)) / (32 + width)))
        for first, last in pairwise(pieces):
            near, along = box_around(np.array([first, last]), radius, inside.shape), last - first
            rows, columns = np.ogrid[near]
            x, y = columns + 0.5 - first[0], rows + 0.5 - first[1]
            share = np.clip((x * along[0] + y * along[1]) / max(along @ along, 1e-9), 0, 1)
            inside[near] |= np.hypot(x - share * along[0], y - share * along[1]) <= radius
    # The finest brush, on the corner of a pixel, reaches no centre.
    columns, rows = np.floor(points).astype(int).T
    on = (rows >= 0) & (rows < inside.shape[0]) & (columns >= 0) & (columns < inside.shape[1])
    inside[rows[on], columns[on]] = True
    return Region(box, inside)


def polygon(points: np.ndarray, size: tuple[int, int]) -> Region:
    rows, columns = box = box_around(points, 0, size)
    image = Image.new("1", (columns.stop - columns.start, rows.stop - rows.start))
    corners = np.floor(points - (columns.start, rows.start))
    ImageDraw.Draw(image).polygon(corners.ravel().tolist(), fill=1)
    return Region(box, np.array(image, bool).reshape(image.height, image.width))


def like_spectra(pictures: Pictures, point: np.ndarray, tolerance: float) -> Region:
    """The joined pixels that are as like the one clicked as this share of the scene's spread."""
    from scipy import ndimage

    box = box_around(point[None], FILL_REACH, pictures.scene.size)
    signal = pictures.read(box, 1, pictures.signal)
    seed = int(point[1]) - box[0].start, int(point[0]) - box[1].start
    present = np.isfinite(signal[..., 0])
    signal = ndimage.uniform_filter(np.nan_to_num(signal - signal[seed]), (3, 3, 1))
    spread = np.linalg.norm(pictures.signal(pictures.sample).std(axis=0))
    is_like = present & (np.linalg.norm(signal - signal[seed], axis=2) <= tolerance * spread)
    fields = ndimage.label(is_like)[0]
    return Region(box, is_like & (fields == fields[seed]) & present[seed])


def cluster_dabs(clusters: np.ndarray, cluster: int, box: Window) -> Region:
    """A few places well inside a cluster. All of it would teach the clustering's mistakes too."""
    from scipy import ndimage

    members = clusters[box] == cluster
    core = ndimage.minimum_filter(members, DAB, mode="constant")
    places = np.flatnonzero(core if core.any() else members)
    seeds = np.zeros_like(members)
    seeds.flat[places[evenly(len(places), DABS)]] = True
    return Region(box, ndimage.maximum_filter(seeds, DAB) & members)
