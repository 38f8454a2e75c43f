import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import cubefold as cf
from cubefold.io.labels import open_mask, open_study_labels
from cubefold.io.writers import write_map

pytestmark = pytest.mark.filterwarnings("error::cubefold.errors.CubefoldWarning")

BLACK, WHITE, CLEAR = (0, 0, 0, 255), (255, 255, 255, 255), (9, 9, 9, 0)
RED, GREEN, BLUE = (230, 20, 20, 255), (30, 200, 30, 255), (0, 60, 255, 255)
SCENE = cf.Scene(np.ones((64, 80, 2)))


def drawing(colours, scale=1, mode="RGBA"):
    """Two regions that touch and one apart; drawn large and reduced, their edges are smooth."""
    image = Image.new(mode, (80 * scale, 64 * scale), colours[0])
    pen = ImageDraw.Draw(image)
    pen.ellipse([v * scale for v in (5, 5, 35, 33)], colours[1])
    pen.polygon([v * scale for v in (28, 8, 60, 12, 52, 36, 25, 30)], colours[2])
    pen.ellipse([v * scale for v in (40, 43, 70, 60)], colours[3])
    return image


TRUTH = np.array(drawing(range(4), mode="L"))
FINE_TRUTH = np.array(drawing(range(4), 5, "L"))[2::5, 2::5]


def saved(folder, image, name="mask.png", **options):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        folder / name, **options
    )
    return folder / name


def indexed(values, colours):
    image = Image.fromarray(values.astype("u1"))
    image.putpalette([level for colour in colours for level in colour[:3]])
    return image


@pytest.mark.parametrize("background", [BLACK, WHITE, CLEAR])
@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
def test_colours_on_any_background(tmp_path, caplog, background, name):
    path = saved(tmp_path, drawing([background, RED, GREEN, BLUE]), name)
    with caplog.at_level(logging.INFO, "cubefold"):
        labels = cf.open_labels(path)
    np.testing.assert_array_equal(labels, TRUTH)
    assert labels.colours == {1: RED[:3], 2: GREEN[:3], 3: BLUE[:3]}
    assert "background" in caplog.text
    assert "1 (#e61414)" in caplog.text


@pytest.mark.parametrize("background", [BLACK, WHITE, CLEAR])
@pytest.mark.parametrize("resample", [Image.BOX, Image.BILINEAR, Image.LANCZOS])
def test_smoothed_edges_add_no_class(tmp_path, background, resample):
    between = (130, 110, 25, 255)  # what red and green blend to
    image = drawing([background, RED, GREEN, between], 5).resize((80, 64), resample)
    with pytest.warns(cf.CubefoldWarning, match="smoothed"):
        labels = cf.open_labels(saved(tmp_path, image))
    assert labels.colours == {1: RED[:3], 2: between[:3], 3: GREEN[:3]}
    assert (np.array([0, 1, 3, 2])[labels] != FINE_TRUTH).mean() < 0.01


@pytest.mark.parametrize("background", [BLACK, WHITE])
@pytest.mark.parametrize("quality", [75, 85, 95])
def test_jpeg_ringing_adds_no_class(tmp_path, background, quality):
    image = drawing([background, RED, GREEN, BLUE]).convert("RGB")
    with pytest.warns(cf.CubefoldWarning, match="JPEG"):
        labels = cf.open_labels(saved(tmp_path, image, "mask.jpg", quality=quality))
    assert labels.classes.tolist() == [1, 2, 3]
    assert (labels.values != TRUTH).mean() < 0.015


def test_a_jpeg_s_classes_are_not_merged(tmp_path):
    image = drawing([BLACK, RED, (205, 40, 30, 255), BLUE]).convert("RGB")
    with pytest.raises(cf.CubefoldError, match="tell apart"):
        cf.open_labels(saved(tmp_path, image, "mask.jpg", quality=90))


def test_thin_smoothed_strokes_keep_their_class(tmp_path):
    image = Image.new("RGB", (400, 320))
    for top, colour in ((40, RED), (160, GREEN)):
        ImageDraw.Draw(image).line([20, top, 380, top + 77], colour, 10)
    with pytest.warns(cf.CubefoldWarning, match="smoothed"):
        labels = cf.open_labels(saved(tmp_path, image.reduce(5)))
    assert labels.colours == {1: RED[:3], 2: GREEN[:3]}
    assert all(120 < count < 175 for count in labels.counts().values())


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "LA", "I;16"])
@pytest.mark.parametrize("name", ["mask.png", "mask.tif"])
def test_black_and_white_in_any_mode(tmp_path, mode, name):
    inside = TRUTH == 0  # white is the class even where it covers most of the image
    image = Image.fromarray(inside * np.uint16(65535) if mode == "I;16" else inside)
    if mode == "P":  # Pillow's releases differ in the palette that a conversion gives
        image = Image.fromarray(inside.astype(np.uint8))
        image.putpalette([0, 0, 0, 255, 255, 255])
    path = saved(tmp_path, image.convert(mode), name)
    np.testing.assert_array_equal(cf.open_labels(path), inside)
    np.testing.assert_array_equal(open_mask(path, SCENE), inside)


