"""Jobs whose cost their work should explain."""

import numpy as np
import pandas as pd
import pytest

import fastpva

from . import workloads
from .conftest import best_time, gram_time
from .tables import mice

GENOTYPES = {"simulated genotypes": lambda: workloads.genotypes(1814, 10_346), "mice": mice}


@pytest.mark.parametrize("table", GENOTYPES)
def test_pearson_of_genotypes(timed, report, table):
    data = GENOTYPES[table]().astype(np.float32)
    theirs = best_time(lambda: np.corrcoef(data.T, dtype=np.float32))
    ours = timed(lambda: fastpva.correlation(data, "pearson", dtype=np.float32))
    label = f"Pearson, 1,814 x 10,346, {table}, float32: NumPy"
    report(label, theirs / ours, "x faster", (">=", 2))


def test_a_covariate_of_many_levels_beside_gaps(timed, report):
    data = workloads.ordinal(5000, 300)
    gappy = workloads.with_gaps(data, 0.02)
    sites = pd.Series(np.random.default_rng(0).integers(1000, size=5000), dtype="category")
    base = best_time(lambda: fastpva.select(data, 10, covariates=sites), 2)
    seconds = timed(lambda: fastpva.select(gappy, 10, covariates=sites), 2)
    report("select, a covariate of 1,000 levels, 2% gaps", seconds / base, "x no gaps", ("<=", 3))


def test_very_sparse_rows(timed, report):
    data = workloads.sparse_counts(20_000, 5000, 0.001)
    base = best_time(lambda: fastpva.select(data, 20))
    seconds = timed(lambda: fastpva.cross_validate(data, 20), 1)
    report("cross_validate, 20,000 x 5,000, 0.1% filled", seconds / base, "x select", ("<=", 15))


@pytest.mark.parametrize(("call", "target"), [(fastpva.select, 2.5), (fastpva.cross_validate, 10)])
def test_a_tall_table(timed, report, call, target):
    data = workloads.ordinal(50_000, 500)
    gram = gram_time(data)
    seconds = timed(lambda: call(data, 30), 7)
    report(f"{call.__name__}, 50,000 x 500, q=30", seconds / gram, "Grams", ("<=", target))
