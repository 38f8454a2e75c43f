"""The directions in which scenes vary most: in all, and against their noise."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from cubefold.arrays.blocks import CACHE_BYTES, blocks
from cubefold.arrays.order import evenly
from cubefold.arrays.threads import thread_map
from cubefold.auto.memo import NO_MEMO, Memo
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.stages.fence import Fence
from cubefold.stages.protocol import have_data

COMPONENTS = 30

SAMPLE = 12_007
"""How many pixels the components rest on. A prime does not keep falling on the same columns."""

RIDGE = 1e-6
BAND_RIDGE = 1e-3
"""Keeps bands that were interpolated from others, and so seem free of noise, from ruling."""


NO_FENCE = Fence(np.array(-np.inf), np.array(np.inf))


class Components(NamedTuple):
    """Two sets of directions, as rows, and the spectrum at which their features are 0.

    Attributes
    ----------
    principal : the principal components of the bands, each band in units of its own noise
    signal : the minimum noise fraction, each direction in units of its noise
    ratios : the ratio of signal to noise along each of ``signal``
    fence : what the spectra passed through first
    steps : some differences between neighbours' spectra
    """

    principal: np.ndarray
    signal: np.ndarray
    ratios: np.ndarray
    centre: np.ndarray
    fence: Fence
    steps: np.ndarray


def find_components(
    scenes: Sequence[Scene],
    known: Pixels | None = None,
    labels: np.ndarray | None = None,
    *,
    n_jobs: int | None = None,
    memo: Memo = NO_MEMO,
) -> Components:
    """From a sample of the scenes' pixels, taking differences between neighbours for noise.

    ``known`` are pixels with data, for scenes in which those might be hard to find. With their
    ``labels``, no class is taken for hot pixels, however rare it is.
    """
    spectra, others, is_sparse = memo("sample", None, partial(_sample, scenes))
    if is_sparse:
        spectra, others = _with_known(scenes, spectra, others, known)
        memo = NO_MEMO
    fence = _find_fence(memo("range", None, partial(_range, spectra, others)), known, labels)
    # Labels seldom move the fence, and nothing else here depends on them.
    work = partial(_components, spectra, others, fence, scenes[0].name, n_jobs)
    return memo("components", (fence.low.tobytes(), fence.high.tobytes()), work)


def _components(
    spectra: np.ndarray, others: np.ndarray, fence: Fence, name: str, n_jobs: int | None
) -> Components:
    spectra, steps = thread_map(fence, [spectra, others], n_jobs)
    with np.errstate(over="ignore"):
        steps -= spectra
    if not have_data(steps).any():
        steps = spectra - _moments(spectra)[0]
    (centre, total), (drift, noise) = thread_map(_moments, [spectra, steps], n_jobs)
    noise += np.outer(drift, drift)
    spread = np.sqrt(np.maximum(np.diag(noise) + RIDGE * np.diag(total), 0))
    # A band that does not vary gets a weight of 0, and so drops out.
    weights = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-7 * abs(centre))
    if not weights.any():
        raise CubefoldError(f"Every pixel of {name} is the same. Check the file.")
    total, noise = (each * np.outer(weights, weights) for each in (total, noise))
    identity, count = np.eye(len(total)), min(COMPONENTS, int(np.count_nonzero(weights)))

    whiten = np.linalg.inv(np.linalg.cholesky(noise / 2 + RIDGE * identity))
    # A band's own noise is the part of it that the other bands cannot predict.
    precision = np.diag(np.linalg.inv(noise + BAND_RIDGE * identity))
    (ratios, signal), (variances, principal) = thread_map(
        partial(_leading, total, count), [whiten, np.diag(np.sqrt(precision))], n_jobs
    )
    principal /= np.sqrt(variances[0])
    ratios = np.maximum(ratios - 1, 1e-3)
    some = steps[evenly(len(steps), 3001)]
    some = some[have_data(some) & some.any(axis=1)]
    return Components(principal * weights, signal * weights, ratios, centre, fence, some)


def _range(spectra: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The least and the most that two neighbours reach together, if there are enough pairs."""
    both = have_data(spectra) & have_data(others)
    if both.sum() < SAMPLE // 20:
        return None
    pair = (spectra, others) if both.all() else (spectra[both], others[both])
    return np.maximum(*pair).min(axis=0), np.minimum(*pair).max(axis=0)


