"""The estimators against naive references, and the invariances they must have."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import fastpva

from .. import naive
from ..helpers import METHODS, RANK_METHODS, assert_close, cut, factor_data, mixed_data, seeds

pytestmark = pytest.mark.kernels

gap_shares = st.sampled_from([0, 0.1, 0.4])
noises = st.sampled_from([0.1, 1.0])


def matrix(data, method, **options):
    return fastpva.correlation(data, method, **options).matrix


@given(
    st.lists(
        st.one_of(
            st.floats(allow_infinity=False),
            st.integers(-3, 3).map(float),
            st.sampled_from([np.nan, -0.0, 1023.0, -1024.0, 2.0**53]),
        ),
        min_size=1,
        max_size=40,
    )
)
def test_rank(values):
    column = np.array(values)
    np.testing.assert_array_equal(fastpva.rank(column), naive.ranks(column))


@given(seeds, gap_shares)
def test_rank_by_column(seed, gaps):
    data = mixed_data(seed, p=9, gaps=gaps)
    expected = stats.rankdata(data, axis=0, nan_policy="omit")
    np.testing.assert_array_equal(fastpva.rank(data), expected)


@given(st.floats(-7, 7), st.floats(-7, 7), st.floats(-0.999, 0.999))
def test_bvn_cdf(h, k, rho):
    assert_close(fastpva.bvn_cdf(h, k, rho), naive.bvn_cdf(h, k, rho), 1e-14)


def test_bvn_cdf_limits_and_broadcasting():
    h = np.array([-np.inf, -3, 0, 0.5, 50, np.inf])[:, None]
    k = h.T
    low, high = special.ndtr(h), special.ndtr(k)
    assert_close(fastpva.bvn_cdf(h, k, 1), np.minimum(low, high), 1e-15)
    assert_close(fastpva.bvn_cdf(h, k, -1), np.maximum(low + high - 1, 0), 1e-15)
    assert_close(fastpva.bvn_cdf(h, k, 0), low * high, 1e-15)
    assert np.isnan(fastpva.bvn_cdf([np.nan, 0, 0], [0, np.nan, 0], [0, 0, np.nan])).all()
    assert fastpva.bvn_cdf([], 0, 0).shape == (0,)


@pytest.mark.parametrize("h", [-8, -20])
@pytest.mark.parametrize(("k", "rho"), [(-8, 0.9999), (-9, 0.3), (7, -0.99), (-1, -0.5), (30, 0.8)])
def test_bvn_cdf_far_tail(h, k, rho):
    with mpmath.workdps(25):
        spread = mpmath.sqrt(1 - mpmath.mpf(rho) ** 2)

        def integrand(x):
            return mpmath.npdf(x) * mpmath.ncdf((k - rho * x) / spread)

        points = [h - 2.0**-step for step in range(-3, 14)] + [h]
        expected = integrand(h) * mpmath.quad(lambda x: integrand(x) / integrand(h), points)
    np.testing.assert_allclose(fastpva.bvn_cdf(h, k, rho), float(expected), rtol=1e-9)


@given(seeds, gap_shares, st.sampled_from(["pearson", "spearman"]))
def test_equals_pandas(seed, gaps, method):
    data = mixed_data(seed, 41, 11, gaps)
    expected = pd.DataFrame(data).corr(method, min_periods=3)
    assert_close(matrix(data, method), expected, 1e-12)


@given(seeds, gap_shares)
def test_copula(seed, gaps):
    data = mixed_data(seed, gaps=gaps)
    expected = pd.DataFrame(np.apply_along_axis(naive.normal_scores, 0, data)).corr(min_periods=3)
    assert_close(matrix(data, "copula"), expected, 1e-12)


@given(seeds, st.sampled_from([0, 0.1]), st.sampled_from([0.3, 1.0]))
def test_polychoric_and_polyserial(seed, gaps, noise):
    data = mixed_data(seed, 150, 3, gaps, noise)
    result = fastpva.correlation(data, "polychoric")
    flagged = [pair.positions for pair in result.flagged]
    if (0, 1) not in flagged:
        assert_close(result.matrix[0, 1], naive.polychoric(data[:, 0], data[:, 1]), 1e-6)
    assert_close(result.matrix[0, 2], naive.polyserial(data[:, 2], data[:, 0]), 1e-6)


@given(seeds, st.floats(-0.97, 0.97), st.sampled_from([0.01, 0.5, 1.2]), st.integers(2, 9))
def test_polyserial_from_nodes_equals_polyserial_from_rows(seed, rho, skew, levels):
    rng = np.random.default_rng(seed)
    x, noise = rng.standard_normal((2, 600))
    y = cut(rng, rho * x + np.sqrt(1 - rho**2) * noise, levels)
    x = np.where(rng.random(600) < 0.1, np.nan, np.exp(skew * x))
    estimate = matrix(np.column_stack([x, y]), "polychoric")[0, 1]
    assert_close(estimate, naive.polyserial(x, y), 1e-7)


def test_many_levels():
    rng = np.random.default_rng(0)
    x, y = (cut(rng, column, 25) for column in factor_data(rng, 500, 2).T)
    estimate = matrix(np.column_stack([x, y]), "polychoric", ordinal=True)[0, 1]
    assert_close(estimate, naive.polychoric(x, y), 1e-6)


def test_unaltered_boundary_table_with_gaps_may_peak_inside():
    x = np.array([0] * 10 + [1] * 10 + [0] * 5 + [np.nan] * 30)
    y = np.array([0] * 10 + [1] * 10 + [1] * 5 + [0] * 30)
    estimate = matrix(np.column_stack([x, y]), "polychoric", zero_cells="none")[0, 1]
    assert estimate < 0.99
    assert_close(estimate, naive.polychoric(x, y), 1e-6)
    y[25:] = 1  # now the thresholds allow every occupied cell at rho = 1
    assert matrix(np.column_stack([x, y]), "polychoric", zero_cells="none")[0, 1] == 1


@pytest.mark.parametrize("method", METHODS)
@given(seeds, gap_shares, noises)
def test_row_and_column_order(method, seed, gaps, noise):
    data, rng = mixed_data(seed, 70, 19, gaps, noise), np.random.default_rng(seed)
    rows, columns = rng.permutation(70), rng.permutation(19)
    expected = matrix(data, method)[np.ix_(columns, columns)]
    assert_close(matrix(data[rows][:, columns], method), expected, 1e-8)


@pytest.mark.parametrize("method", RANK_METHODS)
@given(seeds, gap_shares, noises)
def test_monotone_recoding(method, seed, gaps, noise):
    data = mixed_data(seed, p=7, gaps=gaps, noise=noise)
    if method == "polychoric":
        data = data[:, np.arange(7) % 3 != 2]
    signs = np.random.default_rng(seed).choice([-1, 1], data.shape[1])
    expected = matrix(data, method)
    np.testing.assert_array_equal(matrix(np.exp(data / 3), method), expected)
    assert_close(matrix(signs * data**3, method), expected * np.outer(signs, signs), 1e-8)


@pytest.mark.parametrize("method", METHODS)
@given(seeds, gap_shares, noises)
def test_counts_equal_repeated_rows(method, seed, gaps, noise):
    data = mixed_data(seed, 90, 7, gaps, noise)
    weights = np.random.default_rng(seed).integers(0, 4, len(data))
    options = {"standard_errors": method == "polychoric"}
    weighted = fastpva.correlation(data, method, counts=weights, **options)
    repeated = fastpva.correlation(np.repeat(data, weights, axis=0), method, **options)
    assert_close(weighted.matrix, repeated.matrix, 1e-8)
    assert list(weighted.flagged) == list(repeated.flagged)
    if method == "polychoric":
        np.testing.assert_allclose(weighted.standard_errors, repeated.standard_errors, rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_relative_weights_have_no_scale(method):
    data, weights = mixed_data(3, gaps=0.1, noise=0.2), np.random.default_rng(0).uniform(0.1, 3, 60)
    expected = matrix(data, method, weights=weights)
    assert_close(matrix(data, method, weights=weights / weights.sum()), expected, 1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_tiles_agree_with_single_pairs(method, gaps):
    data = mixed_data(5, 300, 230, gaps)
    whole = matrix(data, method)
    np.testing.assert_array_equal(whole, whole.T)
    for i, j in np.random.default_rng(0).choice(230, (60, 2)):
        assert_close(whole[i, j], matrix(data[:, [i, j]], method)[0, 1], 1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1e200, 0), (1e-200, 0), (1, 2.0**40)])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_pearson_at_any_scale(scale, offset, gaps):
    data = np.round(mixed_data(0, gaps=gaps) * 64) / 64
    assert_close(matrix(data * scale + offset, "pearson"), matrix(data, "pearson"), 1e-12)


def test_pearson_ignores_an_outlier_outside_the_shared_rows():
    data = mixed_data(0, p=3)
    spoiled = np.vstack([data, [np.nan, np.nan, 1e18]])
    assert_close(matrix(spoiled, "pearson"), np.corrcoef(data.T), 1e-12)


def test_standard_errors_match_the_spread_of_estimates():
    rng = np.random.default_rng(0)
    latent = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], (400, 300))
    data = np.digitize(latent, [-0.5, 0.3, 1]).astype(float)
    data[rng.random(data.shape) < 0.2] = np.nan
    results = [
        fastpva.correlation(x, "polychoric", weights=rng.gamma(2, size=300), standard_errors=True)
        for x in data
    ]
    spread = np.std([result.matrix[0, 1] for result in results])
    assert 0.9 < np.mean([result.standard_errors[0, 1] for result in results]) / spread < 1.1
