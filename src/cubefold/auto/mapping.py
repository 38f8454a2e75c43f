"""``auto`` on the labelled scene itself: the model, and the evidence of the labels' positions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from cubefold.arrays.blocks import BATCH_BYTES, blocks
from cubefold.arrays.order import evenly
from cubefold.arrays.threads import own_threads, thread_map
from cubefold.auto import views
from cubefold.auto.components import Components
from cubefold.auto.fitting import Plan
from cubefold.auto.ground import Ground, Guide, parts_of, with_halo
from cubefold.auto.memo import NO_MEMO, Memo
from cubefold.auto.neighbours import with_neighbours
from cubefold.auto.settings import Settings
from cubefold.auto.sweeps import path_lengths
from cubefold.auto.weighing import (
    Caution,
    confusion,
    ensemble_of,
    expected_accuracy,
    fit_members,
    priors_of,
    weigh,
)
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.spatial.tiles import Window, relative_to, widened
from cubefold.stages.ensemble import Assessment, Ensemble, Estimate, score
from cubefold.validation.folds import FOLDS, NEVER

NEAR_PRIOR = 0.15
"""The weight of every score near to labels, until held-out labels show otherwise."""

NEAR_PENALTY, FAR_PENALTY = 4.0, 20.0
"""How firmly the weights keep to their prior. Held-out labels say little about distant ground."""

CAUTION, FAR_SHARPNESS = Caution(sharpness=6.0, softening=4.0), 0.5

REACH = 0.99
"""The quantile of the held-out labels' shortest paths at which distant ground begins."""

SHARES = 0.55
"""How far the classes' shares of the scene count as their prior, given ample labels."""

AMPLE = 5
"""Labels in so many places a class are enough to show what a scene is like."""

SAMPLE = 2000

Spread = Callable[[Callable[[Window], Any], Sequence[Window]], Iterator[tuple[Window, Any]]]
"""Does some work for each part of a scene, here or elsewhere, and yields them as they finish."""


@dataclass(frozen=True, eq=False)
class Terrain:
    """A scene with its labels, from which any part's ground and paths can be worked out.

    Attributes
    ----------
    seeds : array of shape (4, labels): their rows, columns, classes and folds
    """

    scene: Scene
    components: Components
    guide: Guide
    window: int
    seeds: np.ndarray
    n_jobs: int | None
    memo: Memo

    def ground(self, part: Window) -> Ground:
        window = with_halo(part, self.scene)
        how = self.components, self.guide, self.window, self.n_jobs, self.memo
        return Ground.of(self.scene, window, *how)

    def paths(self, part: Window, ground: Ground, without: Sequence[int] = (FOLDS,)) -> np.ndarray:
        """The paths of shape (pixels, sets, classes), where each set is without one fold."""
        inside, flat = _locate(self.seeds, window := with_halo(part, self.scene), window)
        classes, folds = self.seeds[2:, inside, None]
        seeds = np.full((ground.present.size, len(without)), -1, np.int32)
        seeds[flat] = np.where(folds == without, -1, classes)
        seeds, count = seeds.reshape(*ground.present.shape, -1), self.seeds[2].max() + 1
        lengths = path_lengths(seeds, count, ground.costs, self.n_jobs)
        return lengths.reshape(-1, len(without), count)


