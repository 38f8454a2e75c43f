"""Each step against a library or a plain version, and what must hold for all of them."""

import numpy as np
import pytest
import spectral
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pybaselines import Baseline
from scipy.signal import savgol_filter

import cubefold as cf
from cubefold.data.preprocessing.pipeline import apply_steps
from cubefold.data.preprocessing.runs import runs_of
from cubefold.data.preprocessing.steps import BASELINES, KINDS, parse_steps, remove_gain, spelt_out

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EVEN = np.linspace(400, 1000, 121)
UNEVEN = 400 + 600 * np.linspace(0, 1, 121) ** 1.3
EVERY = [*KINDS, "derivative:2", *(f"baseline:{name}" for name in BASELINES if name != "asls")]
seeds = st.integers(0, 2**32 - 1)


def run(steps, spectra, axis=EVEN, reference=None):
    reference = peaks(axis, 99).mean(axis=0) if reference is None else reference
    return apply_steps(parse_steps(steps), np.array(spectra), axis, reference)


def peaks(axis=EVEN, seed=0, count=5, noise=0.01):
    rng, x = np.random.default_rng(seed), (axis - axis.min()) / np.ptp(axis)
    lines = np.exp(-0.5 * ((x - np.array([[0.2], [0.5], [0.7]])) / 0.015) ** 2)
    background = rng.uniform(1, 3, (count, 1)) * np.exp(-x)
    shape = (count, len(x))
    return rng.uniform(0.5, 1, (count, 3)) @ lines + background + noise * rng.normal(size=shape)


@pytest.mark.parametrize("axis", [EVEN, EVEN[::-1]])
@pytest.mark.parametrize(
    ("order", "window", "degree"), [(0, 11, 2), (0, 5, 0), (1, 7, 2), (2, 15, 3)]
)
def test_on_even_bands_the_filter_is_scipys(axis, order, window, degree):
    step = f"derivative:{order}:{window}:{degree}" if order else f"smooth:{window}:{degree}"
    expected = savgol_filter(peaks(), window, degree, deriv=order, delta=axis[1] - axis[0])
    assert_allclose(run(step, peaks(), axis), expected, atol=1e-10)


@given(seeds)
def test_on_uneven_bands_a_parabola_is_differentiated_exactly(seed):
    rng = np.random.default_rng(seed)
    axis = np.cumsum(rng.uniform(1, 2.5, 40))
    parabola = np.polynomial.Polynomial(rng.normal(size=3))
    for order, step in enumerate(["smooth", "derivative:1", "derivative:2"]):
        assert_allclose(
            run(step, [parabola(axis)], axis)[0], parabola.deriv(order)(axis), atol=1e-8
        )


def test_gaps_are_jumps_and_turns_but_not_a_coarser_detector():
    def lengths(*parts):
        return [each.stop - each.start for each in runs_of(np.concatenate(parts))]

    assert lengths(np.arange(20), np.arange(30, 50)) == [20, 20]
    assert lengths(np.arange(20), np.arange(17.5, 30)) == [20, 13]
    assert lengths(np.arange(20), np.arange(22, 30)) == [28]
    assert lengths(np.arange(20), np.arange(29, 200, 10)) == [38]


@pytest.mark.parametrize("step", ["smooth", "derivative:1", "baseline", "baseline:snip", "despike"])
def test_nothing_reaches_across_a_gap(step):
    axis, spectra = EVEN + 200 * (EVEN > 700), peaks()
    raised = spectra + 50 * (EVEN > 700)
    assert_allclose(*(run(step, s, axis)[:, EVEN <= 700] for s in (raised, spectra)), atol=1e-9)


