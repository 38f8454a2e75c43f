"""The whole job on a real scene that needs no download."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cubefold import datasets
from cubefold.data.display import false_colour, paint
from cubefold.errors import CubefoldError
from cubefold.evaluation.metrics import Accuracy
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.model.class_map import ClassMap
from cubefold.report.maps import map_figure
from cubefold.workflows.fitting import classify


@dataclass(frozen=True)
class Demo:
    """The demo's map, its accuracy on the labels that it did not see, and its picture."""

    map: ClassMap
    accuracy: Accuracy
    n_train: int
    n_test: int
    picture: Path


def demo(
    output: PathLike = "cubefold-demo",
    per_class: int = 10,
    method: str | None = None,
    random_state: int = 0,
    *,
    overwrite: bool = False,
) -> Demo:
    """Map Indian Pines from a few labels a class, and draw ``indian_pines.png`` in a folder."""
    if per_class < 1:
        raise CubefoldError(f"per_class must be at least 1; got {per_class}.")
    files = Output("demo", (), overwrite)
    picture = files.check(Path(output) / "indian_pines.png")
    scene, truth = datasets.indian_pines()
    rng = np.random.default_rng(random_state)
    train = np.zeros(truth.shape, bool)
    for value, count in truth.counts().items():
        members = np.flatnonzero(truth.values == value)
        train.flat[rng.choice(members, min(per_class, count // 2), replace=False)] = True
    test = (truth.values != 0) & ~train

    result = classify(scene, truth.where(train), method)
    accuracy = Accuracy.of(truth[test], result[test])
    panels = {
        "Indian Pines, in false colour": false_colour(scene),
        "The truth (black is unlabelled)": paint(truth),
        f"The map from {train.sum()} labels: OA {accuracy.overall:.1f}%": paint(result),
    }
    with files.file(picture) as draft:
        map_figure(panels, truth, f"Data: {datasets.credit('indian_pines')}").savefig(draft)
    return Demo(result, accuracy, int(train.sum()), int(test.sum()), picture)
