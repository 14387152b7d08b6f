"""How often intervals hold the truth, and what standard errors and covariances cost."""

import itertools
import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

import fastpva

from . import workloads
from .conftest import best_time
from .r_peers import run_r

# By the number of rows.
TABLES = {200: 2000, 2000: 500}
KINDS = ("plain", "gaps", "weights")
# Three pairs that share nothing: for the latent methods, one of each kind.
PAIRS = ([0, 2, 4], [1, 3, 5])


def coverage(method, n, rho, kind):
    rng = np.random.default_rng([n, int(10 * rho), KINDS.index(kind)])
    truth = 6 / np.pi * np.arcsin(rho / 2) if method == "spearman" else rho
    held = []
    for _ in range(TABLES[n]):
        x = rng.standard_normal((n, 6))
        x[:, 1::2] = rho * x[:, ::2] + np.sqrt(1 - rho**2) * x[:, 1::2]
        if method in ("latent", "polychoric"):
            x[:, :3] = np.digitize(x[:, :3], [-0.6, 0.1, 0.7, 1.4])
        if kind == "gaps":
            x[rng.random(x.shape) < 0.2] = np.nan
        weights = rng.gamma(2, size=n) if kind == "weights" else None
        with warnings.catch_warnings(action="ignore"):
            lower, upper = fastpva.correlation(x, method, weights=weights, threads=1).interval()
        held.append(np.where(np.isnan(lower), np.nan, (lower < truth) & (truth < upper))[PAIRS])
    return 100 * np.nanmean(held)


@pytest.mark.parametrize("method", ["pearson", "spearman", "copula", "latent", "polychoric"])
def test_coverage(show, method):
    cases = list(itertools.product([method], [200, 2000], [0, 0.5, 0.9], KINDS))
    with ProcessPoolExecutor(workloads.THREADS, get_context("spawn")) as pool:
        found = np.reshape([*pool.map(coverage, *zip(*cases, strict=True))], (2, -1))
    for n, rates in zip([200, 2000], found, strict=True):
        verdict = "met" if rates.min() >= 93 and rates.max() <= 97 else "MISSED"
        figures = " ".join(f"{rate:.1f}" for rate in rates)
        show(f"{method:<11} n={n:<5} 0, 0.5, 0.9 by {', '.join(KINDS)}: {figures} {verdict}: 93-97")


@pytest.mark.parametrize(("method", "p"), [("polychoric", 2000), ("latent", 200), ("pearson", 200)])
def test_cost_of_standard_errors(timed, report, method, p):
    data = workloads.ordinal(1000, p)
    base = best_time(lambda: fastpva.correlation(data, method), 5)
    seconds = timed(lambda: fastpva.correlation(data, method, standard_errors=True), 3)
    label = f"{method}, 1000 x {p:,}, with standard errors"
    report(label, seconds / base, "x the estimate", ("<=", 5) if p == 2000 else None)
    report(label, 2e6 * seconds / (p * (p - 1)), "microseconds a pair")


def test_cost_of_the_covariance(timed, report):
    data = workloads.ordinal(1000, 100)
    other = np.full((1000, 4950), 1.5)
    base = best_time(lambda: other.T @ other, 5)
    seconds = timed(lambda: fastpva.correlation(data, "polychoric").covariance())
    report(
        "covariance of 4,950 polychoric correlations", seconds / base, "x the product", ("<=", 3)
    )


def test_the_covariance_beside_lavaan(timed, report, tmp_path):
    data = workloads.ordinal(1000, 50)
    code = """cat(system.time(lavInspect(lavCor(x, ordered = names(x), output = "fit",
        se = "none", estimator = "DWLS"), "gamma"))[["elapsed"]])"""
    [theirs] = run_r("lavaan", data, code, tmp_path)
    ours = timed(lambda: fastpva.correlation(data, "polychoric").covariance(thresholds=True))
    report("covariance for 50 items: lavaan", theirs / ours, "times faster", (">=", 50))


def examples(language):
    page = Path(__file__).parents[1] / "docs" / "backend.md"
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


def test_the_manuals_factor_model_in_lavaan(report, tmp_path, monkeypatch):
    monkeypatch.setenv("RETICULATE_PYTHON", sys.executable)
    code = f"""invisible(capture.output({{{examples("r")}}}))
        raw <- cfa(model, items, ordered = names(items), estimator = "WLSMV", std.lv = TRUE)
        figures <- function(f) c(coef(f), sqrt(diag(vcov(f))), fitMeasures(f, "chisq.scaled"))
        cat(max(abs(figures(fit) / figures(raw) - 1)))"""
    [worst] = run_r("reticulate", np.zeros((1, 1)), code, tmp_path)
    report("bfi, WLSMV from our output against the raw data", worst, "relative difference")
    assert worst < 1e-4


def test_the_manuals_python_examples():
    pytest.importorskip("semopy")
    names = {}
    exec(examples("python"), names)
    assert names["fitted"].success
