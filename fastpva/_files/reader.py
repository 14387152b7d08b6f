"""Reads a file as often as it takes to find all of its doubts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .columns import gather
from .dataset import Dataset
from .doubts import Doubt, DoubtError, doubts_text, merged
from .formats.choose import read_sheet
from .options import ReadOptions
from .sheet import Sheet

Interpret = Callable[[Path, Sheet, ReadOptions], tuple[Dataset, list[Doubt]]]
# The answers that change the file's cells, and not only what is made of them.
_LAYOUT = {"separator", "decimal", "encoding", "sheet", "header", "skip_lines", "pad_rows"}


@dataclass(frozen=True)
class Examination:
    """The file as it reads when each doubt gets its likeliest answer, or else its first choice."""

    data: Dataset
    doubts: list[Doubt]
    options: ReadOptions
    sheet: Sheet


def _answered(options: ReadOptions, each: Iterable[Mapping[str, Any]]) -> ReadOptions:
    answers = merged(each)
    lists = {name: list(getattr(options, name)) for name, x in answers.items() if type(x) is list}
    return options.but(**merged([lists, answers]))


def _stop(path: Path, options: ReadOptions, doubts: list[Doubt]) -> DoubtError:
    answered = _answered(options, (doubt.answer for doubt in doubts))
    return DoubtError(doubts, str(path), answered.given())


def examine(path: Path, options: ReadOptions, interpret: Interpret = gather) -> Examination:
    """One answer can uncover another doubt, so the answers are tried until none is left."""
    if options.layer or options.names:
        raise ValueError(
            f"{options.spell('layer')} needs an .h5ad file, and {options.spell('names')} a Matrix "
            "Market file"
        )
    doubts: list[Doubt] = []
    given = options
    sheet = None
    while True:
        try:
            sheet = sheet or read_sheet(path, options)
            data, found = interpret(path, sheet, options)
            if not found:
                return Examination(data, doubts, options, sheet)
        except DoubtError as error:
            found = list(error.doubts)
        except ValueError as error:
            if not doubts:
                raise
            if not all(doubt.answer for doubt in doubts):  # a choice was tried, and not advised
                raise _stop(path, given, doubts) from None
            problems = "; ".join(doubt.problem for doubt in doubts[:3])
            raise ValueError(
                f"{problems}. {doubts[0].otherwise}. The likeliest answer does not work: {error}"
            ) from None
        tried = [doubt.answer or next(iter(doubt.choices), {}) for doubt in found]
        before = options
        options = _answered(options, tried)
        if options == before and all(tried):
            raise ValueError(" ".join(line.strip() for line in doubts_text(found)))
        doubts += found
        if not all(tried):
            raise _stop(path, given, doubts)
        if any(_LAYOUT & answer.keys() for answer in tried):
            sheet = None


def read_dataset(path: Path, options: ReadOptions, interpret: Interpret = gather) -> Dataset:
    found = examine(path, options, interpret)
    if found.doubts:
        raise _stop(path, options, found.doubts)
    return found.data
