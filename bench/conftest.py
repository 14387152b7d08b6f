"""Times the package beside its peers, and prints the ratios when the run ends.

pytest-benchmark times the package. Each peer is timed in the same test, just before. Every figure
is the best of a few runs, because noise on a shared machine only ever adds time.
"""

import operator
import os
import time
import tracemalloc
import warnings

import pytest
from cpuinfo import get_cpu_info
from threadpoolctl import threadpool_limits

from .workloads import THREADS

_LINES = pytest.StashKey[list]()
_TESTS = {"<=": operator.le, ">=": operator.ge}


def best_time(function, rounds=3):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def best_times(*functions, rounds=7):
    """They take turns, so that a busy spell on the host slows them alike."""
    times = [[best_time(each, 1) for each in functions] for _ in range(rounds)]
    return [min(each) for each in zip(*times, strict=True)]


def peak_bytes(function):
    """The most that NumPy and the kernels hold at once, beyond what existed before."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def gram_time(data):
    """The time of X.T @ X in float64 on this shape, gaps aside."""
    filled = (data == data) * 1.5
    return best_time(lambda: filled.T @ filled, 7)


@pytest.fixture(autouse=True)
def _two_blas_threads():
    with threadpool_limits(THREADS), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@pytest.fixture
def timed(benchmark):
    """The best time of a function, once it is compiled and the peer's threads have gone idle."""

    def run(function, rounds=5):
        time.sleep(0.3)
        benchmark.pedantic(function, rounds=rounds, warmup_rounds=1)
        return benchmark.stats["min"]

    return run


@pytest.fixture
def show(request):
    """Record a line, to be printed when the run ends."""
    return request.config.stash.setdefault(_LINES, []).append


@pytest.fixture
def report(show):
    """Record a figure, and a target as ("<=", 16). A miss is shown, and does not fail the run."""

    def record(label, value, unit, target=None):
        verdict = ""
        if target:
            met = _TESTS[target[0]](value, target[1])
            verdict = f"{'met' if met else 'MISSED'}: {target[0]} {target[1]}"
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        line = f"{label:<66}{figure:>8} {unit:<28}{verdict}"
        show(line.rstrip())

    return record


def pytest_terminal_summary(terminalreporter, config):
    facts = get_cpu_info()
    # A virtual machine may give one brand to several generations.
    processor = "{}, family {}, model {}".format(*map(facts.get, ("brand_raw", "family", "model")))
    terminalreporter.section(f"figures: {THREADS} threads, {os.cpu_count()} cores of {processor}")
    for line in config.stash.get(_LINES, []):
        terminalreporter.line(line)
    for skipped in terminalreporter.stats.get("skipped", []):
        terminalreporter.line(f"not measured: {skipped.nodeid} ({skipped.longrepr[2]})")