@dataclass(frozen=True, eq=False)
class Mapper:
    """Decides any part of the scene.

    Attributes
    ----------
    ensemble : with the weights for pixels near to labels; its last score is that of the paths
    far : the weights for distant ground
    reach : the cost of path beyond which a pixel is farther from a label than held-out labels were
    shares : the logarithm of each class's prior
    """

    terrain: Terrain
    ensemble: Ensemble
    far: np.ndarray
    reach: float
    shares: np.ndarray

    def assess(self, scores: np.ndarray, paths: np.ndarray) -> Assessment:
        """From the members' scores, and the paths of shape (classes, n)."""
        scores = np.concatenate([scores, -np.log1p(paths)[None]])
        closeness = 1 / (1 + np.square(np.square(np.minimum(paths.min(axis=0) / self.reach, 1e3))))
        near, far = np.tensordot(np.array([self.ensemble.weights, self.far], np.float32), scores, 1)
        pooled = far + (near - far) * closeness + self.shares[:, None]
        return self.ensemble.pool(pooled, scores, FAR_SHARPNESS + (1 - FAR_SHARPNESS) * closeness)

    def __call__(self, part: Window, ground: Ground | None = None) -> Assessment:
        """Probabilities of shape (rows, columns, classes) and novelties; NaN without data."""
        terrain = self.terrain
        with own_threads(terrain.n_jobs) as workers:
            ground = ground or terrain.ground(part)
            paths, shape = terrain.paths(part, ground)[:, 0], ground.present.shape
            window = with_halo(part, terrain.scene)
            inner, around = relative_to(part, window), np.zeros(shape, bool)
            around[widened(inner, 8, shape)] = True
            around &= ground.present
            needed = np.flatnonzero(around)
            chances, novelty = np.zeros_like(paths), np.full(len(paths), np.nan, np.float32)

            def assess(flat: Any) -> None:
                if flat[-1] - flat[0] < len(flat):
                    flat = slice(flat[0], flat[-1] + 1)  # which copies less
                scores = score(self.ensemble.members, ground.at(flat))
                chances[flat], novelty[flat] = self.assess(scores, paths[flat].T)

            spans = self.ensemble.blocks(len(needed))
            thread_map(assess, [needed[span] for span in spans], workers, "Mapping")
            chances = with_neighbours(chances.reshape(*shape, -1), around, ground.costs, workers)
        inside, flat = _locate(terrain.seeds, part, window)
        chances.reshape(len(paths), -1)[flat] = np.eye(paths.shape[1])[terrain.seeds[2, inside]]
        novelty[flat] = np.minimum(novelty[flat], 0)
        chances[~ground.present] = np.nan
        return Assessment(chances[inner], novelty.reshape(shape)[inner])


@dataclass(frozen=True)
class Choice:
    """What ``auto`` chose. ``str`` gives it as a sentence.

    Attributes
    ----------
    trust : dict
        The share of the weight that went to "spectra", "shapes", "texture", "smoothing 8",
        "smoothing 32", and "paths" from the labels.
    far : float
        The share of the scene that is farther from a label than the held-out labels were.
    confusion : array of shape (classes, classes)
        The share of each class's held-out labels that was taken for each class.
    """

    trust: dict[str, float]
    n_components: int
    far: float
    confusion: np.ndarray = field(compare=False, repr=False)

    def __str__(self) -> str:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in self.trust.items())
        return (
            f"auto used {self.n_components} components, and weighed {shares}. "
            f"{self.far:.0%} of the pixels are far from any label, and rely more on their spectra."
        )


def here(work: Callable[[Window], Any], parts: Sequence[Window]) -> Iterator[tuple[Window, Any]]:
    return ((part, work(part)) for part in parts)


