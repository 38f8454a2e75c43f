"""Labels that mark unlabelled pixels with a negative number."""

import numpy as np
import pytest
import spectral
import tifffile
from scipy.io import savemat

import cubefold as cf

TRUTH = np.array([[0, 1, 1], [3, 0, 2]])
SAVERS = {
    "labels.npy": np.save,
    "labels.mat": lambda path, values: savemat(path, {"gt": values}),
    "labels.tif": tifffile.imwrite,
    "labels.hdr": lambda path, values: spectral.envi.save_image(str(path), values),
}


@pytest.mark.parametrize("name", [None, *SAVERS])
@pytest.mark.parametrize(
    "marker",
    [np.int16(-1), np.float64(-1), np.int32(-9999), np.int16(-32768), np.finfo("f4").min],
)
def test_a_marker_reads_as_zero(tmp_path, caplog, name, marker):
    source = values = np.where(TRUTH, TRUTH, marker).astype(marker.dtype)
    if name:
        SAVERS[name](source := tmp_path / name, values)
    caplog.set_level("INFO", "cubefold")
    np.testing.assert_array_equal(cf.open_labels(source), TRUTH)
    assert f"the 2 labels of {marker:g} for unlabelled" in caplog.text
    assert values.min() == marker


def test_zeros_beside_no_data_are_unlabelled_with_a_warning():
    with pytest.warns(cf.CubefoldWarning, match="If 0 is a class"):
        assert cf.open_labels([[-9999, 0, 1]]).values.tolist() == [[0, 0, 1]]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ([-1, 0, 1, 2], "0 may be a class"),
        ([-1, 1], "-1 may be a class"),
        ([-2, 1, 2], "-2 is negative"),
        ([-1, -9999, 1, 2], "-9999 is negative"),
        ([-0.5, 1, 2], "-0.5 is negative"),
    ],
)
def test_what_may_be_a_class_is_refused(values, cause):
    with pytest.raises(cf.CubefoldError, match=cause):
        cf.Labels([values])
