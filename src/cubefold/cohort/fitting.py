"""Learn one model from a cohort, for the patients to come."""

from dataclasses import replace
from typing import Any

from cubefold.arrays.device import check_device
from cubefold.cohort.checking import MAX_SATURATED
from cubefold.cohort.learning import TrainingSet, gather
from cubefold.cohort.model import KIND, CohortModel
from cubefold.cohort.opening import open_for_learning
from cubefold.cohort.patients import Rule
from cubefold.cohort.protocol import training_patients
from cubefold.cohort.recipes import make_recipes
from cubefold.cohort.shares import as_share
from cubefold.cohort.table import read_cohort
from cubefold.data.bands import Bands
from cubefold.data.preprocessing.steps import Steps
from cubefold.io.atomic import PathLike
from cubefold.io.dataset import Reading
from cubefold.messages import notice, with_assumptions
from cubefold.model.adapters import foreign_steps
from cubefold.model.archive import ModelOutput
from cubefold.model.model import refuse_to_save


@with_assumptions
def fit(
    table: PathLike,
    output: PathLike | None = None,
    *,
    method: Any = None,
    classifier: Any = None,
    train_share: float | str | None = None,
    threshold: float | str | None = None,
    min_probability: float | str | None = None,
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
    device: str = "cpu",
    overwrite: bool = False,
    **settings: Any,
) -> CohortModel:
    """Learn from every patient of a table, except those whose role is test.

    Parameters
    ----------
    output : path, optional
        Save the model there.

    The other parameters are as in :func:`evaluate`, with one method and one share.
    """
    check_device(device)
    rule = Rule().given(threshold, min_probability)
    limit = as_share(max_saturated, "max_saturated", least=0)
    share = None if train_share is None else as_share(train_share, "train_share")
    reading = Reading(variable, axes=axes, encoding=encoding)
    whole = read_cohort(table, encoding=encoding, region=region)
    methods = [] if method is None else [method]
    (recipe,) = make_recipes(
        methods, classifier, normalise, [share], settings, whole.has_images, preprocess
    )
    patients = training_patients(whole)
    if left_out := len(whole.patients) - len(patients):
        notice(f"Left out the {left_out} patients whose role is test.")
    found = open_for_learning(whole.only(patients), reading, False, allow_confounding)
    inputs = (*found.files, *(path for entry in whole.entries for path in entry.paths.values()))
    if output is not None:
        refuse_to_save(foreign_steps(recipe.candidate.estimators))
        ModelOutput(KIND, inputs, overwrite).check(output)
    gather(found, [recipe], [patients], random_state)
    found.check_values(bands, limit)
    found.require()
    model = replace(
        TrainingSet.of(found, recipe, patients, rule, same_lamp, random_state, device).learn(),
        files=inputs,
    )
    if output is not None:
        model.save(output, overwrite=overwrite)
    return model
