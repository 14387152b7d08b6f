"""BLAS keeps to one thread in short steps, and gets its threads back."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fastpva
from fastpva._runtime.blas import blas_for


def threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def three_threads():
    with blas_for():  # loads SciPy's
        pass
    with threadpool_limits(3, "blas"):
        if threads() != {3}:
            pytest.skip("this BLAS has no setting for its threads")
        yield


@pytest.mark.parametrize(("seconds", "expected"), [(0.01, 1), (10, 3)])
def test_only_a_long_step_keeps_the_threads(seconds, expected):
    with blas_for(seconds):
        assert threads() == {expected}
    assert threads() == {3}


def test_the_last_of_overlapping_steps_lifts_the_limit():
    first, second = blas_for(), blas_for()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert threads() == {1}
    assert threads() == {3}


def test_a_step_that_fails_lifts_the_limit():
    fastpva.repair([[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    with pytest.raises(np.linalg.LinAlgError), blas_for():
        np.linalg.cholesky(-np.eye(2))
    assert threads() == {3}
