"""A file is read right at the first try, or by the command that the first try prints."""

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import fastpva
from fastpva._files.purposes.totals import find_totals

from ..command_line import as_json, assert_reads_as, assert_second_try, choices, saved, stop
from ..helpers import assert_close

ROWS = 240


def items(columns=6, rows=ROWS, seed=0):
    """Related answers from 1 to 5."""
    rng = np.random.default_rng(seed)
    latent = rng.standard_normal((rows, columns)) * 0.8 + rng.standard_normal((rows, 1))
    answers = np.digitize(latent, [-1.3, -0.45, 0.45, 1.3]) + 1
    return pd.DataFrame(answers, columns=[f"q{k + 1}" for k in range(columns)])


CLEAN = items()
SOME = np.arange(ROWS) % 11 == 3
REGION = np.arange(ROWS) * 7 % 4 + 1


def with_code(code, frame=CLEAN, column="q2"):
    return frame.assign(**{column: frame[column].astype(object).mask(SOME, code).infer_objects()})


def write_labelled(path, frame, **declared):
    (pyreadstat.write_dta if path.suffix == ".dta" else pyreadstat.write_sav)(
        frame, path, **declared
    )
    return path


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("a.dta", {1: "Left", 3: "Middle", 5: "Right", 6: "Not sure"}),
        ("a.dta", {1: "Vasen", 5: "Oikea", 6: "En osaa sanoa"}),
        ("a.sav", dict(enumerate(["нет", "мало", "средне", "много", "очень", "не знаю"], 1))),
        ("a.sav", {}),
    ],
)
def test_not_sure_above_the_top_answer(tmp_path, name, labels):
    declared = {"variable_value_labels": {"q2": labels}} if labels else {}
    path = write_labelled(tmp_path / name, with_code(6), **declared)
    listing = assert_second_try(path, with_code(np.nan))
    assert "6 in 1 column ('q2')" in listing and labels.get(6, "") in listing


@pytest.mark.parametrize("code", [6, 0])
def test_a_code_that_every_item_has(tmp_path, code):
    hidden = np.random.default_rng(1).random(CLEAN.shape) < 0.08
    path = saved(tmp_path, CLEAN.mask(hidden, code))
    assert f"{code} in 6 columns" in assert_second_try(path, CLEAN.mask(hidden))


@pytest.mark.parametrize("columns", [["q2"], list(CLEAN)])
def test_two_codes_in_a_row(tmp_path, columns):
    chance = np.random.default_rng(2).random(CLEAN.shape) + ~CLEAN.columns.isin(columns)
    path = saved(tmp_path, CLEAN.mask(chance < 0.12, 6).mask(chance < 0.06, 7))
    assert_second_try(path, CLEAN.mask(chance < 0.12))


def test_a_real_sixth_answer_and_unrelated_columns_raise_no_doubt(tmp_path):
    longer = CLEAN.assign(q2=CLEAN.q2 + (CLEAN.sum(axis=1) > 26))
    assert_reads_as(saved(tmp_path, longer), longer)
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 5, (200, 600))).add_prefix("v")
    assert len(fastpva.read(saved(tmp_path, noise)).names) == 600


def test_a_lone_level_out_of_order_is_kept_by_the_likeliest_answer(tmp_path):
    score = np.digitize(CLEAN.sum(axis=1), [9, 12, 15, 18, 21, 24, 27]) + 1
    frame = CLEAN.assign(party=np.where(SOME, 9, score))
    assert "9 in column 'party'" in assert_second_try(saved(tmp_path, frame), frame)


@pytest.mark.parametrize(("code", "top"), [(7, 1), (-1, 1), (-9, 1), (8, 1), (-1, 4)])
def test_codes_in_items_that_start_at_zero(tmp_path, code, top):
    frame = (CLEAN > 3).astype(int) if top == 1 else CLEAN - 1
    assert_second_try(saved(tmp_path, with_code(code, frame)), with_code(np.nan, frame))


def test_a_real_scale_from_minus_one_raises_no_doubt(tmp_path):
    assert_reads_as(saved(tmp_path, np.sign(CLEAN - 3)), np.sign(CLEAN - 3))


@pytest.mark.parametrize("code", [9999999, 99999998, -999999, 888888888])
def test_long_codes_in_an_income(tmp_path, code):
    frame = CLEAN.assign(income=np.round(np.exp(np.random.default_rng(0).normal(10, 1, ROWS))))
    path = saved(tmp_path, with_code(code, frame, "income"))
    assert_second_try(path, with_code(np.nan, frame, "income"))


def test_one_answer_settles_a_code_in_every_column(tmp_path):
    frame = with_code(-9).assign(seen=np.where(SOME, -9, 1), dose=np.where(SOME, -9, CLEAN.q1 / 4))
    listing, flags = stop("select", saved(tmp_path, frame))
    assert "-9 in 3 columns" in listing and flags == ["--missing-codes", "-9"]