def test_smoothed_and_compressed_black_and_white(tmp_path):
    image = drawing([0, 255, 255, 255], 5, "L").reduce(5)
    for name in ("mask.png", "mask.jpg"):
        with pytest.warns(cf.CubefoldWarning):
            labels = cf.open_labels(saved(tmp_path, image.convert("RGB"), name))
        assert (labels.values != (FINE_TRUTH > 0)).mean() < 0.01


@given(st.integers(0, 99), st.sampled_from([1, 15]), st.floats(0, 1), st.sampled_from(["L", "RGB"]))
def test_speckled_class_numbers_are_never_taken_for_smoothing(tmp_path, seed, step, share, mode):
    rng = np.random.default_rng(seed)
    speckles = rng.integers(0, 17, TRUTH.shape)
    values = (step * np.where(rng.random(TRUTH.shape) < share, speckles, TRUTH * 5)).astype("u1")
    path = saved(tmp_path, Image.fromarray(values).convert(mode))
    np.testing.assert_array_equal(cf.open_labels(path), values)


def test_palettes(tmp_path):
    values = np.array([0, 4, 2, 9])[TRUTH]
    labels = cf.open_labels(saved(tmp_path, indexed(values, [(i, 9, 9) for i in range(10)])))
    np.testing.assert_array_equal(labels, values)
    assert labels.colours[9] == (9, 9, 9)
    # An editor's palette has the background anywhere.
    path = saved(tmp_path, indexed(3 - TRUTH, [BLUE, GREEN, RED, WHITE]))
    np.testing.assert_array_equal(cf.open_labels(path), TRUTH)
    path = saved(tmp_path, indexed(3 - TRUTH, [BLUE, GREEN, RED, RED]), transparency=3)
    np.testing.assert_array_equal(cf.open_labels(path), TRUTH)
    # ImageJ shows a mask's 255 as black.
    path = saved(tmp_path, indexed(255 * (TRUTH > 0), [(255 - i,) * 3 for i in range(256)]))
    np.testing.assert_array_equal(cf.open_labels(path), TRUTH > 0)


# Codes that shade into each other, as rings of land cover around a lake do.
TERRACES = np.pad(np.full((20, 30), 200), 4, "linear_ramp", end_values=40)
TERRACES = np.pad(np.where(TERRACES % 40, 40, TERRACES), 20, constant_values=40).astype("u1")


@pytest.mark.parametrize("form", ["palette", "grey palette", "16 bits", "world file", "GeoTIFF"])
def test_exact_codes_are_never_repaired(tmp_path, form):
    with pytest.warns(cf.CubefoldWarning, match="smoothed"):
        cf.open_labels(path := saved(tmp_path, TERRACES))
    if "palette" in form:
        table = [(i, i, i if "grey" in form else 0) for i in range(256)]
        path = saved(tmp_path, indexed(TERRACES, table))
    elif form == "16 bits":
        path = saved(tmp_path, TERRACES.astype("u2"))
    else:
        path = saved(tmp_path, TERRACES, "mask.tif") if form == "GeoTIFF" else path
        path.with_suffix(".wld").write_text("2\n0\n0\n-2\n101\n499\n")
        assert cf.open_labels(path).georeference.transform == (2, 0, 100, 0, -2, 500)
    np.testing.assert_array_equal(cf.open_labels(path), TERRACES)


def test_a_palette_that_may_hold_more_than_classes_gets_a_warning(tmp_path):
    void = indexed(np.array([0, 1, 2, 255])[TRUTH], [(i, 9, 9) for i in range(256)])
    with pytest.warns(cf.CubefoldWarning, match="255 was taken as a class"):
        cf.open_labels(saved(tmp_path, void))
    soft = drawing([BLACK, RED, GREEN, BLUE], 5).reduce(5).convert("RGB").quantize(64)
    with pytest.warns(cf.CubefoldWarning, match="each of its shades"):
        cf.open_labels(saved(tmp_path, soft))


