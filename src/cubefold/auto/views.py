"""What ``auto`` looks at: in a scene, in a table, and along the edges of the labelled scene."""

from typing import Any

import numpy as np

from cubefold.auto.components import COMPONENTS, Components
from cubefold.auto.members import Recipe
from cubefold.stages.ensemble import View
from cubefold.stages.filter_bank import FilterBank
from cubefold.stages.protocol import have_data

WINDOW = 37
"""The side of the surroundings that the filter bank looks at."""

WIDTHS = (8, 32)
"""The widths of smoothing along edges, in usual steps between neighbours."""

WEIGHTS = {
    "discriminant": 0.3,
    "kernel": 1.5,
    "table kernel": 0.7,
    "texture discriminant": 0.3,
    "texture kernel": 1.5,
    "smoothed kernel": 0.3,
    "smoothed nearest": 0.3,
    "paths": 0.25,
}
"""The weight of each kind of score, before held-out labels have their say."""

LEAST_BANDS = 16
"""Fewer are no curve, and have no derivatives."""


def filter_bank(components: Components, window: int) -> FilterBank:
    scale, inner = window / WINDOW, (window - 2) / (WINDOW - 2)  # a step reaches one pixel on
    steps = np.abs(components.steps @ components.principal[:3].T)
    usual = np.median(steps, axis=0) if len(steps) else np.ones(steps.shape[1])
    return FilterBank(
        min(6, len(components.principal)),
        (scale, 3 * scale, 7 * scale),
        (1.5 * inner, 4 * inner),
        np.maximum(usual, 1e-4),
    )


def of_pixels(components: Components, count: int, nearby: tuple[np.ndarray, ...]) -> list[Recipe]:
    """For features that are ``count`` principal components, and then perhaps the filter bank's.

    ``nearby`` holds the features of some pixels, and of others a few pixels from them.
    """
    black = -components.principal[:count] @ components.centre
    recipes = []
    for view in (View("spectra", 0, count), View("shapes", 0, count, origin=black)):
        recipes += [
            _discriminant(view, WEIGHTS["discriminant"], nearby),
            Recipe(view, "kernel", (WEIGHTS["kernel"], 0), novelty=1),
        ]
    if nearby[0].shape[1] > count:
        view = View("texture", count, nearby[0].shape[1])
        recipes += [
            _discriminant(view, WEIGHTS["texture discriminant"], nearby)._replace(novelty=2),
            Recipe(view, "standard kernel", (WEIGHTS["texture kernel"], 0), novelty=1),
        ]
    return recipes


def along_edges(start: int, count: int) -> list[Recipe]:
    """For ``count`` features at each width of smoothing, from the feature ``start`` on."""
    prior = WEIGHTS["smoothed kernel"], WEIGHTS["smoothed nearest"]
    return [
        Recipe(View(f"smoothing {width}", first, first + count), "kernel", prior, novelty=1)
        for width, first in zip(WIDTHS, range(start, 10**9, count), strict=False)
    ]


def of_spectra(spectra: np.ndarray, components: np.ndarray) -> list[Recipe]:
    """For a table's bands as they are. ``components`` has their leading directions as rows."""
    count = spectra.shape[1]
    views = [View("spectra", 0, count)]
    if count > 2:
        views.append(View("SNV", 0, count, origin="mean"))
    if count >= LEAST_BANDS:
        # Savitzky and Golay's filters: the slope and the curvature of a fitted parabola.
        offsets = np.arange(side := min(11, count // 8 * 2 + 1)) - side // 2
        _, slope, curvature = np.linalg.pinv(np.vander(offsets, 3, increasing=True))
        views.append(View("first derivative", 0, count, slope, "mean"))
        views.append(View("second derivative", 0, count, curvature, "mean"))
    leading = View("components", 0, count, basis=components.T)
    return [
        *(Recipe(view, "discriminant", (WEIGHTS["discriminant"],)) for view in views),
        Recipe(leading, "kernel", (WEIGHTS["table kernel"], 0), novelty=1),
    ]


def leading_directions(spectra: np.ndarray) -> np.ndarray:
    """The principal directions of a table, with each band in units of its own spread."""
    spread = spectra.std(axis=0)
    spread = np.maximum(spread, 1e-2 * spread.mean())
    centred = (spectra - spectra.mean(axis=0)) / spread
    is_wide = len(centred) < centred.shape[1]
    squares, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    kept = np.flatnonzero(squares > 1e-10 * squares[-1])[::-1][:COMPONENTS]
    axes = centred.T @ axes[:, kept] / np.sqrt(squares[kept]) if is_wide else axes[:, kept]
    return axes.T / spread


def _discriminant(view: View, prior: float, nearby: tuple[np.ndarray, ...]) -> Recipe:
    """Nearby pixels are mostly of one class, so they show how a class varies, with no label."""
    first, second = (view(each).astype(np.float64) for each in nearby)
    gaps = (second - first)[have_data(first) & have_data(second)]
    if not gaps.any():
        return Recipe(view, "discriminant", (prior,))
    # A pair across an edge counts no more than a typical one.
    sizes = np.square(gaps / (np.nanstd(first, axis=0) + 1e-30)).sum(axis=1)
    gaps *= np.sqrt(np.minimum(1, 2 * np.median(sizes[sizes > 0]) / (sizes + 1e-30)))[:, None]
    root: Any = np.linalg.qr(gaps / np.sqrt(2 * len(gaps)), mode="r")
    return Recipe(view, "discriminant", (prior,), nearby=root)