def test_a_code_in_very_many_columns_gives_a_command_that_works(tmp_path):
    wide = items(40).rename(columns={"q5": "a, b=c", "q1": "-x", "q9": "it's: $HOME"})
    hidden = np.random.default_rng(1).random(wide.shape) < 0.05
    change = {"change": np.arange(ROWS) * 7 % 41 - 20}
    path = saved(tmp_path, wide.mask(hidden, -1).assign(**change))
    assert_second_try(path, wide.mask(hidden).assign(**change))


@pytest.mark.parametrize("word", ["-", "k.\u00a0A.", "#DIV/0!", "refused, twice"])
def test_any_stray_text_can_be_pasted(tmp_path, word):
    assert_second_try(saved(tmp_path, with_code(word)), with_code(np.nan))


@pytest.mark.parametrize("word", ["--x", "a=b", "3, maybe", "three"])
def test_text_that_may_be_an_answer_is_erased_only_by_choice(tmp_path, word):
    path = saved(tmp_path, with_code(word))
    assert_reads_as(path, with_code(np.nan), *choices("correlate", path)[-1])
    assert_reads_as(path, with_code(3), f"--same-as={word}=3")


def test_one_stop_lists_every_kind_of_doubt(tmp_path):
    frame = with_code(6, with_code(-99, with_code("UNK"), "q3"), "q4")
    header, *rows = frame.to_csv(index=False, lineterminator="\n").splitlines()
    path = saved(tmp_path, "\n".join([header, "pt,pts,pt,pt,pt,pt", *rows[:9], "1,2", *rows[9:]]))
    expected = CLEAN.assign(**{name: CLEAN[name].mask(SOME) for name in ("q2", "q3", "q4")})
    listing = assert_second_try(path, expected)
    kinds = [line for line in listing.splitlines()[1:-1] if not line.startswith(" ")]
    assert kinds == ["Layout:", "Text among the values:", "Missing codes:"]
    with pytest.raises(fastpva.DoubtError) as caught:
        fastpva.read(path, drop="q6")
    assert [doubt.columns for doubt in caught.value.doubts] == [(), (), ("q2",), ("q3",), ("q4",)]
    assert "--" not in str(caught.value)
    pasted = eval(str(caught.value).splitlines()[-1])
    for data in pasted, fastpva.read(path, **caught.value.options):
        assert_close(data.to_frame(), expected.drop(columns="q6"), 0)


@pytest.mark.parametrize(
    "words",
    [
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["nikdy", "zřídka", "občas", "často", "vždy"],
        ["<5", "5-9", "10-19", "20-49", "50+"],
    ],
)
def test_the_order_of_shared_answers_is_proposed(tmp_path, words):
    frame = CLEAN.assign(q3=6 - CLEAN.q3)
    worded = frame.map(lambda answer: words[answer - 1])
    path = saved(tmp_path, with_code("Don't know", worded))
    assert_second_try(path, with_code(np.nan, frame))


def test_no_order_is_proposed_for_shared_nominal_answers(tmp_path):
    rng, places = np.random.default_rng(0), np.array(["north", "south", "east", "west"])
    homes = {
        who: places[np.where(rng.random(ROWS) < 0.7, REGION - 1, rng.integers(4, size=ROWS))]
        for who in ("own", "mother", "father")
    }
    assert_second_try(saved(tmp_path, CLEAN.assign(**homes)), CLEAN)


def test_spss_nominal_variables_are_read_as_text_categories_are(tmp_path):
    regions = dict(enumerate(["North", "South", "East", "West"], 1))
    path = write_labelled(
        tmp_path / "a.sav",
        CLEAN.assign(region=REGION),
        variable_value_labels={"region": regions},
        variable_measure={"region": "nominal"},
    )
    assert "no known order" in assert_reads_as(path, CLEAN)["left_out"]["region"]
    assert_reads_as(path, CLEAN, "--columns", "q*", "region")
    assert_reads_as(path, CLEAN.assign(region=REGION), "--keep", "region")
    region = fastpva.read(path, keep_nominal="region").to_frame().region
    assert not region.cat.ordered and region.tolist() == [regions[k] for k in REGION]


def test_spss_items_left_at_the_nominal_default(tmp_path):
    labels = dict(enumerate(["e", "d", "a", "c", "b"], 1))
    path = write_labelled(
        tmp_path / "a.sav",
        CLEAN.assign(site=REGION),
        variable_value_labels=dict.fromkeys(["q1", "q2", "q3"], labels),
        variable_measure=dict.fromkeys([*CLEAN, "site"], "nominal"),
    )
    assert "e < d < a < c < b" in assert_second_try(path, CLEAN)


