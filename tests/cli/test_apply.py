"""`--save`, `--report` and `fastpva apply`."""

import shlex

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import fastpva
from fastpva._cli.main import main

from ..command_line import printed, refusal, saved
from ..helpers import assert_close
from ..saved_cases import ANSWERS, KEY, questionnaire

READING = ["--levels", *ANSWERS, "--missing-codes", "99"]


def survey_file(folder, frame, name):
    """With 99 for a gap among numbers, and ids that start with zeros."""
    coded = frame.fillna({item: 99 for item in frame if item.startswith("c")})
    coded.insert(0, "pid", [f"P{k:04}" for k in range(len(frame))])
    return saved(folder, coded.rename(columns={"pid": "id"}), name)


def applied(result_file, path, *flags):
    out = path.with_name("out.csv")
    message = printed("apply", result_file, path, "-o", out, *flags)
    return pd.read_csv(
        out, dtype={"id": str, "code": str}, keep_default_na=False, na_values=""
    ), message


@pytest.fixture
def form_file(tmp_path):
    """The items c1, -c2, t1 and -t3."""
    path = survey_file(tmp_path, questionnaire(0), "first.csv")
    rows = [(x.lstrip("-"), scale, "yes" * ("-" in x)) for scale in KEY for x in KEY[scale]]
    key = saved(tmp_path, pd.DataFrame(rows, columns=["item", "scale", "reversed"]), "key.csv")
    flags = ["--key", key, "--per-scale", 2, "--include", "c1", "c2", "t1", "t3", *READING]
    printed("shorten", path, *flags, "--save", tmp_path / "form.json")
    return tmp_path / "form.json"


def test_select_saves_what_predicts_a_second_file(tmp_path):
    first, second = (survey_file(tmp_path, questionnaire(k), f"{k}.csv") for k in (0, 1))
    kept, page = tmp_path / "picks.json", tmp_path / "report.html"
    printed("select", first, "-q", 3, *READING, "--save", kept, "--report", page)
    assert "Read 0.csv as " in page.read_text(encoding="utf-8")
    found, message = applied(kept, second)
    expected = fastpva.select(questionnaire(0), 3).predict(questionnaire(1))
    assert found.pop("id").tolist() == [f"P{k:04}" for k in range(150)]
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-12, check_dtype=False)
    assert "9 columns from 3 picks, for 150 rows, with 'id'" in message


