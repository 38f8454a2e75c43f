"""Test a method on patients that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from cubefold.arrays.device import check_device
from cubefold.cohort.checking import MAX_SATURATED, Check, open_for_learning
from cubefold.cohort.controls import permute_diagnoses, run_controls
from cubefold.cohort.examining import call_patients, examination, pass_on_messages, resume_folder
from cubefold.cohort.fitting import THRESHOLD
from cubefold.cohort.learning import Recipe, TrainingSet, gather, make_recipes
from cubefold.cohort.model import CohortModel
from cubefold.cohort.patients import Image, Patient, score_patients
from cubefold.cohort.protocol import Fold, has_roles, make_folds
from cubefold.cohort.results import EVALUATION, Result, check_folder, describe_cohort
from cubefold.cohort.shares import as_share, as_shares
from cubefold.cohort.table import read_cohort
from cubefold.data.bands import Bands
from cubefold.data.preprocessing.steps import Steps
from cubefold.data.units import axis_title
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading
from cubefold.io.outputs import Output
from cubefold.messages import heard_so_far, warn, with_assumptions
from cubefold.parameters import COUNT, Allowed, check_parameters
from cubefold.runner.runner import Runner
from cubefold.runner.tasks import Task

_ALLOWED = {
    "folds": Allowed("a whole number of at least 2", lambda v: COUNT.accepts(v) and v > 1).or_(
        None
    ),
    "permutations": Allowed(
        "a whole number up to 1,000,000", lambda v: COUNT.accepts(v) and v <= 1e6
    ),
}


@with_assumptions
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
    preprocess: Steps | None = None,
    normalise: str | None = None,
    bands: Bands | None = None,
    variable: str | None = None,
    axes: str | None = None,
    encoding: str | None = None,
    max_saturated: float | str = MAX_SATURATED,
    random_state: int = 0,
    title: str = "Evaluation by patient",
    n_jobs: int | None = None,
    scheduler: Any = None,
    device: str = "cpu",
    overwrite: bool = False,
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
        chosen by validation within the training patients. An estimator is any scikit-learn
        transformer, classifier or pipeline.
    classifier : {"svm", "1nn", "lda", "plsda"} or estimator, optional
    train_share : share, or a list of them to sweep, optional
        Of the training patients' pixels, as 0.05 or "5%". By default, 500 pixels a diagnosis.
    threshold : share
        How many of a patient's pixels must agree for a call.
    folds : int, optional
        How many groups the patients are tested in. By default, one by one; 10 above 30 patients.
    preprocess, normalise, bands : as in :meth:`Scene.prepare`
        With neither of the first two, the normalisation is chosen within the training patients.
    variable, axes, encoding, overwrite : as in :func:`cubefold.fit`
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
    reading = Reading(variable, axes=axes, encoding=encoding)
    cohort = read_cohort(table, encoding=encoding)
    if folds and has_roles(cohort):
        raise CubefoldError(f"{table} gives roles, so there are no folds. Leave one of them out.")
    shares: list[Any] = [*as_shares(_listed(train_share), "train_share")] or [None]
    recipes = make_recipes(
        _listed(method), classifier, normalise, shares, settings, cohort.has_images, preprocess
    )
    found = open_for_learning(cohort, reading, testing=True)
    check_folder(output, files := Output(EVALUATION, found.files, overwrite))
    protocol, splits = make_folds(cohort, folds, random_state)
    gather(found, recipes, [fold.train for fold in splits], random_state)
    found.check_values(bands, limit)
    found.require()

    training_sets = [
        [
            TrainingSet.of(found, recipe, fold.train, agreement, random_state, device)
            for fold in splits
        ]
        for recipe in recipes
    ]
    with Runner.open(n_jobs, scheduler, found.cube_files, resume_folder(output)) as runner:
        models, failures = _learn_all(found, training_sets, runner)
        images = _examine_all(found, splits, list(models.values()), limit, device, runner)
    calls = [call_patients(cohort, own, agreement) for own in images]
    runs = [
        _describe_run(recipes[index], [model for _, model in own], patients, cohort.diagnoses)
        for (index, own), patients in zip(models.items(), calls, strict=True)
    ]
    steps = found.preparation(recipes[0].steps)
    preparations = [steps.replace(normalise=name) for name in recipes[0].normalisations]
    summary = {
        **describe_cohort(found, cohort.diagnoses, agreement),
        "protocol": protocol,
        "folds": [{"train": fold.train, "test": fold.test} for fold in splits],
        "fewest_trained": min(min(model.n_patients) for _, model in models[0]),
        **runs[0],
        **permute_diagnoses(found, calls[0], preparations, permutations, random_state),
        "controls": run_controls(found, splits, preparations[0]),
        "runs": runs,
        "random_state": random_state,
        "failures": failures,
        "assumptions": heard_so_far(),
    }
    first = models[0][0][1].model
    axis = axis_title(first.intake)
    result = Result(title, summary, calls[0], first.wavelengths, found.files, axis_title=axis)
    return result.saved(output, files)


def _learn_all(
    found: Check, training_sets: list[list[TrainingSet]], runner: Runner
) -> tuple[dict[int, list[tuple[str, CohortModel]]], list[str]]:
    """Each fold's identity and model, by the index of the recipe; and why any recipe failed."""
    tasks = [
        Task(TrainingSet.learn, (each,), each.identity) for own in training_sets for each in own
    ]
    outcomes = runner.run(tasks, "Training")
    pass_on_messages(found, outcomes)
    models, failures = {}, []
    for index, own in enumerate(training_sets):
        done = outcomes[index * len(own) : (index + 1) * len(own)]
        if error := next((each.error for each in done if each.error), None):
            failures.append(f"Training failed ({own[0].recipe.name}): {found.as_typed(error)}")
            if index == 0:
                raise CubefoldError(failures[0])
            warn(failures[-1])
        else:
            models[index] = [(each.value.identity, each.value) for each in done]
    return models, failures


def _examine_all(
    found: Check,
    folds: Sequence[Fold],
    runs: Sequence[Sequence[tuple[str, CohortModel]]],
    max_saturated: float,
    device: str,
    runner: Runner,
) -> list[dict[int, Image]]:
    """The tested images under each run. A cube is visited once, however many runs there are."""
    fold_of = {patient: index for index, fold in enumerate(folds) for patient in fold.test}
    regions = {i: region for i, region in found.regions.items() if region.entry.patient in fold_of}
    models = {i: [run[fold_of[regions[i].entry.patient]] for run in runs] for i in regions}
    tasks = [examination(regions[i], dict(models[i]), max_saturated, device) for i in regions]
    images: list[dict[int, Image]] = [{} for _ in runs]
    outcomes = runner.run(tasks, "Classifying")
    pass_on_messages(found, outcomes)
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
    if isinstance(choice, list | tuple | np.ndarray):
        return [*choice]
    return [] if choice is None else [choice]
