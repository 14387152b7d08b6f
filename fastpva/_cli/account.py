"""Tells the user how their file was read."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

from .. import Dataset, FastPVAWarning
from ..toolkit import printable


@contextlib.contextmanager
def recorded_warnings() -> Iterator[list[warnings.WarningMessage]]:
    """For the calls whose result does not carry their notes."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", FastPVAWarning)
        yield raised


def account_text(data: Dataset, more_notes: list[str]) -> str:
    return "\n".join(map(printable, data.account() + more_notes))


def account_json(data: Dataset) -> dict[str, Any]:
    return {
        "format": data.format,
        "rows": len(data),
        "columns": data.columns,
        "used": data.table.names,
        "left_out": data.left_out,
    }
