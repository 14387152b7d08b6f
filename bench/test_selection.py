"""Searches on a given matrix."""

import time
import tracemalloc

import numpy as np

import fastpva
from tests.naive import greedy_by_downdating

from . import workloads
from .workloads import THREADS


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_greedy(timed, report):
    matrix = np.corrcoef(workloads.latent_rows(1000, 5000).T)

    def run():
        return fastpva.select_matrix(matrix, 100, assume_psd=True, threads=THREADS, progress=False)

    start = time.perf_counter()
    picks, _ = greedy_by_downdating(matrix, 100)
    peer = time.perf_counter() - start
    assert run().indices.tolist() == picks
    label = "select_matrix, p=5000, q=100"
    report(label, peer / timed(run), "x NumPy greedy", (">=", 12))
    report(label, peak_bytes(run) / matrix.nbytes, "extra matrices", ("<=", 1))
