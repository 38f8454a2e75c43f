"""The result of mapping a scene."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.labels import Labels
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.outputs import Output
from cubefold.io.writers import (
    check_raster,
    raster_files,
    save_npy,
    write_bands,
    write_classes,
    write_picture,
)
from cubefold.messages import notice

MAP, CONFIDENCE = "map", "confidence map"


class ClassMap(Labels):
    """A class for each pixel, in the user's own label values. ``np.asarray`` gives the map.

    0 marks pixels with no data, and those outside the region that was asked for.

    Attributes
    ----------
    confidence : float32 array of shape (rows, columns), or None
        From 0 to 1, and NaN where the map is 0. ``predict`` gives it only on request.
    assumptions : tuple of str
        Whatever was assumed about the inputs.
    choice : Choice or None
        What ``auto`` chose.
    """

    confidence: np.ndarray | None = None
    choice: Any = None

    def save(
        self, path: PathLike, *, confidence: bool | None = None, overwrite: bool = False
    ) -> None:
        """Write the map in the format that the extension names, with its names and colours.

        Parameters
        ----------
        confidence : bool, optional
            Whether ``<name>_confidence`` goes beside it. By default, only in place of an earlier
            one. An earlier one never stays beside the new map.
        overwrite : bool
            Replace a file even if it is not an unedited map of ours.
        """
        beside = confidence_path(path)
        if confidence is None:
            confidence = self.confidence is not None and bool(_earlier_confidence(path))
        check_map_outputs(path, confidence, self.files, overwrite)
        # The old one goes first, so that a kill cannot leave it beside the new map.
        for file in _earlier_confidence(path):
            Output(CONFIDENCE, self.files, overwrite).remove(file)
        write_classes(path, self, Output(MAP, self.files, overwrite))
        if confidence:
            self.save_confidence(beside, overwrite=overwrite)

    def save_confidence(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the confidence as one band. A PNG holds it as greys, from black at 0 to white."""
        if self.confidence is None:
            raise CubefoldError("This map has no confidence. Predict it with confidence=True.")
        output, suffix = Output(CONFIDENCE, self.files, overwrite), Path(path).suffix.lower()
        if suffix == ".png":
            write_picture(path, self.confidence_picture(), output)
        elif suffix == ".npy":
            with output.file(path) as draft:
                save_npy(draft, self.confidence)
        else:
            write_bands(path, self.confidence[..., None], self.georeference, output)

    def confidence_picture(self) -> np.ndarray:
        """The confidence as a grey RGB image."""
        assert self.confidence is not None
        return np.dstack([np.round(255 * np.nan_to_num(self.confidence)).astype(np.uint8)] * 3)


def confidence_path(map_path: PathLike) -> Path:
    """Where a map's confidence goes: ``map_confidence.tif`` for ``map.tif``."""
    path = Path(map_path)
    return path.with_name(f"{path.stem}_confidence{path.suffix}")


def check_map_outputs(
    path: PathLike, with_confidence: bool, inputs: Sequence[PathLike], overwrite: bool
) -> None:
    """Refuse, before long work, a map or its confidence that could not or must not be written."""
    check_raster(path, Output(MAP, inputs, overwrite))
    if with_confidence or _earlier_confidence(path):
        check_raster(confidence_path(path), Output(CONFIDENCE, inputs, overwrite))


def _earlier_confidence(map_path: PathLike) -> list[Path]:
    return [file for file in raster_files(confidence_path(map_path)) if file.exists()]


def report_blanks(scene_name: str, values: np.ndarray, region: np.ndarray | None) -> None:
    asked = values.size if region is None else np.count_nonzero(region)
    if asked and not values.any():
        raise CubefoldError(
            f"{scene_name}: none of the {asked:,} pixels to classify has data in every band that "
            "is used. Look at it with `cubefold info`, and leave out empty bands (--bands)."
        )
    if blank := asked - np.count_nonzero(values):
        notice(f"{scene_name}: {blank:,} of {asked:,} pixels have no data, and stay 0.")
