"""How often each method's test rejects at the 5% level, under its null and away from it."""

import warnings
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from scipy import special, stats
from threadpoolctl import threadpool_limits

import fastpva
from fastpva import multivariate as mv

from .workloads import THREADS

TABLES = 400
TABLES_FOR_POWER = 100
ROWS = 150
COLUMNS = 6
GROUP_SIZE = 5
KINDS = ("normal", "lognormal", "count", "five-level", "gaps", "weights", "clustered")
MARGINS = {
    "lognormal": np.exp,
    "count": lambda z: stats.poisson.ppf(special.ndtr(z), 1.5),
    "five-level": lambda z: np.digitize(z, [-0.6, 0.2, 0.8, 1.5]).astype(float),
}


def diagonal_model(covariance):
    return np.diag(covariance.diagonal())


def as_levels(x):
    return np.where(np.isnan(x), np.nan, np.digitize(x, [0.5, 1.5]))


def classes(x):
    return np.nan_to_num(as_levels(x[:, 3]))


def of_selection(x, **rows):
    return mv.selection_diagnostics(fastpva.select(x, 1, include=[2], **rows), 1)


FITS = {
    "pca": lambda x, **rows: mv.pca(x, 1, **rows),
    "pca, scale=False": lambda x, **rows: mv.pca(x, 1, scale=False, **rows),
    "exchangeable_pca": lambda x, **rows: mv.exchangeable_pca(x, 2, **rows),
    "cca": lambda x, **rows: mv.cca(x[:, :3], x[:, 3:], 1, **rows),
    "penalised_cca": lambda x, **rows: mv.penalised_cca(x[:, :3], x[:, 3:], 1, penalty=1, **rows),
    "generalised_cca": lambda x, **rows: mv.generalised_cca(np.hsplit(x, 3), 1, **rows),
    "chain_cca": lambda x, **rows: mv.chain_cca(*np.hsplit(x, 3), 1, **rows),
    "equal_covariance_cca": lambda x, **rows: mv.equal_covariance_cca(*np.hsplit(x, 2), 2, **rows),
    "lda": lambda x, **rows: mv.lda(x[:, :3], classes(x), 1, **rows),
    "penalised_lda": lambda x, **rows: mv.penalised_lda(x[:, :3], classes(x), 1, penalty=1, **rows),
    "mca": lambda x, **rows: mv.mca(as_levels(x), 1, **rows),
    "functional_pca": lambda x, **rows: mv.functional_pca(x, 1, **rows),
    "ace": lambda x, **rows: mv.ace(x[:, :3], x[:, 3], knots=3, **rows),
    "additive_pca": lambda x, **rows: mv.additive_pca(x[:, :4], 1, knots=3, **rows),
    "transformational_pca": lambda x, **rows: mv.transformational_pca(x[:, :4], 1, knots=3, **rows),
    "model_diagnostics": lambda x, **rows: mv.model_diagnostics(x, diagonal_model, 2, **rows),
    "selection_diagnostics": of_selection,
}
# Under these nulls, columns may share something: all of them, or those of one block.
SHARING = {
    "exchangeable_pca": [range(6)],
    "cca": [range(3), range(3, 6)],
    "penalised_cca": [range(3), range(3, 6)],
    "equal_covariance_cca": [range(3), range(3, 6)],
    "lda": [range(3)],
    "penalised_lda": [range(3)],
    "ace": [range(3)],
}


def table(method, kind, departs, rng):
    """The departure is a factor that the first, second and fourth columns share."""

    def normal(width):
        own = rng.standard_normal((ROWS, width))
        of_group = rng.standard_normal((ROWS // GROUP_SIZE, width)).repeat(GROUP_SIZE, axis=0)
        return (own + of_group) / np.sqrt(2) if kind == "clustered" else own

    z = normal(COLUMNS)
    for columns in SHARING.get(method, []):
        z[:, columns] = 0.8 * z[:, columns] + 0.6 * normal(1)
    if departs:
        z[:, [0, 1, 3]] = (z[:, [0, 1, 3]] + normal(1)) / np.sqrt(2)
    x = MARGINS.get(kind, np.asarray)(z)
    if kind == "gaps":
        x[rng.random(x.shape) < 0.3] = np.nan
    rows = {
        "weights": {"weights": rng.lognormal(0, 0.8, ROWS)},
        "clustered": {"groups": np.arange(ROWS) // GROUP_SIZE},
    }
    return x, rows.get(kind, {})


def rejects(result, seed):
    """At 5%, no draw of 19 may be as extreme, or of 39 at either end. So a few often settle it."""
    if not result.eigenvalues.size:
        return False
    ends = 2 if result.end == "both" else 1
    for draws in (ends, 5 * ends, 20 * ends - 1):
        if result.null_band(draws, seed=seed).p_value > ends / (draws + 1):
            return False
    return True


def rate(method, kind, departs):
    rng = np.random.default_rng(zlib.crc32(f"{method} {kind} {departs}".encode()))
    count = TABLES_FOR_POWER if departs else TABLES
    found = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for seed in range(count):
            x, rows = table(method, kind, departs, rng)
            found.append(rejects(FITS[method](x, **rows), seed))
    return 100 * np.mean(found)


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(THREADS, get_context("spawn")) as executor:
        yield executor


@pytest.mark.parametrize("method", FITS)
def test_rejection_rates(pool, show, method):
    sizes = pool.map(partial(rate, method, departs=False), KINDS)
    powers = pool.map(partial(rate, method, departs=True), KINDS)
    sizes, powers = list(sizes), list(powers)
    cells = " ".join(f"{a:5.2f} ({b:3.0f})" for a, b in zip(sizes, powers, strict=True))
    verdict = "met" if min(sizes) >= 2 and max(sizes) <= 9 else "MISSED"
    if method == next(iter(FITS)):
        show(f"{'% rejected (power)':<22}" + " ".join(f"{kind:>11}" for kind in KINDS))
    show(f"{method:<22}{cells} {verdict}: 2 to 9")
    assert np.mean(powers) > np.mean(sizes)
