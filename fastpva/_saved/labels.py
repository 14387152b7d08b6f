"""Names of columns and labels of categories, which need not be text."""

import datetime
import decimal
import math
import sys
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from .._optional import require
from .fields import Field, MalformedError

# Types that JSON lacks, as {tag: text}. A datetime is also a date, so it comes first.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Hashable]]] = {
    "float": (float, repr, float),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
}
_MICROSECOND = datetime.timedelta(microseconds=1)


def _written(label: Any) -> Any:
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if label is None or isinstance(label, str | int):
        return label
    if isinstance(label, float) and math.isfinite(label) and not label.is_integer():
        return label
    if isinstance(label, tuple):
        return labels_as_json(label)
    if isinstance(label, datetime.timedelta):
        return {"microseconds": label // _MICROSECOND}
    for tag, (kind, write, _) in _AS_TEXT.items():
        if isinstance(label, kind):
            return {tag: write(label)}
    if (pandas := sys.modules.get("pandas")) and isinstance(label, pandas.Interval):
        return {"interval": [label_as_json(label.left), label_as_json(label.right), label.closed]}
    return None


def label_as_json(label: Any) -> Any:
    """A label that would come back as another is refused: it could not find its column again."""
    written = _written(label)
    if isinstance(written, dict) or (written is None and label is not None):
        restored = read_label(Field(written, "label"))
        if written is None or (restored != label and written != {"float": "nan"}):
            raise TypeError(
                f"the name or category {label!r} is a {type(label).__name__} that cannot be saved; "
                "convert it to text before selecting"
            )
    return written


def labels_as_json(labels: Iterable[Any]) -> list[Any]:
    return [label_as_json(label) for label in labels]


def read_label(field: Field) -> Hashable:
    if isinstance(field.value, list):
        return tuple(read_labels(field))
    if not isinstance(field.value, dict):
        return field.value
    tag = next(iter(field.value), "")
    try:
        if tag == "microseconds":
            return field[tag].integer(-(2**63), 2**63) * _MICROSECOND
        if tag == "interval":
            return require("pandas", "all").Interval(*map(read_label, field[tag].each(3)))
        return _AS_TEXT[tag][2](field[tag].text())
    except MalformedError:
        raise
    except (KeyError, ValueError, TypeError, ArithmeticError):
        field.refuse("be a name or a label")


def read_labels(field: Field) -> list[Hashable]:
    return [read_label(entry) for entry in field.each()]


def read_distinct(fields: list[Field]) -> list[Hashable]:
    seen: dict[Hashable, None] = {}
    for field in fields:
        if (label := read_label(field)) in seen:
            field.refuse("differ from those before it")
        seen[label] = None
    return list(seen)
