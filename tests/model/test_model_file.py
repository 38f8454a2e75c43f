import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cubefold as cf
from tests.simulated import simulate_fields

FIELDS = simulate_fields()
SCENE = cf.Scene(FIELDS.cube, np.linspace(400, 1000, 16))


@pytest.fixture(scope="module")
def model():
    labels = cf.Labels(FIELDS.labels, {2: "肾小球", 5: "<b>=1+1"}, {2: (1, 2, 3)})
    return cf.fit(SCENE, labels, "tlapslrg", window=5, n_components=4)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "m.cubefold")
    return tmp_path / "m.cubefold"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, data)


def test_everything_comes_back(model, saved):
    loaded = cf.load_model(saved)
    np.testing.assert_array_equal(loaded.predict(SCENE), model.predict(SCENE))
    np.testing.assert_array_equal(loaded.transform(SCENE), model.transform(SCENE))
    np.testing.assert_array_equal(loaded.wavelengths, SCENE.wavelengths)
    assert loaded.predict(SCENE).names == {2: "肾小球", 5: "<b>=1+1"}
    assert loaded.colours == model.colours
    assert loaded.colours[2] == (1, 2, 3)
    assert loaded.settings == model.settings
    assert {"window": 5, "rank_penalty": 0.1}.items() < loaded.settings.items()
    assert loaded.settings["scale_"] == pytest.approx(0.75, abs=0.1)


def test_the_file_is_json_and_npy_and_names_no_path(fields, tmp_path):
    np.save(tmp_path / "patient_007.npy", fields.cube)
    cf.fit(tmp_path / "patient_007.npy", fields.labels, output=tmp_path / "m")
    assert b"patient_007" not in (tmp_path / "m").read_bytes()
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert {name.rsplit(".")[-1] for name in archive.namelist()} == {"json", "npy"}


def test_a_pickle_inside_is_refused(saved):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], object), allow_pickle=True)
    rewrite(saved, "array_0.npy", lambda _: buffer.getvalue())
    with pytest.raises(cf.CubefoldError, match="damaged"):
        cf.load_model(saved)


def test_a_newer_file_asks_for_an_upgrade(saved):
    rewrite(saved, "model.json", lambda text: json.dumps({**json.loads(text), "version": 99}))
    with pytest.raises(cf.CubefoldError, match="Upgrade"):
        cf.load_model(saved)


def test_parts_that_do_not_fit_together_are_refused(saved):
    buffer = io.BytesIO()
    np.save(buffer, np.ones((2, 2)))
    rewrite(saved, "array_3.npy", lambda _: buffer.getvalue())
    with pytest.raises(cf.CubefoldError, match="damaged"):
        cf.load_model(saved)


@settings(max_examples=150)
@given(st.floats(0, 0.9999), st.integers(1, 255), st.booleans())
def test_a_damaged_file_is_refused_or_still_right(model, saved, place, flip, cut):
    data = bytearray(saved.read_bytes())
    position = int(place * len(data))
    data[position] ^= flip
    damaged = saved.with_name("damaged")
    damaged.write_bytes(data[:position] if cut else data)
    with suppress(cf.CubefoldError):
        np.testing.assert_array_equal(cf.load_model(damaged).predict(SCENE), model.predict(SCENE))
