"""How well one map agrees with the truth, and the files that this is saved as."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.display import class_colours, paint
from cubefold.data.labels import Colour, Labels
from cubefold.data.notebook import notebook_html
from cubefold.evaluation.metrics import Accuracy
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.io.table_writer import write_table
from cubefold.report.text import assumed, text_table
from cubefold.report.wording import counted, number

UNCLASSIFIED = "unclassified"
WIDEST_MATRIX = 25
AGREEMENT = {"right": (86, 180, 233), "wrong": (213, 94, 0), "not scored": (244, 246, 249)}


@dataclass(frozen=True, eq=False, repr=False)
class Score(Accuracy):
    """A map's :class:`Accuracy`, with the area of each class. ``print`` shows it all.

    The class 0 is among ``classes`` if the map leaves labelled pixels unclassified.

    Attributes
    ----------
    map, truth : Labels, limited to the region and to the pixels that were scored
    mapped : for each of ``classes``, its pixels in the map, whether they have a truth or not
    pixel_area, area_unit : None and "" without a georeference
    assumptions : whatever was assumed about the inputs
    """

    map: Labels
    truth: Labels
    mapped: np.ndarray
    pixel_area: float | None
    area_unit: str
    files: tuple[Path, ...]
    assumptions: tuple[str, ...] = ()

    @property
    def unclassified(self) -> int:
        """The labelled pixels that the map leaves 0. They count as wrong."""
        return int(self.confusion[:, self.classes == 0].sum())

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The figures of each class, with None where one has no meaning."""
        shares = 100 * self.mapped / max(1, self.mapped.sum())
        columns = {
            "class": self.classes,
            "name": np.array([self._name(value) for value in self.classes], object),
            "true_pixels": self.confusion.sum(axis=1),
            "accuracy": self.per_class,
            "precision": self.precision,
            "mapped_pixels": self.mapped,
            "share_of_map": shares,
            "area": self.mapped * (self.pixel_area or np.nan),
        }
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [dict(zip(columns, map(_known, row), strict=True)) for row in rows if row[0]]

    def as_dict(self) -> dict[str, Any]:
        return {
            "oa": self.overall,
            "aa": self.average,
            "kappa": _known(self.kappa),
            "scored_pixels": int(self.confusion.sum()),
            "unclassified_pixels": self.unclassified,
            "area_unit": self.area_unit or None,
            "classes": self.rows,
            "confusion": {"classes": self.classes.tolist(), "counts": self.confusion.tolist()},
            "assumptions": list(self.assumptions),
        }

    @property
    def summary(self) -> str:
        text = f"{super().__str__()}, on {counted(self.confusion.sum(), 'labelled pixel')}."
        if self.unclassified:
            text += f" The map leaves {self.unclassified:,} of them unclassified, as errors."
        return text

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write ``report.html``, ``summary.json``, ``classes.csv`` and ``confusion.csv``."""
        names = "report.html", "summary.json", "classes.csv", "confusion.csv"
        output = Output("score report", self.files, overwrite)
        page, summary, classes, confusion = output.check_folder(folder, names)
        rows, known = self.rows, self.classes != 0
        unit = self.area_unit or None
        write_table(
            classes, [*rows[0], "area_unit"], ([*row.values(), unit] for row in rows), output
        )
        write_table(
            confusion,
            ["true class", *map(self._name, self.classes)],
            ([row["name"], *line] for row, line in zip(rows, self.confusion[known], strict=True)),
            output,
        )
        output.write_text(summary, json.dumps(self.as_dict(), indent=2) + "\n")
        self._write_page(page, output)

    def _pictures(self) -> tuple[dict[str, np.ndarray], dict[int, Colour]]:
        colours = class_colours(
            {*self.classes.tolist(), *self.truth.colours} - {0}, self.truth.colours
        )
        verdict = np.where(self.truth.values == 0, 2, self.map.values != self.truth.values)
        images = {
            "The map": paint(Labels(self.map.values, colours=colours)),
            "The truth": paint(Labels(self.truth.values, colours=colours)),
            "Where they agree": np.array(list(AGREEMENT.values()), np.uint8)[verdict],
        }
        return images, colours

    def _repr_html_(self) -> str:
        images, colours = self._pictures()
        legend = [(colours[value], self._name(value)) for value in self.classes.tolist() if value]
        images["Right in blue, wrong in orange"] = images.pop("Where they agree")
        return notebook_html(repr(self), images, legend)

    def _write_page(self, path: Path, output: Output) -> None:
        from cubefold.report.page import embed_image, hex_colour, write_page

        images, colours = self._pictures()
        columns = [
            {
                "value": v or "none",
                "name": self._name(v),
                "colour": hex_colour(colours.get(v, (0, 0, 0))),
            }
            for v in self.classes.tolist()
        ]
        write_page(
            path,
            "score.html",
            output,
            score=self,
            pictures=[(caption, embed_image(image, caption)) for caption, image in images.items()],
            agreement=AGREEMENT,
            columns=columns,
            classes=columns[-len(self.rows) :],
        )

    def _name(self, value: int) -> str:
        return self.truth.class_name(value) if value else UNCLASSIFIED

    def __str__(self) -> str:
        area = [f"Area, {self.area_unit}"] if self.pixel_area else []
        table = [["Class", "Truth", "Found, %", "Precision, %", "In the map", "Share, %", *area]]
        for row in self.rows:
            value, name, true, found, precision, mapped, share, size = row.values()
            cells = [f"{true:,}", number(found), number(precision), f"{mapped:,}", number(share)]
            label = f"{value} {name}" if value in self.truth.names else name
            table.append([label, *cells, *[self.area_text(size)] * len(area)])
        parts = [self.summary, text_table(table)]
        if len(self.classes) <= WIDEST_MATRIX:
            labels = [value or "none" for value in self.classes.tolist()]
            body = [[v, *row] for v, row in zip(labels, self.confusion, strict=True) if v != "none"]
            parts.append(
                f"True class down, and mapped class across:\n{text_table([['', *labels], *body])}"
            )
        return "\n\n".join(parts)

    def __repr__(self) -> str:
        return str(self) + assumed(self.assumptions)

    def area_text(self, area: float | None) -> str:
        """With enough decimals to show one pixel."""
        return number(area, max(0, 1 - math.floor(math.log10(self.pixel_area or 1))))


def _known(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value
