"""A score is right, or the command stops, however a battery's answers are written."""

import shlex

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import fastpva

from ..command_line import as_json, choices, outcome, printed, refusal, saved, stop
from ..helpers import assert_close
from .test_doubts import items

OFTEN = ["Never", "Rarely", "Sometimes", "Often", "Always"]
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
SPANISH = ["Muy en desacuerdo", "En desacuerdo", "Ni una ni otra", "De acuerdo", "Muy de acuerdo"]
GERMAN = ["nie", "selten", "manchmal", "oft", "immer"]
KEY = {"S": ["q1", "-q2", "q3", "q4", "q5", "q6"]}
ANSWERS = items(rows=120).assign(q2=lambda frame: 6 - frame.q2)


def true_scores(frame):
    return frame.sum(axis=1) + 6 - 2 * frame.q2


def write(path, frame, words=None, codes=range(1, 6)):
    """Answers 1 to 5 as the given codes, with the words as their labels or in their place."""
    coded = frame.map(dict(zip(range(1, 6), codes, strict=True)).get).astype(float)
    if path.suffix in (".sav", ".dta"):
        labels = {name: dict(zip(codes, words, strict=True)) for name in frame} if words else None
        writer = pyreadstat.write_sav if path.suffix == ".sav" else pyreadstat.write_dta
        writer(coded, path, variable_value_labels=labels)
        return path
    table = frame.map(dict(enumerate(words, 1)).get) if words else coded.astype(int)
    if path.suffix == ".parquet":
        (table.astype(pd.CategoricalDtype(words, True)) if words else table).to_parquet(path)
    else:
        (table.to_excel if path.suffix == ".xlsx" else table.to_csv)(path, index=False)
    return path


class Waves:
    def __init__(self, folder):
        self.folder, self.form, self.out = folder, folder / "form.json", folder / "scores.csv"
        rows = "".join(f"q{k},S,{'yes' if k == 2 else 'no'}\n" for k in range(1, 7))
        self.key = saved(folder, "item,scale,reversed\n" + rows, "key.csv")

    def shorten(self, path, *flags):
        quick = ["--restarts", 0, "--folds", 2, "--save", self.form]
        return "shorten", path, "--key", self.key, "--per-scale", 6, *quick, *flags

    def apply(self, path, *flags):
        return "apply", self.form, path, "-o", self.out, *flags

    def scores(self, path, *flags):
        printed(*self.apply(path, *flags))
        return pd.read_csv(self.out).S


@pytest.fixture
def waves(tmp_path):
    return Waves(tmp_path)


def pasted(*arguments):
    """Whether the command succeeds, at once or as a user who pastes what it prints would run it."""
    status, text = outcome(*arguments)
    if status and text.splitlines()[-1].startswith("fastpva "):
        status, _ = outcome(*shlex.split(text.splitlines()[-1])[1:])
    return status == 0


FORMATS = [".csv", ".xlsx", ".parquet", ".sav", ".dta"]
CODES = [range(1, 6), range(5, 0, -1), range(5), [2, 4, 1, 5, 3], range(10, 60, 10)]


