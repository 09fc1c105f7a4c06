"""The CPU time that a container or a service is allowed, in cores."""

import functools
import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_FILES = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}
"""By controller: cgroup v2 names none."""


def _quotas(root: Path) -> Iterator[float]:
    """Of this process's group and of each above it. A container sees its own group as the top."""
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        for controller in _FILES.keys() & set(controllers.split(",")):
            for place in (own := PurePosixPath(group.lstrip("/")), *own.parents):
                folder = root / "sys/fs/cgroup" / controller / place
                with suppress(OSError, ValueError):  # No limit is written as `max`, or as −1.
                    quota, period = map(
                        int, " ".join((folder / name).read_text() for name in _FILES[controller]).split()
                    )
                    if quota > 0:
                        yield quota / period


@functools.cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    try:
        return min(map(math.ceil, _quotas(root)), default=None)
    except OSError:
        return None
