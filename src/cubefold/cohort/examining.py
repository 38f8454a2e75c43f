"""Classify each image's region with its models, on one visit to the cube."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cubefold.cohort.checking import Check
from cubefold.cohort.glass import is_lamp_lit
from cubefold.cohort.model import CohortModel
from cubefold.cohort.novelty import Appearance
from cubefold.cohort.patients import Image, Patient, Rule
from cubefold.cohort.regions import Region
from cubefold.cohort.sampling import RegionSample
from cubefold.cohort.table import Cohort
from cubefold.data.display import false_colour
from cubefold.data.preparation import Preparation
from cubefold.data.scene import Scene
from cubefold.io.atomic import PathLike
from cubefold.messages import notice, one_notice_of_each_kind
from cubefold.runner.tasks import Outcome, Task
from cubefold.stages.protocol import ConfidentRule

PICTURE_SIDE = 360
VISIBLE_NM = (640, 550, 460)


def resume_folder(output: PathLike | None) -> Path | None:
    return None if output is None else Path(output, "runs").expanduser()


def examination(
    region: Region,
    models: Mapping[str, CohortModel],
    max_saturated: float,
    device: str,
    resample: bool = False,
) -> Task:
    """The task of :func:`examine`. The models are given by their identities."""
    options = max_saturated, device, resample
    identity = [region.identity, region.entry.name, list(models), options]
    return Task(examine, (region, list(models.values()), *options), identity)


def examine(
    region: Region, models: Sequence[CohortModel], max_saturated: float, device: str, resample: bool
) -> dict[str, Any]:
    """The image's faults and, unless one is serious, each model's verdict.

    The first verdict comes with a mean spectrum and a picture.
    """
    scene = region.scene()
    sample = RegionSample.of(region, scene)
    # The models of one cohort use the same bands.
    plain = models[0].model.intake(scene, resample).preparation.plain
    plain = plain.replace(white=None, dark=None)
    faults = sample.faults(plain, max_saturated)
    if any(serious for _, serious in faults):
        return {"line_hash": sample.line_hash, "faults": faults, "verdicts": []}
    mask, spectra = scene.inside, sample.prepared(plain)
    appearance = Appearance.of(spectra)
    verdicts: list[dict[str, Any]] = []
    for model in models:
        is_confident = isinstance(model.model.rule, ConfidentRule)
        found = model.model.predict(
            scene, mask, confidence=is_confident, resample=resample, device=device
        )
        classes, confidence = found.values[mask], found.confidence[mask] if is_confident else None
        votes, evidence = (
            np.bincount(classes, weights, len(model.diagnoses) + 1)[1 : len(model.diagnoses) + 1]
            for weights in (None, confidence)
        )
        verdict: dict[str, Any] = {
            "votes": dict(zip(model.diagnoses, votes, strict=True)),
            "evidence": dict(zip(model.diagnoses, evidence, strict=True)),
            "doubt": model.familiarity.objection(appearance),
            "independent": region.independent,
        }
        if model.second_opinion is not None and votes.any():
            leading = model.diagnoses.index(Image("", **verdict).leading)
            verdict["caveat"] = model.second_opinion.caveat(
                appearance,
                leading,
                model.diagnoses,
                is_lamp_lit(model.model.intake, region.entry.spectra is None),
            )
        if not verdicts:
            verdict["spectrum"] = spectra.mean(axis=0)
            if region.entry.spectra is None:
                verdict["picture"], verdict["classes"] = _picture(scene, found.values)
        verdicts.append(verdict)
    return {"line_hash": sample.line_hash, "faults": faults, "verdicts": verdicts}


def pass_on_messages(found: Check, outcomes: Iterable[Outcome]) -> None:
    """As notices: what is wrong with an image is among the cohort's problems already."""
    with one_notice_of_each_kind():
        for outcome in outcomes:
            for message in outcome.messages:
                notice(found.as_typed(message.text))


def call_patients(
    cohort: Cohort, images: Mapping[int, Image], models: Mapping[str, CohortModel], rule: Rule
) -> list[Patient]:
    """Those patients who have images, which are given by the index of their entry."""
    own: dict[str, list[Image]] = {}
    for index in sorted(images):
        own.setdefault(cohort.entries[index].patient, []).append(images[index])
    patients = []
    for name, model in ((name, models[name]) for name in own):
        patient = Patient(
            name, cohort.diagnosis[name], (*own[name],), rule.threshold, lamp_like=model.lamp_like
        )
        if model.calibration is not None and (pooled := patient.pooled).n_pixels:
            shares = [*map(pooled.share_of, model.diagnoses)]
            found = model.calibration.probabilities(shares, pooled.independent).tolist()
            probabilities = dict(zip(model.diagnoses, found, strict=True))
            rival = model.calibration.unexplained([*pooled.votes.values()], int(np.argmax(found)))
            patient = replace(
                patient,
                probabilities=probabilities,
                min_probability=rule.min_probability,
                lesion="" if rival is None else model.diagnoses[rival],
            )
        patients.append(patient)
    return patients


def _picture(scene: Scene, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The region and its surroundings, from three stored bands, and the map at the same size."""
    places = np.nonzero(classes)
    margin = max(24, max(map(np.ptp, places)) // 8)
    rows, columns = (slice(max(0, at.min() - margin), at.max() + margin + 1) for at in places)
    step = math.ceil(max(classes[rows, columns].shape) / PICTURE_SIDE)
    wavelengths, count = scene.wavelengths, scene.shape[2]
    bands = (np.array([0.65, 0.25, 0.1]) * count).astype(int)
    in_nm = scene.unit in (None, "nm")
    if in_nm and wavelengths is not None and wavelengths.min() < 500 and wavelengths.max() > 600:
        bands = np.abs(wavelengths[:, None] - VISIBLE_NM).argmin(axis=0)
    stored = scene.source[rows, columns][::step, ::step, np.flatnonzero(scene.good_bands)[bands]]
    picture = false_colour(
        Scene(stored, nodata=scene.nodata).with_preparation(Preparation()), (0, 1, 2)
    )
    # Painting by position keeps the specks that plain thinning would miss.
    small = np.zeros(picture.shape[:2], classes.dtype)
    small[(places[0] - rows.start) // step, (places[1] - columns.start) // step] = classes[places]
    return picture, small
