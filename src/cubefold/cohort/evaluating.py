"""Test a method on patients that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cubefold.arrays.device import check_device
from cubefold.cohort.checking import MAX_SATURATED, Check, as_share, open_for_learning
from cubefold.cohort.controls import permute_diagnoses, run_controls
from cubefold.cohort.examining import call_patients, examination, resume_folder
from cubefold.cohort.fitting import THRESHOLD
from cubefold.cohort.learning import Lesson, Recipe, gather, make_recipes
from cubefold.cohort.model import CohortModel
from cubefold.cohort.patients import Image, Patient, score_patients
from cubefold.cohort.protocol import Fold, has_roles, make_folds
from cubefold.cohort.results import Result, check_folder, describe_cohort
from cubefold.cohort.table import read_cohort
from cubefold.data.preparation import Bands
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.messages import notice, warn
from cubefold.parameters import COUNT, Allowed, check_parameters
from cubefold.runner.cluster import connect
from cubefold.runner.tasks import Task, fingerprint, run_tasks

_ALLOWED = {
    "folds": Allowed("a whole number of at least 2", lambda v: COUNT.accepts(v) and v > 1).or_(
        None
    ),
    "permutations": Allowed(
        "a whole number up to 1,000,000", lambda v: COUNT.accepts(v) and v <= 1e6
    ),
}


def evaluate(
    table: PathLike,
    output: PathLike | None = None,
    *,
    method: Any = None,
    classifier: Any = None,
    train_share: float | str | Sequence[float | str] | None = None,
    threshold: float | str = THRESHOLD,
    folds: int | None = None,
    permutations: int = 1999,
    normalise: str | None = None,
    bands: Bands | None = None,
    variable: str | None = None,
    max_saturated: float | str = MAX_SATURATED,
    random_state: int = 0,
    title: str = "Evaluation by patient",
    n_jobs: int | None = None,
    scheduler: Any = None,
    device: str = "cpu",
    **settings: Any,
) -> Result:
    """Call each patient with a model that has not seen them, and score the calls.

    Parameters
    ----------
    table : path
        With the columns ``patient``, ``diagnosis``, ``image`` and ``mask``, and perhaps
        ``white``, ``dark`` and ``role``; or with a column for each band of point spectra.
    output : folder, optional
        For ``patients.csv``, ``images.csv``, ``summary.json`` and ``report.html``. A rerun
        into the same folder resumes.
    method : name or estimator, or a list of them to compare, optional
        The first gives the calls. By default "tlapslrg" for images; for point spectra, it is
        chosen by validation within the training patients.
    classifier : {"svm", "1nn"} or estimator, optional
    train_share : share, or a list of them to sweep, optional
        Of the training patients' pixels, as 0.05 or "5%". By default, 500 pixels a diagnosis.
    threshold : share
        How many of a patient's pixels must agree for a call.
    folds : int, optional
        How many groups the patients are tested in. By default, one by one; 10 above 30 patients.
    normalise, bands : as in :meth:`Scene.prepare`
    variable : str, optional
        The cube's array in MATLAB or HDF5 files.
    max_saturated : share
        A region with more saturated pixels is refused.
    title : of the report
    n_jobs, scheduler : as in :func:`cubefold.compare`
    device : {"cpu", "cuda"}
        Where the dense work is done; with a scheduler, on its workers.
    **settings
        Parameters of the methods and the classifier, such as ``window=7``.
    """
    check_parameters({"folds": folds, "permutations": permutations}, _ALLOWED)
    if scheduler is None:
        check_device(device)
    agreement = as_share(threshold, "threshold")
    limit = as_share(max_saturated, "max_saturated", least=0)
    cohort = read_cohort(table)
    if folds and has_roles(cohort):
        raise CubefoldError(f"{table} gives roles, so there are no folds. Leave one of them out.")
    shares = _as_shares(train_share)
    recipes = make_recipes(
        _listed(method), classifier, normalise, shares, settings, cohort.has_images
    )
    found = open_for_learning(cohort, variable, testing=True)
    check_folder(output, found.files)
    protocol, splits = make_folds(cohort, folds, random_state)
    gather(found, recipes, [fold.train for fold in splits], random_state)
    found.judge_values(bands, limit)
    found.require()

    lessons = [
        [Lesson.of(found, recipe, fold.train, agreement, random_state, device) for fold in splits]
        for recipe in recipes
    ]
    with connect(scheduler, found.cube_files) as client:
        running = {"folder": resume_folder(output), "n_jobs": n_jobs, "scheduler": client}
        models, failures = _learn_all(found, lessons, running)
        images = _examine_all(found, splits, list(models.values()), limit, device, running)
    calls = [call_patients(cohort, own, agreement) for own in images]
    runs = [
        _describe_run(recipes[index], [model for _, model in own], patients, cohort.diagnoses)
        for (index, own), patients in zip(models.items(), calls, strict=True)
    ]
    normalisations = recipes[0].normalisations
    summary = {
        **describe_cohort(found, cohort.diagnoses, agreement),
        "protocol": protocol,
        "folds": [{"train": fold.train, "test": fold.test} for fold in splits],
        "fewest_trained": min(min(model.n_patients) for _, model in models[0]),
        **runs[0],
        **permute_diagnoses(found, calls[0], normalisations, permutations, random_state),
        "controls": run_controls(found, splits, normalisations[0]),
        "runs": runs,
        "random_state": random_state,
        "failures": failures,
    }
    wavelengths = models[0][0][1].model.wavelengths
    return Result(title, summary, calls[0], wavelengths, found.files).saved(output)


def learn(lesson: Lesson) -> np.ndarray:
    """The bytes of the model's file, which is a form that a task can return and keep."""
    return np.frombuffer(lesson.learn().to_bytes(), np.uint8)


