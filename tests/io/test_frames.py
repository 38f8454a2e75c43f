import numpy as np
import pandas as pd
import pytest

from cubefold import CubefoldError, CubefoldWarning, open_samples

VALUES = [[0.5, 2.0, 3.0], [0.25, 5.0, 6.0]]


@pytest.mark.parametrize(
    ("columns", "names", "wavelengths"),
    [
        (None, None, None),
        ([550, 450, 500], ("550", "450", "500"), [550, 450, 500]),
        (["b2", "b10", "b1"], ("b2", "b10", "b1"), None),
        (["450nm", "500nm", "age"], ("450nm", "500nm", "age"), None),
    ],
)
def test_a_frame_of_numbers_is_all_bands_in_its_order(columns, names, wavelengths):
    samples = open_samples(pd.DataFrame(VALUES, columns=columns))
    assert (samples.values.tolist(), samples.band_names) == (VALUES, names)
    np.testing.assert_equal(samples.wavelengths, wavelengths)


def test_a_frame_with_text_is_read_as_a_file_is(tmp_path):
    frame = pd.DataFrame(VALUES, columns=["b2", "b10", "b1"])
    frame = frame.assign(patient=["007", "7"], label=["corn", None], age=[40, 50])
    frame.to_csv(tmp_path / "set.csv", index=False)
    for source in (frame, frame.set_index("patient"), frame.convert_dtypes(), tmp_path / "set.csv"):
        samples = open_samples(source)
        assert samples.band_names == ("b1", "b2", "b10")
        assert samples.values.tolist() == [[3, 0.5, 2], [6, 0.25, 5]]
        assert (samples.labels.tolist(), samples.groups.tolist()) == ([1, 0], ["007", "7"])


def test_a_numeric_label_is_a_band_until_it_is_named():
    frame = pd.DataFrame(VALUES).assign(label=[4.0, np.nan])
    with pytest.warns(CubefoldWarning, match="'label' for a band"):
        assert open_samples(frame).shape == (2, 4)
    samples = open_samples(frame, label_column="label")
    assert (samples.shape, samples.labels.tolist(), samples.band_names) == ((2, 3), [4, 0], None)


def test_gaps_of_any_kind_are_no_data():
    frame = pd.DataFrame({"red": pd.array([1, None]), "nir": [0.5, 1]})
    np.testing.assert_array_equal(open_samples(frame).values, [[1, 0.5], [np.nan, 1]])


def test_bands_of_one_name_are_refused(tmp_path):
    frame = pd.DataFrame(VALUES, columns=["b1", "B1", "b2"])
    frame.to_csv(tmp_path / "set.csv", index=False)
    for source in (frame, frame.assign(label="a"), tmp_path / "set.csv"):
        with pytest.raises(CubefoldError, match="2 bands called 'b1'"):
            open_samples(source)
