"""Tells the user how their file was read."""

import shlex
from pathlib import Path
from typing import Any

from .._errors import counted, listed
from .._text import printable
from .reading.dataset import Dataset

_MOST_NAMES = 20


def totals_note(totals: dict[str, list[str]], picks: list[Any]) -> list[str]:
    if not totals:
        return []
    names = sorted(totals, key=lambda name: name not in picks)
    shown = [f"{name!r} (of {listed(totals[name], 3)})" for name in names[:5]]
    more = f"; and {listed(names[5:], _MOST_NAMES)}" if names[5:] else ""
    flag = f"--drop {shlex.join(names)}" if len(names) <= 5 else "--drop-totals"
    return [
        f"Sums of other columns, which tend to be picked ahead of their items: {'; '.join(shown)}"
        f"{more}. To pick among the items, add {flag}"
    ]


def account_text(path: Path, data: Dataset, more_notes: list[str]) -> str:
    rows, used = data.table.values.shape
    lines = [
        f"Read {path.name} as {data.format}: {counted(rows, 'row')}, "
        f"{counted(len(data.columns), 'column')}.",
        *data.notes,
        f"Using {counted(used, 'column')}: {listed(data.table.names, 8)}.",
    ]
    by_reason: dict[str, list[str]] = {}
    for name, reason in data.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    lines += [f"Left out, {why}: {listed(names, _MOST_NAMES)}." for why, names in by_reason.items()]
    return "\n".join(map(printable, lines + more_notes))


def account_json(data: Dataset) -> dict[str, Any]:
    return {
        "format": data.format,
        "rows": len(data.table.values),
        "columns": data.columns,
        "used": data.table.names,
        "left_out": data.left_out,
    }
