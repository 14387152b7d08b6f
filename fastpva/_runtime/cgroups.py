"""The limits that Linux control groups set, as containers, Slurm and systemd use them."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def _lines(path: Path) -> list[str]:
    with contextlib.suppress(OSError):
        return os.fsdecode(path.read_bytes()).splitlines()
    return []


def _unescaped(field: str) -> str:
    """The kernel writes a space or a backslash in a mount's path as an octal escape."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _folders(process: Path, controller: str) -> Iterator[Path]:
    """Those of the process's group and of the groups above it, whose limits bind it too."""
    groups = {}  # by the type of their file system
    for line in _lines(process / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for line in _lines(process / "mountinfo"):
        mount, _, system = line.partition(" - ")
        # In a container, what is mounted may be only a branch of the tree of groups.
        branch, place = map(_unescaped, mount.split(" ")[3:5])
        own = groups.get(system.split(" ")[0])
        if own and own.is_relative_to(branch) and ".." not in own.relative_to(branch).parts:
            below = own.relative_to(branch)
            yield from (Path(place, each) for each in (below, *below.parents))


def memory_limits(process: Path) -> list[int]:
    """In bytes, for the process that has this folder in /proc. There are none outside Linux."""
    found = []
    for folder in _folders(process, "memory"):
        found += _lines(folder / "memory.max")  # version 2, with "max" for no limit
        found += _lines(folder / "memory.limit_in_bytes")  # version 1
        # Version 1 also tells the least limit of the groups above, which may not be mounted.
        stat = _lines(folder / "memory.stat")
        found += [line.split()[1] for line in stat if line.startswith("hierarchical_memory_limit")]
    return [int(limit) for limit in found if limit.isdecimal()]


def core_limits(process: Path) -> list[int]:
    """The whole cores that each quota of processor time comes to."""
    found = []
    for folder in _folders(process, "cpu"):
        found += [line.split() for line in _lines(folder / "cpu.max")]  # version 2
        found.append(_lines(folder / "cpu.cfs_quota_us") + _lines(folder / "cpu.cfs_period_us"))
    quotas = [each for each in found if len(each) == 2 and each[0].isdecimal()]
    return [math.ceil(int(quota) / int(period)) for quota, period in quotas]
