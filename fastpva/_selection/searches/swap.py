"""Local search: exchange one pick for another until no exchange helps."""

import numpy as np

from ..._kernels.compiling.lanes import WIDTH
from ..._runtime.parallel import Runner
from ..._runtime.progress import reporter
from ..._tolerances import LEAST_IMPROVEMENT
from ..objective import Exchanges, Objective
from ..request import Request

# By default, restarts are added until they have done about this many multiplications per sweep.
_RESTART_WORK = 10**8
_MOST_RESTARTS = 30


def descend(state: Exchanges, request: Request) -> list[int]:
    """A local optimum. Exchanges are priced for eight picks at a time, which is one pass."""
    constraints = request.constraints
    fixed = len(request.constraints.include)
    seen = {frozenset(state.picks)}
    cursor = 0
    unchanged = 0
    while True:
        picks = state.picks
        if request.q is None:  # only the budget limits the size, and an exchange may free some
            gains = np.where(constraints.replacements(picks, None), state.gains(), -np.inf)
            if gains.max() > LEAST_IMPROVEMENT * state.scale():
                state.add(int(gains.argmax()))
                unchanged = 0
                continue
        movable = len(picks) - fixed
        if unchanged >= movable:
            return picks
        places = [fixed + (cursor + k) % movable for k in range(min(WIDTH, movable))]
        cursor = cursor + len(places)
        unchanged = unchanged + len(places)
        best = LEAST_IMPROVEMENT * state.scale()
        move = None
        for place, gains in zip(places, state.gains_without(places), strict=True):
            allowed = constraints.replacements(picks, picks[place])
            j = int(np.where(allowed, gains, -np.inf).argmax())
            # Rounding must not lead in a circle.
            is_new = frozenset([*picks[:place], j, *picks[place + 1 :]]) not in seen
            if (
                allowed[j]
                and is_new
                and (change := float(gains[j]) - float(gains[picks[place]])) > best
            ):
                best = change
                move = (j, place)
        if move:
            state.add(*move)
            seen.add(frozenset(state.picks))
            unchanged = 0


def _random_start(request: Request, rng: np.random.Generator) -> list[int]:
    picks = list(request.constraints.include)
    while len(picks) != request.q:
        allowed = np.flatnonzero(request.constraints.allowed(picks, request.q))
        if not allowed.size:
            break
        picks.append(int(rng.choice(allowed)))
    return picks


def swap(objective: Objective, start: list[int], request: Request, runner: Runner) -> list[int]:
    """The best local optimum from `start` and the restarts, or `start` itself if none is better."""
    restarts = request.options["restarts"]
    if restarts is None:
        restarts = min(_RESTART_WORK // (request.importance.size**2 * len(start)), _MOST_RESTARTS)
    rng = np.random.default_rng(request.options["seed"])
    best = start
    least = objective.loss(start, runner)
    with reporter(runner.progress, "swaps", restarts + 1) as report:
        for attempt in range(restarts + 1):
            origin = _random_start(request, rng) if attempt else start
            found = descend(objective.exchanges(origin, runner), request)
            if set(found) != set(best):
                loss = objective.loss(found, runner)
                if loss < least - LEAST_IMPROVEMENT * abs(least):
                    best = found
                    least = loss
            report(attempt + 1)
    return best
