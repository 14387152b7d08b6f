"""Reads SPSS and Stata files, with what they declare about each variable."""

import re
from pathlib import Path
from typing import Any

from ..._optional import require
from ..codes import range_text
from ..doubts import Doubt, DoubtError
from ..options import ReadOptions
from ..sheet import Sheet, check_shape, typed_sheet

_DATE_FORMAT = re.compile(
    r"%-?(t[cCdwmqhyb]|d).*|([AEJS]?DATE|DATETIME|YMDHMS|[DM]?TIME|QYR|MOYR|WKYR|WKDAY|MONTH)[\d.]*"
)


def _load(path: Path, options: ReadOptions) -> tuple[Any, Any, Any]:
    library = require("pyreadstat", "cli")
    read = library.read_dta if path.suffix.lower() == ".dta" else library.read_sav
    try:
        # Only this reading reports which values are declared missing.
        _, declared = read(
            str(path), metadataonly=True, user_missing=True, encoding=options.encoding
        )
        check_shape(declared.number_rows or 0, declared.number_columns)
        # Dates are known by their format, and one that is out of range cannot be converted.
        frame, about = read(str(path), encoding=options.encoding, disable_datetime_conversion=True)
    except (library.ReadstatError, UnicodeError) as error:
        if not isinstance(error, UnicodeError) and not re.search("encoding|character", str(error)):
            raise
        flag = options.spell("encoding")
        if options.encoding:
            raise ValueError(f"cannot read the text ({error}); name another {flag}") from None
        problem = "the file's text is not in the encoding that it declares"
        otherwise = f"latin1 reads any text, but may garble letters; {flag} takes others too"
        raise DoubtError([Doubt("Encoding", problem, {"encoding": "latin1"}, otherwise)]) from None
    return frame, about, declared.missing_ranges


def read_labelled(path: Path, options: ReadOptions) -> Sheet:
    """Labelled values come as their codes, and those declared missing as gaps."""
    frame, about, missing = _load(path, options)
    sheet = typed_sheet(frame, "Stata" if path.suffix.lower() == ".dta" else "SPSS")
    for own, name in zip(about.column_names, sheet.frame.columns, strict=True):
        # Whole numbers come as objects if the column has a gap.
        if frame[name].dtype == object and about.readstat_variable_types[own] != "string":
            frame[name] = frame[name].astype(float)
        if (label := " ".join((about.column_names_to_labels.get(own) or "").split())) not in (
            "",
            own,
        ):
            sheet.labels[name] = label
        labels = about.variable_value_labels.get(own, {})
        if coded := {float(x): text for x, text in labels.items() if not isinstance(x, str)}:
            sheet.value_labels[name] = coded
        sheet.missing[name] = [
            x["lo"] if isinstance(x["lo"], str) else range_text(x["lo"], x["hi"])
            for x in missing.get(own, ())
        ]
        if _DATE_FORMAT.fullmatch(about.original_variable_types.get(own) or ""):
            sheet.dates.add(name)
        if about.variable_measure.get(own) == "nominal" and frame[name].dtype.kind in "iuf":
            sheet.nominal.add(name)
    return sheet
