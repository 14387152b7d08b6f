"""Checks what is asked of each scale against the items that it has."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._declared import read_options
from .._errors import OptionValueError, check_count, counted, listed
from .._options import Options, SelectOptions, ShortFormOptions
from .._runtime.memory import require_memory
from .._selection.constraints import NO_LIMIT
from .._selection.request import Request
from .._tolerances import SQUARES_ROUNDING
from .answers import Answers, items_named
from .facets import Facets, FormRules, read_facets
from .key import by_scale
from .moments import centred
from .picking import Scale

# Lengths are shown up to twice the one asked for, and at least this far, as few forms are longer.
_USUAL_LONGEST = 12
# The most matrices of a scale's items that are held at once, as its moments are found.
_MATRICES = 12


def _request(length: int, rules: FormRules, options: ShortFormOptions) -> Request:
    given = {"search": "swap", "restarts": options["restarts"], "seed": options["seed"]}
    checked = read_options("short_form", SelectOptions, given, Options)
    return Request(length, None, rules, np.ones(rules.eligible.size), checked)


def _least_per_facet(
    name: Any, facets: Facets, eligible: np.ndarray, asked: Mapping[Any, int]
) -> list[int]:
    for label, marks in facets.items():
        if (room := int((marks & eligible).sum())) < asked[label]:
            raise OptionValueError(
                "min_per_facet",
                f"is {asked[label]} for the facet {label!r} of {name!r}, which has "
                f"{counted(room, 'item')} that can be picked",
            )
    return [asked[label] for label in facets]


def _rules(
    forced: np.ndarray,
    eligible: np.ndarray,
    facets: Facets,
    least: list[int],
    is_reversed: np.ndarray,
    least_reversed: int,
) -> FormRules:
    facet_of = np.full(forced.size, len(facets))
    for k, marks in enumerate(facets.values()):
        facet_of[marks] = k
    return FormRules(
        include=np.flatnonzero(forced).tolist(),
        eligible=eligible,
        subscale=facet_of,
        labels=list(facets),
        least=np.array([*least, 0]),
        most=np.full(len(facets) + 1, NO_LIMIT),
        costs=np.zeros(forced.size),
        budget=np.inf,
        is_reversed=is_reversed,
        least_reversed=least_reversed,
    )


def _asked_of_facets(asked: Any, facets: list[Facets]) -> dict[Any, int]:
    labels = list(dict.fromkeys(label for own in facets for label in own))
    if not isinstance(asked, Mapping):
        return dict.fromkeys(labels, check_count("min_per_facet", asked, 0))
    if unknown := [label for label in asked if label not in labels]:
        raise OptionValueError("min_per_facet", f"names {listed(unknown)}, which is no facet")
    return {label: check_count("min_per_facet", asked.get(label, 1), 0) for label in labels}


def _check_length(name: Any, length: int, needed: int, room: int, min_alpha: float | None) -> None:
    if length > room:
        problem = f"which has only {counted(room, 'item')} that can be picked"
    elif length < needed:
        problem = (
            f"fewer than the {needed} that its facets and its included and reversed items need"
        )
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
    facets = read_facets(options["facets"], answers)
    asked_of_facets = _asked_of_facets(options["min_per_facet"], facets)
    if options["min_per_facet"] != 1 and not asked_of_facets:
        raise OptionValueError("min_per_facet", "needs facets")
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
        per_facet = _least_per_facet(name, facets[k], eligible, asked_of_facets)
        rules = _rules(forced, eligible, facets[k], per_facet, is_reversed, least)
        needed = max(rules.fewest(rules.include), 1)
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
                _request(lengths[k], rules, options),
                rules,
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
