import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from cubefold import CubefoldError
from cubefold.arrays import memory_limits
from cubefold.arrays.blocks import out_of_memory_message, require_memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these limits")

GB = 10**9

LIMITED = """
import resource, threading, numpy as np, psutil
from cubefold import CubefoldError
from cubefold.arrays.blocks import require_memory, spilling_array
from cubefold.arrays.threads import thread_map
from cubefold.cli import Commands

kind, used = resource.{kind}, psutil.Process().memory_info().{usage}
resource.setrlimit(kind, (used + 200_000_000, resource.getrlimit(kind)[1]))
try:
    {work}
except CubefoldError as error:
    print(error)
"""
RLIMITS = {"ulimit -v": ("RLIMIT_AS", "vms"), "ulimit -d": ("RLIMIT_DATA", "data")}


def under(limit, work):
    """What a process prints that has 200 MB left."""
    kind, usage = RLIMITS[limit]
    script = LIMITED.format(kind=kind, usage=usage, work=work)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("limit", RLIMITS)
def test_work_beyond_a_ulimit_is_refused_in_its_name(limit):
    work = "require_memory(1e8, 'Less', ''); require_memory(3e8, 'More', 'Do less.')"
    expected = rf"More needs 300 MB of memory, and (19\d|200) MB is free under .* {limit}. Do less."
    assert re.match(expected, under(limit, work))


@pytest.mark.parametrize("limit", RLIMITS)
def test_the_command_names_the_limit_when_memory_runs_out(limit):
    work = "main = Commands(callback=lambda: np.ones(10**8), invoke_without_command=True); main([])"
    assert re.match(rf"Error: Out of memory under the limit of .* {limit}\.", under(limit, work))


def test_a_memory_map_counts_against_the_address_space_alone():
    work = "print(spilling_array((300_000_000,), np.dtype('u1'), 'Unpacking').shape)"
    assert re.match("Unpacking needs 300 MB of address space.*ulimit -v", under("ulimit -v", work))
    assert under("ulimit -d", work) == "(300000000,)\n"


def test_threads_that_cannot_start_name_the_limit():
    work = "threading.stack_size(2**28); thread_map(abs, [1, 2], 2)"
    assert re.match("Cannot start 2 threads under .* ulimit -v", under("ulimit -v", work))


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Makes up the groups of a process, on a machine with 64 GB free."""
    monkeypatch.setattr(memory_limits, "PROCESS", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    monkeypatch.setattr("resource.getrlimit", lambda kind: (-1, -1))

    def make(version, own, groups, root="/"):
        names = ("max", "current") if version == 2 else ("limit_in_bytes", "usage_in_bytes")
        kind = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,memory"
        (tmp_path / "cgroup").write_text(f"{'0:' if version == 2 else '4:memory'}:{own}\n")
        (tmp_path / "mountinfo").write_text(
            "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
            f"40 22 0:36 {root} {tmp_path / 'fs'} rw shared:9 - {kind}\n"
        )
        for path, (size, used, statistics) in groups.items():
            folder = tmp_path / "fs" / path
            folder.mkdir(parents=True, exist_ok=True)
            for name, text in zip((*names, "stat"), (size, used, statistics), strict=True):
                (folder / f"memory.{name}").write_text(f"{text}\n")

    return make


def refusal():
    with pytest.raises(CubefoldError) as caught:
        require_memory(100 * GB, "This", "Do less.")
    return str(caught.value)


@pytest.mark.parametrize(
    ("version", "none", "total"), [(2, "max", ""), (1, 2**63 - 4096, "total_")]
)
def test_a_parent_group_binds_and_its_page_cache_is_free(cgroups, version, none, total):
    cache = f"{total}active_file {GB}\n{total}inactive_file {2 * GB}\n{total}shmem {GB}"
    groups = {"job": (8 * GB, 7 * GB, cache), "job/step": (6 * GB, GB, "anon 0")}
    cgroups(version, "/job/step/task", {**groups, "job/step/task": (none, GB, "anon 0")})
    require_memory(4 * GB, "This", "Do less.")
    assert "4.0 GB is free under the limit of 8.0 GB set by the container" in refusal()
    assert out_of_memory_message().count("limit of") == 1
    assert "8.0 GB" in out_of_memory_message()


@pytest.mark.parametrize(("version", "path"), [(2, "/"), (1, "/docker/abc")])
def test_a_container_sees_its_own_group_at_the_top(cgroups, version, path):
    cgroups(version, path, {"": (2 * GB, GB // 2, "anon 0")}, root=path)
    assert "1.5 GB is free under the limit of 2.0 GB" in refusal()


def test_a_limit_on_a_hidden_parent_binds(cgroups):
    cgroups(1, "/a/b", {"": (2**63 - 4096, GB, f"hierarchical_memory_limit {3 * GB}")}, "/a/b")
    assert "2.0 GB is free under the limit of 3.0 GB" in refusal()


def test_a_limit_that_leaves_more_than_the_machine_has_is_not_blamed(cgroups):
    cgroups(2, "/", {"": (500 * GB, GB, "anon 0")})
    assert refusal() == "This needs 100.0 GB of memory, and 64.0 GB is free. Do less."


def test_without_groups_the_machine_is_the_limit(cgroups):
    assert "64.0 GB is free." in refusal()
    assert out_of_memory_message().startswith("Out of memory. Close other programs")