def _find_fence(
    reached: tuple[np.ndarray, np.ndarray] | None, known: Pixels | None, labels: np.ndarray | None
) -> Fence:
    """Three times the range that neighbours, or the middle of a class, reach together."""
    if reached is None:
        return NO_FENCE
    low, high = reached
    if known is not None and labels is not None:
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            middle = np.median(np.asarray(known[members[evenly(len(members), 99)]]), axis=0)
            low, high = np.minimum(low, middle), np.maximum(high, middle)
    low, high = np.sort(np.array([low, high], np.float64), axis=0)
    return Fence(2 * low - high, 2 * high - low)


def _leading(total: np.ndarray, count: int, whiten: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(whiten @ total @ whiten.T)
    return values[::-1][:count], vectors[:, ::-1][:, :count].T @ whiten


def _sample(scenes: Sequence[Scene]) -> tuple[np.ndarray, np.ndarray, bool]:
    """Spectra; those of the next pixel down or to the right, in turn; and whether few have data."""
    pairs = []
    for scene in scenes:
        height, width, bands = scene.shape
        wanted = max(SAMPLE, 4 * bands) // len(scenes) + 1
        rows, columns = np.divmod(evenly(height * width, wanted), width)
        pairs.append(_with_neighbours(scene, rows, columns))
    spectra, others = (np.concatenate(part) for part in zip(*pairs, strict=True))
    if have_data(spectra).sum() < SAMPLE // 20:
        return spectra, others, True
    return *_without_padding(spectra, others), False


def _with_known(
    scenes: Sequence[Scene], spectra: np.ndarray, others: np.ndarray, known: Pixels | None
) -> tuple[np.ndarray, np.ndarray]:
    """A sample with few data, and some pixels that are known to have them."""
    pairs = [(spectra, others)]
    if known is not None:
        some = known[evenly(len(known), SAMPLE)]
        pairs += [_with_neighbours(s, some.rows[i], some.columns[i]) for s, i in some.by_scene()]
    spectra, others = (np.concatenate(part) for part in zip(*pairs, strict=True))
    if not have_data(spectra).any():
        raise CubefoldError(f"{scenes[0].name} has next to no pixels with data. Check the file.")
    return _without_padding(spectra, others)


def _without_padding(spectra: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Padding that no header declares is one number in every band.
    padding = [(rows == rows[:, :1]).all(axis=1) for rows in (spectra, others)]
    if (have_data(spectra) & ~padding[0]).sum() > spectra.shape[1]:
        spectra[padding[0]], others[padding[1]] = np.nan, np.nan
    return spectra, others


def _with_neighbours(
    scene: Scene, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    height, width, _ = scene.shape
    down = np.arange(len(rows)) % 2
    below, beside = np.minimum(rows + down, height - 1), np.minimum(columns + 1 - down, width - 1)
    both = scene.spectra(np.concatenate([rows, below]), np.concatenate([columns, beside]))
    return both[: len(rows)], both[len(rows) :]


def _moments(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the covariance, without no-data, rows of zeros, and hot pixels."""
    peaks = np.abs(rows).max(axis=1).astype(np.float64)
    keep = np.isfinite(peaks)
    if (peaks[keep] > 0).any():
        keep &= peaks > 0
        keep &= peaks <= 20 * np.quantile(peaks[keep], 0.99, method="lower")
    kept = np.flatnonzero(keep)
    # About a point near the mean, one pass gives both, and cancels no digits.
    origin = rows[kept[evenly(len(kept), 97)]].mean(axis=0, dtype=np.float64)
    shift, scatter = np.zeros_like(origin), np.zeros((len(origin),) * 2)
    for block in blocks(len(kept), origin.nbytes, max(CACHE_BYTES, scatter.nbytes)):
        part = rows[kept[block]] - origin
        shift += np.ones(len(part)) @ part / len(kept)
        scatter += part.T @ part
    return origin + shift, scatter / len(kept) - np.outer(shift, shift)
