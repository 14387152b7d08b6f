"""Sparse data, a million variables, and many picks."""

import time

import numpy as np
import pytest
from scipy.sparse.linalg import svds

import fastpva
from tests.helpers import dataset

from . import workloads
from .conftest import best_time, gram_time, peak_bytes
from .test_scale import selecting
from .workloads import THREADS


def stored_bytes(matrix):
    return matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes


def test_sparse_counts(timed, report):
    data = workloads.sparse_counts(20_000, 5000)
    product, label = (
        best_time(lambda: data.T @ data, 2),
        "select, sparse, 20,000 x 5,000, 5%, q=100",
    )
    seconds = timed(selecting(data, 100), 3)
    report(label, seconds, "s")
    report(label, seconds / product, "x SciPy's X.T @ X", ("<=", 0.5))


def test_single_cells(report):
    data = workloads.single_cells(20_000)
    selecting(data[:2000], 20)()  # compiles
    # The machine's speed drifts, so the two take turns.
    times = {"svds": [], 50: [], 300: []}
    for _ in range(3):
        times["svds"].append(best_time(lambda: svds(data, k=50), 1))
        for q in 50, 300:
            time.sleep(0.3)
            times[q].append(best_time(selecting(data, q), 1))
    for q, target in (50, 0.5), (300, 1.5):
        label = f"select, single cells, {data.nnz / 1e6:.0f} million counts, q={q}"
        report(label, min(times[q]), "s")
        report(label, min(times[q]) / min(times["svds"]), "x svds, k=50", ("<=", target))
        for each in data, data.astype(np.float32):
            peak = 1 + peak_bytes(selecting(each, q)) / stored_bytes(each)
            report(f"{label}, {each.dtype}", peak, "x the data, at peak", ("<=", 4))


def test_saving_a_gene_panel(report, tmp_path):
    data, path = workloads.single_cells(2170), tmp_path / "panel.json"
    fastpva.select(data[:200], 5).save(path)  # compiles
    selections = [selecting(data, 50)() for _ in range(3)]
    seconds = best_time(lambda: selections.pop().save(path))
    label = f"fit and save the model of 50 picks from {data.shape[1]:,} genes"
    report(label, seconds, "s", ("<=", 2))
    report(label, path.stat().st_size / 1e6, "MB", ("<=", 15))


@pytest.mark.parametrize("method", ["predictive", "covariance"])
def test_a_thousand_markers(timed, report, method):
    data = workloads.genotypes(1814, 10_346)
    product, seconds = gram_time(data.T), timed(selecting(data, 1000, method=method), 3)
    label = f"select, genotypes, 1,814 x 10,346, q=1000, {method}"
    report(label, seconds, "s")
    report(label, seconds / product, "x X @ X.T", ("<=", 15))


def test_progress_starts_at_once(report):
    data, moments = workloads.single_cells(20_000), []
    selecting(data[:2000], 20)()
    start = time.perf_counter()
    fastpva.select(
        data, 50, threads=THREADS, progress=lambda *_: moments.append(time.perf_counter())
    )
    silences = np.diff([start, *moments, time.perf_counter()])
    report("select, single cells, q=50: longest silence", silences.max(), "s", ("<=", 1))


def test_sparse_memory(report):
    data = workloads.sparse_counts(200_000, 5000)
    peak, label = (
        stored_bytes(data) + peak_bytes(selecting(data, 100)),
        "select, sparse, 200,000 x 5,000",
    )
    report(
        label,
        peak / 1e9,
        "GB, data included",
        ("<=", round((3 * stored_bytes(data) + 16 * 5000**2) / 1e9, 2)),
    )


def test_a_million_variables(timed, report):
    smaller = timed(selecting(workloads.ordinal(500, 100_000), 50), 3)
    data, label = (
        workloads.ordinal_bytes(500, 1_000_000),
        "select, n=500, p=1,000,000 in int8, q=50",
    )
    selecting(data[:, :10_000], 3)()  # compiles
    times = [best_time(selecting(data, 50), 1) for _ in range(3)]
    report(label, min(times), "s")
    # A virtual machine may be slow to hand out memory that the process has not had before.
    for runs, seconds in ("first run", times[0]), ("best of three", min(times)):
        report(f"{label}, {runs}", seconds / smaller, "x p=100,000", ("<=", 11))
    report(
        label, (data.nbytes + peak_bytes(selecting(data, 50))) / 1e9, "GB, data included", ("<=", 2)
    )


@pytest.mark.parametrize("method", ["predictive", "latent"])
def test_cross_validating_hundreds_of_picks(report, method):
    data = workloads.ordinal(3000, 1000)

    def per_pick(q):
        options = {"method": method, "threads": THREADS, "progress": False}
        return best_time(lambda: fastpva.cross_validate(data, q, **options), 2) / q

    ordinary = per_pick(60)
    label = f"cross_validate, 3000 x 1000, q=600, {method}"
    report(label, per_pick(600) / ordinary, "x q=60, per pick", ("<=", 3))


def test_keeping_a_diagnosis(report):
    table = dataset("modeldata", "ad_data")
    numbers, labels = table.select_dtypes("number"), table["Class"]
    cases = {
        "not given": (labels, 0, None),
        "as the outcome": (labels, 1, (">=", 0.35)),
        "shuffled": (np.random.default_rng(0).permutation(labels), 1, ("<=", 0.02)),
    }
    for label, (outcomes, weight, target) in cases.items():
        found = fastpva.cross_validate(numbers, 8, outcomes=outcomes, outcome_weight=weight)
        report(f"ad_data, q=8, Class {label}", found.outcome_held_out[-1], "of it held out", target)
