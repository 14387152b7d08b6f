"""The latent estimator, and the shrink rule on tables of any size."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import special

import fastpva

from .. import naive
from ..helpers import assert_close, cut, mixed_data, reference, rows_of, seeds

pytestmark = pytest.mark.kernels


def estimate(data, method="latent", **options):
    return fastpva.correlation(data, method, **options).matrix[0, 1]


def normal_pair(rng, n, rho):
    x, noise = rng.standard_normal((2, n))
    return x, rho * x + np.sqrt(1 - rho**2) * noise


def test_it_is_the_default_correlation():
    data = mixed_data(0)
    assert (
        fastpva.correlation(data).method
        == fastpva.select(fastpva.correlation(data), 2).method
        == "latent"
    )


@given(seeds, st.sampled_from([-0.995, -0.9, -0.5, 0, 0.3, 0.87, 0.97, 0.999]))
def test_coarse_columns_against_the_exact_relation(seed, rho):
    rng = np.random.default_rng(seed)
    x, y = (cut(rng, z, rng.integers(2, 9)) for z in normal_pair(rng, 2000, rho))
    result = fastpva.correlation(np.column_stack([x, y]))
    assume(not result.flagged)
    assert_close(result.matrix[0, 1], naive.latent(x, y), 1e-8)


@pytest.mark.parametrize(("rho", "tolerance"), [(0.6, 1e-9), (-0.95, 1e-6), (0.995, 5e-4)])
@pytest.mark.parametrize("kind", ["21 levels", "capped", "untied"])
def test_fine_columns_against_the_exact_relation(rho, tolerance, kind):
    x, y = normal_pair(np.random.default_rng(1), 3000 if kind == "21 levels" else 40, rho)
    if kind == "21 levels":
        x, y = np.floor(21 * special.ndtr([x, y]))
    elif kind == "capped":
        x, y = np.minimum([x, y], 0.2)
    assert_close(estimate(np.column_stack([x, y])), naive.latent(x, y), tolerance)


@given(seeds)
def test_gaps(seed):
    rng = np.random.default_rng(seed)
    data = np.column_stack([cut(rng, z, 4) for z in normal_pair(rng, 500, 0.4)])
    data[rng.random(data.shape) < 0.2] = np.nan
    assert_close(estimate(data), naive.latent(*data.T), 1e-8)


def test_a_high_correlation_with_gaps_comes_from_the_shared_rows():
    rng = np.random.default_rng(0)
    data = np.digitize(np.column_stack(normal_pair(rng, 900, 0.97)), [-0.5, 0.4, 1]).astype(float)
    data[:100, 0] = data[100:200, 1] = np.nan
    assert_close(estimate(data), naive.latent(*data[200:].T), 1e-8)


TWO_BY_TWO = [case for case in reference("polychoric_tables") if case["name"].startswith("2x2")]


@pytest.mark.parametrize("rule", ["none", "half", "shrink"])
@pytest.mark.parametrize("case", TWO_BY_TWO, ids=[case["name"] for case in TWO_BY_TWO])
def test_reference_2x2_tables(case, rule):
    expected = fastpva.polychoric_from_table(case["table"], zero_cells=rule)
    assert_close(estimate(rows_of(case["table"]), zero_cells=rule), expected, 1e-8)


@given(st.lists(st.sampled_from([0, 1, 2, 5, 40, 3000]), min_size=4, max_size=4))
def test_any_2x2_table_is_tetrachoric(counts):
    table = np.reshape(counts, (2, 2))
    assume(table.any(axis=0).all() and table.any(axis=1).all() and table.sum() > 2)
    assert_close(estimate(rows_of(table)), fastpva.polychoric_from_table(table), 1e-8)


def test_bfi_is_close_to_polychoric(bfi):
    ordinal = bfi.drop(columns="age")
    expected = fastpva.correlation(ordinal, "polychoric").matrix
    assert_close(fastpva.correlation(ordinal).matrix, expected, 0.02)


def test_bfi_age_is_taken_by_rank(bfi):
    # Polyserial takes the skewed ages to be normal, and gives 0.256 for this pair.
    pair = bfi[["education", "age"]].to_numpy(float)
    assert_close(estimate(pair), naive.latent(*pair.T), 1e-8)


MARGINS = {
    "binary": lambda z: z > 0.3,
    "three levels": lambda z: np.digitize(z, [-0.2, 0.5]),
    "capped": lambda z: np.minimum(z, 0.25),
    "zero-inflated": lambda z: np.where(z > 0.5, np.exp(z), 0),
    "continuous": np.exp,
}


@pytest.mark.parametrize("rho", [0.5, 0.98, -0.9, 0.998])
def test_recovers_the_truth_for_every_mix_of_columns(rho):
    x, y = normal_pair(np.random.default_rng(2), 200_000, rho)
    data = np.column_stack([margin(z) for z in (x, y) for margin in MARGINS.values()])
    result = fastpva.correlation(data)
    error = result.matrix[:5, 5:] - rho
    for i, j in (pair.positions for pair in result.flagged):
        if i < 5 <= j:  # the counts cannot tell these from 1
            error[i, j - 5] = 0
    assert np.count_nonzero(error) >= 16
    assert_close(error, 0, 0.01 if rho == 0.5 else 0.003)


def test_the_same_ranks_give_exactly_one():
    z = np.random.default_rng(0).standard_normal(500)
    for column in z, np.round(z), np.maximum(z, 0):
        data = np.column_stack([column, np.exp(column), -(column**3)])
        for _ in range(2):
            assert fastpva.correlation(data).matrix[0].tolist() == [1, 1, -1]
            data[:9, 1] = np.nan


def test_shrinking_a_larger_table():
    table = np.array([[14, 9, 0], [0, 11, 0], [0, 7, 13]])
    # The collapse after row 2 and column 2 expects the most in its empty cell.
    share = 0.5 / (34 * 13 / 54)
    x, y = rows_of(table).T.astype(float)
    assert_close(estimate(rows_of(table)), naive.latent(x, y, share), 1e-8)
    mixed = (1 - share) * table + share * np.outer(table.sum(axis=1), table.sum(axis=0)) / 54
    expected = naive.polychoric_of_table(mixed, naive.levels(x)[1], naive.levels(y)[1])
    assert_close(fastpva.polychoric_from_table(table), expected, 1e-6)
    for rule in "none", "half":
        assert estimate(rows_of(table), zero_cells=rule) == 1


def test_fine_columns_with_gaps_keep_their_own_margins_when_highly_correlated():
    data = np.column_stack(normal_pair(np.random.default_rng(0), 60, 0.99))
    data[:3, 0] = np.nan
    assert_close(estimate(data), naive.latent(*data.T), 5e-4)


@pytest.mark.parametrize("events", [(1, 1), (1, 2), (1, 3), (2, 2), (2, 3), (1, 5)])
def test_half_a_count_may_reverse_the_sign_by_any_amount(events):
    table = np.array([[12 - sum(events), events[0]], [events[1], 0]])
    cuts = [np.r_[-np.inf, special.ndtri(1 - count / 12), np.inf] for count in events[::-1]]
    expected = naive.polychoric_of_table(table + np.array([[1, -1], [-1, 1]]) / 2, *cuts)
    for signs in (1, 1), (1, -1), (-1, 1):
        found = estimate(rows_of(table) * signs, zero_cells="half")
        assert_close(found, expected * np.prod(signs), 1e-6)
