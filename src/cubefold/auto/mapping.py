"""``auto`` on the labelled scene itself, where it may use the labels' positions."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cubefold.arrays.blocks import BATCH_BYTES, CACHE_BYTES, blocks
from cubefold.arrays.threads import thread_map
from cubefold.auto.member import Member, thin_classes
from cubefold.auto.pooling import pooling_weights
from cubefold.auto.sweeps import path_lengths
from cubefold.auto.views import Views
from cubefold.data.pixels import Pixels
from cubefold.progress import track
from cubefold.validation.fields import find_fields
from cubefold.validation.folds import NEVER, deal_folds, group_weights, halve_lone_groups

TRAINING_PIXELS = 4000
"""The most labels that the members learn from. Paths start from every label."""

PRIOR = 0.25
"""The weight of each score, until held-out labels show otherwise."""

NEED = 0.3
"""The error rate of pixels' own spectra below which, far from labels, the rest starts lighter."""

NEAR_PENALTY, FAR_PENALTY = 2.0, 20.0
"""How firmly the weights keep to the prior. Held-out labels say little about distant ground."""

REACH = 0.95
"""The quantile of the held-out labels' shortest paths at which distant ground begins."""

OWN_VOTES = 12
"""More than its eight neighbours have together, so that they cannot overrule a sure pixel."""

_OWN = 4
"""The first scores, those of the spectra and their shapes, use no other pixel."""


@dataclass(frozen=True)
class Choice:
    """What ``auto`` chose. ``str`` gives it as a sentence.

    Attributes
    ----------
    trust : dict
        The share of the weight that went to "spectra", to their "shapes", to "smoothing 2" and
        the other widths, and to "paths" from the labels.
    n_components : int
    reach : float
        The cost of path beyond which a pixel is farther from a label than held-out labels were.
    far : float
        The share of the mapped pixels that lie beyond it, and so do without the widest smoothing.
    """

    trust: dict[str, float]
    n_components: int
    reach: float
    far: float

    def __str__(self) -> str:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in self.trust.items())
        return (
            f"auto used {self.n_components} components, and weighed {shares}. "
            f"{self.far:.0%} of the pixels are far from any label, and rely more on their spectra."
        )


