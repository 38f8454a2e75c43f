"""The part of ``auto`` that carries over to other data: a model that holds no positions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubefold.arrays.order import order_by_value
from cubefold.arrays.threads import own_threads
from cubefold.auto import views
from cubefold.auto.components import Components, find_components
from cubefold.auto.members import Recipe, thin_classes
from cubefold.auto.memo import NO_MEMO, Memo
from cubefold.auto.settings import Settings
from cubefold.auto.weighing import (
    Caution,
    Labelled,
    ensemble_of,
    expected_accuracy,
    fit_members,
    priors_of,
    weigh,
)
from cubefold.data.pixels import Pixels
from cubefold.errors import CubefoldError
from cubefold.scatter.classes import total_scatter
from cubefold.scatter.within import within_class_whitening
from cubefold.solvers.eigen import NO_SPREAD, NULL, count_components, fix_signs
from cubefold.spatial.tiles import features_at
from cubefold.stages.ensemble import Ensemble, Estimate
from cubefold.stages.filter_bank import FilterBank
from cubefold.stages.projection import Projection
from cubefold.stages.protocol import Stage
from cubefold.validation.fields import find_fields
from cubefold.validation.folds import FOLDS, deal_folds, halve_lone_groups

SCENE_PENALTY, TABLE_PENALTY = 5.0, 20.0
"""How firmly the weights keep to their prior."""

SHARPNESS, LEAST_SHARPNESS = 9.5, 1.2
"""Over the number of classes, since more of them leave more ways to be wrong on new ground."""

TABLE_SHARPENING = 4.0
"""Held-out rows show how sure a table's model may be. Pixels of one scene only flatter it."""

FEW_COMPONENTS, PLENTY = 10, 300
"""If discriminants of so few components get this many labels all right, nothing more is used."""

NEARBY_PAIRS, AROUND, APART = 1500, 16, 4


@dataclass(frozen=True, eq=False)
class Fitted:
    """The stages from a sample to the ensemble's features, and the ensemble.

    Attributes
    ----------
    known : the labelled samples, with those features
    basis : the directions, as rows, among which compact features are sought
    """

    stages: tuple[Stage, ...]
    rule: Ensemble
    expected_accuracy: Estimate | None
    known: Labelled
    basis: np.ndarray | None = None

    @property
    def window(self) -> int:
        return 1 + 2 * sum(stage.halo for stage in self.stages)

    def reduction(self, n_components: int | None) -> Projection:
        """From those features to a few, in units of their spread within classes."""
        features, labels = self.known.features.astype(np.float64), self.known.labels
        basis = np.eye(features.shape[1]) if self.basis is None else self.basis
        whitening = basis.T @ within_class_whitening(features @ basis.T, labels)
        variances, axes = np.linalg.eigh(total_scatter(features @ whitening))
        available = int(np.count_nonzero(variances > NULL * variances[-1]))
        count = count_components(n_components, available, max(10, labels[-1] + 1))
        directions = fix_signs((whitening @ axes[:, ::-1][:, :count]).T)
        return Projection((directions,), directions @ np.median(features, axis=0))


def fit_auto(
    samples: Pixels | np.ndarray, labels: np.ndarray, groups: np.ndarray | None, settings: Settings
) -> Fitted:
    """From pixels of scenes or rows of a table, and their classes, which count from 0."""
    with own_threads(settings.n_jobs) as workers:
        settings = replace(settings, n_jobs=workers)
        if isinstance(samples, Pixels):
            return _fit_scenes(samples, labels, groups, settings)
        return _fit_table(samples, labels, groups, settings)


def _fit_table(
    spectra: np.ndarray, labels: np.ndarray, groups: np.ndarray | None, settings: Settings
) -> Fitted:
    rows = _by_class(order_by_value(spectra, labels), labels, settings.max_samples)
    spectra, labels = np.asarray(spectra[rows], np.float64), labels[rows]
    if not np.ptp(spectra, axis=0).any():
        raise CubefoldError(NO_SPREAD)
    groups = np.unique(
        np.arange(len(rows)) if groups is None else groups[rows], return_inverse=True
    )[1]
    known = Labelled(spectra, labels, groups, deal_folds(labels, halve_lone_groups(groups, labels)))
    basis = views.leading_directions(spectra)
    fitted = _fit((), views.of_spectra(spectra, basis), known, TABLE_PENALTY, settings.n_jobs)
    return replace(fitted, basis=basis)


def _fit_scenes(
    pixels: Pixels, labels: np.ndarray, groups: np.ndarray | None, settings: Settings
) -> Fitted:
    plan = Plan.of(pixels, labels, groups, settings)
    stages = plan.stages(settings.side)
    features = features_at(plan.wanted, stages, np.float32)
    known, nearby = plan.split(features)
    if known.weights[known.tested].sum() >= PLENTY:
        few = min(FEW_COMPONENTS, plan.count)
        recipes = views.of_pixels(plan.components, few, tuple(each[:, :few] for each in nearby))
        # The spectra's kernel stays, with no say in the decision, to measure novelty.
        recipes = [recipes[0], recipes[2], recipes[1]._replace(prior=(0, 0))]
        simple = _fit(
            (plan.projection(few),),
            recipes,
            replace(known, features=known.features[:, :few]),
            np.inf,
            settings.n_jobs,
        )
        if simple.expected_accuracy and simple.expected_accuracy.value == 1:
            return simple
    recipes = views.of_pixels(plan.components, plan.count, nearby)
    fitted = _fit(stages, recipes, known, SCENE_PENALTY, settings.n_jobs)
    # The strengths of edges come last. They are in other units than the components and blurs.
    bank, count = stages[-1], features.shape[1]
    edges = len(bank.usual_steps) * len(bank.edge_blurs) if isinstance(bank, FilterBank) else 0
    return replace(fitted, basis=np.eye(count - edges, count))


