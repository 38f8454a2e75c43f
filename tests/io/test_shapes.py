import json
import warnings

import geopandas
import numpy as np
import pytest
import shapely
from rasterio import Affine
from rasterio.features import rasterize
from rasterio.warp import transform_geom

import cubefold as cf
from cubefold.data.georeference import Georeference
from cubefold.io.labels import open_mask, open_study_labels

PLAIN = cf.Scene(np.ones((10, 12, 2)))
MAPPED = cf.Scene(
    np.ones((10, 12, 2)), georeference=Georeference((30, 0, 5e5, 0, -30, 4e6), "EPSG:32616")
)
BOXES = [(2, 2, 4, 5), (1, 1, 7, 8), (9, 0, 12, 3)]  # the first lies inside the second
TRUTH = np.zeros((10, 12), int)
TRUTH[1:8, 1:7], TRUTH[2:5, 2:4], TRUTH[0:3, 9:12] = 1, 2, 2


def features(fields, place=lambda x, y: (x, y), crs=None):
    for (left, top, right, bottom), properties in zip(BOXES, fields, strict=True):
        corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        geometry = {"type": "Polygon", "coordinates": [[place(*corner) for corner in corners]]}
        geometry = transform_geom("EPSG:32616", crs, geometry) if crs else geometry
        yield {"type": "Feature", "geometry": geometry, "properties": properties}


def on_map(x, y):
    return 5e5 + 30 * x, 4e6 - 30 * y


def saved(path, shapes, **members):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": list(shapes), **members}))
    return path


def layer(path, shapes, crs=None, **options):
    frame = geopandas.GeoDataFrame.from_features(list(shapes), crs)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        frame.to_file(path, **options)
    return path


def feature(geometry, **properties):
    return {"type": "Feature", "geometry": geometry.__geo_interface__, "properties": properties}


NAMED = [{"Class": "water"}, {"Class": "soil"}, {"Class": "Water "}]


@pytest.mark.parametrize("scene", [PLAIN, MAPPED])
def test_qupath(tmp_path, scene):
    tumour = {"name": "Tumor", "color": [200, 0, 0]}
    stroma = {"name": "Stroma", "colorRGB": -6895466}
    fields = [{"objectType": "annotation", "classification": c} for c in (tumour, stroma, tumour)]
    (tmp_path / "a.json").write_text(json.dumps(list(features(fields))), encoding="utf-8-sig")
    labels = cf.open_labels(tmp_path / "a.json", scene)
    np.testing.assert_array_equal(labels, TRUTH)
    assert labels.names == {1: "Stroma", 2: "Tumor"}
    assert labels.colours == {1: (150, 200, 150), 2: (200, 0, 0)}


@pytest.mark.parametrize(
    ("crs", "stated"),
    [
        (None, None),
        ("EPSG:4326", None),
        ("EPSG:4326", "urn:ogc:def:crs:OGC:1.3:CRS84"),
        ("EPSG:3857", "urn:ogc:def:crs:EPSG::3857"),
    ],
)
def test_qgis_geojson_is_reprojected(tmp_path, crs, stated):
    member = {"crs": {"type": "name", "properties": {"name": stated}}} if stated else {}
    path = saved(tmp_path / "a.geojson", features(NAMED, on_map, crs), **member)
    np.testing.assert_array_equal(cf.open_labels(path, MAPPED), TRUTH)


def test_qgis_on_an_image_with_no_georeference(tmp_path):
    path = saved(tmp_path / "a.geojson", features(NAMED, lambda x, y: (x, -y)))
    np.testing.assert_array_equal(cf.open_labels(path, PLAIN), TRUTH)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg"])
def test_shapefiles_and_geopackages(tmp_path, name):
    fields = [{"class_id": n * 10, "name": ["", "soil", "water"][n]} for n in (2, 1, 2)]
    layer(tmp_path / name, features(fields, on_map, "EPSG:4326"), "EPSG:4326")
    labels = cf.open_labels(tmp_path / name, MAPPED)
    np.testing.assert_array_equal(labels, 10 * TRUTH)
    assert labels.names == {10: "soil", 20: "water"}
    assert set(labels.files) == set(tmp_path.iterdir())
    with pytest.raises(cf.CubefoldError, match="no georeference"):
        cf.open_labels(tmp_path / name, PLAIN)


