"""How the first file was read, so that the next one can be read in the same way."""

from typing import Any

from .._files.codebook import Codebook, Entry
from .._files.record import FileRecord
from .fields import Field


def _entry_as_json(entry: Entry) -> dict[str, Any]:
    return {
        "column": entry.column,
        "role": entry.role,
        "levels": list(entry.levels),
        "ordered": entry.ordered,
        "confirmed": entry.confirmed,
        "value_labels": list(entry.value_labels),
        "same_as": list(entry.same_as),
        "missing": list(entry.missing),
        "valid": list(entry.valid),
        "lowest": entry.lowest,
        "highest": entry.highest,
    }


def _read_entry(field: Field) -> Entry:
    column = field["column"].text()
    role = field["role"].choice(["variable", "id"])
    levels, missing, valid = (tuple(field[key].texts()) for key in ("levels", "missing", "valid"))
    lowest = field.optional("lowest")
    highest = field.optional("highest")
    ordered = field["ordered"].truth()
    ends = (
        (field["lowest"].number(), field["highest"].number()) if lowest or highest else (None, None)
    )
    try:
        return Entry(
            column, role, levels=levels, ordered=ordered, missing=missing, valid=valid,
            lowest=ends[0], highest=ends[1], confirmed=field["confirmed"].truth(),
            value_labels=tuple(field["value_labels"].texts()),
            same_as=tuple(field["same_as"].texts()),
        )  # fmt: skip
    except ValueError as error:
        field.refuse(f"be consistent: {error}")


def file_record_as_json(record: FileRecord | None) -> dict[str, Any] | None:
    """Without the account of the reading, which can quote lines of the file."""
    if record is None:
        return None
    return {
        "codebook": [_entry_as_json(entry) for entry in record.codebook.entries],
        "labels": dict(record.labels),
    }


def read_file_record(field: Field) -> FileRecord | None:
    if field.value is None:
        return None
    return FileRecord(
        Codebook(tuple(map(_read_entry, field["codebook"].each()))),
        {name: label.text() for name, label in field["labels"].named().items()},
    )