def test_scores_are_right_or_the_command_stops(waves):
    rng, scored = np.random.default_rng(0), 0

    def drawn(options):
        return options[rng.integers(len(options))]

    def partly_used(frame):
        unused = drawn([None, None, 1, 3, 5])
        return frame.replace(unused, 4 if unused == 5 else 2) if unused else frame

    for _ in range(40):
        words = drawn([OFTEN, AGREE, AGREE, SPANISH])
        first = write(waves.folder / f"a{drawn(FORMATS)}", partly_used(ANSWERS), words)
        if not pasted(*waves.shorten(first)):
            continue
        for _ in range(4):
            new = partly_used(ANSWERS[: drawn([3, 60])])
            # Bare numbers say nothing of their direction, so they keep the first file's codes.
            labels = drawn([words, words, [x.lower() for x in words], GERMAN, None])
            codes = drawn(CODES) if labels else CODES[0]
            second = write(waves.folder / f"b{drawn(FORMATS)}", new, labels, codes)
            if pasted(*waves.apply(second)):
                assert_close(pd.read_csv(waves.out).S, true_scores(new), 0)
                scored += 1
    assert scored > 50


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_recoded_answers_go_by_their_labels(waves, suffix):
    printed(*waves.shorten(write(waves.folder / "a.sav", ANSWERS, OFTEN), "--missing-codes", 0))
    form, expected = fastpva.load(waves.form), true_scores(ANSWERS)
    for codes in CODES:
        second = write(waves.folder / f"b{suffix}", ANSWERS, [x.upper() for x in OFTEN], codes)
        assert_close(waves.scores(second), expected, 0)
        assert_close(form.score(fastpva.read(second, form.codebook)).S, expected, 0)
        assert_close(form.score(fastpva.read(second, valid_codes="all")).S, expected, 0)
    translated = write(waves.folder / f"b{suffix}", ANSWERS, SPANISH, CODES[1])
    assert ["--levels", *SPANISH] in choices(*waves.apply(translated))
    assert_close(waves.scores(translated, "--levels", *SPANISH), expected, 0)
    with pytest.raises(ValueError, match="answers that the first file lacked"):
        form.score(fastpva.read(translated))


def test_a_selection_reads_recoded_answers_by_their_labels(waves):
    selection = fastpva.select(fastpva.read(write(waves.folder / "a.sav", ANSWERS, OFTEN)), 2)
    second = write(waves.folder / "b.sav", ANSWERS, OFTEN, CODES[1])
    assert_close(selection.predict(fastpva.read(second)), selection.predict(ANSWERS), 0)


def test_labels_at_the_ends_alone_cannot_be_recoded(waves):
    for name, ends in ("a.sav", {1: "Never", 5: "Always"}), ("b.sav", {5: "Never", 1: "Always"}):
        labels = dict.fromkeys(ANSWERS, ends)
        pyreadstat.write_sav(ANSWERS, waves.folder / name, variable_value_labels=labels)
    printed(*waves.shorten(waves.folder / "a.sav"))
    assert_close(waves.scores(waves.folder / "a.sav"), true_scores(ANSWERS), 0)
    assert stop(*waves.apply(waves.folder / "b.sav"))[1] == []


@pytest.mark.parametrize("suffix", FORMATS)
def test_an_answer_that_nobody_chose_still_counts(waves, suffix):
    printed(*waves.shorten(write(waves.folder / f"a{suffix}", ANSWERS.clip(2), AGREE)))
    assert_close(
        waves.scores(write(waves.folder / "b.csv", ANSWERS, AGREE)), true_scores(ANSWERS), 0
    )


def test_a_range_that_the_answers_do_not_show_must_be_stated():
    for frame in ANSWERS.clip(2), ANSWERS + 0.5, ANSWERS.assign(q2=ANSWERS.q2 % 2):
        with pytest.raises(ValueError, match="'q2' must be reflected on a range that is not known"):
            fastpva.short_form(frame, KEY, 3)
    form = fastpva.short_form(ANSWERS.clip(2), KEY, 6, answer_range=(1, 5))
    assert_close(form.score(ANSWERS).S, true_scores(ANSWERS), 0)


@pytest.mark.parametrize("words", [["A5", "A4", "A3", "A2", "A1"], SPANISH, OFTEN])
def test_a_form_never_takes_a_guessed_direction(waves, words):
    path = write(waves.folder / "a.csv", ANSWERS, words)
    offered = choices(*waves.shorten(path))
    assert sorted(offered) == sorted([["--levels", *words], ["--levels", *words[::-1]]])
    printed(*waves.shorten(path, "--levels", *words))
    assert_close(waves.scores(path), true_scores(ANSWERS), 0)
    with pytest.raises(fastpva.DoubtError) as caught:
        fastpva.read(path)
    with pytest.raises(ValueError, match="That is only a guess"):
        fastpva.short_form(fastpva.read(path, **caught.value.options), KEY, 3)
    printed("inspect", path, "-o", book := waves.folder / "book.csv")
    assert "only a guess" in refusal(*waves.shorten(path, "--codebook", book))