def _learn_all(
    found: Check, lessons: list[list[Lesson]], running: dict[str, Any]
) -> tuple[dict[int, list[tuple[str, CohortModel]]], list[str]]:
    """Each fold's fingerprint and model, by the index of the recipe; and why any recipe failed."""
    tasks = [Task(learn, (lesson,), lesson.identity) for own in lessons for lesson in own]
    outcomes = run_tasks(tasks, description="Training", **running)
    for remark in list(dict.fromkeys(each for done in outcomes for each in done.remarks))[:5]:
        notice(found.as_typed(remark))
    models, failures = {}, []
    for index, own in enumerate(lessons):
        done = outcomes[index * len(own) : (index + 1) * len(own)]
        if error := next((each.error for each in done if each.error), None):
            failures.append(f"Training failed ({own[0].recipe.name}): {found.as_typed(error)}")
            if index == 0:
                raise CubefoldError(failures[0])
            warn(failures[-1])
        else:
            files = [each.value for each in done]
            models[index] = [
                (fingerprint(each), CohortModel.from_bytes(each.tobytes())) for each in files
            ]
    return models, failures


def _examine_all(
    found: Check,
    folds: Sequence[Fold],
    runs: Sequence[Sequence[tuple[str, CohortModel]]],
    max_saturated: float,
    device: str,
    running: dict[str, Any],
) -> list[dict[int, Image]]:
    """The tested images under each run. A cube is visited once, however many runs there are."""
    fold_of = {patient: index for index, fold in enumerate(folds) for patient in fold.test}
    regions = {i: region for i, region in found.regions.items() if region.entry.patient in fold_of}
    models = {i: [run[fold_of[regions[i].entry.patient]] for run in runs] for i in regions}
    tasks = [examination(regions[i], dict(models[i]), max_saturated, device) for i in regions]
    images: list[dict[int, Image]] = [{} for _ in runs]
    outcomes = run_tasks(tasks, description="Classifying", **running)
    for (index, region), outcome in zip(regions.items(), outcomes, strict=True):
        if outcome.error is not None:
            found.note(index, outcome.error)
            continue
        verdicts = dict(zip(dict(models[index]), outcome.value["verdicts"], strict=True))
        for own, (key, _) in zip(images, models[index], strict=True):
            own[index] = Image(region.entry.name, **verdicts[key])
    if not found.ok:
        raise CubefoldError(str(found))
    return images


def _describe_run(
    recipe: Recipe, models: Sequence[CohortModel], patients: Sequence[Patient], diagnoses: list[str]
) -> dict[str, Any]:
    return {
        "method": recipe.name,
        "models": dict(Counter(model.recipe for model in models).most_common()),
        "train_share": recipe.share,
        "train_pixels": round(np.mean([model.n_pixels for model in models])),
        **score_patients(patients, diagnoses),
        "patient_oa": {
            each.patient: 100 * each.pooled.share_of(each.diagnosis) for each in patients
        },
        "image_oa": {
            each.patient: [100 * image.share_of(each.diagnosis) for image in each.images]
            for each in patients
        },
    }


def _listed(choice: Any) -> list[Any]:
    if isinstance(choice, str):
        return [part.strip() for part in choice.split(",") if part.strip()]
    return [] if choice is None else list(choice) if np.ndim(choice) else [choice]


def _as_shares(given: Any) -> list[float | None]:
    texts = [str(each) for each in _listed(given)]
    shares: list[float | None] = [as_share(text, "train_share") for text in texts]
    # Beside 5 or 10%, a 1 is one percent.
    if any(text.endswith("%") or float(text) > 1 for text in texts):
        shares = [0.01 if text == "1" else share for text, share in zip(texts, shares, strict=True)]
    return shares or [None]
