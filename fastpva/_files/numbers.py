"""Numbers as spreadsheets write them: decimal commas, digit groups, currencies and percentages."""

import re
from collections.abc import Collection
from itertools import islice, pairwise

# What programs write for a gap. "None" is not among them, because it is a common answer.
GAPS = frozenset({
    "", ".", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "<NA>", "NULL", "null", "#N/A", "#NULL!",
})  # fmt: skip

_SIGN = (
    r"(?:\b[A-Z]{1,2})?\$|[£¥฿\u20a0-\u20c0]"
    r"|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR)\b"
)
_CURRENCY = re.compile(rf"\s?(?:{_SIGN})\s?")
_WORD = re.compile("[a-df-zA-DF-Z]")
_WIDE_MARKS = str.maketrans("\u2212\uff0d\uff0e\uff0c\uff05", "--.,%")
_PLAIN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_GROUPED = {
    decimal: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}(?:[{group}\s'\u2019]\d{{2,3}})*[{group}\s'\u2019]\d{{3}}"
        rf"(?:[{decimal}]\d*)?"
    )
    for decimal, group in (".,", ",.")
}
_BOXES = re.compile(r"[0-9]{1,2}(, ?[1-9][0-9]?)*")
_LONGEST_NUMBER = 400
# Enough to get past columns of dates or prose, and a bound on the time in a file full of them.
_CELLS_TO_INSPECT = 20_000


def _with_mark(text: str, decimal: str) -> float | None:
    if len(text) > _LONGEST_NUMBER:
        return None
    if _WORD.search(text) and not _CURRENCY.search(text):  # most text ends here, and quickly
        return None
    text = _CURRENCY.sub("", text.translate(_WIDE_MARKS)).strip()
    scale = 1.0
    if text.endswith("-") and text[0] != "-" and decimal in text:  # as ledgers write an amount
        text = text[:-1]
        scale = -1.0
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1]
        scale = -1.0
    if text.endswith("%"):
        text = text[:-1].rstrip()
        scale = scale / 100
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal}]", "", text)
    elif decimal == "," and "." in text:
        return None
    text = text.replace(decimal, ".")
    return scale * float(text) if _PLAIN.fullmatch(text) else None


def to_number(text: str, decimal: str | None) -> float | None:
    """None for other text, and for a comma in a file that does not show what one means."""
    return None if decimal is None and "," in text else _with_mark(text, decimal or ".")


def looks_numeric(text: str) -> bool:
    return _with_mark(text, ".") is not None or _with_mark(text, ",") is not None


def decimal_evidence(text: bytes, separator: str, mark: str) -> tuple[bool, tuple[str, int] | None]:
    """Whether a cell needs `mark` to be the decimal mark, and the first that reads both ways."""
    if mark.encode() not in text:  # far quicker than the search below
        return False, None
    either = None
    boundary = re.compile(f'["\n{re.escape(separator)}]')
    for hit in islice(re.finditer(rf"\{mark}\d".encode(), text), _CELLS_TO_INSPECT):
        before = boundary.split(text[max(hit.start() - 40, 0) : hit.end()].decode(errors="ignore"))
        after = boundary.split(text[hit.end() : hit.end() + 40].decode(errors="ignore"))
        cell = before[-1] + after[0]
        if _with_mark(cell, mark) is not None:
            value = _with_mark(cell, "," if mark == "." else ".")
            if value is None:
                return True, None
            either = either or (cell, hit.start())
    return False, either


def are_ticked_boxes(cells: Collection[str]) -> bool:
    """Whether cells such as "1,3" list the boxes that were ticked, and are no decimals.

    The numbers in each then rise, and some of those after a comma are also ticked alone.
    """
    lists = [[*map(int, cell.split(","))] for cell in cells if _BOXES.fullmatch(cell)]
    several = [each for each in lists if len(each) > 1]
    if not several or any(cell not in GAPS and not _BOXES.fullmatch(cell) for cell in cells):
        return False
    alone = {each[0] for each in lists if len(each) == 1}
    later = {box for each in several for box in each[1:]}
    is_rising = all(a < b for each in several for a, b in pairwise(each))
    has_three = any(len(each) > 2 for each in several)
    return has_three or (is_rising and later != {5} and 2 * len(later & alone) > len(later))


def unit_marks(text: str) -> str:
    """The currency or per cent signs in an amount."""
    return "".join(re.findall(f"{_SIGN}|%", text))


def decimal_mark_of(amounts: list[str]) -> str:
    """The mark that reads all of these. "1,234" reads both ways, and is most often a thousand."""
    return "." if all(_with_mark(text, ".") is not None for text in amounts) else ","
