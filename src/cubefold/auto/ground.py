"""A part of the labelled scene, with its signal smoothed along its edges at several widths."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.threads import thread_map
from cubefold.auto.components import Components
from cubefold.auto.memo import NO_MEMO, Memo
from cubefold.auto.sweeps import Steps, smooth, step_costs
from cubefold.auto.views import WIDTHS, filter_bank
from cubefold.data.scene import Scene
from cubefold.scatter.within import discriminants
from cubefold.spatial.tiles import Window, even_spans, for_each_tile, relative_to, widened
from cubefold.stages.ensemble import View
from cubefold.stages.projection import Projection
from cubefold.stages.protocol import Stage, have_data

SIDE, HALO = 768, 64
"""A larger scene is cut into parts of at most this side, each of which sees this far beyond."""


def parts_of(scene: Scene) -> list[Window]:
    """They depend on the scene's size alone, so the map does not depend on the machine."""
    if scene.size[0] * scene.size[1] <= SIDE**2:
        return [(slice(0, scene.size[0]), slice(0, scene.size[1]))]
    rows, columns = (even_spans(range(size), SIDE) for size in scene.size)
    return list(product(rows, columns))


def with_halo(part: Window, scene: Scene) -> Window:
    return widened(part, HALO, scene.size)


@dataclass(frozen=True, eq=False)
class Guide:
    """The linear discriminants of the labelled spectra and shapes, along which edges count too.

    Attributes
    ----------
    unit : the usual step between neighbours along them
    """

    views: tuple[View, ...]
    unit: float

    @classmethod
    def of(cls, components: Components, spectra: np.ndarray, labels: np.ndarray) -> Guide:
        """From labelled spectra, sorted by class, and classes that count from 0."""
        directions, count = components.principal, len(components.principal)
        features = (components.fence(spectra) - components.centre) @ directions.T
        views = []
        for origin in (None, -directions @ components.centre):
            axes = discriminants(View("", 0, count, origin=origin)(features), labels)
            views.append(View("", 0, count, origin=origin, basis=axes))
        # The sampled steps are laid at the labels, as a step in shape depends on where it starts.
        starts = features[np.arange(len(components.steps)) % len(features)]
        guide = cls(tuple(views), 1)
        steps = guide(starts + components.steps @ directions.T) - guide(starts)
        return cls(guide.views, _usual(np.square(steps).sum(axis=1)))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return np.hstack([view(features) for view in self.views])


@dataclass(frozen=True, eq=False)
class Surface:
    """As much of a window's :class:`Ground` as no guide has a say in."""

    features: np.ndarray
    signal: np.ndarray
    present: np.ndarray
    costs: Steps

    @classmethod
    def of(
        cls,
        scene: Scene,
        window: Window,
        components: Components,
        side: int,
        n_jobs: int | None,
        memo: Memo,
    ) -> Surface:
        arrays = components.signal, components.fence.low, components.fence.high
        inputs = window, side, [each.tobytes() for each in arrays]
        return memo("surface", inputs, partial(cls._read, scene, window, components, side, n_jobs))

    @classmethod
    def _read(
        cls, scene: Scene, window: Window, components: Components, side: int, n_jobs: int | None
    ) -> Surface:
        count, shape = len(components.signal), tuple(span.stop - span.start for span in window)
        both = np.vstack([components.signal, components.principal])
        signal, spectra = (np.empty((*shape, count), np.float32) for _ in range(2))
        present = np.empty(shape, bool)

        def keep(tile: Window, values: np.ndarray) -> None:
            here = relative_to(tile, window)
            present[here] = has_data = have_data(values)
            signal[here], spectra[here] = values[..., :count], values[..., count:]
            signal[here][~has_data] = 0

        stages: list[Stage] = [components.fence, Projection((both,), both @ components.centre)]
        for_each_tile(scene, stages, keep, part=window, n_jobs=n_jobs)
        unit = _usual(np.square(components.steps @ components.signal.T) @ components.ratios)
        costs = _costs(scene, signal, components.ratios, present, unit)
        return cls(_with_texture(spectra, components, side, n_jobs), signal, present, costs)


@dataclass(frozen=True, eq=False)
class Ground:
    """The features of every pixel in a window, and the cost of each step between neighbours.

    Attributes
    ----------
    features : array of shape (rows, columns, features), as the model's stages give them
    smoothed : for each width, the smoothed signal
    present : which pixels have data
    """

    features: np.ndarray
    smoothed: dict[int, np.ndarray]
    present: np.ndarray
    costs: Steps

    @classmethod
    def of(
        cls,
        scene: Scene,
        window: Window,
        components: Components,
        guide: Guide | None = None,
        side: int = 1,
        n_jobs: int | None = None,
        memo: Memo = NO_MEMO,
    ) -> Ground:
        """``side`` is that of the filter bank's window."""
        surface = Surface.of(scene, window, components, side, n_jobs, memo)
        costs, present, signal = surface.costs, surface.present, surface.signal
        if guide is not None:
            rows = surface.features.reshape(present.size, -1)[:, : signal.shape[2]]
            spans = blocks(len(rows), rows[0].nbytes, CACHE_BYTES)
            image = np.concatenate(thread_map(lambda span: guide(rows[span]), spans, n_jobs))
            image = image.reshape(*present.shape, -1)
            image[~present] = 0
            taught = _costs(scene, image, np.ones(image.shape[2]), present, guide.unit)
            costs = Steps(*(np.sqrt(one * other) for one, other in zip(costs, taught, strict=True)))
        smoothed: dict[int, np.ndarray] = {}
        for width in WIDTHS:
            is_shared = smoothed or memo is not NO_MEMO
            smooth(signal := signal.copy() if is_shared else signal, costs, width, n_jobs)
            smoothed[width] = signal
        return cls(surface.features, smoothed, present, costs)

    @staticmethod
    def bytes_needed(scene: Scene) -> int:
        return scene.size[0] * scene.size[1] * 4 * (30 * (2 + len(WIDTHS)) + 40)

    def at(self, flat: np.ndarray | slice) -> np.ndarray:
        """The features, and then the smoothed signals, of pixels given by row-major indices."""
        images = self.features, *self.smoothed.values()
        return np.hstack([image.reshape(-1, image.shape[2])[flat] for image in images])


def _costs(
    scene: Scene, image: np.ndarray, weights: np.ndarray, present: np.ndarray, unit: float
) -> Steps:
    is_whole = present.shape == scene.size
    return step_costs(image, weights, _bridge_gaps(image, present), None if is_whole else unit)


def _usual(squares: np.ndarray) -> float:
    return float(np.sqrt(np.median(squares[squares > 0]))) if (squares > 0).any() else 1.0


def _with_texture(
    spectra: np.ndarray, components: Components, side: int, n_jobs: int | None
) -> np.ndarray:
    if side == 1:
        return spectra
    bank = filter_bank(components, side)
    features = np.empty((*spectra.shape[:2], bank(spectra[:1, :1]).shape[2]), np.float32)
    for_each_tile(Scene(spectra, find_fills=False), [bank], features.__setitem__, n_jobs=n_jobs)
    return features


def _bridge_gaps(image: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Copy neighbours into dead lines and pixels, lest they part a field. Says what has a value."""
    filled = present.copy()
    for values, done in ((image, filled), (image.swapaxes(0, 1), filled.T)):
        for order in (1, -1):
            rows, columns = np.nonzero(done[::order][:-1] & ~done[::order][1:])
            values[::order][rows + 1, columns] = values[::order][rows, columns]
            done[::order][rows + 1, columns] = True
    return filled
