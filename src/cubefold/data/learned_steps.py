"""Settle what the preprocessing learns from training samples, which is emsc's reference."""

from collections.abc import Sequence

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation

MOST_SAMPLES = 20_000
"""The mean of more would be no better."""


def with_learned_steps(pixels: Pixels, training: Pixels) -> Pixels:
    """The pixels, with the steps of all their scenes fitted to the training pixels alone."""
    first = pixels.scenes[0].preparation
    if not first.steps or not len(training):
        return pixels
    if first.learns:
        some = training[training.order()[evenly(len(training), MOST_SAMPLES)]]
        first = first.fitted_to(np.asarray(as_plain(some)))
    # Scenes that are prepared otherwise stay so, and the model's input check refuses them.
    shared = {"axis": first.axis, "emsc_reference": first.emsc_reference}
    own = [scene.preparation for scene in pixels.scenes]
    return prepared(pixels, [p.replace(**shared) if p.steps == first.steps else p for p in own])


def as_plain(pixels: Pixels) -> Pixels:
    """The same pixels before their steps and normalisation."""
    return prepared(pixels, [scene.preparation.plain for scene in pixels.scenes])


def prepared(pixels: Pixels, preparations: Sequence[Preparation]) -> Pixels:
    """The same pixels, under another preparation for each of their scenes."""
    pairs = zip(pixels.scenes, preparations, strict=True)
    scenes = tuple(scene.with_preparation(preparation) for scene, preparation in pairs)
    return Pixels(scenes, pixels.rows, pixels.columns, pixels.scene_index)
