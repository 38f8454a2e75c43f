"""Cohorts and batches of cubes are opened on several threads at once."""

import ast
import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import cubefold as cf

CUBE = np.arange(6 * 5 * 4, dtype="f4").reshape(6, 5, 4)
LABELS = np.arange(6 * 5).reshape(6, 5) % 3
MODEL = Path(__file__).parents[1] / "model" / "golden" / "ssrshe_1nn.cubefold"


def on_threads(work):
    """Run it at many depths of the stack, with changes of thread inside the header's parser."""

    def give_way(*_):
        if (frame := sys._getframe().f_back) and frame.f_code is ast.parse.__code__:
            time.sleep(1e-4)

    def at_depth(depth):
        return at_depth(depth - 1) if depth else work()

    work()  # its imports
    threshold = gc.get_threshold()
    gc.callbacks.append(give_way)
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(at_depth, range(24)))
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.remove(give_way)


@pytest.mark.parametrize(
    ("save", "name"), [(np.save, "x.npy"), (np.savez, "x.npz"), (np.savez_compressed, "x.npz")]
)
def test_numpy_files(tmp_path, save, name):
    save(cube := tmp_path / f"cube_{name}", CUBE)
    save(labels := tmp_path / f"labels_{name}", LABELS)
    for values, classes in on_threads(lambda: (cf.open_scene(cube).read(), cf.open_labels(labels))):
        np.testing.assert_array_equal(values, CUBE)
        np.testing.assert_array_equal(classes, LABELS)


def test_model_files(tmp_path):
    cf.load_model(MODEL).save(expected := tmp_path / "expected.cubefold")
    for model in on_threads(lambda: cf.load_model(MODEL)):
        model.save(again := tmp_path / "again.cubefold")
        assert again.read_bytes() == expected.read_bytes()
