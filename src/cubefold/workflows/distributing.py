"""Map scenes on a Dask cluster: a strip of rows to a task, or a few whole scenes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cubefold.arrays.blocks import blocks
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.messages import warn
from cubefold.model.class_map import ClassMap, report_blanks
from cubefold.model.model import Model
from cubefold.runner.cluster import Call, run_on_cluster
from cubefold.runner.tasks import Outcome, attempt

LEAST_ROWS = 64
"""Thinner strips would be mostly halo."""


class Consignment:
    """Scenes that go to the cluster together, when the first of their maps is asked for."""

    def __init__(self, client: Any, n_strips: int, model: Model, options: dict[str, Any]) -> None:
        self._client, self._n_strips, self._model, self._options = client, n_strips, model, options
        self._calls: list[Call] = []
        self._outcomes: list[Outcome] = []

    def add(self, scene: Scene, mask: Labels | None) -> Callable[[], ClassMap]:
        """A call that gives what ``model.predict(scene, mask, **options)`` does."""
        model, height, first = self._model, scene.shape[0], len(self._calls)
        region = None if mask is None else mask.values != 0
        for rows in blocks(height, 1, max(LEAST_ROWS, math.ceil(height / self._n_strips))):
            arguments = model, scene, rows, None if region is None else region[rows], self._options
            self._calls.append((len(self._calls), _map_strip, arguments))
        return partial(self._collect, scene, mask, slice(first, len(self._calls)))

    def _run(self) -> list[Outcome]:
        together = len(self._calls) if self._n_strips == 1 else 1
        try:
            finished = sorted(run_on_cluster(self._client, attempt, self._calls, together))
        except CubefoldError as error:
            return [Outcome(error=str(error))] * len(self._calls)
        return [outcome for _, outcome in finished]

    def _collect(self, scene: Scene, mask: Labels | None, strips: slice) -> ClassMap:
        self._outcomes = self._outcomes or self._run()
        model, outcomes = self._model, self._outcomes[strips]
        if error := next((each.error for each in outcomes if each.error), None):
            raise CubefoldError(error)
        for doubt in outcomes[0].doubts:
            warn(doubt)
        result = ClassMap(
            np.concatenate([each.value["classes"] for each in outcomes]),
            model.names,
            model.colours,
            georeference=scene.georeference,
            files=(*scene.files, *model.files, *(mask.files if mask else ())),
        )
        if self._options["confidence"]:
            result.confidence = np.concatenate([each.value["confidence"] for each in outcomes])
        report_blanks(scene.name, result.values, None if mask is None else mask.values)
        return result


def _map_strip(
    model: Model, scene: Scene, rows: slice, region: np.ndarray | None, options: dict[str, Any]
) -> dict[str, Any]:
    within = np.zeros(scene.shape[:2], bool)
    within[rows] = True if region is None else region
    part = model.predict(scene, within, **options)
    confidence = None if part.confidence is None else part.confidence[rows]
    return {"classes": part.values[rows], "confidence": confidence}
