"""The columns that an option names: A1, A1,A2, the range A1:A5 or the pattern A*."""

import fnmatch
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from .._data.names import find_columns
from .options import ReadOptions


def match_columns(
    patterns: Iterable[str], names: Sequence[str], flag: str, labels: Iterable[str] = ()
) -> list[str]:
    place = {name: k for k, name in enumerate(names)}

    def matches(pattern: str) -> Sequence[str]:
        if (pattern := pattern.strip()) in place:
            return [pattern]
        if "," in pattern:
            return [name for part in pattern.split(",") if part for name in matches(part)]
        first, colon, last = pattern.partition(":")
        if colon and first in place:
            start, stop = sorted(find_columns(end, names, flag)[0] for end in (first, last))
            return names[start : stop + 1]
        found = [name for name in names if fnmatch.fnmatchcase(name, pattern)]
        return found or [names[k] for k in find_columns(pattern, names, flag, labels)]

    return list(dict.fromkeys(name for pattern in patterns for name in matches(pattern)))


def match_column(pattern: str, names: Sequence[str], flag: str) -> str:
    return names[find_columns(pattern, names, flag)[0]]


def shortest_patterns(wanted: Collection[str], names: Sequence[str]) -> list[str]:
    """Patterns that match just these columns: one list with ranges, then any awkward names."""
    awkward = [name for name in wanted if "," in name or ":" in name]
    plain = set(wanted).difference(awkward)
    parts = []
    for is_wanted, group in groupby(names, plain.__contains__):
        if is_wanted:
            run = list(group)
            parts += [f"{run[0]}:{run[-1]}"] if len(run) > 2 else run
    return ([",".join(parts)] if parts else []) + awkward


def chosen_columns(names: list[str], options: ReadOptions) -> tuple[list[str], dict[str, str]]:
    """The columns that `columns` and `drop` leave, and the reason for each of the others."""
    drop = options.spell("drop")
    columns = options.spell("columns")
    left_out = dict.fromkeys(match_columns(options.drop, names, drop), f"in {drop}")
    if options.columns:
        wanted = set(match_columns(options.columns, names, columns))
        left_out |= {name: f"not in {columns}" for name in names if name not in wanted}
    return [name for name in names if name not in left_out], left_out
