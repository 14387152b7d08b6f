"""The whole default call, at size. Set SCALING_PLOT to a file name to draw how it grows."""

import os

import numpy as np
import pytest
from matplotlib.figure import Figure

import fastpva

from . import workloads
from .conftest import best_time, gram_time, peak_bytes
from .workloads import THREADS


def selecting(data, q, **options):
    return lambda: fastpva.select(data, q, threads=THREADS, progress=False, **options)


def test_five_thousand_variables(timed, report):
    data = workloads.ordinal(1000, 5000)
    gram, seconds = gram_time(data), timed(selecting(data, 100), 7)
    label = "select, n=1000, p=5000, 5 levels, q=100"
    report(label, seconds, "s")
    report(label, seconds / gram, "Grams", ("<=", 0.7))
    seconds = best_time(lambda: fastpva.cross_validate(data, 100, threads=THREADS, progress=False))
    report(f"{label}, five folds", seconds / gram, "Grams", ("<=", 15))


@pytest.mark.parametrize(("method", "target"), [("latent", 7), ("polychoric", 9)])
def test_five_thousand_variables_by_a_correlation(timed, report, method, target):
    rows, truth = workloads.with_truth("factor", 1000, 5000)
    data = workloads.discretise(rows)
    run, label = selecting(data, 100, method=method), f"select, n=1000, p=5000, q=100, {method}"
    report(label, timed(run, 2) / gram_time(data), "Grams", ("<=", target))
    efficiency = workloads.true_efficiency(truth, run().indices)
    report(label, efficiency, "true efficiency", (">=", 0.99))


WIDE = {
    "5 levels": ("predictive", workloads.ordinal, 2.5),
    "continuous": ("predictive", workloads.continuous, 8),
    "5% missing": ("predictive", lambda n, p: workloads.with_gaps(workloads.ordinal(n, p)), 8),
    "pearson": ("pearson", workloads.continuous, 8),
    "latent, 5 levels": ("latent", workloads.ordinal, 25),
    "latent, continuous": ("latent", workloads.continuous, 25),
    "latent, 5% missing": ("latent", lambda n, p: workloads.with_gaps(workloads.ordinal(n, p)), 25),
}


@pytest.mark.parametrize("kind", WIDE)
def test_a_hundred_thousand_variables(timed, report, kind):
    method, make, target = WIDE[kind]
    data = make(500, 100_000)
    run, product = selecting(data, 50, method=method, wide=True), gram_time(data.T)
    label, seconds = f"select, n=500, p=100,000, q=50, {kind}", timed(run, 3)
    report(label, seconds, "s")
    report(label, seconds / product, "x X @ X.T", ("<=", target))
    report(label, 1 + peak_bytes(run) / data.nbytes, "x the data, at peak", ("<=", 3))


@pytest.mark.parametrize("method", ["predictive", "latent", "polychoric", "pearson"])
def test_a_million_rows(timed, report, method):
    data = workloads.mixed(1_000_000, 50)
    run, label = selecting(data, 10, method=method), f"select, n=1,000,000, p=50, mixed, {method}"
    report(label, timed(run, 1), "s")
    report(label, 1 + peak_bytes(run) / data.nbytes, "x the data, at peak")


def estimating(method):
    return lambda data: lambda: fastpva.correlation(data, method, threads=THREADS, progress=False)


# What varies, its values, the other dimension, the call, and the power that the algorithm has.
GROWTH = {
    "latent matrix, p=500": ("n", (10_000, 30_000, 100_000), 500, estimating("latent"), 1),
    "polychoric matrix, p=500": ("n", (10_000, 30_000, 100_000), 500, estimating("polychoric"), 1),
    "latent matrix, n=1000": ("p", (1000, 3000, 10_000), 1000, estimating("latent"), 2),
    "polychoric matrix, n=1000": ("p", (1000, 3000, 10_000), 1000, estimating("polychoric"), 2),
    "wide select, n=500": (
        "p",
        (20_000, 60_000, 200_000),
        500,
        lambda data: selecting(data, 50),
        1,
    ),
}


def test_growth(report):
    figure = Figure(figsize=(9, 6), layout="constrained")
    grid = figure.subplots(2, 2, sharex="col")
    for label, (varied, sizes, other, call, power) in GROWTH.items():
        points = []
        for size in sizes:
            run = call(workloads.ordinal(*((size, other) if varied == "n" else (other, size))))
            points.append((best_time(run, 2), peak_bytes(run) / 1e6))
        for axes, values, unit in zip(
            grid[:, int(varied == "p")], np.transpose(points), ("time", "memory"), strict=True
        ):
            report(
                f"ten times {varied}, {label}",
                values[-1] / values[0],
                f"x {unit} (up to {10**power})",
            )
            (line,) = axes.loglog(sizes, values, "o-", label=label)
            axes.loglog(
                sizes,
                values[0] * (np.array(sizes) / sizes[0]) ** power,
                ":",
                color=line.get_color(),
            )
    for axes, name in zip(grid[1], ("Rows, n", "Variables, p"), strict=True):
        axes.set_xlabel(name)
    for axes, name in zip(grid[:, 0], ("Seconds", "Peak MB beyond the data"), strict=True):
        axes.set_ylabel(name)
    for axes in grid[0]:
        axes.legend(frameon=False, fontsize=9)
    figure.suptitle("Five-level data, two threads. Dotted: the growth that the algorithm has")
    if path := os.environ.get("SCALING_PLOT"):
        figure.savefig(path, dpi=90)
