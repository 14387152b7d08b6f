"""Bytes, bits, float32 and sums give what float64 gives row by row."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import fastpva
from fastpva._data import columns
from fastpva._data.narrowing import as_bytes
from fastpva._linalg import coded, counted, projected
from fastpva._linalg.products import ONE_THREAD, rough_error, rough_product
from fastpva._prediction import shares
from fastpva._runtime.parallel import Runner
from fastpva._scoring import compact

from ..helpers import assert_close, factor_data, seeds

pytestmark = pytest.mark.kernels


def answers(seed, n, p, levels=5):
    cuts = np.linspace(-1, 2, levels - 1)
    return np.digitize(factor_data(np.random.default_rng(seed), n, p, 3), cuts) - 2.0


def as_if_large(monkeypatch):
    for module in columns, compact:
        monkeypatch.setattr(module, "FEWEST_CODED", 0)


@settings(max_examples=25)
@given(seeds, st.sampled_from("CF"), st.sampled_from([float, np.float32, np.int64]), st.booleans())
def test_bytes_hold_every_value_and_gap(seed, order, dtype, is_strided):
    rng = np.random.default_rng(seed)
    data = rng.integers(-126, 127, rng.integers(1, 200, 2)).astype(dtype, order=order)
    if dtype is not np.int64:
        data[rng.random(data.shape) < 0.1] = np.nan
    data = data[::-1, ::2] if is_strided else data
    values, gap = as_bytes(data, Runner(2))
    np.testing.assert_array_equal(np.where(values == gap, np.nan, values), data)


@pytest.mark.parametrize("misfit", [0.5, 127, -127, -128, 256, np.inf, -np.inf, 1e-300, 2**32])
def test_one_value_that_does_not_fit_keeps_the_floats(misfit):
    data = np.zeros((3000, 300))
    data[-1, -1] = misfit
    assert as_bytes(data, Runner(2)) is None


@pytest.mark.parametrize("counter", counted.COUNTERS)
@pytest.mark.parametrize("shape", [(1, 1), (16, 252), (33, 8192), (50, 16_387)])
def test_each_counter_gives_the_products(counter, shape):
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=(shape[0], shape[1] + 3), dtype=np.uint8)
    codes[0] = 4  # the largest counts
    tables = rng.normal(size=(shape[0], 5))
    excesses = np.take_along_axis(tables - tables[:, :1], codes[:, : shape[1]], axis=1)
    found = counted.products_of_excesses(counter, codes, tables, shape[1], Runner(2))
    assert_close(np.triu(found) / shape[1], np.triu(excesses @ excesses.T) / shape[1], 1e-12)


@pytest.mark.parametrize(
    "counter_for", [lambda _: None, lambda _: counted.by_bits, counted.counter_for]
)
@pytest.mark.parametrize(("n", "levels", "gaps"), [(300, 2, 0), (8321, 5, 0), (333, 9, 0.1)])
def test_counted_bits_give_the_products(monkeypatch, counter_for, n, levels, gaps):
    data = answers(0, n, 19, levels)
    data[np.random.default_rng(1).random(data.shape) < gaps] = np.nan
    centred = np.nan_to_num(data - np.nanmean(data, axis=0))
    expected = fastpva.select_matrix(centred.T @ centred, 12)
    as_if_large(monkeypatch)
    monkeypatch.setattr(coded, "counter_for", counter_for)
    found = fastpva.select(data, 12, method="covariance")
    assert found.names == expected.names
    assert_close(found.explained, expected.explained, 1e-12)


@given(seeds)
def test_a_rough_product_is_within_its_bound(seed):
    rng = np.random.default_rng(seed)
    rows, depth, count = rng.integers(1, [20, 700, 150])
    left, right = rng.lognormal(size=(rows, depth)), rng.lognormal(size=(depth, count))
    found = rough_product(left.astype(np.float32), right, ONE_THREAD)
    np.testing.assert_allclose(found, left @ right, rtol=260 * 2.0**-24)
    assert rough_error(depth) >= 260 * 2.0**-24


@pytest.mark.parametrize("unit", [1, 1e-30, 1e30])
def test_rough_first_gains_change_no_pick(monkeypatch, unit):
    data = factor_data(np.random.default_rng(0), 40, 150)
    # Copies, and columns that float32 cannot tell from copies.
    data = unit * np.hstack([data, data, data + 1e-7 * data[::-1]])
    expected = fastpva.select(data, 25, method="covariance")
    monkeypatch.setattr(projected, "_WORTH_ROUGH", 0)
    assert fastpva.select(data, 25, method="covariance").names == expected.names


@pytest.mark.parametrize("method", ["predictive", "covariance", "pearson", "spearman"])
@pytest.mark.parametrize("kind", [np.int8, sparse.csr_array])
@pytest.mark.parametrize(("n", "q"), [(400, 6), (30, 28)])
def test_shares_from_sums_equal_those_from_rows(monkeypatch, method, kind, n, q):
    rng = np.random.default_rng(n)
    data = np.maximum(answers(1, n, 40, 7) - 1, 0)
    data[:, 0] = np.arange(n) == 7
    options = {"weights": rng.uniform(1, 3, n), "by": rng.integers(3, size=n), "method": method}
    options |= {"importance": rng.random(40), "counts": rng.integers(1, 3, n), "include": 0}
    expected = fastpva.cross_validate(data, q, **options)
    as_if_large(monkeypatch)
    monkeypatch.delattr(shares, "ScoredRows")
    found = fastpva.cross_validate(kind(data), q, **options)
    # Correlations use the rows up, after which the picks are a matter of rounding.
    sizes = slice(q if method == "predictive" else 6)
    for name in "held_out", "in_sample", "dropped_held_out":
        assert_close(getattr(found, name)[sizes], getattr(expected, name)[sizes], 1e-9)
    assert_close(found.by_group[1][sizes], expected.by_group[1][sizes], 1e-9)
