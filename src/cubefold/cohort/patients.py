"""From classified pixels to a call for each patient."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cubefold.cohort.probability import MIN_PROBABILITY, needed
from cubefold.cohort.shares import as_share
from cubefold.errors import CubefoldError

UNDECIDED = "undecided"
THRESHOLD = 0.85


class Rule(NamedTuple):
    """What a call needs: a probability or, if that is None, the paper's share of the pixels."""

    threshold: float = THRESHOLD
    min_probability: float | None = MIN_PROBABILITY

    def given(self, threshold: float | str | None, min_probability: float | str | None) -> "Rule":
        """With whichever of the two the user gave."""
        if threshold is not None and min_probability is not None:
            raise CubefoldError(
                "threshold asks for the paper's rule, and min_probability for a probability. "
                "Leave one of them out."
            )
        if threshold is not None:
            return Rule(as_share(threshold, "threshold"), None)
        if min_probability is not None:
            return Rule(self.threshold, as_share(min_probability, "min_probability"))
        return self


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
    independent : how many independent spectra its region holds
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
    independent: int = 0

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
    threshold : the share of pixels that must agree under the paper's rule
    probabilities : of each diagnosis; empty if the model is not calibrated
    min_probability : what a call needs; None if the paper's rule gives the call
    lamp_like : the diagnoses that the model cannot tell from a change of lamp
    lesion : another diagnosis than the likeliest, if its votes are too many to be errors
    """

    patient: str
    diagnosis: str
    images: tuple[Image, ...]
    threshold: float
    probabilities: dict[str, float] = field(default_factory=dict)
    min_probability: float | None = None
    lamp_like: tuple[str, ...] = ()
    lesion: str = ""

    @property
    def pooled(self) -> Image:
        """All images as one."""
        images, names = self.images, self.images[0].votes
        votes = {name: sum(each.votes[name] for each in images) for name in names}
        evidence = {name: sum(each.evidence.get(name, 0) for each in images) for name in names}
        independent = min(sum(each.independent for each in images), sum(votes.values()))
        return Image("", votes, evidence, independent=independent)

    @property
    def leading(self) -> str:
        """The diagnosis with most pixels, over all images."""
        return self.pooled.leading

    @property
    def share(self) -> float:
        """The leading diagnosis's share of the pixels, from 0 to 1."""
        return self.pooled.share_of(self.leading)

    @property
    def spectrum(self) -> np.ndarray | None:
        """The mean of the images' mean spectra."""
        own = [image.spectrum for image in self.images if image.spectrum is not None]
        return np.mean(own, axis=0) if own else None

    @property
    def likeliest(self) -> str:
        """The diagnosis with the highest probability; without probabilities, the leading one."""
        return max(self.probabilities, key=self.probabilities.__getitem__, default=self.leading)

    @property
    def probability(self) -> float | None:
        """That of the likeliest diagnosis."""
        return self.probabilities.get(self.likeliest)

    def score(self, diagnosis: str) -> float:
        """Its probability; without probabilities, its share of the pixels."""
        share = np.nan_to_num(self.pooled.share_of(diagnosis))
        return self.probabilities.get(diagnosis, float(share))

    @property
    def agreement_call(self) -> str:
        """What the paper's rule alone says, with none of our checks."""
        return UNDECIDED if self._dissent else self.leading

    @property
    def reason(self) -> str:
        """Why there is no call; empty if there is one."""
        return self._obstacle[1]

    @property
    def cause(self) -> str:
        """The reason, in a few words."""
        return self._obstacle[0]

    @property
    def call(self) -> str:
        return UNDECIDED if self.reason else self._favoured

    @property
    def _favoured(self) -> str:
        return self.leading if self.min_probability is None else self.likeliest

    @property
    def _obstacle(self) -> tuple[str, str]:
        unusable = any(image.error for image in self.images)
        by_share = self.min_probability is None
        obstacles = {
            "unusable sample" if unusable else "unlike the training data": self._fault,
            "could be the lamp": self._lamp,
            "too few agree": self._dissent if by_share or not self.probabilities else "",
            "not sure enough": self._unsure,
            "could be a small lesion": "" if by_share else self._lesion,
            "could be another diagnosis": self._caveat,
        }
        return next((each for each in obstacles.items() if each[1]), ("", ""))

    @property
    def _lamp(self) -> str:
        if self._favoured not in self.lamp_like:
            return ""
        return (
            f"{' and '.join(self.lamp_like)} differ mainly as lamps do, and there is no white "
            "reference or bare glass. Fit with either, or with --same-lamp if the lamp cannot vary."
        )

    @property
    def _lesion(self) -> str:
        return self.lesion and (
            f"{self.pooled.share_of(self.lesion):.0%} of the votes are for {self.lesion}, far more "
            f"than in any training patient with {self.likeliest}. It could be a small lesion."
        )

    @property
    def _unsure(self) -> str:
        if self.min_probability is None or self.probability is None:
            return ""
        count = self.pooled.independent
        if self.probability >= (bar := needed(self.min_probability, count)):
            return ""
        spectra = "a single spectrum" if count == 1 else f"{count} independent spectra"
        return (
            f"{self.likeliest} is likeliest, at {np.floor(100 * self.probability):g}%, and a call "
            f"from {spectra} needs {np.ceil(100 * bar - 1e-9):g}%."
        )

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
        if not any(votes):
            return "No pixel bears any of the diagnoses."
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
        if 2 * sum(shaky.values()) <= self.pooled.votes.get(leading, 0):
            return ""
        return f"The pixels point to {leading}, but {max(shaky, key=shaky.__getitem__).caveat}."
