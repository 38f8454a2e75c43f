"""Test a method on patients that it has not seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cubefold.arrays.device import check_device
from cubefold.cohort.batches import batch_folds
from cubefold.cohort.checking import MAX_SATURATED, Check
from cubefold.cohort.controls import permute_diagnoses, run_controls
from cubefold.cohort.drivers import driving_bands
from cubefold.cohort.examining import call_patients, examination, pass_on_messages, resume_folder
from cubefold.cohort.learning import TrainingSet, gather
from cubefold.cohort.model import CohortModel
from cubefold.cohort.opening import open_for_learning
from cubefold.cohort.patients import Image, Patient, Rule
from cubefold.cohort.protocol import Fold, has_roles, make_folds
from cubefold.cohort.recipes import Recipe, make_recipes
from cubefold.cohort.results import EVALUATION, Result, check_folder, describe_cohort
from cubefold.cohort.scoring import score_patients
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
    threshold: float | str | None = None,
    min_probability: float | str | None = None,
    folds: int | None = None,
    permutations: int = 1999,
    preprocess: Steps | None = None,
    normalise: str | None = None,
    bands: Bands | None = None,
    variable: str | None = None,
    axes: str | None = None,
    encoding: str | None = None,
    max_saturated: float | str = MAX_SATURATED,
    region: str | None = None,
    same_lamp: bool = False,
    allow_confounding: bool = False,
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
        With the columns ``patient``, ``diagnosis`` and ``image``, and perhaps ``mask``,
        ``white``, ``dark``, ``role`` and ``batch``; or with the bands of point spectra.
    output : folder, optional
        For ``patients.csv``, ``images.csv``, ``summary.json`` and ``report.html``. A rerun
        into the same folder resumes.
    method : name or estimator, or a list of them to compare, optional
        The first gives the calls. By default, it is chosen by validation within the training
        patients. An estimator is any scikit-learn transformer, classifier or pipeline.
    classifier : {"svm", "1nn", "lda", "plsda"} or estimator, optional
    train_share : share, or a list of them to sweep, optional
        Of the training patients' pixels, as 0.05 or "5%". By default, 500 pixels a diagnosis.
    threshold : share, optional
        Call by the paper's rule: when this many of a patient's pixels agree.
    min_probability : share, optional
        Otherwise, the probability that a call needs. By default, 80%.
    folds : int, optional
        How many groups the patients are tested in. By default, one by one; 10 above 30 patients.
    preprocess, normalise, bands : as in :meth:`Scene.prepare`
        With neither of the first two, the normalisation is chosen within the training patients.
    variable, axes, encoding, overwrite : as in :func:`cubefold.fit`
    max_saturated : share
        A region with more saturated pixels is refused.
    region : str, optional
        The class of the masks, such as a QuPath class, that is the region.
    same_lamp : bool
        State that the cubes are calibrated already, or that the lamp cannot vary.
    allow_confounding : bool
        Go on although the batch determines the diagnosis. The report says so at the top.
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
    rule = Rule().given(threshold, min_probability)
    limit = as_share(max_saturated, "max_saturated", least=0)
    reading = Reading(variable, axes=axes, encoding=encoding)
    cohort = read_cohort(table, encoding=encoding, region=region)
    if folds and has_roles(cohort):
        raise CubefoldError(f"{table} gives roles, so there are no folds. Leave one of them out.")
    shares: list[Any] = [*as_shares(_listed(train_share), "train_share")] or [None]
    recipes = make_recipes(
        _listed(method), classifier, normalise, shares, settings, cohort.has_images, preprocess
    )
    found = open_for_learning(cohort, reading, True, allow_confounding)
    check_folder(output, files := Output(EVALUATION, found.files, overwrite))
    protocol, splits = make_folds(cohort, folds, random_state)
    trained = Counter(cohort.diagnosis[patient] for fold in splits[:1] for patient in fold.train)
    # With one training patient of a diagnosis, the default is the paper's method already.
    if recipes[0].chooses and cohort.has_images and (len(splits) > 1 or 1 not in trained.values()):
        recipes.append(replace(recipes[0], chooses=False, calibrates=False))
    by_batch = _batch_splits(found)
    gather(found, recipes, [fold.train for fold in splits + by_batch], random_state)
    found.check_values(bands, limit)
    found.require()

    plans = [(recipe, splits) for recipe in recipes] + [(recipes[0], by_batch)] * bool(by_batch)
    training_sets = [
        [
            TrainingSet.of(found, recipe, fold.train, rule, same_lamp, random_state, device)
            for fold in own
        ]
        for recipe, own in plans
    ]
    with Runner.open(n_jobs, scheduler, found.cube_files, resume_folder(output)) as runner:
        models, failures = _learn_all(found, training_sets, runner)
        testers = {
            index: {
                patient: model
                for fold, model in zip(plans[index][1], own, strict=True)
                for patient in fold.test
            }
            for index, own in models.items()
        }
        images = _examine_all(found, list(testers.values()), limit, device, runner)
    calls = {
        index: call_patients(cohort, own, testers[index], rule)
        for index, own in zip(testers, images, strict=True)
    }
    runs = {
        index: _describe_run(plans[index][0], models[index], patients, cohort.diagnoses)
        for index, patients in calls.items()
    }
    held_out_batches = runs.pop(len(recipes), None)
    first = models[0][0].model
    steps = found.preparation(recipes[0].steps)
    preparations = [steps.replace(normalise=name) for name in recipes[0].normalisations]
    summary = {
        **describe_cohort(found, cohort.diagnoses, rule, models[0]),
        "protocol": protocol,
        "folds": [{"train": fold.train, "test": fold.test} for fold in splits],
        **runs[0],
        **permute_diagnoses(found, calls[0], preparations, permutations, random_state),
        "controls": run_controls(found, splits, preparations[0]),
        "batches": [each.name for each in found.batchings],
        "held_out_batches": held_out_batches,
        "driving_bands": driving_bands(calls[0], cohort.diagnoses, first.wavelengths),
        "runs": list(runs.values()),
        "random_state": random_state,
        "failures": failures,
        "assumptions": heard_so_far(),
    }
    axis = axis_title(first.intake)
    result = Result(title, summary, calls[0], first.wavelengths, found.files, axis_title=axis)
    return result.saved(output, files)


def _batch_splits(found: Check) -> list[Fold]:
    """Folds of whole batches, to see whether the calls hold in a batch that is new."""
    cohort = found.cohort
    if not (found.ok and found.batchings) or has_roles(cohort):
        return []
    patients, labels = np.array(cohort.patients, object), np.array([*cohort.diagnosis.values()])
    folds = batch_folds(labels, found.batchings[0].numbers(cohort.patients))
    return [Fold(patients[~held].tolist(), patients[held].tolist()) for held in folds]


def _learn_all(
    found: Check, training_sets: list[list[TrainingSet]], runner: Runner
) -> tuple[dict[int, list[CohortModel]], list[str]]:
    """Each fold's model, by the index of the run; and why any run failed."""
    tasks = [
        Task(TrainingSet.learn, (each,), each.identity) for own in training_sets for each in own
    ]
    outcomes = runner.run(tasks, "Training")
    pass_on_messages(found, outcomes)
    models, failures, remaining = {}, [], iter(outcomes)
    for index, own in enumerate(training_sets):
        done = [next(remaining) for _ in own]
        if error := next((each.error for each in done if each.error), None):
            failures.append(f"Training failed ({own[0].recipe.name}): {found.as_typed(error)}")
            if index == 0:
                raise CubefoldError(failures[0])
            warn(failures[-1])
        else:
            models[index] = [each.value for each in done]
    return models, failures


