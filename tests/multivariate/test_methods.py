"""Each method against its two matrices written out, its identities, and planted structure."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, eigh

import fastpva
from fastpva import multivariate as mv
from fastpva._linalg import eigen as _eigen
from fastpva._scoring.bases import spline_basis

from ..helpers import assert_close, factor_data, random_covariance, seeds


def sample(seed, n=40, p=9):
    rng = np.random.default_rng(seed)
    return factor_data(rng, n, p) * rng.uniform(0.5, 3, p) + rng.normal(size=p)


def within(s, *sizes):
    return s * block_diag(*[np.ones((size, size)) for size in sizes])


def assert_solves(result, a, b, unit=True):
    expected = eigh(a, b, eigvals_only=True)[:: 1 if result.end == "smallest" else -1]
    values, vectors = result.eigenvalues, result.coefficients
    assert_close(values, expected[: values.size], 1e-8)
    assert_close(a @ vectors, b @ vectors * values, 1e-7)
    if unit:
        assert_close(vectors.T @ b @ vectors, np.eye(values.size), 1e-8)


def differences(p):
    d = np.diff(np.eye(p), 2, axis=0)
    return d.T @ d


@given(seeds, st.sampled_from(["largest", "smallest", "both"]))
def test_solver_takes_an_indefinite_criterion(seed, end):
    a, b = random_covariance(seed, 6) - 2 * np.eye(6), random_covariance(seed + 1, 6)
    whole = mv.null_comparison(a, b, end=end)
    assert_solves(whole, a, b)
    places = [0, 1, 5] if end == "both" else [0, 1, 2]
    assert_close(
        mv.null_comparison(a, b, 3, end=end).coefficients, whole.coefficients[:, places], 1e-8
    )


@given(seeds, st.sampled_from([6, 40]))
def test_principal_components(seed, n):
    x = sample(seed, n)
    s = np.cov(x.T)
    v, c = s.trace() / 9, (s.sum() - s.trace()) / 72
    assert_solves(mv.pca(x), s, np.diag(s.diagonal()))
    assert_solves(mv.pca(x, scale=False), s, v * np.eye(9), unit=False)
    assert_solves(mv.exchangeable_pca(x), s, (v - c) * np.eye(9) + c)
    assert mv.exchangeable_pca(x).eigenvalues.sum() == pytest.approx(9)
    for scale in True, False:
        result = mv.pca(x, 2, scale=scale)
        scores = result.transform(x)
        assert_close(np.cov(scores.T), np.diag(result.variances), 1e-9)
        assert_close(result.loadings, np.corrcoef(x.T, scores.T)[:9, 9:], 1e-9)


@given(seeds)
def test_block_methods(seed):
    data = sample(seed)
    s, (x, y, z) = np.cov(data.T), np.hsplit(data, [3, 6])
    assert_solves(mv.cca(x, data[:, 3:]), s, within(s, 3, 6), unit=False)
    assert_solves(mv.generalised_cca([x, y, z]), s, within(s, 3, 3, 3))
    pooled = (s[:3, :3] + s[3:6, 3:6]) / 2
    assert_solves(mv.equal_covariance_cca(x, y), s[:6, :6], block_diag(pooled, pooled))
    chain = s * np.kron([[1, -1, 0], [-1, 2, -1], [0, -1, 1]], np.ones((3, 3)))
    assert_solves(mv.chain_cca(x, y, z), chain, within(chain, 3, 3, 3))


@given(seeds, st.sampled_from([5, 40]), st.booleans())
def test_penalised_cca(seed, n, ridge):
    data = sample(seed, n)
    s, (x, y) = np.cov(data.T), np.hsplit(data, [7])
    rough = 0.7 * (np.eye(7) if ridge else differences(7))
    result = mv.penalised_cca(x, y, penalty=(0.7 if ridge else rough, 0.2))
    b = within(s, 7, 2) + block_diag(rough, 0.2 * np.eye(2))
    assert_close(result.eigenvalues, eigh(b - s + within(s, 7, 2), b)[0][:2], 1e-8)
    scores = np.cov(np.hstack(result.transform(x, y)).T)
    assert_close(scores.diagonal(), 1, 1e-8)
    assert_close(scores.diagonal(2), result.correlations, 1e-8)
    assert (result.penalised_correlations < result.correlations).all()


def test_a_huge_penalty_leaves_the_straight_lines():
    x, y = np.hsplit(sample(0), [7])
    result = mv.penalised_cca(x, y, penalty=(1e18 * differences(7), 0))
    assert_close(result.correlations, mv.cca(x @ np.vander(np.arange(7), 2), y).correlations, 1e-8)


def test_a_penalty_that_frees_a_constant_sum():
    x, y = np.hsplit(sample(0), [7])
    x = x - x.mean(axis=1, keepdims=True)
    steps = np.diff(np.eye(7), axis=0)
    result = mv.penalised_cca(x, y, penalty=(steps.T @ steps, 0))
    same = mv.penalised_cca(x[:, 1:], y, penalty=((steps.T @ steps)[1:, 1:], 0))
    assert_close(result.eigenvalues, same.eigenvalues, 1e-9)


def test_equal_covariance_identities():
    r = random_covariance(0, 4, scaled=False)
    cross = 0.3 * r @ r / 4
    matrix = np.block([[r, cross], [cross, r]])
    equal = mv.equal_covariance_cca(range(4), range(4, 8), data=matrix)
    assert_allclose(equal.eigenvalues[:4], mv.cca(range(4), range(4, 8), data=matrix).eigenvalues)
    assert_allclose(mv.equal_covariance_cca(0, 1, data=np.diag([1, 9])).eigenvalues, [1.8, 0.2])


@pytest.mark.parametrize("penalty", [0, 2.0])
def test_lda_against_sums_of_squares(penalty):
    classes = np.arange(40) % 3
    x = sample(1) + classes[:, None] * np.arange(9) / 5
    means = np.array([x[classes == k].mean(axis=0) for k in range(3)])
    expected = eigh(np.cov(means[classes].T), np.cov(x.T) + penalty * np.eye(9))[0][:-3:-1]
    result = mv.penalised_lda(x, classes, penalty=penalty)
    assert_allclose((1 - result.eigenvalues) ** 2, expected)
    scores, fitted = result.transform(x), result.class_means[classes]
    assert_allclose(result.separations, fitted.var(axis=0) / (scores - fitted).var(axis=0))
    assert result.classes == [0, 1, 2]


@given(seeds, st.floats(0, 1000), st.sampled_from([6, 40]))
def test_functional_forms(seed, weight, n):
    x = sample(seed, n)
    s, rough, eye = np.cov(x.T), weight * differences(9), np.eye(9)
    v, result = noise_of(x), mv.functional_pca(x, penalty=weight)
    assert_solves(result, s + rough, v * eye + rough)
    assert result.eigenvalues.size == (np.linalg.eigvalsh(s) > v).sum()
    assert_solves(
        mv.functional_pca(x, penalty=weight, noise_variance=0.5), s + rough, eye / 2 + rough
    )
    assert_solves(mv.functional_pca(x, form="silverman", penalty=weight), s, eye + rough)
    assert_solves(mv.functional_pca(x, form="rice-silverman", penalty=weight), s - rough, eye)


@pytest.mark.parametrize("form", ["null", "silverman", "rice-silverman"])
def test_default_smoothing_recovers_a_curve_in_any_units(form):
    rng, shape = np.random.default_rng(0), np.sin(np.linspace(0, 6, 80))
    x = rng.normal(size=(60, 1)) * shape + 2 * rng.normal(size=(60, 80))
    smooth, raw = mv.functional_pca(x, 1, form=form), mv.pca(x, 1, scale=False)
    errors = [1 - abs(np.corrcoef(r.coefficients[:, 0], shape)[0, 1]) for r in (smooth, raw)]
    assert errors[0] < errors[1] / 2
    assert_allclose(
        mv.functional_pca(1000 * x, 1, form=form).transform(1000 * x).std(),
        smooth.transform(x).std() * (1 if form == "null" else 1000),
    )


@given(seeds, st.sampled_from([(70, 4), (12, 6), (130, 50)]))
def test_mca_against_correspondence_analysis(seed, shape):
    n, levels = shape
    table = pd.DataFrame(np.random.default_rng(seed).integers(levels, size=(n, 4))).astype(str)
    z = pd.get_dummies(table).to_numpy() / (4 * n)
    masses = z.sum(axis=0)
    u, d, vt = np.linalg.svd((z - masses / n) / np.sqrt(masses / n), full_matrices=False)
    result = mv.mca(table)
    assert_close(result.inertias, d[: result.inertias.size] ** 2, 1e-10)
    assert result.explained.sum() == pytest.approx(1)
    # Products, because tied components are only fixed as a subspace.
    rows, columns = u * d * np.sqrt(n), vt.T * d / np.sqrt(masses)[:, None]
    scores = result.transform(table)
    assert_close(scores @ scores.T, rows @ rows.T, 1e-8)
    assert_close(result.level_coordinates @ result.level_coordinates.T, columns @ columns.T, 1e-7)
    assert_close(mv.transformational_pca(table).eigenvalues, result.eigenvalues, 1e-10)


def smoothing_matrices(column, df):
    """A spline basis and its penalty, with the weight found by bisection on the trace."""
    basis = spline_basis(column, 10)
    design, rough = basis.design(column).toarray()[:, 1:], basis.roughness()[1:, 1:]
    s, low, high = np.cov(design.T), -20, 20
    for _ in range(60):
        middle = (low + high) / 2
        too_rough = np.linalg.solve(s + np.exp(middle) * rough, s).trace() > df
        low, high = (middle, high) if too_rough else (low, middle)
    return design, np.exp(middle) * rough


@pytest.mark.parametrize("df", [1.5, 4, 9])
def test_penalised_splines_against_their_matrices(df):
    x = np.exp(sample(2, 200, 3) / 2)
    designs, penalties = zip(*[smoothing_matrices(column, df) for column in x.T], strict=True)
    s, rough = np.cov(np.hstack(designs).T), block_diag(*penalties)
    expected = eigh(s + rough, within(s, 13, 13, 13) + rough)[0]
    assert_close(mv.additive_pca(x, df=df).eigenvalues, expected, 1e-8)
    assert_close(mv.transformational_pca(x, 2, df=df).eigenvalues, expected[:-3:-1], 1e-8)
    b = within(s, 26, 13) + rough
    result = mv.ace(x[:, :2], x[:, 2], 2, df=df)
    assert_close(result.eigenvalues, eigh(b - s + within(s, 26, 13), b)[0][:2], 1e-8)
    response, fitted = result.transform_response(x[:, 2]), result.transform(x[:, :2])
    assert_close(1 - (response - fitted).var(axis=0, ddof=1), result.r_squared, 1e-9)
    assert_close(result.transformations(x[:, :2], 1).sum(axis=1), fitted[:, 1], 1e-9)
    assert_close(fitted.mean(axis=0), 0, 1e-9)


def test_one_degree_of_freedom_is_linear_even_for_new_rows():
    x, new = sample(3), 10 * sample(4)
    result, linear = mv.transformational_pca(x, df=1), mv.pca(x)
    assert_allclose(result.eigenvalues, linear.eigenvalues)
    assert_close(abs(result.transform(new)), abs(linear.transform(new)), 1e-8)


def test_additive_components_find_a_circle():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 500)
    x = pd.DataFrame(rng.normal(size=(500, 5)), columns=list("abcde"))
    x[["b", "d"]] = np.c_[np.cos(angle), np.sin(angle)] + 0.02 * rng.normal(size=(500, 2))
    result = mv.additive_pca(x, 2)
    assert result.eigenvalues[0] < 0.1 < 0.7 < mv.pca(x).eigenvalues[-1]
    assert set(result.main_variables()) == {"b", "d"}
    parts = result.transformations(x)
    assert parts.sum(axis=1).var() < 0.02 * parts.var(axis=0).sum()
    assert abs(np.corrcoef(parts[:, 1], x["b"] ** 2)[0, 1]) > 0.99


def test_ace_recovers_a_logarithm_and_a_parabola():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1000, 3))
    y = np.exp(3 * x[:, 0] ** 2 + x[:, 1] + 0.2 * rng.normal(size=1000))
    result = mv.ace(x, y)
    assert np.corrcoef(result.transform_response(y)[:, 0], np.log(y))[0, 1] > 0.995
    assert np.corrcoef(result.transformations(x)[:, 0], x[:, 0] ** 2)[0, 1] > 0.995
    assert result.main_variables() == ["x0", "x1"]


@given(seeds, st.integers(1, 30), st.integers(0, 12), st.integers(1, 3))
def test_a_spline_basis_has_full_rank_despite_ties(seed, distinct, knots, degree):
    rng = np.random.default_rng(seed)
    values = rng.choice(distinct, 60, p=rng.dirichlet(np.full(distinct, 0.4))).astype(float)
    basis = spline_basis(values, knots, degree)
    assert basis.size == min(np.unique(values).size, knots + degree + 1)
    design = basis.design(values).toarray()
    columns = np.delete(design - design.mean(axis=0), design.sum(axis=0).argmax(), axis=1)
    assert columns.shape[1] == basis.size - 1
    assert np.linalg.matrix_rank(np.c_[np.ones(60), columns]) == basis.size


def test_splines_continue_as_straight_lines():
    basis = spline_basis(np.random.default_rng(0).lognormal(size=100), 4)
    for edge, step in (basis.breaks[0], -1), (basis.breaks[-1], 1):
        before, at, far = basis.design(edge + step * np.array([-1e-7, 0, 5])).toarray()
        assert_allclose((far - at) / 5, (at - before) / 1e-7, atol=1e-4)


def test_correlations_stand_for_data():
    x = pd.DataFrame(sample(5), columns=list("abcdefghi"))
    blocks = [["c", "a"], ["b", "e"], ["i", "g"]]
    for fit in (
        lambda data: mv.pca(data),
        lambda data: mv.cca(*blocks[:2], data=data),
        lambda data: mv.penalised_cca(*blocks[:2], penalty=0.3, data=data),
        lambda data: mv.chain_cca(*blocks, data=data),
        lambda data: mv.generalised_cca(blocks, data=data),
        lambda data: mv.model_diagnostics(data, np.eye(9)),
    ):
        result, expected = fit(fastpva.correlation(x, "spearman")), fit(x.rank() / x.rank().std())
        assert_close(result.eigenvalues, expected.eigenvalues, 1e-10)
        assert_close(result.coefficients, expected.coefficients, 1e-8)
        assert result.names == expected.names


def test_selection_diagnostics_name_the_group_left_behind():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 14))
    x[:, :8] += 2 * rng.normal(size=(400, 1))
    x[:, 8:11] += 2 * rng.normal(size=(400, 1))
    x[:, 12], x[:, 13] = 5, -x[:, 0]
    selection = fastpva.select(x, 2, method="pearson", include=[0, 11])
    result = mv.selection_diagnostics(selection)
    assert result.left_out == ["x12", "x13"]
    assert {"x8", "x9", "x10"} in [set(result.main_variables(k)) for k in (0, 1)]
    assert result.null_band(39).p_value == 1 / 40
    r, picks = np.corrcoef(x[:, :12].T), [0, 11]
    model = r[:, picks] @ np.linalg.solve(r[np.ix_(picks, picks)], r[picks])
    np.fill_diagonal(model, 1)
    assert_close(np.sort([*result.eigenvalues, 1, 1]), eigh(r, model)[0], 1e-9)
    vectors = result.coefficients[:12]
    assert_close(r @ vectors, model @ vectors * result.eigenvalues, 1e-9)
    assert result.discrepancy == pytest.approx(np.log(np.linalg.det(model) / np.linalg.det(r)))


@pytest.fixture
def iterative(monkeypatch):
    """Send small problems down the routes of large ones, and forbid a full decomposition."""

    def switch():
        monkeypatch.setattr(_eigen, "_LANCZOS_SIZE", 50)
        monkeypatch.setattr(_eigen, "_LANCZOS_SHARE", 0.2)
        monkeypatch.setattr(_eigen, "MATRIX_FREE_SIZE", 50)
        monkeypatch.setattr("fastpva.multivariate._solver._MOST_FOR_DIRECT", 50)
        monkeypatch.delattr(_eigen, "dense_extremes")

    return switch


@pytest.mark.parametrize(
    "fit",
    [
        lambda x: mv.pca(x, 3),
        lambda x: mv.pca(x[:80], 3, scale=False),
        lambda x: mv.exchangeable_pca(x, 4),
        lambda x: mv.cca(x[:, :60], x[:, 60:], 3),
        lambda x: mv.mca(np.round(x[:, :30] / 2), 3),
        lambda x: mv.additive_pca(x[:, :8], 2),
        lambda x: mv.functional_pca(x, 2, df=60),
    ],
)
def test_a_few_components_without_a_full_decomposition(fit, iterative):
    x = sample(6, 300, 120)
    expected = fit(x)
    iterative()
    assert_close(fit(x).eigenvalues, expected.eigenvalues, 1e-10)
    assert_close(fit(x).coefficients, expected.coefficients, 1e-7)


@pytest.mark.parametrize("end", ["largest", "smallest"])
def test_iteration_finds_every_copy_of_a_tied_eigenvalue(end, iterative):
    values = np.r_[[0.0] * 6, np.linspace(0.1, 2.9, 288), [3.0] * 6]
    iterative()
    result = mv.null_comparison(np.diag(values), np.eye(300), 7, end=end)
    assert_close(result.eigenvalues, values[:: 1 if end == "smallest" else -1][:7], 1e-12)
    assert_close(result.coefficients.T @ result.coefficients, np.eye(7), 1e-10)


@pytest.mark.parametrize("n", [20, 600])
def test_long_curves_against_their_matrices(n):
    x = sample(8, n, 500).cumsum(axis=1) / 30
    s, rough, eye = np.cov(x.T), 50 * differences(500), np.eye(500)
    v = s.trace() / 500
    assert_solves(mv.functional_pca(x, 2, penalty=50, noise_variance=v), s + rough, v * eye + rough)
    df = np.linalg.inv(eye + rough).trace()
    assert_solves(mv.functional_pca(x, 2, form="silverman", df=df), s, eye + rough)


def test_a_penalised_combination_that_does_not_vary_has_no_correlation():
    x, y = np.hsplit(sample(9, p=5), [2])
    result = mv.penalised_cca(np.c_[x, x.sum(axis=1)], y, penalty=1)
    assert result.correlations[2] == 0
    assert np.abs(result.coefficients).max() < 10


def test_a_subset_of_a_spectrum_with_many_ties():
    result = mv.null_comparison(np.eye(300) + 1, np.eye(300), 4)
    assert_close(result.eigenvalues, [301, 1, 1, 1], 1e-9)


def test_very_wide_data_never_form_their_covariance():
    x = sample(7, 12, 200_000)
    expected = np.linalg.eigvalsh((c := x - x.mean(axis=0)) @ c.T / 11)[::-1]
    assert_allclose(mv.pca(x, 2, scale=False).variances, expected[:2])
    ridge = mv.penalised_cca(x[:, :100_000], x[:, 100_000:], 2, penalty=1e5)
    assert (ridge.penalised_correlations < ridge.correlations).all()


def noise_of(curves):
    return np.diff(curves, 2).var(axis=0, ddof=1).mean() / 6
