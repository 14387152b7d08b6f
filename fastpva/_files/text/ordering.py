"""Doubts about text answers whose order is not known, with the order that is likeliest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..._data.answer_order import (
    FEWEST_ITEMS,
    ITEMS_TO_COMPARE,
    ROWS_TO_COMPARE,
    indicators,
    order_in_the_data,
)
from ..._data.table import Column
from ..._errors import listed
from ..._runtime.parallel import evenly
from ..._tolerances import LONGEST_SCALE
from ..codes import code_items
from ..doubts import Doubt, merged, which
from ..options import ReadOptions
from ..patterns import shortest_patterns
from ..sheet import Sheet
from ..wording import answer_key, from_the_low_end, may_be_the_middle, means_no_answer, usual_order
from .answers import MOST_ANSWERS

UNKNOWN_ORDER = "Answers in no known order"


def _places(item: Column, answers: Sequence[str]) -> np.ndarray:
    """For a sample of the rows, the place of each one's answer among these, or -1."""
    place = {answer_key(answer): k for k, answer in enumerate(answers)}
    own = [place.get(answer_key(level), -1) for level in item.categories or ()]
    values = item.values[evenly(len(item.values), ROWS_TO_COMPARE)]
    return np.array([*own, -1])[np.nan_to_num(values, nan=-1).astype(int)]


def _by_their_numbers(answers: list[str]) -> list[str] | None:
    """Bands such as "18-24" and "65+"."""
    found = [
        re.match(r"(<|under |less than )?\W{0,2}(\d+)", x.replace(",", "").lower()) for x in answers
    ]
    starts = {
        (int(each[2]), not each[1]): x for each, x in zip(found, answers, strict=True) if each
    }
    is_plain = all(answer.isdecimal() for answer in answers)  # codes, whose order is not theirs
    return (
        [starts[k] for k in sorted(starts)]
        if len(starts) == len(answers) and not is_plain
        else None
    )


def _likeliest_order(items: Sequence[Column], answers: list[str]) -> tuple[list[str] | None, bool]:
    """The order if one is found, and whether the columns may be the items of a scale."""
    if len(answers) <= 2:
        return from_the_low_end(sorted(answers)) if len(answers) == 2 else None, False
    if order := usual_order(answers) or _by_their_numbers(answers):
        return order, True
    if len(items) < FEWEST_ITEMS or len(answers) > LONGEST_SCALE:
        return None, False
    places = np.column_stack([_places(item, answers) for item in items[:ITEMS_TO_COMPARE]])
    found = order_in_the_data(places, len(answers))
    if found.places is None:
        return None, not found.is_nominal
    return from_the_low_end([answers[k] for k in found.places]), True


def _order_by_other_columns(item: Column, answers: list[str], sheet: Sheet) -> list[str] | None:
    """By each answer's mean on the columns of numbers that tell the answers apart."""
    own = indicators(_places(item, answers), len(answers))
    sampled = evenly(len(item.values), ROWS_TO_COMPARE)
    ranks = sheet.frame.iloc[sampled].select_dtypes("number").iloc[:, :ITEMS_TO_COMPARE].rank()
    scores = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy(float)
    sizes = (own > 0).sum(axis=0).clip(1)
    means = own.T @ scores / np.sqrt(sizes)[:, None]  # in standard errors
    if not means.size:
        return None
    directions, strengths, _ = np.linalg.svd(means, full_matrices=False)
    if strengths[0] < np.sqrt(means.shape).sum() + 2:  # what chance can give
        return None
    return from_the_low_end([answers[k] for k in np.argsort(directions[:, 0] / np.sqrt(sizes))])


def _lost_order(item: Column, answers: list[str], sheet: Sheet) -> list[str] | None:
    """Labels that are numbers are likely in their own order, unless the data clearly disagree."""
    order = _order_by_other_columns(item, answers, sheet) if len(answers) > 1 else None
    if len(answers) < 2 or not all(re.fullmatch(r"-?\d+(\.\d+)?", x) for x in answers):
        return order
    own = sorted(answers, key=float)
    places = [own.index(answer) for answer in order or own]
    return own if abs(np.corrcoef(places, range(len(own)))[0, 1]) > 0.75 else order


def _seldom_offered(items: Sequence[Column], order: list[str]) -> list[str]:
    """Inner answers that most items lack, though they have both ends."""
    keys = [set(map(answer_key, item.categories or ())) for item in items]
    whole = [own for own in keys if {answer_key(order[0]), answer_key(order[-1])} <= own]
    return [x for x in order[1:-1] if 2 * sum(answer_key(x) in own for own in whole) < len(whole)]


def _families(columns: Mapping[str, Column]) -> list[tuple[list[str], list[str]]]:
    """Columns that share most of their answers, each set with all its answers."""
    families: list[tuple[list[str], dict[str, str]]] = []
    for name in sorted(columns, key=lambda name: -len(columns[name].categories or ())):
        own = {answer_key(level): level for level in columns[name].categories or ()}
        for members, answers in families:
            if 2 * len(own.keys() & answers.keys()) > len(own):
                members.append(name)
                answers.update(own | answers)
                break
        else:
            families.append(([name], own))
    return [(members, list(answers.values())) for members, answers in families]


