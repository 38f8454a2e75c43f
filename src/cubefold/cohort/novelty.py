"""Whether a sample looks like those that a model learned from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubefold.arrays.order import evenly
from cubefold.stages.protocol import saved_as

MOST_BANDS = 256
DEVIATIONS = np.array([4.0, 3.5, 2.75])
"""How many times the usual distance a sample may lie from a diagnosis, in brightness, shape and
pattern. The more directions a distance spreads over, the less it varies by chance."""

ASSUMED = np.array([0.09, 0.03, 1.0])
"""The usual distance in brightness, shape and pattern, where too few patients show it."""

ASSUMED_IF_NORMALISED = np.array([0.14, 0.03, 1.0])
"""Brightness cannot mislead a model of normalised spectra; it only hints at another set-up."""

ASSUMED_PATIENTS = 2
"""How many patients that assumption counts as."""

ENOUGH_PATIENTS = 4
"""Fewer do not show in which directions patients vary."""

FINEST_PATTERN = 0.0005
"""No direction is taken to vary by less than this share of the spectrum."""

PIXEL_SHARE = 0.1
"""Patients are taken to vary as their pixels do too, by this share of the variance. With more,
the noise of single pixels would hide the band of a disease that the model never saw."""

MANY_PATIENTS, FALSE_ALARMS = 10, 0.01
"""That many show how widely the distances spread, which can tighten the limit on the pattern."""

MOST_LEFT_OUT = 40


def merge_bands(spectra: np.ndarray, most: int = MOST_BANDS) -> np.ndarray:
    """Average neighbouring bands until at most ``most`` remain, which bounds the cost."""
    count = spectra.shape[1]
    starts = np.arange(0, count, -(-count // most))
    return np.add.reduceat(spectra, starts, 1, np.float64) / np.diff(starts, append=count)


@dataclass(frozen=True, eq=False)
class Appearance:
    """The mean spectrum of one image's region, or of one patient's point spectra.

    Attributes
    ----------
    level : the logarithm of the mean's length
    shape : the mean, at unit length
    departures : array of shape (n, bands); each spectrum less the mean, in the mean's lengths
    """

    level: float
    shape: np.ndarray
    departures: np.ndarray

    @classmethod
    def of(cls, spectra: np.ndarray) -> Appearance:
        """From spectra with data, not normalised. The oddest fiftieth (hot pixels) is left out."""
        spectra = merge_bands(spectra)
        oddness = np.square(spectra - np.median(spectra, axis=0)).sum(axis=1)
        spectra = spectra[oddness <= np.quantile(oddness, 0.98, method="higher")]
        mean = spectra.mean(axis=0)
        length = float(np.linalg.norm(mean)) or 1e-30
        return cls(np.log(length), mean / length, (spectra - mean) / length)

    @property
    def scatter(self) -> np.ndarray:
        """The covariance of the departures."""
        return self.departures.T @ self.departures / len(self.departures)


@saved_as("familiarity")
@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """How far a sample may lie from the nearest diagnosis, by each of three measures.

    They are the brightness, the shape of the mean spectrum, and its pattern: the shape again,
    with least weight on the directions in which patients and their pixels vary anyway.

    Attributes
    ----------
    levels, shapes : arrays of shape (diagnoses,) and (diagnoses, bands)
    whitening : array of shape (bands, bands); zero where patients were too few for a pattern
    limits : array of shape (3,)
    noise : array of shape (3,); what is added to the limits for a sample of one spectrum
    """

    levels: np.ndarray
    shapes: np.ndarray
    whitening: np.ndarray
    limits: np.ndarray
    noise: np.ndarray

    @classmethod
    def learn(
        cls, patients: Sequence[Sequence[Appearance]], labels: np.ndarray, normalised: bool = False
    ) -> NoveltyDetector:
        """Set the limits by how far each training patient's images lie from the other patients."""
        levels = np.array([np.mean([image.level for image in own]) for own in patients])
        shapes = np.array([np.mean([image.shape for image in own], axis=0) for own in patients])
        departures = [np.concatenate([image.departures for image in own]) for own in patients]
        departures = [rows[evenly(len(rows), 100)] for rows in departures]
        total = np.zeros((shapes.shape[1],) * 2)
        for rows in departures:
            total += rows.T @ rows / len(rows)
        _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)

        def learn_from(kept: np.ndarray, within: np.ndarray) -> NoveltyDetector:
            members = [kept & (classes == each) for each in np.unique(classes[kept])]
            whitening = np.zeros_like(within)
            if len(patients) >= ENOUGH_PATIENTS:
                between = np.cov(shapes[kept].T, bias=True)
                floor = FINEST_PATTERN**2 * np.eye(len(within))
                whitening = np.linalg.inv(
                    np.linalg.cholesky(between + PIXEL_SHARE * within + floor)
                )
            centres = (
                np.array([each[own].mean(axis=0) for own in members]) for each in (levels, shapes)
            )
            return cls(next(centres), next(centres), whitening, ASSUMED, ASSUMED)

        left_out = evenly(len(patients), MOST_LEFT_OUT)
        distances = np.empty((len(left_out), 3))
        for row, patient in enumerate(left_out):
            own = departures[patient].T @ departures[patient] / len(departures[patient])
            others = learn_from(
                np.arange(len(patients)) != patient, (total - own) / (len(patients) - 1)
            )
            distances[row] = _rms(np.array([others.distances(each) for each in patients[patient]]))

        within = total / len(patients)
        whole = learn_from(np.ones(len(patients), bool), within)
        typical = shapes.mean(axis=0)
        whitened = np.sum(whole.whitening @ within * whole.whitening)
        noise = np.sqrt(np.abs([typical @ within @ typical, np.trace(within), whitened]))
        assumed = ASSUMED_IF_NORMALISED if normalised else ASSUMED
        limits = _limits(distances, sizes[classes[left_out]] > 1, assumed)
        return cls(whole.levels, whole.shapes, whole.whitening, limits, DEVIATIONS * noise)

    def distances(self, sample: Appearance) -> np.ndarray:
        """From the nearest diagnosis: in brightness, in shape and in pattern."""
        gaps = sample.shape - self.shapes
        lengths = (np.linalg.norm(each, axis=1) for each in (gaps, gaps @ self.whitening.T))
        return np.array([np.abs(sample.level - self.levels).min(), *map(np.min, lengths)])

    def objection(self, sample: Appearance) -> str:
        """Why the sample is unlike the training data; empty if it is not."""
        distances = self.distances(sample)
        limits = np.sqrt(self.limits**2 + self.noise**2 / len(sample.departures))
        beyond = distances > limits
        if beyond[0]:
            side = "brighter" if sample.level > self.levels.mean() else "darker"
            return f"{np.exp(distances[0]):.3g} times {side} (limit {np.exp(limits[0]):.3g})"
        if beyond[1]:
            return f"its mean spectrum differs by {distances[1]:.0%} (limit {limits[1]:.0%})"
        if beyond[2]:
            return (
                "its mean spectrum has a pattern that no training patient has "
                f"({distances[2] / limits[2]:.2f} times the limit)"
            )
        return ""


