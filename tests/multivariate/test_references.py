"""Every case in tests/data/null_comparison.json."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastpva import multivariate as mv

from ..helpers import dataset, reference

pytestmark = pytest.mark.kernels

CASES = {case["id"]: case for case in reference("null_comparison")["cases"]}


def assert_parallel(actual, expected, tolerance):
    """Columns agree up to sign and scale."""
    expected = np.array(expected)
    factors = (actual * expected).sum(axis=0) / (actual**2).sum(axis=0)
    assert_allclose(actual * factors, expected, rtol=tolerance)


def cca_savings(data, columns, values, tolerance):
    result = mv.cca(data[columns["x"]], data[columns["y"]])
    assert_allclose(result.eigenvalues - 1, values["cor"], rtol=tolerance)
    assert_allclose(abs(result.x_coefficients), np.abs(values["xcoef"]) * 49**0.5, rtol=tolerance)
    assert_parallel(result.coefficients, values["xcoef"] + values["ycoef"], tolerance)
    return result


def lda_iris(data, columns, values, tolerance):
    result = mv.lda(data[columns["x"]], data[columns["group"]])
    assert_allclose(result.separations * 147 / 2, np.square(values["svd"]), rtol=tolerance)
    assert_allclose(result.eigenvalues, 1 + result.correlations)
    assert_parallel(result.coefficients, values["scaling"], tolerance)
    return result


def pca_correlation_usarrests(data, columns, values, tolerance):
    result = mv.pca(data[columns["x"]])
    assert_allclose(result.eigenvalues, np.square(values["sdev"]), rtol=tolerance)
    spreads = data[columns["x"]].std().to_numpy()[:, None]
    assert_parallel(result.coefficients * spreads, values["rotation"], tolerance)
    return result


def pca_covariance_usarrests(data, columns, values, tolerance):
    result, variances = mv.pca(data[columns["x"]], scale=False), np.square(values["sdev"])
    assert_allclose(result.eigenvalues, variances / variances.mean(), rtol=tolerance)
    assert_allclose(result.variances, variances, rtol=tolerance)
    assert_parallel(result.coefficients, values["rotation"], tolerance)
    return result


def mca_farms(data, columns, values, tolerance):
    result = mv.mca(data[columns["x"]], n_components=6)
    assert_allclose(result.eigenvalues, 4 * np.square(values["d"]), rtol=tolerance)
    assert_allclose(result.inertias, np.square(values["d"]), rtol=tolerance)
    return result


def model_attitude(data, columns, values, tolerance):
    x = data[columns["x"]]
    result = mv.model_diagnostics(x / x.std(), values["fitted_correlation"])
    assert_allclose(result.discrepancy, values["objective"], rtol=tolerance)
    return result


def ace_smooth_quakes(data, columns, values, tolerance):
    result = mv.ace(columns["x"], columns["y"], data=data, df=None, knots=3)
    assert_allclose((1 - result.eigenvalues) ** 2, values["rsq"], atol=tolerance)
    default = mv.ace(columns["x"], columns["y"], data=data)
    assert_allclose(default.r_squared, values["rsq"], atol=tolerance)
    return result


def ace_categorical_warpbreaks(data, columns, values, tolerance):
    result = mv.ace(data[columns["x"]], data[columns["y"]], df={"breaks": 1})
    assert_allclose((1 - result.eigenvalues) ** 2, values["rsq"], atol=tolerance)
    assert_allclose(result.r_squared, values["rsq"], atol=tolerance)
    return result


def ace_spline_airquality(data, columns, values, tolerance):
    result = mv.ace(data[columns["x"]], data[columns["y"]], 4, df=None, knots=1, missing="complete")
    assert_allclose(1 - result.eigenvalues, values["cor"], rtol=tolerance)
    return result


def apc_airquality(data, columns, values, tolerance):
    result = mv.additive_pca(data[columns["x"]], df=None, knots=1, missing="complete")
    assert_allclose(result.eigenvalues[::-1], values["eigenvalues"], rtol=tolerance)
    other_end = mv.transformational_pca(data[columns["x"]], df=None, knots=1, missing="complete")
    assert_allclose(other_end.eigenvalues, values["eigenvalues"], rtol=tolerance)
    return result


def fpca_nottem(data, columns, values, tolerance):
    curves = data["value"].to_numpy().reshape(20, 12)
    result = mv.functional_pca(curves, 4, form="silverman", penalty=values["penalty"])
    assert_allclose(result.eigenvalues, values["explained_variance"], rtol=tolerance)
    assert_allclose(abs(result.coefficients), np.abs(values["components"]), rtol=tolerance)
    return result


def gca_mtcars(data, columns, values, tolerance):
    result = mv.generalised_cca([data[block] for block in columns["blocks"]], 2)
    assert_parallel(result.coefficients, values["weights"], tolerance)
    return result


def cca_ridge_mtcars(data, columns, values, tolerance):
    result = mv.penalised_cca(data[columns["x"]], data[columns["y"]], 2, penalty=1)
    assert_parallel(result.x_coefficients, values["xcoef"], tolerance)
    assert_parallel(result.y_coefficients, values["ycoef"], tolerance)
    return result


@pytest.mark.parametrize("name", CASES)
def test_reference(name):
    case = CASES[name]
    data = dataset(case["data"]["package"], case["data"]["item"])
    tolerance = case.get("rtol") or case["atol"]
    assert globals()[name](data, case["columns"], case["values"], tolerance).n_rows == case["n"]
