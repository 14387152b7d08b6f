"""From a source and a request to picks, with notes on what fell short."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .._errors import OptionValueError, TooLittleDataError, counted, listed
from .._linalg.residual import IndefiniteError
from .._runtime.parallel import Runner
from .constraints import ConstraintError
from .objective import Objective, PickSequence
from .outcomes import with_outcomes
from .request import Request
from .searches.greedy import reaches
from .searches.run import search
from .sources.base import Source


def usable_request(names: list[Hashable], varies: np.ndarray, request: Request) -> Request:
    """The request without the constant columns, which is checked again."""
    constraints = request.constraints
    if request.purchases:
        names = request.purchases.labels
        request = replace(request, purchases=request.purchases.among(varies))
    if varies.all():
        return request
    if not (request.importance if request.floors is None else request.floors)[varies].any():
        raise TooLittleDataError("every column that counts is constant or empty")
    candidates = request.candidates(varies)
    if constant := [names[j] for j in constraints.include if not candidates[j]]:
        raise ConstraintError(
            f"include: {listed(constant)} cannot be picked, being constant or empty"
        )
    if not candidates.any():
        raise TooLittleDataError("every column outside exclude is constant or empty")
    q = request.q and min(request.q, int(candidates.sum()))
    request = replace(request, q=q, constraints=replace(constraints, eligible=candidates))
    request.constraints.check(request.size)
    return request


@dataclass(frozen=True)
class Picks:
    path: PickSequence
    # As it was searched: without constant columns, and with the outcomes' importance.
    request: Request


def _objective(source: Source, request: Request, runner: Runner) -> Objective:
    objective = source.objective(request, runner)
    if request.options["search"] not in objective.searches:
        raise OptionValueError(
            "search",
            f"must be {' or '.join(map(repr, objective.searches))} here: this method and criterion "
            "take no other search",
        )
    return objective


def find_picks(source: Source, request: Request, runner: Runner, resample: bool = False) -> Picks:
    """A rare column can be constant in a `resample`, where the constraints may still need it."""
    try:
        usable = usable_request(source.names, source.varies, request)
    except ConstraintError:
        if not resample:
            raise
        purchases = request.purchases and request.purchases.among(np.ones(len(source.names), bool))
        usable = replace(request, purchases=purchases)
    usable = with_outcomes(usable, source.variances, source.outcome_importance)
    try:
        objective = _objective(source, usable, runner)
        path = objective.finished(search(objective, usable, runner), runner)
    except IndefiniteError as error:
        raise ValueError(
            f"matrix is not positive semidefinite: {source.names[error.position]!r} is left with a "
            f"negative residual variance, {error.variance:.3g}. Without assume_psd it is repaired"
        ) from None
    is_short = path.stopped != "target" and len(path.chosen) < (request.q or 0)
    is_short &= request.floors is None
    return Picks(replace(path, stopped="rank") if is_short else path, usable)


def shortfalls(path: PickSequence, request: Request) -> list[str]:
    notes = list(path.notes)
    if path.stopped == "rank" and request.q:
        notes.append(
            f"Stopped at {counted(len(path.chosen), 'pick')}, short of q={request.q}: the rank is "
            "exhausted, and no other candidate has any variance left."
        )
    if request.target and path.stopped != "target":
        notes.append(f"The target of {request.target:.4g} was not reached.")
    if request.options["search"] == "exact" and not path.proved_optimal:
        seconds = request.options["time_limit"]
        notes.append(f"Not proved optimal within time_limit={seconds:g} seconds.")
    return notes


def rows_used_up(path: PickSequence, source: Source) -> list[str]:
    """Only a method that reads its picks exactly can get there."""
    if source.n_rows is None or not reaches(path.explained[-1], 1):
        return []
    terms = 1 + len(source.roles.covariate_names if source.roles else ())
    has_dropped = len(path.picks) < source.varies[: source.width].sum()
    if len(path.picks) + terms < source.n_rows or not has_dropped:
        return []
    return [
        f"The picks have used up the {counted(source.n_rows, 'row')}, so any others would explain "
        "100% too. See cross_validate for the share that holds, or use the default method."
    ]
