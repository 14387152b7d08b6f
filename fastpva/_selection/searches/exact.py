"""Exact search: runs a branch and bound in slices, until it is done or out of time."""

import time

from ..._runtime.parallel import Runner
from ..._runtime.progress import reporter
from ..._tolerances import LEAST_IMPROVEMENT, LEAST_LOSS
from ..objective import Objective
from ..request import Request


def exact(
    objective: Objective, start: list[int], request: Request, seconds: float, runner: Runner
) -> tuple[list[int], bool]:
    """The best subset found in the time, from a good start, and whether it is proved best."""
    if not (branches := objective.branches(start, request, runner)):
        return start, True
    include = request.constraints.include
    least = objective.loss(start, runner)
    tolerance = LEAST_IMPROVEMENT * max(abs(least), LEAST_LOSS * branches.scale)
    branches.begin(objective.loss(include, runner) - least, tolerance)
    began = time.perf_counter()
    with reporter(runner.progress, "exact search, time used", 100) as report:
        while not (is_done := branches.explore()):
            if (elapsed := time.perf_counter() - began) >= seconds:
                break
            report(int(100 * elapsed / seconds))
    added = branches.best()
    is_better = bool(added) and objective.loss(include + added, runner) < least
    return include + added if is_better else start, is_done
