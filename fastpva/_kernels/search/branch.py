"""Branch and bound over subsets, depth first and resumable.

Candidates have a fixed order, and a node may add only later ones. A node holds, for each of those,
its row of the residual covariance C, and for the Frobenius norm its row of C W C too. Both follow
from the parent's by one rank-one update.
"""

from typing import NamedTuple

import numpy as np

from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH, load, splat, store, total
from .exchange import DETERMINANT, FROBENIUS, gain


class Tree(NamedTuple):
    """The problem, with the candidates as its first columns, and the state of the search."""

    criterion: int
    size: int  # picks to make
    any_size: bool  # whether fewer will do
    weights: np.ndarray  # [column], padded to WIDTH
    ridge: np.ndarray  # [candidate]
    floors: np.ndarray  # [first, k]: least loss from leaving out k candidates from `first` on
    costs: np.ndarray  # [candidate]
    cheapest: np.ndarray  # [first]: least cost of a candidate from `first` on
    subscale: np.ndarray  # [candidate]
    later: np.ndarray  # [first, subscale]: its candidates from `first` on
    least: np.ndarray  # [subscale]: picks still owed; negative once there is a surplus
    most: np.ndarray  # [subscale]: picks still allowed
    rows: np.ndarray  # [depth, candidate, 1 or 2, column]; the last depth is work space
    bounds: np.ndarray  # [depth, candidate]: no subset that adds it next has a lower loss
    loss: np.ndarray  # [depth]
    budget: np.ndarray  # [depth]: what is left
    path: np.ndarray  # [depth]: the candidate last tried, or -1 on arrival
    best: np.ndarray  # [depth]: the best subset, ended by -1
    best_loss: np.ndarray  # [1]


@helper
def _gain(criterion: int, rows: np.ndarray, j: int, weights: np.ndarray, ridge: float) -> float:
    norm = cube = splat(0.0)
    if criterion != DETERMINANT:
        last = rows.shape[1] - 1
        for i in range(0, weights.size, WIDTH):
            weighted = load(weights, i) * load(rows, (j, 0, i))
            norm += weighted * load(rows, (j, 0, i))
            cube += weighted * load(rows, (j, last, i))
    return gain(criterion, rows[j, 0, j] + ridge, total(norm), total(cube), weights[j])


@helper
def _condition(
    rows: np.ndarray, j: int, first: int, stop: int, weights: np.ndarray, ridge: float,
    out: np.ndarray,
) -> None:  # fmt: skip
    """out[first:stop] = those rows, once j is picked."""
    inverse = 1 / (rows[j, 0, j] + ridge)
    for k in range(first, stop):
        factor = rows[j, 0, k] * inverse
        overlap = splat(0.0)
        for i in range(0, weights.size, WIDTH):
            pivot = load(rows, (j, 0, i))
            row = load(rows, (k, 0, i)) - factor * pivot
            overlap += load(weights, i) * pivot * row
            store(out, (k, 0, i), row)
        if rows.shape[1] == 2:
            along = total(overlap) * inverse
            for i in range(0, weights.size, WIDTH):
                image = load(rows, (k, 1, i)) - factor * load(rows, (j, 1, i))
                store(out, (k, 1, i), image - along * load(rows, (j, 0, i)))


@helper
def _worth_bounding(candidates: int, picks: int) -> bool:
    """Bounds cost about candidates^2 row updates, so the subtree must hold more subsets."""
    subsets = 1.0
    for k in range(min(picks, candidates - picks)):
        subsets *= (candidates - k) / (k + 1)
        if subsets > 2 * candidates * candidates:
            return True
    return False


@helper
def _fill_bounds(tree: Tree, depth: int, first: int) -> int:
    """Bound each child of a node. Returns the number of row updates that took."""
    count = tree.ridge.size
    picks = tree.size - depth
    rows = tree.rows[depth]
    bounds = tree.bounds[depth]
    work = tree.rows[tree.size]
    if tree.criterion == DETERMINANT:
        # Hadamard: no later pick brings more than its variance does now.
        top = -np.inf
        for j in range(count - 1, first - 1, -1):
            own = _gain(tree.criterion, rows, j, tree.weights, tree.ridge[j])
            bounds[j] = tree.loss[depth] - own - ((picks - 1) * top if picks > 1 else 0.0)
            top = max(top, own)
        return count - first
    if not _worth_bounding(count - first, picks):
        for j in range(first, count):
            bounds[j] = -np.inf
        return 0
    # Picking all candidates from j on leaves less than picking some, and each of those that is
    # left out keeps the variance that no other candidate explains.
    loss = tree.loss[depth]
    for j in range(count - 1, first - 1, -1):
        loss -= _gain(tree.criterion, rows, j, tree.weights, tree.ridge[j])
        bounds[j] = loss + tree.floors[j, min(picks, count - j)]
        _condition(rows, j, first, j, tree.weights, tree.ridge[j], work)
        rows = work
    return (count - first) ** 2 // 2


@kernel
def explore(tree: Tree, depth: int, allowance: int, tolerance: float) -> int:
    """Search on from `depth` for about `allowance` row updates. Returns -1 once all is seen."""
    count = tree.ridge.size
    size = tree.size
    any_size = tree.any_size
    criterion = tree.criterion
    path = tree.path
    least = tree.least
    most = tree.most
    subscale = tree.subscale
    loss = tree.loss
    budget = tree.budget
    best_loss = tree.best_loss
    weights = tree.weights
    while depth >= 0 and allowance > 0:
        allowance -= 1
        j = path[depth] + 1
        if j == 0:
            j = path[depth - 1] + 1 if depth else 0
            allowance -= _fill_bounds(tree, depth, j)
        left = size - depth - 1
        if j >= (count if any_size else count - left):
            depth -= 1
            if depth >= 0:
                least[subscale[path[depth]]] += 1
                most[subscale[path[depth]]] += 1
            continue
        path[depth] = j
        if most[subscale[j]] == 0 or tree.bounds[depth, j] >= best_loss[0] - tolerance:
            continue
        owed = 0
        for group in range(least.size):
            short = max(least[group] - (group == subscale[j]), 0)
            owed += short if short <= tree.later[j + 1, group] else size
        remaining = budget[depth] - tree.costs[j]
        if owed > left or remaining < (owed if any_size else left) * tree.cheapest[j + 1]:
            continue
        rows = tree.rows[depth]
        reached = loss[depth] - _gain(criterion, rows, j, weights, tree.ridge[j])
        if owed == 0 and (any_size or left == 0) and reached < best_loss[0] - tolerance:
            best_loss[0] = reached
            for k in range(size):
                tree.best[k] = path[k] if k <= depth else -1
        if left and j + 1 < count and remaining >= tree.cheapest[j + 1]:
            _condition(rows, j, j + 1, count, weights, tree.ridge[j], tree.rows[depth + 1])
            allowance -= (count - j) * (1 + (criterion == FROBENIUS))
            least[subscale[j]] -= 1
            most[subscale[j]] -= 1
            depth += 1
            loss[depth], budget[depth], path[depth] = reached, remaining, -1
    return depth
