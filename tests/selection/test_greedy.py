"""Greedy selection, its stopping rules, and scoring."""

import dataclasses
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastpva

from .. import naive
from ..helpers import assert_close, factor_data, mixed_data, random_covariance, seeds

pytestmark = pytest.mark.kernels


@given(seeds, st.integers(1, 20))
def test_equals_the_naive_search(seed, p):
    matrix = random_covariance(seed, p)
    selection = fastpva.select_matrix(matrix)
    picks = naive.greedy(matrix, p)
    assert selection.indices.tolist() == picks
    assert_close(
        selection.explained, [naive.share(matrix, picks[: k + 1]) for k in range(p)], 1e-10
    )
    assert selection.stopped == "all"


@given(seeds)
def test_include_and_exclude(seed):
    matrix = random_covariance(seed, 12)
    order = np.random.default_rng(seed).permutation(12).tolist()
    selection = fastpva.select_matrix(matrix, 6, include=order[:2], exclude=order[2:5])
    picks = naive.greedy(matrix, 6, order[:2], order[2:5])
    assert selection.indices.tolist() == picks
    left = naive.conditional_covariance(matrix, picks).diagonal()
    assert_close(selection.residual_variance, left, 1e-10)
    assert_close(fastpva.explained(matrix, picks), naive.share(matrix, picks), 1e-12)


@given(seeds)
def test_column_order(seed):
    matrix, order = random_covariance(seed, 30), np.random.default_rng(seed).permutation(30)
    shuffled = fastpva.select_matrix(matrix[np.ix_(order, order)], 12)
    assert order[shuffled.indices].tolist() == fastpva.select_matrix(matrix, 12).indices.tolist()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_many_picks_from_a_large_matrix(dtype):
    matrix = np.corrcoef(factor_data(np.random.default_rng(0), 900, 500, 12).T).astype(dtype)
    q = 300 if dtype == np.float64 else 40
    picks, left = naive.greedy_by_downdating(matrix.astype(float), q)
    selection = fastpva.select_matrix(matrix, q)
    assert selection.indices.tolist() == picks
    assert_close(selection.residual_variance, left, 1e-6 if dtype == np.float32 else 1e-11)


@given(seeds, st.integers(1, 25), st.booleans())
def test_stops_at_the_rank(seed, rank, assume_psd):
    selection = fastpva.select_matrix(random_covariance(seed, 40, rank), 30, assume_psd=assume_psd)
    assert (len(selection.indices), selection.stopped, selection.repair) == (rank, "rank", None)
    assert 1 - 1e-9 < selection.explained[-1] <= 1
    assert (selection.residual_variance >= 0).all()


@given(seeds)
def test_accurate_when_the_spectrum_spans_ten_decades(seed):
    rotation = np.linalg.qr(np.random.default_rng(seed).standard_normal((60, 60)))[0]
    factor = rotation * np.logspace(0, -5, 60)
    matrix = factor @ factor.T
    picks, left = naive.greedy_by_downdating(matrix.astype(np.longdouble), 50)
    selection = fastpva.select_matrix(matrix, 50)
    assert selection.indices.tolist() == picks
    np.testing.assert_allclose(selection.residual_variance.sum(), float(left.sum()), rtol=1e-5)


def test_ties_go_to_the_lowest_index():
    assert fastpva.select_matrix(0.7 * np.eye(40) + 0.3, 30).indices.tolist() == list(range(30))


def test_target():
    matrix = random_covariance(0, 15)
    shares = fastpva.select_matrix(matrix).explained
    for target, size in (shares[3], 4), (shares[3] + 1e-6, 5), (1, 15):
        selection = fastpva.select_matrix(matrix, target=target)
        assert (len(selection.names), selection.stopped) == (size, "target")
    with pytest.warns(fastpva.FastPVAWarning, match="not reached"):
        assert len(fastpva.select_matrix(matrix, 2, target=0.99).names) == 2
    assert len(fastpva.select_matrix(matrix, target=0.01, include=[3, 4, 5]).names) == 3


def test_a_redundant_include_is_kept_and_adds_nothing():
    data = mixed_data(0)[:, [0, 0, 1, 2]]
    selection = fastpva.select(data, 3, method="pearson", include=[0, 1])
    assert selection.indices[:2].tolist() == [0, 1]
    assert selection.explained[0] == selection.explained[1] < selection.explained[2]


def test_the_matrix_is_untouched_and_not_copied():
    matrix = np.corrcoef(factor_data(np.random.default_rng(0), 200, 1500, 5).T)
    before = matrix.copy()
    fastpva.select_matrix(matrix, 199, assume_psd=True)
    np.testing.assert_array_equal(matrix, before)
    tracemalloc.start()
    fastpva.select_matrix(matrix, 20, assume_psd=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 2


@pytest.mark.parametrize("writeable", [True, False])
def test_overwrite_gives_the_same_picks(writeable):
    matrix = random_covariance(0, 300)
    expected = fastpva.select_matrix(matrix, 290).names
    matrix.flags.writeable = writeable
    assert fastpva.select_matrix(matrix, 290, overwrite=True).names == expected


def test_relative_efficiency():
    matrix = random_covariance(1, 8)
    expected = (1 - naive.share(matrix, [4, 5])) / (1 - naive.share(matrix, [0, 1, 2]))
    assert_close(fastpva.relative_efficiency(matrix, [0, 1, 2], [4, 5]), expected, 1e-12)
    assert fastpva.relative_efficiency(matrix, range(8), range(8)) == 1
    assert fastpva.relative_efficiency(matrix, range(8), [0]) == np.inf
    assert fastpva.explained(matrix, []) == 0
    selection = fastpva.select_matrix(matrix, 3)
    assert_close(fastpva.explained(matrix, selection), selection.explained[-1], 1e-12)


def test_a_correlation_stands_in_for_data():
    data = mixed_data(2, 20, 15, gaps=0.4)
    result = fastpva.correlation(data)
    before = result.matrix.copy()
    np.testing.assert_array_equal(
        fastpva.select(result, 4).explained, fastpva.select(data, 4, method="latent").explained
    )
    np.testing.assert_array_equal(result.matrix, before)


def test_results_are_frozen_and_print():
    selection = fastpva.select({"a\x1b[2J": [1, 2, 3, 5], "b": [1, 3, 2, 4]}, 1, method="spearman")
    with pytest.raises(dataclasses.FrozenInstanceError):
        selection.names = []
    with pytest.raises(TypeError):
        iter(selection)
    assert "a\\x1b[2J" in str(selection)
    assert "82.0%" in str(selection)


@pytest.mark.parametrize("seed", range(6))
def test_of_two_walks_that_explain_everything_the_cheaper_is_kept(seed):
    data = np.random.default_rng(seed).normal(size=(12, 60))
    costs = np.r_[np.full(30, 1e-6), np.ones(30)]
    found = fastpva.select(data, method="covariance", costs=costs, budget=50)
    assert (found.stopped, len(found.indices)) == ("rank", 11)
    assert found.indices.max() < 30
