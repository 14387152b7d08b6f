"""Selection without a p by p matrix, and the fast repair."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastpva
from fastpva._linalg.factor import Factor
from fastpva._runtime.parallel import Runner
from fastpva._selection.methods import by_correlation

from .. import naive
from ..helpers import assert_close, factor_data, mixed_data, seeds

pytestmark = pytest.mark.kernels


@given(
    seeds,
    st.sampled_from(["pearson", "spearman", "copula"]),
    st.sampled_from(["trace", "determinant"]),
)
def test_the_same_picks_as_from_the_matrix(seed, method, criterion):
    data, rng = mixed_data(seed, 21, 70), np.random.default_rng(seed)
    data[:, [3, 40]] = 1
    options = {
        "counts": rng.integers(1, 4, 21),
        "importance": rng.uniform(0.5, 2, 70),
        "exclude": [8],
    }
    wide, whole = (
        fastpva.select(data, 25, method=method, criterion=criterion, wide=w, **options)
        for w in (True, False)
    )
    assert (wide.route, whole.route, wide.repair, wide.stopped) == ("wide", "matrix", None, "rank")
    # The last pick is a tie among all that are left.
    assert wide.names[:-1] == whole.names[:-1]
    assert (wide.kinds, wide.left_out) == (whole.kinds, whole.left_out)
    assert_close(wide.explained, whole.explained, 1e-9)


def test_details_on_the_wide_route():
    data = mixed_data(0, 30, 200)
    wide, whole = (fastpva.select(data, 6, method="copula", wide=w) for w in (True, False))
    assert_close(wide.pca_bound(), whole.pca_bound(), 1e-10)
    assert_close(wide.coefficients(), whole.coefficients(), 1e-10)
    assert_close(wide.substitutes().loss, whole.substitutes().loss, 1e-10)
    assert_close(wide.coverage().contribution, whole.coverage().contribution, 1e-10)


@given(seeds)
def test_a_factor_with_unique_variances_is_its_matrix(seed):
    rng = np.random.default_rng(seed)
    loadings, unique, weights = rng.standard_normal((30, 16)), rng.random(30), rng.random(30)
    matrix = loadings @ loadings.T + np.diag(unique)
    factor, which = Factor(loadings, unique, matrix.diagonal(), 1e-14), np.array([4, 9])
    for picks in [], [2, 7, 11]:
        if picks:
            factor = factor.without(np.empty(0), picks, [0.0] * len(picks), Runner())
            matrix = naive.conditional_covariance(matrix, picks)
        rows, images = factor.rows_and_images(which, weights, Runner())
        assert_close(factor.diagonal(), matrix.diagonal(), 1e-10)
        assert_close(rows, matrix[which], 1e-10)
        assert_close(
            factor.blocks(which, weights, Runner()), [rows[:, which], images[:, which]], 1e-9
        )
        assert_close(images, (matrix * weights @ matrix)[which], 1e-9)
        assert_close(factor.norms(weights, Runner()), matrix**2 @ weights, 1e-9)


def test_the_route_follows_the_shape_and_the_request():
    data = factor_data(np.random.default_rng(0), 20, 1100)
    assert fastpva.select(data, 3, method="pearson").route == "wide"
    assert fastpva.select(data[:, :500], 3, method="pearson").route == "matrix"
    assert fastpva.select(data, 3, method="pearson", search="swap", restarts=0).route == "matrix"
    assert fastpva.select(data, 3, method="latent").route == "matrix"
    for options in (
        {"method": "polychoric"},
        {"search": "swap"},
        {"method": "latent", "repair": "clip"},
    ):
        with pytest.raises(ValueError, match="needs the matrix"):
            fastpva.select(data, 3, wide=True, **options)


def test_latent_needs_no_matrix_at_great_width_when_asked():
    rng = np.random.default_rng(0)
    data = np.digitize(factor_data(rng, 100, 16_000, 3), [-0.5, 0.5]).astype(float)
    data[rng.random(data.shape) < 0.05] = np.nan
    tracemalloc.start()
    with pytest.warns(fastpva.FastPVAWarning, match="products of scores"):
        selection = fastpva.select(data, 5, method="latent", wide=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (selection.route, selection.repair.method) == ("wide", "scores")
    assert peak < 16_000**2
    assert fastpva.cross_validate(data, 3, method="latent", wide=True, folds=2).held_out[-1] > 0.2


@pytest.mark.parametrize("options", [{}, {"missing": "impute"}, {"method": "pearson"}])
def test_a_matrix_that_cannot_fit_is_refused_with_both_ways_on(options):
    data = np.random.default_rng(0).integers(3, size=(6, 10**6)).astype(np.float32)
    data[0, ::2] = np.nan
    with pytest.raises(fastpva.TooLargeError, match=r"method='predictive'.*wide=True"):
        fastpva.select(data, 2, **{"method": "latent"} | options)


def autoregressive(rng, n, p, gaps):
    data = rng.standard_normal((n, p))
    for j in range(1, p):
        data[:, j] = 0.97 * data[:, j - 1] + np.sqrt(1 - 0.97**2) * data[:, j]
    data = np.digitize(data, [-0.3, 0.3, 0.8, 1.3]).astype(float)
    data[rng.random(data.shape) < gaps] = np.nan
    return data, 0.97 ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))


@pytest.mark.parametrize(
    ("n", "gaps", "options"),
    [
        (100, 0, {"wide": True}),
        (100, 0.2, {"wide": True}),
        (100, 0.2, {"wide": True, "method": "pearson"}),
        (100, 0.2, {"wide": True, "method": "spearman"}),
        (200, 0.1, {"repair": "fast"}),
        (1500, 0.1, {"repair": "fast"}),
    ],
)
def test_approximate_routes_stay_near_clipping(n, gaps, options):
    data, truth = autoregressive(np.random.default_rng(0), n, 1200, gaps)
    found = fastpva.select(data, 10, **{"method": "latent"} | options)
    clipped = fastpva.select(data, 10, method=found.method, repair="clip")
    assert found.repair.method == options.get("repair", "scores")
    assert_close(found.explained, clipped.explained, 0.02)
    left, left_by_clipping = (1 - naive.share(truth, each.indices) for each in (found, clipped))
    assert left_by_clipping / left > 0.995


def test_the_fast_repair_is_semidefinite_and_reports_its_change():
    data, _ = autoregressive(np.random.default_rng(0), 150, 600, 0.3)
    scales = np.r_[0, np.logspace(-30, 30, 599)]
    estimate = fastpva.correlation(data).matrix
    selection = fastpva.select_matrix(estimate * np.outer(scales, scales), 5, repair="fast")
    repaired = selection._subset.covariance.matrix
    assert not repaired[0].any()
    repaired, estimate = repaired[1:, 1:] / np.outer(scales[1:], scales[1:]), estimate[1:, 1:]
    assert_close(repaired, repaired.T, 1e-15)
    assert_close(repaired.diagonal(), 1, 1e-12)
    assert np.linalg.eigvalsh(repaired)[0] > -1e-5
    assert_close(selection.repair.max_change, np.abs(repaired - estimate).max(), 1e-5)
    np.testing.assert_allclose(
        selection.repair.min_eigenvalue, np.linalg.eigvalsh(estimate)[0], rtol=0.1
    )


@pytest.mark.parametrize("method", ["latent", "polychoric"])
def test_a_matrix_that_is_due_for_the_fast_repair_is_made_in_float32(method, monkeypatch):
    data, _ = autoregressive(np.random.default_rng(0), 150, 700, 0.3)
    data = np.digitize(data, np.quantile(data, [0.3, 0.6, 0.9]))
    types, estimate = [], by_correlation.estimate
    monkeypatch.setattr(
        by_correlation, "estimate", lambda *x: types.append(x[2].dtype) or estimate(*x)
    )
    found = fastpva.select(data, 5, method=method, repair="fast")
    fastpva.select(data, 5, method=method, repair="clip")
    assert types == [np.float32, np.float64]
    expected = fastpva.select_matrix(fastpva.correlation(data, method), 5, repair="fast")
    assert (found.names, found.repair) == (expected.names, expected.repair)
    np.testing.assert_array_equal(found.explained, expected.explained)


def test_the_fast_repair_leaves_the_callers_float32_matrix_alone():
    data, _ = autoregressive(np.random.default_rng(0), 150, 600, 0.3)
    estimate = fastpva.correlation(data, dtype=np.float32)
    before = estimate.matrix.copy()
    for matrix in estimate, estimate.matrix:
        assert fastpva.select_matrix(matrix, 5, repair="fast").repair.method == "fast"
        np.testing.assert_array_equal(estimate.matrix, before)


def test_the_fast_repair_of_a_matrix_with_few_distinct_eigenvalues():
    # The Krylov space runs out at once.
    matrix = np.kron(np.eye(3), np.ones((200, 200))) - 0.6 * (
        1 - np.kron(np.eye(3), np.ones((200, 200)))
    )
    fast, clipped = (fastpva.select_matrix(matrix, 2, repair=repair) for repair in ("fast", "clip"))
    assert fast.repair.method == "fast"
    assert_close(fast.explained, clipped.explained, 1e-3)
