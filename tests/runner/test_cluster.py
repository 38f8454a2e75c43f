"""A real Dask scheduler with worker processes, all on the loopback address."""

import json
import os
import socket
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from click.testing import CliRunner

import cubefold as cf
from benchmarks.dask import local_cluster
from cubefold.cli import main
from cubefold.runner import cluster
from cubefold.runner.runner import Runner
from cubefold.runner.tasks import Task
from tests.cohorts import simulate
from tests.simulated import simulate_fields


@pytest.fixture(scope="module")
def client():
    with local_cluster(workers=2) as running:
        yield running


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Paths are relative to it, and it is not the workers' working folder."""
    monkeypatch.chdir(tmp_path)
    cube, truth, labels = simulate_fields(shape=(200, 30, 12), noise=0.15)
    cube[70, 4] = np.nan
    for name, values in {"a": cube, "b": cube[::-1], "truth": truth, "labels": labels}.items():
        np.save(f"{name}.npy", values)
    cf.fit("a.npy", "labels.npy", output="model.cubefold")
    return tmp_path


def test_everything_listens_on_loopback_only(client):
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [each for process in family for each in process.net_connections("tcp")]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_strips_of_one_cube_give_the_local_map(client, folder):
    options = {"within": np.load("truth.npy") != 5, "confidence": True}
    found = cf.predict("model.cubefold", "a.npy", scheduler=client, **options)
    expected = cf.predict("model.cubefold", "a.npy", **options)
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-5)


def test_auto_maps_the_parts_of_a_scene_on_a_cluster(client, folder, monkeypatch):
    monkeypatch.setattr("cubefold.auto.ground.SIDE", 50)
    labels = np.load("truth.npy") * (np.arange(30) % 7 == 0) * (np.arange(200) % 9 == 0)[:, None]
    found, expected = (cf.classify("a.npy", labels, scheduler=each) for each in (client, None))
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-4)


def test_the_command_maps_many_cubes_by_address(client, folder):
    line = f"predict model.cubefold a.npy b.npy -o maps --scheduler {client.scheduler.address}"
    assert CliRunner().invoke(main, line.split(), catch_exceptions=False).exit_code == 0
    for name in ("a.npy", "b.npy"):
        np.testing.assert_array_equal(np.load(f"maps/{name}"), cf.predict("model.cubefold", name))


def test_cubes_keep_their_own_maps_errors_and_notices(client, folder, caplog):
    cube = np.load("a.npy")
    for number in range(12):
        np.save(f"{number}.npy", np.roll(cube, 9 * number, axis=0))
    np.save("4.npy", cube[..., :5])
    np.save("7.npy", cube * 1000)
    caplog.set_level("INFO", "cubefold")
    with pytest.raises(cf.CubefoldError, match=r"(?s)1 of 12 .*4\.npy has 5 bands"):
        cf.predict("model.cubefold", [f"{n}.npy" for n in range(12)], "maps", scheduler=client)
    assert [each[:5] for each in caplog.messages if "as bright" in each] == ["7.npy"]
    for name in (f"{number}.npy" for number in {*range(12)} - {4}):
        np.testing.assert_array_equal(np.load(f"maps/{name}"), cf.predict("model.cubefold", name))


def test_a_scene_in_memory_is_sent_once_for_all_its_strips(client, folder, monkeypatch):
    cube, submit, sizes = np.load("a.npy"), client.submit, []

    def watched(function, pickled, *rest, **options):
        sizes.append(len(pickled))
        return submit(function, pickled, *rest, **options)

    monkeypatch.setattr(client, "submit", watched)
    found = cf.predict("model.cubefold", cube, scheduler=client)
    assert len(sizes) > 2
    assert cube.nbytes < sum(sizes) < 1.5 * cube.nbytes
    np.testing.assert_array_equal(found, cf.predict("model.cubefold", cube))


def test_a_comparison_gives_the_local_numbers(client, folder):
    def runs(**running):
        result = cf.compare("a.npy", "truth.npy", "tlapslrg", repeats=2, window=3, **running)
        return result.table("runs").filter(regex="(?i)method|oa|kappa")

    found = runs(scheduler=client)
    assert found.shape[1] >= 3
    assert found.equals(runs(n_jobs=1))


def test_a_cohort_gives_the_local_calls(client, folder):
    table = simulate(Path("ward"), images=6, region_pixels=80)
    cf.cohort.evaluate(table, "there", scheduler=client)
    cf.cohort.evaluate(table, "here", n_jobs=1)
    assert Path("there/patients.csv").read_bytes() == Path("here/patients.csv").read_bytes()
    here, there = (json.loads(Path(f"{o}/summary.json").read_text()) for o in ("here", "there"))
    assert there["pixels"] == here["pixels"]


def test_a_worker_that_cannot_see_a_file_says_so_at_the_start(client, folder, monkeypatch):
    # As if the path were not shared: what the workers find there is not what we found.
    real_run = client.run
    monkeypatch.setattr(client, "run", lambda check: (Path("b.npy").unlink(), real_run(check))[1])
    with pytest.raises(cf.CubefoldError, match=r"worker at .* cannot see .*b\.npy"):
        cf.predict("model.cubefold", ["a.npy", "b.npy"], "maps", scheduler=client)
    assert not Path("maps").exists()


def test_killing_a_worker_midway_loses_nothing(client, tmp_path):
    def square(number, table, marker):
        if number == 3 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), 9)
        time.sleep(0.05)
        return table[number] ** 2

    table, marker = np.arange(12), tmp_path / "killed"
    tasks = [Task(square, (number, table, marker), number) for number in range(12)]
    outcomes = Runner(client=client).run(tasks)
    assert marker.exists()
    assert [each.value for each in outcomes] == (table**2).tolist()
    client.wait_for_workers(2)


def test_a_scheduler_that_is_not_there_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.3)
    with socket.socket() as ours:  # bound and not listening, so that nobody else is reached
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(cf.CubefoldError, match="Check the address"), cluster.connect(address):
            pass


def test_an_empty_address_starts_no_cluster():
    with pytest.raises(cf.CubefoldError, match="address such as"), cluster.connect(""):
        pass
