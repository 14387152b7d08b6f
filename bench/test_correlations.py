"""The estimators, against one matrix product and against other packages."""

import itertools
import math

import numpy as np
import ordinalcorr
import pandas as pd
import pytest
from scipy import special, stats

import fastpva

from . import workloads
from .conftest import best_time, gram_time
from .r_peers import lavaan, sirt
from .workloads import THREADS

N, P = 1000, 2000
PAIRS = math.comb(P, 2)


def estimating(data, method, **options):
    return lambda: fastpva.correlation(data, method, threads=THREADS, progress=False, **options)


def test_polychoric(timed, report):
    data = workloads.ordinal(N, P)
    pairs = list(itertools.combinations(data.T[:10].astype(int), 2))
    peer = best_time(lambda: [ordinalcorr.polychoric(x, y) for x, y in pairs]) / len(pairs)
    gram, seconds = gram_time(data), timed(estimating(data, "polychoric"))
    report("Gram, n=1000, p=2000", 1e3 * gram, "ms")
    report("polychoric, 5 levels", seconds / gram, "Grams", ("<=", 5))
    report("polychoric, per pair", peer / (seconds / PAIRS), "x ordinalcorr")


def test_polychoric_against_lavaan(timed, report, tmp_path):
    data = workloads.ordinal(N, P)
    peer, expected = lavaan(data[:, :40], 40, tmp_path)
    np.testing.assert_allclose(estimating(data[:, :40], "polychoric")().matrix, expected, atol=1e-6)
    seconds = timed(estimating(data, "polychoric"))
    report("polychoric, per pair", (peer / math.comb(40, 2)) / (seconds / PAIRS), "x lavaan")


def test_polychoric_against_sirt(timed, report, tmp_path):
    data = workloads.ordinal(N, P)
    peer, expected = sirt(data[:, :40], tmp_path)
    # sirt is up to 0.013 away from the estimates on which lavaan and fastpva agree.
    np.testing.assert_allclose(estimating(data[:, :40], "polychoric")().matrix, expected, atol=0.02)
    seconds = timed(estimating(data, "polychoric"))
    report("polychoric, per pair", (peer / math.comb(40, 2)) / (seconds / PAIRS), "x sirt")


def test_polychoric_with_high_correlations(timed, report):
    data = workloads.ordinal(N, P, strong=True)
    run = estimating(data, "polychoric")
    assert np.mean(np.abs(run().matrix) > 0.8) > 0.9
    gram, seconds = gram_time(data), timed(run, 3)
    report("polychoric, most |rho| > 0.8", seconds / gram, "Grams", ("<=", 14))
    report(
        "polychoric, most |rho| > 0.8",
        1e6 * THREADS * seconds / PAIRS,
        "us per pair per core",
        ("<=", 10),
    )


def test_polyserial(timed, report, tmp_path):
    data = np.exp(0.5 * workloads.latent_rows(N, 400))
    data[:, :200] = workloads.ordinal(N, 400)[:, :200]
    # lavaan's time for the mixed pairs is what is left after its time for the other two blocks.
    few = data[:, 180:220]
    whole, expected = lavaan(few, 20, tmp_path)
    peer = whole - lavaan(few[:, :20], 20, tmp_path)[0] - lavaan(few[:, 20:], 0, tmp_path)[0]
    # lavaan's optimiser stops up to 2e-6 short of the maximum here.
    np.testing.assert_allclose(estimating(few, "polychoric")().matrix, expected, atol=1e-5)
    seconds = timed(estimating(data, "polychoric"))
    report(
        "polyserial, n=1000, per pair", (peer / 20**2) / (seconds / 200**2), "x lavaan", (">=", 150)
    )


KINDS = {"continuous": workloads.continuous, "5 levels": workloads.ordinal}


@pytest.mark.parametrize("kind", KINDS)
def test_spearman(timed, report, kind):
    data = KINDS[kind](N, P)
    gram = gram_time(data)
    report(f"Spearman, {kind}", timed(estimating(data, "spearman"), 9) / gram, "Grams", ("<=", 2.5))


@pytest.mark.parametrize("kind", KINDS)
def test_rank(timed, report, kind):
    data = KINDS[kind](N, P)
    np.testing.assert_array_equal(fastpva.rank(data), stats.rankdata(data, axis=0))
    peer = best_time(lambda: stats.rankdata(data, axis=0))
    seconds = timed(lambda: fastpva.rank(data, threads=THREADS), 9)
    report(f"rank, {kind}", peer / seconds, "x scipy rankdata", (">=", 4))


