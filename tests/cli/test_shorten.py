"""`fastpva shorten`, and short forms of what `read` returns."""

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva._cli.main import build_parser
from fastpva._declared import declared
from fastpva._options import ShortFormOptions

from ..command_line import as_json, printed, refusal, saved, stop
from ..forms.test_picks_and_figures import QUICK, likert
from ..forms.test_scoring import WORDS

KEY = {"Mood": ["m1", "-m2", "m3", "m4"], "Sleep": ["s1", "s2", "-s3", "s4"]}
KEY_TABLE = "item,scale,reversed\n" + "".join(
    f"{item.lstrip('-')},{scale},{'yes' * (item[0] == '-')}\n"
    for scale in KEY
    for item in KEY[scale]
)
FLAGS = ["--restarts", 2, "--folds", 2, "--longest", 1]


@pytest.fixture
def answers():
    names = [item.lstrip("-") for items in KEY.values() for item in items]
    table = pd.DataFrame(np.hstack([likert(0, p=4), likert(1, p=4)]).astype(int), columns=names)
    return table.assign(m2=6 - table.m2, s3=6 - table.s3)


@pytest.fixture
def command(tmp_path):
    def arguments(table, *flags, key=KEY_TABLE):
        files = saved(tmp_path, table), "--key", saved(tmp_path, key, "key.csv")
        return "shorten", *files, *FLAGS, *flags

    return arguments


def test_the_command_gives_the_form_that_python_does(answers, command):
    rng = np.random.default_rng(0)
    # The age has a code that would stop a command that read it.
    others = {
        "id": np.arange(200) // 2,
        "w": rng.uniform(1, 3, 200),
        "age": rng.integers(20, 60, 200),
    }
    others["age"][::20] = 999
    flags = ["--per-scale", "Mood=2", "Sleep=3", "--min-reversed", 1, "--exclude", "s1"]
    flags += ["--weights", "w", "--min-alpha", 0.2]
    found = as_json(*command(answers.assign(**others), *flags))
    rules = {"weights": others["w"], "groups": others["id"], "min_reversed": 1, "exclude": "s1"}
    form = fastpva.short_form(
        answers, KEY, {"Mood": 2, "Sleep": 3}, min_alpha=0.2, **rules, **QUICK
    )
    assert (found["key"], found["items"], found["grouped_by"]) == (form.key, form.items, "id")
    assert found["held_out"]["alpha"] == pytest.approx(form.held_out.alpha)
    assert found["held_out"]["length"] == [2, 3]
    assert found["full"]["with_dropped"] == [None, None]
    assert found["left_out"]["age"] == "not in the key"
    text = printed(*command(answers.assign(**others), *flags, "--lengths"))
    assert str(form) in text
    assert str(form.lengths) in text


def test_the_output_is_the_short_forms_key(answers, command, tmp_path):
    output = tmp_path / "short.xlsx"
    first = as_json(*command(answers, "--per-scale", 3, "--min-reversed", 1, "-o", output))
    again = as_json("shorten", tmp_path / "data.csv", "--key", output, "--per-scale", 3, *FLAGS)
    assert again["key"] == first["key"]
    assert again["full"]["alpha"] == pytest.approx(first["in_sample"]["alpha"])
    assert "never overwritten" in refusal(
        *command(answers, "--per-scale", 3, "-o", tmp_path / "key.csv")
    )


def test_answer_ranges(answers, command):
    ranges = [
        "--answer-range",
        "s4",
        -3,
        9,
        "--answer-range",
        "Sleep",
        1,
        7,
        "--answer-range",
        0,
        5,
    ]
    found = as_json(*command(answers, "--per-scale", 4, *ranges))["answer_range"]
    assert (found["m1"], found["s1"], found["s4"]) == ([0, 5], [1, 7], [-3, 9])
    assert "--missing-codes" in refusal(*command(answers, "--per-scale", 2, "--answer-range", 1, 4))
    assert "as in 1 5" in refusal(*command(answers, "--per-scale", 2, "--answer-range", "1-5"))


def test_a_key_may_say_how_items_are_read_and_put_one_in_two_scales(answers, command):
    table = answers.assign(m1=[WORDS[answer - 1] for answer in answers.m1])
    table.loc[:9, "m3"] = 9
    key = f"Item;Scale;Levels;Missing\nm1;A;{'|'.join(WORDS)}\n-m2;A\nm3;A;;9\nm3;B\nm4;B\n"
    found = as_json(*command(table, "--per-scale", 2, key=key))
    gapped = answers.assign(m3=answers.m3.where(answers.index > 9))
    form = fastpva.short_form(gapped, {"A": ["m1", "-m2", "m3"], "B": ["m3", "m4"]}, 2, **QUICK)
    assert found["full"]["alpha"] == pytest.approx(form.full.alpha)


def test_refusals_name_the_flag_or_the_keys_row(answers, command):
    assert "key.csv, row 10 ('s5')" in refusal(
        *command(answers, "--per-scale", 2, key=KEY_TABLE + "s5,Sleep,\n")
    )
    assert "--per-scale is 5 for the scale 'Mood'" in refusal(*command(answers, "--per-scale", 5))
    message = refusal(*command(answers, "--per-scale", 2, "--min-alpha", 0.99))
    assert "--min-alpha of 0.99 is out of reach for 'Mood'" in message
    assert "'m1' was left out" in refusal(*command(answers, "--per-scale", 2, "--drop", "m1"))
    two = answers.assign(m1=np.where(answers.m1 > 3, "high", "low"))
    assert "--levels" in refusal(*command(two, "--per-scale", 2))
    assert as_json(*command(two, "--per-scale", 2, "--levels", "low", "high"))["against_key"] == {}