def map_scene(
    pixels: Pixels,
    labels: np.ndarray,
    within: np.ndarray | None,
    settings: Settings,
    spread: Spread = here,
    memo: Memo = NO_MEMO,
) -> tuple[Iterator[tuple[Window, Assessment]], Estimate | None, Choice]:
    """Each part's assessment as it is made, the expected accuracy, and what was chosen.

    ``labels`` are the classes of the pixels, counted from 0.
    """
    scene, parts = pixels.scenes[0], parts_of(pixels.scenes[0])
    with own_threads(settings.n_jobs) as workers:
        plan = Plan.of(pixels, labels, None, replace(settings, n_jobs=workers), memo)
        guide = Guide.of(plan.components, np.asarray(plan.wanted[: len(plan.labels)]), plan.labels)
        seeds = np.array([pixels.rows, pixels.columns, labels, plan.every_fold])
        terrain = Terrain(scene, plan.components, guide, settings.side, seeds, workers, memo)
        # A scene of one part is worked out once. Of a larger one, no part is kept.
        ground = terrain.ground(parts[0]) if len(parts) == 1 else None
        visit = partial(_visit, terrain, plan, SAMPLE // len(parts) + 101, ground=ground)
        wanted = plan.wanted.rows, plan.wanted.columns
        visited = [part for part in parts if _locate(wanted, part, part)[0].size]
        visits = sorted(
            (here if ground else spread)(visit, visited), key=lambda v: visited.index(v[0])
        )
        mapper, estimate, choice = _learn(terrain, plan, [found for _, found in visits], workers)
    parts = [part for part in parts if within is None or within[part].any()]
    return (here if ground else spread)(partial(mapper, ground=ground), parts), estimate, choice


def _visit(
    terrain: Terrain, plan: Plan, count: int, part: Window, ground: Ground | None
) -> tuple[np.ndarray, ...]:
    """Which wanted pixels lie in a part, their features and held-out paths; and a sample's."""
    with own_threads(terrain.n_jobs):
        ground = ground or terrain.ground(part)
    which, flat = _locate(
        (plan.wanted.rows, plan.wanted.columns), part, with_halo(part, terrain.scene)
    )
    present = np.flatnonzero(ground.present)
    sample = present[evenly(len(present), count)]
    # Each label's paths are those without its own fold. No label has the fold FOLDS.
    places, folds = np.append(flat, sample), np.full(len(flat) + len(sample), FOLDS)
    known = np.flatnonzero(which < len(plan.folds))
    folds[known] = np.where(plan.folds == NEVER, FOLDS, plan.folds)[which[known]]
    paths, sets = np.empty((len(places), plan.labels[-1] + 1), np.float32), np.unique(folds)
    for batch in blocks(len(sets), ground.present.size * paths[:1].nbytes, 2 * BATCH_BYTES):
        own = np.isin(folds, sets[batch])
        lengths = terrain.paths(part, ground, sets[batch].tolist())
        paths[own] = lengths[places[own], np.searchsorted(sets[batch], folds[own])]
    return which, ground.at(flat), paths[: len(flat)], ground.at(sample), paths[len(flat) :]


def _learn(
    terrain: Terrain, plan: Plan, visits: list[tuple[np.ndarray, ...]], n_jobs: int
) -> tuple[Mapper, Estimate | None, Choice]:
    which, features, paths, sample, sample_paths = map(np.concatenate, zip(*visits, strict=True))
    known, nearby = plan.split(features[np.argsort(which)])
    paths = paths[np.argsort(which)][known.tested].T
    start = features.shape[1] - len(views.WIDTHS) * plan.count
    recipes = views.of_pixels(
        plan.components, plan.count, tuple(each[:, :start] for each in nearby)
    )
    recipes += views.along_edges(start, plan.count)
    members, scores = fit_members(recipes, known, n_jobs)
    prior, novelty = priors_of(recipes)
    prior, novelty = np.append(prior, views.WEIGHTS["paths"]), np.append(novelty, 1)
    with_paths = np.concatenate([scores, -np.log1p(paths)[None]])

    places = len(np.unique(known.groups)) / len(paths)
    ample = min((places - 1) / (AMPLE - 1), 1)
    # With labels in few places, those held out say little, so the spectra keep their lead.
    lean = prior + (NEAR_PRIOR - prior) * ample
    near = weigh(with_paths, known, lean, NEAR_PENALTY / max(ample, 0.25) ** 0.5)
    # The widest view tells which field a pixel is in, which is no use far away.
    far, narrow = np.zeros_like(near), np.r_[: len(near) - 3, -1]
    far[narrow] = weigh(with_paths[narrow], known, prior[narrow], FAR_PENALTY)
    reach = max(float(np.quantile(paths.min(axis=0), REACH)), 1) if paths.size else 1.0
    ensemble = ensemble_of(members, near, novelty, with_paths, CAUTION)
    mapper = Mapper(terrain, ensemble, far, reach, np.zeros(len(paths), np.float32))
    chances = mapper.assess(score(members, sample), sample_paths.T).probabilities
    mapper.shares[:] = SHARES * ample * np.log(_class_shares(chances))

    trust = dict.fromkeys([*(recipe.view.name for recipe in recipes), "paths"], 0.0)
    names = [*(recipe.view.name for recipe in recipes for _ in recipe.prior), "paths"]
    for name, weight in zip(names, near / (near.sum() or 1), strict=True):
        trust[name] += float(weight)
    held_out = mapper.assess(scores, paths).probabilities
    distant = float(np.mean(sample_paths.min(axis=1) > reach))
    choice = Choice(trust, plan.count, distant, confusion(held_out, known))
    return mapper, expected_accuracy(held_out, known), choice


def _class_shares(chances: np.ndarray) -> np.ndarray:
    """By Saerens, Latinne and Decaestecker's (2002) iteration, and none near 0."""
    shares = even = np.full(chances.shape[1], 1 / chances.shape[1])
    for _ in range(10):
        weighted = chances * shares
        shares = 0.98 * (weighted / weighted.sum(axis=1, keepdims=True)).mean(axis=0) + 0.02 * even
    return shares


def _locate(
    places: Sequence[np.ndarray] | np.ndarray, part: Window, window: Window
) -> tuple[np.ndarray, np.ndarray]:
    """Which of these pixels lie in a part, and their row-major indices in a window around it."""
    (down, across), rows, columns = part, places[0], places[1]
    inside = np.flatnonzero(
        (rows >= down.start)
        & (rows < down.stop)
        & (columns >= across.start)
        & (columns < across.stop)
    )
    top, left, width = window[0].start, window[1].start, window[1].stop - window[1].start
    return inside, (rows[inside] - top) * width + columns[inside] - left
