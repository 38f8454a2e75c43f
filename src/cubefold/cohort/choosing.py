"""Choose a model and calibrate it, by validation over the training patients alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cubefold.classifiers.discriminant import LinearDiscriminant
from cubefold.classifiers.plsda import PLSDA
from cubefold.classifiers.svm import TunedSVC
from cubefold.cohort.batches import batch_folds
from cubefold.cohort.lesions import lesion_labels
from cubefold.cohort.novelty import merge_bands
from cubefold.cohort.probability import Calibration
from cubefold.cohort.protocol import MOST_LEFT_OUT
from cubefold.data.dataset import Dataset
from cubefold.data.learned_steps import prepared
from cubefold.data.pixels import Pixels
from cubefold.data.scene import Scene
from cubefold.errors import CubefoldError
from cubefold.messages import collecting, warn
from cubefold.model.candidate import Candidate
from cubefold.model.training import train
from cubefold.validation import choice
from cubefold.validation.folds import FOLDS, deal_folds, held_out

FOR_SPECTRA = ("snv", "unit", "none")
"""Thickness scales a spectrum and scattering shifts it: remove both, the first, or neither."""

FOR_IMAGES = ("unit", "snv", "none")
"""A window holds flat background too, whose noise "snv" would blow up."""

PLS, LINEAR, STIFF, CURVED = USUAL = tuple(
    Candidate.of("none", each)
    for each in (PLSDA(), LinearDiscriminant(), LinearDiscriminant(0.3), TunedSVC())
)
"""The field's two standards, a stiffer one for noisy cohorts, and one that can bend."""

GOOD_ENOUGH = 0.02
"""With no greater Brier score, the first option needs no rival."""


@dataclass(frozen=True)
class Option:
    """One way to learn. If ``focal``, from the lesions alone."""

    candidate: Candidate
    normalise: str
    focal: bool = False


@dataclass(frozen=True, eq=False)
class Validation:
    """The training pixels, and how each option does on patients that it has not seen.

    Attributes
    ----------
    labels, patients : arrays of shape (n,); diagnoses count from 1, and patients from 0
    independent : array of shape (patients,); how many independent spectra each has
    batches : array of shape (patients,)
    """

    pixels: Pixels
    labels: np.ndarray
    patients: np.ndarray
    independent: np.ndarray
    batches: np.ndarray
    random_state: int
    device: str = "cpu"
    _spectra: dict[str, np.ndarray] = field(default_factory=dict)
    _calibrations: dict[tuple[Option, int], Calibration] = field(default_factory=dict)

    @property
    def diagnoses(self) -> np.ndarray:
        """Each patient's, from 0."""
        return self.labels[np.unique(self.patients, return_index=True)[1]] - 1

    def folds(self, count: int = FOLDS) -> list[np.ndarray]:
        """Masks of patients; none if a diagnosis has only one.

        Whole batches are held out where that tests everyone, so that learning the batch earns
        no confidence.
        """
        by_patient = deal_folds(
            self.diagnoses, None, count, np.random.default_rng(self.random_state)
        )
        ways = batch_folds(self.diagnoses, self.batches), held_out(by_patient)
        return next((folds for folds in ways if folds and np.any(folds, axis=0).all()), [])

    def choose(
        self, first: Candidate, normalisations: Sequence[str], rivals: Sequence[Candidate] = ()
    ) -> Option:
        """The normalisation that suits ``first``, and then the candidate."""
        options = [Option(first, name) for name in normalisations]
        if not self.folds():
            return options[0]
        everyone = np.ones(len(self.labels), bool)
        focal = [replace(each, focal=True) for each in options[:1]]
        if (self.targets(focal[0], everyone) != self.labels).any():
            options = focal + options
        best = self._best(options)
        return self._best([best, *(replace(best, candidate=each) for each in rivals)])

    def targets(self, option: Option, rows: np.ndarray) -> np.ndarray:
        """The labels that an option trains these rows on."""
        if not option.focal:
            return self.labels[rows]
        spectra = self._merged(option.normalise)[rows]
        return lesion_labels(spectra, self.labels[rows], self.patients[rows])

    def normalised(self, name: str) -> Pixels:
        scenes = self.pixels.scenes
        return prepared(self.pixels, [each.preparation.replace(normalise=name) for each in scenes])

    def calibration(self, option: Option, folds: int = FOLDS) -> Calibration:
        """From each patient's votes under a model of the other folds."""
        if (option, folds) not in self._calibrations:
            count = self.labels.max()
            votes = np.zeros((len(self.diagnoses), count + 2))
            for held in (fold[self.patients] for fold in self.folds(folds)):
                np.add.at(votes, (self.patients[held], self._predict(option, held)), 1)
            votes = votes[:, 1:-1]  # tissue that bears no diagnosis has no vote
            totals = votes.sum(axis=1)
            counts = np.minimum(totals, self.independent)
            shares = votes / np.maximum(totals, 1)[:, None]
            self._calibrations[option, folds] = Calibration(
                shares, counts, self.diagnoses, option.focal
            )
        return self._calibrations[option, folds]

    def final_calibration(self, option: Option) -> Calibration | None:
        """With more folds where patients are few and errors matter.

        A model that lacks a fifth of a few patients errs more than the final one will.
        """
        if not self.folds():
            return None
        try:
            first = self.calibration(option)
        except (CubefoldError, ValueError) as error:
            # Settings that suit all the training patients may ask too much of fewer.
            warn(f"No patients could be held out, so the paper's rule gives the calls: {error}")
            return None
        is_quick = option.candidate in (PLS, LINEAR, STIFF)
        if is_quick and len(first.labels) <= MOST_LEFT_OUT and first.losses.mean() > GOOD_ENOUGH:
            return self.calibration(option, MOST_LEFT_OUT)
        return first

    def _best(self, options: Sequence[Option]) -> Option:
        """The first that does about as well as the best."""
        weights = 1 / np.bincount(self.diagnoses)[self.diagnoses]
        weights *= len(weights) / weights.sum()
        resolution = GOOD_ENOUGH * len(weights)
        if len(options) == 1 or weights @ self.calibration(options[0]).losses <= resolution:
            return options[0]
        losses = np.array([self.calibration(each).losses for each in options])
        return options[choice.choose(losses, weights, resolution)]

    def _predict(self, option: Option, held: np.ndarray) -> np.ndarray:
        if option.candidate in USUAL:
            spectra = self._merged(option.normalise)
            rows = np.arange(len(spectra))
            pixels = Pixels((Scene(spectra[:, None], find_fills=False),), rows, 0 * rows)
        else:
            pixels = self.normalised(option.normalise)
        targets = self.targets(option, ~held)
        kept = np.flatnonzero(~held)[targets != 0]
        # Given one group, these keep their fixed settings, which spares a third level of folds.
        tunes = isinstance(option.candidate.classifier, TunedSVC | PLSDA)
        dataset = Dataset(pixels[kept], targets[targets != 0], self.patients[kept] * (not tunes))
        with collecting(pass_on=False):
            trained = train(
                dataset, option.candidate, random_state=self.random_state, device=self.device
            )
            return trained.predict(pixels[held])

    def _merged(self, name: str) -> np.ndarray:
        if name not in self._spectra:
            self._spectra[name] = merge_bands(np.asarray(self.normalised(name)))
        return self._spectra[name]