@pytest.mark.parametrize(
    ("encoding", "name", "page_in_dbf", "cpg"),
    [
        ("gbk", "玉米", 0, None),
        ("gbk", "玉米", 0x57, None),
        ("gbk", "张珺", 0x4D, None),
        ("gbk", "张珺", 0, "fields.cpg"),
        ("gbk", "张珺", 0, "fields.CPG"),
        ("utf-8", "张珺", 0, None),
        ("cp1252", "Œillet", 0x57, None),
        ("cp1251", "лес", 0xC9, None),
    ],
)
def test_a_shapefile_need_not_state_its_encoding(tmp_path, encoding, name, page_in_dbf, cpg):
    layer(tmp_path / "fields.shp", features([{"class": name}] * 3), encoding=encoding)
    (tmp_path / "fields.cpg").replace(tmp_path / (cpg or "gone"))
    with (tmp_path / "fields.dbf").open("r+b") as file:
        file.seek(29)
        file.write(bytes([page_in_dbf]))
    assert cf.open_labels(tmp_path / "fields.shp", PLAIN).names == {1: name}


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "лес"), ("gbk", "张珺"), ("shift_jis", "小麦")]
)
def test_the_user_s_encoding_serves_a_shapefile_that_states_none(tmp_path, encoding, name):
    path = layer(tmp_path / "a.shp", features([{"class": name}] * 3), encoding=encoding)
    assert cf.open_labels(path, PLAIN, encoding="ascii").names == {1: name}
    path.with_suffix(".cpg").unlink()
    assert cf.open_labels(path, PLAIN, encoding=encoding).names == {1: name}
    with pytest.raises(cf.CubefoldError, match="is not ascii text"):
        cf.open_labels(path, PLAIN, encoding="ascii")


def test_every_type_of_geometry_covers_the_pixels_that_gdal_gives_it(tmp_path, rng):
    def points(count):
        return rng.uniform(on_map(0, 10), on_map(12, 0), (count, 2))

    ring = shapely.Point(on_map(6, 5)).buffer(130) - shapely.Point(on_map(6, 5)).buffer(50)
    shapes = [shapely.MultiPoint(points(4)), shapely.LineString(points(3)), ring]
    shapes += [shapely.Polygon(points(5)), shapely.force_3d(ring, 7)]
    shapes += [shapely.GeometryCollection(shapes[:3])]
    for shape in shapes:
        expected = rasterize([shape], (10, 12), transform=Affine(*MAPPED.georeference.transform))
        path = saved(tmp_path / "a.geojson", [feature(shape)])
        np.testing.assert_array_equal(cf.open_labels(path, MAPPED), expected)


@pytest.mark.parametrize(
    "small",
    [
        shapely.Polygon([(0, 0), (2, 0), (12, 10), (10, 10)]),  # its box is the larger
        shapely.MultiPolygon([shapely.box(3, 3, 5, 5), shapely.box(20, 0, 90, 90)]),
        shapely.LineString([(0.5, 4.5), (11.5, 4.5)]),
    ],
)
def test_the_smaller_polygon_wins_by_area(tmp_path, small):
    crossed = shapely.Polygon([(1, 1), (9, 9), (9, 1), (1, 9)])  # its signed area is 0
    for large in (shapely.box(2, 2, 9, 9), crossed):
        shapes = [feature(small, label=1), feature(large, label=2)]
        for order in (shapes, shapes[::-1]):
            labels = cf.open_labels(saved(tmp_path / "a.geojson", order), PLAIN)
            np.testing.assert_array_equal(labels == 1, rasterize([small], (10, 12)))


def annotation(box, name, *children):
    nested = {"childObjects": list(children)} if children else {}
    named = {"classification": {"name": name}} if name else {}
    return feature(shapely.box(*box), objectType="annotation", **named, **nested)