def _examine_all(
    found: Check,
    runs: Sequence[Mapping[str, CohortModel]],
    max_saturated: float,
    device: str,
    runner: Runner,
) -> list[dict[int, Image]]:
    """The tested images under each run. A cube is visited once, however many runs there are."""
    keys = {model: model.identity for model in {each for run in runs for each in run.values()}}
    regions = {i: region for i, region in found.regions.items() if region.entry.patient in runs[0]}
    models = {
        i: {keys[run[patient]]: run[patient] for run in runs if patient in run}
        for i, patient in ((i, region.entry.patient) for i, region in regions.items())
    }
    tasks = [examination(regions[i], models[i], max_saturated, device) for i in regions]
    images: list[dict[int, Image]] = [{} for _ in runs]
    outcomes = runner.run(tasks, "Classifying")
    pass_on_messages(found, outcomes)
    for (index, region), outcome in zip(regions.items(), outcomes, strict=True):
        if outcome.error is not None:
            found.note(index, outcome.error)
            continue
        verdicts = dict(zip(models[index], outcome.value["verdicts"], strict=True))
        for own, run in zip(images, runs, strict=True):
            if model := run.get(region.entry.patient):
                own[index] = Image(region.entry.name, **verdicts[keys[model]])
    if not found.ok:
        raise CubefoldError(str(found))
    return images


def _describe_run(
    recipe: Recipe, models: Sequence[CohortModel], patients: Sequence[Patient], diagnoses: list[str]
) -> dict[str, Any]:
    return {
        "method": recipe.name,
        "calibrated": recipe.calibrates,
        "models": dict(Counter(model.recipe for model in models).most_common()),
        "train_share": recipe.share,
        "train_pixels": round(np.mean([model.n_pixels for model in models])),
        **score_patients(patients, diagnoses),
        "patient_oa": {each.patient: _percent_right(each.pooled, each) for each in patients},
        "image_oa": {
            each.patient: [_percent_right(image, each) for image in each.images]
            for each in patients
        },
    }


def _percent_right(image: Image, patient: Patient) -> float | None:
    return 100 * image.share_of(patient.diagnosis) if image.n_pixels else None


def _listed(choice: Any) -> list[Any]:
    if isinstance(choice, str):
        return [part.strip() for part in choice.split(",") if part.strip()]
    if isinstance(choice, list | tuple | np.ndarray):
        return [*choice]
    return [] if choice is None else [choice]
