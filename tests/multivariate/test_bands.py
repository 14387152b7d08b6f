"""The size and power of the test on the extreme eigenvalue, and the plots."""

import copy

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import binom

import fastpva
from fastpva import multivariate as mv

from ..helpers import assert_close

SAMPLES = 300


def shared(x):
    return x + x[:, ::-1].sum(axis=1, keepdims=True)


# Each takes 40 rows of 6 independent normal columns, and makes them fit the method's null.
FITS = {
    "correlation": lambda x: mv.pca(np.exp(x)),
    "covariance": lambda x: mv.pca(3 * x, scale=False),
    "exchangeable": lambda x: mv.exchangeable_pca(shared(x)),
    "cca": lambda x: mv.cca(shared(x[:, :3]), np.exp(x[:, 3:])),
    "chain": lambda x: mv.chain_cca(*np.hsplit(x, 3)),
    "equal": lambda x: mv.equal_covariance_cca(shared(x[:, :3]), shared(x[:, 3:])),
    "lda": lambda x: mv.lda(x[:, :3], x[:, 3] > 0),
    "mca": lambda x: mv.mca(np.digitize(x[:, [0, 3]], [-0.5, 0.5])),
    "functional": lambda x: mv.functional_pca(3 * x),
    "model": lambda x: mv.model_diagnostics(x * np.arange(1, 7), lambda s: np.diag(s.diagonal())),
    "ace": lambda x: mv.ace(x[:, :1], x[:, 3], knots=3),
    "additive": lambda x: mv.additive_pca(x[:, [0, 3]], knots=3),
    "selection": lambda x: mv.selection_diagnostics(
        fastpva.select(x, 1, method="pearson", include=[2])
    ),
}


@pytest.mark.parametrize("name", ["correlation", "covariance", "cca", "functional"])
def test_rejects_one_null_sample_in_twenty(name):
    rng = np.random.default_rng(0)
    bands = [FITS[name](rng.normal(size=(40, 6))).null_band(19, seed=k) for k in range(SAMPLES)]
    low, high = binom.interval(0.995, SAMPLES, 0.05)
    assert low <= sum(band.p_value <= 0.05 for band in bands) <= high


def test_with_both_ends_the_smaller_tail_is_doubled():
    x = np.random.default_rng(5).normal(size=(100, 6))
    x[:, 0] /= 10
    assert mv.model_diagnostics(x, np.eye(6)).null_band(39).p_value == 2 / 40
    assert mv.model_diagnostics(x, np.eye(6), end="smallest").null_band(39).p_value == 1 / 40
    assert mv.model_diagnostics(x, np.eye(6), end="largest").null_band(39).p_value > 0.05


@pytest.mark.parametrize("name", FITS)
def test_null_samples_fall_evenly_among_the_draws(name):
    rng = np.random.default_rng(1)
    bands = [FITS[name](rng.normal(size=(40, 6))).null_band(5, seed=k) for k in range(60)]
    below = np.mean([band.draws[:, 0] < band.eigenvalues[0] for band in bands])
    assert below == pytest.approx(0.5, abs=0.13)  # three standard errors


@pytest.mark.parametrize("name", FITS)
def test_detects_a_planted_pair(name):
    x = np.random.default_rng(2).normal(size=(200, 6))
    x[:, 3] = 0.95 * x[:, 0] + 0.3 * x[:, 3]
    if name == "functional":
        x[:, 1:3] += x[:, :1]
    assert FITS[name](x).null_band(39).p_value <= 0.05


def test_a_band_is_repeatable():
    x = np.random.default_rng(3).normal(size=(40, 6))
    result = mv.generalised_cca(np.hsplit(x, 3))
    band = result.null_band(19, level=0.8)
    x[:] = 0
    assert_close(copy.deepcopy(result).null_band(19).draws, band.draws, 1e-12)
    assert_close(band.upper, np.quantile(band.draws, 0.9, axis=0), 1e-12)
    assert (result.null_band(19, seed=1).draws != band.draws).all()
    assert "80% null band by permutation" in str(band)


def test_plots_show_the_result_with_names_as_plain_text():
    x = np.random.default_rng(4).normal(size=(60, 2))
    table = pd.DataFrame({r"$\bad$": x[:, 0], "kind": [r"$\a$", "b", "c"] * 20})
    result, figure = mv.ace(table, x[:, 1], 2), Figure()
    first, *rest = figure.subplots(1, 4)
    band = result.null_band(19)
    assert mv.plot_spectrum(result, band, ax=first) is first
    assert_close(first.lines[0].get_ydata(), result.eigenvalues, 0)
    assert_close(first.patches[0].get_data().values, band.upper, 0)
    axes = mv.plot_transformations(result, axes=rest)
    assert [ax.get_xlabel() for ax in axes] == ["y0 (response)", r"$\bad$", "kind"]
    assert_close(axes[2].lines[0].get_ydata(), result.transformations(table)[:3, 1], 1e-12)
    figure.draw_without_rendering()  # would raise if a name were typeset