@pytest.mark.parametrize("form", ["collection", "hierarchy"])
def test_qupath_s_nested_objects_and_ignored_classes(tmp_path, form):
    hole, frame = annotation((5, 5, 7, 7), "Ignore*"), annotation((1, 6, 3, 8), "Region*")
    stroma = annotation(BOXES[1], "Stroma", annotation(BOXES[0], "Tumor"), hole, frame)
    top = annotation((0, 0, 12, 10), "Region*", stroma, annotation(BOXES[2], "Tumor"))
    path = saved(tmp_path / "a.geojson", [top])
    if form == "hierarchy":
        root = {"geometry": None, "properties": {"objectType": "root", "childObjects": [top]}}
        path.write_text(json.dumps({"root": root}))
    expected = TRUTH.copy()
    expected[5:7, 5:7] = 0
    labels = cf.open_labels(path, PLAIN)
    np.testing.assert_array_equal(labels, expected)
    assert labels.names == {1: "Stroma", 2: "Tumor"}
    np.testing.assert_array_equal(open_mask(path, PLAIN), expected > 0)


@pytest.mark.parametrize("name", ["Region*", "Ignore*"])
def test_ignored_classes_alone_are_no_region(tmp_path, name):
    with pytest.raises(cf.CubefoldError, match="ignore"):
        open_mask(saved(tmp_path / "a.geojson", [annotation(BOXES[0], name)]), PLAIN)


@pytest.mark.parametrize(
    ("cover", "other"), [("macroclass_id", "class_id"), ("class", "label"), ("crop", "species")]
)
def test_two_fields_that_could_be_the_class(tmp_path, cover, other):
    fields = [{cover: k, other: n} for n, k in enumerate((2, 1, 2), start=1)]
    path = layer(tmp_path / "a.gpkg", features(fields))
    with pytest.raises(cf.CubefoldError, match="could each be the class"):
        cf.open_labels(path, PLAIN)
    np.testing.assert_array_equal(cf.open_labels(path, PLAIN, cover), TRUTH)


def test_a_field_called_class_needs_no_asking(tmp_path):
    fields = [{"class": k, "class_name": "x", "type": n} for n, k in enumerate((2, 1, 2))]
    labels = cf.open_labels(saved(tmp_path / "a.geojson", features(fields)), PLAIN)
    np.testing.assert_array_equal(labels, TRUTH)
    assert "took 'class' for the class, and not 'type'" in labels.assumptions[0]


def test_shapes_outside_the_scene_are_counted(tmp_path):
    beyond = [feature(shapely.Point(x, 0), Class="soil") for x in (-80, 3)]  # 3° E has no UTM 16
    path = saved(tmp_path / "a.geojson", [*features(NAMED, on_map, "EPSG:4326"), *beyond])
    with pytest.warns(cf.CubefoldWarning, match="2 of 5 shapes"):
        np.testing.assert_array_equal(cf.open_labels(path, MAPPED), TRUTH)


def test_layers_gaps_and_odd_names(tmp_path):
    path = layer(tmp_path / "a.gpkg", features([{"n": 2}, {"n": 1}, {"n": None}]), layer="one")
    layer(path, features(NAMED), layer="two")
    (tmp_path / "new! #1").mkdir()
    path = path.rename(tmp_path / "new! #1" / "a;b.gpkg")
    with pytest.raises(cf.CubefoldError, match="layers one, two"):
        cf.open_labels(path, PLAIN)
    np.testing.assert_array_equal(cf.open_labels(path, PLAIN, "two/class"), TRUTH)
    np.testing.assert_array_equal(cf.open_labels(path, PLAIN, "one/n")[:, :9], TRUTH[:, :9])


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg"])
def test_a_file_that_only_points_to_another_is_not_followed(tmp_path, name):
    source = saved(tmp_path / "b.geojson", features(NAMED))
    (tmp_path / name).write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="b"><SrcDataSource>{source}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    with pytest.raises(cf.CubefoldError, match="does not begin as one"):
        cf.open_labels(tmp_path / name, PLAIN)


