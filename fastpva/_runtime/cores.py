"""How many threads and processes to run when the caller does not say."""

import functools
import os
import sys
from pathlib import Path

import numba

from .cgroups import core_limits

# Windows cannot wait for more, and Python refuses a larger pool there.
_MOST_WINDOWS_PROCESSES = 61


@functools.cache
def _quotas() -> list[int]:
    return core_limits(Path("/proc/self"))


def default_threads() -> int:
    """Numba counts the cores that the process may run on, but not a container's quota."""
    cores: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return cores if "NUMBA_NUM_THREADS" in os.environ else min([cores, *_quotas()])


def processes_for(threads: int) -> int:
    return min(threads, _MOST_WINDOWS_PROCESSES) if sys.platform == "win32" else threads