def map_scene(
    views: Views,
    pixels: Pixels,
    labels: np.ndarray,
    within: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> tuple[np.ndarray, np.ndarray, Choice]:
    """Pool the scores of each view, and of the paths to labels, as held-out labels advise.

    Parameters
    ----------
    pixels, labels : the labelled pixels, all with data, and their classes, numbered from 0
    within : boolean array of shape (rows, columns), optional

    Returns
    -------
    classes, confidence : arrays of shape (rows, columns)
        −1 and NaN where there is no data, and outside ``within``.
    choice : Choice
    """
    order = pixels.order()
    order = order[np.argsort(labels[order], kind="stable")]
    evidence = _Evidence(views, pixels[order], labels[order])
    near, far, reach = _weigh(evidence, n_jobs)
    everything = np.ones(len(labels), bool)
    members, (paths,) = evidence.members(everything, n_jobs), evidence.paths([everything])

    wanted = views.present if within is None else views.present & within
    needed = np.flatnonzero(views.present & _with_neighbours(wanted))
    chances = np.zeros_like(paths)

    def pool(flat: np.ndarray) -> int:
        scores, nearest = evidence.scores(members, paths, flat)
        closeness = 1 / (1 + np.square(np.square(nearest / reach)))
        weights = far[:, None] + (near - far)[:, None] * closeness
        pooled = np.einsum("ocn,on->cn", scores, weights.astype(np.float32))
        odds = np.exp(pooled - pooled.max(axis=0))
        chances[flat] = (odds / odds.sum(axis=0)).T
        return int(np.count_nonzero(nearest > reach))

    pixel_bytes = 4 * (len(members[0].references) + len(near) * paths.shape[1])
    spans = blocks(len(needed), pixel_bytes, 2 * CACHE_BYTES)
    beyond = sum(thread_map(pool, [needed[span] for span in spans], n_jobs, "Mapping"))
    classes, confidence = _vote(chances.reshape(*wanted.shape, -1))
    classes.flat[evidence.flat], confidence.flat[evidence.flat] = evidence.labels, 1
    classes[~wanted], confidence[~wanted] = -1, np.nan

    shares = np.add.reduceat(near, np.arange(0, len(near), 2)) / (near.sum() or 1)
    trust = dict(zip(evidence.names, shares.tolist(), strict=True))
    choice = Choice(trust, views.spectra.shape[2], reach, beyond / max(len(needed), 1))
    return classes, confidence, choice


def _with_neighbours(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1)
    down = padded[:-2] | padded[1:-1] | padded[2:]
    return down[:, :-2] | down[:, 1:-1] | down[:, 2:]


def _vote(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest class once a pixel has heard its neighbours, and its own chance of that."""
    classes = np.empty(chances.shape[:2], np.int32)
    for strip in blocks(len(chances), chances[0].nbytes, 4 * CACHE_BYTES):
        around = chances[max(strip.start - 1, 0) : strip.stop + 1]
        edges = int(strip.start == 0), int(strip.stop == len(chances))
        around = np.pad(around, (edges, (1, 1), (0, 0)))
        down = around[:-2] + around[1:-1] + around[2:]
        votes = down[:, :-2] + down[:, 1:-1] + down[:, 2:] + (OWN_VOTES - 1) * chances[strip]
        classes[strip] = votes.argmax(axis=2)
    return classes, np.take_along_axis(chances, classes[..., None], 2)[..., 0]


class _Evidence:
    """The views and the labels, sorted by class, from any part of which members are fitted."""

    def __init__(self, views: Views, pixels: Pixels, labels: np.ndarray) -> None:
        self.views, self.pixels, self.labels = views, pixels, labels
        self.flat = np.ravel_multi_index((pixels.rows, pixels.columns), views.present.shape)
        self.names = [*views.at(self.flat[:1]), "paths"]

    def members(self, kept: np.ndarray, n_jobs: int | None) -> list[Member]:
        """One for each view, from the labels that are kept."""
        rows = np.flatnonzero(kept)[thin_classes(self.labels[kept], TRAINING_PIXELS)]
        features = list(self.views.at(self.flat[rows]).values())
        return thread_map(partial(Member.fit, labels=self.labels[rows]), features, n_jobs)

    def paths(self, sets: list[np.ndarray]) -> np.ndarray:
        """The lengths of the paths to each set of labels, of shape (sets, pixels, classes)."""
        shape = self.views.present.shape
        seeds = np.full((self.views.present.size, len(sets)), -1, np.int32)
        seeds[self.flat] = np.where(sets, self.labels, -1).T
        lengths = path_lengths(seeds.reshape(*shape, -1), self.labels[-1] + 1, self.views.costs)
        return lengths.reshape(*seeds.shape, -1).swapaxes(0, 1)

    def scores(
        self, members: list[Member], paths: np.ndarray, flat: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores of shape (scores, classes, pixels), and each pixel's shortest path."""
        features, lengths = self.views.at(flat).values(), paths[flat].T.copy()
        own = [member(each) for member, each in zip(members, features, strict=True)]
        return np.concatenate([*own, -np.log(1 + lengths[None])]), lengths.min(axis=0)


def _weigh(evidence: _Evidence, n_jobs: int | None) -> tuple[np.ndarray, np.ndarray, float]:
    """The weights for pixels near to labels and far from them, and the path length between."""
    labels = evidence.labels
    strokes = find_fields(evidence.pixels, labels)
    folds = deal_folds(labels, halve_lone_groups(strokes, labels))
    tested = thin_classes(labels, TRAINING_PIXELS)
    tested = tested[folds[tested] != NEVER]
    prior = np.full(2 * len(evidence.names) - 1, PRIOR)
    scores, nearest = np.empty((len(prior), labels[-1] + 1, len(tested))), np.empty(len(tested))

    def hold_out(fold_and_paths: tuple[int, np.ndarray]) -> None:
        fold, paths = fold_and_paths
        here = folds[tested] == fold
        scores[..., here], nearest[here] = evidence.scores(
            evidence.members(folds != fold, 1), paths, evidence.flat[tested[here]]
        )

    # Each fold holds its own paths, so those of a large scene take turns.
    used, fold_bytes = np.unique(folds[tested]), 4 * scores.shape[1] * evidence.views.present.size
    for some in track(
        turns := blocks(len(used), fold_bytes, 2 * BATCH_BYTES), "Weighing", len(turns)
    ):
        paths = evidence.paths([folds != fold for fold in used[some]])
        thread_map(hold_out, list(zip(used[some], paths, strict=True)), n_jobs)
        del paths
    truth = labels[tested], group_weights(strokes[tested])
    near = pooling_weights(scores.T, *truth, prior, NEAR_PENALTY)
    # Within one stroke every view is right, so only the spectra's errors show a need for more.
    wrong = scores[:_OWN].sum(axis=0).argmax(axis=0) != truth[0]
    prior[_OWN:] *= min((wrong @ truth[1] + 0.5) / (truth[1].sum() + 1) / NEED, 1)
    # The widest view is the last. It tells which field a pixel is in, which is no use far away.
    narrow = np.ones(len(prior), bool)
    narrow[-3:-1] = False
    far = np.zeros_like(near)
    far[narrow] = pooling_weights(scores[narrow].T, *truth, prior[narrow], FAR_PENALTY)
    return near, far, max(float(np.quantile(nearest, REACH)), 1) if len(tested) else 1.0
