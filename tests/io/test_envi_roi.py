import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import cubefold as cf

NAMES = ["Wasser, trüb", "Region #2", "grass: dry"]
SCENE = cf.Scene(np.ones((5, 7, 2)))
MAP = np.arange(35).reshape(5, 7) % 4


def export(regions, names=NAMES, ids=True, more="", headers_first=True):
    """The lines that ENVI writes. ``regions`` holds the rows and columns of each."""
    columns = [f";{'   ID' * ids}   X   Y{more}"]
    top = ["; ENVI Output of ROIs (4.8)", f"; Number of ROIs: {len(regions)}"]
    top, below = [*top, "; File Dimension: 7 x 5"], []
    for number, (name, pixels) in enumerate(zip(names, regions, strict=True)):
        top += [";", f"; ROI name: {name}", f"; ROI rgb value: {{255, {number}, 0}}"]
        top += [f"; ROI npts: {len(pixels)}"]
        rows = [
            f"{n:5d}" * ids + f"{x + 1:4d}{y + 1:4d}" + "  -86.25" * bool(more)
            for n, (y, x) in enumerate(pixels, start=1)
        ]
        if headers_first:
            below += [*rows, ""]
        else:
            top += [*columns, *rows]
    return [*top, *columns * headers_first, *below]


def regions_of(values):
    return [np.argwhere(values == value) for value in (1, 2, 3)]


def saved(folder, lines, end="\n", encoding="utf-8"):
    (folder / "rois.txt").write_bytes(end.join(lines).encode(encoding))
    return folder / "rois.txt"


@given(
    arrays(int, (5, 7), elements=st.integers(0, 3)).filter(np.any),
    st.tuples(st.booleans(), st.sampled_from(["", "  Map X", "  B1"]), st.booleans()),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_any_map_reads_back(tmp_path, values, layout, end, encoding):
    path = saved(tmp_path, export(regions_of(values), NAMES, *layout), end, encoding)
    for labels in (cf.open_labels(path), cf.open_labels(path, SCENE)):
        np.testing.assert_array_equal(labels, values)
        assert labels.names == dict(enumerate(NAMES, start=1))
        assert labels.colours[3] == (255, 2, 0)


@given(st.data())
def test_a_damaged_file_is_refused_or_read_right(tmp_path, data):
    lines = export(regions_of(MAP))
    at = data.draw(st.integers(0, len(lines) - 1))
    damaged = data.draw(st.sampled_from([lines[:at], lines[:at] + lines[at + 1 :]]))
    try:
        labels = cf.open_labels(saved(tmp_path, damaged), SCENE)
    except cf.CubefoldError:
        return
    np.testing.assert_array_equal(labels, MAP)
    assert all(colour == (255, value - 1, 0) for value, colour in labels.colours.items())


def test_one_name_is_one_class_and_the_smaller_region_wins(tmp_path):
    lines = export([[(0, 0)], [(0, 0), (0, 1)], [(4, 6)]], ["soil", "crop", "Soil"])
    with pytest.warns(cf.CubefoldWarning, match="1 pixels are in two regions"):
        labels = cf.open_labels(saved(tmp_path, lines))
    assert (labels[0, 0], labels[0, 1], labels[4, 6]) == (1, 2, 1)


def test_numbers_for_names_are_kept(tmp_path):
    path = saved(tmp_path, export(regions_of(MAP), ["30", "10", "20"]))
    np.testing.assert_array_equal(cf.open_labels(path), np.array([0, 30, 10, 20])[MAP])
    assert cf.describe(path)["kind"] == "labels"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("7 x 5", "5 x 7", "transposed"),
        ("ID   X   Y", "B1  B2  B3", "columns X and Y"),
        ("    1   2   1", "    1   0   1", "1 of 26 pixels lie outside"),
    ],
)
def test_refusals(tmp_path, old, new, cause):
    lines = [line.replace(old, new) for line in export(regions_of(MAP))]
    with pytest.raises(cf.CubefoldError, match=cause):
        cf.open_labels(saved(tmp_path, lines), SCENE)
