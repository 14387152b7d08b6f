"""What survey tools put in a file besides the answers."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import fastpva
from fastpva._files.purposes.totals import find_totals

from ..command_line import (
    ITEMS,
    as_json,
    assert_reads_as,
    assert_second_try,
    printed,
    refusal,
    saved,
    stop,
    survey,
)
from ..helpers import dataset, factor_data

CLEAN = survey()
OFTEN = ["Never", "Rarely", "Sometimes", "Often", "Always"]
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


def worded(answers, columns=ITEMS):
    return CLEAN.assign(**{name: np.array(answers)[CLEAN[name] - 1] for name in columns})


def with_cell(value, column="q2", row=7):
    frame = CLEAN.astype({column: object if isinstance(value, str) else float})
    frame.loc[row, column] = value
    return frame


def test_qualtrics(tmp_path):
    metadata = pd.DataFrame({
        "StartDate": [f"2024-03-01 10:{k:02}:00" for k in range(60)],
        "Status": ["IP Address", "Survey Preview"] * 30,
        "Progress": [100, 80, 100] * 20,
        "Duration (in seconds)": np.arange(60) * 37 % 400,
        "ResponseId": [f"R_{k:x}" for k in range(60)],
    })  # fmt: skip
    frame = metadata.join(worded(AGREE))
    extra = [[f"Please rate,\n{c}" for c in frame], [f'{{"ImportId":"{c}"}}' for c in frame]]
    path = saved(tmp_path, pd.concat([pd.DataFrame(extra, columns=frame.columns), frame]))
    found = assert_reads_as(path, CLEAN)
    assert found["left_out"] == dict.fromkeys(metadata, "Qualtrics metadata")
    assert "Left out, Qualtrics metadata: 'StartDate', 'Status'" in printed("select", path)


def test_redcap(tmp_path):
    frame = with_cell("UNK").assign(record_id=np.arange(60) * 7 % 60, mood_complete=[2, 0] * 30)
    path = saved(tmp_path, frame)
    message, flags = stop("select", path)
    assert "column 'q2'" in message and "line 9 has 'UNK'" in message
    found = assert_reads_as(path, with_cell(np.nan), *flags)
    assert list(found["left_out"]) == ["record_id", "mood_complete"]


def test_spss_labels_and_declared_codes(tmp_path):
    labels = {name: dict(enumerate(OFTEN, 1)) | {99: "Refused"} for name in ITEMS}
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(
        with_cell(99), path, variable_value_labels=labels, missing_ranges={"q2": [99]}
    )
    assert_reads_as(path, with_cell(np.nan))


def test_stata_labels_and_declared_codes(tmp_path):
    labels, path = {name: dict(enumerate(OFTEN, 1)) for name in ITEMS}, tmp_path / "a.dta"
    pyreadstat.write_dta(
        with_cell("a")[ITEMS], path, variable_value_labels=labels, missing_user_values={"q2": ["a"]}
    )
    assert_reads_as(path, with_cell(np.nan)[ITEMS])


def test_text_answers_take_the_order_given(tmp_path):
    pain = ["None", "Mild", "Moderate", "Severe", "Worst"]
    frame = worded(OFTEN).assign(q4=worded(pain).q4, q5=worded(pain).q5.str.lower())
    path = saved(tmp_path, frame)
    assert "'q1', 'q2', 'q3'" in stop("select", path)[0]
    assert "'q4', 'q5'" in stop("select", path, "--levels", *OFTEN)[0]
    assert_reads_as(path, CLEAN, "--levels", *OFTEN, "--levels", ",".join(pain))


def test_an_answer_outside_the_levels_is_named(tmp_path):
    frame = worded(OFTEN)
    frame.loc[7, "q2"] = "Don't know"
    path, levels = saved(tmp_path, frame), ["--levels", *OFTEN]
    assert "Don't know" in assert_second_try(path, with_cell(np.nan), *levels)


def test_a_lone_column_of_categories_is_left_out(tmp_path):
    found = assert_reads_as(saved(tmp_path, worded(OFTEN, ["q1"])), CLEAN.drop(columns="q1"))
    assert "--levels" in found["left_out"]["q1"]


@pytest.mark.parametrize("code", [-99, 999, 99, 9, -1])
def test_stray_codes_stop_and_ask(tmp_path, code):
    path = saved(tmp_path, with_cell(code))
    assert f"{code} in 1 column ('q2')" in assert_second_try(path, with_cell(np.nan))
    assert_reads_as(path, with_cell(code), "--valid-codes", code)


def test_nine_at_the_top_of_a_scale_is_no_code(tmp_path):
    path = saved(tmp_path, CLEAN.assign(score=[1, 2, 3, 4, 5, 6, 7, 8, 9, 99] * 6))
    assert stop("select", path)[1] == ["--missing-codes", "99"]


def test_a_code_stays_a_value_where_it_is_an_ordinary_one(tmp_path):
    ages = {"age": np.arange(60) * 7 % 60 + 45}
    path = saved(tmp_path, with_cell(99).assign(**ages))
    flags = stop("select", path)[1]
    assert_reads_as(path, with_cell(np.nan).assign(**ages), *flags)


def test_row_numbers_ids_dates_and_free_text(tmp_path):
    extra = {
        "n": range(1, 61),
        "PatientID": np.arange(60) * 37 % 61,
        "seen": [f"{k % 28 + 1}/3/2024" for k in range(60)],
        "born": 19800101 + np.arange(60) % 28,
        "visit_date": 45000 + np.arange(60) % 28,
        "remark": [f"remark number {k}" for k in range(60)],
        "blank": np.nan,
    }
    path = saved(tmp_path, CLEAN.assign(**extra))
    assert assert_reads_as(path, CLEAN)["left_out"] == {
        "n": "row numbers",
        "PatientID": "identifiers",
        "seen": "dates or times",
        "born": "dates or times",
        "visit_date": "dates or times",
        "remark": "free text or labels",
        "blank": "empty",
    }
    assert_reads_as(path, CLEAN.assign(n=extra["n"]), "--keep", "n")


def test_totals_are_named(tmp_path):
    path = saved(tmp_path, CLEAN.assign(total=CLEAN[ITEMS].sum(axis=1)))
    assert "'total' (of 'q1', 'q2', 'q3' and 2 more)" in stop("select", path, "-q", 2)[0]
    assert as_json("select", path, "-q", 2, "--keep", "total")["totals"] == {"total": ITEMS}
    assert as_json("select", path, "--drop-totals")["used"] == list(CLEAN)


def test_an_infinity_is_named(tmp_path):
    assert "infinite values in 1 column: 'q2'" in refusal(
        "select", saved(tmp_path, with_cell(np.inf))
    )


def test_kinds_of_total():
    rng = np.random.default_rng(0)
    x = np.digitize(rng.normal(size=(80, 1)) + rng.normal(size=(80, 8)), [-1, 0, 1]) + 1.0
    x[:, 3] = 5 - x[:, 3]
    scored = x[:, 0] + 5 - x[:, 3] + x[:, 6]
    assert find_totals(np.c_[scored, x]) == {0: [1, 4, 7]}
    assert find_totals(np.c_[x, x[:, [1, 4, 7]].mean(axis=1).round(2)]) == {8: [1, 4, 7]}
    assert find_totals(np.c_[x, x[:, 0], np.eye(3)[rng.integers(3, size=80)]]) == {}
    x[rng.random(x.shape) < 0.3] = np.nan
    assert find_totals(np.c_[x, np.nansum(x[:, 2:7], axis=1)]) == {8: [2, 3, 4, 5, 6]}


def test_genes_in_rows(tmp_path):
    genes = [f"gene{k}" for k in range(200)]
    frame = pd.DataFrame(factor_data(np.random.default_rng(0), 12, 200), columns=genes)
    turned = frame.T.add_prefix("sample").rename_axis("symbol").reset_index()
    turned.insert(1, "description", [f"protein {k}" for k in range(200)])
    path = saved(tmp_path, turned)
    assert_reads_as(path, frame, "--transpose")
    assert "--transpose" in printed("select", path, "-q", 2)


def test_helpfull_as_it_comes(tmp_path):
    path = saved(tmp_path, dataset("mosaicData", "HELPfull"))
    listing, flags = stop("select", path)
    assert "'RAWPF' (of 'B3A', 'B3B', 'B3C' and 7 more)" in listing and flags[-2] == "--drop"
    assert flags[:-2] == [
        "--missing-codes",
        "C3I,N1A:N2N=7",
        "S1F=9",
        "888",
        "999",
        "--valid-codes",
        "ABUSE2=3",
        "R1E=5",
    ]
    found = as_json("select", path, *flags, "--method", "pearson", "--folds", 2)
    assert found["grouped_by"] == "ID"
    assert {"ID", "CES_D", "A14G_T", "U2Q_T"} <= set(found["left_out"])
    totals = fastpva.read(path, keep="CES_D", drop_totals=True, valid_codes="all").totals
    assert totals == {"CES_D": [f"F1{letter}" for letter in "ABCDEFGHIJKLMNOPQRST"]}
    assert found["held_out"][-1] > 0.1


def with_codes(codes):
    item = np.resize([1, 2, 3, 4, 5], len(CLEAN)).astype(float)
    item[:12] = np.resize(codes, 12)
    return CLEAN.assign(q2=item)


@pytest.mark.parametrize("codes", [[8, 9], [7, 8, 9], [8], [96, 98, 99], [-1, -2], [66, 77]])
def test_a_family_of_codes_is_caught_whole(tmp_path, codes):
    path = saved(tmp_path, with_codes(codes))
    flags = stop("select", path)[1]
    assert_reads_as(path, with_codes([np.nan]), *flags)


@pytest.mark.parametrize(
    "values", [[-2, -1, 1, 2], [-3, -2, -1, 0, 1, 2, 3], [0, 1, 2, 3, 4, 5, 7], range(1, 10)]
)
def test_whole_scales_are_not_taken_for_codes(tmp_path, values):
    frame = CLEAN.assign(q2=np.resize(list(values), len(CLEAN)))
    assert_reads_as(saved(tmp_path, frame), frame)


def test_a_code_that_is_only_labelled_as_no_answer_stops_the_run(tmp_path):
    labels, path = {"q2": dict(enumerate([*OFTEN, "Don't know"], 1))}, tmp_path / "a.sav"
    pyreadstat.write_sav(with_codes([6]), path, variable_value_labels=labels)
    flags = stop("select", path)[1]
    assert_reads_as(path, with_codes([np.nan]), *flags)
    assert_reads_as(path, with_codes([6]), "--valid-codes", "6")


def test_other_spellings_of_an_answer_or_a_number(tmp_path):
    frame = worded(AGREE, ["q1"]).assign(Größe=(-CLEAN.Größe).astype(str))
    frame["q1"] = frame.q1.replace({"Agree": "\uff21gree."})
    frame.loc[:9, "Größe"] = [f"{x}-".replace(".", "\uff0e") for x in CLEAN.Größe[:10]]
    assert_reads_as(saved(tmp_path, frame), CLEAN.assign(Größe=-CLEAN.Größe))
