"""What this machine offers: a folder for compiled code, and its cores."""

import math
import os
import tempfile
from pathlib import Path

import platformdirs

from banditgrid.core.errors import BanditgridError


def cache() -> Path:
    """Where compiled kernels are kept. They are machine code, so the folder is its user's alone."""
    folder = Path(os.environ.get("BANDITGRID_CACHE") or platformdirs.user_cache_dir("banditgrid")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        remedy = "set BANDITGRID_CACHE to a folder that you can write to"
        raise BanditgridError(f"compiled kernels cannot be kept in {folder} ({error.strerror}); {remedy}") from None
    return folder


def usable_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may run on, or fewer under a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, then v1
        if (cgroups / names[0]).exists():
            quota, period = " ".join((cgroups / name).read_text() for name in names).split()
            if quota.isdigit():
                return min(cores, math.ceil(int(quota) / int(period)))
    return cores
