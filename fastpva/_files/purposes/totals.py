"""Finds total scores: columns that are the sum or the mean of others."""

import contextlib

import numpy as np

from ..._errors import listed
from ..._runtime.parallel import evenly
from ..._tolerances import EXACT_TOTAL, ROUNDED_MEAN, RUNNING_SUM_ROUNDING, SUM_ROUNDING
from ..dataset import Dataset
from ..doubts import Doubt
from ..options import ReadOptions
from ..patterns import shortest_patterns

# Both searches cost about as much as a correlation matrix, and questionnaires are narrower.
MOST_COLUMNS = 2000
# A wider table with no battery of items holds genes or sensors, which nobody adds up.
_MOST_MEASUREMENTS = 100
# A relation that holds in so many rows holds in all.
_MOST_ROWS = 2000
_SPARE_ROWS = 10
# Squares overflow not far beyond this.
_LARGEST = 1e140


def _sums_of_runs(values: np.ndarray, candidates: np.ndarray) -> dict[int, list[int]]:
    """Sums of adjacent columns. This needs no complete rows, and no more rows than columns."""
    observed = ~np.isnan(values)
    filled = np.nan_to_num(values)
    # A random mix of the rows where a column is observed turns each column into one number. A
    # run's sum is then the difference of two running totals.
    mix = np.random.default_rng(0).uniform(1, 2, (len(values), 1))
    totals = np.flatnonzero(candidates & (observed.sum(axis=0) >= _SPARE_ROWS))
    signatures = (observed[:, totals] * mix).T @ filled
    found = {}
    for total, signature in zip(totals.tolist(), signatures, strict=True):
        running = np.concatenate([[0], np.cumsum(signature)])
        wanted = running + signature[total]
        order = np.argsort(running, kind="stable")
        slack = RUNNING_SUM_ROUNDING * np.abs(running).max()
        stops = order[np.minimum(np.searchsorted(running[order], wanted - slack), order.size - 1)]
        for start in np.flatnonzero(np.abs(running[stops] - wanted) <= slack)[::-1].tolist():
            if stops[start] - start < 2 or start <= total < stops[start]:
                continue
            parts = filled[observed[:, total], start : stops[start]]
            own = values[observed[:, total], total]
            is_sum = np.allclose(parts.sum(axis=1), own, rtol=SUM_ROUNDING, atol=0)
            if is_sum and ((parts != 0).sum(axis=1) > 1).any():
                found[total] = list(range(start, stops[start]))
            break
    return found


def _as_total(
    members: np.ndarray, weights: np.ndarray, scales: np.ndarray, exact: bool
) -> int | None:
    """Which member of a linear relation, weighted on standard scales, totals the others."""
    top = int(np.abs(weights).argmax())
    parts = np.delete(np.abs(weights / scales) / abs(weights[top] / scales[top]), top)
    if parts.size < (2 if exact else 3):
        return None
    is_even = any(np.allclose(parts, share, rtol=0.03) for share in (1, 1 / parts.size))
    # Indicators of one category also add up, but none of them varies as much as a total does.
    is_widest = weights[top] ** 2 > 0.4 * (weights**2).sum() + 0.2 * np.sort(weights**2)[-2]
    return int(members[top]) if is_even and is_widest else None


def _sums_by_elimination(values: np.ndarray) -> dict[int, list[int]]:
    """Sums and means of any columns, reversed ones included, from the complete rows."""
    complete = values[~np.isnan(values).any(axis=1)]
    scales = complete.std(axis=0)
    scores = (complete - complete.mean(axis=0)) / np.where(scales > 0, scales, 1)
    matrix = scores.T @ scores / len(scores)
    with contextlib.suppress(np.linalg.LinAlgError):
        if np.linalg.cholesky(matrix).diagonal().min() ** 2 > ROUNDED_MEAN:
            return {}
    factor = np.zeros_like(matrix)
    basis = np.empty(0, int)
    found = {}
    for j in np.flatnonzero(scales).tolist():
        size = basis.size
        own = factor[:size, j]
        if (left := 1 - own @ own) > ROUNDED_MEAN:
            factor[size] = (matrix[j] - own @ factor[:size]) / np.sqrt(left)
            basis = np.append(basis, j)
        else:
            from scipy.linalg import solve_triangular  # slow to import

            weights = np.append(solve_triangular(factor[:size, basis], own), -1)
            matters = np.abs(weights) > 3e-3 * np.abs(weights).max()
            members = np.append(basis, j)[matters]
            total = _as_total(members, weights[matters], scales[members], left < EXACT_TOTAL)
            if total is not None:
                found[total] = [k for k in members.tolist() if k != total]
    return found


def _sums_among_best_observed(values: np.ndarray) -> dict[int, list[int]]:
    """Elimination on as many columns as leave enough complete rows."""
    gaps = np.isnan(values)
    order = np.argsort(gaps.sum(axis=0), kind="stable")
    complete = (~np.logical_or.accumulate(gaps[:, order], axis=1)).sum(axis=0)
    columns = np.sort(order[complete >= np.arange(1, order.size + 1) + _SPARE_ROWS])
    found = _sums_by_elimination(values[:, columns]) if columns.size else {}
    return {int(columns[j]): columns[parts].tolist() for j, parts in found.items()}


def _is_score(values: np.ndarray, total: int) -> bool:
    """A score has more levels than a yes or no. "Either of two" is a category, and no score."""
    own = values[:, total]
    return np.unique(own[own == own]).size > 2


def find_totals(values: np.ndarray, candidates: np.ndarray | None = None) -> dict[int, list[int]]:
    """The position of each total among the `candidates`, with the positions of its parts."""
    candidates = np.ones(values.shape[1], bool) if candidates is None else candidates
    most = _MOST_MEASUREMENTS if candidates.all() else MOST_COLUMNS
    if values.shape[1] > most or not candidates.any():
        return {}
    values = values[evenly(len(values), _MOST_ROWS)]
    if (np.abs(values) > _LARGEST).any():
        return {}
    with np.errstate(all="ignore"):
        found = _sums_among_best_observed(values) | _sums_of_runs(values, candidates)
    # A sum and a difference can each be had from the other. The one that varies more is the total.
    for j in sorted(found, key=lambda j: float(np.nanvar(values[:, j]))):
        if any(j in found.get(part, ()) for part in found[j]):
            del found[j]
    return {j: found[j] for j in sorted(found) if _is_score(values, j)}


def totals_doubt(totals: dict[str, list[str]], data: Dataset, options: ReadOptions) -> list[Doubt]:
    if not totals:
        return []
    names = list(totals)
    shown = "; ".join(f"{name!r} (of {listed(totals[name], 3)})" for name in names[:5])
    more = f"; and {listed(names[5:], 20)}" if names[5:] else ""
    problem = f"sums of other columns, which tend to be picked ahead of their items: {shown}{more}"
    otherwise = f"Give a total that is to be analysed with its items to {options.spell('keep')}"
    answer = {"drop": shortest_patterns(names, data.columns)}
    return [Doubt("Totals", problem, answer, otherwise, tuple(names))]
