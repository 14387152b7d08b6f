"""Searches on a given matrix."""

import functools
import time

import numpy as np

import fastpva
from tests.helpers import dataset
from tests.naive import greedy_by_downdating

from . import workloads
from .conftest import best_time, peak_bytes
from .workloads import THREADS


def test_greedy(timed, report):
    matrix = np.corrcoef(workloads.latent_rows(1000, 5000).T)

    def run():
        return fastpva.select_matrix(matrix, 100, assume_psd=True, threads=THREADS, progress=False)

    start = time.perf_counter()
    picks, _ = greedy_by_downdating(matrix, 100)
    peer = time.perf_counter() - start
    assert run().indices.tolist() == picks
    label = "select_matrix, p=5000, q=100"
    report(label, peer / timed(run), "x NumPy greedy", (">=", 20))
    report(label, peak_bytes(run) / matrix.nbytes, "extra matrices", ("<=", 1))


def test_exact(report):
    matrix = fastpva.correlation(dataset("psych", "bfi").iloc[:, :25]).matrix

    def run(q, criterion):
        result = fastpva.select_matrix(
            matrix, q, search="exact", criterion=criterion, progress=False
        )
        assert result.proved_optimal

    for criterion in "trace", "determinant", "frobenius":
        run(3, criterion)
        worst = max(best_time(functools.partial(run, q, criterion), 1) for q in range(1, 26))
        report(f"exact, bfi's 25 items, slowest q, {criterion}", worst, "s", ("<=", 5))


def test_swap(timed, report):
    matrix = np.corrcoef(workloads.latent_rows(1000, 2000).T)

    def run(search):
        options = {"assume_psd": True, "restarts": 0, "threads": THREADS, "progress": False}
        return fastpva.select_matrix(matrix, 50, search=search, **options)

    assert run("swap").explained[-1] > run("greedy").explained[-1]
    time.sleep(0.3)
    greedy = best_time(lambda: run("greedy"), 9)
    report(
        "swap to a local optimum, p=2000, q=50",
        timed(lambda: run("swap")) / greedy,
        "x greedy's time",
        ("<=", 20),
    )


def test_bootstrap(timed, report):
    items = dataset("psych", "bfi").iloc[:, :25]
    seconds = timed(lambda: fastpva.stability(items, 10, threads=THREADS, progress=False), 3)
    report("200 bootstrap samples of bfi", seconds, "s", ("<=", 2))
