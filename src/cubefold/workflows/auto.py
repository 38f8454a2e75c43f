"""Map a labelled scene with ``auto``."""

import numpy as np

from cubefold.arrays.blocks import require_memory
from cubefold.arrays.threads import own_threads
from cubefold.auto.mapping import map_scene
from cubefold.auto.views import Views
from cubefold.data.dataset import Dataset
from cubefold.data.display import class_colours
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.messages import warn
from cubefold.model.class_map import ClassMap, report_blanks
from cubefold.progress import status


def require_room(scene: Scene, n_classes: int, remedy: str) -> None:
    """``auto`` holds 400 to 500 bytes for each pixel, where a saved model goes tile by tile."""
    rows, columns, _ = scene.shape
    by_class = 8 * n_classes * rows * columns
    require_memory(Views.bytes_needed(scene) + by_class, f"auto on {scene.name}", remedy)


def has_room(dataset: Dataset) -> bool:
    """Whether the scene can be held. If not, warns that the map is made tile by tile."""
    remedy = "So the map is made tile by tile, as by fit and predict, and is less accurate."
    n_classes = len(dataset.classes_to_learn())
    try:
        require_room(dataset.scene, n_classes, remedy)
    except CubefoldError as error:
        warn(str(error))
        return False
    return True


def map_with_auto(
    dataset: Dataset, mask: Labels | None, n_jobs: int | None = None
) -> tuple[ClassMap, Views]:
    """The map of the one scene of a data set, and the views that it was made from."""
    scene, pixels, classes = dataset.scene, dataset.pixels, dataset.classes_to_learn()
    numbered = np.searchsorted(classes, dataset.labels)
    region = None if mask is None else mask.values != 0
    with own_threads(n_jobs) as workers:
        views = Views.of(scene, pixels, numbered, workers)
        found, confidence, choice = map_scene(views, pixels, numbered, region, workers)
    values = np.append(classes, 0).astype(np.min_scalar_type(classes.max()))[found]
    status(str(choice))
    report_blanks(scene.name, values, region)
    result = ClassMap(
        values,
        dataset.names,
        class_colours(classes, dataset.colours),
        georeference=scene.georeference,
        files=(*dataset.files, *(mask.files if mask else ())),
    )
    result.confidence, result.choice = confidence, choice
    return result, views
