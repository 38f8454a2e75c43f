"""What every method in the catalogue must do, with no test written for it."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

import cubefold as cf
from benchmarks.inputs import draw_labels
from benchmarks.tables.methods import description_table
from cubefold.cli import main
from cubefold.methods.base import CAPS
from cubefold.model.catalogue import CLASSIFIERS, METHODS, describe_method, name_of
from tests.simulated import simulate_fields

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

FIELDS = simulate_fields(shape=(14, 18, 10))


@pytest.fixture(params=[*METHODS, "graph-embedding"])
def name(request):
    return request.param


def build(name, **settings):
    """The method at its defaults, but for a window that suits a small scene."""
    method = METHODS[name].load()() if name in METHODS else cf.GraphEmbedding()
    if method.get_params().get("window", 1) != 1:
        method.set_params(window=3)
    return method.set_params(**settings)


def for_arrays(name):
    """The method, set so that it needs no positions."""
    method = build(name)
    without = {"window": 1, "noise": 1.0}
    method.set_params(**{key: without[key] for key in without.keys() & method.get_params()})
    if method.needs_positions:
        pytest.skip("it works on scenes alone")
    return method


def training(fields=FIELDS, gain=1.0):
    return cf.Scene(fields.cube * gain).labelled_pixels(fields.labels)


def assert_same_features(actual, desired):
    assert_allclose(actual, desired, atol=2e-3 * np.abs(desired).max())


def assert_tells_classes_apart(method, pixels, labels, fields=FIELDS):
    everything = pixels.scenes[0].pixels()
    features = method.fit(pixels, labels).transform(everything)
    assert features.dtype == np.float64
    assert np.isfinite(features).all()
    classifier = cf.NearestNeighbor().fit(method.transform(pixels), labels)
    assert classifier.score(features, fields.truth.ravel()) > 0.8


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_estimator_checks(name):
    results = check_estimator(for_arrays(name), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failed
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_order_of_pixels_does_not_matter(name, rng):
    pixels, labels = training()
    order = rng.permutation(len(labels))
    shuffled = build(name).fit(pixels[order], labels[order])
    assert_array_equal(
        shuffled.transform(pixels), build(name).fit(pixels, labels).transform(pixels)
    )


def test_the_order_of_rows_does_not_matter_even_where_distances_tie(name, rng):
    pixels, labels = training()
    counts, order = np.round(np.asarray(pixels) * 10), rng.permutation(len(labels))
    shuffled = for_arrays(name).fit(counts[order], labels[order]).transform(counts)
    expected = for_arrays(name).fit(counts, labels).transform(counts)
    rounding = 1e-10 if name in ("pca", "mnf") else 0  # they have no ties to break, and do not sort
    assert_allclose(shuffled, expected, rtol=0, atol=rounding)


@pytest.mark.parametrize("gain", [1e-5, 1e4])
def test_units_do_not_matter(name, gain):
    features = build(name).fit_transform(*training())
    expected = features * gain if name == "none" else features
    assert_same_features(build(name).fit_transform(*training(gain=gain)), expected)


def test_fewer_samples_than_bands(name):
    fields = simulate_fields(shape=(14, 18, 60), per_class=4)
    assert_tells_classes_apart(build(name), *training(fields), fields)


def test_duplicate_rows(name):
    pixels, labels = training()
    rows = np.concatenate([np.arange(len(labels)), np.arange(6), np.zeros(10, int)])
    assert_tells_classes_apart(build(name), pixels[rows], labels[rows])


def test_a_class_of_one(name):
    pixels, labels = training()
    kept = (labels != 9) | (np.arange(len(labels)) == np.argmax(labels == 9))
    assert_tells_classes_apart(build(name), pixels[kept], labels[kept])


def test_one_sample_in_every_class(name):
    pixels, labels = training()
    first = np.unique(labels, return_index=True)[1]
    assert_tells_classes_apart(build(name), pixels[first], labels[first])


def test_a_dead_band_and_a_repeated_band(name):
    cube = np.dstack([FIELDS.cube, FIELDS.cube[..., :1], np.zeros(FIELDS.truth.shape)])
    assert_tells_classes_apart(build(name), *cf.Scene(cube).labelled_pixels(FIELDS.labels))


def test_samples_that_do_not_vary_are_refused(name):
    if name == "none":
        pytest.skip("it learns nothing")
    scene = cf.Scene(np.full(FIELDS.cube.shape, 0.3))
    with pytest.raises(cf.CubefoldError):
        build(name).fit(*scene.labelled_pixels(FIELDS.labels))


@pytest.fixture(scope="module")
def score_on_pines():
    """Overall accuracy with 1-NN from five labels a class, at which every scatter is singular."""
    scene, truth = cf.datasets.indian_pines()
    labels = draw_labels(np.asarray(truth), 5)
    pixels, y = scene.labelled_pixels(labels)
    test, expected = (each[::10] for each in scene.labelled_pixels(np.where(labels, 0, truth)))

    def score(method):
        classifier = cf.NearestNeighbor().fit(method.fit_transform(pixels, y), y)
        return classifier.score(method.transform(test), expected)

    return score


def test_it_does_not_collapse_with_few_labels(name, score_on_pines):
    assert score_on_pines(build(name)) > score_on_pines(cf.RawSpectra()) - 0.1


def test_components_are_given_exactly_or_refused(name):
    if "n_components" not in build(name).get_params():
        pytest.skip("it has no such setting")
    for count in (1, 2):
        method = build(name, n_components=count)
        assert method.fit_transform(*training()).shape == (24, count)
        assert len(method.get_feature_names_out()) == count
    for count in (0, 2.5, 99 if name == "auto" else 11):  # its blurs add to the bands
        with pytest.raises(cf.CubefoldError, match="n_components"):
            build(name, n_components=count).fit(*training())


def test_nested_components_are_nested(name):
    if not build(name).nested_components:
        pytest.skip("it makes no such claim")
    first = build(name, n_components=1).fit_transform(*training())
    assert_same_features(build(name).fit_transform(*training())[:, :1], first)


def test_the_input_is_left_alone(name):
    pixels, labels = training()
    spectra = np.asarray(pixels)
    features = for_arrays(name).fit_transform(spectra, labels)
    assert_array_equal(spectra, np.asarray(pixels))
    assert not np.shares_memory(features, spectra)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_numpys_global_generator_is_left_alone(name, classifier):
    before = np.random.get_state()  # noqa: NPY002
    cf.fit(FIELDS.cube, FIELDS.labels, build(name), classifier).predict(FIELDS.cube)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_lost_positions_are_named(name):
    if not build(name).needs_positions:
        pytest.skip("it needs none")
    pixels, labels = training()
    with pytest.raises(cf.CubefoldError, match="labelled_pixels"):
        build(name).fit(np.asarray(pixels), labels)


def test_a_saved_model_maps_as_the_fitted_one(name, tmp_path):
    scene = cf.Scene(FIELDS.cube)
    model = cf.fit(scene, FIELDS.labels, method=build(name), classifier="1nn")
    model.save(tmp_path / "model.cubefold")
    loaded = cf.load_model(tmp_path / "model.cubefold")
    assert loaded.method == (name if name in METHODS else "GraphEmbedding")
    assert_array_equal(loaded.transform(scene), model.transform(scene))
    assert_array_equal(loaded.predict(scene), model.predict(scene))
    assert np.mean(np.asarray(loaded.predict(scene)) == FIELDS.truth) > 0.8


@pytest.mark.parametrize("name", METHODS)
def test_it_is_public_and_describes_itself(name):
    kind, description = METHODS[name].load(), describe_method(name)
    assert getattr(cf, kind.__name__) is kind
    assert name_of(kind()) == name
    assert "about" in vars(kind), "it would be described as its parent is"
    assert not description.reconstruction or "reconstruction" in kind.__doc__


def test_the_manual_describes_and_scores_every_method():
    page = (Path(__file__).parents[2] / "docs" / "methods.md").read_text("utf-8")
    assert description_table() in page, "paste: python -m benchmarks.tables.methods --describe"
    assert re.findall(r"^\| `(\S+)` \| \d", page, re.MULTILINE) == list(METHODS)


def test_the_command_lists_every_method():
    table = CliRunner().invoke(main, ["methods"]).output.splitlines()
    assert [line.split()[0].rstrip("*") for line in table[1 : len(METHODS) + 1]] == list(METHODS)
    listed = json.loads(CliRunner().invoke(main, ["methods", "--json"]).output)
    needs = {method["name"]: method["needs"] for method in listed}
    assert (needs["pca"], needs["mnf"]) == ([], ["positions"])
    assert needs["tlapslrg"] == ["labels", "positions"]


def test_the_command_describes_one_method():
    assert "n_neighbors=7" in CliRunner().invoke(main, ["methods", "LFDA"]).output
    mistyped = CliRunner().invoke(main, ["methods", "lfdaa"])
    assert mistyped.exit_code == 1
    assert "Did you mean 'lfda'?" in mistyped.output


TOO_MUCH = {
    "max_samples": ["joint-low-rank", "spp", "cgda", "cdme", "lspp", "lrpp", "tlpp"],
    "max_class_size": ["tlapslrg", "tslgda", "slgda", "ssrshe", "rshe", "sgda", "bcgda"],
    "window": ["auto", "tlapslrg", "tensor-lpp", "ssrshe", "ssce", "lpsnpe"],
    "filter_window": ["ssrshe"],
    "n_neighbors": [
        "lpp",
        "npe",
        "mfa",
        "lfda",
        "efdc",
        "rlde",
        "dhlp",
        "ssce",
        "tlpp",
        "tensor-lpp",
    ],
    "n_other_neighbors": ["mfa", "rlde"],
}


@pytest.mark.parametrize(
    ("key", "setting"), [(key, setting) for setting, keys in TOO_MUCH.items() for key in keys]
)
def test_what_cannot_fit_in_memory_is_refused_with_its_setting(key, setting, rng, monkeypatch):
    method = METHODS[key].load()()
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=40e6))
    lifted = {cap: None for cap in CAPS if hasattr(method, cap)}
    method.set_params(**lifted if setting in CAPS else {setting: 20_001})
    scene, read = cf.Scene(rng.random((60, 80, 8))), cf.Scene.spectra

    def no_windows(self, rows, columns):
        assert len(rows) <= 4800, "windows were gathered before the refusal"
        return read(self, rows, columns)

    monkeypatch.setattr(cf.Scene, "spectra", no_windows)
    monkeypatch.setattr("cubefold.data.pixels._gather_windows", None)
    with pytest.raises(cf.CubefoldError, match=f"B is free.*{setting}"):
        method.fit(scene.pixels(), np.arange(4800) % 2)