@given(seeds, st.sampled_from([10, 1e3, 1e6]), st.integers(1, 20))
def test_the_default_baseline_is_pybaselines_asls(seed, stiffness, count):
    spectra = peaks(seed=seed, count=count)
    expected = [each - Baseline().asls(each, lam=stiffness, p=0.01)[0] for each in spectra]
    assert_allclose(run(f"baseline:{stiffness}", spectra), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("step", "options"),
    [
        ("arpls:1e4", {"lam": 1e4}),
        ("airpls:1e4", {"lam": 1e4}),
        ("imodpoly:3", {"poly_order": 3}),
        ("snip:8", {"max_half_window": 8, "decreasing": True}),
        ("rubberband", {}),
    ],
)
def test_the_other_baselines_are_pybaselines(step, options):
    spectrum = peaks()[0] - peaks()[0].min()
    expected = spectrum - getattr(Baseline(), step.partition(":")[0])(spectrum, **options)[0]
    assert_allclose(run(f"baseline:{step}", [spectrum])[0], expected, atol=1e-6)


@pytest.mark.parametrize("bands", [200, 2000])
def test_the_baseline_leaves_the_peaks_however_finely_they_are_sampled(bands):
    x = np.linspace(0, 1, bands) ** 1.2
    line = np.exp(-0.5 * ((x - 0.4) / 0.01) ** 2)
    assert_allclose(run("baseline", [line + 3 * np.exp(-2 * x)], x)[0], line, atol=0.1)


def test_a_baseline_that_is_straight_in_wavelength_goes_on_uneven_bands():
    assert_allclose(run("baseline:1e6", [UNEVEN / 100], UNEVEN), 0, atol=1e-6)


@given(seeds, st.integers(0, 119), st.integers(1, 2))
def test_a_ray_is_bridged_and_nothing_else_is_touched(seed, start, width):
    clean = peaks(seed=seed)
    hit = clean.copy()
    hit[:, start : start + width] += [9, 6][:width]
    mended = run("despike", hit)
    assert np.abs(mended - clean).max() < 0.25
    assert_array_equal(mended[hit == clean], clean[hit == clean])


@given(seeds, st.floats(2, 6), st.floats(30, 31), st.floats(0.05, 1000), st.booleans())
def test_a_narrow_real_peak_is_no_ray(seed, fwhm, centre, height, lorentzian):
    axis = np.arange(60.0)
    squares = (2 * (axis - centre) / fwhm) ** 2
    line = height * (1 / (1 + squares) if lorentzian else 2**-squares)
    spectra = line + 0.01 * np.random.default_rng(seed).normal(size=(1, 60))
    assert run("despike", spectra, axis).max() > spectra.max() - 0.15


def test_absorbance_gives_a_dark_band_the_spectrums_least_light():
    found = run("absorbance", [[1, 0.1, 0.01], [1, 0.1, -3], [0, -1, 0.0]], np.arange(3.0))
    assert_allclose(found, [[0, 1, 2], [0, 1, 1], [np.nan] * 3])


@given(seeds, st.integers(0, 4))
def test_emsc_is_the_plain_regression(seed, degree):
    spectra, reference = peaks(UNEVEN, seed), peaks(UNEVEN, 1).mean(axis=0)
    powers = np.vander((UNEVEN - 700) / 300, degree + 1)
    gain, *rest = np.linalg.lstsq(np.c_[reference, powers], spectra.T)[0]
    expected = (spectra - (powers @ rest).T) / gain[:, None]
    assert_allclose(run(f"emsc:{degree}", spectra, UNEVEN, reference), expected, atol=1e-8)


@given(seeds)
def test_continuum_removal_is_spectral_pythons_in_any_order_of_the_bands(seed):
    spectra, order = peaks(UNEVEN, seed, noise=0.05), np.random.default_rng(seed).permutation(121)
    expected = spectral.remove_continuum(spectra, UNEVEN)[:, order]
    assert_allclose(run("continuum", spectra[:, order], UNEVEN[order]), expected, atol=1e-10)


def test_the_hull_takes_the_higher_of_two_bands_at_one_wavelength():
    found = run("continuum", [[1.0, 2, 1, 4, 2]], np.array([0.0, 0, 1, 2, 2]))
    assert_allclose(found, [[0.5, 1, 1 / 3, 1, 0.5]])


