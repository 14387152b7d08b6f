"""Files whose answers, ids or metadata could be lost or changed on the way in or out."""

import gzip
import json
import os
import warnings

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
import xlwt
from scipy import io, sparse

import fastpva
from fastpva._cli import quoting

from ..command_line import (
    as_json,
    assert_reads_as,
    assert_second_try,
    choices,
    printed,
    refusal,
    saved,
    stop,
)
from ..helpers import assert_close
from .test_doubts import CLEAN, ROWS, SOME, items, with_code


@pytest.fixture
def picks(tmp_path):
    fastpva.select(CLEAN, 2, include=["q1", "q2"]).save(tmp_path / "picks.json")
    return tmp_path / "picks.json"


@pytest.mark.parametrize("middle", ["In between", "."])
def test_a_gap_does_not_change_how_stata_bytes_are_read(tmp_path, middle):
    frame, labels = with_code(np.nan), {1: "Low", 2: middle, 3: middle, 4: middle, 5: "High"}
    path = tmp_path / "a.dta"
    frame.astype("Int8").to_stata(path, write_index=False, value_labels={"q2": labels})
    assert_reads_as(path, frame)


@pytest.mark.parametrize("ends", [{"lo": 97, "hi": 99}, {"lo": 97, "hi": float("inf")}])
def test_a_declared_range_of_missing_codes_is_remembered(tmp_path, ends):
    frame = CLEAN.assign(age=20.0 + 10 * CLEAN.q1 + np.arange(ROWS) % 17)
    pyreadstat.write_sav(frame, first := tmp_path / "a.sav", missing_ranges={"age": [ends]})
    printed("select", first, "-q", 2, "--include", "age", "--save", kept := tmp_path / "s.json")
    second = saved(tmp_path, with_code(97, frame, "age"))
    printed("apply", kept, second, "-o", out := tmp_path / "out.csv")
    expected = fastpva.load(kept).predict(with_code(np.nan, frame, "age"))
    assert_close(pd.read_csv(out), expected, 1e-9)


@pytest.mark.parametrize("is_calculated", [False, True])
def test_formulas_that_await_calculation_are_a_doubt(tmp_path, is_calculated):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for k, row in enumerate([list(CLEAN), *(CLEAN - 1).values.tolist()]):
            sheet.write_row(k, 0, row)
        for k in np.flatnonzero(SOME).tolist():
            sheet.write_formula(k + 1, 1, "=A2+1", value=int(CLEAN.q2[k] - 1) * is_calculated)
    if is_calculated:
        assert_reads_as(path, CLEAN)
    else:
        assert "22 formulas with no saved value" in assert_second_try(path, with_code(np.nan))