def test_a_geodataframe_serves_as_labels_truth_and_region(rng):
    frame = geopandas.GeoDataFrame.from_features(list(features(NAMED, on_map)), "EPSG:32616")
    frame = frame.to_crs("EPSG:4326").rename_geometry("outline").set_axis([7, 5, 9])
    labels = cf.open_labels(frame, MAPPED)
    np.testing.assert_array_equal(labels, TRUTH)
    assert labels.names[1] == "soil"
    cube = TRUTH[..., None] + rng.normal(0, 0.01, (10, 12, 4))
    scene = cf.Scene(cube, georeference=MAPPED.georeference)
    result = cf.classify(scene, frame, "lda", "1nn", within=frame.geometry)
    np.testing.assert_array_equal(result, TRUTH)
    assert cf.score(result, frame).overall == 100
    with pytest.raises(cf.CubefoldError, match="GeoDataFrame lists shapes"):
        cf.open_labels(frame)


def test_qupath_s_objects_keep_their_meaning_in_a_geodataframe(tmp_path):
    shapes = [annotation(b, n) for b, n in zip(BOXES, ("Tumor", "Stroma", "Tumor"), strict=True)]
    path = saved(tmp_path / "a.geojson", [*shapes, annotation((0, 0, 12, 10), "Region*")])
    np.testing.assert_array_equal(cf.open_labels(geopandas.read_file(path), PLAIN), TRUTH)


def test_an_unclear_field_is_asked_for_but_a_region_needs_none(tmp_path):
    path = saved(tmp_path / "a.geojson", features([{"kind": n, "year": 2020} for n in (2, 1, 2)]))
    with pytest.raises(cf.CubefoldError, match="kind, year"):
        cf.open_labels(path, PLAIN)
    np.testing.assert_array_equal(cf.open_labels(path, PLAIN, "kind"), TRUTH)
    np.testing.assert_array_equal(open_mask(path, PLAIN), TRUTH > 0)


def test_one_name_is_one_class_across_shapes_and_points(tmp_path):
    (tmp_path / "c.csv").write_text("row,column,label\n1,1,WATER\n2,2,tree\n")
    paths = [
        saved(tmp_path / "a.geojson", features([{"class": "water"}] * 3)),
        saved(tmp_path / "b.geojson", features(NAMED)),
        tmp_path / "c.csv",
    ]
    study = open_study_labels(paths, [PLAIN] * 3)
    assert [labels.classes.tolist() for labels in study] == [[3], [1, 3], [2, 3]]


def test_a_class_0_is_one_class_across_files(tmp_path):
    paths = [
        saved(tmp_path / f"{number}.geojson", features([{"class": n} for n in classes]))
        for number, classes in enumerate([(0, 1, 1), (2, 1, 1)])
    ]
    first, second = open_study_labels(paths, [PLAIN] * 2)
    assert first[1, 1] == second[1, 1] == 1
    assert (first[2, 2], second[2, 2]) == (3, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"features": []}', "no shapes"),
        ('{"a": 1}', "not GeoJSON"),
        ('{"features": [{"geom', "as GeoJSON"),
        ('{"type": "Point", "coordinates": [500, 500]}', "No shape"),
        ('{"type": "Point", "coordinates": ["a", "b"]}', "as GeoJSON"),
        ('{"type": "LineString", "coordinates": [[1, 1], [2]]}', "as GeoJSON"),
        ('{"type": "LineString", "coordinates": [[1, 1], [2, NaN]]}', "not a number"),
        ('{"type": "LineString", "coordinates": [[1, 1], [2, 2, "z"]]}', "as GeoJSON"),
        (
            '{"type": "Point", "coordinates": [1, 1], "crs": {"properties": {"name": "a.prj"}}}',
            "not known",
        ),
    ],
)
def test_refusals(tmp_path, text, cause):
    (tmp_path / "a.geojson").write_text(text)
    with pytest.raises(cf.CubefoldError, match=cause):
        cf.open_labels(tmp_path / "a.geojson", MAPPED)
