"""`fastpva.read`, `fastpva inspect` and codebooks."""

import json
import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import fastpva
from fastpva._files.codebook_file import read_key
from fastpva.multivariate import pca
from fastpva.sklearn import PVASelector

from ..command_line import ITEMS, as_json, assert_reads_as, printed, refusal, saved, survey
from ..helpers import assert_close

CLEAN = survey()
WORDS = ["=never", "a, b", "x | y", "None", "-always"]


def messy():
    """A file that needs most of what a codebook can say, and the numbers that it stands for."""
    worded = {name: np.array(WORDS)[CLEAN[name] - 1] for name in ("q1", "q2")}
    frame = CLEAN.assign(**worded, q3=CLEAN.q3.mask(CLEAN.index == 4, -99))
    frame = frame.assign(sex=["m", "f", "f"] * 20, town=["A", "B", "C", "D"] * 15)
    frame.insert(0, "id", [f"{k:04}" for k in range(60)])
    numbers = CLEAN.assign(q3=CLEAN.q3.mask(CLEAN.index == 4), sex=[1, 0, 0] * 20)
    return frame, numbers


def test_the_result_is_accepted_wherever_data_are(tmp_path):
    data = fastpva.read(str(saved(tmp_path, CLEAN)))
    assert "60 rows, 6 columns" in repr(data)
    assert_close(data.to_frame(), CLEAN, 0)
    for call in (
        lambda x: fastpva.select(x, 2).explained,
        lambda x: fastpva.select(CLEAN, 2).predict(x)["q3"],
        lambda x: fastpva.correlation(x).matrix,
        lambda x: fastpva.cross_validate(x, 2).held_out,
        lambda x: PVASelector(2).fit(x).transform(x),
        lambda x: pca(x).eigenvalues,
    ):
        assert_close(call(data), call(CLEAN), 1e-12)