def _declared_order(members: list[str], answers: list[str], sheet: Sheet) -> list[str] | None:
    """That of the codes behind a battery's labels."""
    if len(members) < FEWEST_ITEMS or not all(name in sheet.value_labels for name in members):
        return None
    code_of = {answer: float(answer) for answer in answers if answer.isdecimal()}
    for name in members:
        code_of |= {" ".join(x.split()): code for code, x in sheet.value_labels[name].items()}
    is_whole = code_of.keys() >= set(answers) and len(answers) <= LONGEST_SCALE
    return sorted(answers, key=code_of.__getitem__) if is_whole else None


def order_doubt(
    problem: str, order: list[str], members: Sequence[str], options: ReadOptions
) -> Doubt:
    """Which end is the high one, only the user knows. A sum needs that, and nothing else does."""
    otherwise = (
        f"Give every answer that was offered to {options.spell('levels')}, from lowest to highest, "
        f"and columns whose answers have no order to {options.spell('drop')}"
    )
    doubt = Doubt(UNKNOWN_ORDER, problem, {}, otherwise, tuple(members))
    if options.needs_direction:
        return replace(doubt, choices=({"levels": [order]}, {"levels": [order[::-1]]}))
    return replace(doubt, answer={"levels_either_way": [order]})


def _either(longer: Doubt, shorter: Doubt, words: list[str], why: str, names: list[str]) -> Doubt:
    """The choice between an order that has these words, and one that takes them as gaps."""
    codes = [item for word in words for item in code_items(word, longer.columns, names)]
    choices = [*(longer.choices or [longer.answer])]
    for choice in shorter.choices or [shorter.answer]:
        choices.append(merged([choice, {"missing_codes": codes}]))
    return replace(longer, problem=longer.problem + why, answer={}, choices=tuple(choices))


def _doubt(
    members: list[str],
    everything: list[str],
    columns: Mapping[str, Column],
    sheet: Sheet,
    options: ReadOptions,
) -> list[Doubt]:
    names = sheet.frame.columns.tolist()
    is_declared = bool(sheet.order_lost & {*members})
    patterns = shortest_patterns(members, names)
    gaps = [answer for answer in everything if means_no_answer(answer)]
    answers = [answer for answer in everything if answer not in gaps]
    problem = f"{which(members)} with the answers {listed(everything, MOST_ANSWERS)}"
    if order := _declared_order(members, answers, sheet):
        problem += f", declared nominal; their codes give the order {' < '.join(order)}"
        otherwise = f"If the answers have no order, give the columns to {options.spell('drop')}"
        return [Doubt(UNKNOWN_ORDER, problem, {"keep": patterns}, otherwise, tuple(members))]
    order, may_be_items = _likeliest_order([columns[name] for name in members], answers)
    if is_declared:
        problem += ", declared ordered but saved without the order"
        order = order or _lost_order(columns[members[0]], answers, sheet)
    if not order:
        doubt = order_doubt(problem, answers, members, options)
        drop = {"drop": patterns}
        if may_be_items or is_declared or options.needs_direction:
            return [replace(doubt, answer={}, choices=(drop,))]
        return [replace(doubt, answer=drop)]
    problem += f"; the likeliest order, from one end or the other, is {' < '.join(order)}"
    doubts = [order_doubt(problem, order, members, options)]
    odd = _seldom_offered([columns[name] for name in members], order)
    if odd and not (usual_order(answers) or _by_their_numbers(answers)):
        # It is a rare answer, or else "Don't know" in other words.
        rest = order_doubt(problem, [x for x in order if x not in odd], members, options)
        doubts = [_either(doubts[0], rest, odd, f", but most items lack {listed(odd)}", names)]
    if len(order) % 2 == 0 and (middle := [gap for gap in gaps if may_be_the_middle(gap)][:1]):
        gaps.remove(middle[0])
        half = len(order) // 2
        longer = order_doubt(problem, [*order[:half], *middle, *order[half:]], members, options)
        doubts = [_either(longer, doubts[0], middle, f"; {middle[0]!r} may be its middle", names)]
    if gaps:
        codes = [item for gap in gaps for item in code_items(gap, None, names)]
        problem = f"{listed(gaps)} in {which(members)} is no answer"
        otherwise = f"If it is one, give it a place in {options.spell('levels')}"
        doubts.append(
            Doubt("Missing codes", problem, {"missing_codes": codes}, otherwise, tuple(members))
        )
    return doubts


def order_doubts(columns: Mapping[str, Column], sheet: Sheet, options: ReadOptions) -> list[Doubt]:
    """Columns that share their answers are a questionnaire's items, too many to leave out."""
    return [
        doubt
        for members, answers in _families(columns)
        if len(members) > 1 or sheet.order_lost.intersection(members) or options.needs_direction
        for doubt in _doubt(members, answers, columns, sheet, options)
    ]