def test_what_cannot_be_a_mask(tmp_path, rng):
    noise = rng.integers(0, 256, (64, 80, 3), "u1")
    for name in ("photo.png", "photo.jpg"):
        with pytest.raises(cf.CubefoldError, match="photograph"):
            cf.open_labels(saved(tmp_path, noise, name))
    with pytest.raises(cf.CubefoldError, match="JPEG does not keep"):
        cf.open_labels(saved(tmp_path, TRUTH, "numbers.jpg"))
    with pytest.raises(cf.CubefoldError, match="transposed"):
        cf.open_labels(saved(tmp_path, TRUTH.T), SCENE)
    path = saved(tmp_path, noise)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(cf.CubefoldError, match="truncated"):
        cf.open_labels(path)


def study(*paths):
    return open_study_labels(paths, [SCENE] * len(paths))


def test_one_colour_is_one_class_across_a_study(tmp_path):
    paths = [
        saved(tmp_path, drawing([BLACK, BLUE, BLUE, BLUE]), "a.png"),
        saved(tmp_path, drawing([WHITE, GREEN, RED, BLUE]).convert("RGB"), "b.jpg"),
        saved(tmp_path, drawing([CLEAR, RED, GREEN, GREEN]), "c.png"),
    ]
    for turn in (1, -1):
        with pytest.warns(cf.CubefoldWarning, match="JPEG"):
            first, second, third = study(*paths[::turn])[::turn]
        np.testing.assert_array_equal(first, 3 * (TRUTH > 0))
        assert (second.values != np.array([0, 2, 1, 3])[TRUTH]).mean() < 0.015
        np.testing.assert_array_equal(third, TRUTH.clip(0, 2))


def test_palettes_that_differ(tmp_path):
    first, second = study(
        saved(tmp_path, indexed(TRUTH.clip(0, 2), [BLACK, GREEN, RED]), "a.png"),
        saved(tmp_path, indexed(TRUTH, [BLACK, BLUE, GREEN, RED]), "b.png"),
    )
    np.testing.assert_array_equal(first, TRUTH.clip(0, 2))
    np.testing.assert_array_equal(second, np.array([0, 3, 1, 2])[TRUTH])


def test_white_is_one_class_whether_or_not_it_is_alone(tmp_path):
    alone = saved(tmp_path, TRUTH > 0, "a.png")
    greys = saved(tmp_path, np.array([0, 128, 255, 255], "u1")[TRUTH], "b.png")
    colours = saved(tmp_path, drawing([BLACK, RED, WHITE, WHITE]), "c.png")
    assert [x.classes.tolist() for x in study(alone, greys)] == [[255], [128, 255]]
    assert [x.classes.tolist() for x in study(alone, colours)] == [[2], [1, 2]]
    assert [x.classes.tolist() for x in study(alone, TRUTH)] == [[1], [1, 2, 3]]


def test_one_name_is_one_class_and_numbers_stay(tmp_path):
    write_map(tmp_path / "a.hdr", cf.Labels(TRUTH, {1: "Water", 2: "soil", 3: "tree"}))
    write_map(tmp_path / "b.hdr", cf.Labels(TRUTH.clip(0, 2), {1: "road", 2: "water"}))
    write_map(tmp_path / "c.png", cf.Labels(2 * (TRUTH > 0)))
    first, second, third = study(tmp_path / "a.hdr", tmp_path / "b.hdr", tmp_path / "c.png")
    np.testing.assert_array_equal(first, TRUTH)
    np.testing.assert_array_equal(second, np.array([0, 4, 1, 1])[TRUTH])
    assert third.classes.tolist() == [2]
    assert second.names == {1: "Water", 2: "soil", 3: "tree", 4: "road"}


def test_numbers_and_bare_colours_cannot_be_matched(tmp_path):
    with pytest.raises(cf.CubefoldError, match="cannot be matched"):
        study(saved(tmp_path, TRUTH, "a.png"), saved(tmp_path, drawing([BLACK, RED, RED, BLUE])))


def test_a_map_s_colours_tie_it_to_a_colour_mask(tmp_path):
    write_map(tmp_path / "map.png", cf.Labels(TRUTH.clip(0, 2), colours={1: BLUE[:3], 2: RED[:3]}))
    truth, _ = study(saved(tmp_path, drawing([BLACK, RED, GREEN, BLUE])), tmp_path / "map.png")
    np.testing.assert_array_equal(truth, np.array([0, 2, 3, 1])[TRUTH])


def test_a_truth_is_numbered_like_the_map(tmp_path):
    training = cf.open_labels(saved(tmp_path, drawing([BLACK, RED, GREEN, BLUE])))
    write_map(tmp_path / "map.png", training)
    path = saved(tmp_path, drawing([BLACK, BLUE, GREEN, BLUE]), "truth.png")
    truth = cf.open_labels(path, like=cf.open_labels(tmp_path / "map.png"))
    np.testing.assert_array_equal(truth, np.array([0, 3, 2, 3])[TRUTH])
    assert cf.open_labels(path, like=cf.Labels(TRUTH)).classes.tolist() == [1, 2]