def test_the_files_weights_and_groups_apply_by_default(tmp_path):
    by_row = {"weights": np.linspace(0.5, 2, 60), "groups": np.arange(60) // 3}
    data = fastpva.read(saved(tmp_path, CLEAN.assign(**by_row)), weights="weights", groups="groups")
    expected = fastpva.cross_validate(CLEAN, 2, **by_row).held_out
    assert_close(fastpva.cross_validate(data, 2).held_out, expected, 1e-9)


@pytest.mark.parametrize("name", ["a.sav", "a.dta"])
def test_variable_labels_stand_beside_names(tmp_path, name):
    frame, path = CLEAN[ITEMS], tmp_path / name
    write = pyreadstat.write_sav if name == "a.sav" else pyreadstat.write_dta
    write(frame, path, column_labels={item: f"How is {item}?" for item in ITEMS})
    selection = fastpva.select(fastpva.read(path), 2)
    for text in str(selection), printed("select", path, "-q", 2):
        line = next(line for line in text.splitlines() if line.startswith("   1"))
        assert line.endswith(f"How is {selection.names[0]}?")
    form = fastpva.short_form(fastpva.read(path), {"all": ITEMS}, 2)
    assert all(f"{item}: How is {item}?" in str(form) for item in form.items["all"])
    stability = fastpva.stability(fastpva.read(path), 2, samples=3)
    for result in selection.coverage(), stability:
        table = result.to_frame()
        assert table.label.tolist() == [f"How is {item}?" for item in table.variable]


def test_a_second_file_is_read_as_the_first(tmp_path):
    frame, numbers = messy()
    first = fastpva.read(saved(tmp_path, frame), levels=WORDS, missing_codes={"q3": -99})
    book = fastpva.Codebook.from_records(json.loads(json.dumps(first.codebook.to_records())))
    assert book == first.codebook
    # One row has one answer to each question, which by itself shows no order.
    path = saved(tmp_path, frame.loc[[4], ["sex", "q3", "id", "q1"]].assign(new="x"), "b.csv")
    second = fastpva.read(path, book)
    assert (second.id_column, second.ids.tolist()) == ("id", ["0004"])
    assert second.left_out == {"id": "identifiers", "new": "not in the codebook"}
    assert_close(np.asarray(second), [[0, np.nan, numbers.q1[4] - 1]], 0)


def test_a_second_file_may_hold_new_codes_and_empty_rows(tmp_path):
    book = fastpva.read(saved(tmp_path, CLEAN)).codebook
    path = saved(tmp_path, "q1,q2\n1,99\n,\n2,3\n")
    with pytest.raises(fastpva.DoubtError, match="99 in 1 column"):
        fastpva.read(path, book)
    data = fastpva.read(path, book, missing_codes=99, keep_empty_rows=True)
    assert_close(np.asarray(data), [[1, np.nan], [np.nan, np.nan], [2, 3]], 0)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_the_codebook_that_inspect_writes_answers_the_doubts(tmp_path, suffix):
    (frame, numbers), book = messy(), tmp_path / f"book{suffix}"
    path = saved(tmp_path, frame.to_csv(index=False) + "1,2\n")
    text = printed("inspect", path, "--levels", *[f" {w}" for w in WORDS], "-o", book)
    lines = {line.split()[0]: line.split() for line in text.splitlines() if line}
    assert lines["q3"][1:3] == ["variable", "number"] and lines["q3"][-3:] == ["1", "in", "doubt"]
    assert [lines[name][1] for name in ("id", "town")] == ["id", "nominal"]
    assert_reads_as(path, numbers, *shlex.split(text.rpartition("pass it back with")[2]))


def test_inspect_gives_json(tmp_path):
    found = as_json("inspect", saved(tmp_path, CLEAN.assign(q3=CLEAN.q3.mask(CLEAN.index < 2, 99))))
    assert found["doubts"][0]["answer"] == {"missing_codes": ["99"]}
    assert [found["codebook"][2][key] for key in ("column", "missing", "gaps")] == ["q3", "99", 2]


def test_a_typed_codebook(tmp_path):
    frame = CLEAN.assign(q1=np.array([3, 1, 2, 5, 4])[CLEAN.q1 - 1], w=np.arange(60) % 3 + 1)
    text = "Column;Role;Levels;Missing;Label\nq1;;3, 1, 2, 5, 4;;Mood\n"
    text += "q2;;;1|2\nq3;Ignore\nw;weights\n"
    data = fastpva.read(saved(tmp_path, frame), saved(tmp_path, text, "book.csv"))
    expected = CLEAN.assign(q1=CLEAN.q1 - 1, q2=CLEAN.q2.mask(CLEAN.q2 < 3)).drop(columns="q3")
    assert_close(np.asarray(data), expected, 0)
    assert (data.labels, data.weights.tolist()) == ({"q1": "Mood"}, frame.w.tolist())


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("Große,,,", "did you mean 'Größe'"),
        ("q2,outcome,,", "the role 'outcome'"),
        ("q2,,1|2|3|4,", "'5', which is neither"),
        ("q2,,1|2|2,", "twice"),
        ("q2,,,maybe", "write yes or no"),
        ("q1,,,", "already in book.csv, row 2"),
        ("town,variable,,", "needs them under levels"),
        ("day,variable,,", "dates or times"),
    ],
)
def test_a_codebook_that_disagrees_names_the_row(tmp_path, row, words):
    path = saved(tmp_path, CLEAN.assign(town=list("ABC") * 20, day="2024-01-31"))
    book = saved(tmp_path, f"column,role,levels,reversed\nq1,,,\n\n{row}\n", "book.csv")
    message = refusal("select", path, "--codebook", book)
    assert "book.csv, row 4" in message and words in message


@pytest.mark.parametrize(
    "text",
    [
        "item,scale,reversed\nA1,Kind,yes\nA2,Kind,\nC1,Neat,0\nage,,\n",
        "My key\n\nVariable;Subscale;Keying\nA1;Kind;-1\nA2;Kind;1\nC1;Neat;'+\n",
        "scale\titem\nKind\t-A1\nKind\tA2\nNeat\tC1\n",
    ],
)
def test_keys_as_people_type_them(tmp_path, text):
    assert read_key(saved(tmp_path, text)) == {"Kind": ["-A1", "A2"], "Neat": ["C1"]}


def test_a_codebook_serves_as_a_key(tmp_path):
    path, book = saved(tmp_path, CLEAN), tmp_path / "book.xlsx"
    printed("inspect", path, "-o", book)
    edited = pd.read_excel(book).assign(scale=["A"] * 5 + [""], reversed=[True] + [False] * 5)
    edited.to_excel(book, index=False)
    key = {"A": ["-q1", *ITEMS[1:]]}
    assert read_key(book) == fastpva.read(path, book).codebook.key() == key
    assert "is the input file" in refusal("inspect", path, "--codebook", book, "-o", book)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"drop": "nope"}, "drop: there is no column named 'nope'"),
        ({"separator": "ab"}, "separator must be one character"),
        ({"header": -1}, "header must be at least 0"),
        ({"codebook": 3}, "codebook must be a file"),
        ({"levels": ["a", "A"]}, "levels needs two or more"),
    ],
)
def test_bad_arguments_are_named(tmp_path, arguments, words):
    with pytest.raises((ValueError, TypeError), match=f"^{words}"):
        fastpva.read(saved(tmp_path, CLEAN), **arguments)
