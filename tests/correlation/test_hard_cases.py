"""Small inputs that trip other tools."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastpva

from ..helpers import METHODS, RANK_METHODS, assert_close, mixed_data, rows_of

pytestmark = pytest.mark.kernels
every_method = pytest.mark.parametrize("method", METHODS)

X = [1, 1, 1, 2, 2, 2, 3, 3, 3, 1, 2, 3]
Y = [1, 1, 2, 1, 2, 3, 2, 3, 3, 3, 2, 1]
GAP = np.nan
INDEFINITE = np.array([[1, 0.9, 0.9], [0.9, 1, -0.2], [0.9, -0.2, 1]])


def pair(data, method, **options):
    return fastpva.correlation(data, method, **options).matrix[0, 1]


def assert_is_base(data, method):
    assert_close(pair(data, method), pair({"x": X, "y": Y}, method), 1e-12)
    if method == "polychoric":
        assert_close(pair(data, method), 0.3248, 5e-5)


@pytest.mark.parametrize("method", RANK_METHODS)
def test_gaps_in_the_codes(method):
    assert_is_base({"x": X, "y": [{3: 10}.get(y, y) for y in Y]}, method)


@pytest.mark.parametrize("method", RANK_METHODS)
def test_unused_declared_level(method):
    y = pd.Categorical([{2: 4, 3: 5}.get(y, y) for y in Y], [1, 2, 3, 4, 5], ordered=True)
    assert_is_base(pd.DataFrame({"x": X, "y": y}), method)


@every_method
@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_ordered_text(method, library):
    order = ["low", "medium", "high"]
    words = [order[y - 1] for y in Y]
    if library == "pandas":
        data = pd.DataFrame({"x": X, "y": pd.Categorical(words, order, ordered=True)})
    elif library == "polars":
        data = pl.DataFrame({"x": X, "y": pl.Series(words, dtype=pl.Enum(order))})
    else:
        y = pa.DictionaryArray.from_arrays(np.array(Y) - 1, order, ordered=True)
        data = pa.table({"x": X, "y": y})
    assert_is_base(data, method)


@every_method
def test_missing_is_no_level(method):
    assert_is_base({"x": X + [GAP] * 3, "y": Y + [GAP] * 3}, method)


@pytest.mark.parametrize("method", ["polychoric", "latent"])
def test_sparse_table(method):
    data = {
        "x": [1, 1, 1, 1, 2, 2, 2, 2, 1, 2],
        "y": [1, 2, 3, 4, 2, 3, 4, 5, 1, 5],
        "z": [2, 2, 3, 3, 3, 4, 4, 4, 2, 3],
    }
    result = fastpva.correlation(data, method)
    assert_close(result.matrix[0, 1], 0.7376, 5e-5 if method == "polychoric" else 0.05)
    assert [(f.first, f.second, f.reason) for f in result.flagged] == [
        ("x", "z", "on the boundary, adjusted")
    ]
    assert 0.5 < result.matrix[0, 2] < 1


FEW_SHARED = {
    "none": ([1, 2, 1, 2, GAP, GAP, GAP, GAP], [GAP, GAP, GAP, GAP, 1, 2, 2, 1], "fewer than"),
    "one": ([1, 2, 1, 2, 1, GAP, GAP, GAP], [GAP, GAP, GAP, GAP, 1, 2, 2, 1], "fewer than"),
    "two": ([1, 2, 1, 2, 1, 2, GAP, GAP], [GAP, GAP, GAP, GAP, 1, 2, 2, 1], "fewer than"),
    "constant": ([1, 2, 1, 2, 0.1, 0.1, 0.1, GAP], [GAP, GAP, GAP, GAP, 1, 2, 2, 1], "constant"),
}


@every_method
@pytest.mark.parametrize("ordinal", [True, False, ["x"], ["y"]])
@pytest.mark.parametrize("shared", FEW_SHARED)
def test_too_little_shared(method, ordinal, shared):
    x, y, reason = FEW_SHARED[shared]
    data = {"x": x, "y": y, "z": [1, 2, 2, 2, 1, 1, 2, 1]}
    result = fastpva.correlation(data, method, ordinal=ordinal)
    assert np.argwhere(np.isnan(result.matrix)).tolist() == [[0, 1], [1, 0]]
    assert result.flagged[0].positions == (0, 1)
    assert reason in result.flagged[0].reason
    with pytest.warns(fastpva.FastPVAWarning, match="counted as 0") as caught:
        selection = fastpva.select(data, 1, method=method, ordinal=ordinal, include=["x"])
    assert len(caught) == 1
    if selection.repair is None:
        assert selection.residual_variance[1] == 1


@every_method
def test_constant_columns(method):
    data = {"a": [0.1] * 3, "b": [0.7] * 3, "c": [1, 2, 3], "d": [1, 3, 2], "e": [GAP] * 3}
    with pytest.warns(fastpva.FastPVAWarning, match="'a', 'b', 'e'"):
        result = fastpva.correlation(data, method)
    assert np.isnan(result.matrix[[0, 1, 4]]).all()
    assert result.constant == ["a", "b", "e"]
    selection = fastpva.select(data, 1, method=method)
    assert selection.names == ["c"]
    assert selection.left_out == ["a", "b", "e"]
    assert_close(selection.explained, (1 + result.matrix[2, 3] ** 2) / 2, 1e-12)


def test_indefinite_matrix():
    with pytest.warns(fastpva.FastPVAWarning, match="indefinite"):
        selection = fastpva.select_matrix(INDEFINITE, 2)
    assert_close(selection.repair.min_eigenvalue, np.linalg.eigvalsh(INDEFINITE)[0], 1e-12)
    change = np.abs(fastpva.repair(INDEFINITE) - INDEFINITE).max()
    assert_close(selection.repair.max_change, change, 1e-12)
    assert selection.explained[-1] <= 1
    assert (selection.residual_variance >= 0).all()
    assert fastpva.explained(INDEFINITE, [0, 1]) <= 1
    with pytest.raises(ValueError, match="negative residual variance"):
        fastpva.select_matrix(INDEFINITE, 2, assume_psd=True)


@every_method
def test_past_the_rank(method):
    with pytest.warns(fastpva.FastPVAWarning, match="rank is exhausted"):
        selection = fastpva.select({"a": X, "b": Y, "c": X, "d": Y}, 3, method=method)
    assert selection.names == ["a", "b"]
    assert selection.stopped == "rank"
    assert_close(selection.explained[-1], 1, 1e-12)


@every_method
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_pair_ignores_other_columns(method, gaps):
    data = mixed_data(1, gaps=gaps)
    extra = np.column_stack([data, np.arange(len(data)) % 2])
    alone = fastpva.correlation(data, method).matrix
    assert_close(fastpva.correlation(extra, method).matrix[:5, :5], alone, 1e-12)


@pytest.mark.parametrize("method", ["polychoric", "latent"])
@pytest.mark.parametrize("unshared", [[], [[0, GAP], [1, GAP], [GAP, 0]]])
def test_rare_events(method, unshared):
    result = fastpva.correlation([*rows_of([[194, 3], [3, 0]]), *unshared], method)
    assert_close(result.matrix[0, 1], -0.10, 0.05 if unshared else 0.005)
    assert "boundary" in result.flagged[0].reason


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[96, 2], [2, 0]], {"none": -1, "half": 0.624, "shrink": -0.108}),
        ([[40, 10], [0, 10]], {"none": 1, "half": 0.897, "shrink": 0.897}),
        ([[0, 0, 4], [0, 9, 0], [2, 0, 0]], {"none": -1, "half": -1, "shrink": -1}),
    ],
)
def test_zero_cell_rules(table, expected):
    for rule, value in expected.items():
        assert_close(fastpva.polychoric_from_table(table, zero_cells=rule), value, 5e-4)


@pytest.mark.parametrize("size", [2, 3, 60])
@pytest.mark.parametrize("form", [np.corrcoef, np.cov])
def test_matrix_given_as_data(size, form):
    matrix = form(mixed_data(0, 100, size).T)
    for given in matrix, pd.DataFrame(matrix), matrix.round(3):
        with pytest.raises(ValueError, match="select_matrix"):
            fastpva.select(given, 1)


@pytest.mark.parametrize("rows", [5, 60])
def test_data_given_as_matrix(rows):
    with pytest.raises(ValueError, match="use select"):
        fastpva.select_matrix(mixed_data(0, rows), 1)
