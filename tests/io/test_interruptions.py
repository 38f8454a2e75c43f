"""A full disk, Ctrl-C or a kill leaves nothing half-written, and spoils no earlier output."""

import itertools
import os
import shutil
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import cubefold as cf
from cubefold.cli import _speaking_plainly
from cubefold.io.outputs import RECORDS
from cubefold.io.samples import write_samples
from cubefold.io.writers import write_features, write_map
from cubefold.model.archive import ModelOutput, write_archive

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def write_model(path, cube):
    with ModelOutput("model", overwrite=True).file(path) as draft:
        write_archive(draft, cube)


WRITERS = {
    "map": lambda path, cube: write_map(path, cf.Labels((cube[:, :, 0] * 200).astype(int))),
    "features": write_features,
    "samples": lambda path, cube: write_samples(path, cf.Samples(cube[:, :, 0])),
    "model": write_model,
}
RASTERS = (".hdr", ".tif", ".png", ".mat", ".npy")
OUTPUTS = [
    *(kind + suffix for kind in ("map", "features") for suffix in RASTERS),
    *("samples" + suffix for suffix in (".csv", ".mat", ".npy", ".npz")),
    "model.cubefold",
]
STEPS = ("open", "os.rename", "os.remove", "os.symlink", "os.link", "os.mkdir", "os.rmdir")


def write(path, side):
    WRITERS[path.stem](path, np.random.default_rng(0).random((side, side, 3)))


def contents(folder, pattern="*"):
    paths = (path for path in folder.glob(pattern) if path.exists() and path.name != RECORDS)
    return {path.name: path.read_bytes() for path in paths}


def old_and_new(path):
    """What the folder holds after a small and a large output; the small one is left there."""
    write(path, 100)
    new = contents(path.parent)
    write(path, 20)
    return contents(path.parent), new


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def in_a_child(work):
    """The exit status of a forked process that does the work."""
    if not (child := os.fork()):
        status = 1
        try:
            work()
            status = 0
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1]


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_full_disk_is_reported_and_the_earlier_output_stays(tmp_path, name):
    old, new = old_and_new(tmp_path / name)
    size = max(map(len, new.values()))

    def fail_at_each_size():
        for room in (0, 100, size // 2, size - 100, size - 1):
            with pytest.raises(cf.CubefoldError, match="Cannot write"), room_for(room):
                write(tmp_path / name, 100)

    status = in_a_child(fail_at_each_size)
    assert contents(tmp_path) == old
    assert status == 0


@pytest.mark.parametrize(
    ("name", "stop"),
    [
        *itertools.product([name for name in OUTPUTS if ".hdr" not in name], ["SIGINT", "SIGKILL"]),
        ("map.hdr", "SIGTERM"),
        ("map.npy", "SIGHUP"),
    ],
)
def test_a_signal_at_any_step_leaves_the_old_output_or_the_new(tmp_path, name, stop):
    old, new = old_and_new(tmp_path / name)
    for found in left_by_signals(tmp_path / name, stop, lambda: write(tmp_path / name, 20)):
        # A MATLAB file starts with the time at which it was written.
        assert sizes(found) in (sizes(old), sizes(new))


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("earlier", ["none", "same header", "other header"])
def test_envi_files_change_as_one(tmp_path, stop, earlier):
    path = tmp_path / "out" / "features.hdr"
    new = old_and_new(path)[1]

    def start_again():
        shutil.rmtree(path.parent)
        path.parent.mkdir()
        if earlier != "none":
            write_features(path, np.ones((100 if earlier == "same header" else 20, 100, 3)))

    start_again()
    old, seen = contents(path.parent), []
    for found in left_by_signals(path, stop, start_again):
        seen.append([old, new].index(found))
        write(path, 100)
        assert contents(path.parent, "[!.]*") == new
        assert not any(map(Path.is_symlink, path.parent.iterdir()))
    assert seen == sorted(seen)
    assert set(seen) == {0, 1}


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_on_a_disk_without_links_no_header_describes_other_data(tmp_path, monkeypatch, stop):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", refuse)
    path = tmp_path / "map.hdr"
    old, new = old_and_new(path)
    bare = [{"map.img": each["map.img"]} for each in (old, new) if stop == "SIGKILL"]
    for found in left_by_signals(path, stop, lambda: write(path, 20)):
        assert found in [old, new, *bare]


def left_by_signals(path, stop, start_again):
    """What the folder holds after a signal at each step of a write, and then after none."""

    def write_until(step):
        steps = itertools.count()

        def watch(event, _):
            if event in STEPS and next(steps) == step:
                signal.raise_signal(getattr(signal, stop))

        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        with _speaking_plainly():
            sys.addaudithook(watch)
            write(path, 100)

    for step in itertools.count():
        status = in_a_child(lambda step=step: write_until(step))
        yield contents(path.parent, "[!.]*" if stop == "SIGKILL" else "*")
        if status == 0:
            break
        start_again()
    assert step > 0


def sizes(files):
    return {name: len(data) for name, data in files.items()}
