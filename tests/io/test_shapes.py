import json

import numpy as np
import pytest
from rasterio.features import bounds
from rasterio.warp import transform_geom

import cubefold as cf
from cubefold.data.georeference import Georeference
from cubefold.io.labels import open_mask, open_study_labels
from cubefold.io.shape_files import bounding_boxes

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
    fiona = pytest.importorskip("fiona")
    fields = [{"class_id": n * 10, "name": ["", "soil", "water"][n]} for n in (2, 1, 2)]
    schema = {"geometry": "Polygon", "properties": {"class_id": "int", "name": "str"}}
    with fiona.open(tmp_path / name, "w", schema=schema, crs="EPSG:4326") as layer:
        layer.writerecords(map(fiona.Feature.from_dict, features(fields, on_map, "EPSG:4326")))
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
    fiona = pytest.importorskip("fiona")
    schema = {"geometry": "Polygon", "properties": {"class": "str:254"}}
    with fiona.open(tmp_path / "fields.shp", "w", schema=schema, encoding=encoding) as layer:
        layer.writerecords(map(fiona.Feature.from_dict, features([{"class": name}] * 3)))
    (tmp_path / "fields.cpg").replace(tmp_path / (cpg or "gone"))
    with (tmp_path / "fields.dbf").open("r+b") as file:
        file.seek(29)
        file.write(bytes([page_in_dbf]))
    assert cf.open_labels(tmp_path / "fields.shp", PLAIN).names == {1: name}


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "лес"), ("gbk", "张珺"), ("shift_jis", "小麦")]
)
def test_the_user_s_encoding_serves_a_shapefile_that_states_none(tmp_path, encoding, name):
    fiona = pytest.importorskip("fiona")
    path, schema = tmp_path / "a.shp", {"geometry": "Polygon", "properties": {"class": "str"}}
    with fiona.open(path, "w", schema=schema, encoding=encoding) as layer:
        layer.writerecords(map(fiona.Feature.from_dict, features([{"class": name}] * 3)))
    assert cf.open_labels(path, PLAIN, encoding="ascii").names == {1: name}
    path.with_suffix(".cpg").unlink()
    assert cf.open_labels(path, PLAIN, encoding=encoding).names == {1: name}
    with pytest.raises(cf.CubefoldError, match="is not ascii text"):
        cf.open_labels(path, PLAIN, encoding="ascii")


def test_every_type_of_geometry_has_the_box_that_rasterio_gives_it(rng):
    def points(*shape):
        return rng.normal(size=shape).tolist()

    depths = {"Point": (), "MultiPoint": (3,), "LineString": (2,), "MultiLineString": (2, 3)}
    depths |= {"Polygon": (2, 4), "MultiPolygon": (2, 1, 5)}
    shapes = [{"type": t, "coordinates": points(*n, z)} for t, n in depths.items() for z in (2, 3)]
    shapes.append({"type": "GeometryCollection", "geometries": shapes[:5]})
    assert bounding_boxes(shapes).tolist() == [list(bounds(shape)) for shape in shapes]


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
        ('{"type": "Point", "coordinates": ["a", "b"]}', "not a number"),
        ('{"type": "LineString", "coordinates": [[1, 1], [2]]}', "missing"),
        ('{"type": "LineString", "coordinates": [[1, 1], [2, NaN]]}', "not a number"),
        ('{"type": "LineString", "coordinates": [[1, 1], [2, 2, "z"]]}', "not a number"),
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
