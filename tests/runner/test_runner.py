import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from cubefold.messages import notice, warn
from cubefold.runner.runner import Runner
from cubefold.runner.tasks import Task, attempt, fingerprint

calls = []


def halve(number):
    calls.append(number)
    notice(f"halving {number}")
    warn("careful")
    threads = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
    return {"inverse": 1 / number, "nested": [np.arange(number) / 2], "threads": threads}


def run_tasks(tasks, **where):
    return Runner(**where).run(tasks)


def texts(outcome):
    return [message.text for message in outcome.messages]


def tasks(*numbers):
    calls.clear()
    return [Task(halve, (number,), number) for number in numbers]


def test_a_failure_loses_nothing_else_and_a_twin_runs_once():
    first, failed, twin = run_tasks(tasks(2, 0, 2), n_jobs=1)
    assert calls == [2, 0]
    assert failed.error == "ZeroDivisionError: division by zero"
    assert first.value["nested"][0].tolist() == twin.value["nested"][0].tolist() == [0, 0.5]
    assert first.value["threads"] == 1
    assert texts(first) == ["halving 2", "careful"]


def test_only_what_is_new_failed_or_damaged_runs_again(tmp_path):
    run_tasks(tasks(1, 2, 0), folder=tmp_path, n_jobs=1)
    damaged = tmp_path / f"{tasks(2)[0].key}.zip"
    damaged.write_bytes(damaged.read_bytes()[:100])
    outcomes = run_tasks(tasks(1, 2, 0, 4), folder=tmp_path, n_jobs=1)
    assert calls == [2, 0, 4]
    assert [each.value and each.value["inverse"] for each in outcomes] == [1, 0.5, None, 0.25]


def test_another_release_reuses_nothing(tmp_path, monkeypatch):
    run_tasks(tasks(1), folder=tmp_path)
    monkeypatch.setattr("cubefold.runner.tasks.versions", lambda: {"cubefold": "99"})
    run_tasks(tasks(1), folder=tmp_path)
    assert calls == [1]


def test_a_fingerprint_sees_values_shapes_and_types():
    zeros = np.zeros(4)
    things = [zeros, zeros + 1, zeros.reshape(2, 2), zeros.astype(int), 1, 1.0, True, "1"]
    assert len({fingerprint({"key": [thing]}) for thing in things}) == len(things)
    assert fingerprint({"a": 1, "b": zeros}) == fingerprint({"b": zeros.copy(), "a": np.int64(1)})


SLEEPERS = """
import os, pathlib, sys, time
from cubefold.runner.runner import Runner
from cubefold.runner.tasks import Task

def sleep(folder):
    pathlib.Path(folder, str(os.getpid())).touch()
    time.sleep(600)

Runner(2).run([Task(sleep, (sys.argv[1],), n) for n in range(4)])
"""


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize("signal", [9, 2], ids=["kill", "ctrl-c"])
def test_no_worker_outlives_its_parent(tmp_path, signal):
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", restore + SLEEPERS, str(tmp_path)]
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as parent:
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        family = parent.children(recursive=True)
        parent.send_signal(signal)
    wait_until(lambda: not any(map(alive, family)))
    assert len(family) >= 2


def test_tasks_on_threads_keep_their_own_messages():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def speak(name, entered, awaited):
        entered.set()
        assert awaited.wait(30)
        notice(f"from {name}")
        warn("a doubt")

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(attempt, 0, Task(speak, ("first", first_in, second_in)))
        assert first_in.wait(30)
        second = pool.submit(attempt, 1, Task(speak, ("second", second_in, first_out)))
        first.add_done_callback(lambda _: first_out.set())
    assert texts(first.result()[1]) == ["from first", "a doubt"]
    assert texts(second.result()[1]) == ["from second", "a doubt"]
