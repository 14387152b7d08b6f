"""Arrow data give what the same pandas data do, in every form and at every entry point."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fastpva
from fastpva import multivariate
from fastpva.sklearn import PVASelector

from ..helpers import assert_close, mixed_data

FRAME = pd.DataFrame(mixed_data(0, 60, 5, gaps=0.03), columns=list("abcde"))


def whole(values):
    return pa.array(values, from_pandas=True)


def chunked(values):
    return pa.chunked_array([whole(values)[:1], whole(values)[1:]])


FORMS = {
    "table": lambda frame: pa.table({name: chunked(frame[name]) for name in frame}),
    "batch": lambda frame: pa.record_batch({name: whole(frame[name]) for name in frame}),
    "arrays": lambda frame: {name: whole(frame[name]) for name in frame},
    "chunked arrays": lambda frame: {name: chunked(frame[name]) for name in frame},
}
# New rows come with their columns reversed, so that reading them by position would show.
NEW = FRAME.iloc[:, ::-1]
CALLS = {
    "select": lambda form: fastpva.select(form(FRAME), 2, include="e").explained,
    "predict": lambda form: fastpva.select(FRAME, 2).predict(form(NEW))["b"],
    "correlation": lambda form: fastpva.correlation(form(FRAME)).matrix,
    "rank": lambda form: fastpva.rank(form(FRAME)),
    "cross_validate": lambda form: fastpva.cross_validate(form(FRAME), 2).held_out,
    "stability": lambda form: fastpva.stability(form(FRAME), 2, samples=3).frequency,
    "select_matrix": lambda form: fastpva.select_matrix(form(FRAME.cov()), 2).explained,
    "from_table": lambda form: fastpva.polychoric_from_table(form(FRAME.dropna()[:3].abs())),
    "pca": lambda form: multivariate.pca(form(FRAME)).transform(form(NEW)),
    "cca": lambda form: multivariate.cca(["a", "b"], ["c", "d"], data=form(FRAME)).eigenvalues,
    "transform": lambda form: PVASelector(2, include="e").fit_transform(form(FRAME)),
    "predict_dropped": lambda form: PVASelector(2).fit(form(FRAME)).predict_dropped(form(NEW)),
    "inverse_transform": lambda form: PVASelector(2).fit(FRAME).inverse_transform(form(NEW)),
}


@pytest.mark.filterwarnings("error:X does not have valid feature names")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("form", FORMS)
def test_tables(form, call):
    assert_close(np.asarray(CALLS[call](FORMS[form])), np.asarray(CALLS[call](pd.DataFrame)), 1e-12)


@pytest.mark.parametrize("form", [whole, chunked])
def test_single_columns(form):
    def results(form):
        numbers, labels = form(np.arange(1, 61)), form(list("uvwxyz") * 10)
        options = {"weights": numbers, "groups": labels, "include": form(["e"])}
        return [
            *fastpva.cross_validate(FRAME, 2, **options).held_out,
            *fastpva.rank(numbers),
            *multivariate.lda(FRAME, labels).eigenvalues,
        ]

    assert_close(results(form), results(np.array), 1e-12)


LEVELS = pd.Categorical(["low", "high", None, "mid"], ["low", "mid", "high"], ordered=True)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("values", "ranks"),
    [
        (LEVELS, [1, 3, np.nan, 2]),
        (["no", "yes", None, "no"], [1.5, 3, np.nan, 1.5]),
        ([False, True, None, False], [1.5, 3, np.nan, 1.5]),
        (pd.array([2**60, 2**60 + 2, None, 2**60 + 1], "Int64"), [1, 3, np.nan, 2]),
        (pd.array([None] * 4, "Int64"), [np.nan] * 4),
        ([None] * 4, [np.nan] * 4),
    ],
)
def test_column_types(form, values, ranks):
    assert_close(fastpva.rank(FORMS[form](pd.DataFrame({"a": values})))[:, 0], ranks, 0)


def test_chunks_with_their_own_ordered_dictionaries():
    chunks = [
        pa.DictionaryArray.from_arrays([0, 1], labels, ordered=True)
        for labels in (["low", "mid"], ["mid", "high"])
    ]
    assert fastpva.rank(pa.chunked_array(chunks)).tolist() == [1, 2.5, 2.5, 4]
