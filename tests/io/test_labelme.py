import base64
import io
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import cubefold as cf
from cubefold.data.georeference import Georeference

# LabelMe knows only pixels, also on a scene whose map coordinates look like them.
SCENE = cf.Scene(np.ones((20, 30, 2)), georeference=Georeference((2, 0, 0, 0, -2, 40)))
Y, X = np.mgrid[:20, :30] + 0.5


def shape(kind, points, label="leaf", **more):
    return {"label": label, "points": points, "group_id": None, "shape_type": kind, **more}


def read(folder, *shapes, size=(20, 30)):
    document = {"version": "5.4.1", "shapes": shapes, "imagePath": "a.png", "imageData": None}
    document |= {"imageHeight": size[0], "imageWidth": size[1]}
    (folder / "a.json").write_text(json.dumps(document))
    return cf.open_labels(folder / "a.json", SCENE)


def two(limit):
    return st.lists(st.integers(0, limit), min_size=2, max_size=2, unique=True)


@given(two(30), two(20), st.sampled_from(["rectangle", "oriented_rectangle", "polygon", None]))
def test_a_box_from_any_corner(tmp_path, xs, ys, kind):
    corners = [(xs[0], ys[0]), (xs[1], ys[0]), (xs[1], ys[1]), (xs[0], ys[1])]
    labels = read(tmp_path, shape(kind, corners[::2] if kind == "rectangle" else corners))
    inside = (min(xs) < X) & (max(xs) > X) & (min(ys) < Y) & (max(ys) > Y)
    np.testing.assert_array_equal(labels, inside)
    assert labels.names == {1: "leaf"}


@given(st.floats(0, 30), st.floats(0, 20), st.floats(1, 15))
def test_a_circle(tmp_path, x, y, radius):
    labels = read(tmp_path, shape("circle", [(x, y), (x + 0.6 * radius, y - 0.8 * radius)]))
    beyond = np.hypot(X - x, Y - y) - radius
    assert ((labels == 1) == (beyond < 0))[np.abs(beyond) > 0.01].all()


@given(arrays(bool, (6, 9)).filter(np.any), st.integers(0, 14), st.integers(0, 21))
def test_a_mask(tmp_path, inside, top, left):
    Image.fromarray(inside.astype("u1")).save(png := io.BytesIO(), "png")
    box, mask = [(left, top), (left + 8, top + 5)], base64.b64encode(png.getvalue()).decode()
    expected = np.pad(inside, ((top, 14 - top), (left, 21 - left)))
    np.testing.assert_array_equal(read(tmp_path, shape("mask", box, mask=mask)), expected)


def test_points_lines_and_labels_that_are_no_class(tmp_path):
    labels = read(
        tmp_path,
        shape("point", [(3.7, 2.2)], "spot"),
        shape("linestrip", [(1.5, 8.5), (6.5, 8.5)], "vein"),
        shape("rectangle", [(4, 4), (6, 6)], "__ignore__"),
        shape("rectangle", [(0, 0), (10, 10)]),
        shape("rectangle", [(0, 0), (30, 20)], "_background_"),
    )
    assert labels.names == {1: "leaf", 2: "spot", 3: "vein"}
    assert (labels[2, 3], labels.counts()) == (2, {1: 89, 2: 1, 3: 6})


def test_refusals(tmp_path):
    with pytest.raises(cf.CubefoldError, match=r"10×15.*full size"):
        read(tmp_path, shape("point", [(1, 1)]), size=(10, 15))
    with pytest.raises(cf.CubefoldError, match="'cuboid' is not known"):
        read(tmp_path, shape("cuboid", [(1, 1)]))
    with pytest.raises(cf.CubefoldError, match="no shapes"):
        read(tmp_path)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["polygon", "rectangle", "circle", "line", "point", "mask"]),
    st.lists(st.lists(st.floats(-50, 50) | st.none(), min_size=1, max_size=3), max_size=4),
)
def test_odd_points_are_read_or_refused(tmp_path, kind, points):
    with suppress(cf.CubefoldError):
        assert read(tmp_path, shape(kind, points)).values.any()
