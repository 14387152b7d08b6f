"""What `select` and `correlate` print and write."""

import csv
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fastpva
from fastpva._cli import output

from ..command_line import ITEMS, as_json, printed, refusal, saved, survey
from ..helpers import assert_close
from ..package.test_importing_and_compiling import python

CLEAN = survey()
FORMULA = "=1+1"


@pytest.fixture
def path(tmp_path):
    return saved(tmp_path, CLEAN)


def test_select_prints_both_shares_side_by_side(path):
    picks, held_out = fastpva.select(CLEAN, 2), fastpva.cross_validate(CLEAN, 2)
    text = printed("select", path, "-q", 2)
    assert "60 rows, 6 columns" in text
    row = next(line.split() for line in text.splitlines() if line.startswith("   2"))
    shares = picks.explained, held_out.held_out, held_out.dropped_held_out
    assert [row[1], *row[3:]] == [picks.names[1], *(f"{share[1]:.1%}" for share in shares)]


def test_json_counts_positions_in_the_file(tmp_path):
    found = as_json("select", saved(tmp_path, CLEAN.to_csv()), "-q", 3)
    expected = fastpva.select(CLEAN, 3)
    assert found["names"] == expected.names
    assert found["indices"] == (expected.indices + 1).tolist()
    assert_close(found["explained"], expected.explained, 1e-12)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--target 0.6 --method spearman", {"target": 0.6, "method": "spearman"}),
        ("-q 3 --include q5 --exclude q1:q2", {"q": 3, "include": "q5", "exclude": ["q1", "q2"]}),
        ("-q 2 --search exact --criterion frobenius",
         {"q": 2, "search": "exact", "criterion": "frobenius"}),
        ("-q 2 --method polychoric --ordinal q1,q2",
         {"q": 2, "method": "polychoric", "ordinal": ["q1", "q2"]}),
        ("--budget 3 --costs *=2 q4=1", {"budget": 3, "costs": [2, 2, 2, 1, 2, 2]}),
        ("-q 1 --importance q5=9", {"q": 1, "importance": {"q5": 9}}),
        ("-q 2 --subscales a=q* --max-per-subscale 1",
         {"q": 2, "subscales": {"a": ITEMS}, "max_per_subscale": 1}),
        ("-q 2 --subscales a=q4 a=q5 --min-per-subscale a=2",
         {"q": 2, "subscales": {"a": ["q4", "q5"]}, "min_per_subscale": 2}),
    ],
)  # fmt: skip
def test_flags_are_the_options_of_select(path, flags, options):
    found, expected = as_json("select", path, *flags.split()), fastpva.select(CLEAN, **options)
    assert found["names"] == expected.names
    assert_close(found["explained"], expected.explained, 1e-12)
    assert len(found["held_out"]) == len(expected.names)


def test_choosing_columns(path):
    assert as_json("select", path, "--columns", "q*", "--drop", "q2:q3")["used"] == [
        "q1",
        "q4",
        "q5",
    ]
    assert "did you mean 'Größe'" in refusal("select", path, "--drop", "Große")


def test_weights_and_groups(tmp_path):
    weights, people = np.linspace(0.5, 2, 60), np.arange(60) // 3
    path = saved(tmp_path, CLEAN.assign(w=weights, home=people, id=np.arange(60) % 20))
    for flags, groups in (
        (["--groups", "home"], people),
        (["--drop", "home"], np.arange(60) % 20),
        (["--drop", "home", "--no-groups"], None),
    ):
        expected = fastpva.cross_validate(CLEAN, 2, weights=weights, groups=groups).held_out
        found = as_json("select", path, "-q", 2, "--weights", "w", *flags)
        assert_close(found["held_out"], expected, 1e-9)


def test_too_few_rows_to_hold_out_still_gives_picks(tmp_path):
    text = printed("select", saved(tmp_path, CLEAN[:12]), "-q", 2)
    assert "2 of 6 variables" in text and "No held-out share: too few rows" in text