@pytest.mark.parametrize(
    ("name", "formats"),
    [
        ("a.dta", ["%tdnn/dd/CCYY", "%tm", "%tq", "%tw", "%th", "%tC", "%-td", "%d"]),
        ("a.sav", ["MOYR8", "QYR8", "WKYR10", "DATE11", "JDATE7", "DATETIME20"]),
    ],
)
def test_declared_dates_are_left_out_even_when_out_of_range(tmp_path, name, formats):
    declared = {f"when{k}": text for k, text in enumerate(formats)}
    days = np.where(np.arange(ROWS) == 5, 1e18, 700.0 + REGION)
    frame = CLEAN.assign(**dict.fromkeys(declared, days))
    path = write_labelled(tmp_path / name, frame, variable_format=declared)
    assert assert_reads_as(path, CLEAN)["left_out"] == dict.fromkeys(declared, "dates or times")


def test_a_guess_never_drops_a_measurement(tmp_path):
    rng = np.random.default_rng(0)
    names = ["steps per day", "candidate_votes", "sales to date", "updated", "spent_on"]
    frame = CLEAN.assign(**{name: rng.integers(26_000, 50_000, ROWS) for name in names})
    frame = frame.assign(patient=CLEAN.q1, index=rng.random(ROWS), sample=rng.random(ROWS))
    frame.insert(0, "income", np.cumsum(rng.integers(1, 300, ROWS)))
    assert_reads_as(saved(tmp_path, frame), frame)


@pytest.mark.parametrize("start", [45_000, 1_700_000_000])
def test_dates_kept_as_numbers_are_a_doubt(tmp_path, start):
    path = saved(tmp_path, CLEAN.assign(seen=start + np.arange(ROWS) * 37 % 400))
    assert "could be dates" in assert_second_try(path, CLEAN)


def test_row_numbers_with_holes_are_a_doubt(tmp_path):
    path = saved(tmp_path, CLEAN.assign(n=np.arange(ROWS) + SOME.cumsum()))
    assert "'n' mostly rises by one" in assert_second_try(path, CLEAN)


@pytest.mark.parametrize(
    ("tool", "names"),
    [
        ("LimeSurvey", ["lastpage", "startlanguage", "seed", "interviewtime", "groupTime12"]),
        ("LimeSurvey", ["Last page", "Start language", "Seed"]),
        ("SoSci Survey", ["QUESTNNR", "TIME001", "TIME_RSI", "LASTPAGE", "MISSING"]),
        ("Unipark", ["dispcode", "lastpage", "duration", "quality"]),
    ],
)
def test_survey_metadata_is_left_out_and_listed(tmp_path, tool, names):
    path = saved(tmp_path, CLEAN.assign(**dict.fromkeys(names, REGION)))
    assert assert_reads_as(path, CLEAN)["left_out"] == dict.fromkeys(names, f"{tool} metadata")
    alone = CLEAN.assign(**{names[-1]: REGION})
    assert_reads_as(saved(tmp_path, alone), alone)


@pytest.mark.parametrize(
    "form", ["{1} - {0}", "{0} - {1}", "{0}={1}", "({0}) {1}", "{1} ({0})", "{0} {1}"]
)
def test_anchors_are_read_as_their_numbers(tmp_path, form):
    ends = {1: form.format(1, "Überhaupt nicht"), 5: form.format(5, "Very much")}
    found = assert_reads_as(saved(tmp_path, CLEAN.map(lambda x: ends.get(x, x))), CLEAN)
    assert ends[5] in found["notes"][0]


@pytest.mark.parametrize("ends", [{5: "5+"}, {1: "Not at all", 5: "Very much"}])
def test_words_at_the_ends_of_a_scale_are_no_missing_codes(tmp_path, ends):
    assert_second_try(saved(tmp_path, CLEAN.map(lambda x: ends.get(x, x))), CLEAN)


def test_numbered_names_are_no_anchors(tmp_path):
    assert_reads_as(saved(tmp_path, CLEAN.assign(site=[f"Site - {k}" for k in REGION])), CLEAN)


@pytest.mark.parametrize("truth", [(False, True), ("FALSE", "TRUE"), ("FALSCH", "WAHR")])
def test_true_and_false_among_zeros_and_ones(tmp_path, truth):
    binary = (CLEAN > 3).astype(int)
    mixed = binary.astype(object)
    mixed[SOME] = np.array(truth, object)[binary[SOME]]
    mixed.to_excel(tmp_path / "a.xlsx", index=False)
    for path in tmp_path / "a.xlsx", saved(tmp_path, mixed):
        assert_close(fastpva.read(path).to_frame(), binary, 0)