def _limits(distances: np.ndarray, has_peer: np.ndarray, assumed: np.ndarray) -> np.ndarray:
    """From each left-out patient's three distances, of shape (patients, 3)."""
    seen, count = distances[has_peer], has_peer.sum()
    usual = assumed
    if count:
        # One odd training patient must not open the door to all others.
        measured = _rms(np.minimum(seen, DEVIATIONS * np.median(seen, axis=0)))
        measured *= 1 + 1 / count  # a few patients may be alike by chance
        usual = np.sqrt(np.average([assumed**2, measured**2], 0, [ASSUMED_PATIENTS, count]))
    if count >= ENOUGH_PATIENTS or has_peer.all():
        return np.minimum(DEVIATIONS * usual, [np.inf, np.inf, _prediction_limit(seen[:, 2])])
    # The distance to another diagnosis includes the disease, so it counts by half.
    return DEVIATIONS * np.maximum(usual, distances[~has_peer].max(axis=0) / 2)


def _prediction_limit(distances: np.ndarray) -> float:
    """What only ``FALSE_ALARMS`` of new patients would exceed, if distances are log-normal."""
    from scipy.special import stdtrit

    if (count := len(distances)) < MANY_PATIENTS or not distances.all():
        return np.inf
    logs, reach = np.log(distances), stdtrit(count - 1, 1 - FALSE_ALARMS) * np.sqrt(1 + 1 / count)
    return float(np.exp(logs.mean() + reach * logs.std(ddof=1)))


def _rms(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(rows).mean(axis=0))
