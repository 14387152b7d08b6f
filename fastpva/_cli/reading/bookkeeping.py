"""Recognises the columns that keep track of rows and measure nothing."""

import re
from typing import Any

import numpy as np

IDENTIFIER, ROW_NUMBERS, DATES = "identifiers", "row numbers", "dates or times"

_IDENTIFIER = re.compile(
    r"(?i:(.*[ _.])?id|id[ _.].*|seqn|(subj(ect)?|participant|patient|respondent|record|case|"
    r"person|sample|user)[ _.]?(id|no|nr|number)?)|.*[a-z]I[dD]"
)
_ROW_NAMES = re.compile(r"(?i)row[ _.]?(names?|number)?|index|unnamed: 0|__index_level_\d+__")
_DATE_NAME = re.compile(r"(?i)date|datum|fecha|timestamp|\b(dob|when|day|born)\b|_(dt|at|on)$")
_QUALTRICS = frozenset({
    "startdate", "enddate", "status", "ipaddress", "progress", "duration (in seconds)", "finished",
    "recordeddate", "responseid", "recipientlastname", "recipientfirstname", "recipientemail",
    "externalreference", "locationlatitude", "locationlongitude", "distributionchannel",
    "userlanguage", "q_recaptchascore",
})  # fmt: skip
_QUALTRICS_TIMING = re.compile(r".*_(First Click|Last Click|Page Submit|Click Count)|.*_DO_.*")
_REDCAP_STATUS = {"0", "1", "2", "0.0", "1.0", "2.0", "Incomplete", "Unverified", "Complete"}
# Fewer rows than this can count upward by chance.
_FEWEST_ROWS = 8


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name))


def _holds_serial_dates(series: Any) -> bool:
    """Whether these could be the days since 1900 that a spreadsheet keeps a date as."""
    return series.dtype.kind in "iuf" and series.min() > 3000 and series.max() < 60_000


def by_name(frame: Any) -> dict[str, str]:
    """The reason for each column that its name gives away."""
    names, reasons = frame.columns.tolist(), {}
    is_qualtrics = len(_QUALTRICS.intersection(map(str.lower, names))) >= 3
    for name in names:
        if is_qualtrics and (name.lower() in _QUALTRICS or _QUALTRICS_TIMING.fullmatch(name)):
            reasons[name] = "Qualtrics metadata"
        elif name.startswith("redcap_") or (
            name.endswith("_complete") and set(map(str, frame[name].dropna())) <= _REDCAP_STATUS
        ):
            reasons[name] = "REDCap metadata"
        elif is_identifier(name) and frame[name].nunique() > 2:
            reasons[name] = IDENTIFIER
        elif _DATE_NAME.search(name) and _holds_serial_dates(frame[name]):
            reasons[name] = DATES
        elif (_ROW_NAMES.fullmatch(name) or name == "unnamed_1") and frame[name].is_unique:
            reasons[name] = "row names"
    return reasons


def by_values(values: np.ndarray, names: list[str], first: str) -> dict[str, str]:
    """The reason for each column of numbers that counts the rows or spells dates."""
    if len(values) < _FEWEST_ROWS:
        return {}
    reasons = {}
    for j in np.flatnonzero((np.diff(values[:_FEWEST_ROWS], axis=0) >= 1).all(axis=0)):
        steps = np.diff(values[:, j])
        is_rising = (steps >= 1).all() and (values[:, j] % 1 == 0).all()
        if is_rising and (names[j] == first or np.median(steps) == 1):
            reasons[names[j]] = ROW_NUMBERS
    for j in np.flatnonzero((np.fmin.reduce(values) > 19e6) & (np.fmax.reduce(values) < 21e6)):
        days = values[:, j][values[:, j] == values[:, j]]
        if ((days % 1 == 0) & (days % 100 <= 31) & (days % 10_000 <= 1231)).all():
            reasons[names[j]] = DATES
    return reasons
