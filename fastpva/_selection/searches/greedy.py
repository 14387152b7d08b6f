"""Greedy search: add the variable that lowers the loss most, and repeat."""

import numpy as np

from ..._runtime.parallel import Runner
from ..._runtime.progress import reporter
from ..._tolerances import LEAST_COST, TARGET_ROUNDING
from ..objective import Objective, PickSequence
from ..request import Request


def reaches(share: float, target: float | None) -> bool:
    return target is not None and share >= target - TARGET_ROUNDING


def walk(
    objective: Objective, request: Request, runner: Runner, per_cost: bool = False
) -> PickSequence:
    with runner.keeping_threads() as kept:
        return _walk(objective, request, kept, per_cost)


def _walk(objective: Objective, request: Request, runner: Runner, per_cost: bool) -> PickSequence:
    state = objective.growth(request, runner)
    constraints = request.constraints
    q = request.q
    limit = request.most_picks
    costs = constraints.costs
    # It multiplies a positive gain: 1, or the largest cost over the column's.
    value = 1 / np.maximum(costs / costs.max(), LEAST_COST) if per_cost else np.ones(costs.size)
    picks: list[int] = []
    target = request.target if request.floors is None else 1
    stopped = "q" if q else "all"
    reached = False
    with reporter(runner.progress, "selection", limit, costs.size < 500) as report:
        while len(picks) < limit:
            if len(picks) < len(constraints.include):
                j = constraints.include[len(picks)]
            else:
                allowed = constraints.allowed(picks, request.size)
                owed = allowed & constraints.is_owed(picks)
                wanted = owed if reached else allowed
                j = state.best(wanted, value) if wanted.any() else -1
                if j < 0 and owed.any():  # it adds nothing, but a subscale needs it
                    j = int(owed.argmax())
                if j < 0:
                    stopped = "rank" if allowed.any() else "constraints"
                    break
            picks.append(j)
            state.add(j, last=len(picks) == limit)
            reached = target is not None and reaches(state.shares()[-1], target)
            report(len(picks))
    left = state.finish()
    path = PickSequence(picks, state.shares(), left, "target" if reached else stopped)
    return objective.trimmed(path, state, request, runner)


def greedy(objective: Objective, request: Request, runner: Runner) -> PickSequence:
    """With costs either gain or gain per cost can do badly, so the better one is kept."""
    costs = request.constraints.costs
    paths = [
        walk(each, request, runner, per_cost=per_cost)
        for each in objective.variants(request)
        for per_cost in ([False, True] if costs.any() else [False])
    ]

    def badness(each: PickSequence) -> tuple[float, float, float]:
        spent = costs[each.picks].sum()
        if each.stopped == "floor":
            return -1, spent, len(each.picks)
        size = len(each.picks) if each.stopped == "target" else np.inf
        # Where both leave nothing, their losses differ by rounding alone.
        is_whole = each.explained and reaches(each.explained[-1], 1) and each.stopped == "rank"
        loss = -np.inf if is_whole else objective.loss(sorted(each.picks), runner)
        return size, loss, spent if is_whole else 0

    return min(paths, key=badness) if len(paths) > 1 else paths[0]
