"""Takes values out of parsed JSON, refusing any of the wrong type or shape."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np


class MalformedError(ValueError):
    """A value is not what the format says. The message gives its place in the file."""


def numbers_as_json(values: Any) -> Any:
    """Nested lists of floats, with null for NaN, which JSON lacks."""
    array = np.asarray(values, float)
    gaps = np.isnan(array)
    return (np.where(gaps, np.array(None), array) if gaps.any() else array).tolist()


@dataclass(frozen=True)
class Field:
    """One value of the file, with its place."""

    value: Any
    place: str

    def refuse(self, rule: str) -> NoReturn:
        raise MalformedError(f"{self.place} must {rule}")

    def _typed(self, kind: type, called: str) -> Any:
        if type(self.value) is not kind:
            self.refuse(f"be {called}")
        return self.value

    def __getitem__(self, key: str) -> "Field":
        if key not in self._typed(dict, "an object"):
            self.refuse(f"have the field {key!r}")
        return Field(self.value[key], f"{self.place}.{key}")

    def optional(self, key: str) -> "Field | None":
        """The field, or None where it is null."""
        return None if (field := self[key]).value is None else field

    def if_present(self, key: str) -> "Field | None":
        """The same for a field that a file need not have."""
        return self.optional(key) if key in self._typed(dict, "an object") else None

    def named(self) -> dict[str, "Field"]:
        return {key: self[key] for key in self._typed(dict, "an object")}

    def each(self, count: int | None = None) -> list["Field"]:
        entries = self._typed(list, "a list")
        if count is not None and len(entries) != count:
            self.refuse(f"have a length of {count}, not {len(entries)}")
        return [Field(entry, f"{self.place}[{k}]") for k, entry in enumerate(entries)]

    def text(self) -> str:
        return str(self._typed(str, "text"))

    def texts(self) -> list[str]:
        return [entry.text() for entry in self.each()]

    def choice(self, choices: Collection[str]) -> str:
        if self.text() not in choices:
            self.refuse(f"be one of: {', '.join(choices)}")
        return self.text()

    def truth(self) -> bool:
        return bool(self._typed(bool, "true or false"))

    def integer(self, least: int = 0, most: int = 2**53) -> int:
        if not least <= self._typed(int, "a whole number") <= most:
            self.refuse(f"be from {least} to {most}")
        return int(self.value)

    def positions(self, count: int) -> list[int]:
        """Different places in a list of `count`."""
        found = [entry.integer(0, count - 1) for entry in self.each()]
        if len(set(found)) < len(found):
            self.refuse("not repeat a position")
        return found

    def number(self, gaps: bool = False) -> float:
        return float(self.numbers((), gaps))

    def numbers(self, shape: Sequence[int | None], gaps: bool = False) -> np.ndarray:
        """Floats in C order. None in `shape` is any length, and with `gaps` a null is NaN."""
        cells = np.array(self.value, object)
        if self.value == [] and len(shape) == 2:
            cells = cells.reshape(0, shape[1] or 0)
        if cells.ndim != len(shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, cells.shape, strict=True)
        ):
            lengths = " by ".join("any" if size is None else str(size) for size in shape)
            self.refuse(f"have the shape {lengths}" if shape else "be a number")
        if not set(map(type, cells.flat)) <= {int, float, type(None) if gaps else float}:
            self.refuse("hold only numbers")
        try:
            return cells.astype(float)
        except OverflowError:
            self.refuse("hold numbers that fit in 64 bits")
