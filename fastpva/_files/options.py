"""How to read a file. Each option is declared here once, for Python and the command line."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from .._declared import Option, at_least, declared, up_to
from .._errors import OptionValueError, check_count
from .._runtime.files import as_path
from .codebook import Codebook
from .numbers import looks_numeric

# Columns, each as a name, a range such as "A1:A5" or a pattern such as "A*".
Names = str | Sequence[str]
_Values = str | float | Sequence[str | float]
# Values for all the columns, or by column.
Codes = _Values | Mapping[str, _Values]
# The answers of one scale, or of several.
Scales = Sequence[str] | Sequence[Sequence[str]]
# Answers as they are written with what they mean, or each as "WRITTEN=MEANT".
Meanings = Mapping[str, str | float] | Sequence[str]
Lines = Sequence[int]
File = str | os.PathLike[str]

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def _texts(option: str, values: _Values) -> list[str]:
    many = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [str(value) for value in many]


def _truth_or_texts(option: str, values: bool | Names) -> bool | list[str]:
    return values if isinstance(values, bool) else _texts(option, values)


def _pairs(option: str, codes: Codes) -> list[str]:
    """Those of a mapping are written as NAME=VALUE."""
    if isinstance(codes, Mapping):
        return [f"{name}={code}" for name, own in codes.items() for code in _texts(option, own)]
    return _texts(option, codes)


def _scales(option: str, levels: Sequence[Any]) -> list[list[str]]:
    is_one_scale = len(levels) > 0 and isinstance(levels[0], str | int | float)
    return [_texts(option, scale) for scale in ([levels] if is_one_scale else levels)]


def _lines(option: str, lines: Lines) -> list[int]:
    return [check_count(option, line) for line in lines]


def _separator(option: str, given: str) -> str:
    mark = _SEPARATORS.get(given, given)
    if len(mark) != 1 or mark in '"\r\n' or not mark.isascii():
        raise OptionValueError(option, f"must be one character, or tab or space, not {given!r}")
    return mark


def _text(option: str, value: object) -> str:
    """False, for none, becomes the empty text."""
    return "" if value is False else str(value)


def _file(option: str, path: File) -> str:
    return str(as_path(path))


# fmt: off
class _OfAnyFile(TypedDict, total=False):
    separator: Annotated[str | None, Option(None, _separator,
        "The character between cells, or tab or space, if it is not detected.")]
    decimal: Annotated[Literal[".", ","], Option(None, None,
        "The decimal mark, if it is not detected.")]
    encoding: Annotated[str | None, Option(None, None,
        "The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252.")]
    sheet: Annotated[str | None, Option(None, _text, "The name of a workbook's sheet.")]
    header: Annotated[int | None, Option(None, at_least(0),
        "The line with the names, counted from 1, or 0 if there is none.")]
    skip_lines: Annotated[Lines, Option((), _lines, "Lines that are not data.")]
    pad_rows: Annotated[bool, Option(False, None, "Take short lines to end in gaps.")]
    transpose: Annotated[bool, Option(False, None,
        "The variables are in rows, as in a table of genes.")]
    layer: Annotated[str | None, Option(None, None,
        "The layer of an AnnData file. The default is X, or for new rows the result's own.")]
    names: Annotated[File | None, Option(None, _file,
        "A file with the names of a Matrix Market file's columns.")]
    drop: Annotated[Names, Option((), _texts, "Columns to leave out altogether.")]
    missing_codes: Annotated[Codes, Option((), _pairs,
        "Values that mark a gap, for all columns or by column.")]
    valid_codes: Annotated[Codes, Option((), _pairs,
        "Values that only look as if they mark a gap. The word 'all' ends the search for such.")]
    levels: Annotated[Scales, Option((), _scales,
        "The text answers of a scale, from lowest to highest. With the codebook of an earlier "
        "result, they stand for that result's answers, one for one.")]
    same_as: Annotated[Meanings, Option((), _pairs,
        "Answers as they are written, each with the answer or the number that it means.")]
    as_flags: Annotated[bool, Option(False, None,
        "Whether messages name the options as the command line's flags.")]


class NewRowArguments(_OfAnyFile, total=False):
    id: Annotated[Names, Option((), _texts,
        "The columns to copy, which name the rows. The default is the file's id.")]


class ReadArguments(_OfAnyFile, total=False):
    columns: Annotated[Names, Option((), _texts,
        "The only columns to use. Each is a name, a range such as A1:A5 or a pattern such as "
        "'A*'.")]
    keep: Annotated[Names, Option((), _texts,
        "Columns to use as they are, though they look like ids, dates or metadata.")]
    keep_nominal: Annotated[bool | Names, Option(False, _truth_or_texts,
        "Columns to keep even if their categories have no order, or True for all such columns.")]
    keep_empty_rows: Annotated[bool, Option(False, None,
        "Keep the rows that have no value in any column that is used.")]
    min_observed: Annotated[float, Option(0.0, up_to(1),
        "Leave out the columns that have values in a smaller share of the rows.")]
    levels_either_way: Annotated[Scales, Option((), _scales,
        "The text answers of a scale, from either end. That serves everything but a short form.")]
    drop_totals: Annotated[bool, Option(False, None,
        "Leave out the columns that are the sum or the mean of others.")]
    weights: Annotated[str | None, Option(None, None, "The column of sampling weights.")]
    counts: Annotated[str | None, Option(None, None,
        "The column that says how many rows each row stands for.")]
    groups: Annotated[str | Literal[False] | None, Option(None, _text,
        "The column whose rows are held out together. The default is an id that repeats.")]
    id: Annotated[str | None, Option(None, None, "The column that names the rows.")]
    with_roles: Annotated[Names, Option((), _texts,
        "Columns that will be outcomes, covariates or labels, and so stay whatever they hold.")]
    key: Annotated[File | None, Option(None, _file,
        "A questionnaire's scoring key. Only its items are read, and since their answers will be "
        "added up, the direction of each scale must be known.")]
    matrix: Annotated[bool, Option(False, None,
        "The file holds correlations or covariances, or one triangle of them.")]
# fmt: on


_DEFAULTS = {name: option.default for name, option in declared(ReadArguments).items()}
_DEFAULTS["codebook"] = Codebook((), is_complete=False)
# No caller gives these. The second keeps ids as their text, so that they can be written again.
_OUR_OWN = {"as_flags": False, "ids_as_written": False}


class ReadOptions:
    """The checked options, as attributes. Those that take several values hold lists of text."""

    codebook: Codebook

    def __init__(self, **checked: Any) -> None:
        vars(self).update(_DEFAULTS | _OUR_OWN | checked)
        self._check()

    def __getattr__(self, name: str) -> Any:
        """It tells type checkers that the attributes are those declared above."""
        raise AttributeError(name)

    def but(self, **changes: Any) -> "ReadOptions":
        return ReadOptions(**vars(self) | changes)

    def _check(self) -> None:
        for scale in self.scales:
            if len({level.strip().casefold() for level in scale}) < max(len(scale), 2):
                raise ValueError(
                    f"{self.spell('levels')} needs two or more answers, each once, not {scale}"
                )
        for pair in self.same_as:
            if "=" not in pair:
                raise ValueError(f"{self.spell('same_as')} takes WRITTEN=MEANT, not {pair!r}")
            if looks_numeric(pair.rpartition("=")[0]):
                raise ValueError(
                    f"{self.spell('same_as')} is for text, and {pair!r} starts with a number. To "
                    f"recode numbers, list them all in {self.spell('levels')}"
                )

    @property
    def scales(self) -> list[Sequence[str]]:
        return [*self.levels, *self.levels_either_way]

    @property
    def needs_direction(self) -> bool:
        """Whether answers will be added up, which takes knowing which end is the high one."""
        return self.key is not None

    def given(self) -> dict[str, Any]:
        """The arguments of `read` that differ from their defaults."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in _OUR_OWN and value not in (_DEFAULTS[name], [], ())
        }

    def spell(self, option: str, value: object = None) -> str:
        """An option as the user would type it."""
        if self.as_flags:
            flag = f"--{option.replace('_', '-')}"
            return flag if value is None or value is True else f"{flag} {value}"
        return option if value is None else f"{option}={value!r}"
