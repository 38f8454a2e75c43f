"""Propose a mask from a few labels, and the places whose labels would help most."""

from typing import Any

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.arrays.threads import own_threads
from cubefold.auto.components import find_components
from cubefold.auto.ground import Ground
from cubefold.auto.places import choose_places
from cubefold.auto.settings import Settings
from cubefold.data.dataset import Dataset
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.io.answers import MoreLabels
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading, open_dataset
from cubefold.io.labels import LabelsLike
from cubefold.io.scenes import SceneLike
from cubefold.messages import notice, warn, with_assumptions
from cubefold.parameters import COUNT
from cubefold.report.suggestions import Suggestions, output_paths
from cubefold.workflows.auto import map_with_auto

MOST = 1000


@with_assumptions
def suggest(
    scene: SceneLike,
    labels: LabelsLike | None = None,
    output: PathLike | None = None,
    *,
    count: int = 10,
    within: LabelsLike | None = None,
    add: MoreLabels = None,
    overwrite: bool = False,
    **reading: Any,
) -> Suggestions:
    """Rank varied places to label next. With no labels yet, they are places to start.

    Parameters
    ----------
    output : path, optional
        A folder for ``suggestions.csv``, ``.geojson`` and ``.png``, and the proposed mask.
    count : int, at most 1,000
    within : mask, optional
        Suggest, and propose a mask, only where this is not 0.
    add : labels, or a list of them, optional
        More labels, such as earlier suggestions that have been filled in.
    overwrite : bool
        Replace those files even if they hold answers or corrections.
    **reading
        As in :func:`cubefold.fit`: ``variable``, ``white``, ``bands`` and so on.
    """
    if not COUNT.accepts(count) or count > MOST:
        raise CubefoldError(f"count must be a whole number from 1 to {MOST:,}; got {count!r}.")
    how = Reading(**reading)
    cube = how.open(scene)
    if not isinstance(cube, Scene):
        raise CubefoldError(f"{cube.name} is a sample set, and suggestions are places in a scene.")
    require_memory(Ground.bytes_needed(cube), f"Suggesting in {cube.name}", "Cut out a part of it.")
    first = np.zeros(cube.shape[:2], np.uint8) if labels is None else labels
    labelling = Reading(label_variable=how.label_variable, encoding=how.encoding)
    dataset = open_dataset([cube], [first], labelling, add)
    (given,), mask = dataset.maps, how.mask(within, cube)
    files = (*dataset.files, *(mask.files if mask else ()))
    can_map = len(given.classes) > 1
    if output is not None:
        output_paths(output, cube, files, overwrite)

    if len(given.classes) == 1:
        notice("One class is labelled, and a proposed mask needs two. These places are unlike it.")
    proposed = map_with_auto(dataset, mask, Settings()) if can_map else None
    confidence = None if proposed is None else proposed.confidence
    rows, columns, gains = rank_places(_ground(dataset, mask), given, confidence, count, mask)
    result = Suggestions(rows, columns, gains, proposed, dataset.scene, files)
    if output is not None:
        result.save(output, overwrite=overwrite)
    return result


def rank_places(
    ground: Ground,
    given: Labels,
    confidence: np.ndarray | None,
    count: int,
    mask: Labels | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and gains of the best places to label, best first."""
    allowed = _open_places(ground, given, mask)
    if len(allowed) < count:
        warn(f"Only {len(allowed)} pixels are left to label, so there are that many suggestions.")
    doubt = np.ones(len(allowed)) if confidence is None else 1 - confidence.ravel()[allowed]
    known = np.flatnonzero((given.values != 0) & ground.present)
    places, gains = choose_places(ground, allowed, doubt, known, min(count, len(allowed)))
    rows, columns = np.divmod(places, given.shape[1])
    return rows, columns, gains


def _ground(dataset: Dataset, mask: Labels | None) -> Ground:
    scene = dataset.scene
    whole = slice(0, scene.size[0]), slice(0, scene.size[1])
    with own_threads(None) as workers:
        known = None if mask is None else scene.pixels(mask)
        components = find_components([scene], known, n_jobs=workers)
        return Ground.of(scene, whole, components, n_jobs=workers)


def _open_places(ground: Ground, given: Labels, mask: Labels | None) -> np.ndarray:
    free = ground.present & (given.values == 0)
    allowed = np.flatnonzero(free if mask is None else free & (mask.values != 0))
    if not allowed.size:
        where = "" if mask is None else f" inside {mask.name}"
        raise CubefoldError(f"No pixel with data is left to label{where}. Give fewer labels.")
    return allowed
