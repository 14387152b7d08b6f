"""float32 matrices, and matrices on disk."""

import tracemalloc

import numpy as np
import pytest

import fastpva

from ..helpers import METHODS, assert_close, factor_data, mixed_data

DATA = mixed_data(0, 200, 40, gaps=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_float32_is_the_rounded_estimate(method):
    single = fastpva.correlation(DATA, method, dtype=np.float32).matrix
    assert single.dtype == np.float32
    np.testing.assert_array_equal(single, fastpva.correlation(DATA, method).matrix.astype("f4"))
    in_single, in_double = (fastpva.select(DATA, 10, method=method, dtype=t) for t in ("f4", "f8"))
    assert in_single.names == in_double.names
    assert_close(in_single.explained, in_double.explained, 1e-6)


def test_float32_stops_at_the_rank():
    data = factor_data(np.random.default_rng(0), 15, 200)
    selection = fastpva.select_matrix(np.corrcoef(data.T).astype("f4"), 30)
    assert (len(selection.names), selection.repair) == (14, None)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_memory_map_is_filled_and_read_without_a_copy(tmp_path, order):
    data, path = factor_data(np.random.default_rng(0), 50, 3000, 5), tmp_path / "matrix.npy"
    out = np.lib.format.open_memmap(path, "w+", np.float32, (3000, 3000), order == "F")
    expected = fastpva.select_matrix(np.corrcoef(data.T).astype("f4"), 10, assume_psd=True)
    fastpva.correlation(data[:, :9], "pearson", dtype="f4")  # compiles
    tracemalloc.start()
    assert fastpva.correlation(data, "pearson", out=out, threads=2).matrix is out
    out.flush()
    selection = fastpva.select_matrix(np.load(path, mmap_mode="r"), 10, assume_psd=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 3
    assert selection.names == expected.names
    assert_close(out, np.corrcoef(data.T), 1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtype": np.float16}, "float64 or float32"),
        ({"out": np.empty((3, 3))}, r"shape \(40, 40\)"),
        ({"out": np.empty((40, 40), int)}, "float64 or float32"),
        ({"out": np.empty((40, 80))[:, ::2]}, "contiguous"),
        ({"out": np.empty((40, 40)), "dtype": "f4"}, "out holds float64"),
        ({"out": DATA[:40]}, "overlap"),
    ],
)
def test_bad_storage(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastpva.correlation(DATA, **options)
