"""From some patients' samples to a model. Nothing here sees any other patient."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cubefold.cohort import choosing
from cubefold.cohort.checking import Check
from cubefold.cohort.model import CohortModel
from cubefold.cohort.novelty import Appearance, NoveltyDetector
from cubefold.cohort.protocol import quotas
from cubefold.cohort.sampling import RegionSample
from cubefold.cohort.shift_check import ShiftCheck
from cubefold.data.dataset import Dataset
from cubefold.data.learned_steps import prepared, with_learned_steps
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation
from cubefold.data.preprocessing.steps import Steps, spelt_out
from cubefold.errors import CubefoldError
from cubefold.methods.tensor import USUAL_WINDOW
from cubefold.model.candidate import Candidate, parts_of
from cubefold.model.catalogue import name_of
from cubefold.model.training import train
from cubefold.parameters import check_parameters

IMAGE_METHOD = "tlapslrg"
CHOSEN = "chosen by validation"


@dataclass(frozen=True)
class Recipe:
    """How to learn.

    Attributes
    ----------
    candidate : Candidate
    normalisations : those to choose from
    share : of the training patients' pixels; None for the default number
    chooses_classifier : whether validation picks one in place of the candidate's
    steps : the preprocessing before the normalisation
    """

    candidate: Candidate
    normalisations: tuple[str, ...]
    share: float | None
    chooses_classifier: bool = False
    steps: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return CHOSEN if self.chooses_classifier else name_of(self.candidate.method)

    @property
    def reach(self) -> int | None:
        """How far around a pixel the method looks; None if it may look anywhere."""
        method = self.candidate.method
        if getattr(method, "takes_tensors", False):
            return (method.window or USUAL_WINDOW) // 2
        return None if _needs_positions(method) else 0

    @cached_property
    def identity(self) -> Any:
        return [self.candidate.identity, self.normalisations, self.chooses_classifier, self.steps]


def make_recipes(
    methods: Sequence[Any],
    classifier: Any,
    normalise: str | None,
    shares: Sequence[float | None],
    settings: Mapping[str, Any],
    has_images: bool,
    preprocess: Steps | None = None,
) -> list[Recipe]:
    """One for each method and share. A setting goes to every method that has it."""
    steps = () if preprocess is None else spelt_out(preprocess)
    if normalise is None and preprocess is not None:
        normalise = "none"
    if normalise is not None:
        normalisations: tuple[str, ...] = (Preparation(normalise=normalise.lower()).normalise,)
    else:
        normalisations = choosing.FOR_IMAGES if has_images else choosing.FOR_SPECTRA
    if classifier is None and not (methods or settings or has_images):
        return [
            Recipe(Candidate.of("none"), normalisations, share, True, steps) for share in shares
        ]
    candidates = [
        Candidate.of(method, "svm" if classifier is None else classifier, has_positions=has_images)
        for method in methods or [IMAGE_METHOD if has_images else "lda"]
    ]
    unknown = settings.keys() - {key for each in candidates for key in each.parameters}
    recipes = []
    for candidate in candidates:
        own = {key: settings[key] for key in settings if key in {*candidate.parameters, *unknown}}
        for share in shares:
            chosen = candidate.with_settings(own)
            for each in chosen.estimators:
                if hasattr(each, "allowed"):
                    check_parameters(each.get_params(deep=False), each.allowed)
            lifts_cap = share is not None and "max_class_size" not in own
            if lifts_cap and hasattr(chosen.classifier, "max_class_size"):
                chosen.classifier.max_class_size = None  # or a larger share would change nothing
            if _needs_positions(chosen.method) and not has_images:
                raise CubefoldError(
                    f"{name_of(chosen.method)} looks at each pixel's surroundings, and point "
                    "spectra have none. Name a spectral method, such as lda."
                )
            recipes.append(Recipe(chosen, normalisations, share, steps=steps))
    return recipes


def _needs_positions(method: Any) -> bool:
    return any(getattr(part, "needs_positions", False) for part in parts_of(method))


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
    """

    recipe: Recipe
    samples: list[RegionSample]
    counts: list[int]
    labels: np.ndarray
    patients: np.ndarray
    diagnoses: list[str]
    preparation: Preparation
    threshold: float
    random_state: int
    device: str

    @classmethod
    def of(
        cls,
        found: Check,
        recipe: Recipe,
        train: Sequence[str],
        threshold: float,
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
            threshold,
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
            self.threshold,
            self.random_state,
            self.device,
        ]

    def learn(self) -> CohortModel:
        recipe, plain = self.recipe, self.preparation.plain
        pixels, images = self._pixels()
        labels, patients = self.labels[images], self.patients[images]
        normalise, candidate = recipe.normalisations[0], recipe.candidate
        if recipe.chooses_classifier or len(recipe.normalisations) > 1:
            spectra = {
                name: np.asarray(_normalised(pixels, name)) for name in recipe.normalisations
            }
            # A named method takes the normalisation that suits the first of the usual classifiers.
            among = choosing.CLASSIFIERS[: None if recipe.chooses_classifier else 1]
            normalise, chosen = choosing.choose(spectra, labels, patients, among, self.random_state)
            if recipe.chooses_classifier:
                candidate = replace(candidate, classifier=chosen)
        names = dict(enumerate(self.diagnoses, start=1))
        dataset = Dataset(_normalised(pixels, normalise), labels, patients, names)
        trained = train(dataset, candidate, random_state=self.random_state, device=self.device)
        model = trained.model()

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
            calibrated=bool(usual.entry.references),
            flat_classes=(),
            band_names=getattr(usual.entry.spectra, "band_names", None),
        )
        model = replace(model, intake=intake)

        looks: list[list[Appearance]] = [[] for _ in range(self.patients.max() + 1)]
        for patient, sample in zip(self.patients, self.samples, strict=True):
            looks[patient].append(Appearance.of(sample.prepared(plain)))
        diagnoses = self.labels[np.unique(self.patients, return_index=True)[1]]
        return CohortModel(
            model,
            NoveltyDetector.learn(looks, diagnoses, normalised=preparation.removes_gain),
            self.threshold,
            usual.entry.references,
            tuple(np.bincount(diagnoses)[1:].tolist()),
            len(pixels),
            ShiftCheck.learn(looks, diagnoses),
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


def _normalised(pixels: Pixels, normalise: str) -> Pixels:
    return prepared(
        pixels, [scene.preparation.replace(normalise=normalise) for scene in pixels.scenes]
    )
