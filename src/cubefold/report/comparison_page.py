"""The HTML report of a comparison, or of a study of several."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import style

from cubefold.data.display import class_colours, false_colour, paint
from cubefold.data.labels import Labels
from cubefold.evaluation.results import ComparisonResults, Scores, ScoreTable, Split
from cubefold.io.outputs import Output
from cubefold.report import charts, findings
from cubefold.report.page import embed_figure, embed_image, hex_colour, write_page
from cubefold.report.wording import listing

Pictures = Iterator[tuple[str, Markup]]

ROLES = {
    "training": (213, 94, 0),
    "test": (86, 180, 233),
    "unused": (196, 201, 209),
    "unlabelled": (244, 246, 249),
}
_SHAPES = dict(zip(charts.MARKERS, "●■◆▲▼", strict=True))


def write_comparison(path: Path, comparison: ComparisonResults, output: Output) -> None:
    with _drawing():
        write_page(path, "comparison.html", output, view=View(comparison), say=findings)


def write_study(
    path: Path, parts: Mapping[str, ComparisonResults], output: Output, **texts: Any
) -> None:
    """The findings, tables and curves of several comparisons, each named for its own folder."""
    views = {name: View(comparison) for name, comparison in parts.items()}
    with _drawing():
        write_page(path, "study.html", output, views=views, say=findings, **texts)


class View:
    """A comparison's pictures, as the templates ask for them: pairs of a caption and an image."""

    roles = ROLES

    def __init__(self, comparison: ComparisonResults) -> None:
        self.comparison = comparison
        self.everything = list(comparison.tables.values())
        truth = comparison.truth
        self.colours = class_colours({*truth.classes.tolist(), *truth.colours} - {0}, truth.colours)

    @cached_property
    def classes(self) -> list[dict[str, Any]]:
        return [
            {
                "value": value,
                "name": self.comparison.truth.class_name(value),
                "colour": hex_colour(self.colours[value]),
                "shape": _SHAPES[charts.MARKERS[rank % len(_SHAPES)]],
            }
            for rank, value in enumerate(self.comparison.first.split.classes.tolist())
        ]

    @property
    def messages(self) -> dict[str, list[str]]:
        """The first few warnings and notices of each method."""
        said = {
            name: [text for each in self.everything for r in each[name].runs for text in r.messages]
            for name in self.comparison.first.scores
        }
        return {name: list(dict.fromkeys(texts))[:2] for name, texts in said.items() if texts}

    def accuracy(self) -> Markup:
        return embed_figure(
            charts.accuracy_chart(self.everything), "Each method's overall accuracy"
        )

    def ground(self) -> Pictures:
        """The scene, its labels, and the first repeat of each split."""
        images = {
            "The scene, in false colour": false_colour(self.comparison.pixels.scenes[0]),
            "The labels": self._paint(self.comparison.truth.values),
            **{findings.heading(s.split.name): self._roles(s.split) for s in self.everything},
        }
        return ((caption, embed_image(image, caption)) for caption, image in images.items())

    def maps(self, table: ScoreTable) -> Pictures:
        for name, scores in _having("map", table):
            found = scores.runs[0].accuracy
            caption = f"{name}: {found.overall:.1f}%" if found else name
            yield caption, embed_image(self._paint(scores.details["map"]), f"The map of {name}")

    def curves(self) -> Pictures:
        for sweep in self.comparison.sweeps:
            table = self.comparison[sweep.split]
            caption = f"{findings.heading(sweep.split)}, by {listing(sweep.grid)}"
            if len(sweep.grid) == 1:
                levels = {
                    each.method.name: each.overall.mean
                    for each in table.scores.values()
                    if each.method.control and each.method.name not in sweep.points
                }
                chart = charts.curve_chart(sweep, levels, list(table.scores))
                yield caption, embed_figure(chart, caption)
            for name in sweep.points if len(sweep.grid) == 2 else ():
                yield f"{caption}: {name}", embed_figure(charts.grid_chart(sweep, name), caption)

    def embeddings(self) -> Pictures:
        split = self.comparison.first.split
        ranks = np.searchsorted(split.classes, split.labels[split.folds[0][1]])
        colours = [each["colour"] for each in self.classes]
        for name, scores in _having("embedding", self.comparison.first):
            features, rows = scores.details["embedding"], scores.details["embedded"]
            chart = charts.embedding_chart(features, ranks[rows], colours)
            yield name, embed_figure(chart, f"The first features of {name}, by class")

    def weights(self) -> Pictures:
        scene = self.comparison.pixels.scenes[0]
        for name, scores in _having("weights", self.comparison.first):
            chart = charts.weights_chart(scores.details["weights"], scene)
            yield name, embed_figure(chart, f"The band weights of {name}")

    def objectives(self) -> Pictures:
        for name, scores in _having("objective", self.comparison.first):
            chart = charts.objective_chart(scores.details["objective"])
            yield name, embed_figure(chart, f"The objective of {name} at each iteration")

    def _paint(self, values: np.ndarray) -> np.ndarray:
        return paint(Labels(values, colours=self.colours))

    def _roles(self, split: Split) -> np.ndarray:
        pixels, (train, test) = self.comparison.pixels, split.folds[0]
        height, width, _ = pixels.scenes[0].shape
        image = np.full((height, width, 3), ROLES["unlabelled"], np.uint8)
        image[pixels.rows, pixels.columns] = ROLES["unused"]
        image[pixels.rows[test], pixels.columns[test]] = ROLES["test"]
        # In a large scene, a single pixel would be too small to see.
        reach = max(height, width) // 400
        for row, column in zip(pixels.rows[train], pixels.columns[train], strict=True):
            top, left = max(0, row - reach), max(0, column - reach)
            image[top : row + reach + 1, left : column + reach + 1] = ROLES["training"]
        return image


def _having(detail: str, table: ScoreTable) -> list[tuple[str, Scores]]:
    return [(name, each) for name, each in table.scores.items() if detail in each.details]


@contextmanager
def _drawing() -> Iterator[None]:
    with style.context(["default", charts.STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the tables give every name in full
        yield
