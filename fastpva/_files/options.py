"""How to read a file: one field for each argument of `read`, which is also a flag."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .codebook import Codebook
from .numbers import looks_numeric

_NO_ARGUMENTS = ("ids_as_written", "with_roles", "needs_direction", "as_flags")


@dataclass(frozen=True)
class ReadOptions:
    codebook: Codebook = field(default_factory=lambda: Codebook((), is_complete=False))
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    # A name, or a position from 0.
    sheet: str | int | None = None
    header: int | None = None
    skip_lines: Sequence[int] = ()
    pad_rows: bool = False
    transpose: bool = False
    columns: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    keep_nominal: bool | Sequence[str] = False
    keep_empty_rows: bool = False
    min_observed: float = 0.0
    missing_codes: Sequence[str] = ()
    valid_codes: Sequence[str] = ()
    levels: Sequence[Sequence[str]] = ()
    levels_either_way: Sequence[Sequence[str]] = ()
    # Each is "WRITTEN=MEANT".
    same_as: Sequence[str] = ()
    drop_totals: bool = False
    weights: str | None = None
    counts: str | None = None
    groups: str | None = None
    # Whether ids stay the text that was written, as they must if they are to be written again.
    ids_as_written: bool = False
    # The outcomes, covariates and labels of a command, which stay whatever they hold.
    with_roles: Sequence[str] = ()
    # Whether answers will be added up, which takes knowing which end is the high one.
    needs_direction: bool = False
    # Whether messages name the flags of the command line, or the arguments of `read`.
    as_flags: bool = False

    def __post_init__(self) -> None:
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
        mark = self.separator
        if mark is not None and (len(mark) != 1 or mark in '"\r\n' or not mark.isascii()):
            raise ValueError(f"{self.spell('separator')} must be one character, not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"{self.spell('decimal')} must be '.' or ',', not {self.decimal!r}")
        if not 0 <= self.min_observed <= 1:
            raise ValueError(f"{self.spell('min_observed')} must be a share from 0 to 1")

    @property
    def scales(self) -> list[Sequence[str]]:
        return [*self.levels, *self.levels_either_way]

    def given(self) -> dict[str, Any]:
        """The arguments of `read` that differ from their defaults."""
        defaults = vars(ReadOptions())
        return {
            name: value
            for name, value in vars(self).items()
            if name not in _NO_ARGUMENTS and value not in (defaults[name], [])
        }

    def spell(self, option: str, value: object = None) -> str:
        """An option as the user would type it."""
        if self.as_flags:
            flag = f"--{option.replace('_', '-')}"
            return flag if value is None or value is True else f"{flag} {value}"
        return option if value is None else f"{option}={value!r}"
