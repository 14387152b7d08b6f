"""Plain-text tables for printed results."""

from collections.abc import Sequence
from typing import Any


def printable(value: Any) -> str:
    """Text on one line, with control characters escaped so that a terminal does not obey them."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def text_table(header: Sequence[str], rows: Sequence[Sequence[Any]], align: str) -> str:
    """`align` has a "<" or ">" for each column."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, align, widths, strict=True)
        ).rstrip()
        for row in cells
    )


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell, behind an apostrophe if a spreadsheet would take it for a formula."""
    return (
        f"'{text}" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")) else text
    )