@pytest.mark.parametrize("marks", [("1", "-1"), ("-", "x"), ("1", "1")])
def test_marks_that_can_be_read_in_two_ways_stop(tmp_path, marks):
    rows = "".join(f"q{k},S,{marks[k == 2]}\n" for k in range(1, 7))
    with pytest.raises(ValueError, match="can be read in two ways"):
        fastpva.read_key(saved(tmp_path, "item,scale,reversed\n" + rows))
    if marks[1] == "-1":
        assert fastpva.read_key(saved(tmp_path, "item,scale,keying\n" + rows)) == KEY


@pytest.mark.parametrize("codes", [[9, 4, 5, 6, 7], [5, 1, 2, 3, 4], [2, 3, 4, 5, 1]])
def test_a_number_at_the_wrong_end_stops(waves, codes):
    answers = items(rows=300).assign(q2=lambda frame: 6 - frame.q2)
    path = write(waves.folder / "a.csv", answers, codes=codes)
    assert choices(*waves.shorten(path))[0] == ["--levels", *map(str, codes)]
    printed(*waves.shorten(path, "--levels", *codes))
    assert_close(waves.scores(path), true_scores(answers), 0)
    with pytest.raises(ValueError, match="behaves as the answer at the other end"):
        fastpva.short_form(pd.read_csv(path), KEY, 3)


def test_the_boxes_of_a_form_that_nobody_opened_are_gaps(waves):
    boxes = (items(rows=100) > 3).astype(int).set_axis([f"sym___{k}" for k in range(6)], axis=1)
    visits = [
        pd.concat(
            [pd.DataFrame({"record_id": range(100), "redcap_event_name": event}), own], axis=1
        )
        for event, own in [
            ("first", boxes.assign(s_complete=2)),
            ("later", 0 * boxes.assign(s_complete=0)),
        ]
    ]
    path = saved(waves.folder, pd.concat(visits))
    waves.key.write_text("item,scale\n" + "".join(f"{name},S\n" for name in boxes))
    alpha = 1.2 * (1 - boxes.var().sum() / boxes.sum(axis=1).var())
    assert_close(as_json(*waves.shorten(path))["full"]["alpha"], [alpha], 1e-9)
    assert waves.scores(path).isna().tolist() == [False] * 100 + [True] * 100
    assert list(pd.read_csv(waves.out)) == ["record_id", "redcap_event_name", "S"]
    scores = fastpva.load(waves.form).score(fastpva.read(path, keep_empty_rows=True))
    assert scores.index[100] == (0, "later")
    assert len(fastpva.read(path, valid_codes="UNFILLED")) == 200


@pytest.mark.parametrize("words", [("No", "Yes"), ("nein", "ja"), (False, True)])
def test_no_and_yes_count_0_and_1(waves, words):
    flags = (ANSWERS > 3).astype(int)
    path = saved(waves.folder, flags.map(dict(enumerate(words)).get))
    printed(*waves.shorten(path))
    assert_close(waves.scores(path), flags.sum(axis=1) + 1 - 2 * flags.q2, 0)


@pytest.mark.parametrize("stated", [{"s": (0, 10), "c": (0, 1)}, None])
def test_a_gap_is_prorated_by_its_range(stated):
    rng = np.random.default_rng(0)
    data = {
        name: rng.integers(top + 1, size=200) for name, top in zip("abc", (10, 10, 1), strict=True)
    }
    form = fastpva.short_form(data, {"s": [*"abc"]}, 3, answer_range=stated)
    new = {"a": [10, 5, None], "b": [10, 0, 10], "c": [None, None, 0]}
    assert_close(form.score(new)["s"], [21, 5.25, 10 + 100 / 11], 1e-12)


