"""The limits that a shell, a container or a job scheduler sets on this process's memory."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

ADDRESS_SPACE = "ulimit -v"
"""The one limit that mapped files count against."""

CONTROL_GROUP = "the container's or job's cgroup"

PROCESS = Path("/proc/self")

_NO_LIMIT = 2**60
"""Version 1 of cgroups writes a number above this where there is none."""

_CGROUP_FILES = {
    "cgroup2": ("memory.max", "memory.current"),
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes"),
}
_RECLAIMABLE = {
    "cgroup2": ("active_file", "inactive_file", "slab_reclaimable"),
    "cgroup": ("total_active_file", "total_inactive_file"),
}


class MemoryLimit(NamedTuple):
    """What sets a limit, its size in bytes, and how many of them are in use."""

    source: str
    size: int
    used: int

    @property
    def free(self) -> int:
        return max(0, self.size - self.used)

    def __str__(self) -> str:
        return f"the limit of {format_bytes(self.size)} set by {self.source}"


def format_bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def memory_limits() -> list[MemoryLimit]:
    """Those in force, the one that leaves least first. Only Linux enforces them."""
    if sys.platform != "linux":
        return []
    return sorted([*_resource_limits(), *_cgroup_limits()], key=lambda limit: limit.free)


def _resource_limits() -> Iterator[MemoryLimit]:
    import resource

    kinds = (ADDRESS_SPACE, resource.RLIMIT_AS, "vms"), ("ulimit -d", resource.RLIMIT_DATA, "data")
    for source, kind, usage in kinds:
        if (size := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            import psutil

            yield MemoryLimit(source, size, getattr(psutil.Process().memory_info(), usage))


def _cgroup_limits() -> Iterator[MemoryLimit]:
    for version, folder in _cgroup_folders():
        # A group with no limit lacks the files, or has "max" in them.
        with suppress(OSError, ValueError):
            size, used = (int((folder / name).read_text()) for name in _CGROUP_FILES[version])
            counts = {}
            with suppress(OSError):  # some sandboxes keep no statistics
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            # Version 1 also tells of a limit on a parent that a container cannot see.
            size = min(size, int(counts.get("hierarchical_memory_limit", size)))
            cache = sum(int(counts.get(name, 0)) for name in _RECLAIMABLE[version])
            if size < _NO_LIMIT:
                yield MemoryLimit(CONTROL_GROUP, size, max(0, used - cache))


def _cgroup_folders() -> Iterator[tuple[str, Path]]:
    """The folders of this process's memory group and of its parents, whose limits hold too."""
    with suppress(OSError, ValueError):
        groups = {}
        for line in (PROCESS / "cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
        for line in (PROCESS / "mountinfo").read_text(errors="replace").splitlines():
            fields = line.split(" ")
            root, mount, version, options = fields[3], fields[4], fields[-3], fields[-1].split(",")
            if version not in groups or (version == "cgroup" and "memory" not in options):
                continue
            # A container is shown only the part of the tree below the mount's root.
            if groups[version].is_relative_to(root):
                own = groups[version].relative_to(root)
                yield from ((version, Path(mount, each)) for each in (own, *own.parents))