@pytest.mark.parametrize(
    ("usual", "other", "is_read"),
    [("0.{}5", "{}5%", True), ("{}5", "{}5%", False), ("${}5", "€{}5", False)],
)
def test_mixed_units_are_a_doubt(tmp_path, usual, other, is_read):
    amounts = [(other if odd else usual).format(k) for k, odd in zip(REGION, SOME, strict=True)]
    expected = CLEAN.assign(amount=REGION / 10 + 0.05) if is_read else CLEAN
    assert "Mixed units" in assert_second_try(
        saved(tmp_path, CLEAN.assign(amount=amounts)), expected
    )


def test_formulas_with_no_saved_value_are_named(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in [list(CLEAN), *with_code("=A2+1").values.tolist()]:
        book.active.append(row)
    book.active["H3"].number_format = "0.0"  # a blank cell with a style is no formula
    book.save(path)
    listing = assert_second_try(path, with_code(np.nan))
    assert "22 formulas with no saved value: 'B5', 'B16'" in listing


def counts(first, annotation):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.poisson(50, (8, 30))).add_prefix("g")
    about = {
        "Chr": ["7", "7;7"] * 15,
        "Start": ["100;900", "5"] * 15,
        "Length": range(500, 3500, 100),
    }
    turned = table.T.add_prefix("s").rename_axis(first).reset_index()
    return table, turned.assign(**{name: about.get(name, about["Length"]) for name in annotation})


@pytest.mark.parametrize("annotation", [["Chr", "Start", "Length"], ["Length"]])
def test_annotation_columns_are_left_out_before_transposing(tmp_path, annotation):
    table, turned = counts("Geneid", annotation)
    text = "# Program:featureCounts v2; Command: a, b\n" + turned.to_csv(index=False, sep="\t")
    assert_reads_as(saved(tmp_path, text, "a.txt"), table, "--transpose")
    path = saved(tmp_path, counts("symbol", annotation)[1])
    assert "'Length'" in assert_second_try(path, table, "--transpose")


def test_drop_names_annotation_and_genes_alike(tmp_path):
    table, turned = counts("symbol", ["tier"])
    path = saved(tmp_path, turned)
    assert_reads_as(path, table.drop(columns="g3"), "--transpose", "--drop", "tier", "g3")


@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", "PLAIN"])
def test_parquet_text_in_any_encoding(tmp_path, encoding):
    table, path = pa.table(CLEAN.assign(site=np.where(SOME, "south", "north"))), tmp_path / "a.pq"
    pq.write_table(table, path, use_dictionary=False, column_encoding={"site": encoding})
    assert_reads_as(path, CLEAN.assign(site=SOME))


@pytest.mark.parametrize(
    ("order", "dictionary"), [(list("edacb"), False), ([30, 10, 50, 20, 40], True)]
)
def test_a_parquet_order_that_was_lost_is_a_doubt(tmp_path, order, dictionary):
    frame = CLEAN.assign(q1=pd.Categorical.from_codes(CLEAN.q1 - 1, order, ordered=True))
    frame.to_parquet(path := tmp_path / "a.parquet", use_dictionary=dictionary)
    listing, (_, *proposed) = stop("correlate", path)
    assert "saved without the order" in listing
    assert list(map(str, order)) in (proposed, proposed[::-1])
    assert_reads_as(path, CLEAN, "--levels", *order)


def test_not_sure_among_declared_ordered_categories(tmp_path):
    answers = pd.Categorical.from_codes(with_code(6).q2 - 1, [*"edacb", "Not sure"], ordered=True)
    CLEAN.assign(q2=answers).to_parquet(tmp_path / "a.parquet")
    assert_second_try(tmp_path / "a.parquet", with_code(np.nan))


def test_a_stata_file_in_another_encoding_names_the_flag(tmp_path):
    path = tmp_path / "a.dta"
    CLEAN.assign(note=[f"noteXX{k}" for k in range(ROWS)]).to_stata(path, version=117)
    path.write_bytes(path.read_bytes().replace(b"noteXX", b"note\x9f\x8d"))
    assert "--encoding" in assert_second_try(path, CLEAN)


def test_an_id_among_the_columns_groups_the_folds(tmp_path):
    ids = {"site_id": np.arange(ROWS) % 12, "ID": np.arange(ROWS) // 3}
    path = saved(tmp_path, pd.DataFrame(ids).join(CLEAN))
    found = as_json("select", path, "--columns", "ID", "q1:q5", "-q", 2)
    assert (found["used"], found["grouped_by"]) == (list(CLEAN)[:5], "ID")
    expected = fastpva.cross_validate(CLEAN.iloc[:, :5], 2, groups=ids["ID"])
    assert_close(found["held_out"], expected.held_out, 1e-9)


def test_a_yes_or_no_is_never_a_total():
    a, b = REGION == 1, REGION == 2
    assert find_totals(np.c_[a, b, a | b, SOME].astype(float)) == {}
    assert find_totals(np.c_[a, SOME, 1 * a + SOME, b].astype(float)) == {2: [0, 1]}
