"""What a REDCap export says of its rows and forms."""

from dataclasses import replace

from ..._errors import counted, listed
from ..options import ReadOptions
from ..sheet import Sheet

# With the record's id, these tell one row from another.
OCCASIONS = ("redcap_event_name", "redcap_repeat_instrument", "redcap_repeat_instance")
# As a valid code, it keeps the zeros.
_UNFILLED = "UNFILLED"
_UNTICKED = [0, "0", "Unchecked"]
_INCOMPLETE = [0, "0", "Incomplete"]


def without_unfilled_forms(sheet: Sheet, options: ReadOptions) -> Sheet:
    """REDCap writes 0 for every box of a form that nobody opened. Those become gaps.

    A form's fields come before its status. It counts as unopened if it is marked incomplete and
    holds nothing else, in a file where it is marked otherwise for some.
    """
    frame = sheet.frame
    fields = []
    notes = []
    valid = [*options.valid_codes, *(x for entry in options.codebook.entries for x in entry.valid)]
    for name in frame.columns.tolist()[1:] if _UNFILLED not in valid else ():
        if not name.endswith("_complete"):
            fields += [] if name.startswith("redcap_") else [name]
            continue
        if boxes := [field for field in fields if "___" in field]:
            is_incomplete = frame[name].isin(_INCOMPLETE) | frame[name].isna()
            others = frame[[field for field in fields if "___" not in field]]
            is_unfilled = is_incomplete & frame[boxes].isin(_UNTICKED).all(axis=1)
            is_unfilled &= others.isna().all(axis=1)
            if is_unfilled.any() and not is_incomplete.all():
                frame = frame.assign(**{box: frame[box].mask(is_unfilled) for box in boxes})
                notes.append(
                    f"The boxes {listed(boxes, 3)} are gaps in {counted(is_unfilled.sum(), 'row')} "
                    f"whose form was never filled in ({options.spell('valid_codes', _UNFILLED)} "
                    "keeps them)."
                )
        fields = []
    return replace(sheet, frame=frame, notes=[*sheet.notes, *notes]) if notes else sheet
