"""Runs the search on a problem and writes up the result."""

import numpy as np

from .._errors import counted, listed
from .._parallel import Runner
from .greedy import greedy
from .problem import Problem
from .request import Request
from .residual import IndefiniteError, Residual
from .result import Selection


def solve(problem: Problem, request: Request, runner: Runner) -> Selection:
    names, left_out, notes = problem.names, problem.left_out(), problem.summary()
    residual = Residual(problem.covariance, runner, strict=problem.unchecked)
    if constant := [names[j] for j in request.include if residual.initial[j] == 0]:
        raise ValueError(f"include: {listed(constant)} cannot be picked, being constant or empty")
    try:
        path = greedy(residual, request)
    except IndefiniteError as error:
        raise ValueError(
            f"matrix is not positive semidefinite: {names[error.position]!r} is left with a "
            f"negative residual variance, {error.variance:.3g}. Without assume_psd it is repaired"
        ) from None
    if not path.picks:
        raise ValueError("every column outside exclude is constant or empty")
    if path.stopped == "rank" and request.q:
        notes.append(
            f"Stopped at {counted(len(path.picks), 'pick')}, short of q={request.q}: the rank is "
            "exhausted, and no other candidate has any variance left."
        )
    if request.target and path.stopped != "target":
        notes.append(f"The target of {request.target:.4g} was not reached.")
    return Selection(
        indices=np.array(path.picks),
        names=[names[j] for j in path.picks],
        explained=np.array(path.explained),
        residual_variance=path.residual_variance,
        columns=names,
        stopped=path.stopped,
        left_out=left_out,
        repair=problem.repair,
        method=problem.method,
        n_rows=problem.n_rows,
        kinds=problem.kinds,
        flagged=problem.flagged,
        notes=tuple(notes),
    )
