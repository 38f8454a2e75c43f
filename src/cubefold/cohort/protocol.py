"""Who is trained on and who is tested, and how many pixels each training image gives."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cubefold.cohort.regions import Region
from cubefold.cohort.table import Cohort, Problem
from cubefold.validation.folds import deal_folds, held_out

MOST_LEFT_OUT = 30
"""A larger cohort is tested in ``FOLDS`` groups, not patient by patient."""

FOLDS = 10

IMAGE_PIXELS, POINT_SPECTRA, MOST_PIXELS = 500, 2000, 10_000
"""Training samples of each diagnosis: by default for images and for spectra, and at most."""

LEAST_PER_PATIENT = 20


@dataclass(frozen=True)
class Fold:
    train: list[str]
    test: list[str]


def training_patients(cohort: Cohort) -> list[str]:
    return [patient for patient, role in cohort.role.items() if role != "test"]


def has_roles(cohort: Cohort) -> bool:
    return any(cohort.role.values())


def protocol_problems(cohort: Cohort, testing: bool) -> list[Problem]:
    """Whether there are patients enough to train on, and to test if ``testing``."""
    trained = Counter(cohort.diagnosis[patient] for patient in training_patients(cohort))
    messages = []
    if len(cohort.diagnoses) < 2:
        named = f"only {cohort.diagnoses[0]}" if cohort.diagnoses else "none"
        messages.append(f"At least two diagnoses are needed to learn from, and there is {named}.")
    for name in cohort.diagnoses:
        if not trained[name]:
            messages.append(f"Too few patients: none with {name} has the role train. Give it one.")
        elif trained[name] == 1 and testing and not has_roles(cohort):
            messages.append(
                f"Too few patients: only one has {name}, and leaving that one out leaves none to "
                "learn from. Add a patient, remove the diagnosis, or add a column role."
            )
    if testing and has_roles(cohort) and "test" not in cohort.role.values():
        messages.append("No patient has the role test. Give it to some, or remove the column.")
    return [Problem(message) for message in messages]


def make_folds(cohort: Cohort, count: int | None, random_state: int) -> tuple[str, list[Fold]]:
    """The protocol's name and its folds. Each patient is tested at most once."""
    patients = np.array(cohort.patients, object)
    if has_roles(cohort):
        name, tests = "role", [np.array([role == "test" for role in cohort.role.values()])]
    elif len(patients) <= (count or MOST_LEFT_OUT):
        name, tests = "leave-one-patient-out", list(np.eye(len(patients), dtype=bool))
    else:
        labels, rng = np.array([*cohort.diagnosis.values()]), np.random.default_rng(random_state)
        name, tests = "grouped folds", held_out(deal_folds(labels, None, count or FOLDS, rng))
    return name, [Fold(patients[~held].tolist(), patients[held].tolist()) for held in tests]


def quotas(
    cohort: Cohort, regions: Mapping[int, Region], train: Sequence[str], share: float | None
) -> dict[int, int]:
    """How many pixels each entry gives: alike for diagnoses, then patients, then images.

    ``share`` is of all the training patients' region pixels. One with too few gives all.
    """
    sizes: dict[str, dict[int, int]] = defaultdict(dict)
    for index, region in regions.items():
        sizes[region.entry.patient][index] = len(region.positions)
    totals = [sum(sizes[patient].values()) for patient in train]
    peers = Counter(cohort.diagnosis[patient] for patient in train)
    counts = {}
    for patient in train:
        alike = peers[cohort.diagnosis[patient]]
        if share is None:
            usual = IMAGE_PIXELS if cohort.has_images else POINT_SPECTRA
            left = max(LEAST_PER_PATIENT, math.ceil(min(usual / alike, np.median(totals))))
        else:
            left = math.ceil(min(share * sum(totals) / len(peers), MOST_PIXELS) / alike)
        smallest_first = sorted(sizes[patient].items(), key=lambda item: item[1])
        for done, (index, size) in enumerate(smallest_first):
            counts[index] = min(size, math.ceil(left / (len(smallest_first) - done)))
            left -= counts[index]
    return counts