def test_a_file_brings_its_weights_and_ids_and_may_have_a_constant_item(answers, tmp_path):
    weights = np.arange(200) % 3 + 1
    table = answers.assign(m4=3, w=weights, id=[f"p{k}" for k in range(200)])
    data = fastpva.read(saved(tmp_path, table), weights="w")
    form = fastpva.short_form(data, KEY, 2, **QUICK)
    expected = fastpva.short_form(table, KEY, 2, weights=weights, **QUICK)
    assert form.left_out == expected.left_out == ["m4"]
    pd.testing.assert_frame_equal(
        form.to_frame().drop(columns="items"), expected.to_frame().drop(columns="items")
    )
    pd.testing.assert_frame_equal(
        form.score(data), form.score(table.set_index("id")), check_index_type=False
    )


def test_every_option_that_can_be_typed_is_a_flag():
    flags = vars(
        build_parser().parse_args(["shorten", "a.csv", "--key", "k.csv", "--per-scale", "2"])
    )
    assert declared(ShortFormOptions).keys() - flags.keys() == {"executor"}


FIVE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SEVEN = [*FIVE[:2], "Somewhat disagree", "Neutral", "Somewhat agree", *FIVE[3:]]


def in_words(table, words):
    return table.apply(lambda column: column.map(dict(enumerate(words, 1))))


def test_five_steps_of_agreement_are_not_counted_as_another_scales_seven(answers, command):
    mood, sleep = answers.loc[:, :"m4"], answers.loc[:, "s1":] + np.arange(200)[:, None] % 3
    table = in_words(mood, FIVE).join(in_words(sleep, SEVEN))
    message = refusal(*command(table, "--per-scale", 4))
    assert "'somewhat disagree', 'somewhat agree' in the scale 'Mood'" in message
    found = as_json(*command(table, "--per-scale", 4, "--levels", *SEVEN, "--levels", *FIVE))
    assert (found["answer_range"]["m1"], found["answer_range"]["s1"]) == ([1, 5], [1, 7])
    expected = fastpva.short_form(mood.join(sleep), KEY, 4, **QUICK)
    assert found["full"]["alpha"] == pytest.approx(expected.full.alpha)
    offered = as_json(*command(table, "--per-scale", 4, "--answer-range", 1, 7))
    assert offered["answer_range"]["m1"] == [1, 7]


@pytest.mark.parametrize("is_first", [True, False])
def test_an_id_of_any_name_reaches_the_scores(answers, command, tmp_path, is_first):
    ids, form, out = [f"{k:05}" for k in range(200)], tmp_path / "form.json", tmp_path / "out.csv"
    answers.insert(0 if is_first else 3, "Kennung", ids)
    printed(
        *command(answers, "--per-scale", 2, "--save", form), *["--id", "Kennung"] * (not is_first)
    )
    printed("apply", form, saved(tmp_path, answers.iloc[:5, ::-1], "new.csv"), "-o", out)
    assert pd.read_csv(out, dtype=str).Kennung.tolist() == ids[:5]


def test_a_missing_code_does_not_turn_row_numbers_into_a_variable(answers, tmp_path):
    data = fastpva.read(saved(tmp_path, answers.assign(Nr=range(1, 201))), missing_codes=[99])
    assert (data.left_out, data.ids[98]) == ({"Nr": "row numbers"}, 99)


def test_words_for_a_form_of_numbers_are_not_taken_for_missing_codes(answers, command, tmp_path):
    form, new = tmp_path / "form.json", saved(tmp_path, in_words(answers, FIVE), "new.csv")
    printed(*command(answers, "--per-scale", 2, "--save", form))
    listing, added = stop("apply", form, new, "-o", out := tmp_path / "out.csv")
    assert "--levels" in listing and added == []
    printed("apply", form, new, "-o", out, "--levels", *FIVE)
    np.testing.assert_array_equal(pd.read_csv(out), fastpva.load(form).score(answers))


@pytest.mark.parametrize("heading", ["Reversed item", "reverse_score", "Is reversed?", "Inverted"])
def test_any_wording_of_the_reversed_heading_counts(tmp_path, heading):
    assert fastpva.read_key(saved(tmp_path, KEY_TABLE.replace("reversed", heading))) == KEY


def test_slips_in_a_typed_key(answers, command, tmp_path):
    assert (
        fastpva.read_key(saved(tmp_path, KEY_TABLE.replace("m2,Mood,yes", "\u2212m2,Mood,"))) == KEY
    )
    split = KEY_TABLE.replace("m3,Mood", "m3,mood").replace("m4,Mood", "m4,mood")
    assert "'mood' here and 'Mood' above" in refusal(*command(answers, "--per-scale", 2, key=split))
    found = as_json(*command(answers, "--per-scale", 2, key=KEY_TABLE.replace("m4,Mood", "m4,")))
    assert found["left_out"] == {"m4": "with no scale in the key"}


def test_a_key_may_state_the_answer_range(answers, command):
    key = "item,scale,lowest,highest\nm1,A,1,5\n-m2,A,1,5\nm3,A\n"
    found = as_json(*command(answers.clip(2), "--per-scale", 3, key=key))
    assert found["answer_range"] == {"m1": [1, 5], "m2": [1, 5], "m3": [2, 5]}
    found = as_json(*command(answers, "--per-scale", 3, "--answer-range", 0, 6, key=key))
    assert found["answer_range"]["m2"] == [0, 6]
