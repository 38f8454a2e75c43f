import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from spectral.io import envi

import cubefold as cf
from cubefold.data.bands import interpolation
from cubefold.report.charts import weights_chart

WAVENUMBERS = np.arange(800, 2001, 100.0)


def scene(unit="cm-1", raman=False):
    return cf.Scene(np.ones((2, 2, 13)).cumsum(2), WAVENUMBERS, unit=unit, raman=raman)


@pytest.mark.parametrize(
    "bands",
    ["1000-1200cm-1", "1200 cm⁻¹ - 1000 cm⁻¹", "1000,1100-1200cm-1", "8300-10000nm", "8.3-10µm"],
)
def test_bands_in_either_unit(bands):
    chosen = scene().prepare(bands=bands)
    assert (chosen.wavelengths.tolist(), chosen.unit) == ([1000, 1100, 1200], "cm-1")


@pytest.mark.parametrize(
    ("own", "bands", "cause"),
    [
        (scene(raman=True), "8300-10000nm", "Raman shift"),
        (scene("m/z"), "900-1000nm", "cannot be converted"),
        (scene(), "900-1000nm", "run from 5000 to 12500"),
        (scene(), "900-1000", "End wavelengths with 'cm-1'"),
        (scene(), "900cm-1,8000nm", "one unit"),
    ],
)
def test_bands_in_a_wrong_unit(own, bands, cause):
    with pytest.raises(cf.CubefoldError, match=cause):
        own.prepare(bands=bands)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("{} nm", "nm"),
        ("{} cm⁻¹", "cm-1"),
        ("wavenumber_{}", "cm-1"),
        ("m/z {}", "m/z"),
        ("{}", None),
    ],
)
def test_the_unit_of_a_table(name, unit):
    frame = pd.DataFrame(np.eye(3), columns=[name.format(n) for n in (450, 500, 550)])
    assert cf.open_samples(frame).unit == cf.open_samples(frame.assign(label="a")).unit == unit


def test_negative_shifts_and_counted_peaks():
    shifts = cf.open_samples(pd.DataFrame(np.eye(3), columns=[-2.5, 1.5, 5.5]))
    assert shifts.wavelengths.tolist() == [-2.5, 1.5, 5.5]
    peaks = pd.DataFrame(np.eye(30), columns=[f"mz_{n}" for n in range(1, 31)])
    assert cf.open_samples(peaks).wavelengths is None


@pytest.mark.parametrize(
    ("stated", "unit"), [("Wavenumber", "cm-1"), ("um", "nm"), ("Index", None)]
)
def test_the_unit_of_envi(tmp_path, stated, unit):
    metadata = {"wavelength": [1, 2, 3], "wavelength units": stated}
    envi.save_image(str(tmp_path / "a.hdr"), np.ones((2, 2, 3), "f4"), metadata=metadata)
    assert cf.open_scene(tmp_path / "a.hdr").unit == unit


@pytest.mark.parametrize(
    ("name", "unit"), [("wavenumbers", "cm-1"), ("wavelength_um", "nm"), ("wavelengths", None)]
)
def test_the_unit_in_a_container(tmp_path, rng, name, unit):
    np.savez(tmp_path / "cube.npz", cube=rng.uniform(size=(2, 3, 13)), **{name: WAVENUMBERS})
    np.savez(tmp_path / "set.npz", fea=rng.uniform(size=(2, 13)), **{name: WAVENUMBERS})
    assert cf.open_scene(tmp_path / "cube.npz").unit == unit
    assert cf.open_samples(tmp_path / "set.npz").unit == unit


def test_a_model_keeps_its_unit(tmp_path, fields):
    nm = np.linspace(400, 1000, fields.cube.shape[2])
    cf.fit(cf.Scene(fields.cube, nm, unit="nm"), fields.labels).save(tmp_path / "m.cubefold")
    model = cf.load_model(tmp_path / "m.cubefold")
    expected = model.predict(cf.Scene(fields.cube, nm))
    assert_array_equal(model.predict(cf.Scene(fields.cube, 1e7 / nm, unit="cm-1")), expected)
    turned = cf.Scene(fields.cube[..., ::-1], 1e7 / nm[::-1], unit="cm-1")
    assert_array_equal(model.predict(turned, resample=True), expected)
    with pytest.raises(cf.CubefoldError, match="wavelengths of the scene differ"):
        model.predict(cf.Scene(fields.cube, nm, unit="cm-1"))
    with pytest.raises(cf.CubefoldError, match="Raman shift"):
        model.predict(cf.Scene(fields.cube, 1e7 / nm, unit="cm-1", raman=True), resample=True)


def test_resampling_bridges_one_empty_band_and_refuses_an_empty_scene(fields):
    nm = np.linspace(400, 1000, fields.cube.shape[2])
    model, cube = cf.fit(cf.Scene(fields.cube, nm), fields.labels), fields.cube.astype(float)
    cube[..., 5] = np.nan
    assert (model.predict(cf.Scene(cube, nm), resample=True).values == fields.truth).mean() > 0.9
    with pytest.raises(cf.CubefoldError, match=r"none of the .* pixels"):
        model.predict(cf.Scene(cube * np.nan, nm))


@given(
    st.lists(st.integers(0, 99), min_size=1, unique=True), st.lists(st.floats(0, 99), min_size=1)
)
def test_interpolation_is_linear(known, targets):
    known = np.array(known, float)
    used, weights = interpolation(known, np.array(targets))
    expected = np.interp(targets, np.sort(known), np.sin(np.sort(known)))
    assert_allclose(np.sin(known)[used] @ weights, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("own", "title"), [(scene(), "Wavenumber (cm⁻¹)"), (scene(raman=True), "Raman shift (cm⁻¹)")]
)
def test_plots_name_the_axis(own, title):
    assert weights_chart(np.ones((1, 13)), own).axes[0].get_xlabel() == title
