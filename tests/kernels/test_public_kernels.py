"""`fastpva.kernels`, from Python and from a user's own compiled function."""

import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import fastpva
from fastpva import kernels

from .. import naive
from ..helpers import assert_close, random_covariance, rows_of

pytestmark = pytest.mark.kernels

USER = """
import json, numba, numpy as np
from fastpva import kernels

@numba.njit(cache=True, fastmath=True, nogil=True)
def use(table, values, matrix):
    return (
        kernels.bvn_cdf(0, 0, 0.5),
        kernels.bvn_cdf(values[3], 0, 0.5),
        kernels.polychoric_from_table(table),
        kernels.polychoric_from_table(table, kernels.NONE),
        kernels.schur_downdate(matrix, 0),
    ), kernels.average_ranks(values)

matrix = np.array([[4, 2], [2, 3]], np.float32)
numbers, ranks = use(np.array([[40, 10], [0, 10]]).T, np.array([3, 1, 3, np.nan]), matrix)
print(json.dumps([len(use.stats.cache_hits), *numbers, *ranks, float(matrix[1, 1])]))
"""


def test_from_a_cached_function_in_another_process(tmp_path):
    (tmp_path / "user.py").write_text(USER)
    shrunk = fastpva.polychoric_from_table([[40, 10], [0, 10]])
    for hits in 0, 1:
        done = subprocess.run(
            [sys.executable, tmp_path / "user.py"], capture_output=True, text=True
        )
        assert not done.stderr
        expected = [hits, 1 / 3, np.nan, shrunk, 1, 5, 2.5, 1, 2.5, np.nan, 2]
        assert_close(json.loads(done.stdout), expected, 1e-12)


@given(st.floats(-7, 7), st.floats(-7, 7), st.floats(-0.999, 0.999))
def test_bvn_cdf(h, k, rho):
    assert_close(kernels.bvn_cdf(h, k, rho), naive.bvn_cdf(h, k, rho), 1e-14)


def test_bvn_cdf_at_its_limits():
    for h, k in (0.3, -1.0), (2.0, 0.5), (np.inf, -9.0), (-np.inf, 1.0):
        low, high = sorted(special.ndtr([h, k]))
        np.testing.assert_allclose(kernels.bvn_cdf(h, k, 1.0), low, rtol=1e-12)
        assert_close(kernels.bvn_cdf(h, k, -1.0), max(low + high - 1, 0), 1e-15)
    assert np.isnan([kernels.bvn_cdf(0.0, 0.0, 1.1), kernels.bvn_cdf(0.0, np.nan, 0.0)]).all()


def test_polychoric_from_table():
    table = np.array([[30, 12, 0, 3], [0, 0, 0, 0], [9, 25, 0, 11], [2, 8, 0, 20]])
    expected = naive.polychoric(*rows_of(table).T.astype(float))
    assert_close(kernels.polychoric_from_table(table), expected, 1e-6)
    assert np.isnan(kernels.polychoric_from_table(table[:2]))
    with pytest.raises(ValueError, match="non-negative"):
        kernels.polychoric_from_table(-table)
    with pytest.raises(ValueError, match="at most 128"):
        kernels.polychoric_from_table(np.ones((2, 129), table.dtype))


@given(st.lists(st.sampled_from([np.nan, -np.inf, np.inf, 0.0, -0.0, 1.5, 2.0]), max_size=30))
def test_average_ranks(values):
    values = np.array(values)
    expected = stats.rankdata(values, nan_policy="omit")
    np.testing.assert_array_equal(kernels.average_ranks(values), expected)


def test_schur_downdate():
    start = random_covariance(0, 6)
    matrix, picks = start.copy(), [4, 1]
    fall = sum(kernels.schur_downdate(matrix, j) for j in [*picks, 4])
    explained = start[:, picks] @ np.linalg.solve(start[np.ix_(picks, picks)], start[picks])
    assert_close(matrix, start - explained, 1e-12)
    assert_close(fall, np.trace(explained), 1e-12)
    with pytest.raises(ValueError, match="position"):
        kernels.schur_downdate(matrix, 6)
    with pytest.raises(ValueError, match="square"):
        kernels.schur_downdate(matrix[:5], 0)
