"""Turns a file that has its variables in rows."""

from dataclasses import replace

from ..._errors import listed
from ..._optional import require
from .bookkeeping import by_name
from .numbers import looks_numeric
from .sheet import Sheet, check_shape, unique_names


def transposed(sheet: Sheet) -> Sheet:
    frame, notes = sheet.frame, list(sheet.notes)
    check_shape(*frame.shape[::-1])
    text = [name for name, kind in frame.dtypes.items() if kind.kind not in "biuf"]
    prose = [name for name in text if not any(looks_numeric(str(x)) for x in frame[name][:1000])]
    about_rows = {*prose, *by_name(frame), *{frame.columns[0]}.intersection(text)}
    labels = [name for name in frame.columns if name in about_rows]
    if labels:
        names = frame[labels[0]].astype(object).fillna("").map(str).tolist()
        notes.append(f"Transposed, with the names in {labels[0]!r}.")
    else:
        names = [f"{sheet.row_word}_{line}" for line in frame.index]
        notes.append(
            f"Transposed. No column holds names, so each is named by its {sheet.row_word}."
        )
    if labels[1:]:
        notes.append(f"Left out as annotation: {listed(labels[1:])}.")
    frame = frame.drop(columns=labels)
    turned = require("pandas", "cli").DataFrame(
        frame.to_numpy().T, map(repr, frame.columns), unique_names(names, notes)
    )
    return replace(sheet, frame=turned, notes=notes, row_word="the file's column", is_grid=False)