SIX = np.clip(items(rows=500) + items(rows=500, seed=1) % 2, 1, 6)


@pytest.mark.parametrize("method", ["predictive", "pearson", "additive"])
@pytest.mark.parametrize(
    "change",
    [
        lambda x: x - 1,
        lambda x: 10 * x[:1],
        lambda x: x.mask(x.index.to_series() == 70, -99, axis=0),
    ],
)
def test_picks_in_other_units_or_codes_are_noticed(waves, method, change):
    selection = fastpva.select(SIX, 3, method=method)
    selection.save(waves.form)
    new = change(SIX[:100])
    with pytest.warns(fastpva.FastPVAWarning, match="outside the range of the original rows"):
        selection.predict(new)
    path = saved(waves.folder, new)
    assert outcome(*waves.apply(path))[0] == 1 and not waves.out.exists()
    printed(*waves.apply(path, "--valid-codes", "all"))


def test_one_pick_in_other_units_does_not_put_the_blame_on_others():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.normal(170, 9, (n, 6)), columns=[*"abcdef"]) for n in (100, 80))
    selection = fastpva.select(old, 5, include=[*"abcde"])
    assert (new[[*"abcd"]] > old[[*"abcd"]].max()).any(axis=None)
    with pytest.warns(fastpva.FastPVAWarning, match=r"explains, in 'e' \('e' has 1\."):
        selection.predict(new.assign(e=new.e / 100))


@pytest.mark.filterwarnings("error::fastpva.FastPVAWarning")
def test_rows_like_the_training_rows_raise_no_alarm():
    rng = np.random.default_rng(0)
    fastpva.select(SIX, 3).predict(SIX.mask(SIX.index.to_series() == 70, 7, axis=0)[:200])
    for rows in [20, 60, 300] * 5:
        data = rng.lognormal(size=(rows + 1000, 1)) * rng.lognormal(size=(rows + 1000, 8))
        selection = fastpva.select(data[:rows], 4)
        for count in 1, 30, 1000:
            selection.predict(data[rows:][:count])


def test_other_answers_can_be_declared(waves):
    printed(*waves.shorten(write(waves.folder / "a.csv", ANSWERS, AGREE)))
    numbers = write(waves.folder / "b.csv", ANSWERS)
    assert_close(waves.scores(numbers, *choices(*waves.apply(numbers))[0]), true_scores(ANSWERS), 0)
    words = [*AGREE[:4], "Totally agree"]
    reworded = write(waves.folder / "b.csv", ANSWERS, words)
    listing, added = stop(*waves.apply(reworded))
    assert "--same-as" in listing and added == []
    for flags in ["--same-as", "Totally agree=Strongly agree"], ["--levels", *words]:
        assert_close(waves.scores(reworded, *flags), true_scores(ANSWERS), 0)


def labelled(path, frame, labels, lacking=(), **declared):
    labels = {name: labels for name in frame if name not in lacking}
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, **declared)
    return path


RISING, FALLING = dict(enumerate(OFTEN, 1)), dict(enumerate(OFTEN[::-1], 1))


@pytest.mark.parametrize("levels", [OFTEN, [5, 4, 3, 2, 1]])
def test_stated_levels_outrank_a_files_codes(waves, levels):
    path = labelled(waves.folder / "a.sav", 6 - ANSWERS, FALLING)
    printed(*waves.shorten(path, "--levels", *levels))
    assert_close(waves.scores(path), true_scores(ANSWERS), 0)


@pytest.mark.parametrize(
    "labels",
    [
        {1: "Never", 5: "Always", 9: "Ei koske minua"},
        {-9: "System", 1: "Never", 5: "Always"},
        RISING | {6: "Does not apply"},
        RISING | {6: "Ei koske minua"},
        RISING | {0: "Ei näytetty"},
    ],
)
def test_an_unused_code_does_not_widen_the_range(waves, labels):
    path = labelled(waves.folder / "a.sav", ANSWERS, labels)
    if len(labels) == 6 and "Does not apply" not in labels.values():
        assert "--answer-range" in refusal(*waves.shorten(path))
        printed(*waves.shorten(path, "--answer-range", 1, 5))
    else:
        printed(*waves.shorten(path))
    assert_close(waves.scores(path), true_scores(ANSWERS), 0)


