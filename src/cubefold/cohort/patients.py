"""From classified pixels to a call for each patient, and how good those calls are."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cubefold.evaluation.metrics import Accuracy

UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False)
class Image:
    """How one image's region, or one patient's point spectra, was classified.

    Attributes
    ----------
    name : as in the table; empty for point spectra
    votes : the number of pixels given to each diagnosis
    evidence : the classifier's confidence, summed over those pixels
    doubt : why it is unlike the training data, if it is
    error : why it could not be used, if it could not
    spectrum : the mean of its prepared spectra
    picture, classes : arrays of shape (rows, columns, 3) and (rows, columns)
        The region's surroundings in false colour, and its map. Both may be thinned.
    caveat : why it could have another diagnosis than its leading one, if it could
    """

    name: str
    votes: dict[str, int]
    evidence: dict[str, float] = field(default_factory=dict)
    doubt: str = ""
    error: str = ""
    spectrum: np.ndarray | None = None
    picture: np.ndarray | None = None
    classes: np.ndarray | None = None
    caveat: str = ""

    @property
    def n_pixels(self) -> int:
        return sum(self.votes.values())

    @property
    def leading(self) -> str:
        """The diagnosis with most pixels; in a tie, with most evidence."""
        if not self.n_pixels:
            return ""
        return max(self.votes, key=lambda name: (self.votes[name], self.evidence.get(name, 0)))

    @property
    def remark(self) -> str:
        return self.error or self.doubt or self.caveat

    def share_of(self, diagnosis: str) -> float:
        """From 0 to 1; NaN without pixels."""
        return self.votes.get(diagnosis, 0) / (self.n_pixels or np.nan)


@dataclass(frozen=True, eq=False)
class Patient:
    """A patient's images, and the call that follows from them.

    Attributes
    ----------
    patient : the ID
    diagnosis : that of the table; empty if it gives none
    threshold : the share of pixels that must agree
    """

    patient: str
    diagnosis: str
    images: tuple[Image, ...]
    threshold: float

    @property
    def pooled(self) -> Image:
        """All images as one."""
        images, names = self.images, self.images[0].votes
        votes = {name: sum(each.votes[name] for each in images) for name in names}
        evidence = {name: sum(each.evidence.get(name, 0) for each in images) for name in names}
        return Image("", votes, evidence)

    @property
    def leading(self) -> str:
        """The diagnosis with most pixels, over all images."""
        return self.pooled.leading

    @property
    def share(self) -> float:
        """The leading diagnosis's share of the pixels, from 0 to 1."""
        return self.pooled.share_of(self.leading)

    @property
    def reason(self) -> str:
        """Why there is no call; empty if there is one."""
        return self._fault or self._dissent or self._caveat

    @property
    def cause(self) -> str:
        """The reason, in a few words."""
        if any(image.error for image in self.images):
            return "unusable sample"
        if self._fault:
            return "unlike the training data"
        if self._dissent:
            return "too few agree"
        return "could be another diagnosis" if self._caveat else ""

    @property
    def call(self) -> str:
        return UNDECIDED if self.reason else self.leading

    @property
    def _fault(self) -> str:
        reasons = dict.fromkeys(image.error for image in self.images if image.error)
        for image in self.images:
            if image.doubt:
                subject = image.name or "The sample"
                reasons[f"{subject} is unlike the training data: {image.doubt}."] = None
        return " ".join(reasons)

    @property
    def _dissent(self) -> str:
        votes = list(self.pooled.votes.values())
        if self.share < self.threshold - 1e-12:
            # Rounded down, so that 84.99% never reads as the 85% that it missed.
            share = np.floor(1000 * self.share + 1e-9) / 10
            return f"Only {share:g}% agree, and a call needs {100 * self.threshold:g}%."
        return "Two diagnoses tie." if votes.count(max(votes)) > 1 else ""

    @property
    def _caveat(self) -> str:
        """It holds back a call if most of the agreeing pixels lie in images that have one."""
        leading = self.leading
        agreeing = (image for image in self.images if image.leading == leading)
        shaky = {image: image.votes[leading] for image in agreeing if image.caveat}
        if 2 * sum(shaky.values()) <= self.pooled.votes[leading]:
            return ""
        return f"The pixels point to {leading}, but {max(shaky, key=shaky.__getitem__).caveat}."


def proportion(hits: int, total: int) -> dict[str, Any]:
    """A share from 0 to 1, with the exact (Clopper–Pearson) 95% interval."""
    from scipy.special import betaincinv

    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0
    high = betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1
    value = hits / total if total else None
    return {"value": value, "low": float(low), "high": float(high), "count": hits, "of": total}


def score_patients(patients: Sequence[Patient], diagnoses: Sequence[str]) -> dict[str, Any]:
    """Results by patient, by image and by pixel, as plain values.

    An undecided patient counts against both the sensitivity and the specificity.
    """
    truth = np.array([patient.diagnosis for patient in patients])
    calls = np.array([patient.call for patient in patients])
    decided = calls != UNDECIDED
    confusion = np.zeros((len(diagnoses), len(diagnoses)), np.int64)
    for patient in patients:
        confusion[diagnoses.index(patient.diagnosis)] += [*patient.pooled.votes.values()]
    pixels = Accuracy(np.arange(len(diagnoses)), confusion)
    images = [(image, patient) for patient in patients for image in patient.images]

    def share(hits: np.ndarray) -> dict[str, Any]:
        return proportion(int(hits.sum()), len(hits))

    return {
        "n_tested": len(patients),
        "right": int((calls == truth).sum()),
        "wrong": int((decided & (calls != truth)).sum()),
        "undecided": int((~decided).sum()),
        "unlike_training": sum(any(image.doubt for image in each.images) for each in patients),
        "leading_right": sum(patient.leading == patient.diagnosis for patient in patients),
        "accuracy": share(calls == truth),
        "sensitivity": {name: share(calls[truth == name] == name) for name in diagnoses},
        "specificity": {
            name: share((decided & (calls != name))[truth != name]) for name in diagnoses
        },
        "calls": {
            name: {
                call: int((calls[truth == name] == call).sum()) for call in (*diagnoses, UNDECIDED)
            }
            for name in diagnoses
        },
        "images": {
            "n_tested": len(images),
            "leading_right": sum(image.leading == patient.diagnosis for image, patient in images),
        },
        "pixels": {
            "n_tested": int(confusion.sum()),
            "oa": pixels.overall,
            "aa": pixels.average,
            "kappa": _or_none(pixels.kappa),
            "per_class": dict(zip(diagnoses, map(_or_none, pixels.per_class), strict=True)),
            "confusion": confusion.tolist(),
        },
    }


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
