"""Changes one thing at a time about an ordinary selection, to find costs that nothing explains.

Each line gives a case's cost over the ordinary case's, divided by the growth that the algorithm
explains. Costs are processor time on one thread, so that other work on the machine matters little.
"""

import functools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import special
from threadpoolctl import threadpool_limits

import fastpva

from . import workloads

N, P, Q = 2000, 300, 10
METHODS = [
    "predictive",
    "covariance",
    "pearson",
    "spearman",
    "copula",
    "latent",
    "polychoric",
    "additive",
]
# Their matrices may be indefinite, and the repair is an eigendecomposition.
REPAIRED = ("latent", "polychoric")
MOST_UNEXPLAINED = 3


@dataclass(frozen=True)
class Case:
    make: Callable[[], np.ndarray]
    # The growth of the fastest-growing term of the cost: for all methods, and for some.
    growth: float = 1
    growth_of: dict[str, float] = field(default_factory=dict)
    q: int = Q
    weights: np.ndarray | None = None


def ordinal(n=N, p=P, levels=5):
    return workloads.ordinal(n, p, levels)


def events(share):
    return (workloads.latent_rows(N, P) > special.ndtri(1 - share)).astype(float)


def in_booklets(data):
    """Each row has one third of the columns, so that most pairs share no row."""
    return np.where(np.arange(N)[:, None] % 3 == np.arange(P) % 3, data, np.nan)


def cells(levels):
    """Polychoric solves a table for each pair, and additive has a column for each level."""
    return {"polychoric": (levels / 5) ** 2, "additive": (min(levels, 12) - 1) ** 2 / 16}


# Sorting a column takes log n steps for each value where counting takes about three.
SORTING = math.log2(N) / 3
# With gaps, Spearman ranks each pair's shared rows: one row at a time, where a product takes eight.
GAPS = {"spearman": 8}
# Each gap is also taken out of each pair's sums. Where most values are gaps, that makes six sums
# over the rows in place of one, and three passes for Spearman.
MANY_GAPS = {**dict.fromkeys(["pearson", "copula", "latent"], 6), "spearman": 3 * 8}

CASES = {
    "n / 10": Case(lambda: ordinal(n=N // 10)),
    "n x 10": Case(lambda: ordinal(n=10 * N), 10),
    "n x 100, p / 10": Case(lambda: ordinal(100 * N, P // 10), 10),
    "n x 100, p / 10, 5% gaps": Case(lambda: workloads.with_gaps(ordinal(100 * N, P // 10)), 10),
    "p x 4": Case(lambda: ordinal(p=4 * P), 16, dict.fromkeys(REPAIRED, 64)),
    "p x 4, n / 10": Case(lambda: ordinal(N // 10, 4 * P), 16, dict.fromkeys(REPAIRED, 64)),
    "q x 4": Case(ordinal, 4, q=4 * Q),
    "q x 20": Case(ordinal, 20, q=20 * Q),
    "2 levels": Case(lambda: ordinal(levels=2)),
    "11 levels": Case(lambda: ordinal(levels=11), 1, cells(11)),
    "40 levels": Case(lambda: ordinal(levels=40), 1, {"additive": cells(40)["additive"]}),
    "continuous": Case(lambda: workloads.continuous(N, P), SORTING),
    # A polyserial pair has 32 nodes in each level, where a table has 5 cells.
    "mixed": Case(lambda: workloads.mixed(N, P), SORTING, {"polychoric": 32 / 5}),
    "5% events": Case(lambda: events(0.05)),
    "0.2% events": Case(lambda: events(0.002)),
    "0.2% events, a blank row": Case(lambda: workloads.with_blank_row(events(0.002)), 1, GAPS),
    "0.2% events, 5% gaps": Case(lambda: workloads.with_gaps(events(0.002)), 1, GAPS),
    "0.2% events, 50% gaps": Case(lambda: workloads.with_gaps(events(0.002), 0.5), 1, MANY_GAPS),
    "a blank row": Case(lambda: workloads.with_blank_row(ordinal()), 1, GAPS),
    "5% gaps": Case(lambda: workloads.with_gaps(ordinal()), 1, GAPS),
    "50% gaps": Case(lambda: workloads.with_gaps(ordinal(), 0.5), 1, MANY_GAPS),
    "95% gaps": Case(lambda: workloads.with_gaps(ordinal(), 0.95), 1, MANY_GAPS),
    "booklets": Case(lambda: in_booklets(ordinal()), 1, MANY_GAPS),
    "continuous, 5% gaps": Case(
        lambda: workloads.with_gaps(workloads.continuous(N, P)), SORTING, {"spearman": 3 * 8}
    ),
    "weights": Case(ordinal, weights=np.linspace(1, 3, N)),
    "weights from 1 to 1e6": Case(ordinal, weights=np.geomspace(1, 1e6, N)),
    **{
        f"rho = {rho}": Case(
            lambda rho=rho: workloads.discretise(workloads.equally_correlated(N, P, rho))
        )
        for rho in (0, 0.9, 0.98, 0.999)
    },
    "rho = 0.98, 5% gaps": Case(
        lambda: workloads.with_gaps(workloads.discretise(workloads.equally_correlated(N, P, 0.98))),
        1,
        # Latent counts each pair's table afresh, one row at a time.
        {**GAPS, "latent": 8},
    ),
    **{
        f"rho = {rho}, continuous": Case(
            functools.partial(workloads.equally_correlated, N, P, rho), SORTING
        )
        for rho in (0.98, 0.999)
    },
}


def cost(case, method):
    """The best of five runs, or of at least two where they take over a second."""
    # The data are made on one thread too, because idle BLAS threads spin and would be counted.
    with threadpool_limits(1):
        data, times = case.make(), []
        while len(times) < 2 or (len(times) < 5 and sum(times) < 1):
            start = time.process_time()
            fastpva.select(
                data, case.q, method=method, weights=case.weights, threads=1, progress=False
            )
            times.append(time.process_time() - start)
    return min(times)


@pytest.mark.parametrize("method", METHODS)
def test_sweep(report, method):
    ordinary = cost(Case(ordinal), method)
    report(f"sweep, {method}: n={N}, p={P}, q={Q}, 5 levels", 1e3 * ordinary, "ms")
    for name, case in CASES.items():
        ratio, growth = cost(case, method) / ordinary, case.growth_of.get(method, case.growth)
        label = f"  {name}: {ratio:.3g} times, {growth:.3g} explained"
        report(label, ratio / growth, "x explained", ("<=", MOST_UNEXPLAINED))
