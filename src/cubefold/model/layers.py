"""The arrays of a map, as they are filled in tile by tile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cubefold.arrays.blocks import require_memory, spilling_array
from cubefold.data.display import class_colours
from cubefold.data.labels import Colour
from cubefold.data.scene import Scene
from cubefold.spatial.tiles import Window
from cubefold.stages.ensemble import Assessment

ONE_EACH = "With one label a class, nothing shows what is unknown. Label more of each class."
UNKNOWN, UNKNOWN_COLOUR = "unknown", (128, 128, 128)


class Legend(NamedTuple):
    """A map's classes. ``unknown`` is the value for what is like none of them, or 0."""

    classes: np.ndarray
    names: Mapping[int, str]
    colours: Mapping[int, Colour]
    unknown: int = 0

    @classmethod
    def of(
        cls,
        classes: np.ndarray,
        names: Mapping[int, str],
        colours: Mapping[int, Colour],
        unknown: bool = False,
    ) -> Legend:
        colours = {**colours, **class_colours(classes, colours)}
        value = max(int(classes.max()), *names, *colours) + 1 if unknown else 0
        if unknown:
            names, colours = {**names, value: UNKNOWN}, {**colours, value: UNKNOWN_COLOUR}
        dtype = np.min_scalar_type(max(classes.max(), value))
        return cls(classes.astype(dtype), names, colours, value)


class Layers(NamedTuple):
    """As in :class:`ClassMap`. Those that were not asked for are None."""

    values: np.ndarray
    confidence: np.ndarray | None = None
    novelty: np.ndarray | None = None
    probabilities: np.ndarray | None = None

    @classmethod
    def empty(cls, scene: Scene, height: int, legend: Legend, count: int) -> Layers:
        """The first ``count`` layers for this many rows, with no class anywhere."""
        size, what = (height, scene.size[1]), f"The map of {scene.name}"
        require_memory(
            size[0] * size[1] * (legend.classes.itemsize + 4 * min(count - 1, 2)),
            what,
            f"Cut the scene into parts{', or leave out the confidence' * (count > 1)}.",
        )
        shapes = [size, size, (*size, len(legend.classes))][: count - 1]
        others = [spilling_array(shape, np.dtype(np.float32), what) for shape in shapes]
        for layer in others:
            layer.fill(np.nan)
        return cls(np.zeros(size, legend.classes.dtype), *others)

    @classmethod
    def joined(cls, strips: Sequence[Layers]) -> Layers:
        if len(strips) == 1:
            return strips[0]
        layers = []
        for parts in zip(*strips, strict=True):
            if parts[0] is not None:
                shape = (sum(map(len, parts)), *parts[0].shape[1:])
                layers.append(
                    np.concatenate(parts, out=spilling_array(shape, parts[0].dtype, "A map"))
                )
        return cls(*layers)

    def fill(self, window: Window, wanted: np.ndarray, found: Assessment, legend: Legend) -> None:
        """From the assessment of the pixels of a window that are wanted."""
        chosen = found.probabilities.argmax(axis=1)
        values, confidence = (
            legend.classes[chosen],
            found.probabilities[np.arange(len(chosen)), chosen],
        )
        if legend.unknown:
            novelty = found.novelty[is_new := found.novelty > 1]
            values[is_new], confidence[is_new] = legend.unknown, novelty / (1 + novelty)
        for layer, part in zip(
            self, (values, confidence, found.novelty, found.probabilities), strict=True
        ):
            if layer is not None and wanted.all():
                layer[window] = part.reshape(layer[window].shape)
            elif layer is not None:
                layer[window][wanted] = part
