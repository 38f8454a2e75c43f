import numpy as np
import pytest

import cubefold as cf
from cubefold.app import shapes
from cubefold.app.mapping import CubeMap, Stale
from cubefold.app.project import Cube
from cubefold.auto import ground


@pytest.fixture
def in_parts(fields, monkeypatch):
    monkeypatch.setattr(ground, "SIDE", 18)
    return CubeMap(Cube("key", "name", cf.Scene(fields.cube)))


def test_the_part_in_view_comes_first_and_the_whole_is_the_map_of_classify(in_parts, fields):
    in_parts.centre = 29, 35
    steps = in_parts.map_alone(cf.Labels(fields.labels), lambda: None)
    next(steps)
    assert in_parts.values[15:, 18:].all()
    assert np.count_nonzero(in_parts.values) == 15 * 18
    assert len(list(steps)) == 3
    expected = cf.classify(fields.cube, fields.labels)
    np.testing.assert_array_equal(in_parts.values, expected.values)
    np.testing.assert_array_equal(in_parts.confidence, expected.confidence)


def test_stale_work_stops_and_leaves_the_old_map(in_parts, fields):
    def stale():
        raise Stale

    list(in_parts.map_alone(cf.Labels(fields.labels), lambda: None))
    before = in_parts.values.copy()
    with pytest.raises(Stale):
        next(in_parts.map_alone(cf.Labels(fields.labels * 2), stale))
    np.testing.assert_array_equal(in_parts.values, before)


@pytest.mark.parametrize("width", [3, 8, 25])
def test_a_stroke_covers_the_centres_within_its_radius(width, rng):
    import shapely

    points, size = rng.uniform(-20, 220, (5, 2)), (150, 200)
    covered = np.zeros(size, bool)
    box, covered[box] = shapes.stroke(points, width, size)
    rows, columns = np.indices(size) + 0.5
    distances = shapely.distance(shapely.LineString(points), shapely.points(columns, rows))
    np.testing.assert_array_equal(covered, distances <= width / 2)
