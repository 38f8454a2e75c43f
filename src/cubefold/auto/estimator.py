"""The part of ``auto`` that carries over to other scenes: features that hold no positions."""

from collections.abc import Iterator
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from cubefold.auto.components import COMPONENTS, find_components
from cubefold.auto.member import Member
from cubefold.errors import CubefoldError
from cubefold.methods.about import About
from cubefold.methods.base import Embedding, Training
from cubefold.parameters import ODD
from cubefold.scatter.classes import total_scatter
from cubefold.scatter.within import within_class_whitening
from cubefold.solvers.eigen import NO_SPREAD, NULL, count_components, fix_signs
from cubefold.spatial.tiles import features_at
from cubefold.stages.projection import Projection
from cubefold.stages.protocol import Stage
from cubefold.stages.window_filter import WindowFilter
from cubefold.validation.choice import choose
from cubefold.validation.fields import find_fields
from cubefold.validation.folds import deal_folds, group_weights, halve_lone_groups, held_out

WINDOWS = (5, 3, 9, 1, 15)
"""The candidates, most plausible first."""


class _Candidate(NamedTuple):
    window: int
    directions: np.ndarray
    features: np.ndarray


class Auto(Embedding):
    """Denoised, blurred spectra, in units of their spread within classes.

    It keeps the scene's 30 leading components, by noise fraction or by variance, and blurs them
    in a Gaussian window. Labels that are held out a patch at a time choose among these.

    This is what ``fit`` saves. ``classify`` goes further with the same name, since on the
    labelled scene itself it may follow edges and paths from the labels.

    Parameters
    ----------
    n_components : int, optional
        By default one for each class, and at least 10; or what the data allows if that is less.
    window : odd int or "auto"
        With 1, it takes plain arrays of spectra too.
    max_samples : int or None
        The largest classes are thinned evenly, to leave this many samples in all.

    Attributes
    ----------
    window_ : int
    components_ : array of shape (n_components, n_features)
    """

    about = About(
        family="spatial-spectral",
        summary="Chooses its own denoising and smoothing from the scene and the labels",
        source="this package",
        checked="real and simulated scenes",
    )
    supervised = True
    nested_components = True
    allowed: ClassVar = {"window": ODD.or_("auto")}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        window: int | Literal["auto"] = "auto",
        max_samples: int | None = 4000,
    ) -> None:
        self.n_components = n_components
        self.window = window
        self.max_samples = max_samples

    def _learn(self, training: Training) -> tuple[Stage, ...]:
        if not np.ptp(training.samples, axis=0).any():
            raise CubefoldError(NO_SPREAD)
        if training.pixels is None and self.window == 1:
            chosen = _principal_components(training)
        else:
            chosen = _most_accurate(list(self._candidates(training)), training)
        whitening = within_class_whitening(chosen.features, training.classes)
        variances, axes = np.linalg.eigh(total_scatter(chosen.features @ whitening))
        available = np.count_nonzero(variances > NULL * variances[-1])
        count = count_components(self.n_components, int(available), max(10, len(self.classes_)))
        self.window_ = chosen.window
        self.components_ = fix_signs((whitening @ axes[:, ::-1][:, :count]).T @ chosen.directions)
        return _stages(self.components_, _centre(training), self.window_)

    def _candidates(self, training: Training) -> Iterator[_Candidate]:
        pixels = self._positions(training)
        found = find_components([scene for scene, _ in pixels.by_scene()], pixels, fenced=False)
        bases = found.signal, found.principal
        for window in WINDOWS if self.window == "auto" else [int(self.window)]:
            both = features_at(pixels, _stages(np.vstack(bases), _centre(training), window))
            for directions, features in zip(bases, np.hsplit(both, 2), strict=True):
                yield _Candidate(window, directions, features)


def _centre(training: Training) -> np.ndarray:
    return np.median(training.samples, axis=0) * training.scale


def _stages(directions: np.ndarray, centre: np.ndarray, window: int) -> tuple[Stage, ...]:
    projection = Projection((directions,), directions @ centre)
    if window == 1:
        return (projection,)
    bell = np.exp(-8 * np.square((np.arange(window) - window // 2) / window))[None]
    return projection, WindowFilter(bell / bell.sum(), bell / bell.sum(), np.zeros(len(directions)))


def _principal_components(training: Training) -> _Candidate:
    centred = training.samples - training.samples.mean(axis=0)
    directions = np.linalg.svd(centred, full_matrices=False)[2][:COMPONENTS]
    return _Candidate(1, directions / training.scale, centred @ directions.T)


def _most_accurate(candidates: list[_Candidate], training: Training) -> _Candidate:
    """The most plausible of those within one standard error of the fewest held-out errors."""
    assert training.pixels is not None
    labels, scene_index = training.classes, training.pixels.scene_index
    strokes = find_fields(training.pixels, labels)
    # The model is for new scenes, so a class that is in several is held out a scene at a time.
    spread_out = np.array([np.ptp(scene_index[labels == c]) > 0 for c in range(labels[-1] + 1)])
    groups = np.where(spread_out[labels], scene_index, strokes)
    folds = held_out(deal_folds(labels, halve_lone_groups(groups, labels)))

    def errors_of(candidate: _Candidate) -> np.ndarray:
        features, wrong = candidate.features.astype(np.float32), np.zeros(len(labels), bool)
        for held in folds:
            member = Member.fit(features[~held], labels[~held], n_references=200)
            wrong[held] = member(features[held]).sum(axis=0).argmax(axis=0) != labels[held]
        return wrong

    return candidates[choose(np.array([*map(errors_of, candidates)]), group_weights(strokes))]
