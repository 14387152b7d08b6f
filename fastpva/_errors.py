"""The package's warning and error types, and the checks and wording that all modules share."""

import enum
import math
import numbers
import warnings
from collections.abc import Collection, Sequence
from typing import Any

# Of samples, folds, draws, restarts and replicates. A million give a share to within 0.001, so more
# can only be a slip, which would run for days or fill the memory.
MOST_REPEATS = 1_000_000
# More than any one machine has cores.
MOST_THREADS = 4096


class FastPVAWarning(UserWarning):
    """Summarises what a call changed or left out. The result holds the details."""


class TooLargeError(MemoryError, ValueError):
    """The job needs more memory than this process can have."""


class TooLittleDataError(ValueError):
    """The rows are too few, or too alike, for the job. A part of usable rows can be so."""


class OptionError(Exception):
    """It keeps the option's name apart, so that the command line can name its flag instead."""

    def __init__(self, option: str, problem: str) -> None:
        super().__init__(option, problem)
        self.option = option
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.option} {self.problem}"


class OptionValueError(OptionError, ValueError):
    """An option has a value that it cannot take."""


class OptionTypeError(OptionError, TypeError):
    """An option has the wrong type."""


class Remedy(enum.Enum):
    """What to do about bad input, in Python's terms. The command line has its own."""

    AS_MATRIX = "For a matrix, use select_matrix"
    AS_ROWS = "For rows of observations, use select"
    AS_CORRELATION = "If it comes from correlation(), pass that whole result to select"
    AS_GAPS = "For a missing value, use NaN"
    AS_ORDERED = "Make each an ordered categorical, or convert it to numbers"
    AS_OWN_LEVELS = "Give each item exactly the answers that it offered as its levels, lowest first"
    AS_MASKED = (
        "If it marks a gap, mask it with numpy.ma.masked_equal or replace it by NaN. If it is a "
        "real value, pass the data as floats"
    )
    AS_STATED_RANGE = "State the lowest and the highest answer with answer_range"
    AS_CODE_OR_RANGE = (
        "Make a code for a missing answer a gap. If it is an answer, make the form with an "
        "answer_range that holds it"
    )
    AS_RECODED = "Recode the answers from the lowest, or state answer_range if they are right"


class InputError(ValueError):
    """Bad input that has a known remedy."""

    def __init__(self, problem: str, remedy: Remedy) -> None:
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.problem}. {self.remedy.value}"


def warn_once(notes: Sequence[str], depth: int = 0) -> None:
    """Raise one warning for all notes, at the line that called the public function.

    `depth` is the number of calls between that function and this one.
    """
    if notes:
        warnings.warn(" ".join(notes), FastPVAWarning, stacklevel=3 + depth)


def listed(names: Sequence[Any], most: int = 5) -> str:
    """Names for a message: the first few, then a count.

    Parameters
    ----------
    names : sequence
        Each is shown as Python would write it.
    most : int, default 5
        How many to show.

    Returns
    -------
    str
        The names, with commas between them.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> print(toolkit.listed("abcd", 2))
    'a', 'b' and 2 more
    """
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """A number with its noun, in the plural if need be.

    Parameters
    ----------
    count : int
        How many.
    noun : str
        In the singular.

    Returns
    -------
    str
        The two together.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> toolkit.counted(1200, "row")
    '1,200 rows'
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_choice(argument: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise OptionValueError(
            argument, f"must be one of {listed(list(choices), 10)}, not {value!r}"
        )


def check_count(argument: str, value: Any, least: float = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise OptionTypeError(argument, f"must be a whole number, not {value!r}")
    if int(value) < least:
        raise OptionValueError(argument, f"must be at least {least}, not {value}")
    if int(value) > most:
        raise OptionValueError(argument, f"must be at most {most:,}, not {value:,}")
    return int(value)


def check_level(level: float) -> None:
    if not 0 < check_number("level", level) < 1:
        raise ValueError(f"level must be between 0 and 1, not {level}")


def check_number(argument: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise OptionTypeError(argument, f"must be a number, not {value!r}")
    return float(value)
