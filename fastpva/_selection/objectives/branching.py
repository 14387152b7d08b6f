"""Sets up the branch and bound of `_kernels.search.branch` for a covariance criterion."""

import math
from dataclasses import dataclass

import numpy as np

from ..._kernels.compiling.lanes import padded
from ..._kernels.search import exchange
from ..._kernels.search.branch import Tree, explore
from ..._runtime.memory import require_memory
from ..request import Request
from .conditional import ResidualMoments

# Beyond this many candidates the floors cost more than they could save.
_MOST_FOR_FLOORS = 500
# Multiplications between looks at the clock: some tens of milliseconds.
_SLICE = 3 * 10**7


@dataclass
class TreeBranches:
    tree: Tree
    candidates: np.ndarray
    scale: float
    _tolerance: float = 0.0
    _depth: int = 0

    def begin(self, fall: float, tolerance: float) -> None:
        self.tree.best_loss[0] = -fall
        self._tolerance = tolerance
        explore(self.tree, 0, 0, tolerance)  # compiles, which should not use up the time

    def explore(self) -> bool:
        allowance = _SLICE // (self.tree.weights.size + 32)
        self._depth = explore(self.tree, self._depth, allowance, self._tolerance)
        return self._depth < 0

    def best(self) -> list[int]:
        best = self.tree.best
        return self.candidates[best[best >= 0]].tolist()


def _most_picks(request: Request, candidates: np.ndarray) -> int:
    constraints = request.constraints
    if request.q is not None:
        return request.q - len(constraints.include)
    left = constraints.spendable - constraints.costs[constraints.include].sum()
    return int((np.cumsum(np.sort(constraints.costs[candidates])) <= left).sum())


def _floors(state: ResidualMoments, candidates: np.ndarray, size: int) -> np.ndarray:
    """[first, k]: the least loss kept by the candidates from `first` on when only k are picked."""
    floors = np.zeros((candidates.size, size + 1))
    if candidates.size > _MOST_FOR_FLOORS:
        return floors
    ridge = state.ridge[candidates]
    block = state.covariance.matrix[np.ix_(candidates, candidates)] + np.diag(ridge)
    scales = np.sqrt(np.abs(block.diagonal()))
    unique = scales**2 / np.linalg.inv(block / scales / scales[:, None]).diagonal() - ridge
    kept = state.weights[candidates] * np.maximum(unique, 0)
    kept = kept**2 if state.criterion == exchange.FROBENIUS else kept
    for first in range(candidates.size):
        sums = np.cumsum(np.sort(kept[first:]))[::-1][: size + 1]
        floors[first, : sums.size] = sums
    return floors


def _tree(state: ResidualMoments, candidates: np.ndarray, size: int, request: Request) -> Tree:
    constraints = request.constraints
    count = candidates.size
    width = state.weights.size
    powers = 1 + (state.criterion == exchange.FROBENIUS)
    shape = (size + 1, count, powers, padded(width))
    require_memory(
        8 * math.prod(shape), f"exact search among {count:,} variables", "Use search='swap'."
    )
    order = np.concatenate([candidates, np.setdiff1d(np.arange(width), candidates)])
    rows = np.zeros(shape)
    weights = np.zeros(padded(width))
    weights[:width] = state.weights[order]
    rows[0, :, 0, :width] = state.covariance.matrix[np.ix_(candidates, order)]
    if powers == 2:
        weighted = state.covariance.matrix[candidates] * state.weights
        rows[0, :, 1, :width] = state.covariance.times(weighted, state.runner)[:, order]
    costs = constraints.costs[candidates]
    subscale = constraints.subscale[candidates]
    later = np.zeros((count + 1, constraints.least.size), np.int64)
    later[np.arange(count), subscale] = 1
    forced = constraints.counts(constraints.include)
    return Tree(
        criterion=state.criterion,
        size=size,
        any_size=request.q is None,
        weights=weights,
        ridge=state.ridge[candidates],
        floors=_floors(state, candidates, size),
        costs=costs,
        cheapest=np.append(np.minimum.accumulate(costs[::-1])[::-1], 0.0),
        subscale=subscale,
        later=np.cumsum(later[::-1], axis=0)[::-1].copy(),
        least=constraints.least - forced,
        most=constraints.most - forced,
        rows=rows,
        bounds=np.zeros((size, count)),
        loss=np.zeros(size),  # counted from the loss of the included columns
        budget=np.full(size, constraints.spendable - constraints.costs[constraints.include].sum()),
        path=np.full(size, -1),
        best=np.full(size, -1),
        best_loss=np.zeros(1),
    )


def plant(state: ResidualMoments, start: list[int], request: Request) -> TreeBranches | None:
    """`state` holds the included columns alone."""
    # With the strongest candidates first, the branches that lack them are cut early.
    strength = np.where(np.isin(np.arange(state.weights.size), start), np.inf, state.gains())
    candidates = np.argsort(-strength, kind="stable")
    candidates = candidates[request.constraints.allowed(state.picks, request.q)[candidates]]
    size = _most_picks(request, candidates)
    return (
        TreeBranches(_tree(state, candidates, size, request), candidates, state.scale())
        if size
        else None
    )
