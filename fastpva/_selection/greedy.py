"""Greedy search: add the variable that lowers tr Cov(X | picks) most, and repeat."""

from dataclasses import dataclass

import numpy as np

from .._progress import reporter
from .gains import TraceGains
from .request import Request
from .residual import Residual

# A share this close below the target has reached it.
_TARGET_ROUNDING = 1e-12


@dataclass(frozen=True)
class Path:
    """Picks in order, the share explained after each, and why there are no more."""

    picks: list[int]
    explained: list[float]
    residual_variance: np.ndarray
    stopped: str


def greedy(residual: Residual, request: Request) -> Path:
    allowed = np.ones(residual.size, bool)
    allowed[request.exclude] = False
    limit = request.q or int(allowed.sum())
    whole = residual.initial.sum()
    gains = TraceGains(residual, np.ones(residual.size))
    picks: list[int] = []
    explained: list[float] = []
    stopped = "q" if request.q else "all"
    with reporter(residual.runner.progress, "selection", limit, residual.size < 500) as report:
        while len(picks) < limit:
            forced = len(picks) < len(request.include)
            j = request.include[len(picks)] if forced else gains.best(allowed)
            if j < 0:
                stopped = "rank"
                break
            picks.append(j)
            allowed[j] = False
            if not residual.is_exhausted(j):
                gains.pick(j, last=len(picks) == limit)
            explained.append(float(1 - residual.remaining().sum() / whole))
            report(len(picks))
            reached = request.target and explained[-1] >= request.target - _TARGET_ROUNDING
            if reached and len(picks) >= len(request.include):
                stopped = "target"
                break
    return Path(picks, explained, residual.remaining(), stopped)
