import numpy as np
import pytest

import cubefold as cf
from cubefold.cohort.novelty import Appearance, NoveltyDetector
from cubefold.cohort.simulation import SimulatedPatient

AXIS = np.linspace(0, 1, 48)
SHIFTS = {
    "lamp": lambda v: v * (0.4 + 1.2 * AXIS),
    "exposure": lambda v: v * 2.5,
    "stain": lambda v: v * (1 - 0.6 * np.exp(-0.5 * np.square((AXIS - 0.45) / 0.06))),
    "dark level": lambda v: v + 2500,
}


def spectra(rng, diagnosis, count=50):
    return SimulatedPatient.draw(diagnosis, 48, rng).spectra(count, rng).astype(float)


def learn(patients, labels):
    return NoveltyDetector.learn(
        [[Appearance.of(each)] for each in patients], labels, normalised=True
    )


def alarms(familiarity, samples):
    return sum(bool(familiarity.objection(Appearance.of(each))) for each in samples)


@pytest.mark.parametrize("per_diagnosis", [1, 2, 9])
def test_shifts_are_caught_and_ordinary_patients_are_not(rng, per_diagnosis):
    labels = np.repeat([0, 1], per_diagnosis)
    for _ in range(5):
        familiarity = learn([spectra(rng, label) for label in labels], labels)
        new = [spectra(rng, at % 2) for at in range(10)]
        assert alarms(familiarity, new) == 0
        for name, shift in SHIFTS.items():
            assert alarms(familiarity, map(shift, new)) >= 9, name


def test_many_patients_show_a_small_shift_even_beside_an_odd_one(rng):
    labels = np.repeat([0, 1], 9)
    patients = [spectra(rng, label) for label in labels]
    patients[0] = SHIFTS["stain"](patients[0])
    shifted = [np.roll(spectra(rng, at % 2), 2, axis=1) for at in range(10)]
    assert alarms(learn(patients, labels), shifted) == 10


def test_a_hot_pixel_or_a_lone_spectrum_is_no_shift(rng):
    labels = np.repeat([0, 1], 9)
    familiarity = learn([spectra(rng, label) for label in labels], labels)
    hot = spectra(rng, 0, 200)
    hot[0] = 1e9
    assert alarms(familiarity, [hot, *(spectra(rng, 1, 1) for _ in range(20))]) == 0


def test_real_patients_are_familiar_to_one_of_each_diagnosis(real_data, rng):
    samples = cf.open_samples(real_data / "brain_ftir/spectra.csv")
    names, first = np.unique(samples.groups, return_index=True)
    patients, labels = [samples.values[samples.groups == n] for n in names], samples.labels[first]
    for _ in range(5):
        chosen = [rng.choice(np.flatnonzero(labels == label)) for label in (1, 2, 3)]
        assert alarms(learn([patients[at] for at in chosen], labels[chosen]), patients) == 0
