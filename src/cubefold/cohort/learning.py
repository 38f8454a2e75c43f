"""From some patients' samples to a model. Nothing here sees any other patient."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cubefold.cohort import choosing
from cubefold.cohort.checking import Check
from cubefold.cohort.glass import is_lamp_lit
from cubefold.cohort.lamps import lamp_like
from cubefold.cohort.model import CohortModel
from cubefold.cohort.novelty import Appearance, NoveltyDetector
from cubefold.cohort.patients import Rule
from cubefold.cohort.protocol import quotas
from cubefold.cohort.recipes import Recipe
from cubefold.cohort.sampling import RegionSample
from cubefold.cohort.shift_check import ShiftCheck
from cubefold.data.dataset import Dataset
from cubefold.data.learned_steps import prepared, with_learned_steps
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation
from cubefold.model.training import train

OTHER_TISSUE = "other tissue"


def gather(
    found: Check, recipes: Sequence[Recipe], trains: Sequence[Sequence[str]], random_state: int
) -> None:
    """Sample the cohort, and cut out on that visit all that any recipe and fold will need."""
    wanted: Counter[int] = Counter()
    if found.ok:
        for share in {recipe.share for recipe in recipes}:
            for patients in trains:
                wanted |= Counter(quotas(found.cohort, found.regions, patients, share))
    found.sample(wanted, max(recipe.reach or 0 for recipe in recipes), random_state)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """All that one model learns from.

    Attributes
    ----------
    samples, counts, labels, patients : one for each training image
        Its sample, how many pixels it gives, its diagnosis from 1, and its patient from 0.
    preparation : the cohort's bands and the recipe's steps
    batches : a number for each patient's batch
    same_lamp : whether the user vouches that no image's lamp differs
    """

    recipe: Recipe
    samples: list[RegionSample]
    counts: list[int]
    labels: np.ndarray
    patients: np.ndarray
    diagnoses: list[str]
    preparation: Preparation
    batches: np.ndarray
    confounding: str
    rule: Rule
    same_lamp: bool
    random_state: int
    device: str

    @classmethod
    def of(
        cls,
        found: Check,
        recipe: Recipe,
        train: Sequence[str],
        rule: Rule,
        same_lamp: bool,
        random_state: int,
        device: str,
    ) -> TrainingSet:
        cohort, diagnoses = found.cohort, found.cohort.diagnoses
        counts = quotas(cohort, found.regions, train, recipe.share)
        indices = sorted(counts)
        owners = [cohort.entries[index].patient for index in indices]
        return cls(
            recipe,
            [found.samples[index] for index in indices],
            [counts[index] for index in indices],
            np.array([diagnoses.index(cohort.diagnosis[owner]) + 1 for owner in owners]),
            np.array([train.index(owner) for owner in owners]),
            diagnoses,
            found.preparation(recipe.steps),
            found.batchings[0].numbers([*train]) if found.batchings else np.zeros(len(train), int),
            found.confounding,
            rule,
            same_lamp,
            random_state,
            device,
        )

    @property
    def identity(self) -> Any:
        regions = [sample.region.identity for sample in self.samples]
        bands, axis = self.preparation.bands, self.preparation.axis
        plain = [self.counts, self.labels, self.patients, self.diagnoses, bands, axis]
        return [
            self.recipe.identity,
            regions,
            plain,
            [self.batches, self.confounding, *self.rule, self.same_lamp],
            self.random_state,
            self.device,
        ]

    def learn(self) -> CohortModel:
        recipe, plain = self.recipe, self.preparation.plain
        pixels, images = self._pixels()
        labels, patients = self.labels[images], self.patients[images]
        independent = np.bincount(self.patients, [each.region.independent for each in self.samples])
        validation = choosing.Validation(
            pixels, labels, patients, independent, self.batches, self.random_state, self.device
        )
        option = self._choose(validation)
        normalise, pixels = option.normalise, validation.normalised(option.normalise)
        targets = validation.targets(option, np.ones(len(labels), bool))
        names = dict(enumerate([*self.diagnoses, OTHER_TISSUE][: targets.max()], start=1))
        dataset = Dataset(pixels, targets, patients, names)[targets != 0]
        trained = train(
            dataset, option.candidate, random_state=self.random_state, device=self.device
        )
        model = trained.model()
        calibration = validation.final_calibration(option) if recipe.calibrates else None

        learned = pixels.scenes[0].preparation.emsc_reference
        preparation = self.preparation.replace(normalise=normalise, emsc_reference=learned)
        regions = [sample.region for sample in self.samples]
        usual = max(regions, key=lambda region: region.outline.wavelengths is not None)
        intake = replace(
            model.intake,
            good_bands=usual.outline.good_bands,
            wavelengths=usual.outline.wavelengths,
            unit=usual.outline.unit,
            raman=usual.outline.raman,
            preparation=preparation,
            calibrated=bool(usual.entry.references) or usual.lamp is not None,
            flat_classes=(),
            band_names=getattr(usual.entry.spectra, "band_names", None),
        )
        model = replace(model, intake=intake)

        looks: list[list[Appearance]] = [[] for _ in range(self.patients.max() + 1)]
        for patient, sample in zip(self.patients, self.samples, strict=True):
            looks[patient].append(Appearance.of(sample.prepared(plain)))
        diagnoses = self.labels[np.unique(self.patients, return_index=True)[1]]
        has_white = usual.lamp is not None or "white" in usual.entry.references
        alike: set[int] = set()
        is_image = usual.entry.spectra is None
        if is_image and is_lamp_lit(intake) and not (has_white or self.same_lamp):
            alike = lamp_like(trained, pixels, labels, self._mean_spectra())
        # That check knows lamps and stains, and only the mean, which a small lesion hardly moves.
        checks_shifts = calibration is None or (is_lamp_lit(intake, is_image) and not option.focal)
        return CohortModel(
            model,
            NoveltyDetector.learn(looks, diagnoses, normalised=preparation.removes_gain),
            self.rule.threshold,
            usual.entry.references,
            tuple(np.bincount(diagnoses)[1:].tolist()),
            len(pixels),
            ShiftCheck.learn(looks, diagnoses) if checks_shifts else None,
            calibration=calibration,
            min_probability=None if calibration is None else self.rule.min_probability,
            glass=usual.lamp is not None,
            lamp_like=tuple(names[label] for label in sorted(alike)),
            focal=option.focal,
            region=usual.entry.region_class,
            confounding=self.confounding,
        )

    def _choose(self, validation: choosing.Validation) -> choosing.Option:
        recipe = self.recipe
        if not (recipe.chooses and validation.folds()):
            # A named method takes the normalisation that suits a linear discriminant.
            option = validation.choose(choosing.LINEAR, recipe.normalisations)
            focal = option.focal and recipe.calibrates
            return replace(option, candidate=recipe.candidate, focal=focal)
        first, *rivals = choosing.USUAL
        if self.samples[0].region.entry.spectra is None:
            first, *rivals = choosing.LINEAR, choosing.CURVED, recipe.candidate
        return validation.choose(first, recipe.normalisations, rivals)

    def _mean_spectra(self) -> np.ndarray:
        """Of each diagnosis, in all the stored bands."""
        means = np.array([np.nan_to_num(each.spectra).mean(axis=0) for each in self.samples])
        return np.array(
            [means[self.labels == label].mean(axis=0) for label in np.unique(self.labels)]
        )

    def _pixels(self) -> tuple[Pixels, np.ndarray]:
        """The training pixels that have data, and the index of each one's image."""
        tables = []
        for sample, count in zip(self.samples, self.counts, strict=True):
            table = sample.cutout
            if self.recipe.reach is None or table is None:
                table = sample.region.pixels(sample.region.scene(), sample.drawn)
            own = table.scenes[0].preparation
            calibrated = self.preparation.replace(white=own.white, dark=own.dark)
            tables.append(prepared(table[:count], [calibrated]))
        pixels = Pixels.concatenate(tables)
        pixels = with_learned_steps(pixels, pixels)
        pixels = pixels[pixels.have_data()]
        return pixels, pixels.scene_index