def test_shorten_writes_a_report(form_file, tmp_path):
    flags = ["--key", tmp_path / "key.csv", "--per-scale", 2, *READING]
    printed("shorten", tmp_path / "first.csv", *flags, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Missing codes removed" in page and "We shortened 2 scales from 9 items to 4" in page


@pytest.mark.parametrize(
    "row", ["a,3,4,Refused,Never", "a,3,UNK,Often,Never", "a,3,-9,Often,Never"]
)
def test_a_new_code_stops_with_advice_that_works(form_file, tmp_path, capsys, row):
    rows = [f"{k},{k},{6 - k},{ANSWERS[k - 1]},{ANSWERS[-k]}" for k in range(1, 6)] * 4
    path = saved(tmp_path, "\n".join(["id,c1,c2,t1,t3", *rows, row]))
    assert main(["apply", str(form_file), str(path), "-o", str(tmp_path / "out.csv")]) == 1
    printed(*shlex.split(capsys.readouterr().err.splitlines()[-1])[1:])
    last = pd.read_csv(tmp_path / "out.csv").iloc[-1].tolist()
    assert last == (["a", 5, 10] if "Refused" in row else ["a", 6, 9])


def test_a_few_new_rows_are_read_as_the_first_file_was(form_file, tmp_path):
    # Alone, these rows show neither the order of the answers nor that 99 is a gap.
    text = (
        "t3;id;c2;c1;t1;c3\n"
        "Never;007;1;4;Often;what?\n"
        ";1.10;;;;\n"
        "Never;NA;99;3;Always;1\n"
        ";;;;;\n"
        "Never;007;2;2;;2\n"
    )
    found, message = applied(form_file, saved(tmp_path, text))
    assert found.columns.tolist() == ["id", "Calm", "Tidy"]
    assert found["id"].fillna("").tolist() == ["007", "1.10", "NA", "", "007"]
    assert_close(
        found[["Calm", "Tidy"]].T, [[9, np.nan, 6, np.nan, 6], [9, np.nan, 10, np.nan, 10]], 0
    )
    assert "Too few answers for a score in 2 of 5 rows" in message


def test_one_row_without_an_id_is_scored(form_file, tmp_path):
    found, message = applied(form_file, saved(tmp_path, "c1,c2,t1,t3\n5,1,Never,Always\n"))
    assert found.to_dict("list") == {"Calm": [10], "Tidy": [2]}
    assert "--id" in message


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_late_leading_zero_survives_in_any_column_that_is_named(form_file, tmp_path, suffix):
    frame = questionnaire(1, 400).assign(code=[*map(str, range(399)), "0042"], visit=2)
    out = tmp_path / f"out{suffix}"
    printed("apply", form_file, saved(tmp_path, frame), "-o", out, "--id", "code", "visit")
    found = pd.read_excel(out, dtype=object) if suffix == ".xlsx" else pd.read_parquet(out)
    assert found.columns.tolist() == ["code", "visit", "Calm", "Tidy"]
    assert found["code"].tolist() == frame["code"].tolist()


def test_a_result_from_a_table_in_python_is_applied_too(tmp_path):
    known, new = (questionnaire(k).rename(columns={"c1": 1}) for k in (0, 1))
    for frame in known, new:
        frame["c2"] = pd.cut(frame["c2"], [0, 2, 3, 5])
    (selection := fastpva.select(known, 3, include=["1", "c2", "t1"])).save(tmp_path / "s.json")
    found, _ = applied(tmp_path / "s.json", saved(tmp_path, new[selection.names]))
    assert_close(found["c3"], selection.predict(new)["c3"], 1e-12)


def test_a_turned_file_keeps_the_names_of_its_samples(tmp_path):
    known = questionnaire(0).filter(like="c")
    (selection := fastpva.select(known, 2)).save(tmp_path / "s.json")
    new = known[:6].fillna(3).set_axis([f"s{k}" for k in range(6)])
    path = saved(tmp_path, new.T.reset_index(names="gene"))
    found, _ = applied(tmp_path / "s.json", path, "--transpose")
    assert found.pop("sample").tolist() == new.index.tolist()
    assert_close(found, selection.predict(new), 1e-12)


def test_an_anndata_file_is_read_from_the_saved_layer(tmp_path):
    raw = sparse.csr_matrix(np.random.default_rng(0).poisson(0.6, (60, 8)).astype(float))
    cells = anndata.AnnData(raw[::-1], layers={"raw": raw})
    cells.obs_names, cells.var_names = [f"0{k}" for k in range(60)], [*"abcdefgh"]
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    printed("select", path, "--layer", "raw", "-q", 2, "--save", tmp_path / "s.json")
    found, _ = applied(tmp_path / "s.json", path)
    assert found.pop("id").tolist() == cells.obs_names.tolist()
    assert_close(found, fastpva.select(raw, 2).predict(raw.toarray()), 1e-12)


def test_the_codebook_of_a_loaded_result_serves_in_python(form_file, tmp_path):
    form, path = fastpva.load(form_file), survey_file(tmp_path, questionnaire(1), "second.csv")
    data = fastpva.read(path, form.codebook, keep_empty_rows=True)
    assert (data.names, data.id_column) == (["c1", "c2", "t1", "t3"], "id")
    assert_close(form.score(data), form.score(questionnaire(1)), 0)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("id,c1,t1\na,1,Never\n", [], "lacks 2 chosen columns: 'c2', 't3'"),
        ("c1,c2,t1,t3\n1,2,Never,Often\n", ["--id", "who"], "--id: there is no column named 'who'"),
        ("c1,c2,t1,t3,Calm\n1,2,Never,Often,1\n", ["--id", "Calm"], "both a scale and an id"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(form_file, tmp_path, text, flags, message):
    out = tmp_path / "out.csv"
    assert message in refusal("apply", form_file, saved(tmp_path, text), "-o", out, *flags)
    assert not out.exists()


def test_destinations_and_saved_files_are_checked(form_file, tmp_path):
    first, out = tmp_path / "first.csv", tmp_path / "out.csv"
    assert "never overwritten" in refusal("apply", form_file, first, "-o", first)
    assert "not a result that fastpva saved" in refusal("apply", first, form_file, "-o", out)
    assert "--save: " in refusal("select", first, "--save", out)
    assert "--report: " in refusal("select", first, "--report", out)
    fastpva.select_matrix(np.eye(2), 1).save(form_file)
    assert "from a matrix, which cannot predict" in refusal("apply", form_file, first, "-o", out)


def test_outcomes_and_intervals_are_written_on_request(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 1)) + rng.normal(size=(200, 3)), columns=[*"abc"])
    frame = frame.assign(total=frame.sum(axis=1), ill=np.where(frame.a > 0, "yes", "no"))
    selection = fastpva.select(frame, 2, outcomes=["total", "ill"], include=["a", "b"])
    selection.save(picks := tmp_path / "picks.json")
    path = saved(tmp_path, frame[["a", "b"]], "new.csv")
    found, _ = applied(picks, path, "--outcomes", "--interval")
    assert list(found) == ["total", "total_lower", "total_upper", "ill=no", "ill=yes"]
    assert_close(found[selection.outcome_columns], selection.predict_outcomes(frame), 1e-9)
    assert_close(found.total_upper, selection.predict_interval(frame)[1].total, 1e-9)
    found, _ = applied(picks, path, "--interval", 0.5)
    assert_close(found.c_lower, selection.predict_interval(frame, 0.5)[0].c, 1e-9)
    assert list(found)[:4] == ["a", "a_lower", "a_upper", "b"]
    out = ["-o", tmp_path / "out.csv"]
    assert "between 0 and 1" in refusal("apply", picks, path, *out, "--interval", 90)
    fastpva.select(frame[[*"abc"]], 2, include=["a", "b"]).save(picks)
    assert "has no outcomes" in refusal("apply", picks, path, *out, "--outcomes")


def test_a_form_has_no_intervals(form_file, tmp_path):
    arguments = [form_file, tmp_path / "first.csv", "-o", tmp_path / "out.csv", "--interval"]
    assert "need a selection" in refusal("apply", *arguments)
