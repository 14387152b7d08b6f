"""However a table was saved, it reads as the clean one or the message names the flag."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt

from fastpva._files import sheet

from ..command_line import as_json, assert_reads_as, assert_second_try, refusal, saved, stop, survey

CLEAN = survey()
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
GERMAN = CLEAN.to_csv(index=False, lineterminator="\r\n", sep=";", decimal=",")
HEADER, *ROWS = TEXT.splitlines()

SAVED = {
    "semicolons and decimal commas": GERMAN,
    "byte-order mark": GERMAN.encode("utf-8-sig"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "UTF-16 and tabs": TEXT.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "spaces": TEXT.replace(",", "  "),
    "padding": TEXT.replace(",", " , "),
    "all quoted": CLEAN.to_csv(index=False, quoting=1),
    "separator hint": "sep=;\r\n" + GERMAN,
    "title": "Wave 1, final\n\n" + TEXT,
    "padded title": "Wave 1;;;;;\r\nExported;1 May;;;;\r\n;;;;;\r\n" + GERMAN,
    "empty rows": "\n".join(["", HEADER, "", *ROWS[:9], ",,,,,", *ROWS[9:], ",,,,,"]),
    "trailing separators": "\n".join([HEADER, *(f"{row}," for row in ROWS)]),
    "a block of notes above": "Study, wave 1\n" * 70 + "We asked a, b, c, d, e, f\n\n" + TEXT,
    "notes that outnumber the rows": "Site: a, b\n" * 90 + GERMAN,
    "a series matrix": "!Title\tx\n!Sample" + "\ta" * 5 + "\n" + TEXT.replace(",", "\t") + "!end\n",
    "a block of notes below": TEXT + "\nNotes:\nq1, in points, of 5\nN:,60\nSee a,b,,,,\n",
    "a blank line between all rows": TEXT.replace("\n", "\r\r\n"),
    "footnote": TEXT + "\nSource: wave 1\n",
    "totals row": TEXT + "Total,1,2,3,4,5\n",
    "totals row without a label": TEXT + ",".join(map(str, CLEAN.sum())),
    "rows of statistics": TEXT + "Mean,3,3,3,3,1700\nSD,1,1,1,1,90\nMax,5,5,5,5,1900\n",
    "header as a comment": "# " + TEXT,
    "two files joined": "\n".join([HEADER, *ROWS[:30], HEADER, *ROWS[30:]]),
    "pandas index": CLEAN.to_csv(),
    "ids with a number sign": CLEAN.rename("#{}".format).to_csv(index_label="id"),
    "R row names": "\n".join([HEADER, *(f'"r{k}",{row}' for k, row in enumerate(ROWS))]),
    "digit groups": CLEAN.assign(Größe=CLEAN.Größe.map("${:,.2f}".format)),
    "units": CLEAN.assign(Größe=CLEAN.Größe.map("{} mm".format)),
    "German digit groups": GERMAN.replace(";1", ";1.").replace("1.;", "1;"),
    "prose over lines": CLEAN.assign(remark=[f'a, "b"\n\nc; {k}' for k in range(60)]),
}


@pytest.mark.parametrize("way", SAVED)
def test_spreadsheet_exports_read_as_the_clean_file(tmp_path, way):
    assert_reads_as(saved(tmp_path, SAVED[way]), CLEAN)


def test_a_letter_late_in_a_large_file_decides_the_encoding(tmp_path):
    frame = CLEAN.iloc[:, :5].assign(remark=[f"{k}: {'x' * 5000}" for k in range(60)])
    frame["sex"] = ["male"] * 55 + ["fém"] * 5
    found = as_json("correlate", saved(tmp_path, frame.to_csv(index=False).encode("cp1252")))
    assert "'fém'" in found["notes"][0]


def test_other_encodings_can_be_named(tmp_path):
    frame = CLEAN.rename(columns={"Größe": "рост"})
    path = saved(tmp_path, frame.to_csv(index=False).encode("cp1251"))
    assert_reads_as(path, frame, "--encoding", "cp1251")
    assert "--encoding" in refusal("select", path, "--encoding", "utf-8")


def test_a_mark_that_reads_both_ways_needs_the_flag(tmp_path):
    frame = CLEAN.assign(Größe=np.round(CLEAN.Größe - 700))
    text = frame.assign(Größe=frame.Größe.map("{:,.0f}".format)).to_csv(index=False, sep=";")
    line = 2 + int(np.argmax(frame.Größe >= 1000))
    for marked, decimal in (text, "."), (text.replace(",", "."), ","):
        path = saved(tmp_path, marked)
        assert f"line {line} holds '1" in assert_second_try(path, frame)
        assert_reads_as(path, frame, "--decimal", decimal)


def test_decimal_commas_between_commas_need_the_flag(tmp_path):
    path = saved(tmp_path, CLEAN.to_csv(index=False, decimal=","))
    assert stop("select", path)[1] == ["--decimal", ","]
    assert_reads_as(path, CLEAN, "--decimal", ",")


def test_a_first_line_of_numbers_needs_the_flag(tmp_path):
    path = saved(tmp_path, "\n".join(ROWS))
    assert stop("select", path)[1] == ["--header", "0"]
    assert_reads_as(path, CLEAN.set_axis([f"x{k}" for k in range(6)], axis=1), "--header", 0)
    spectra = CLEAN.set_axis([str(850 + 2 * k) for k in range(6)], axis=1)
    assert "--header 1" in assert_second_try(saved(tmp_path, spectra), spectra)


def test_a_row_of_units_is_named(tmp_path):
    path = saved(tmp_path, "\n".join([HEADER, "pt,pt,pt,pt,pt,mm", *ROWS]))
    assert "line 2 has text" in assert_second_try(path, CLEAN)


def test_short_lines_are_padded_only_on_request(tmp_path):
    path = saved(tmp_path, "\n".join([HEADER, *ROWS[:-1], ROWS[-1].rpartition(",")[0]]))
    assert "line 61 has 5 cells" in assert_second_try(path, CLEAN[:-1])
    assert_reads_as(path, CLEAN.assign(Größe=CLEAN.Größe[:-1]), "--pad-rows")


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("", "a.csv", "empty"),
        ("\n,,\n", "a.csv", "empty"),
        (HEADER, "a.csv", "no rows"),
        (TEXT + '1,"2,3\n' + ROWS[0], "a.csv", "line 62 opens a quotation"),
        (TEXT + (ROWS[0] + ",7\n") * 11, "a.csv", "line 62 has 7 cells"),
        (bytes(range(256)) * 9, "a.csv", "--encoding"),
        (TEXT, "a.xlsx", "a.xlsx"),
        (TEXT, "a.sav", "a.sav"),
        (TEXT, "a.dta", "a.dta"),
        (TEXT, "a.parquet", "a.parquet"),
        (TEXT, "a.rds", ".csv"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_damaged_files_get_one_message(tmp_path, content, name, words):
    assert words in refusal("select", saved(tmp_path, content, name))


def test_excel_with_a_title_and_several_sheets(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Read me first"])
    table = book.create_sheet("wave 1")
    for row in [["Wave 1"], [], [None, *CLEAN], *([None, *row] for row in CLEAN.values.tolist())]:
        table.append(row)
    book.save(path)
    assert_reads_as(path, CLEAN)
    book.create_sheet("wave 2").append(["a", "b"])
    book.save(path)
    assert "--sheet" in assert_second_try(path, CLEAN)
    assert_reads_as(path, CLEAN, "--sheet", "wave 1")


def test_excel_with_decimal_commas_in_some_cells(tmp_path):
    clean = CLEAN.assign(Größe=(CLEAN.Größe / 1000).round(3))
    mixed = [f"{x:.3f}".replace(".", ",") if k % 2 else x for k, x in enumerate(clean.Größe)]
    clean.assign(Größe=mixed).to_excel(tmp_path / "a.xlsx", index=False)
    assert_reads_as(tmp_path / "a.xlsx", clean, "--decimal", ",")


def test_parquet_keeps_its_types(tmp_path):
    order = ["low", "mid", "high", "higher", "top"]
    frame = CLEAN.assign(
        q1=pd.Categorical.from_codes(CLEAN.q1 - 1, order, ordered=True),
        q2=CLEAN.q2.astype("Int8"),
        day=pd.date_range("2024-01-01", periods=60),
        tags=[[k] for k in range(60)],
    )
    frame.set_axis([f"r{k}" for k in range(60)]).to_parquet(tmp_path / "a.parquet")
    assert_reads_as(tmp_path / "a.parquet", CLEAN)


def test_bfi_gives_one_answer_in_every_format(tmp_path, bfi):
    bfi = bfi[:300]
    bfi.to_csv(tmp_path / "a.csv", index=False)
    bfi.to_csv(tmp_path / "a.tsv", index=False, sep="\t")
    bfi.to_excel(tmp_path / "a.xlsx", index=False)
    bfi.to_parquet(tmp_path / "a.parquet")
    bfi.to_stata(tmp_path / "a.dta", write_index=False)
    pyreadstat.write_sav(bfi, tmp_path / "a.sav")
    answers = [as_json("select", path, "-q", 5) | {"format": ""} for path in tmp_path.iterdir()]
    assert len(answers[0]["used"]) == 28
    assert answers == [answers[0]] * 6


def test_limits_are_checked_before_reading(tmp_path, monkeypatch):
    with (tmp_path / "a.csv").open("wb") as sparse:
        sparse.truncate(sheet.MOST_BYTES + 10**8)
    assert "past the limit of 4 GB" in refusal("select", tmp_path / "a.csv")
    (tmp_path / "a.csv").unlink()
    monkeypatch.setattr(sheet, "MOST_UNPACKED_BYTES", 10**5)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 10**6)
    assert "unpacked, the file is past" in refusal("select", tmp_path / "a.xlsx")
    monkeypatch.setattr(sheet, "MOST_CELLS", 300)
    pq.write_table(pa.table(CLEAN), tmp_path / "a.parquet")
    pyreadstat.write_sav(CLEAN, tmp_path / "a.sav")
    for path in tmp_path / "a.parquet", tmp_path / "a.sav", saved(tmp_path, CLEAN):
        assert "60 rows by 6 columns, past the limit" in refusal("select", path)


def test_a_last_case_named_like_a_statistic_is_kept(tmp_path):
    frame = CLEAN.copy()
    frame.insert(0, "name", [f"child {k}" for k in range(59)] + ["Max"])
    assert_reads_as(saved(tmp_path, frame), CLEAN)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text_counts_unpacked(tmp_path, monkeypatch, suffix, module):
    packed = module.compress(GERMAN.encode("cp1252"))
    assert_reads_as(path := saved(tmp_path, packed, f"a.csv.{suffix}"), CLEAN)
    assert "cannot read" in refusal("select", saved(tmp_path, packed[:-30], f"b.{suffix}"))
    monkeypatch.setattr(sheet, "MOST_UNPACKED_BYTES", len(packed) + 1)
    assert "unpacked, the file is past the limit" in refusal("select", path)


def test_a_zip_must_hold_one_text_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("wave/a.csv", TEXT)
        archive.writestr("__MACOSX/wave/._a.csv", "x")
    assert_reads_as(path, CLEAN)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", TEXT)
    assert "'wave/a.csv', 'b.csv'" in refusal("select", path)


def test_old_excel_and_open_document(tmp_path):
    book = xlwt.Workbook()
    table = book.add_sheet("wave 1")
    for row, cells in enumerate([["Wave 1"], list(CLEAN), *CLEAN.values.tolist()]):
        for column, cell in enumerate(cells, 1):
            table.write(row, column, cell)
    book.save(tmp_path / "a.xls")
    dated = CLEAN.assign(seen=pd.date_range("2024-01-01", periods=60))
    dated.to_excel(tmp_path / "a.ods", index=False, startrow=2, engine="odf")
    assert_reads_as(tmp_path / "a.xls", CLEAN)
    assert assert_reads_as(tmp_path / "a.ods", CLEAN)["left_out"] == {"seen": "dates or times"}


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))
    return path


def test_a_cell_far_below_the_table_is_refused(tmp_path):
    for name, engine in ("a.xlsx", "openpyxl"), ("a.ods", "odf"):
        CLEAN.to_excel(tmp_path / name, index=False, engine=engine)
    far = b'<row r="2000000000"><c r="A2000000000"><v>1</v></c></row></sheetData>'
    path = rewritten(tmp_path / "a.xlsx", b"</sheetData>", far)
    assert "past row 1,048,576" in refusal("select", path)
    far = (
        b'<table:table-row table:number-rows-repeated="1000000"><table:table-cell/>'
        b'</table:table-row><table:table-row><table:table-cell table:number-columns-repeated="9000"'
        b'/><table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    )
    path = rewritten(tmp_path / "a.ods", b"</table:table>", far + b"</table:table>")
    assert "cells" in refusal("select", path)
