"""Doubts about text: stray words and mixed units."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from ..._errors import listed
from ..codes import code_items, code_text
from ..doubts import Answer, Doubt, which
from ..numbers import decimal_mark_of, looks_numeric
from ..options import ReadOptions
from ..patterns import shortest_patterns
from ..sheet import Sheet
from ..wording import anchor, from_the_low_end, hints_at_low_end, may_be_the_middle, means_no_answer
from .answers import MOST_ANSWERS, Strays, TextColumn

_STRAY = "Text among the values"
# A column with more kinds of stray text than this is not one of numbers with a few codes.
_MOST_CODES = 8
_DASHES = re.compile(r"[-_?*./\u2013\u2014 ]+")


def _stray_row(strays: Mapping[str, Strays], sheet: Sheet, options: ReadOptions) -> Doubt | None:
    """A row of units or of question texts, which has a word in most columns of numbers."""
    rows = Counter(
        row for own in strays.values() for x, row in own.rows.items() if not looks_numeric(x)
    )
    row, count = rows.most_common(1)[0] if rows else (0, 0)
    words = {x for own in strays.values() for x, at in own.rows.items() if at == row}
    plain = sum(kind.kind in "iuf" for kind in sheet.frame.dtypes)
    if not sheet.is_grid or len(words) < 2 or count <= max(plain, len(strays) / 2):
        return None
    if any((sheet.frame[name] == sheet.frame[name].iloc[row]).sum() > 1 for name in strays):
        return None
    line = int(sheet.frame.index[row])
    problem = f"{sheet.place(row)} has text where other rows have values ({listed(sorted(words))})"
    cells = sheet.frame.iloc[row]
    # A row of units comes right below the names. Further down, such a row is the names.
    if row and cells.is_unique and not cells.hasnans:
        otherwise = f"If it does not name the columns, give {options.spell('skip_lines')} instead"
        return Doubt("Layout", problem, {"header": line}, otherwise)
    otherwise = f"If it names the columns, give {options.spell('header', line)} instead"
    return Doubt("Layout", problem, {"skip_lines": [line]}, otherwise)


def _number_in(word: str) -> float | None:
    parts = anchor(word.replace("+", " up").replace(">", "over "), True)
    return parts[0] if parts else None


def _ends_of_a_scale(own: Strays) -> tuple[tuple[str, float], ...] | None:
    """The words at the ends of a short scale, such as 0, 1, 2, "3+", with their numbers."""
    numbers = own.numbers
    words = [word for word in own.rows if not means_no_answer(word)]
    if not 2 <= len(numbers) <= MOST_ANSWERS or (np.diff(numbers) != 1).any():
        return None
    if len(words) == 1 and _number_in(words[0]) in (numbers[-1], numbers[-1] + 1):
        return ((words[0], numbers[-1] + 1),)
    if len(words) == 2 and numbers[0] == 2:
        low, high = from_the_low_end(sorted(words))
        return (low, 1), (high, numbers[-1] + 1)
    return None


def _ends_doubt(
    ends: tuple[tuple[str, float], ...], where: list[str], options: ReadOptions
) -> Doubt:
    words, numbers = zip(*ends, strict=True)
    both_ways: list[dict[str, Answer]] = [
        {"same_as": [f"{x}={code_text(k)}" for x, k in zip(order, numbers, strict=True)]}
        for order in (words, words[::-1])
    ]
    problem = f"{which(where)} have words at the end of a scale of numbers: {listed(words)}"
    otherwise = f"If a word marks a missing answer, give it to {options.spell('missing_codes')}"
    is_plain = len(words) == 1 or hints_at_low_end(words[0]) > hints_at_low_end(words[1])
    if is_plain and not (options.needs_direction and len(words) > 1):
        return Doubt(_STRAY, problem, both_ways[0], otherwise, tuple(where))
    return Doubt(_STRAY, problem, {}, otherwise, tuple(where), tuple(both_ways))


def word_doubt(
    word: str,
    problem: str,
    where: list[str],
    names: list[str],
    options: ReadOptions,
    may_be_a_step: bool = False,
) -> Doubt:
    """Text is taken for a gap only if it says so. Any other may be an answer."""
    otherwise = (
        f"If the text is an answer, give {options.spell('same_as', 'TEXT=MEANING')}, or all the "
        f"answers in order to {options.spell('levels')}"
    )
    if (means_no_answer(word) or _DASHES.fullmatch(word)) and not may_be_a_step:
        codes = code_items(word, None, names)
        return Doubt(_STRAY, problem, {"missing_codes": codes}, otherwise, tuple(where))
    choices: list[dict[str, Answer]] = [{"missing_codes": code_items(word, where, names)}]
    if (number := _number_in(word.lstrip("<"))) is not None:
        choices.insert(0, {"same_as": [f"{word}={code_text(number)}"]})
    return Doubt(_STRAY, problem, {}, otherwise, tuple(where), tuple(choices))


def stray_doubts(strays: Mapping[str, Strays], sheet: Sheet, options: ReadOptions) -> list[Doubt]:
    if row := _stray_row(strays, sheet, options):
        return [row]
    names = sheet.frame.columns.tolist()
    doubts = []
    spell = options.spell
    by_word: dict[str, list[str]] = {}
    by_ends: dict[tuple[tuple[str, float], ...], list[str]] = {}

    def example(name: str, word: str) -> str:
        place = sheet.place(strays[name].rows[word])
        return f"column {name!r} holds {strays[name].among}, but {place} has {word[:60]!r}"

    for name, own in strays.items():
        marked = [word for word in own.rows if looks_numeric(word)] * (own.among == "numbers")
        # A workbook's own numbers have no mark, so they do not stand against one in its text.
        is_open = sheet.row_word == "row" or not (sheet.decimal or any(x % 1 for x in own.numbers))
        if marked and options.decimal is None and is_open:
            otherwise = f"The other decimal mark can be given to {spell('decimal')}"
            mark = {"decimal": decimal_mark_of(marked)}
            return [Doubt("Decimal mark", example(name, marked[0]), mark, otherwise, (name,))]
        if marked or len(own.rows) > _MOST_CODES:
            problem = example(name, (marked or list(own.rows))[0])
            problem += " with another decimal mark" if marked else " and much other text"
            drop = {"drop": shortest_patterns([name], names)}
            otherwise = "To use it, correct the file"
            doubts.append(Doubt(_STRAY, problem, drop, otherwise, (name,)))
        elif own.among == "numbers" and (ends := _ends_of_a_scale(own)):
            by_ends.setdefault(ends, []).append(name)
        else:
            for word in own.rows:
                by_word.setdefault(word, []).append(name)
    doubts += [_ends_doubt(ends, where, options) for ends, where in by_ends.items()]
    for word, where in by_word.items():
        problem = example(where[0], word) + (f"; it is in {which(where)}" if len(where) > 1 else "")
        is_middle = strays[where[0]].lacks_middle and may_be_the_middle(word)
        is_sign = "+" in by_word and word.startswith("-")
        doubts.append(word_doubt(word, problem, where, names, options, is_middle or is_sign))
    return doubts


def _mixed_units(answers: TextColumn) -> tuple[list[str], bool]:
    """An example of each unit, and whether the numbers as they are read are likely on one scale."""
    if len(answers.by_unit) > 1:
        plain, *others = (list(answers.by_unit[unit].values()) for unit in sorted(answers.by_unit))
        is_one = "" in answers.by_unit and len(others) == 1
        examples = [next(iter(own)) for own in answers.by_unit.values()]
        return examples, is_one and min(others[0]) <= float(np.median(plain)) <= max(others[0])
    marks = answers.marks()
    if len(marks) < 2 or (len(marks) == 2 and "" in marks and "%" not in marks):
        return [], True
    plain = [answers.numbers[label] or 0 for label in answers.labels if "%" not in label]
    return list(marks.values()), marks.keys() == {"", "%"} and max(map(abs, plain)) <= 1


def unit_doubt(
    name: str, answers: TextColumn, names: list[str], options: ReadOptions
) -> list[Doubt]:
    examples, is_one_scale = _mixed_units(answers)
    if not examples:
        return []
    problem = f"column {name!r} has amounts in different units: {listed(examples)}"
    otherwise = (
        f"{options.spell('keep')} reads 55% as 0.55 and ignores other units, and "
        f"{options.spell('drop')} leaves the column out. To convert amounts, edit the file"
    )
    answer = {"keep" if is_one_scale else "drop": shortest_patterns([name], names)}
    return [Doubt("Mixed units", problem, answer, otherwise, (name,))]