def test_an_error_in_an_old_workbook_is_a_doubt(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for k, row in enumerate([list(CLEAN), *with_code("#REF!").values.tolist()]):
        for j, cell in enumerate(row):
            (sheet.row(k).set_cell_error if cell == "#REF!" else sheet.row(k).write)(j, cell)
    book.save(path := tmp_path / "a.xls")
    assert "#REF!" in assert_second_try(path, with_code(np.nan))


def test_a_stored_index_is_an_id(tmp_path):
    frame = CLEAN.set_axis(pd.Index(np.random.default_rng(0).permutation(ROWS) * 3, name="nr"))
    frame.to_parquet(path := tmp_path / "a.parquet")
    data = fastpva.read(path)
    assert (data.names, data.id_column, data.ids.tolist()) == (list(CLEAN), "nr", [*frame.index])
    assert fastpva.select(pa.table(frame), 2).columns == list(CLEAN)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_long_ids_keep_their_digits(tmp_path, picks, suffix):
    ids = [*(123456789012345677 + 2 * np.arange(ROWS - 1)).tolist(), None]
    CLEAN.assign(id=pd.array(ids, "Int64")).to_parquet(path := tmp_path / "a.parquet")
    printed("apply", picks, path, "-o", out := tmp_path / f"out{suffix}")
    assert [x and int(x) for x in fastpva.read(out, valid_codes="all").ids] == ids


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_awkward_ids_and_names_come_back_the_same(tmp_path, suffix):
    awkward = ["a\u00a0b", "山田\u3000太郎", "x\u200cy", "-17", "+4917", "-Mx_3", "=1+1", "'=2"]
    ids = [*awkward, *(f"p{k}" for k in range(len(awkward), ROWS))]
    frame = CLEAN.set_axis([*awkward[:3], "-q", "+q", "q6"], axis=1)
    fastpva.select(frame, 2).save(kept := tmp_path / "picks.json")
    frame.set_axis(pd.Index(ids, name="id")).to_parquet(path := tmp_path / "a.parquet")
    printed("apply", kept, path, "-o", out := tmp_path / f"out{suffix}")
    data = fastpva.read(out, valid_codes="all")
    assert (data.names, data.ids.tolist()[:7]) == (list(frame), ids[:7])
    if suffix == ".csv":
        assert pd.read_csv(out).id[3:7].tolist() == ["-17", "+4917", "'-Mx_3", "'=1+1"]
    else:
        cells = next(openpyxl.load_workbook(out).active.columns)[1:]
        assert [(cell.value, cell.data_type) for cell in cells] == [(x, "s") for x in ids]


@pytest.mark.parametrize("ending", ["Ann Lee,,\nBo,,\n", "Ann Lee\nBo\n\nSource: our clinic.\n"])
def test_last_rows_with_only_an_id_are_kept(tmp_path, picks, ending):
    rows = "".join(f"Person {k},{k % 5 + 1},3\n" for k in range(20))
    printed("apply", picks, saved(tmp_path, f"id,q1,q2\n{rows}{ending}"), "-o", tmp_path / "o.csv")
    assert pd.read_csv(tmp_path / "o.csv").id[19:].tolist() == ["Person 19", "Ann Lee", "Bo"]


def test_no_command_overwrites_any_of_its_inputs(tmp_path, picks):
    path, book = saved(tmp_path, CLEAN), saved(tmp_path, "item,scale\nq1,S\nq2,S\n", "book.csv")
    picks = picks.rename(tmp_path / "picks.csv")
    for *arguments, victim in [
        ["select", path, "--codebook", book, "-o", book],
        ["correlate", path, "--codebook", book, "--standard-errors", book],
        ["select", tmp_path / "a.mtx", "--names", book, "-o", book],
        ["shorten", path, "--per-scale", 1, "--key", book, "-o", book],
        ["apply", picks, path, "-o", picks],
    ]:
        before = victim.read_bytes()
        assert "never overwritten" in refusal(*arguments, victim)
        assert victim.read_bytes() == before


def test_items_named_like_metadata_are_a_doubt(tmp_path):
    frame = CLEAN.rename(columns={"q1": "progress", "q2": "status"})
    path = saved(tmp_path, frame.assign(StartDate="2024-01-05", EndDate="2024-01-06"))
    assert "has the items' answers" in assert_second_try(path, frame)
    with pytest.warns(fastpva.FastPVAWarning, match="Left out, Qualtrics metadata: 'StartDate'"):
        fastpva.read(path, keep=["progress", "status"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fastpva.read(path, columns="q3:q6")


def test_a_rare_answer_keeps_its_place(tmp_path):
    words = [
        "strongly disagree",
        "somewhat disagree",
        "am neutral",
        "somewhat agree",
        "strongly agree",
    ]
    frame = CLEAN.replace(2, 1).assign(q1=CLEAN.q1)
    assert_second_try(saved(tmp_path, frame.map(lambda x: f"I {words[x - 1]}")), frame)


def test_a_unit_in_a_few_cells_is_not_erased(tmp_path):
    frame = CLEAN.assign(age=CLEAN.q1 + 13)
    path = saved(tmp_path, with_code("16 years", frame, "age"))
    assert_reads_as(path, with_code(16, frame, "age"), *choices("correlate", path)[0])


def test_items_whose_order_the_data_do_not_show_are_not_dropped(tmp_path):
    codes = pd.DataFrame(np.random.default_rng(0).integers(3, size=(20, 6))).add_prefix("w")
    path = saved(tmp_path, codes.map(["Easy", "Fine", "Hard"].__getitem__).join(CLEAN[:20]))
    assert choices("correlate", path) == [["--drop", "w0:w5"]]
    assert_reads_as(path, codes.join(CLEAN[:20]), "--levels", "Easy", "Fine", "Hard")


@pytest.mark.parametrize("heading", ["Geneid", "gene_symbol"])
def test_genes_in_rows_are_a_doubt_and_their_counts_no_codes(tmp_path, heading):
    counts = np.random.default_rng(0).negative_binomial(1, 0.2, (6, 60))
    counts[:, 0] = 0, 1, 0, 2, 9, 1
    table = pd.DataFrame(counts).add_prefix("G")
    path = saved(tmp_path, table.T.add_prefix("s").reset_index(names=heading))
    assert "names genes" in assert_second_try(path, table)
    assert as_json("select", path, "-q", 2, "--drop", heading)["used"][0] == "s0"


def test_a_code_is_removed_from_its_whole_battery(tmp_path):
    frame = items(8, 1000).assign(q8=np.random.default_rng(0).integers(1, 6, 1000))
    hidden = np.random.default_rng(1).random(frame.shape) < [0.08] * 7 + [0.002]
    assert_second_try(saved(tmp_path, frame.mask(hidden, 0)), frame.mask(hidden))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_several_ticked_boxes_are_no_decimal(tmp_path, name):
    def written(cells):
        frame, path = CLEAN.assign(race=np.resize(cells, ROWS)), tmp_path / name
        if name == "a.xlsx":
            frame.to_excel(path, index=False)
        else:
            frame.to_csv(path, index=False, sep="\t" if name == "a.tsv" else ",")
        return path

    assert (
        "ticked"
        in assert_reads_as(written(["1", "3", "1,3", "4", "2,4"]), CLEAN)["left_out"]["race"]
    )
    halves = CLEAN.assign(race=np.resize([1, 2.5, 5, 3.5], ROWS))
    assert_reads_as(written(["1", "2,5", "5", "3,5"]), halves, "--decimal", ",")


def test_the_true_header_below_notes_is_not_skipped(tmp_path):
    notes = "please,do,not,edit,this,sheet,ever\nask,,the office,,first,,now\n"
    named = CLEAN.set_axis(pd.Index([f"Person {k}" for k in range(ROWS)], name="Name"))
    path = saved(tmp_path, notes + named.to_csv())
    assert stop("correlate", path)[1] == ["--header", "3"]
    assert_second_try(path, CLEAN)


@pytest.mark.parametrize("pattern", ["{}_time", "Zeit_{}", "{}E"])
def test_times_and_a_completion_code_are_a_doubt(tmp_path, pattern):
    rng = np.random.default_rng(0)
    times = {pattern.format(name): rng.integers(900, 20_000, ROWS) for name in CLEAN}
    more = {
        "testelapse": rng.integers(20, 70, ROWS),
        "completion_code": rng.integers(9e7, size=ROWS),
    }
    kept = CLEAN.assign(age=rng.integers(18, 70, ROWS))
    assert_second_try(saved(tmp_path, kept.assign(**times, **more)), kept)


COUNTS = np.random.default_rng(0).poisson(1.0, (60, 8))


@pytest.mark.parametrize("packing", ["", ".gz"])
def test_a_cell_ranger_folder_gives_its_genes(tmp_path, packing):
    opened = gzip.open if packing else open
    kinds = ["Gene Expression"] * 6 + ["Antibody Capture"] * 2
    with opened(tmp_path / f"features.tsv{packing}", "wt") as file:
        file.writelines(f"E{j}\tG{j}\t{kind}\n" for j, kind in enumerate(kinds))
    with opened(matrix := tmp_path / f"matrix.mtx{packing}", "wb") as file:
        io.mmwrite(file, sparse.coo_array(COUNTS.T))
    expected = [f"E{j}" for j in fastpva.select(COUNTS[:, :6], 3).indices]
    by_hand = matrix, "--transpose", "--names", tmp_path / f"features.tsv{packing}"
    for arguments in [tmp_path], [matrix], by_hand:
        assert as_json("select", *arguments, "-q", 3)["names"] == expected
    assert fastpva.select(fastpva.read(tmp_path), 3).names == expected
    adjusted = fastpva.select(COUNTS[:, :5], 3, covariates=COUNTS[:, :6].sum(axis=1))
    found = as_json("select", tmp_path, "-q", 3, "--drop", "E5", "--covariates", "total_counts")
    assert found["explained"] == pytest.approx(adjusted.explained)


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_annotated_data_as_people_have_them(tmp_path):
    obs = pd.DataFrame({"kind": np.resize([*"abc"], 60), "donor": np.arange(60) % 6})
    cells = anndata.AnnData(sparse.csr_matrix(COUNTS * 1.0), obs=obs.rename(index=str))
    cells.var_names, cells.layers["counts"] = [*"abcdefga"], cells.X.copy()
    cells.raw = cells
    expected = fastpva.select(COUNTS, 3, outcomes=obs.kind)
    selection = fastpva.select(cells, 3, outcomes="kind", layer="counts")
    assert selection.columns[-1] == "a-1" and (selection.indices == expected.indices).all()
    assert (
        fastpva.select(cells.raw, 3, outcomes=obs.kind.to_numpy()).indices == expected.indices
    ).all()
    assert list(fastpva.cross_validate(cells, 2, groups="donor", by="kind").by_group) == [*"abc"]
    del cells.layers["counts"]
    assert_close(selection.predict(cells), expected.predict(COUNTS), 1e-9)
    cells.write_h5ad(path := tmp_path / "cells.h5ad")
    found = as_json("select", path, "-q", 2, "--outcomes", "kind", "--method", "additive")
    assert len(found["outcome_explained"]) == 2


def test_numbers_are_read_whole(tmp_path):
    header = "%%MatrixMarket matrix coordinate integer general\n3 2 2\n"
    data = fastpva.read(saved(tmp_path, header + "1 1 1e+05\n2 2 3\n", "a.mtx"))
    assert data.to_frame().max().tolist() == [1e5, 3]
    text = "a,b\n" + "".join(f"{k * 7.4e-18:.25f},{k % 3}\n" for k in range(1, 9))
    assert fastpva.read(saved(tmp_path, text)).to_frame().a[0] == 7.4e-18


def test_a_codebook_of_two_columns_may_list_several_codes(tmp_path):
    book = saved(tmp_path, "column,missing\n" + "".join(f"{x},97|98|99\n" for x in CLEAN), "b.csv")
    assert_reads_as(saved(tmp_path, with_code(98)), with_code(np.nan), "--codebook", book)


def test_a_cell_stays_text_in_the_shells_of_windows(monkeypatch):
    arguments = ["--missing-codes", "DK&NA", "a|b", "q1,q2=9", "%PATH%", "$(x)", 'a"b', "c:\\d\\"]
    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "nt")
        words = quoting.pasteable(arguments).split()
    assert words[:4] == ["--missing-codes", '"DK&NA"', '"a|b"', '"q1,q2=9"']
    assert all(word.replace(":", "").isalnum() for word in words[4:])
    assert quoting.unescaped([word.strip('"') for word in words]) == arguments


def test_a_total_among_its_items_is_a_doubt(tmp_path):
    frame = CLEAN.assign(total=CLEAN.sum(axis=1))
    with pytest.raises(fastpva.DoubtError, match=r"'total' \(of 'q1'") as caught:
        fastpva.read(path := saved(tmp_path, frame))
    assert fastpva.read(path, **caught.value.options).names == list(CLEAN)
    assert fastpva.read(path, drop_totals=True).names == list(CLEAN)
    assert fastpva.read(path, keep="total").totals == {"total": list(CLEAN)}
    assert json.loads(printed("select", path, "--outcomes", "total", "--json"))["outcome_explained"]


def test_a_sorted_measurement_is_no_id(tmp_path):
    rng = np.random.default_rng(0)
    for column in rng.normal(30, 6, ROWS).round(), rng.integers(5000, size=ROWS):
        frame = CLEAN.assign(age=np.sort(column))
        assert_reads_as(saved(tmp_path, frame), frame)
