"""Name the diagnosis of new patients with a saved model."""

from collections import defaultdict
from typing import Any

from cubefold.arrays.device import check_device
from cubefold.cohort.checking import MAX_SATURATED, Check
from cubefold.cohort.examining import call_patients, examination, pass_on_messages, resume_folder
from cubefold.cohort.model import CohortModel
from cubefold.cohort.opening import open_for_diagnosis
from cubefold.cohort.patients import UNDECIDED, Image, Rule
from cubefold.cohort.results import DIAGNOSIS, Result, check_folder, describe_cohort
from cubefold.cohort.sampling import shared_images
from cubefold.cohort.shares import as_share
from cubefold.data.units import axis_title
from cubefold.errors import CubefoldError
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading
from cubefold.io.outputs import Output
from cubefold.messages import heard_so_far, warn, with_assumptions
from cubefold.runner.runner import Runner


def load_model(path: PathLike) -> CohortModel:
    """Open a model that :func:`fit` saved, in this release or an earlier one."""
    return CohortModel.load(path)


@with_assumptions
def diagnose(
    model: CohortModel | PathLike,
    table: PathLike,
    output: PathLike | None = None,
    *,
    threshold: float | str | None = None,
    min_probability: float | str | None = None,
    variable: str | None = None,
    axes: str | None = None,
    encoding: str | None = None,
    max_saturated: float | str = MAX_SATURATED,
    resample: bool = False,
    region: str | None = None,
    title: str = "Calls for new patients",
    n_jobs: int | None = None,
    scheduler: Any = None,
    device: str = "cpu",
    overwrite: bool = False,
) -> Result:
    """Call each patient of a table, which needs no diagnoses.

    An image that cannot be used leaves its patient undecided, and stops no other. It is warned
    of, and listed in the result's ``failures``.

    Parameters
    ----------
    threshold, min_probability, region : optional
        By default, the model's.
    resample : bool
        Interpolate other wavelengths to the model's, rather than refuse them.

    The other parameters are as in :func:`evaluate`.
    """
    if scheduler is None:
        check_device(device)
    model = model if isinstance(model, CohortModel) else load_model(model)
    if min_probability is not None and model.calibration is None:
        raise CubefoldError(
            "This model gives no probabilities. Leave min_probability out, or fit it again with "
            "at least two patients of each diagnosis."
        )
    rule = Rule(model.threshold, model.min_probability).given(threshold, min_probability)
    limit = as_share(max_saturated, "max_saturated", least=0)
    reading = Reading(variable, axes=axes, encoding=encoding)
    found = open_for_diagnosis(table, model, reading, resample, region)
    if any(problem.serious and not problem.entries for problem in found.problems):
        raise CubefoldError(str(found))
    inputs = (*found.files, *model.files)
    check_folder(output, files := Output(DIAGNOSIS, inputs, overwrite))

    models = {model.identity: model}
    spoiled = _errors(found)
    indices = [index for index in found.regions if index not in spoiled]
    tasks = [examination(found.regions[i], models, limit, device, resample) for i in indices]
    with Runner.open(n_jobs, scheduler, found.cube_files, resume_folder(output)) as runner:
        outcomes = runner.run(tasks, "Classifying")
    pass_on_messages(found, outcomes)
    examined = {}
    for index, outcome in zip(indices, outcomes, strict=True):
        if outcome.error is not None:
            found.note(index, outcome.error)
            continue
        examined[index] = outcome.value
        for message, serious in outcome.value["faults"]:
            found.note(index, message, serious)
    line_hashes = {index: value["line_hash"] for index, value in examined.items()}
    found.problems += shared_images(found.regions, line_hashes)

    errors, no_votes = _errors(found), dict.fromkeys(model.diagnoses, 0)
    images = {
        index: Image(entry.name, no_votes, error=errors[index])
        if index in errors
        else Image(entry.name, **examined[index]["verdicts"][0])
        for index, entry in enumerate(found.cohort.entries)
    }
    patients = call_patients(
        found.cohort, images, dict.fromkeys(found.cohort.patients, model), rule
    )
    for problem in found.problems:
        warn(problem.message)
    calls = [patient.call for patient in patients]
    summary = {
        **describe_cohort(found, model.diagnoses, rule, [model]),
        "model": model.summary,
        "counts": {call: calls.count(call) for call in (*model.diagnoses, UNDECIDED)},
        "undecided": calls.count(UNDECIDED),
        "failures": [problem.message for problem in found.problems if problem.serious],
        "assumptions": heard_so_far(),
    }
    axis = axis_title(model.model.intake)
    result = Result(title, summary, patients, model.model.wavelengths, inputs, axis_title=axis)
    return result.saved(output, files)


def _errors(found: Check) -> dict[int, str]:
    """Why each spoiled entry cannot be used."""
    messages = defaultdict(list)
    for problem in found.problems:
        for index in problem.entries if problem.serious else ():
            place = found.cohort.entries[index].place
            messages[index].append(problem.message.removeprefix(f"{place}: "))
    return {index: " ".join(own) for index, own in messages.items()}
