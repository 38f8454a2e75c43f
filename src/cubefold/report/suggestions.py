"""The places to label next: as a table to fill in, as points for other programs, and a picture."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.display import false_colour, paint
from cubefold.data.georeference import Georeference
from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.io.table_writer import write_table
from cubefold.io.writers import write_classes
from cubefold.messages import under
from cubefold.model.class_map import ClassMap

HEADER = ("rank", "row", "column", "label", "proposed", "confidence", "gain")

KIND = "suggestions"

PANEL_POINTS = 280
"""About how wide a panel of the picture is."""


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions:
    """Pixels to label, best first.

    Attributes
    ----------
    rows, columns : arrays of shape (count,), counted from 0
    gains : array of shape (count,)
        The share of the map's doubt, or without labels of the scene, that each would add to
        what the labels cover; 0.7 times that for a pixel on an edge.
    proposed : ClassMap, or None with fewer than two classes labelled
    scene : Scene
    files : the inputs, which are never overwritten
    assumptions : whatever was assumed about them
    """

    rows: np.ndarray
    columns: np.ndarray
    gains: np.ndarray
    proposed: ClassMap | None
    scene: Scene
    files: tuple[Path, ...] = ()
    assumptions: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return under(f"<Suggestions: {len(self)} places>", self.assumptions)

    def table(self) -> list[tuple[Any, ...]]:
        """The rows of ``suggestions.csv``, whose label column is left for the user."""
        lines, mapped = [], self.proposed
        for index, place in enumerate(zip(self.rows.tolist(), self.columns.tolist(), strict=True)):
            guess: tuple[Any, ...] = None, None
            if mapped is not None and mapped.confidence is not None:
                value = int(mapped[place])
                guess = mapped.names.get(value, value), round(float(mapped.confidence[place]), 3)
            lines.append((index + 1, *place, None, *guess, round(float(self.gains[index]), 4)))
        return lines

    def save(self, folder: PathLike, *, overwrite: bool = False) -> list[Path]:
        """Write the table, the points, the picture and any proposed mask. Returns their paths."""
        paths = output_paths(folder, self.scene, self.files, overwrite)
        (table, points, picture, mask), output = paths, Output(KIND, self.files, overwrite)
        write_table(table, HEADER, self.table(), output)
        output.write_text(points, json.dumps(_geojson(self), indent=1))
        with output.file(picture) as draft:
            _figure(self).savefig(draft, dpi=180)
        if self.proposed is None:
            output.remove(mask)
            return paths[:3]
        write_classes(mask, self.proposed, output)
        return paths


def output_paths(
    folder: PathLike, scene: Scene, inputs: tuple[Path, ...], overwrite: bool
) -> list[Path]:
    """Refuse a folder in which an input, or answers that were filled in, would be lost."""
    names = ["suggestions.csv", "suggestions.geojson", "suggestions.png"]
    names += ["proposed.tif" if scene.georeference else "proposed.png"]
    return Output(KIND, inputs, overwrite).check_folder(folder, names)


def _geojson(found: Suggestions) -> dict[str, Any]:
    """Pixel centres as QuPath's annotations, or on the map for a georeferenced scene."""
    place, collection = found.scene.georeference, {"type": "FeatureCollection"}
    points = np.column_stack([found.columns, found.rows]) + 0.5
    extra: dict[str, Any] = {"objectType": "annotation"}
    system: dict[str, Any] = {}
    if place:
        (points, system), extra = _on_the_map(points, place), {"label": None}
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": point},
            "properties": {"name": f"suggestion {rank}", **extra},
        }
        for rank, point in enumerate(points.tolist(), start=1)
    ]
    return {**collection, **system, "features": features}


def _on_the_map(points: np.ndarray, place: Georeference) -> tuple[np.ndarray, dict[str, Any]]:
    """Longitude and latitude, as GeoJSON asks; or the scene's own units, if it is not on Earth."""
    from rasterio.warp import transform

    from cubefold.io.gdal import as_crs

    points = place.to_map(points)
    system = as_crs(place.crs) if place.crs else None
    if system is None or not (system.is_projected or system.is_geographic):
        return points, {}
    try:
        degrees = np.transpose(transform(system, "EPSG:4326", *points.T))
    except Exception:  # GDAL's error for a system on another planet has no public class
        return points, {}
    name = {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}
    return degrees, {"crs": {"type": "name", "properties": name}}


def _figure(found: Suggestions) -> Any:
    from matplotlib.patheffects import withStroke

    from cubefold.report.maps import map_figure

    mapped = found.proposed
    panels = {
        "Where to start" if mapped is None else "What to label next": false_colour(found.scene)
    }
    if mapped is not None and mapped.confidence is not None:
        panels["The proposed mask"] = paint(mapped)
        panels["Its confidence (white is sure)"] = mapped.confidence_picture()
    legend = Labels(np.zeros((1, 1), int)) if mapped is None else mapped
    figure = map_figure(panels, legend, "The numbers are the ranks in suggestions.csv.")
    outline = [withStroke(linewidth=2.2, foreground="black")]
    offsets = _clear_offsets(np.column_stack([found.columns, found.rows]), found.scene.shape)
    for axes in figure.axes:
        axes.autoscale(False)
        axes.plot(found.columns, found.rows, "ow", ms=6, mfc="none", path_effects=outline)
        for rank, (x, y) in enumerate(zip(found.columns, found.rows, strict=True), start=1):
            right, down = offsets[rank - 1]
            text = axes.annotate(str(rank), (x, y), (right, -down), textcoords="offset points")
            text.set(color="white", size=8, ha="center", va="center", path_effects=outline)
    return figure


def _clear_offsets(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """For each (x, y), the corner with most room for its number, in points right and down."""
    scale = PANEL_POINTS / max(shape[1], shape[0] / 1.8)
    marks, size = (places + 0.5) * scale, np.array(shape[1::-1]) * scale
    corners, taken = np.array([[8, 7], [-8, 7], [8, -7], [-8, -7]]), marks
    for index, mark in enumerate(marks):
        spots = mark + corners
        room = np.linalg.norm(spots[:, None] - taken, axis=2)
        room[:, index] = np.inf
        inside = ((spots > 4) & (spots < size - 4)).all(axis=1)
        taken = np.vstack([taken, spots[np.argmax(room.min(axis=1).clip(0, 30) + 30 * inside)]])
    return taken[len(marks) :] - marks
