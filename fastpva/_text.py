"""Plain-text tables for printed results."""

import re
from collections.abc import Sequence
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")


def printable(value: object) -> str:
    """Text on one line, with control characters escaped so that a terminal does not obey them.

    Parameters
    ----------
    value : object
        Anything that has a `str`.

    Returns
    -------
    str
        Safe to print.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> print(toolkit.printable("a" + chr(27)))
    a\\x1b
    """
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


def _needs_guarding(text: str) -> bool:
    """A signed number is no formula. Text that looks guarded already is guarded again."""
    bare = text.lstrip("'").lstrip(" ")
    return bare.startswith(_FORMULA_STARTS) and not _SIGNED_NUMBER.fullmatch(bare)


def spreadsheet_text(text: str) -> str:
    """Text for a CSV cell, behind an apostrophe if a spreadsheet would take it for a formula.

    Parameters
    ----------
    text : str
        What the cell should show.

    Returns
    -------
    str
        What to write. `fastpva.read` takes the apostrophe off again.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> print(toolkit.spreadsheet_text("=1+1"))
    '=1+1
    """
    return f"'{text}" if _needs_guarding(text) else text


def as_typed(cell: str) -> str:
    """Without the apostrophe that kept it from being a formula."""
    return cell[1:] if cell.startswith("'") and _needs_guarding(cell[1:]) else cell
