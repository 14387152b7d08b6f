"""Runs the search that was asked for, at one size or down to the fewest picks for a target."""

import time
from dataclasses import replace

import numpy as np

from ..._runtime.parallel import Runner
from ..constraints import ConstraintError
from ..objective import Objective, PickSequence
from ..request import Request
from .exact import exact
from .greedy import greedy, reaches, walk
from .swap import swap


def _improve(
    objective: Objective, request: Request, seconds: float, runner: Runner
) -> PickSequence:
    """The search at one size, or under a budget alone."""
    path = greedy(objective, request, runner)
    constraints = request.constraints
    start = list(path.picks)
    while request.q and len(start) < request.q:  # exchanges need a subset of the full size
        start.append(int(constraints.allowed(start, request.q).argmax()))
    best = swap(objective, start, request, runner)
    proved = False
    if request.options["search"] == "exact":
        best, proved = exact(objective, best, request, seconds, runner)
    if best != start:
        # The subset has no order of its own, so it is given the greedy one.
        only = replace(constraints, eligible=np.isin(np.arange(constraints.costs.size), best))
        ordered = walk(
            objective.for_listing(), replace(request, q=len(best), constraints=only), runner
        )
        path = ordered if request.q else replace(ordered, stopped=path.stopped)
    return replace(path, proved_optimal=proved)


def search(objective: Objective, request: Request, runner: Runner) -> PickSequence:
    if request.options["search"] == "greedy":
        return greedy(objective, request, runner)
    if request.target is None:
        return _improve(objective, request, request.options["time_limit"], runner)
    # The fewest picks that reach the target: greedy's count, then less while that is enough.
    path = greedy(objective, request, runner)
    deadline = time.perf_counter() + request.options["time_limit"]
    for size in range(len(path.picks), 0, -1):
        try:
            request.constraints.check(size)
        except ConstraintError:
            break
        left = max(deadline - time.perf_counter(), 0.0)
        found = _improve(objective, replace(request, q=size, target=None), left, runner)
        if not reaches(found.explained[-1], request.target):
            if path.stopped == "target":
                return replace(path, proved_optimal=path.proved_optimal and found.proved_optimal)
            return replace(found, stopped=path.stopped)
        path = replace(found, stopped="target")
    return path
