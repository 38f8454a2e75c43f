"""Map a labelled scene with ``auto``, without importing scikit-learn."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from cubefold.auto.mapping import Spread, here, map_scene
from cubefold.auto.memo import NO_MEMO, Memo
from cubefold.auto.settings import Settings
from cubefold.data.dataset import Dataset
from cubefold.data.labels import Labels
from cubefold.errors import CubefoldError
from cubefold.model.class_map import ClassMap, report_blanks
from cubefold.model.layers import ONE_EACH, Layers, Legend
from cubefold.progress import status, track
from cubefold.spatial.tiles import Window
from cubefold.stages.ensemble import Assessment


def map_with_auto(
    dataset: Dataset,
    mask: Labels | None,
    settings: Settings,
    unknown: bool = False,
    scheduler: Any = None,
    memo: Memo = NO_MEMO,
) -> ClassMap:
    """The map of the one scene of a data set."""
    scene, classes = dataset.scene, dataset.classes_to_learn()
    if unknown and len(dataset) == len(classes):
        raise CubefoldError(ONE_EACH)
    legend = Legend.of(classes, dataset.names, dataset.colours, unknown)
    layers = Layers.empty(scene, scene.size[0], legend, 4)
    region = None if mask is None else mask.values != 0
    spread: Spread = here if scheduler is None else partial(_on_cluster, scheduler, scene.files)
    numbered = np.searchsorted(classes, dataset.labels)
    parts, estimate, choice = map_scene(dataset.pixels, numbered, region, settings, spread, memo)
    for part, found in parts:
        wanted = np.isfinite(found.novelty) & (True if region is None else region[part])
        rows = (a.reshape(wanted.size, *a.shape[2:]) if wanted.all() else a[wanted] for a in found)
        layers.fill(part, wanted, Assessment(*rows), legend)
    status(str(choice))
    report_blanks(scene.name, layers.values, region)
    files = (*dataset.files, *(mask.files if mask else ()))
    result = ClassMap.of(layers, legend, scene, files, estimate)
    result.choice = choice
    return result


def _on_cluster(
    scheduler: Any, files: Sequence[Any], work: Callable[[Window], Any], parts: Sequence[Window]
) -> Iterator[tuple[Window, Any]]:
    from cubefold.runner.runner import Runner
    from cubefold.runner.tasks import Task

    with Runner.open(1, scheduler, files) as runner:
        tasks = [Task(work, (part,), all_cores=True) for part in parts]
        for index, outcome in track(runner.stream(tasks), "Mapping", len(tasks)):
            if outcome.error is not None:
                raise CubefoldError(outcome.error)
            yield parts[index], outcome.value
