"""Recognises the columns that keep track of rows and measure nothing.

A name alone is never enough, and neither is an order of the rows: the values must agree.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_REDCAP = "REDCap metadata"
IDENTIFIER = "identifiers"
ROW_NAMES = "row names"
ROW_NUMBERS = "row numbers"
DATES = "dates or times"

_PERSON = "subj(ect)?|participant|patient|respondent|record|case|person|sample|user"
_ID = re.compile(
    rf"(?i:(.*[ _.])?id|seqn|u?subjid|({_PERSON})[ _.]?(id|no|nr|number))|.*[a-z]I[dD]"
)
# These also name items, such as the adjective "patient".
_MAYBE_ID = re.compile(rf"(?i)id[ _.].*|{_PERSON}")
_ROW_NAMES = re.compile(r"(?i)row[ _.]?(names?|number)|unnamed(: 0|_1)|__index_level_\d+__")
_DATE_WORDS = {"date", "datum", "fecha", "timestamp", "dob", "birthdate", "geburtsdatum", "dt"}
# The days from 1900 to 1908, to 1970 and to 2064, which is how spreadsheets keep dates.
_EARLIEST_BIRTH = 3000
_EARLIEST_DAY = 25_569
_LATEST_DAY = 60_000
# The start of 2000 and a year's length: in a spreadsheet's days, and Unix seconds and milliseconds.
_CLOCKS = (36_526, 365.25), (946_684_800, 31_557_600), (946_684_800_000, 31_557_600_000)
# For each survey tool: names that give it away, and the rest of its metadata.
_TOOLS = {
    "Qualtrics": (
        "startdate enddate ipaddress recordeddate responseid distributionchannel userlanguage "
        "recipientlastname recipientfirstname recipientemail externalreference locationlatitude "
        "locationlongitude q_recaptchascore",
        r"status|progress|finished|duration.*seconds.*|.*_do_.*"
        r"|.*_(first.click|last.click|page.submit|click.count)",
    ),
    "LimeSurvey": (
        "submitdate lastpage startlanguage datestamp ipaddr refurl interviewtime last_page "
        "start_language date_submitted date_last_action",
        r"seed|token|startdate|date_started|total_time|grouptime\d+|(group|question)_time:.*",
    ),
    "SoSci Survey": (
        "questnnr lastpage maxpage lastdata mailsent time_sum time_rsi missrel deg_time q_viewer",
        r"serial|ref|mode|started|finished|status|missing|time\d{3}",
    ),
    "SurveyMonkey": ("collector_id respondent_id date_created date_modified", r"ip_address"),
    "KoboToolbox": ("_uuid _submission_time _submitted_by _validation_status", r"_index|_status"),
    "Unipark": (
        "lfdn dispcode lastpage external_lfdn date_of_last_access",
        r"tester|quality|duration|rts\d+|page_history",
    ),
}
_REDCAP_STATUS = {"0", "1", "2", "0.0", "1.0", "2.0", "Incomplete", "Unverified", "Complete"}
# Fewer rows than this can count upward by chance.
_FEWEST_ROWS = 8
# No rating scale has more answers.
_MOST_RATINGS = 11


def is_identifier(name: str) -> bool:
    return bool(_ID.fullmatch(name) or _MAYBE_ID.fullmatch(name))


def _has_fractions(series: Any) -> bool:
    return series.dtype.kind == "f" and bool((series % 1 > 0).any())


def tells_rows_apart(series: Any) -> bool:
    return len(series) > _MOST_RATINGS and series.is_unique and not _has_fractions(series)


def _identifies(name: str, series: Any) -> bool:
    if _has_fractions(series):
        return False
    least = 2 if _ID.fullmatch(name) else _MOST_RATINGS
    return series.iloc[:1000].nunique() > least or series.nunique() > least or series.is_unique


def _holds_serial_dates(name: str, series: Any) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]", " ", name).lower().split()
    if not _DATE_WORDS.intersection(words) or words[-2:] == ["to", "date"]:
        return False
    earliest = _EARLIEST_BIRTH if re.search("(?i)birth|dob|geburt|nacim", name) else _EARLIEST_DAY
    return series.dtype.kind in "iuf" and earliest < series.min() <= series.max() < _LATEST_DAY


def _metadata(names: Sequence[str]) -> dict[str, str]:
    plain = {name: name.lower().replace(" ", "_") for name in names}
    reasons = {}
    for tool, (telling, others) in _TOOLS.items():
        own = set(telling.split()).intersection(plain.values())
        # Any table can have a start date and an end date.
        if len(own) >= 2 and (own - {"startdate", "enddate"} or "progress" in plain.values()):
            for name, word in plain.items():
                if word in own or re.fullmatch(others, word):
                    reasons[name] = f"{tool} metadata"
    return reasons


def by_name(frame: Any) -> dict[str, str]:
    """The reason for each column whose name gives it away, and whose values agree."""
    names = frame.columns.tolist()
    reasons = _metadata(names)
    for name in names:
        if name in reasons:
            continue
        if name.startswith("redcap_") or (
            name.endswith("_complete") and set(map(str, frame[name].dropna())) <= _REDCAP_STATUS
        ):
            reasons[name] = _REDCAP
        elif is_identifier(name) and _identifies(name, frame[name]):
            reasons[name] = IDENTIFIER
        elif re.search("(?i)da?t|dob|fecha|stamp", name) and _holds_serial_dates(name, frame[name]):
            reasons[name] = DATES
        elif _ROW_NAMES.fullmatch(name) and frame[name].is_unique:
            reasons |= {} if _has_fractions(frame[name]) else {name: ROW_NAMES}
    return {name: reasons[name] for name in names if name in reasons}


def _is_scattered(series: Any, is_firm: bool) -> bool:
    """An id is unique, mostly in order, or in equally many rows. Answers are none of these."""
    head = series.iloc[:1000].dropna()
    if head.is_unique or (is_firm and head.nunique() > _MOST_RATINGS):
        return False
    counts = series.value_counts()
    falls = (series.diff() < 0).mean()
    return bool(falls > 0.2 and (counts == counts.median()).mean() < 0.8)


def only_by_name(frame: Any, reasons: Mapping[str, str]) -> dict[str, tuple[str, bool]]:
    """For each column whose values could as well be answers: why, and whether that is likelier."""
    is_redcap = any(name == "record_id" or name.startswith("redcap_") for name in reasons)
    found = {}
    for name, why in reasons.items():
        if why not in (IDENTIFIER, _REDCAP) or frame[name].dtype.kind not in "iuf":
            continue
        series = frame[name]
        is_firm = bool(_ID.fullmatch(name))
        if why == _REDCAP and not is_redcap:
            found[name] = "is named as REDCap names the status of a form", False
        elif why == IDENTIFIER and _is_scattered(series, is_firm):
            found[name] = "is named as an id, but its values repeat as answers do", not is_firm
    return found


def counters(values: np.ndarray) -> tuple[list[int], list[int]]:
    """The columns that number the rows, and those that mostly rise by one and so may."""
    certain: list[int] = []
    likely: list[int] = []
    if len(values) >= _FEWEST_ROWS:
        for j in np.flatnonzero((np.diff(values[:_FEWEST_ROWS], axis=0) >= 1).all(axis=0)):
            steps = np.diff(values[:, j])
            if values[0, j] in (0, 1) and (steps == 1).all():
                certain.append(int(j))
            elif (steps >= 1).all() and (steps % 1 == 0).all() and (steps == 1).mean() > 0.5:
                likely.append(int(j))
    return certain, likely


def counted_dates(lowest: np.ndarray, highest: np.ndarray) -> np.ndarray:
    """The columns that lie within ten years of this century, if read as a count of time."""
    found = np.zeros(lowest.size, bool)
    for start, year in _CLOCKS:
        first = (lowest - start) / year
        last = (highest - start) / year
        found |= (first > 0) & (last < 40) & (last < first + 10) & (last > first)
    return np.flatnonzero(found)


def spelled_dates(values: np.ndarray, lowest: np.ndarray, highest: np.ndarray) -> list[int]:
    """The columns in which every number reads as a date, as 20240131 does."""
    found = []
    for j in np.flatnonzero((lowest > 19e6) & (highest < 21e6)):
        numbers = np.unique(values[:, j][values[:, j] == values[:, j]])
        day = numbers % 100
        month = numbers // 100 % 100
        is_date = np.isin(day, range(1, 32)) & np.isin(month, range(1, 13))
        if numbers.size > 2 and is_date.all():
            found.append(int(j))
    return found