@dataclass(frozen=True, eq=False)
class Plan:
    """What is settled about labelled scenes before any pixel's features are worked out.

    Attributes
    ----------
    wanted : the pixels to learn from, by class; then some around them; then a partner of each
    labels, groups, folds : of the first
    every_fold : the fold of each label that was given, learned from or not
    """

    components: Components
    wanted: Pixels
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    every_fold: np.ndarray

    @classmethod
    def of(
        cls,
        pixels: Pixels,
        labels: np.ndarray,
        groups: np.ndarray | None,
        settings: Settings,
        memo: Memo = NO_MEMO,
    ) -> Plan:
        order = _by_class(pixels.order(), labels, None)
        pixels, labels = pixels[order], labels[order]
        strokes = find_fields(pixels, labels)
        # A model is for new scenes, so a class that is in several is held out a scene at a time.
        owners = np.unique(
            pixels.scene_index if groups is None else groups[order], return_inverse=True
        )[1]
        is_widespread = (
            np.bincount(np.unique([labels, owners], axis=1)[0]) > 1 if owners.any() else None
        )
        together = strokes
        if is_widespread is not None:
            together = np.where(is_widespread[labels], strokes.max() + 1 + owners, strokes)
        parts = halve_lone_groups(together, labels)
        # With two strokes a class, two folds hold each of them out.
        most = np.bincount(np.unique([labels, parts], axis=1)[0]).max()
        folds = deal_folds(labels, parts, int(np.clip(most, 2, FOLDS)))
        rows = _by_class(np.arange(len(labels)), labels, settings.max_samples)
        known, scenes = pixels[rows], [scene for scene, _ in pixels[rows].by_scene()]
        components = find_components(scenes, known, labels[rows], n_jobs=settings.n_jobs, memo=memo)
        wanted = Pixels.concatenate([known, *_nearby_pairs(known)])
        every_fold = folds[np.argsort(order)]
        return cls(components, wanted, labels[rows], together[rows], folds[rows], every_fold)

    @property
    def count(self) -> int:
        return len(self.components.principal)

    def projection(self, count: int | None = None) -> Projection:
        directions = self.components.principal[:count]
        return Projection((directions,), directions @ self.components.centre)

    def stages(self, window: int) -> tuple[Stage, ...]:
        bank = [views.filter_bank(self.components, window)] if window > 1 else []
        return self.components.fence, self.projection(), *bank

    def split(self, features: np.ndarray) -> tuple[Labelled, tuple[np.ndarray, ...]]:
        """The features of the ``wanted`` pixels, as the labelled ones and the two of each pair."""
        count = len(self.labels)
        known = Labelled(features[:count], self.labels, self.groups, self.folds)
        return known, tuple(np.split(features[count:], 2))


def _fit(
    stages: tuple[Stage, ...],
    recipes: Sequence[Recipe],
    known: Labelled,
    penalty: float,
    n_jobs: int | None,
) -> Fitted:
    members, scores = fit_members(recipes, known, n_jobs)
    weights, novelty = priors_of(recipes)
    if penalty < np.inf:
        weights = weigh(scores, known, weights, penalty)
    pooled = np.tensordot(weights, scores, 1)
    caution = Caution(max(SHARPNESS / len(pooled), LEAST_SHARPNESS), softening=0.25)
    caution = caution.within(pooled, known, 1 if stages else TABLE_SHARPENING)
    rule = ensemble_of(members, weights, novelty, scores, caution)
    return Fitted(stages, rule, expected_accuracy(pooled.T, known), known)


def _by_class(order: np.ndarray, labels: np.ndarray, at_most: int | None) -> np.ndarray:
    order = order[np.argsort(labels[order], kind="stable")]
    return order[thin_classes(labels[order], at_most or len(order))]


def _nearby_pairs(known: Pixels) -> tuple[Pixels, Pixels]:
    rng = np.random.default_rng(0)
    anchors = known[rng.integers(len(known), size=NEARBY_PAIRS)]
    ends = np.array([scene.size for scene in known.scenes])[anchors.scene_index].T - 1
    first = rng.integers(-AROUND, AROUND + 1, ends.shape)
    first += anchors.rows, anchors.columns
    first = np.abs(ends - np.abs(ends - np.abs(first))).clip(0, ends)
    second = np.minimum(first + APART * np.eye(2, dtype=int)[:, np.arange(NEARBY_PAIRS) % 2], ends)
    return (
        Pixels(known.scenes, first[0], first[1], anchors.scene_index),
        Pixels(known.scenes, second[0], second[1], anchors.scene_index),
    )
