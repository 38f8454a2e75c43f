import numpy as np
import pytest

import cubefold as cf
from cubefold.auto import ground


def assert_same(found, expected):
    for layer in ("values", "probabilities", "novelty"):
        np.testing.assert_array_equal(getattr(found, layer), getattr(expected, layer))
    assert found.expected_accuracy == expected.expected_accuracy


@pytest.mark.parametrize("options", [{}, {"preprocess": "emsc"}, {"window": 1}])
def test_each_update_is_the_map_of_classify(fields, options):
    cube, truth, labels = fields
    session = cf.Session(cube, **options)
    more = np.where(np.arange(len(truth))[:, None] % 9 == 0, truth, labels)
    for given in (labels, more, labels):
        assert_same(session.update(given), cf.classify(cube, given, **options))


@pytest.mark.parametrize("value", [0, 50])
def test_labels_that_change_what_is_read_are_not_answered_from_memory(fields, value):
    """A black class turns fills into data, and a bright one moves the fence."""
    cube, _, labels = fields
    cube, more = cube.copy(), labels.copy()
    cube[5, 5] *= value
    more[5, 5] = labels.max() + 1
    labels[5, 5] = 0
    session = cf.Session(cube)
    for given in (labels, more, labels):
        assert_same(session.update(given), cf.classify(cube, given))


def test_a_scene_in_parts(fields, monkeypatch):
    monkeypatch.setattr(ground, "SIDE", 24)
    cube, _, labels = fields
    assert len(ground.parts_of(cf.Scene(cube))) > 1
    assert_same(cf.Session(cube).update(labels), cf.classify(cube, labels))


def test_an_update_reads_no_window_of_the_scene(fields, monkeypatch):
    cube, _, labels = fields
    session = cf.Session(cube)
    monkeypatch.delattr(cf.Scene, "read")
    assert session.update(labels).values.all()
