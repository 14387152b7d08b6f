"""Local search: exchange one pick for another until no exchange helps."""

import numpy as np

from .._kernels.lanes import WIDTH
from .._parallel import Runner
from .._progress import reporter
from .explicit import Explicit, dropping_vectors, loss_of
from .factor import Covariance
from .request import Request

# A smaller relative improvement is rounding.
IMPROVEMENT = 1e-11
# By default, restarts are added until they have done about this many multiplications per sweep.
_RESTART_WORK, _MOST_RESTARTS = 10**8, 30


def descend(
    covariance: Covariance, start: list[int], request: Request, runner: Runner
) -> list[int]:
    """A local optimum. One pass over the matrix prices every exchange of eight picks."""
    constraints, picks = request.constraints, list(start)
    state = Explicit(covariance, picks, request, runner)
    rows = covariance.rows(np.array(picks), runner)
    fixed = len(constraints.include)
    seen, cursor, unchanged = {frozenset(picks)}, 0, 0
    while True:
        if (
            request.q is None
        ):  # only the budget limits the size, and an exchange may have freed some
            gains = np.where(constraints.replacements(picks, None), state.gains(), -np.inf)
            if gains.max() > IMPROVEMENT * state.scale():
                picks.append(int(gains.argmax()))
                state.pick(picks[-1])
                rows, unchanged = covariance.rows(np.array(picks), runner), 0
                continue
        movable = len(picks) - fixed
        if unchanged >= movable:
            return picks
        places = [fixed + (cursor + k) % movable for k in range(min(WIDTH, movable))]
        cursor, unchanged = cursor + len(places), unchanged + len(places)
        vectors = dropping_vectors(rows, picks, state.ridge, places)
        best, move = IMPROVEMENT * state.scale(), None
        for place, vector, gains in zip(
            places, vectors, state.gains_after_dropping(vectors), strict=True
        ):
            allowed = constraints.replacements(picks, picks[place])
            j = int(np.where(allowed, gains, -np.inf).argmax())
            if allowed[j] and (change := float(gains[j]) - float(gains[picks[place]])) > best:
                following = frozenset([*picks[:place], j, *picks[place + 1 :]])
                if following not in seen:  # rounding must not lead in a circle
                    best, move = change, (place, j, vector, following)
        if move:
            place, picks[move[0]], vector, following = move
            state.pick(picks[place], vector)
            rows[place] = covariance.rows(np.array([picks[place]]), runner)[0]
            seen.add(following)
            unchanged = 0


def _random_start(request: Request, rng: np.random.Generator) -> list[int]:
    picks = list(request.constraints.include)
    while len(picks) != request.q:
        allowed = np.flatnonzero(request.constraints.allowed(picks, request.q))
        if not allowed.size:
            break
        picks.append(int(rng.choice(allowed)))
    return picks


def swap(covariance: Covariance, start: list[int], request: Request, runner: Runner) -> list[int]:
    """The best local optimum from `start` and the restarts, or `start` itself if none is better."""
    restarts = request.restarts
    if restarts is None:
        restarts = min(_RESTART_WORK // (request.importance.size**2 * len(start)), _MOST_RESTARTS)
    rng = np.random.default_rng(request.seed)
    best, least = start, loss_of(covariance, start, request, runner)
    with reporter(runner.progress, "swaps", restarts + 1) as report:
        for attempt in range(restarts + 1):
            origin = _random_start(request, rng) if attempt else start
            found = descend(covariance, origin, request, runner)
            if set(found) != set(best):
                loss = loss_of(covariance, found, request, runner)
                if loss < least - IMPROVEMENT * abs(least):
                    best, least = found, loss
            report(attempt + 1)
    return best
