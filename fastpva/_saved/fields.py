"""Takes values out of parsed JSON, refusing any of the wrong type or shape."""

import base64
import math
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from .._runtime.memory import require_memory

# An array with more numbers is no use to a person who reads the file.
_MOST_LISTED = 256


class MalformedError(ValueError):
    """A value is not what the format says. The message gives its place in the file."""


def numbers_as_json(values: Any) -> Any:
    """Nested lists of floats, with null for NaN, which JSON lacks. A large array is packed."""
    array = np.asarray(values, float)
    if array.size > _MOST_LISTED:
        return {"shape": list(array.shape), "packed": _packed(array)}
    gaps = np.isnan(array)
    return (np.where(gaps, np.array(None), array) if gaps.any() else array).tolist()


def _packed(array: np.ndarray) -> str:
    """The first byte of every number comes first, and so on, which puts like bytes together."""
    planes = np.ascontiguousarray(array, "<f8").reshape(-1).view(np.uint8).reshape(-1, 8).T
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    return base64.b64encode(packer.compress(planes.tobytes()) + packer.flush()).decode("ascii")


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

    def _check_shape(self, found: Sequence[int], shape: Sequence[int | None]) -> None:
        if len(found) != len(shape) or any(
            wanted not in (None, size) for wanted, size in zip(shape, found, strict=True)
        ):
            lengths = " by ".join("any" if size is None else str(size) for size in shape)
            self.refuse(f"have the shape {lengths}" if shape else "be a number")

    def _unpacked(self, shape: Sequence[int | None], gaps: bool) -> np.ndarray:
        found = [size.integer(1, 2**40) for size in self["shape"].each()]
        self._check_shape(found, shape)
        size = 8 * math.prod(found)
        require_memory(3 * size, f"loading {self.place}")
        try:
            packed = base64.b64decode(self["packed"].text(), validate=True)
            planes = np.frombuffer(zlib.decompressobj().decompress(packed, size), np.uint8)
            array = planes.reshape(8, size // 8).T.copy().view("<f8").reshape(found)
        except (ValueError, zlib.error):
            self.refuse("hold as many packed numbers as its shape says")
        if np.isinf(array).any() or (not gaps and np.isnan(array).any()):
            self.refuse("hold only numbers")
        return array.astype(float, copy=False)

    def numbers(self, shape: Sequence[int | None], gaps: bool = False) -> np.ndarray:
        """Floats in C order. None in `shape` is any length, and with `gaps` a null is NaN."""
        if isinstance(self.value, dict) and shape:
            return self._unpacked(shape, gaps)
        cells = np.array(self.value, object)
        if self.value == [] and len(shape) == 2:
            cells = cells.reshape(0, shape[1] or 0)
        self._check_shape(cells.shape, shape)
        if not set(map(type, cells.flat)) <= {int, float, type(None) if gaps else float}:
            self.refuse("hold only numbers")
        try:
            return cells.astype(float)
        except OverflowError:
            self.refuse("hold numbers that fit in 64 bits")

    def counts(self, length: int | None, most: float) -> np.ndarray:
        """Whole numbers from 0, which may be packed."""
        values = self.numbers([length])
        if not ((values >= 0) & (values <= most) & (values % 1 == 0)).all():
            self.refuse(f"hold whole numbers from 0 to {most}")
        return values.astype(np.int64)
