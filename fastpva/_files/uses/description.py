"""Each column of a file as a row of its codebook: what was decided, and what was found."""

from typing import Any

import numpy as np

from ..._tolerances import LONGEST_SCALE
from ..bookkeeping import DATES
from ..codebook import Entry
from ..codebook_file import list_cell
from ..codes import code_text
from ..reader import Examination
from ..text.answers import FREE_TEXT, MOST_ANSWERS
from ..transpose import transposed


def _of_numbers(values: np.ndarray) -> tuple[str, str]:
    levels = np.unique(values[values == values])
    if levels.size <= LONGEST_SCALE and (levels % 1 == 0).all():
        return "binary" if levels.size == 2 else "number", ", ".join(map(code_text, levels))
    return "number", f"{levels[0]:.6g} to {levels[-1]:.6g}"


def _of_unused(series: Any, why: str, labels: dict[float, str]) -> tuple[str, str]:
    if why == DATES:
        return "date", ""
    if series.dtype.kind in "biuf" and not labels:
        return _of_numbers(series.to_numpy(float))
    answers = sorted({labels.get(x, x) for x in series.dropna().map(_hashable).unique()}, key=str)
    if why == FREE_TEXT or len(answers) > MOST_ANSWERS:
        return "text", f"{len(answers):,} different"
    return "nominal", list_cell([str(answer) for answer in answers])


def _hashable(cell: Any) -> Any:
    return cell if isinstance(cell, float | int) else str(cell)


def describe(found: Examination) -> list[dict[str, Any]]:
    data = found.data
    sheet = found.sheet
    sheet = transposed(sheet, found.options)[0] if found.options.transpose else sheet
    table = data.table
    rows = []
    place = {name: j for j, name in enumerate(data.names)}
    doubts: dict[str, list[str]] = {}
    for doubt in found.doubts:
        for name in doubt.columns:
            doubts.setdefault(name, []).append(doubt.problem)
    # A choice that was only tried must not be written down as if it had been made.
    undecided = {name for doubt in found.doubts if not doubt.answer for name in doubt.columns}
    for entry in data.codebook.entries:
        name = entry.column
        why = data.left_out.get(entry.column, "")
        if (j := place.get(name)) is None:
            kind, values = _of_unused(sheet.frame[name], why, sheet.value_labels.get(name, {}))
            gaps = sheet.frame[name].isna().sum()
        else:
            kind, values = _of_numbers(table.values[:, j])
            gaps = np.isnan(table.values[:, j]).sum()
        if entry.levels:
            kind = "binary" if len(entry.levels) == 2 else "ordered" if entry.ordered else "nominal"
            values = list_cell(entry.levels)
        if name in undecided:
            entry = found.options.codebook.by_column.get(name, Entry(name, label=entry.label))
        rows.append({
            "column": name,
            "role": "nominal" if kind == "nominal" and j is not None else entry.role,
            "levels": list_cell(entry.levels),
            "confirmed": "" if entry.confirmed else "no",
            "missing": list_cell(entry.missing),
            "valid": list_cell(entry.valid),
            "scale": entry.scale,
            "reversed": "yes" if entry.reversed else "",
            "facet": entry.facet,
            "bundle": entry.bundle,
            "cost": "" if entry.cost is None else f"{entry.cost:.15g}",
            "label": entry.label,
            "type": kind,
            "values": values,
            "gaps": int(gaps),
            "note": why,
            "doubts": "; ".join(doubts.get(name, ())),
        })  # fmt: skip
    return rows
