"""From some patients' surveys to a model. Nothing here sees any other patient."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cubefold.cohort import choosing
from cubefold.cohort.checking import Check
from cubefold.cohort.model import CohortModel
from cubefold.cohort.novelty import Appearance, NoveltyDetector
from cubefold.cohort.protocol import quotas
from cubefold.cohort.shift_check import ShiftCheck
from cubefold.cohort.survey import Survey
from cubefold.data.display import class_colours
from cubefold.data.pixels import Pixels
from cubefold.data.preparation import Preparation
from cubefold.errors import CubefoldError
from cubefold.methods.tensor import USUAL_WINDOW
from cubefold.model.catalogue import make_estimators, name_of
from cubefold.model.training import train
from cubefold.parameters import check_parameters

IMAGE_METHOD = "tlapslrg"
CHOSEN = "chosen by validation"


@dataclass(frozen=True)
class Recipe:
    """How to learn.

    Attributes
    ----------
    method, classifier : estimators; a classifier of None is chosen by validation
    normalisations : those to choose from
    share : of the training patients' pixels; None for the default number
    """

    method: Any
    classifier: Any
    normalisations: tuple[str, ...]
    share: float | None

    @property
    def name(self) -> str:
        return CHOSEN if self.classifier is None else name_of(self.method)

    @property
    def reach(self) -> int | None:
        """How far around a pixel the method looks; None if it may look anywhere."""
        if self.method.takes_tensors:
            return (self.method.window or USUAL_WINDOW) // 2
        return None if self.method.needs_positions else 0

    @property
    def identity(self) -> Any:
        estimators = [each for each in (self.method, self.classifier) if each is not None]
        described = [[name_of(each), repr(each.get_params())] for each in estimators]
        return [described, self.normalisations]


def make_recipes(
    methods: Sequence[Any],
    classifier: Any,
    normalise: str | None,
    shares: Sequence[float | None],
    settings: Mapping[str, Any],
    has_images: bool,
) -> list[Recipe]:
    """One for each method and share. A setting goes to every method that has it."""
    if normalise is not None:
        normalisations: tuple[str, ...] = (Preparation(normalise=normalise.lower()).normalise,)
    else:
        normalisations = choosing.FOR_IMAGES if has_images else choosing.FOR_SPECTRA
    if not (methods or classifier or settings or has_images):
        raw, _ = make_estimators("none", "svm", {})
        return [Recipe(raw, None, normalisations, share) for share in shares]
    methods, classifier = methods or [IMAGE_METHOD if has_images else "lda"], classifier or "svm"
    known = [
        {key for each in make_estimators(method, classifier, {}) for key in each.get_params()}
        for method in methods
    ]
    unknown = settings.keys() - set().union(*known)
    recipes = []
    for method, keys in zip(methods, known, strict=True):
        own = {key: value for key, value in settings.items() if key in keys | unknown}
        if not has_images and "window" in keys:
            own.setdefault("window", 1)
        for share in shares:
            embedding, decider = make_estimators(method, classifier, own)
            for estimator in (embedding, decider):
                check_parameters(
                    estimator.get_params(deep=False), getattr(estimator, "allowed", {})
                )
            if share is not None and "max_class_size" not in own:
                decider.set_params(max_class_size=None)  # or a larger share would change nothing
            if embedding.needs_positions and not has_images:
                raise CubefoldError(
                    f"{name_of(embedding)} looks at each pixel's surroundings, and point spectra "
                    "have none. Name a spectral method, such as lda."
                )
            recipes.append(Recipe(embedding, decider, normalisations, share))
    return recipes


def gather(
    found: Check, recipes: Sequence[Recipe], trains: Sequence[Sequence[str]], random_state: int
) -> None:
    """Survey the cohort, and cut out on that visit all that any recipe and fold will need."""
    wanted: Counter[int] = Counter()
    if found.ok:
        for share in {recipe.share for recipe in recipes}:
            for patients in trains:
                wanted |= Counter(quotas(found.cohort, found.regions, patients, share))
    found.survey(wanted, max(recipe.reach or 0 for recipe in recipes), random_state)


@dataclass(frozen=True, eq=False)
class Lesson:
    """All that one model learns from.

    Attributes
    ----------
    surveys, counts, labels, patients : one for each training image
        Its survey, how many pixels it gives, its diagnosis from 1, and its patient from 0.
    """

    recipe: Recipe
    surveys: list[Survey]
    counts: list[int]
    labels: np.ndarray
    patients: np.ndarray
    diagnoses: list[str]
    bands: np.ndarray | None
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
    ) -> Lesson:
        cohort, diagnoses = found.cohort, found.cohort.diagnoses
        counts = quotas(cohort, found.regions, train, recipe.share)
        indices = sorted(counts)
        owners = [cohort.entries[index].patient for index in indices]
        return cls(
            recipe,
            [found.surveys[index] for index in indices],
            [counts[index] for index in indices],
            np.array([diagnoses.index(cohort.diagnosis[owner]) + 1 for owner in owners]),
            np.array([train.index(owner) for owner in owners]),
            diagnoses,
            found.bands,
            threshold,
            random_state,
            device,
        )

    @property
    def identity(self) -> Any:
        regions = [survey.region.identity for survey in self.surveys]
        plain = [self.counts, self.labels, self.patients, self.diagnoses, self.bands]
        return [
            self.recipe.identity,
            regions,
            plain,
            self.threshold,
            self.random_state,
            self.device,
        ]

    def learn(self) -> CohortModel:
        recipe, plain = self.recipe, Preparation(bands=self.bands)
        pixels, images = self._pixels(plain)
        labels, patients = self.labels[images], self.patients[images]
        normalise, classifier = recipe.normalisations[0], recipe.classifier
        if classifier is None or len(recipe.normalisations) > 1:
            spectra = {
                name: np.asarray(_normalised(pixels, name)) for name in recipe.normalisations
            }
            # A named method takes the normalisation that suits the first of the usual classifiers.
            among = choosing.CLASSIFIERS[: None if classifier is None else 1]
            normalise, chosen = choosing.choose(spectra, labels, patients, among, self.random_state)
            classifier = classifier or chosen
        model = train(
            _normalised(pixels, normalise),
            labels,
            recipe.method,
            classifier,
            groups=patients,
            device=self.device,
        )

        preparation = plain.replace(normalise=normalise)
        regions = [survey.region for survey in self.surveys]
        usual = max(regions, key=lambda region: region.outline.wavelengths is not None)
        intake = replace(
            model.intake,
            good_bands=usual.outline.good_bands,
            wavelengths=usual.outline.wavelengths,
            preparation=preparation,
            calibrated=bool(usual.entry.references),
        )
        names = dict(enumerate(self.diagnoses, start=1))
        model = replace(model, intake=intake, names=names, colours=class_colours(names, {}))

        looks: list[list[Appearance]] = [[] for _ in range(self.patients.max() + 1)]
        for patient, survey in zip(self.patients, self.surveys, strict=True):
            looks[patient].append(Appearance.of(survey.prepared(plain)))
        diagnoses = self.labels[np.unique(self.patients, return_index=True)[1]]
        return CohortModel(
            model,
            NoveltyDetector.learn(looks, diagnoses, normalised=normalise != "none"),
            self.threshold,
            usual.entry.references,
            tuple(np.bincount(diagnoses)[1:].tolist()),
            len(pixels),
            ShiftCheck.learn(looks, diagnoses),
        )

    def _pixels(self, preparation: Preparation) -> tuple[Pixels, np.ndarray]:
        """The training pixels that have data, and the index of each one's image."""
        tables = []
        for survey, count in zip(self.surveys, self.counts, strict=True):
            table = survey.cutout
            if self.recipe.reach is None or table is None:
                table = survey.region.pixels(survey.region.scene(), survey.drawn)
            own = table.scenes[0].preparation.replace(bands=preparation.bands)
            tables.append(_prepared(table[:count], [own]))
        pixels = Pixels.concatenate(tables)
        pixels = pixels[pixels.have_data()]
        return pixels, pixels.scene_index


def _normalised(pixels: Pixels, normalise: str) -> Pixels:
    return _prepared(
        pixels, [scene.preparation.replace(normalise=normalise) for scene in pixels.scenes]
    )


def _prepared(pixels: Pixels, preparations: Sequence[Preparation]) -> Pixels:
    pairs = zip(pixels.scenes, preparations, strict=True)
    scenes = tuple(scene.with_preparation(preparation) for scene, preparation in pairs)
    return Pixels(scenes, pixels.rows, pixels.columns, pixels.scene_index)
