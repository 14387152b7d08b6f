"""What a new process pays: importing, compiling, and answering Ctrl-C."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import fastpva

from . import workloads
from .conftest import best_time


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True
    )


def test_import(timed, report):
    report(
        "import fastpva, with Python's start",
        timed(python("-c", "import fastpva")),
        "s",
        ("<=", 0.6),
    )


def test_demo(timed, report, tmp_path):
    demo = python("-m", "fastpva", "demo", NUMBA_CACHE_DIR=str(tmp_path))
    report("first demo, compiling included", best_time(demo, 1), "s", ("<=", 20))
    report("later demos", timed(demo), "s", ("<=", 2))


FIRST_CALL = """
import time, numpy as np, fastpva
rng = np.random.default_rng(0)
data = np.digitize(rng.normal(size=(300, 12)) + rng.normal(size=(300, 1)), [-1, 0, 1, 2]) * 1.0
gappy = np.where(rng.random(data.shape) < 0.05, np.nan, data)
large = np.digitize(rng.normal(size=(1000, 5000)) + rng.normal(size=(1000, 1)), [-1, 0, 1, 2]) * 1.0
start = time.perf_counter()
fastpva.{}
print(time.perf_counter() - start)
"""


@pytest.mark.parametrize(
    ("call", "target"),
    [
        ("select(data, 3)", 3),
        ("select(large, 100)", None),
        ("correlation(gappy, 'polychoric')", 9),
        ("correlation(gappy)", 6),
    ],
)
def test_a_first_call(report, tmp_path, call, target):
    script = FIRST_CALL.format(call)
    runs = [python("-c", script, NUMBA_CACHE_DIR=str(tmp_path / name))() for name in "abc"]
    seconds = min(float(run.stdout) for run in runs)
    report(f"{call}, from an empty cache", seconds, "s", target and ("<=", target))


def test_precompile(report, show, tmp_path):
    run = python("-m", "fastpva", "precompile", NUMBA_CACHE_DIR=str(tmp_path))
    report("fastpva precompile, from an empty cache", best_time(run, 1), "s")
    known = set(tmp_path.rglob("*.nbc"))
    tests = Path(__file__).parent.parent / "tests"
    python("-m", "pytest", "-n", "auto", tests, NUMBA_CACHE_DIR=str(tmp_path))()
    later = [file.name for file in set(tmp_path.rglob("*.nbc")) - known]
    # One test caches a function of its own, in a module called user.
    later = [name for name in later if not name.startswith("user.")]
    report("after that, the tests compile", len(later), "kernels", ("<=", 0))
    if later:
        show(f"    {', '.join(sorted(later))}")


def interrupted(run, seconds):
    """Press Ctrl-C so long into `run`, and return the moment at which that was."""
    threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    due = time.perf_counter() + seconds
    with pytest.raises(KeyboardInterrupt):
        run()
    return due


def test_ctrl_c(report):
    data = workloads.ordinal(1000, 4000)

    def run():
        fastpva.select(data, 100, method="polychoric", repair="clip", progress=False)

    whole, worst = best_time(run, 2), 0.0
    for share in 0.01, 0.1, 0.3, 0.6:
        due = interrupted(run, share * whole)
        worst = max(worst, time.perf_counter() - due)
        time.sleep(whole)  # an abandoned eigendecomposition runs on
    report("Ctrl-C, slowest of four moments in a select", worst, "s", ("<=", 1))


def test_ctrl_c_in_the_held_out_step(report):
    data = workloads.ordinal(3000, 1000)

    def run():
        fastpva.cross_validate(data, 600, threads=workloads.THREADS, progress=False)

    whole, returned, idle = best_time(run, 2), 0.0, 0.0
    for share in 0.01, 0.05, 0.1, 0.15, 0.3, 0.6:
        due = interrupted(run, share * whole)
        returned = max(returned, time.perf_counter() - due)
        for thread in threading.enumerate():
            if thread.name.startswith("fastpva"):
                thread.join()
        idle = max(idle, time.perf_counter() - due)
    report("Ctrl-C in cross_validate, 3000 x 1000, q=600: returns", returned, "s", ("<=", 1))
    report("Ctrl-C in cross_validate, 3000 x 1000, q=600: all threads end", idle, "s", ("<=", 1))


def test_reproduce(report, tmp_path):
    run = python(
        "-m", "fastpva", "reproduce", "--threads", str(workloads.THREADS), "-o", str(tmp_path)
    )
    report("fastpva reproduce, 1000 replicates", best_time(run, 1) / 60, "minutes", ("<=", 10))
