"""The package's warning and error types, and the checks and wording that all modules share."""

import numbers
import warnings
from collections.abc import Collection, Sequence
from typing import Any


class FastPVAWarning(UserWarning):
    """Summarises what a call changed or left out. The result holds the details."""


class TooLargeError(MemoryError, ValueError):
    """The job needs more memory than this machine has."""


def warn_once(notes: Sequence[str]) -> None:
    """Raise one warning for all notes, at the line that called the public function."""
    if notes:
        warnings.warn(" ".join(notes), FastPVAWarning, stacklevel=3)


def listed(names: Sequence[Any], most: int = 5) -> str:
    """Names for a message: the first few, then a count."""
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_choice(argument: str, value: Any, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{argument} must be one of {listed(list(choices), 10)}, not {value!r}")


def check_count(argument: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{argument} must be a whole number, not {value!r}")
    if int(value) < least:
        raise ValueError(f"{argument} must be at least {least}, not {value}")
    return int(value)


def check_number(argument: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{argument} must be a number, not {value!r}")
    return float(value)
