"""Every form of input gives the same answer, or an error that names the cause."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastpva

from ..helpers import METHODS, assert_close, mixed_data

WHOLE = np.round(3 * mixed_data(0, 50, 4))
GAPPY = np.where(np.random.default_rng(0).random(WHOLE.shape) < 0.1, np.nan, WHOLE)
NAMES = list("abcd")
FRAME = pd.DataFrame(GAPPY, columns=NAMES)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        read_only,
        lambda x: np.repeat(x, 2, axis=1)[::-1, ::2],
        lambda x: x.tolist(),
        lambda x: x.astype(np.int64) + 2**62,
        lambda x: pd.DataFrame(x.astype(np.int64) + 2**62).astype({0: "Int64"}),
        lambda x: np.rec.fromarrays(x.T),
        *(lambda x, t=t: x.astype(t) for t in ("i1", "u2", ">i4", "f2", "f4", "g", object)),
    ],
)
def test_layouts_and_types(method, convert):
    expected = fastpva.correlation(WHOLE, method).matrix
    assert_close(fastpva.correlation(convert(WHOLE), method).matrix, expected, 1e-12)


TABLES = {
    "pandas": lambda: FRAME,
    "nullable": lambda: FRAME.astype("Int64"),
    "arrow-backed": lambda: FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda: FRAME.astype("Int64").astype(object),
    "decimals": lambda: FRAME.map(lambda x: None if x != x else decimal.Decimal(x)),
    "polars": lambda: pl.from_pandas(FRAME).cast(pl.Int16),
    "polars with NaN": lambda: pl.DataFrame(GAPPY, schema=NAMES),
    "arrow": lambda: pa.Table.from_pandas(FRAME),
    "mapping": lambda: dict(FRAME.items()),
}


@pytest.mark.parametrize("kind", TABLES)
def test_tables_with_gaps(kind):
    result = fastpva.correlation(TABLES[kind]())
    assert result.names == NAMES
    np.testing.assert_array_equal(result.matrix, fastpva.correlation(GAPPY).matrix)
    np.testing.assert_array_equal(fastpva.rank(TABLES[kind]()), FRAME.rank())


def test_masked_values_are_gaps_whatever_lies_beneath():
    for hidden in -99, np.inf:
        masked = np.ma.masked_equal(np.nan_to_num(GAPPY, nan=hidden), hidden)
        assert_close(fastpva.correlation(masked).matrix, fastpva.correlation(GAPPY).matrix, 0)
        assert_close(fastpva.rank(masked[:, 0]), FRAME.a.rank(), 0)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_two_valued_text_and_booleans(make):
    answers = ["no", "yes", None, "yes", "no", "yes", "no"]
    truth = [None if answer is None else answer == "yes" for answer in answers]
    x = [1, 5, 2, 3, 4, 6, 2]
    expected = fastpva.correlation({"x": x, "y": [0, 1, None, 1, 0, 1, 0]}).matrix
    for y in answers, truth:
        assert_close(fastpva.correlation(make({"x": x, "y": y})).matrix, expected, 0)


def test_arrow_chunks_with_different_dictionaries():
    first = pa.DictionaryArray.from_arrays([0, 1, 0], ["low", "mid"], ordered=True)
    second = pa.DictionaryArray.from_arrays([2, 1, 2], ["low", "mid", "high"], ordered=True)
    ranks = fastpva.rank(pa.table({"y": pa.chunked_array([first, second])}))
    assert ranks[:, 0].tolist() == [1.5, 3.5, 1.5, 5.5, 3.5, 5.5]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_callers_data_are_untouched(method, order):
    data, weights = np.array(GAPPY, order=order), np.linspace(0.5, 2, 50)
    fastpva.select(data, 2, method=method, weights=weights)
    fastpva.rank(data)
    np.testing.assert_array_equal(data, GAPPY)
    np.testing.assert_array_equal(weights, np.linspace(0.5, 2, 50))


def test_complete_rows():
    with pytest.warns(fastpva.FastPVAWarning, match=f"{50 - len(FRAME.dropna())} rows with gaps"):
        result = fastpva.correlation(FRAME, "pearson", missing="complete")
    assert result.n_rows == len(FRAME.dropna())
    assert_close(result.matrix, FRAME.dropna().corr(), 1e-12)


def test_the_rule_for_ordinal_columns():
    rows = np.arange(60)
    declared = pd.Categorical(rows * 7 % 20, ordered=True)
    frame = pd.DataFrame({"few": rows % 12 / 7, "many": rows % 13, "declared": declared, "one": 1})

    def kinds(**options):
        return [kind[:4] for kind in fastpva.correlation(frame, "polychoric", **options).kinds]

    assert kinds() == ["ordi", "cont", "ordi", "cons"]
    assert kinds(ordinal=["many"]) == kinds(ordinal=1) == ["cont", "ordi", "cont", "cons"]
    assert kinds(ordinal=[]) == ["cont", "cont", "cont", "cons"]
    assert kinds(ordinal=True) == ["ordi", "ordi", "ordi", "cons"]


def test_columns_by_name_position_or_mask():
    for include in "c", 2, -2, np.array([2]), ["c", 2], FRAME.columns == "c":
        assert fastpva.select(FRAME, 1, include=include).names == ["c"]
    numbered = FRAME.set_axis([1, 2, 3, 2020], axis=1)
    assert fastpva.select(numbered, 2, include=[2020, "1"]).names == [2020, 1]
    with pytest.raises(ValueError, match="both the name of one column and the position"):
        fastpva.select(numbered, 1, include=[1])
    assert fastpva.select_matrix(FRAME.corr(), 1, include="d").indices.tolist() == [3]


COLOURS = ["red", "green", "blue", "red", "blue"] * 10


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.arange(5.0), {}, "two dimensions"),
        (np.zeros((4, 3, 2)), {}, "two dimensions"),
        (None, {}, "two dimensions"),
        ("survey.csv", {}, "file name"),
        ([[1, 2], [3], [4, 5]], {}, "same number of values"),
        (np.zeros((5, 0)), {}, "no columns"),
        (FRAME[:2], {}, "too few rows"),
        (FRAME[:0], {}, "too few rows"),
        (FRAME.assign(e=np.nan), {"missing": "complete"}, "0 rows without a gap"),
        (WHOLE * 1j, {}, "real numbers"),
        (np.ones((5, 3)), {}, "every column is constant"),
        (FRAME.assign(e=-np.inf), {}, "infinite.*'e'"),
        (FRAME.assign(colour=COLOURS), {}, "unordered.*'colour'"),
        (FRAME.assign(colour=pd.Categorical(COLOURS)), {}, "unordered.*'colour'"),
        (pl.DataFrame({"colour": COLOURS}).cast(pl.Categorical), {}, "unordered.*'colour'"),
        (FRAME.assign(e=[1, "UNK"] * 25), {}, "'e' mixes numbers with text such as 'UNK'"),
        (FRAME.assign(seen=datetime.datetime(2020, 1, 1)), {}, "'seen' has the type"),
        (FRAME.set_axis(list("abca"), axis=1), {}, "unique.*'a'"),
        (pl.from_pandas(FRAME).lazy(), {}, "collect"),
        (FRAME, {"q": 0}, "q must be at least 1"),
        (FRAME, {"q": 5}, "q=5 is more than the 4 columns"),
        (FRAME, {"q": 0.8}, "q must be a whole number"),
        (FRAME, {"q": 4, "exclude": "a"}, "3 columns outside exclude"),
        (FRAME, {"q": 1, "include": ["a", "b"]}, "2 picks required by include"),
        (FRAME, {"include": "a", "exclude": "a"}, "both in include and in exclude: 'a'"),
        (FRAME, {"include": ["aa"]}, "no column named 'aa'; did you mean 'a'"),
        (FRAME, {"exclude": [4]}, "position 4 is out of range"),
        (FRAME, {"ordinal": ["z"]}, "ordinal: there is no column named 'z'"),
        (FRAME.assign(e=1), {"include": "e"}, "'e' cannot be picked"),
        (mixed_data(0, 200), {"ordinal": True, "method": "polychoric"}, "'x2' cannot be ordinal"),
        (FRAME, {"target": 80}, "target must be a share"),
        (FRAME, {"weights": np.r_[-1, np.ones(49)]}, "non-negative, but row 0"),
        (FRAME, {"weights": np.r_[np.ones(49), np.nan]}, "finite, but row 49"),
        (FRAME, {"weights": np.ones(3)}, "each of the 50 rows"),
        (FRAME, {"weights": np.zeros(50)}, "all zero"),
        (FRAME, {"method": "kendall"}, "method must be one of"),
        (FRAME, {"missing": "drop"}, "missing must be one of"),
        (FRAME, {"zero_cells": 0.5}, "zero_cells must be one of"),
        (FRAME, {"threads": 0}, "threads must be at least 1"),
        (FRAME, {"progress": "yes"}, "progress must be"),
    ],
)
def test_bad_data(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastpva.select(data, **{"q": 2} | options)


@pytest.mark.parametrize("assume_psd", [False, True])
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "square"),
        (np.ones(3), "square"),
        ([[1, 0.5], [0.4, 1]], "not symmetric"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
        ([[1, 0], [0, np.inf]], "finite"),
        ([[1, 0], [0, -1]], "'x1' a negative variance"),
    ],
)
def test_bad_matrix(matrix, message, assume_psd):
    with pytest.raises(ValueError, match=message):
        fastpva.select_matrix(matrix, 1, assume_psd=assume_psd)


@pytest.mark.parametrize("table", [[1, 2], [[1, -1], [1, 1]], [[1, np.nan], [1, 1]]])
def test_bad_table(table):
    with pytest.raises(ValueError, match="table must"):
        fastpva.polychoric_from_table(table)


def test_empty_rows_of_a_table_are_no_levels():
    expected = fastpva.polychoric_from_table([[5, 2], [1, 7]])
    assert fastpva.polychoric_from_table([[5, 0, 2], [0, 0, 0], [1, 0, 7]]) == expected
    assert np.isnan(fastpva.polychoric_from_table([[5, 2], [0, 0]]))


def test_a_job_that_cannot_fit_is_refused_with_its_size():
    data = np.broadcast_to(np.arange(3, dtype=np.int8)[:, None], (3, 2_000_000))
    with pytest.raises(MemoryError, match=r"2,000,000 variables needs 32,000\.\d GB"):
        fastpva.correlation(data)


def test_a_series_goes_by_its_labels():
    weights, shuffled = pd.Series(np.linspace(0.1, 3, 50)), FRAME.sort_values("c")
    expected = fastpva.correlation(FRAME, weights=weights).matrix
    assert_close(fastpva.correlation(shuffled, weights=weights).matrix, expected, 1e-10)
    columns = {"a": FRAME.a, **dict(shuffled[["b", "c", "d"]].items())}
    assert_close(fastpva.correlation(columns, weights=weights).matrix, expected, 1e-10)
    with pytest.raises(ValueError, match="index of weights does not match"):
        fastpva.correlation(FRAME.set_axis(range(5, 55)), weights=weights)
    mask = pd.Series({"d": True, "c": False, "b": False, "a": False})
    assert fastpva.select(FRAME, 1, include=mask).names == ["d"]
    labels = pd.Series(["u", None, None, None], list("dcba"), dtype="string")
    assert fastpva.select(FRAME, 1, subscales=labels, min_per_subscale=1).names == ["d"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x,
        pd.CategoricalIndex,
        lambda x: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(x))),
    ],
)
def test_every_pandas_form_keeps_the_declared_order(wrap):
    column = wrap(pd.Categorical([1, 2, 3, None], [3, 2, 1], ordered=True))
    np.testing.assert_array_equal(fastpva.rank(column), [3, 2, 1, np.nan])
    both = {"x": column, "y": pd.array([1, None, 0, 5], "Int64"), "z": [1, pd.NA, 0, 5]}
    np.testing.assert_array_equal(fastpva.rank(both)[0], [3, 2, 2])


def test_a_stored_pandas_index_is_no_variable():
    assert fastpva.correlation(pa.Table.from_pandas(FRAME.dropna())).names == NAMES
