"""A table's columns are matched by name or wavelength, never by position."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import cubefold as cf
from tests.cohorts import simulate

NAMES = {
    "words": ["red", "green", "blue", "nir", "swir", "thermal"],
    "wavelengths": ["980", "990", "1000", "1010", "1020", "1030"],
    "numbers": [450.5, 500.0, 550.0, 600.0, 650.0, 700.0],
}


@pytest.fixture(params=NAMES.values(), ids=NAMES)
def table(request, rng):
    y = np.repeat([1, 2, 3], 20)
    return pd.DataFrame(np.eye(6)[y] + rng.normal(1, 0.1, (60, 6)), columns=request.param), y


def test_a_data_frame_in_any_order_gives_the_same_answers(table, tmp_path):
    frame, y = table
    cf.fit(frame, y, output=tmp_path / "model.cubefold")
    model, turned = cf.load_model(tmp_path / "model.cubefold"), frame[frame.columns[::-1]]
    assert_array_equal(model.predict(turned), y)
    assert_array_equal(model.predict(turned.assign(note="a", weight=1.5)), y)
    np.testing.assert_allclose(model.transform(turned), model.transform(frame.to_numpy()))


@pytest.mark.filterwarnings("ignore:.*for bands")
def test_a_file_with_its_columns_sorted_gives_the_same_answers(table, tmp_path):
    frame, y = table
    frame.assign(label=y).to_csv(tmp_path / "train.csv", index=False)
    frame[sorted(frame.columns, key=str)[::-1]].to_csv(tmp_path / "new.csv", index=False)
    assert_array_equal(cf.predict(cf.fit(tmp_path / "train.csv"), tmp_path / "new.csv"), y)


def test_a_column_that_is_missing_is_named(rng):
    frame = pd.DataFrame(rng.random((20, 6)), columns=NAMES["words"])
    model = cf.fit(frame, [1, 2] * 10)
    with pytest.raises(cf.CubefoldError, match="lacks 1 of the model's 6 columns, such as 'nir'"):
        model.predict(frame.rename(columns={"nir": "ndvi"}))


def test_a_cohort_s_columns_are_matched_too(tmp_path):
    table = simulate(tmp_path, spectra=10)
    model, frame = cf.cohort.fit(table), pd.read_csv(table)
    frame[sorted(frame.columns)].to_csv(tmp_path / "sorted.csv", index=False)
    expected = cf.cohort.diagnose(model, table, n_jobs=1).calls
    assert cf.cohort.diagnose(model, tmp_path / "sorted.csv", n_jobs=1).calls == expected
