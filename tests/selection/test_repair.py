import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastpva

from .. import naive
from ..helpers import METHODS, assert_close, mixed_data, random_covariance, seeds


def indefinite(seed, p):
    noise = np.random.default_rng(seed).uniform(-0.2, 0.2, (p, p))
    matrix = np.clip(random_covariance(seed, p, 2, scaled=False) + noise + noise.T, -1, 1)
    np.fill_diagonal(matrix, 1)
    return matrix


@given(seeds, st.integers(5, 30))
def test_both_repairs(seed, p):
    matrix = indefinite(seed, p)
    clipped, nearest = fastpva.repair(matrix), fastpva.repair(matrix, "nearest")
    assert_close(clipped, naive.clip(matrix), 1e-12)
    for repaired in clipped, nearest:
        assert np.linalg.eigvalsh(repaired)[0] > -1e-12
        assert (repaired.diagonal() == 1).all()
        np.testing.assert_array_equal(repaired, repaired.T)
    assert np.linalg.norm(nearest - matrix) <= np.linalg.norm(clipped - matrix) + 1e-9


@pytest.mark.parametrize("method", ["clip", "nearest"])
def test_covariances_are_repaired_as_correlations(method):
    matrix, scales = indefinite(0, 10), np.outer(np.logspace(-4, 4, 10), np.logspace(-4, 4, 10))
    assert_close(
        fastpva.repair(matrix * scales, method) / scales, fastpva.repair(matrix, method), 1e-9
    )


@pytest.mark.parametrize(("p", "rank"), [(10, 3), (10, 12), (700, 50)])
def test_a_sound_matrix_comes_back_unchanged(p, rank):
    matrix = random_covariance(0, p, rank)
    repaired = fastpva.repair(matrix)
    np.testing.assert_array_equal(repaired, matrix)
    assert not np.shares_memory(repaired, matrix)


def test_a_fault_in_the_last_rows_is_found():
    matrix = random_covariance(0, 700, 2000, scaled=False)
    matrix[0, -1] = matrix[-1, 0] = 0.999
    assert fastpva.select_matrix(matrix, 2).repair.min_eigenvalue < 0


@pytest.mark.parametrize("method", METHODS)
@given(seeds)
def test_shares_stay_shares_on_sparse_data(method, seed):
    selection = fastpva.select(mixed_data(seed, 12, 25, gaps=0.4), method=method)
    assert (np.diff(selection.explained) >= 0).all()
    assert 0 < selection.explained[0] <= selection.explained[-1] <= 1
    assert (selection.residual_variance >= 0).all()
