import numpy as np
import pytest

from cubefold import CubefoldError, CubefoldWarning, Scene, open_labels
from cubefold.data.georeference import Georeference
from cubefold.io.points import read_points

UTM = Georeference((20, 0, 500_000, 0, -20, 4_480_000), "EPSG:32616")


@pytest.fixture
def read(tmp_path):
    def read(text, georeference=None):
        (tmp_path / "points.csv").write_text(text)
        scene = Scene(np.zeros((4, 6, 2)), georeference=georeference)
        return read_points(tmp_path / "points.csv", scene)

    return read


def labelled(labels):
    return {tuple(place): int(labels[tuple(place)]) for place in np.argwhere(labels).tolist()}


@pytest.mark.parametrize(
    ("text", "georeference"),
    [
        ("row,column,label\n0,5,7\n3,1,300\n2,2,\n", None),
        ("Field trip\n\nCLASS;Col;Row\n7;5;0\n300;1;3\n", None),
        ("x,y,label\n5.9,0.2,7\n1,3,300\n", None),
        ("x,y,label\n5,0,7\n1,3,300\n", UTM),
        ("X;Y;label\n500110,5;4479990;7\n500020;4479940;300\n", UTM),
        ("easting,northing,label\n500110,4479990,7\n500030,4479930,300\n", UTM),
        ("row,column,x,y,label\n0,5,1,1,7\n3,1,2,2,300\n", UTM),
    ],
)
def test_points_land_on_their_pixels(read, text, georeference):
    labels = read(text, georeference)
    assert labelled(labels) == {(0, 5): 7, (3, 1): 300}
    assert labels.georeference == georeference


@pytest.mark.parametrize("header", ["lon,lat", "x,y"])
def test_degrees_are_projected(read, header):
    from rasterio.warp import transform

    (east,), (north,) = transform(UTM.crs, "EPSG:4326", [500_110], [4_479_950])
    assert labelled(read(f"{header},label\n{east},{north},1\n", UTM)) == {(2, 5): 1}


def test_names_become_classes_or_name_the_numbers(read):
    labels = read("row,column,class\n0,0,Woods\n0,1,corn\n0,2,woods \n")
    assert labels[0, :3].tolist() == [2, 1, 2]
    assert labels.names == {1: "corn", 2: "Woods"}
    labels = read("row,column,label,class name\n0,0,4,Woods\n0,1,9,Corn\n")
    assert (labels[0, :2].tolist(), labels.names) == ([4, 9], {4: "Woods", 9: "Corn"})


def test_numbers_tell_names_apart_that_differ_in_case(read):
    labels = read("row,column,label,class name\n0,0,1,Co\n0,1,2,CO\n")
    assert labels.names == {1: "Co", 2: "CO"}


def test_a_point_between_semicolons_may_mark_thousands(tmp_path):
    scene, path = Scene(np.zeros((2, 1300, 2))), tmp_path / "points.csv"
    path.write_text("row;column;label;cover\n0;950;1;0,5\n1;1.200;2;1\n")
    assert labelled(read_points(path, scene)) == {(0, 950): 1, (1, 1200): 2}
    for text in ("0;950;a\n1;1.200;b", "1;1.200;2.1"):
        path.write_text("row;column;label\n" + text)
        with pytest.raises(CubefoldError, match=r"'1.200' may be 1.2 or 1200"):
            read_points(path, scene)


@pytest.mark.parametrize("header", ["easting,northing", "x,y"])
def test_map_points_outside_the_scene_are_counted(read, header):
    with pytest.warns(CubefoldWarning, match="line 3: 2 of 3 points lie outside"):
        labels = read(f"{header},label\n500110,4479990,7\n9e5,4479990,1\n500110,9e6,1\n", UTM)
    assert labelled(labels) == {(0, 5): 7}


def test_of_two_columns_that_could_be_the_class_one_is_asked_for(tmp_path):
    scene, path = Scene(np.zeros((4, 6, 2))), tmp_path / "points.csv"
    path.write_text("row,column,Macroclass_ID,class_id,name\n0,0,5,1,a\n0,1,5,2,b\n0,2,6,3,c\n")
    with pytest.raises(CubefoldError, match="could each be the class"):
        open_labels(path, scene)
    assert open_labels(path, scene, "macroclass_id")[0, :3].tolist() == [5, 5, 6]


def test_a_class_called_zero_is_kept(read):
    labels = read("row,column,label\n0,0,0\n0,1,1\n")
    assert [labels.class_name(value) for value in labels[0, :2]] == ["0", "1"]


@pytest.mark.parametrize(
    ("text", "georeference", "cause"),
    [
        ("row,column,label\n1,1,1\n4,6,1\n", None, "line 3: 1 of 2.*outside.*count from 0"),
        ("easting,northing,label\n1,1,1\n", UTM, "1 of 1 points lie outside"),
        ("row,column,label\n-1,1,1\n", None, "outside"),
        ("row,column,label\n1,,1\n", None, "line 2.*missing"),
        ("row,column,label\n1,1,\n", None, "no labels"),
        ("row,column,label\n1,1,a\n1,1,b\n", None, "line 2: line 3.*another class"),
        ("a,b,label\n1,1,1\n", None, "needs the columns"),
        ("easting,northing,label\n1,1,1\n", None, "no georeference"),
        ("x,y,label\n1,1,1\n", Georeference((1, 0, 0, 0, -1, 4)), "both as pixels and as map"),
    ],
)
def test_refusals(read, text, georeference, cause):
    with pytest.raises(CubefoldError, match=cause):
        read(text, georeference)
