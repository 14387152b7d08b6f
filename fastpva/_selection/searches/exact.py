"""Exact search: runs a branch and bound in slices, until it is done or out of time."""

import time

from ..._kernels.search.branch import explore
from ..._runtime.parallel import Runner
from ..._runtime.progress import reporter
from ..._tolerances import LEAST_IMPROVEMENT, LEAST_LOSS
from ..objective import Objective
from ..request import Request

# Multiplications between looks at the clock: some tens of milliseconds.
_SLICE = 3 * 10**7


def exact(
    objective: Objective, start: list[int], request: Request, seconds: float, runner: Runner
) -> tuple[list[int], bool]:
    """The best subset found in the time, from a good start, and whether it is proved best."""
    if not (branches := objective.branches(start, request, runner)):
        return start, True
    tree = branches.tree
    include = request.constraints.include
    least = objective.loss(start, runner)
    tree.best_loss[0] = least - objective.loss(include, runner)
    tolerance = LEAST_IMPROVEMENT * max(abs(least), LEAST_LOSS * branches.scale)
    allowance = _SLICE // (tree.weights.size + 32)
    depth = explore(tree, 0, 0, tolerance)  # compiles, which should not use up the time
    began = time.perf_counter()
    with reporter(runner.progress, "exact search, time used", 100) as report:
        while (depth := explore(tree, depth, allowance, tolerance)) >= 0:
            if (elapsed := time.perf_counter() - began) >= seconds:
                break
            report(int(100 * elapsed / seconds))
    found = include + branches.candidates[tree.best[tree.best >= 0]].tolist()
    better = tree.best[0] >= 0 and objective.loss(found, runner) < least
    return found if better else start, depth < 0