@pytest.mark.parametrize("lacking", [(["q6"], []), ([], ["q6"])])
def test_an_unlabelled_item_is_not_left_behind_when_its_battery_is_recoded(waves, lacking):
    printed(*waves.shorten(labelled(waves.folder / "a.sav", ANSWERS, RISING, lacking[0])))
    second = labelled(waves.folder / "b.sav", 6 - ANSWERS, FALLING, lacking[1])
    assert "cannot be matched by label" in stop(*waves.apply(second))[0]
    assert_close(waves.scores(second, "--levels", 5, 4, 3, 2, 1), true_scores(ANSWERS), 0)
    with pytest.raises(ValueError, match="not recorded as in the first file"):
        fastpva.load(waves.form).score(fastpva.read(second))


def test_one_item_coded_the_other_way_stops(waves):
    labels = dict.fromkeys(ANSWERS, RISING) | {"q6": FALLING}
    frame, path = ANSWERS.assign(q6=6 - ANSWERS.q6), waves.folder / "a.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    assert "under other codes" in refusal(*waves.shorten(path))
    printed(*waves.shorten(path, "--levels", *OFTEN))
    assert_close(waves.scores(path), true_scores(ANSWERS), 0)


def test_an_earlier_missing_code_erases_no_later_answer(waves):
    printed(*waves.shorten(labelled(waves.folder / "a.sav", ANSWERS, RISING), "--missing-codes", 0))
    words = dict(enumerate(["Not at all", *OFTEN[1:]]))
    second = labelled(waves.folder / "b.sav", ANSWERS - 1, words)
    assert stop(*waves.apply(second))[1] == []
    assert_close(waves.scores(second, "--same-as", "Not at all=Never"), true_scores(ANSWERS), 0)
    bare = saved(waves.folder, ANSWERS - 1)
    assert "shifted by one" in stop(*waves.apply(bare))[0]
    assert_close(waves.scores(bare, "--levels", 0, 1, 2, 3, 4), true_scores(ANSWERS), 0)


def test_what_does_not_fit_a_form_of_numbers_is_refused(waves):
    printed(*waves.shorten(path := saved(waves.folder, ANSWERS)))
    assert "needs one for each" in refusal(*waves.apply(path, "--levels", 4, 3, 2, 1))
    assert "--same-as is for text" in refusal(*waves.apply(path, "--same-as", "1=5"))
    assert "whole numbers" in refusal(*waves.apply(saved(waves.folder, ANSWERS.replace(3, 2.5))))
    longer = ANSWERS + items(rows=120, seed=1) // 2
    assert "outside the answer range" in refusal(*waves.apply(saved(waves.folder, longer)))


@pytest.mark.parametrize("suffix", [".csv", ".sav"])
@pytest.mark.parametrize(
    "words",
    [["No way", "Hardly", "Not sure", "Likely", "Certainly"], [*AGREE[:2], "Unsure", *AGREE[3:]]],
)
def test_not_sure_in_the_middle_is_never_erased(waves, suffix, words):
    path = write(waves.folder / f"a{suffix}", ANSWERS, words)
    if suffix == ".csv":
        assert stop(*waves.shorten(path))[1] == stop("select", path)[1] == []
    printed(*waves.shorten(path, *["--levels", *words] * (suffix == ".csv")))
    assert_close(waves.scores(path), true_scores(ANSWERS), 0)


def test_a_form_remembers_other_words_for_its_answers(waves):
    path = write(waves.folder / "a.csv", ANSWERS, [*AGREE[:4], "Totally agree"])
    printed(*waves.shorten(path, "--same-as", "Totally agree=Strongly agree"))
    assert_close(waves.scores(path), true_scores(ANSWERS), 0)
