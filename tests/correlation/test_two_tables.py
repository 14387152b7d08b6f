"""The block of correlations between two tables."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import fastpva
from fastpva._correlation.tiles import PairEstimator

from ..helpers import METHODS, assert_close, mixed_data, seeds

pytestmark = pytest.mark.kernels


def assert_is_block(data, split, method, **options):
    joint = fastpva.correlation(data, method, **options)
    block = fastpva.correlation(data[:, :split], method, other=data[:, split:], **options)
    assert_close(block.matrix, joint.matrix[:split, split:], 1e-9)
    assert block.kinds + block.other_kinds == joint.kinds
    assert [(*pair.positions, pair.reason) for pair in block.flagged] == [
        (i, j - split, pair.reason)
        for pair in joint.flagged
        for i, j in [pair.positions]
        if i < split <= j
    ]
    if joint.standard_errors is not None:
        expected = joint.standard_errors[:split, split:]
        np.testing.assert_allclose(block.standard_errors, expected, rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=25)
@given(
    seeds,
    st.integers(1, 28),
    st.sampled_from([0, 0.1, 0.7]),
    st.sampled_from([0.1, 1.0]),
    st.sampled_from([None, "weights", "counts"]),
)
def test_equals_the_block_of_the_joint_matrix(method, seed, split, gaps, noise, by_row):
    data, rng = mixed_data(seed, 50, 29, gaps, noise), np.random.default_rng(seed)
    data[:, rng.integers(29)] = 3
    options = {by_row: rng.integers(0, 4, 50)} if by_row else {}
    assert_is_block(data, split, method, standard_errors=method == "polychoric", **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("missing", ["pairwise", "complete", "impute"])
def test_many_tiles(method, missing):
    size = 40 if missing == "impute" else 450
    assert_is_block(mixed_data(0, 80, size, 0.002), size // 2 - 2, method, missing=missing)


@pytest.mark.parametrize("method", METHODS)
def test_only_the_block_is_computed(method, monkeypatch):
    sizes, compute = [], PairEstimator.compute

    def counting(self, tile):
        sizes.append(np.prod(np.diff(tile)))
        return compute(self, tile)

    monkeypatch.setattr(PairEstimator, "compute", counting)
    data = mixed_data(0, 30, 1003)
    fastpva.correlation(data[:, :1000], method, other=data[:, 1000:])
    assert 3 * 1000 <= sum(sizes) <= (3 + 14) * 1000


@pytest.mark.parametrize("method", ["pearson", "spearman", "latent"])
def test_sparse_on_either_side(method):
    data = np.maximum(mixed_data(1, 60, 45, 0.05) - 1, 0)
    expected = fastpva.correlation(data, method).matrix[:19, 19:]
    for first, second in (sparse.csr_array, np.array), (np.array, sparse.coo_matrix):
        block = fastpva.correlation(first(data[:, :19]), method, other=second(data[:, 19:]))
        assert_close(block.matrix, expected, 1e-9)


def test_names_rows_and_display():
    before = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 5]})
    after = pd.DataFrame({"a": [5, 4, 3, 2, 1], "c": 7, "d": [1, 2, None, None, None]})
    result = fastpva.correlation(before, "spearman", other=after.iloc[::-1])
    expected = pd.DataFrame({"a": [-1, -0.8], "c": np.nan, "d": np.nan}, ["a", "b"])
    pd.testing.assert_frame_equal(result.to_frame(), expected)
    assert result.constant == ["c"]
    assert [(pair.first, pair.second) for pair in result.flagged] == [("a", "d"), ("b", "d")]
    lines = str(result).splitlines()
    assert lines[0] == "Spearman correlations of 2 variables with 3 from 5 rows"
    assert lines[1].split() == ["a", "c", "d"]
    assert ["b", "-0.800", "-", "-"] in [line.split() for line in lines]
    declared = fastpva.correlation(before, "polychoric", other=after, ordinal=["a"])
    assert (declared.kinds, declared.other_kinds[0]) == (["ordinal", "continuous"], "ordinal")


def test_one_column_and_out():
    data = mixed_data(0)
    out = np.zeros((3, 2), np.float32, order="F")
    assert fastpva.correlation(data[:, :3], other=data[:, 3:], out=out).matrix is out
    assert_close(out, fastpva.correlation(data).matrix[:3, 3:], 1e-7)
    column = fastpva.correlation(data[:, :3], other=data[:, 4])
    assert column.other_names == ["y0"]
    assert_close(column.matrix, out[:, 1:], 1e-7)


def test_bad_input():
    data = mixed_data(0)
    with pytest.raises(ValueError, match="other has 59 rows, but data has 60"):
        fastpva.correlation(data, other=data[1:])
    with pytest.raises(ValueError, match="other has no columns"):
        fastpva.correlation(data, other=data[:, :0])
    with pytest.raises(ValueError, match=r"shape \(5, 2\)"):
        fastpva.correlation(data, other=data[:, :2], out=np.empty((5, 5)))
    with pytest.raises(ValueError, match="'colour'"):
        fastpva.correlation(data, other={"colour": ["red", "green", "blue"] * 20})


@pytest.mark.parametrize(
    "use",
    [
        lambda block: fastpva.select(block, 4),
        lambda block: fastpva.select_matrix(block, 4),
        lambda block: fastpva.explained(block, [0]),
        lambda block: fastpva.repair(block),
        lambda block: fastpva.multivariate.pca(block),
        lambda block: fastpva.multivariate.cca(["x0"], ["y0"], data=block),
    ],
)
def test_a_block_is_no_matrix_even_if_square(use):
    data = mixed_data(0, p=6)
    with pytest.raises(ValueError, match="leave out other="):
        use(fastpva.correlation(data[:, :3], other=data[:, 3:]))
