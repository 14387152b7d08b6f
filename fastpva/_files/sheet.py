"""What every reader returns, and the limits that each checks before it reads."""

import re
from dataclasses import dataclass, field
from typing import Any

from .._data.labels import numbered_repeats
from .._errors import listed
from .._runtime.memory import require_memory
from .._text import as_typed

MOST_BYTES = 4 * 10**9
# A stream must be unpacked to be measured, and this much takes seconds.
MOST_UNPACKED_BYTES = 10**9
MOST_CELLS = 200 * 10**6
MOST_COLUMNS = 10**6
# The parser's tokens, the parsed frame and the table of numbers.
_BYTES_PER_CELL = 32
_PLAIN_SPACES = re.compile(r"\s{2,}|[\t-\r]", re.ASCII)


@dataclass
class Sheet:
    """A pandas frame of the file's cells. Its index numbers the rows as the user sees them."""

    frame: Any
    format: str
    notes: list[str] = field(default_factory=list)
    row_word: str = "row"
    # Whether the header was found among the rows, and not declared by the format.
    is_grid: bool = False
    # None if nothing in the file shows which mark it uses.
    decimal: str | None = None
    # The rest is what the file declares, by column.
    labels: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[float, str]] = field(default_factory=dict)
    missing: dict[str, list[str]] = field(default_factory=dict)
    nominal: set[str] = field(default_factory=set)
    dates: set[str] = field(default_factory=set)
    # The columns that pandas stored as its index.
    index: list[str] = field(default_factory=list)
    is_turned: bool = False
    # Ordered categories whose order the file does not hold.
    order_lost: set[str] = field(default_factory=set)

    def place(self, row: int) -> str:
        return f"{self.row_word} {self.frame.index[row]}"


def check_bytes(size: int, what: str = "the file") -> None:
    if size > MOST_BYTES:
        limit = MOST_BYTES / 1e9
        raise ValueError(f"{what} is {size / 1e9:,.1f} GB, past the limit of {limit:g} GB")


def check_unpacked(size: int) -> None:
    if size > MOST_UNPACKED_BYTES:
        raise ValueError(
            f"unpacked, the file is past the limit of {MOST_UNPACKED_BYTES / 1e9:g} GB; plain "
            f"text and Parquet can have {MOST_BYTES / 1e9:g} GB"
        )


def check_shape(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS or columns > MOST_COLUMNS:
        raise ValueError(
            f"the table reaches {rows:,} rows by {columns:,} columns, past the limit of "
            f"{MOST_CELLS:,} cells and {MOST_COLUMNS:,} columns"
        )
    require_memory(_BYTES_PER_CELL * rows * columns, "reading the file")


def plain_name(cell: str) -> str:
    """On one line and without padding. Other kinds of space are part of it."""
    return _PLAIN_SPACES.sub(" ", as_typed(cell.strip()))


def unique_names(cells: list[str], notes: list[str]) -> list[str]:
    """Names without padding, blanks or repeats."""
    names = [plain_name(cell) or f"unnamed_{k}" for k, cell in enumerate(cells, 1)]
    numbered = numbered_repeats(names, ".")
    if renamed := [new for old, new in zip(names, numbered, strict=True) if new != old]:
        notes.append(f"Repeated names were numbered: {listed(renamed)}.")
    return numbered


def typed_sheet(frame: Any, format: str) -> Sheet:
    """For a format that declares its columns."""
    notes: list[str] = []
    frame.columns = unique_names([str(name) for name in frame.columns], notes)
    frame.index = range(1, len(frame) + 1)
    return Sheet(frame, format, notes)
