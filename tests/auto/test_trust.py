"""What a result says of itself: probabilities, novelty and the expected accuracy."""

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import cubefold as cf
from cubefold.cli import main
from tests.auto.test_auto import scene_of, some_of


def by_classify(cube, labels, **options):
    return cf.classify(cube, labels, **options)


def by_model(cube, labels, **options):
    return cf.fit(cube, labels).predict(cube, confidence=True, **options)


each_way = pytest.mark.parametrize("mapper", [by_classify, by_model])


@pytest.fixture
def with_a_stranger():
    truth = 1 + np.add.outer(np.arange(60) // 15, np.arange(60) // 15) % 2
    truth[20:32, 20:32] = 3
    return scene_of(truth, 0.02), truth, some_of(truth * (truth < 3), 15)


@each_way
def test_the_map_and_its_confidence_follow_from_the_probabilities(fields, mapper):
    fields.cube[3, 4] = np.nan
    result = mapper(fields.cube, fields.labels)
    mapped = result.values > 0
    chances = result.probabilities[mapped]
    assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert_array_equal(result.classes[chances.argmax(axis=1)], result.values[mapped])
    assert_array_equal(chances.max(axis=1), result.confidence[mapped])
    assert np.isnan([*result.probabilities[3, 4], result.novelty[3, 4]]).all()


@each_way
@pytest.mark.parametrize("noise", [0.15, 0.3, 30])
def test_confidence_and_the_expected_accuracy_are_near_the_truth(rng, mapper, noise):
    truth = rng.integers(1, 3, (60, 60))
    labels = some_of(truth, 60)
    result = mapper(scene_of(truth, noise), labels)
    right, said = np.mean((result.values == truth)[labels == 0]), result.expected_accuracy
    assert result.confidence[labels == 0].mean() == pytest.approx(right, abs=0.13)
    assert said.low <= right <= said.high


@each_way
def test_an_unlabelled_material_gets_a_class_of_its_own_on_request(with_a_stranger, mapper):
    cube, truth, labels = with_a_stranger
    assert set(mapper(cube, labels).classes) == {1, 2}
    result = mapper(cube, labels, unknown=True)
    assert result.names[3] == "unknown"
    assert np.mean(result[truth == 3] == 3) > 0.95
    assert np.mean(result[truth < 3] == truth[truth < 3]) > 0.85
    assert_array_equal(result.values == 3, result.novelty > 1)


def test_a_table_is_judged_on_whole_patients(rng):
    patients = np.repeat(np.arange(24), 10)
    spectra = rng.normal(size=(24, 20))[patients] + rng.normal(0, 0.05, (240, 20))
    model = cf.fit(cf.Samples(spectra, 1 + patients % 2, groups=patients))
    assert model.expected_accuracy.low < 0.5 < model.expected_accuracy.high
    assert model.predict_proba(rng.normal(size=(50, 20))).max(axis=1).mean() < 0.7


def test_a_table_may_hold_unknown_samples(with_a_stranger):
    cube, truth, labels = with_a_stranger
    model = cf.fit(cf.Samples(cube[labels > 0], labels[labels > 0]))
    assert np.mean(model.predict(cube.reshape(-1, 12), unknown=True) == truth.ravel()) > 0.9


@each_way
def test_one_label_a_class_cannot_show_what_is_unknown(fields, mapper):
    with pytest.raises(cf.CubefoldError, match="one label a class"):
        mapper(fields.cube, some_of(fields.truth, 1), unknown=True)


@pytest.mark.parametrize("as_table", [False, True])
def test_many_clear_classes_are_mapped_with_confidence(rng, as_table):
    truth = 1 + np.add.outer(np.arange(60) // 10 * 6, np.arange(60) // 10)
    cube = rng.normal(size=(37, 20))[truth] + rng.normal(0, 0.3, (60, 60, 20))
    labels = some_of(truth, 6)
    model = cf.fit(cube[labels > 0], labels[labels > 0]) if as_table else cf.fit(cube, labels)
    assert model.predict_proba(cube).max(axis=2).mean() > (0.9 if as_table else 0.6)


def test_other_methods_refuse_to_find_the_unknown(fields):
    for mapper in (cf.classify, lambda c, *a, **k: cf.fit(c, *a).predict(c, **k)):
        with pytest.raises(cf.CubefoldError, match="auto"):
            mapper(fields.cube, fields.labels, "lda", unknown=True)


def test_the_commands_say_what_to_expect_and_write_novelty(with_a_stranger, tmp_path, monkeypatch):
    def run(line):
        result = CliRunner().invoke(main, line.split())
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    cube, truth, labels = with_a_stranger
    strokes = np.zeros_like(truth)
    strokes[2:5, 8:22] = truth[2:5, 8:22]
    for name, array in {"cube": cube, "labels": labels, "strokes": strokes}.items():
        np.save(name, array)
    assert "90% interval" in run("fit cube.npy labels.npy -o m.cubefold")
    assert "90% interval" in run("classify cube.npy labels.npy -o a.npy --novelty --unknown")
    run("predict m.cubefold cube.npy -o b.npy --novelty --unknown")
    for name in "ab":
        assert_array_equal(np.load(f"{name}.npy") == 3, np.load(f"{name}_novelty.npy") > 1)
    assert "separate places" in run("classify cube.npy strokes.npy -o a.npy")
    assert not (tmp_path / "a_novelty.npy").exists()
