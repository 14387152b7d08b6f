"""How near each kernel comes to what the machine can do, as BLAS shows that."""

import math
import time

import numpy as np
import pytest

import fastpva
from fastpva._data.matrix import read_matrix
from fastpva._linalg.dense import Dense
from fastpva._runtime.parallel import Runner

from . import workloads
from .conftest import best_time
from .workloads import THREADS

N, P = 1000, 3000
PAIRS = math.comb(P, 2)


@pytest.fixture
def limits():
    """Multiply-adds and bytes read, per second."""
    square, large = np.ones((2500, 2500)), np.ones((5000, 10_000))
    arithmetic = 2500**3 / best_time(lambda: square @ large[:2500, :2500], 5)
    memory = large.nbytes / best_time(lambda: large @ large[0], 60)
    time.sleep(0.3)
    return arithmetic, memory


def seconds_for(data, method):
    return best_time(lambda: fastpva.correlation(data, method, threads=THREADS, progress=False), 4)


def test_arithmetic(limits, report):
    """The counts are the least that each algorithm needs, so the shares are lower bounds."""
    report("arithmetic limit", 2e-9 * limits[0], "GFLOP/s")
    ordinal, mixed = workloads.ordinal(N, P), workloads.ordinal(N, 600)
    mixed[:, 300:] = workloads.latent_rows(N, 600)[:, 300:]
    gappy = workloads.with_gaps(workloads.continuous(N, 500))
    # 32 sums per row, then two passes of 170 operations over 160 nodes.
    polyserial = 32 * N + 2 * 170 * 160
    for label, operations, seconds in [
        ("inner products (Pearson)", N * PAIRS, seconds_for(ordinal, "pearson")),
        (
            "inner products and inversion (latent)",
            (N + 300) * PAIRS,
            seconds_for(ordinal, "latent"),
        ),
        ("polyserial", polyserial * 300**2, seconds_for(mixed, "polychoric")),
        ("re-ranking (Spearman, gaps)", 8 * N * math.comb(500, 2), seconds_for(gappy, "spearman")),
    ]:
        report(label, 100 * operations / seconds / limits[0], "% of arithmetic limit")


def test_memory(limits, report):
    report("memory limit", 1e-9 * limits[1], "GB/s")
    matrix, runner = workloads.factor_matrix(workloads.factor_loadings(7000)), Runner(THREADS)
    dense, vectors, data = Dense(matrix, 0.0), matrix[:8].copy(), workloads.ordinal(N, 20_000)
    time.sleep(0.3)
    for label, size, run in [
        ("Schur pass for eight picks", matrix.nbytes, lambda: dense.times(vectors, runner)),
        ("row norms", matrix.nbytes, lambda: dense.norms(vectors[0], runner)),
        ("symmetry check", matrix.nbytes, lambda: read_matrix(matrix, runner)),
        ("rank-one downdate", matrix.nbytes, lambda: dense.downdate(vectors[:1] * 0, runner)),
        ("ranks by counting", data.nbytes, lambda: fastpva.rank(data, threads=THREADS)),
    ]:
        report(label, 100 * size / best_time(run, 5) / limits[1], "% of memory limit")
