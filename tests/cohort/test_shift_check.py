import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cubefold.cohort.novelty import Appearance
from cubefold.cohort.shift_check import ShiftCheck
from cubefold.cohort.simulation import SimulatedPatient

AXIS = np.linspace(0, 1, 48)
SHIFTS = {
    "none": lambda v: v,
    "exposure": lambda v: v * 1.4,
    "lamp": lambda v: v * (0.85 + 0.3 * AXIS),
    "stain": lambda v: v * (1 - 0.25 * np.exp(-0.5 * np.square((AXIS - 0.4) / 0.09))),
    "dark level": lambda v: v + 300,
    "wavelengths": lambda v: v[:, np.maximum(np.arange(48) - 1, 0)],
}


def spectra(rng, diagnosis, **options):
    return SimulatedPatient.draw(diagnosis, 48, rng, **options).spectra(50, rng).astype(float)


def learn(patients, labels):
    return ShiftCheck.learn([[Appearance.of(each)] for each in patients], np.array(labels))


def borne_out(opinion, sample):
    names = "ABC"[: len(opinion.levels)]
    return [at for at in range(len(names)) if not opinion.caveat(Appearance.of(sample), at, names)]


@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 1, 1], [0, 1, 2, 2, 2], [0, 1] * 9])
def test_only_the_true_diagnosis_is_borne_out_whatever_the_shift(rng, labels):
    opinion = learn([spectra(rng, label) for label in labels], labels)
    for name, shift in SHIFTS.items():
        for label in labels[:5]:
            assert borne_out(opinion, shift(spectra(rng, label))) == [label], name


def test_the_caveat_names_the_rival_and_the_shift(rng):
    opinion = learn([spectra(rng, label) for label in (0, 1)], [0, 1])
    sample = Appearance.of(SHIFTS["lamp"](spectra(rng, 1)))
    assert opinion.caveat(sample, 0, "AB").endswith("that of B, under a tilted lamp")


def test_where_the_means_say_nothing_only_a_classifier_of_several_patients_is_trusted(rng):
    def alike():
        return spectra(rng, 0, variation=0.3)

    assert borne_out(learn([alike(), alike()], [0, 1]), alike()) == []
    assert borne_out(learn([alike() for _ in range(10)], [0, 1] * 5), alike()) == [0, 1]


def test_units_and_a_patient_s_number_of_images_do_not_matter(rng):
    patients, labels = [spectra(rng, at % 2) for at in range(4)], np.arange(4) % 2
    looks = [[Appearance.of(1e-4 * each)] for each in patients]
    looks[0] *= 3
    plain, other = learn(patients, labels), ShiftCheck.learn(looks, labels)
    np.testing.assert_allclose(other.levels - plain.levels, np.log(1e-4))
    np.testing.assert_allclose(other.quirks, plain.quirks, atol=1e-9)
    np.testing.assert_allclose(other.variation, plain.variation, atol=1e-12)


@given(st.integers(1, 5), st.integers(1, 3), st.integers(0, 99))
def test_any_few_numbers_bear_out_at_most_one_of_two_lone_patients(bands, count, seed):
    first, second, new = np.random.default_rng(seed).integers(-2, 3, (3, count, bands))
    assert len(borne_out(learn([first, second], [0, 1]), new)) <= 1
