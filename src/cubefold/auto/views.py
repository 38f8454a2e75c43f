"""A scene as ``auto`` sees it: its spectra, and its signal at several scales."""

from dataclasses import dataclass

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import cap_classes
from cubefold.auto.components import COMPONENTS, find_components
from cubefold.auto.sweeps import Steps, smooth, step_costs
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.scatter.within import discriminants
from cubefold.spatial.tiles import Window, for_each_tile
from cubefold.stages.projection import Projection
from cubefold.stages.protocol import Stage, have_data

WIDTHS = (2, 8, 32)
"""The widths of smoothing, in usual steps between neighbours."""

PER_CLASS = 1000
"""The most labels of a class that help to find the edges."""


@dataclass(frozen=True)
class Views:
    """Features of every pixel, and the cost of each step between neighbours.

    Attributes
    ----------
    spectra : float16 array of shape (rows, columns, features), the principal components
    black : the principal components of a spectrum of zeros
    smoothed : for each width, the smoothed signal in an array like ``spectra``
    present : which pixels have data
    costs : Steps
    """

    spectra: np.ndarray
    black: np.ndarray
    smoothed: dict[int, np.ndarray]
    present: np.ndarray
    costs: Steps

    @classmethod
    def of(
        cls,
        scene: Scene,
        known: Pixels | None = None,
        labels: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> "Views":
        """``known`` are pixels with data, and ``labels`` their classes, numbered from 0."""
        if known is not None and labels is not None:
            order = cap_classes(known.order(), labels, PER_CLASS)
            known, labels = known[order], labels[order]
        components = find_components([scene], known, labels, n_jobs=n_jobs)
        count, shape = len(components.signal), scene.shape[:2]
        both = np.vstack([components.signal, components.principal])
        signal, present = np.empty((*shape, count), np.float32), np.empty(shape, bool)
        spectra, smoothed = np.empty(signal.shape, np.float16), {}
        limit = float(np.finfo(np.float16).max) / 2

        def keep(window: Window, tile: np.ndarray) -> None:
            present[window] = have_data(tile)
            tile[~present[window]] = 0
            np.clip(tile, -limit, limit, out=tile)
            signal[window], spectra[window] = tile[..., :count], tile[..., count:]

        stages: list[Stage] = [components.fence, Projection((both,), both @ components.centre)]
        for_each_tile(scene, stages, keep, n_jobs=n_jobs, description="Projecting")
        black = (-components.principal @ components.centre).astype(np.float32)
        costs = step_costs(signal, components.ratios, _bridge_gaps(signal, present))
        if known is not None and labels is not None:
            guide = _tell_classes_apart(spectra, black, known, labels)
            taught = step_costs(guide, np.ones(guide.shape[2]), _bridge_gaps(guide, present))
            costs = Steps(*(np.sqrt(one * other) for one, other in zip(costs, taught, strict=True)))
            del guide
        for width in WIDTHS:
            smooth(signal, costs, width)
            smoothed[width] = signal.astype(np.float16)
        return cls(spectra, black, smoothed, present, costs)

    @staticmethod
    def bytes_needed(scene: Scene) -> int:
        rows, columns, bands = scene.shape
        return rows * columns * (min(bands, COMPONENTS) * (6 + 2 * len(WIDTHS)) + 40)

    def at(self, flat: np.ndarray) -> dict[str, np.ndarray]:
        """Each view's features, by its name, at pixels given by their row-major indices."""
        spectra = pick(self.spectra, flat)
        smoothed = {f"smoothing {w}": pick(image, flat) for w, image in self.smoothed.items()}
        return {"spectra": spectra, "shapes": _shapes(spectra, self.black), **smoothed}


def pick(image: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """The float32 features of the pixels with these row-major indices."""
    return image.reshape(-1, image.shape[2]).take(flat, axis=0).astype(np.float32)


def _shapes(spectra: np.ndarray, black: np.ndarray) -> np.ndarray:
    shapes = spectra - black
    shapes /= np.sqrt(np.einsum("nf,nf->n", shapes, shapes) + 1e-12)[:, None]
    return shapes


def _tell_classes_apart(
    spectra: np.ndarray, black: np.ndarray, known: Pixels, labels: np.ndarray
) -> np.ndarray:
    """The image of the linear discriminants of the spectra, and of their shapes."""
    own = spectra[known.rows, known.columns].astype(np.float32)
    axes = [discriminants(each, labels).astype(np.float32) for each in (own, _shapes(own, black))]
    rows = spectra.reshape(-1, spectra.shape[2])
    guide = np.empty((len(rows), 2 * axes[0].shape[1]), np.float32)
    for block in blocks(len(rows), own[0].nbytes, CACHE_BYTES):
        part = rows[block].astype(np.float32)
        guide[block] = np.hstack([part @ axes[0], _shapes(part, black) @ axes[1]])
    return guide.reshape(*spectra.shape[:2], -1)


def _bridge_gaps(image: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Copy neighbours into dead lines and pixels, lest they part a field. Says what has a value."""
    filled = present.copy()
    for values, done in ((image, filled), (image.swapaxes(0, 1), filled.T)):
        for order in (1, -1):
            rows, columns = np.nonzero(done[::order][:-1] & ~done[::order][1:])
            values[::order][rows + 1, columns] = values[::order][rows, columns]
            done[::order][rows + 1, columns] = True
    return filled
