"""The default selection, and the classical one on recorded values."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastpva

from .. import naive
from ..helpers import assert_close, dataset, factor_data, mixed_data, seeds
from ..naive_prediction import noisy_greedy, scored

pytestmark = pytest.mark.kernels


def with_rare_columns(seed, n, p, gaps):
    data, rng = mixed_data(seed, n, p, gaps), np.random.default_rng(seed)
    data[:, 1::4] = rng.random(data[:, 1::4].shape) < 0.06
    return data


@given(seeds, st.sampled_from([(60, 12), (25, 70)]), st.sampled_from([0, 0.2]), st.booleans())
def test_equals_the_definition_on_both_routes(seed, shape, gaps, wide):
    data, rng = with_rare_columns(seed, *shape, gaps), np.random.default_rng(seed)
    weights, importance = rng.lognormal(0, 0.5, shape[0]), rng.uniform(0.2, 2, shape[1])
    scores = scored(data, data, weights=weights)
    picks, shares = noisy_greedy(scores, 7, weights, importance, exclude=[0])
    found = fastpva.select(data, 7, weights=weights, importance=importance, exclude=0, wide=wide)
    assert (found.indices.tolist(), found.method, found.repair) == (picks, "predictive", None)
    assert found.route == ("wide" if wide else "matrix")
    assert_close(found.explained, shares, 1e-10)


def test_the_discount_changes_the_picks_among_rare_motifs():
    prints = dataset("modeldata", "permeability_qsar").drop(columns="permeability").to_numpy(float)
    prints = np.unique(prints, axis=1)
    scores = scored(prints, prints)
    found = fastpva.select(prints, 15).indices.tolist()
    assert found == noisy_greedy(scores, 15)[0] != noisy_greedy(scores, 15, discount=False)[0]


@given(seeds, st.booleans())
def test_counts_are_repeated_rows_and_weights_have_no_scale(seed, wide):
    data, rng = with_rare_columns(seed, 40, 15, 0.1), np.random.default_rng(seed)
    counts, weights = rng.integers(0, 4, 40), rng.integers(1, 5, 40)
    counted = fastpva.select(data, 6, counts=counts, weights=weights * 1e160, wide=wide)
    repeated = fastpva.select(data.repeat(counts, axis=0), 6, weights=weights.repeat(counts))
    assert counted.names == repeated.names
    assert_close(counted.explained, repeated.explained, 1e-10)


@pytest.mark.parametrize("wide", [True, False])
def test_makes_more_picks_than_there_are_rows(wide):
    data = factor_data(np.random.default_rng(0), 30, 80, 3, noise=0.02)
    data[:, 5], data[:, 6] = data[:, 4], -data[:, 4]
    found = fastpva.select(data, 40, wide=wide)
    picks, shares = noisy_greedy(scored(data, data), 40)
    assert (found.stopped, found.indices.tolist()) == ("q", picks)
    assert_close(found.explained, shares, 1e-10)


@pytest.mark.parametrize("options", [{}, {"search": "swap"}, {"criterion": "determinant"}])
def test_running_out_of_rows_does_not_explain_noise(options):
    data = np.random.default_rng(0).standard_normal((21, 121))
    found = fastpva.select(data[:, 1:], 40, **options)
    assert len(found.names) == 40 and (np.diff(found.explained) > 0).all()
    assert found.explained[-1] < 0.9
    assert_close(found.coverage().explained.mean(), 1 - 1.5 * (1 - found.explained[-1]), 1e-9)
    assert fastpva.select(data, 40, outcomes=[0]).outcome_explained[-1] < 0.999


def test_copies_of_rows_are_not_rows_to_spare():
    data = np.random.default_rng(0).standard_normal((20, 100))
    counted, repeated = (
        fastpva.select(data, 30, counts=[3] * 20),
        fastpva.select(data.repeat(3, 0), 30),
    )
    assert len(counted.names) == 30 and counted.names == repeated.names
    assert_close(counted.explained, repeated.explained, 1e-10)
    # Exact readings would have left nothing after 19 picks.
    assert (np.diff(counted.explained) > 0.002).all()
    assert_close(counted.explained, repeated.explained, 1e-10)


@pytest.mark.parametrize("wide", [True, False])
def test_with_rows_to_spare_a_column_that_the_picks_determine_is_not_picked(wide):
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=40)
    data = np.c_[rng.standard_normal((40, 2)).repeat(3, axis=1), classes[:, None] == [0, 1, 2]]
    found = fastpva.select(data, 8, wide=wide)
    assert (found.stopped, len(found.names), found.explained[-1]) == ("rank", 4, 1)
    assert not any("used up" in note for note in found.notes)


def test_the_route_follows_the_cost_and_answers_the_same_questions():
    data = mixed_data(0, 30, 200, gaps=0.1)
    wide, whole = fastpva.select(data, 6), fastpva.select(data, 6, wide=False)
    assert (wide.route, whole.route, fastpva.select(data[:, :40], 6).route) == (
        "wide",
        "matrix",
        "matrix",
    )
    assert (wide.names, wide.kinds) == (whole.names, whole.kinds)
    assert_close(wide.pca_bound(), whole.pca_bound(), 1e-10)
    assert_close(wide.coefficients(), whole.coefficients(), 1e-10)
    assert_close(wide.substitutes().loss, whole.substitutes().loss, 1e-10)


@pytest.mark.parametrize("criterion", ["trace", "determinant", "frobenius"])
@pytest.mark.parametrize("method", ["predictive", "covariance"])
def test_other_searches_minimise_the_criterion_on_the_scores(method, criterion):
    data = mixed_data(0, 80, 9, gaps=0.1)
    scores = np.nan_to_num(
        scored(data, data, "recorded" if method == "covariance" else "expected normal")
    )
    limits = {"include": [4], "costs": np.arange(9.0), "budget": 15}
    allowed = [s for s in itertools.combinations(range(9), 4) if naive.is_allowed(s, **limits)]
    best = min(allowed, key=lambda s: naive.loss(scores.T @ scores, s, criterion, np.ones(9)))
    options = {"method": method, "criterion": criterion, **limits}
    for search in "swap", "exact":
        found = fastpva.select(data, 4, search=search, **options)
        assert sorted(found.indices) == list(best)
        assert_close(found.explained[-1], naive.share(scores.T @ scores, best), 1e-10)
    assert naive.is_allowed(fastpva.select(data, 4, **options).indices, **limits)


@pytest.mark.parametrize("wide", [True, False])
def test_covariance_is_the_classical_greedy(wide):
    data = factor_data(np.random.default_rng(0), 50, 14) * np.arange(1, 15) + 1e6
    matrix = np.cov(data.T, ddof=0)
    found = fastpva.select(data, 6, method="covariance", wide=wide)
    assert found.indices.tolist() == naive.greedy(matrix, 6)
    assert_close(
        found.residual_variance,
        naive.conditional_covariance(matrix, found.indices).diagonal(),
        1e-7,
    )
    with pytest.raises(ValueError, match="too large or too small for a covariance: 'x0'"):
        fastpva.select(data * np.r_[1e100, np.ones(13)], 2, method="covariance", wide=wide)


class Counting(ThreadPoolExecutor):
    tasks = 0

    def submit(self, *arguments):
        self.tasks += 1
        return super().submit(*arguments)


@pytest.mark.parametrize("shape", [(300, 2500), (2500, 400)])
def test_threads_and_executors_change_no_bit(shape):
    data = mixed_data(0, *shape, gaps=0.05)
    alone = fastpva.select(data, 8, threads=1)
    with Counting(2) as pool:
        for other in fastpva.select(data, 8, threads=3), fastpva.select(data, 8, executor=pool):
            np.testing.assert_array_equal(other.residual_variance, alone.residual_variance)
    assert pool.tasks > 1


@pytest.mark.parametrize(
    ("counts", "message"), [([0.5] * 60, "whole numbers"), ([1e18] * 60, "add up to at most")]
)
def test_bad_counts(counts, message):
    with pytest.raises(ValueError, match=f"counts must .*{message}"):
        fastpva.select(mixed_data(0), 2, counts=counts)
