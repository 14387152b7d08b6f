"""The factor model for gaps, against the normal distribution's own formulas."""

import numpy as np
import pytest

from fastpva._data.weights import Weights
from fastpva._gaps import completion, factors
from fastpva._gaps.draws import draw_gaps
from fastpva._gaps.factors import fit_factors
from fastpva._runtime.parallel import Runner

from .. import naive_gaps
from ..helpers import assert_close, factor_data


def gappy(seed, n, p, gaps, rank=3):
    rng = np.random.default_rng(seed)
    rows = (factor_data(rng, n, p, rank) + rng.normal(size=p)) * rng.uniform(0.5, 5, p)
    # Uneven, so that some columns list their gaps and others their values.
    return np.where(rng.random((n, p)) < gaps * rng.uniform(0.3, 1.1, p), np.nan, rows), rows


def fitted(rows, sampling=None, counts=None, threads=2):
    ones = np.ones(len(rows))
    weights = Weights.of(ones if sampling is None else sampling, ones if counts is None else counts)
    return fit_factors(rows.T.copy(), weights, Runner(threads)), weights


def implied(model):
    loadings = model.loadings.values
    return loadings[:, 0], loadings[:, 1:] @ loadings[:, 1:].T + np.diag(model.loadings.uniques)


@pytest.mark.kernels
@pytest.mark.parametrize(("n", "p", "gaps"), [(300, 9, 0.3), (170, 70, 0.8), (40, 3, 0.2)])
def test_expected_products_are_those_of_the_conditional_normal(n, p, gaps):
    rows = gappy(0, n, p, gaps)[0]
    model, weights = fitted(rows, np.random.default_rng(1).uniform(0.2, 2, n))
    means, second = naive_gaps.expected_moments(rows, *implied(model), weights.shares)
    columns = completion.Completed.of(rows.T, model.loadings, model.rows)
    assert_close(columns.filled @ weights.shares, means, 1e-8)
    assert_close(completion.expected_gram(columns, model.rows, weights.shares), second, 1e-8)
    assert_close(completion.expected_squares(columns, model.rows), second.diagonal(), 1e-8)
    amounts = np.random.default_rng(2).integers(-1, 2, (3, p)).astype(float)
    sums = amounts @ columns.filled
    added = completion.uncertainty_of_sums(columns, model.rows, amounts, weights.shares)
    assert_close(sums * weights.shares @ sums.T + added, amounts @ second @ amounts.T, 1e-7)


@pytest.mark.parametrize("factors", [0, 2, 7])
@pytest.mark.parametrize(("n", "p", "gaps"), [(2000, 60, 0.6), (80, 600, 0.2)])
def test_it_finds_every_factor_and_none_in_noise(n, p, gaps, factors):
    found = fitted(gappy(3, n, p, gaps, factors)[0])[0].rows.size - 1
    assert found >= factors if factors else found == 0


def test_it_recovers_the_covariance_from_a_fifth_of_the_cells():
    rows, complete = gappy(4, 6000, 40, 0.85)
    covariance = implied(fitted(rows)[0])[1]
    deviations = complete.std(axis=0)
    errors = (covariance - np.cov(complete.T)) / np.outer(deviations, deviations)
    assert np.sqrt((errors**2).mean()) < 0.025


def test_counts_order_units_and_threads_change_nothing():
    rows = gappy(5, 400, 30, 0.5)[0]
    counts = np.random.default_rng(6).integers(1, 4, 400)
    expected = implied(fitted(rows, counts=counts.astype(float))[0])[1]
    repeated = np.random.default_rng(7).permutation(rows.repeat(counts, axis=0))
    assert_close(implied(fitted(repeated * 1e3 + 5)[0])[1] / 1e6, expected, 1e-7)
    np.testing.assert_array_equal(*(implied(fitted(repeated, threads=k)[0])[1] for k in (1, 3)))


@pytest.mark.kernels
def test_drawn_gaps_give_the_complete_covariance():
    rows, complete = gappy(8, 8000, 12, 0.7)
    drawn = rows.T.copy()
    draw_gaps(drawn, Weights.of(*np.ones((2, 8000))), 0, Runner(2))
    np.testing.assert_array_equal(drawn.T[rows == rows], rows[rows == rows])
    assert_close(np.corrcoef(drawn), np.corrcoef(complete.T), 0.06)
    assert_close(drawn.std(axis=1) / complete.std(axis=0), 1, 0.04)


def test_copies_constants_and_empty_rows_and_columns_do_no_harm():
    rows, complete = gappy(9, 300, 8, 0.3)
    rows[:, 0] = np.where(np.arange(300) % 2, complete[:, 1], np.nan)
    rows[:, 1], rows[:, 2], rows[:, 3], rows[:5] = complete[:, 1], 7.0, np.nan, np.nan
    model = fitted(rows)[0]
    filled = completion.Completed.of(rows.T, model.loadings, model.rows).filled
    assert np.isfinite(filled).all() and (filled[2] == 7).all()
    assert np.corrcoef(filled[0, 5:], complete[5:, 1])[0, 1] > 0.99


def test_sweeps_on_a_sample_end_where_those_on_all_the_rows_do(monkeypatch):
    rows, whole = gappy(0, 20_000, 12, 0.4)
    # A rare event, which the sample is likely to miss.
    rows[:, 0] = whole[:, 0] = np.arange(20_000) < 2
    deviations = whole.std(axis=0)
    on_all = implied(fitted(rows)[0])
    monkeypatch.setattr(factors, "_ENOUGH_VALUES", 1500)
    means, covariance = implied(fitted(rows)[0])
    assert_close((means - on_all[0]) / deviations, 0, 0.005)
    assert 0 < np.abs((covariance - on_all[1]) / np.outer(deviations, deviations)).max() < 0.02
    assert_close((covariance - np.cov(whole.T)) / np.outer(deviations, deviations), 0, 0.04)
