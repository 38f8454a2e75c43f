"""Map one scene again and again, as its labels change."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cubefold.arrays.threads import own_threads
from cubefold.auto.components import find_components
from cubefold.auto.ground import Ground, Surface, parts_of
from cubefold.auto.mapping import Choice, Spread, map_scene
from cubefold.auto.memo import Memo
from cubefold.auto.settings import Settings
from cubefold.data.dataset import Dataset
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.dataset import Reading, open_dataset
from cubefold.io.labels import LabelsLike
from cubefold.io.scenes import SceneLike
from cubefold.messages import collecting, recall, with_assumptions
from cubefold.model.class_map import ClassMap
from cubefold.spatial.tiles import Window
from cubefold.stages.ensemble import Assessment, Estimate
from cubefold.workflows.auto import map_with_auto


class Session:
    """A scene, with all the work done that does not depend on its labels.

    That is its components, their texture, and the edges between neighbours. Of a scene that is
    mapped in parts, it keeps the components and the latest part. The scene's values must not
    change meanwhile, and one thread at a time may use it.

    Parameters
    ----------
    scene : Scene, array or path
    **options
        As in :func:`cubefold.classify`: the settings of ``auto``, and how the scene is read.

    Attributes
    ----------
    scene : Scene
    components : the directions in which the scene varies most
    assumptions : tuple of str
        Whatever was assumed about the scene.

    Examples
    --------
    >>> scene, truth = cubefold.datasets.indian_pines()
    >>> session = cubefold.Session(scene)
    >>> result = session.update(truth)
    """

    def __init__(self, scene: SceneLike, **options: Any) -> None:
        reading, settings = Reading.split(options)
        self._settings = Settings.of(settings)
        self._labelling = Reading(label_variable=reading.label_variable, encoding=reading.encoding)
        self._memos = Memo()
        with collecting() as heard, own_threads(self._settings.n_jobs) as workers:
            opened = reading.open(scene)
            if not isinstance(opened, Scene):
                raise CubefoldError(f"{opened.name} is a sample set. Use fit, and then predict.")
            self.scene = opened
            self._bare = self._dataset(np.zeros(opened.size, np.uint8)).scene
            memo = self._memo(self._bare)
            self.components = find_components([self._bare], n_jobs=workers, memo=memo)
            if len(parts := parts_of(opened)) == 1:
                side = self._settings.side
                Surface.of(self._bare, parts[0], self.components, side, workers, memo)
        self.assumptions = tuple(heard)

    @with_assumptions
    def update(self, labels: LabelsLike, *, unknown: bool = False) -> ClassMap:
        """What ``cubefold.classify(scene, labels)`` gives. These labels replace all before."""
        recall(self)
        dataset = self._dataset(labels)
        return map_with_auto(dataset, None, self._settings, unknown, memo=self._memo(dataset.scene))

    def update_in_parts(
        self, labels: LabelsLike, spread: Spread
    ) -> tuple[np.ndarray, Iterator[tuple[Window, Assessment]], Estimate | None, Choice]:
        """The classes, and what :func:`map_scene` gives. ``spread`` sets the parts' order."""
        dataset = self._dataset(labels)
        classes, memo = dataset.classes_to_learn(), self._memo(dataset.scene)
        numbered = np.searchsorted(classes, dataset.labels)
        return classes, *map_scene(dataset.pixels, numbered, None, self._settings, spread, memo)

    def ground(self, window: Window) -> Ground:
        """The features and the smoothed signal in a window, as they are with no labels."""
        with own_threads(self._settings.n_jobs) as workers:
            side, memo = self._settings.side, self._memo(self._bare)
            return Ground.of(self._bare, window, self.components, None, side, workers, memo)

    def _dataset(self, labels: LabelsLike) -> Dataset:
        return open_dataset([self.scene], [labels], self._labelling)

    def _memo(self, scene: Scene) -> Memo:
        """Labels can change the values read: which flat spectra are data, and emsc's reference."""
        reference = scene.preparation.emsc_reference
        reading = scene.kept, None if reference is None else reference.tobytes()
        return self._memos("reading", reading, Memo)
