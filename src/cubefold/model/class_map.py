"""The result of mapping a scene."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cubefold.data.labels import Labels
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike, atomic_output
from cubefold.io.writers import check_raster_output, write_features, write_map, write_picture
from cubefold.messages import notice

if TYPE_CHECKING:
    from cubefold.auto.mapping import Choice


class ClassMap(Labels):
    """A class for each pixel, in the user's own label values. ``np.asarray`` gives the map.

    0 marks pixels with no data, and those outside the region that was asked for.

    Attributes
    ----------
    confidence : float32 array of shape (rows, columns), or None
        From 0 to 1, and NaN where the map is 0. ``predict`` gives it only on request.
    choice : Choice or None
        What ``auto`` chose.
    """

    confidence: np.ndarray | None = None
    choice: Choice | None = None

    def save(self, path: PathLike) -> None:
        """Write the map in the format that the extension names, with its names and colours."""
        write_map(path, self, self.files)

    def save_confidence(self, path: PathLike) -> None:
        """Write the confidence as one band. A PNG holds it as greys, from black at 0 to white."""
        if self.confidence is None:
            raise CubefoldError("This map has no confidence. Predict it with confidence=True.")
        if Path(path).suffix.lower() == ".png":
            write_picture(path, self.confidence_picture(), self.files)
        elif Path(path).suffix.lower() == ".npy":
            with atomic_output(path, self.files) as draft, draft.open("wb") as file:
                np.save(file, self.confidence)
        else:
            write_features(path, self.confidence[..., None], self.georeference, self.files)

    def confidence_picture(self) -> np.ndarray:
        """The confidence as a grey RGB image."""
        assert self.confidence is not None
        return np.dstack([np.round(255 * np.nan_to_num(self.confidence)).astype(np.uint8)] * 3)


def confidence_path(map_path: PathLike) -> Path:
    """Where a map's confidence goes: ``map_confidence.tif`` for ``map.tif``."""
    path = Path(map_path)
    return path.with_name(f"{path.stem}_confidence{path.suffix}")


def check_map_outputs(path: PathLike, with_confidence: bool, inputs: Iterable[PathLike]) -> None:
    """Refuse, before long work, a map or its confidence that could not or must not be written."""
    inputs = tuple(inputs)
    check_raster_output(path, inputs)
    if with_confidence:
        check_raster_output(confidence_path(path), inputs)


def report_blanks(scene_name: str, values: np.ndarray, region: np.ndarray | None) -> None:
    asked = values.size if region is None else np.count_nonzero(region)
    if blank := asked - np.count_nonzero(values):
        notice(f"{scene_name}: {blank:,} of {asked:,} pixels have no data, and stay 0.")
