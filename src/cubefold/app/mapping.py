"""The layers of one cube, and the work that fills them, a step at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from cubefold.app.journal import LABEL
from cubefold.app.pictures import Pictures
from cubefold.app.project import Cube, Project
from cubefold.arrays.blocks import SPILL_BYTES, spilling_array
from cubefold.data.labels import Labels
from cubefold.model.layers import Layers, Legend
from cubefold.report.expectation import expectation
from cubefold.spatial.tiles import Window
from cubefold.stages.ensemble import Assessment, Estimate

# Numba and the rest of auto load on the working thread, so the first picture does not wait.
if TYPE_CHECKING:
    from cubefold.model.model import Model
    from cubefold.workflows.session import Session

CLUSTERS, CLUSTER_FEATURES = 8, 8
CONFUSED, MOST_CONFUSED = 0.1, 3


class Stale(Exception):
    """The labels or the view have moved on, so the work in hand is of no use."""


class CubeMap:
    """What the page shows of one cube. A part keeps its old map until the new one is there.

    Attributes
    ----------
    centre : the row and column in the middle of the view
    mapped : the project's ``painted`` that the whole map is for
    version : rises whenever a layer changes
    """

    def __init__(self, cube: Cube) -> None:
        self.cube, self.pictures, size = cube, Pictures(cube.scene), cube.scene.size
        self.centre = size[0] / 2, size[1] / 2
        self.mapped, self.version, self.progress = -1, 0, 0.0
        self.clusters, self._clustered = np.zeros(size, np.uint8), list[Window]()
        self.is_clustered = False
        self.clear()

    def clear(self) -> None:
        size = self.cube.scene.size
        self.values = _zeros(size, LABEL)
        self.confidence, self.novelty = _zeros(size, np.float32), _zeros(size, np.float16)
        self.verdict: dict[str, Any] | None = None
        self.version += 1

    @cached_property
    def session(self) -> Session:
        from cubefold.workflows.session import Session

        return Session(self.cube.scene)

    def rest(self) -> None:
        """Give back the memory of its features, while another cube is shown."""
        vars(self).pop("session", None)

    @cached_property
    def parts(self) -> list[Window]:
        from cubefold.auto.ground import parts_of

        return parts_of(self.cube.scene)

    def part_in_view(self, among: Sequence[Window] | None = None) -> Window:
        def distance(part: Window) -> float:
            pairs = zip(part, self.centre, strict=True)
            return sum(max(span.start - at, at - span.stop, 0) ** 2 for span, at in pairs)

        return min(among or self.parts, key=distance)

    def map_alone(self, labels: Labels, check: Callable[[], None]) -> Iterator[None]:
        """As ``classify`` does, the part in view first. ``check`` raises :class:`Stale`."""

        def spread(
            work: Callable[[Window], Any], parts: Sequence[Window]
        ) -> Iterator[tuple[Window, Any]]:
            left = list(parts)
            while left:
                check()
                left.remove(part := self.part_in_view(left))
                yield part, work(part)

        classes, parts, estimate, choice = self.session.update_in_parts(labels, spread)
        check()
        legend = Legend.of(classes, {}, {})
        for done, (part, found) in enumerate(parts, start=1):
            present = np.isfinite(found.novelty)
            layers = Layers(np.zeros(present.shape, LABEL), *np.zeros((2, *present.shape), "f4"))
            rows = Assessment(found.probabilities[present], found.novelty[present])
            layers.fill((slice(None), slice(None)), present, rows, legend)
            self.verdict = _verdict(estimate, "unlabelled ground", classes, choice.confusion)
            self.progress = done / len(self.parts)
            self._show(part, layers)
            yield

    def map_by(self, model: Model) -> None:
        """As ``predict`` does."""
        found = model.predict(self.cube.scene, confidence=True)
        self.verdict = _verdict(model.expected_accuracy, "data like these", found.classes, None)
        whole = slice(None), slice(None)
        self._show(whole, Layers(found.values, found.confidence, found.novelty))

    def cluster_a_part(self) -> None:
        """Give each pixel the centre that is nearest to its spectrum, smoothed along edges."""
        from scipy.cluster.vq import vq

        part = self.part_in_view([each for each in self.parts if each not in self._clustered])
        ground = self.session.ground(part)
        signal = ground.smoothed[min(ground.smoothed)][..., :CLUSTER_FEATURES]
        nearest = vq(signal.reshape(-1, signal.shape[2]), self._centres)[0]
        self.clusters[part] = (1 + nearest.reshape(ground.present.shape)) * ground.present
        self._clustered.append(part)
        self.progress = len(self._clustered) / len(self.parts)
        self.is_clustered = self.progress == 1
        self.version += 1

    @cached_property
    def _centres(self) -> np.ndarray:
        from scipy.cluster.vq import kmeans

        found = self.session.components
        sample = (found.fence(self.pictures.sample) - found.centre) @ found.signal.T
        count = min(CLUSTERS, len(sample))
        return kmeans(sample[:, :CLUSTER_FEATURES], count, 3, rng=0)[0].astype(np.float32)

    def next_place(self, project: Project) -> tuple[int, int]:
        """The first of ``suggest``'s places; in a large scene, within the part in view."""
        from cubefold.workflows.suggest import rank_places

        part = self.part_in_view()
        given = Labels(project.labels[self.cube.key][part].copy())
        confidence = self.confidence[part] if self.verdict else None
        rows, columns, _ = rank_places(self.session.ground(part), given, confidence, 1)
        return int(rows[0]) + part[0].start, int(columns[0]) + part[1].start

    def _show(self, part: Window, layers: Layers) -> None:
        assert layers.confidence is not None
        assert layers.novelty is not None
        self.values[part], self.confidence[part] = layers.values, np.nan_to_num(layers.confidence)
        self.novelty[part] = np.nan_to_num(layers.novelty)
        self.version += 1


def _zeros(size: tuple[int, int], kind: DTypeLike) -> np.ndarray:
    """They take no memory until they are written, and those of a vast scene go to a file."""
    if size[0] * size[1] * np.dtype(kind).itemsize <= SPILL_BYTES:
        return np.zeros(size, kind)
    return spilling_array(size, np.dtype(kind), "The map")


def _verdict(
    estimate: Estimate | None, where: str, classes: np.ndarray, confusion: np.ndarray | None
) -> dict[str, Any]:
    """The expected accuracy, and the classes whose held-out labels were taken for others."""
    shares = np.zeros((0, 0)) if confusion is None else confusion * (1 - np.eye(len(classes)))
    pairs = sorted(np.argwhere(shares >= CONFUSED).tolist(), key=lambda p: -shares[p[0], p[1]])
    return {
        "accuracy": estimate and [estimate.value, estimate.low, estimate.high],
        "sentence": expectation(estimate, where),
        "confused": [
            [int(classes[one]), int(classes[other]), float(shares[one, other])]
            for one, other in pairs[:MOST_CONFUSED]
        ],
    }