LATENT = {
    "5 levels": (workloads.ordinal, ("<=", 3.5)),
    "continuous, capped and ordinal": (workloads.mixed, ("<=", 5)),
    "5 levels, 5% missing": (lambda n, p: workloads.with_gaps(workloads.ordinal(n, p)), None),
    "most |rho| > 0.8": (lambda n, p: workloads.ordinal(n, p, strong=True), None),
}


@pytest.mark.parametrize("kind", LATENT)
def test_latent(timed, report, kind):
    make, target = LATENT[kind]
    data = make(N, 3000)
    gram = gram_time(data)
    report(f"latent, p=3000, {kind}", timed(estimating(data, "latent"), 3) / gram, "Grams", target)


def rare_events():
    return (workloads.latent_rows(8000, 300) > special.ndtri(0.998)).astype(float)


def alike(rho, cut=lambda rows: rows):
    return cut(workloads.equally_correlated(N, 600, rho))


# Each corner, and the ordinary case of the same size.
CORNERS = {
    "0.2% events, one blank row": lambda: (workloads.with_blank_row(rare_events()), rare_events()),
    "rho = 0.98 against 0.5, continuous": lambda: (alike(0.98), alike(0.5)),
    "rho = 0.98 against 0.5, 5 levels": lambda: [
        alike(rho, workloads.discretise) for rho in (0.98, 0.5)
    ],
    "n=1,000,000, p=50, 5 levels, 5% missing": lambda: (
        workloads.with_gaps(data := workloads.ordinal(10**6, 50)),
        data,
    ),
    "n=1,000,000, p=50, mixed, 5% missing": lambda: (
        workloads.with_gaps(data := workloads.mixed(10**6, 50)),
        data,
    ),
}


@pytest.mark.parametrize("corner", CORNERS)
def test_latent_corners(timed, report, corner):
    hard, ordinary = CORNERS[corner]()
    usual = best_time(estimating(ordinary, "latent"), 4)
    seconds = timed(estimating(hard, "latent"), 3)
    report(f"latent, {corner}", seconds / usual, "x the ordinary case", ("<=", 3))


@pytest.mark.parametrize("method", ["latent", "polychoric", "spearman"])
def test_block(timed, report, method):
    data = workloads.ordinal(N, 2 * P)
    whole = best_time(estimating(data, method), 2)
    seconds = timed(estimating(data[:, 200:], method, other=data[:, :200]))
    report(f"{method}, 3800 by 200 columns, a tenth of the pairs", seconds / whole, "x all pairs")


POLYCHORIC = {
    "5 levels, 5% missing": (lambda: workloads.with_gaps(workloads.ordinal(N, P)), {}, ("<=", 14)),
    "binary": (lambda: workloads.ordinal(N, P, 2), {}, None),
    "11 levels": (lambda: workloads.ordinal(N, P, 11), {}, ("<=", 14)),
    "5 levels, weighted": (
        lambda: workloads.ordinal(N, P),
        {"weights": np.linspace(1, 3, N)},
        ("<=", 14),
    ),
}


@pytest.mark.parametrize("kind", POLYCHORIC)
def test_other_polychoric_data(timed, report, kind):
    make, options, target = POLYCHORIC[kind]
    data = make()
    gram, seconds = gram_time(data), timed(estimating(data, "polychoric", **options), 3)
    report(f"polychoric, {kind}", seconds / gram, "Grams", target)


@pytest.mark.parametrize(("method", "target"), [("spearman", 30), ("pearson", 12)])
def test_gaps_against_pandas(timed, report, method, target):
    data = workloads.with_gaps(workloads.continuous(N, 400 if method == "spearman" else P))
    frame = pd.DataFrame(data)
    np.testing.assert_allclose(estimating(frame, method)().matrix, frame.corr(method), atol=1e-12)
    peer = best_time(lambda: frame.corr(method), 2)
    seconds = timed(estimating(frame, method))
    report(f"{method}, p={data.shape[1]}, 5% missing", peer / seconds, "x pandas", (">=", target))


@pytest.mark.parametrize("method", ["latent", "polychoric", "spearman"])
def test_second_thread(timed, report, method):
    data = workloads.with_gaps(workloads.ordinal(N, 3000 if method == "latent" else 1500))
    one = best_time(lambda: fastpva.correlation(data, method, threads=1, progress=False), 5)
    report(
        f"{method}, 5% missing, two threads",
        one / timed(estimating(data, method)),
        "x one",
        (">=", 1.8),
    )