def test_the_normalisations_are_the_plain_ones():
    x = peaks()
    low, high = x.min(1, keepdims=True), x.max(1, keepdims=True)
    assert_allclose(run("unit", x), x / np.linalg.norm(x, axis=1, keepdims=True))
    assert_allclose(run("snv", x), (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True))
    assert_allclose(run("area", x), x / x.sum(1, keepdims=True))
    assert_allclose(run("peak", x), x / high)
    assert_allclose(run("minmax", x), (x - low) / (high - low))
    assert_allclose(np.trapezoid(run("area", peaks(UNEVEN), UNEVEN), UNEVEN), 5, rtol=0.01)


@pytest.mark.parametrize("step", EVERY)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_spectrum_is_the_same_alone_and_beside_no_data(step, dtype):
    spectra = peaks(count=6).astype(dtype)
    spectra[1, 7], spectra[3, 0], spectra[4] = np.nan, np.inf, 0.3
    found = run(step, np.asfortranarray(spectra.reshape(2, 3, -1))).reshape(6, -1)
    assert found.dtype == dtype
    assert np.isnan(found[[1, 3]]).all()
    for row in (0, 2, 4, 5):
        assert_allclose(found[row], run(step, spectra[[row]])[0], atol=1e-6, equal_nan=False)


@pytest.mark.parametrize("step", ["derivative:1", "baseline", "emsc", "smooth"])
def test_rounding_gives_a_flat_spectrum_no_shape(step):
    flat = np.full((1, 121), 0.3)
    assert np.ptp(run(step, flat, UNEVEN)) < 1e-12


@given(st.lists(st.sampled_from([*KINDS]), min_size=1, max_size=3, unique=True), seeds)
def test_steps_that_claim_to_remove_a_gain_do(steps, seed):
    if remove_gain(parse_steps(steps)):
        spectra = peaks(seed=seed)
        assert_allclose(run(steps, 1024 * spectra), run(steps, spectra), rtol=1e-5, atol=1e-6)


@given(st.sampled_from(EVERY), st.lists(st.integers(0, 40), min_size=1, max_size=20), seeds)
def test_any_bands_give_numbers_or_a_refusal(step, wavelengths, seed):
    cube = np.random.default_rng(seed).uniform(0.1, 1, (2, 2, len(wavelengths)))
    for axis in (wavelengths, sorted(wavelengths)):
        try:
            prepared = cf.Scene(cube, axis).prepare(preprocess=step)
        except cf.CubefoldError:
            continue
        assert np.isfinite(prepared.read()).all()


WORDS = [*KINDS, *BASELINES, "", " ", "none", "0", "1", "2", "7", "1e5", "2.5", "-1", "nan", "²"]
texts = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=4).map(":".join), max_size=2)


@given(st.one_of(st.text(max_size=12), texts, texts.map(",".join)))
def test_any_text_is_read_or_refused_and_reads_back_the_same(text):
    try:
        steps = parse_steps(text)
    except cf.CubefoldError:
        return
    assert parse_steps(spelt_out(text)) == steps


@given(st.lists(st.sampled_from([*EVERY, "despike:4.5", "baseline:1e5"]), max_size=5, unique=True))
def test_a_list_and_text_in_any_case_say_the_same(steps):
    assert parse_steps(steps) == parse_steps(" , ".join(steps).upper())
    assert parse_steps(steps) == parse_steps(spelt_out(steps))
    assert len(parse_steps(steps)) == len(steps)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("basline", "Did you mean 'baseline'"),
        ("xyz", "Choose from: despike"),
        ("smooth:4", "must be odd"),
        ("smooth:wide", "whole number.*smooth:WINDOW:DEGREE"),
        ("derivative:3:11:2", "at least the order"),
        ("baseline:magic", "one of asls"),
        ("baseline:rubberband:3", "no parameter"),
        ("snv:1", "too many"),
        ("emsc,emsc:1", "twice"),
        (3, "must be text"),
    ],
)
def test_bad_steps_are_refused_with_a_remedy(steps, message):
    with pytest.raises(cf.CubefoldError, match=message):
        parse_steps(steps)
