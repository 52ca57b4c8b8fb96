"""How much host memory this process may use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def host_memory_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or the lowest limit of the control groups that hold this process."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    limits = [_read(path).strip() for path in _limit_files(root)]
    return min([physical, *(int(limit) for limit in limits if limit.isdecimal())])


def _limit_files(root: Path) -> Iterator[Path]:
    mount = root / "sys/fs/cgroup"
    for line in _read(root / "proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers:
            top, names = mount, ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            top, names = mount / "memory", ["memory.limit_in_bytes"]
        else:
            continue
        # A container may see its own group as the top, under a path that is the host's.
        path = PurePosixPath(group.lstrip("/"))
        for folder in (path, *path.parents):
            yield from (top / folder / name for name in names)


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="surrogateescape")
    except OSError:
        return ""
