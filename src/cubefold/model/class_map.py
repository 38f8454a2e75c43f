"""The result of mapping a scene."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.data.labels import Labels
from cubefold.data.scene import Scene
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
from cubefold.model.layers import Layers, Legend
from cubefold.stages.ensemble import Estimate

MAP = "map"
LAYERS = {"confidence": "", "novelty": ", from a model of auto"}
"""What may be saved beside a map, and what else each needs."""


class ClassMap(Labels):
    """A class for each pixel, in the user's own label values. ``np.asarray`` gives the map.

    0 marks pixels with no data, and those outside the region that was asked for.

    Attributes
    ----------
    confidence : float32 array of shape (rows, columns), or None
        From 0 to 1, and NaN where the map is 0. ``predict`` gives it only on request. From
        ``auto``, it is the probability that the pixel's class is right.
    probabilities : float32 array of shape (rows, columns, classes), or None
        From ``auto``, with the confidence; for the labelled classes, in rising order.
    novelty : float32 array of shape (rows, columns), or None
        From ``auto``, with the confidence. About 0 for a typical pixel of a labelled class, and
        above 1 for one that is like none of them.
    expected_accuracy : Estimate or None
        The average accuracy from 0 to 1, as ``value``, and its 90% interval, ``low`` to ``high``.
    assumptions : tuple of str
        Whatever was assumed about the inputs.
    choice : Choice or None
        What ``auto`` chose.
    """

    confidence: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    novelty: np.ndarray | None = None
    expected_accuracy: Estimate | None = None
    choice: Any = None

    @classmethod
    def of(
        cls,
        layers: Layers,
        legend: Legend,
        scene: Scene,
        files: Sequence[Path],
        expected_accuracy: Estimate | None,
    ) -> ClassMap:
        result = cls(
            layers.values,
            legend.names,
            legend.colours,
            georeference=scene.georeference,
            files=tuple(files),
        )
        _, result.confidence, result.novelty, result.probabilities = layers
        result.expected_accuracy = expected_accuracy
        return result

    def save(
        self,
        path: PathLike,
        *,
        confidence: bool | None = None,
        novelty: bool | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write the map in the format that the extension names, with its names and colours.

        Parameters
        ----------
        confidence, novelty : bool, optional
            Whether ``<name>_confidence`` or ``<name>_novelty`` goes beside it. By default, only
            in place of an earlier one. An earlier one never stays beside the new map.
        overwrite : bool
            Replace a file even if it is not an unedited map of ours.
        """
        beside = [
            name
            for name, asked in zip(LAYERS, (confidence, novelty), strict=True)
            if asked or (asked is None and getattr(self, name) is not None and _earlier(path, name))
        ]
        check_map_outputs(path, beside, self.files, overwrite)
        for name in beside:
            self._layer(name)
        # The old ones go first, so that a kill cannot leave them beside the new map.
        for name in LAYERS:
            for file in _earlier(path, name):
                Output(f"{name} map", self.files, overwrite).remove(file)
        write_classes(path, self, Output(MAP, self.files, overwrite))
        for name in beside:
            self._save_layer(name, layer_path(path, name), overwrite)

    def save_confidence(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the confidence as one band. A PNG holds it as greys, from black at 0 to white."""
        self._save_layer("confidence", path, overwrite)

    def confidence_picture(self) -> np.ndarray:
        """The confidence as a grey RGB image."""
        return _greys(self._layer("confidence"))

    def _pictures(self, step: int) -> dict[str, np.ndarray]:
        layers = {name.capitalize(): getattr(self, name) for name in LAYERS}
        greys = {k: _greys(v[::step, ::step]) for k, v in layers.items() if v is not None}
        return super()._pictures(step) | greys

    def _layer(self, name: str) -> np.ndarray:
        if (layer := getattr(self, name)) is None:
            raise CubefoldError(
                f"This map has no {name}. Predict it with confidence=True{LAYERS[name]}."
            )
        return layer

    def _save_layer(self, name: str, path: PathLike, overwrite: bool) -> None:
        layer, output = self._layer(name), Output(f"{name} map", self.files, overwrite)
        if (suffix := Path(path).suffix.lower()) == ".png":
            write_picture(path, _greys(layer), output)
        elif suffix == ".npy":
            with output.file(path) as draft:
                save_npy(draft, layer)
        else:
            write_bands(path, layer[..., None], self.georeference, output)


def layer_path(map_path: PathLike, name: str) -> Path:
    """Where a layer goes: ``map_confidence.tif`` for ``map.tif``."""
    path = Path(map_path)
    return path.with_name(f"{path.stem}_{name}{path.suffix}")


def layers_beside(confidence: bool, novelty: bool) -> list[str]:
    return list(compress(LAYERS, (confidence, novelty)))


def check_map_outputs(
    path: PathLike, beside: Sequence[str], inputs: Sequence[PathLike], overwrite: bool
) -> None:
    """Refuse, before long work, a map or its layers that could not or must not be written."""
    check_raster(path, Output(MAP, inputs, overwrite))
    for name in LAYERS:
        if name in beside or _earlier(path, name):
            check_raster(layer_path(path, name), Output(f"{name} map", inputs, overwrite))


def _earlier(map_path: PathLike, name: str) -> list[Path]:
    return [file for file in raster_files(layer_path(map_path, name)) if file.exists()]


def _greys(layer: np.ndarray) -> np.ndarray:
    return np.dstack([np.round(255 * np.nan_to_num(layer).clip(0, 1)).astype(np.uint8)] * 3)


def report_blanks(scene_name: str, values: np.ndarray, region: np.ndarray | None) -> None:
    asked = values.size if region is None else np.count_nonzero(region)
    if asked and not values.any():
        raise CubefoldError(
            f"{scene_name}: none of the {asked:,} pixels to classify has data in every band that "
            "is used. Look at it with `cubefold info`, and leave out empty bands (--bands)."
        )
    if blank := asked - np.count_nonzero(values):
        notice(f"{scene_name}: {blank:,} of {asked:,} pixels have no data, and stay 0.")