@pytest.mark.parametrize("suffix", output.TABLES)
def test_a_written_matrix_can_be_selected_from(path, suffix):
    out = path.with_name(f"matrix{suffix}")
    printed("correlate", path, "-o", out)
    found, expected = (
        as_json("select", out, "--matrix", "-q", 3),
        fastpva.select(CLEAN, 3, method="latent"),
    )
    assert (found["names"], found["indices"]) == (expected.names, expected.indices.tolist())
    assert_close(found["explained"], expected.explained, 1e-12)
    assert "--matrix" in refusal("select", out)


def test_half_a_matrix(tmp_path):
    matrix = CLEAN.rename(columns={"Größe": "Total"}).cov()
    path = saved(tmp_path, matrix.where(np.tri(6, dtype=bool)).to_csv())
    found = as_json("select", path, "--matrix", "-q", 2)
    assert_close(found["explained"], fastpva.select_matrix(matrix, 2).explained, 1e-12)
    assert "--method needs rows" in refusal("select", path, "--matrix", "--method", "pearson")


def test_standard_errors(path):
    out = path.with_name("errors.csv")
    printed("correlate", path, "--method", "polychoric", "--standard-errors", out)
    expected = fastpva.correlation(CLEAN, "polychoric", standard_errors=True).standard_errors
    assert_close(pd.read_csv(out, index_col=0), expected, 1e-12)


def test_names_stay_text(tmp_path):
    path = saved(tmp_path, CLEAN.rename(columns={"q1": FORMULA, "q2": "\x1b[2J$^$"}))
    text = printed("select", path, "-o", tmp_path / "o.csv", "--plot", tmp_path / "o.png")
    assert "\x1b" not in text
    assert (tmp_path / "o.png").read_bytes().startswith(b"\x89PNG")
    with (tmp_path / "o.csv").open(encoding="utf-8-sig") as file:
        assert f"'{FORMULA}" in [row["variable"] for row in csv.DictReader(file)]
    printed("correlate", path, "-o", tmp_path / "o.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "o.xlsx").active
    assert {(sheet[at].value, sheet[at].data_type) for at in ("A2", "B1")} == {(FORMULA, "s")}


def test_the_input_is_never_overwritten(path):
    before, link = path.read_bytes(), path.with_name("link.csv")
    link.hardlink_to(path)
    for command in "select", "correlate":
        assert "is the input file" in refusal(command, path, "-o", link)
    assert path.read_bytes() == before


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def fail(text):
        raise OSError("disk full")

    out = saved(path.parent, "old", "out.csv")
    monkeypatch.setattr(output, "spreadsheet_text", fail)
    assert "disk full" in refusal("correlate", path, "-o", out)
    assert out.read_text() == "old"
    assert set(path.parent.iterdir()) == {path, out}


@pytest.mark.parametrize("module", ["pandas", "chardet"])
def test_says_what_to_install(path, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install ".[cli]"' in refusal("select", path)


def test_the_parser_loads_no_extra():
    code = "import sys; from fastpva._cli.main import build_parser; build_parser(); "
    extras = {"pandas", "matplotlib", "sklearn", "chardet", "openpyxl", "pyarrow"}
    assert python(f"{code}print({extras} & set(sys.modules))") == "set()\n"


def test_counts_come_from_a_column(tmp_path):
    counts = np.arange(60) % 3 + 1
    found = as_json("select", saved(tmp_path, CLEAN.assign(n=counts)), "-q", 2, "--counts", "n")
    assert_close(
        found["explained"],
        fastpva.select(CLEAN.loc[CLEAN.index.repeat(counts)], 2).explained,
        1e-12,
    )


def test_a_latent_share_never_stands_as_the_in_sample_side_of_a_held_out_one(path):
    lines = printed("select", path, "-q", 2, "--method", "latent").splitlines()
    place = next(k for k, line in enumerate(lines) if line.startswith("pick"))
    assert lines[place].split("  ")[-4:-1] == ["latent share", "in sample", "held out"]
    expected = fastpva.cross_validate(CLEAN, 2, method="latent")
    assert lines[place + 2].split()[-3:-1] == [
        f"{x[1]:.1%}" for x in (expected.in_sample, expected.held_out)
    ]
