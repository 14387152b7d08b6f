"""Pearson correlations of small whole numbers, by sums of bytes and by look-ups."""

import numpy as np
import pytest

import fastpva
from fastpva._correlation.methods import small_integers
from fastpva._data.columns import read_columns
from fastpva._runtime.parallel import Runner

from ..helpers import assert_close

pytestmark = pytest.mark.kernels


def is_coded(x):
    return small_integers.SmallIntegers.of(read_columns(x), Runner()) is not None


@pytest.mark.parametrize("width", [16, 64])
@pytest.mark.parametrize(
    ("rows", "low", "high"),
    [(5, 0, 3), (5, 0, 6), (2051, 10, 14), (301, 0, 2), (2051, -127, 1), (99, 1900, 2028)],
)
def test_either_width_of_panel_gives_numpys_matrix(monkeypatch, width, rows, low, high):
    monkeypatch.setattr(small_integers, "_PANEL_WIDTH", width)
    x = np.random.default_rng(0).integers(low, high, (rows, 301))
    x[:2] = [[low], [high - 1]]
    expected = np.corrcoef(x.T)
    assert is_coded(x)
    assert_close(fastpva.correlation(x, "pearson").matrix, expected, 1e-13)
    block = fastpva.correlation(x[:, :37], "pearson", other=x[:, 37:])
    assert_close(block.matrix, expected[:37, 37:], 1e-13)


@pytest.mark.parametrize("top", [1, 2, 3, 4, 7, 8])
def test_the_largest_sums_of_small_codes_do_not_overflow(monkeypatch, top):
    monkeypatch.setattr(small_integers, "_PANEL_WIDTH", 16)
    x = np.full((8400, 260), top)
    x[-100:] = np.random.default_rng(0).integers(top + 1, size=(100, 260))
    x[-1] = 0
    assert is_coded(x)
    assert_close(fastpva.correlation(x, "pearson").matrix, np.corrcoef(x.T), 1e-13)


@pytest.mark.parametrize("misfit", [0.5, 1 + 1e-12, 128, -126, 1e30])
def test_a_value_without_a_code_is_not_rounded(misfit):
    x = np.random.default_rng(1).integers(0, 3, (60, 300)).astype(float)
    x[-1, -1] = misfit
    assert not is_coded(x)
    assert_close(fastpva.correlation(x, "pearson").matrix, np.corrcoef(x.T), 1e-13)
