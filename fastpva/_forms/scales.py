"""Checks what is asked of each scale against the items that it has."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._declared import read_options
from .._errors import OptionValueError, counted, listed
from .._options import Options, SelectOptions, ShortFormOptions
from .._runtime.memory import require_memory
from .._selection.request import Request, read_request
from .._tolerances import SQUARES_ROUNDING
from .answers import Answers, items_named
from .key import by_scale
from .moments import centred
from .picking import Scale

# Lengths are shown up to twice the one asked for, and at least this far, as few forms are longer.
_USUAL_LONGEST = 12
# The most matrices of a scale's items that are held at once, as its moments are found.
_MATRICES = 12


def _request(
    length: int,
    forced: np.ndarray,
    eligible: np.ndarray,
    is_reversed: np.ndarray,
    least_reversed: int,
    options: ShortFormOptions,
) -> Request:
    """In the searches' terms, where the reversed items are a subscale."""
    given: dict[str, Any] = {"search": "swap", "include": forced, "exclude": ~eligible}
    given |= {"restarts": options["restarts"], "seed": options["seed"]}
    if least_reversed:
        given |= {"subscales": {"reversed": is_reversed}, "min_per_subscale": least_reversed}
    checked = read_options("short_form", SelectOptions, given, Options)
    return read_request(list(range(forced.size)), length, checked)


def _check_length(name: Any, length: int, needed: int, room: int, min_alpha: float | None) -> None:
    if length > room:
        problem = f"which has only {counted(room, 'item')} that can be picked"
    elif length < needed:
        problem = f"fewer than the {needed} that its included and reversed items need"
    elif length == 1 and min_alpha is not None:
        problem = "but one item has no alpha"
    else:
        return
    raise OptionValueError("per_scale", f"is {length} for the scale {name!r}, {problem}")


def _forced_and_eligible(answers: Answers, options: ShortFormOptions) -> list[np.ndarray]:
    forced = items_named(options["include"], answers, "include")
    barred = items_named(options["exclude"], answers, "exclude")
    columns = answers.columns
    for reason, unfit in {"excluded": barred, "constant or empty": columns.is_constant}.items():
        if found := [columns.names[j] for j in np.flatnonzero(forced & unfit)]:
            raise OptionValueError("include", f"names {listed(found)}, which is {reason}")
    return [forced, ~barred & ~columns.is_constant]


def read_scales(
    answers: Answers, per_scale: Any, options: ShortFormOptions, notes: list[str]
) -> list[Scale]:
    scoring = answers.scoring
    min_alpha = options["min_alpha"]
    asked = options["min_reversed"]
    lengths = by_scale(per_scale, scoring.scales, "per_scale", 1)
    wanted = by_scale(asked, scoring.scales, "min_reversed", 0, default=0)
    constraints = _forced_and_eligible(answers, options)
    scales = []
    lacking = []
    for k, (name, members) in enumerate(zip(scoring.scales, scoring.members, strict=True)):
        require_memory(8 * _MATRICES * len(members) ** 2, f"comparing the items of {name!r}")
        forced, eligible = (marks[members] for marks in constraints)
        is_reversed = np.array(scoring.reversed[k])
        room = int(eligible.sum())
        least = min(wanted[k], int((eligible & is_reversed).sum()))
        if least < wanted[k]:
            if isinstance(asked, Mapping):
                raise OptionValueError(
                    "min_reversed",
                    f"is {wanted[k]} for the scale {name!r}, which has "
                    f"{counted(least, 'reversed item')} that can be picked",
                )
            lacking.append(name)
        needed = max(int(forced.sum()), int((forced & ~is_reversed).sum()) + least, 1)
        _check_length(name, lengths[k], needed, room, min_alpha)
        keyed = scoring.keyed(answers.columns.source, k)
        # No figure depends on the unit, so squares are kept in range by an exact power of two.
        power = -np.frexp(np.nanmax(np.abs(keyed), initial=0))[1]
        keyed = np.ldexp(keyed, power)
        values = centred(keyed, answers.columns.weights)
        if not np.ptp(np.nansum(values, axis=0)) > SQUARES_ROUNDING:
            raise ValueError(
                f"the scale {name!r} has no total to track: it is the same in all "
                f"{counted(len(keyed), 'row')}"
            )
        longest = max(options["longest"] or max(2 * lengths[k], _USUAL_LONGEST), lengths[k])
        scales.append(
            Scale(
                name,
                [answers.columns.names[j] for j in members],
                values,
                members,
                np.where(is_reversed, -1.0, 1.0),
                _request(lengths[k], forced, eligible, is_reversed, least, options),
                lengths[k],
                range(needed, min(longest, room) + 1),
                min_alpha,
                options["missing"] == "planned",
            )
        )
    if lacking:
        notes.append(
            f"Fewer than {counted(wanted[0], 'reversed item')} to keep: {listed(lacking)}."
        )
    return scales
