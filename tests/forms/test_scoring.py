"""Short forms: scoring new rows."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import fastpva

from .test_picks_and_figures import BFI_KEY, QUICK, likert

WORDS = ["Never", "Rarely", "Sometimes", "Often", "Always"]
KEY = {"s": ["a", "-b", "c", "d"]}


@pytest.fixture
def answers():
    table = pd.DataFrame(likert(0, p=4), columns=list("abcd"))
    return table.assign(b=6 - table.b)


def whole(data, **options):
    return fastpva.short_form(data, KEY, 4, **QUICK | options)


def test_scores_need_only_the_chosen_items(bfi):
    known, new = bfi[:2000].assign(seen=pd.Timestamp("2020-01-01")), bfi[2000:].dropna()
    form = fastpva.short_form(known, dict(reversed(BFI_KEY.items())), 3, **QUICK)
    expected = pd.DataFrame(
        {
            scale: sum(7 - new[item[1:]] if item[0] == "-" else new[item] for item in items)
            for scale, items in form.key.items()
        },
        dtype=float,
    )
    assert list(expected) == list(BFI_KEY)[::-1]
    few = new[form.columns[::-1]]
    pd.testing.assert_frame_equal(form.score(few.assign(note=pd.Timestamp("2021"))), expected)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(form)).score(new[:1]), expected[:1])
    columns = {name: few[name].to_numpy() for name in few}
    for table in pl.DataFrame(columns), pa.table(columns), columns:
        scores = form.score(table)
        assert type(scores) is type(table)
        np.testing.assert_array_equal(scores["Open"], expected["Open"])
    for array in new[form.columns].to_numpy(), new.assign(seen=0).to_numpy():
        np.testing.assert_array_equal(form.score(array), expected)
    assert form.score(few[:0]).shape == (0, 5)
    with pytest.raises(ValueError, match=repr(form.columns[0])):
        form.score(few.drop(columns=form.columns[0]))


def test_gaps_are_prorated_if_enough_is_answered(answers):
    new = {
        "a": [5, 5, 5, None],
        "b": [2, 2, None, None],
        "c": [3, None, None, None],
        "d": [None] * 4,
    }
    with pytest.warns(fastpva.FastPVAWarning, match="in 2 of 4 rows"):
        np.testing.assert_array_equal(whole(answers).score(new)["s"], [16, 18, np.nan, np.nan])
    lenient = whole(answers, min_answered=0.25)
    np.testing.assert_array_equal(lenient.score(new)["s"], [16, 18, 20, np.nan])
    assert np.isnan(whole(answers, min_answered=1).score(new)["s"]).all()


def test_an_item_without_its_extreme_answers_is_reflected_on_the_scales_range(answers):
    new = {"a": [1], "b": [2], "c": [1], "d": [1]}
    with pytest.warns(fastpva.FastPVAWarning, match="'b' on 1 to 5, with answers from 2 to 5"):
        assert whole(answers.assign(b=answers.b.clip(2))).score(new)["s"] == [7]
    for stated in (0, 7), {"s": (0, 7)}, {"b": (0, 7)}, {"b": (0, 7), "s": (1, 5)}:
        form = whole(answers, answer_range=stated)
        assert (form.score(new)["s"], form.answer_range["b"], form.notes) == ([8], (0, 7), ())
    assert form.answer_range["a"] == (1, 5)
    declared = answers.astype(pd.CategoricalDtype(np.arange(1.0, 8), ordered=True))
    assert whole(declared).score(new)["s"] == [9]


def test_new_answers_outside_the_range(answers):
    new = {"a": [1], "b": [1], "c": [99], "d": [1]}
    with pytest.raises(ValueError, match="'c' has 99, and its range is 1 to 5"):
        whole(answers).score(new)
    with pytest.raises(ValueError, match="outside the stated range in 'c'"):
        whole(answers, answer_range=(1, 5)).score(new)


def test_answers_in_words(answers):
    answers = answers.assign(b=answers.b.clip(2))
    text = answers.map(lambda answer: WORDS[int(answer) - 1])
    ordered = text.astype(pd.CategoricalDtype(WORDS, ordered=True))
    ordered["b"] = ordered.b.cat.remove_unused_categories()
    expected = whole(answers).score(answers)
    pd.testing.assert_frame_equal(whole(ordered).score(text), expected)
    pd.testing.assert_frame_equal(whole(ordered, answer_range=(0, 4)).score(ordered), expected - 4)
    with pytest.raises(ValueError, match="does not fit its 5 categories"):
        whole(ordered, answer_range=(1, 7))
    with pytest.raises(ValueError, match="'Maybe'"):
        whole(ordered).score(text.assign(a="Maybe"))
    # The alphabet is no order: it would put "agree" below "disagree".
    with pytest.raises(
        ValueError, match=r"a sum needs answers in order, but there is text .* in 'a'"
    ):
        whole(answers.assign(a=np.where(answers.a > 3, "agree", "disagree")))


def test_numerals_and_yes_or_no_need_no_declared_order(answers):
    spelled = (10 * answers - 10).astype(int).astype(str)
    pd.testing.assert_frame_equal(
        whole(spelled).score(spelled), 10 * whole(answers).score(answers) - 40
    )
    flags = answers > 3
    said = flags.map({False: "No", True: "Yes"}.get)
    expected = whole(flags).score(flags)
    pd.testing.assert_frame_equal(whole(said, answer_range=(0, 1)).score(said), expected)


def test_an_item_in_two_scales_and_a_name_with_a_minus(answers):
    data = answers.rename(columns={"d": "-d"})
    form = fastpva.short_form(
        data, {"s": ["a", "-b", "-d"], "t": ["b", "--d"]}, {"s": 3, "t": 2}, **QUICK
    )
    assert form.columns == ["a", "b", "-d"]
    assert form.score({"a": [1], "b": [2], "-d": [5]}) == {"s": [10], "t": [3]}
    with pytest.raises(ValueError, match="both a column and 'd' reversed"):
        fastpva.short_form(data.assign(d=1), {"s": ["a", "-d"]}, 1)


def test_a_sparse_layer_of_an_annotated_table(answers):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(answers.rename(index=str) * 0, layers={"raw": csr_array(answers.values)})
    scores = whole(data, layer="raw").score(data)
    np.testing.assert_array_equal(scores, whole(answers).score(answers))


@pytest.mark.parametrize("codes", [[-9], [9], [98, 99]])
def test_a_code_among_the_answers_stops(answers, codes):
    assert whole(answers).notes == ()
    answers.iloc[: len(codes), 0] = codes
    with pytest.raises(ValueError, match=f"^{str(codes)[1:-1]} lies far from the other answers"):
        whole(answers)
