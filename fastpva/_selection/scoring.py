"""Scores for a subset that the caller already has."""

import math
from typing import Any

from .._data.names import find_columns
from .._errors import warn_once
from .._parallel import Runner
from .problem import Problem, read_problem
from .residual import residual_after
from .result import Selection


def _unexplained(problem: Problem, subset: Any, argument: str, runner: Runner) -> float:
    if isinstance(subset, Selection):
        if len(subset.columns) != len(problem.names):
            raise ValueError(
                f"{argument} was selected from {len(subset.columns)} columns, but matrix has "
                f"{len(problem.names)}"
            )
        same_names = set(subset.columns) == set(problem.names)
        positions = [problem.names.index(n) for n in subset.names] if same_names else subset.indices
    else:
        positions = find_columns(subset, problem.names, argument)
    residual = residual_after(problem.covariance, list(positions), runner)
    left = residual.variances[residual.variances > residual.noise]
    return float(left.sum() / residual.initial.sum())


def explained(matrix: Any, subset: Any) -> float:
    """1 - tr Cov(X | X_subset) / tr Cov(X). An indefinite matrix is repaired first."""
    runner = Runner.from_arguments(None)
    problem = read_problem(matrix, runner)
    share = 1 - _unexplained(problem, subset, "subset", runner)
    warn_once(problem.summary())
    return share


def relative_efficiency(matrix: Any, subset: Any, reference: Any) -> float:
    """tr Cov(X | X_reference) / tr Cov(X | X_subset): below 1 when `subset` is the worse."""
    runner = Runner.from_arguments(None)
    problem = read_problem(matrix, runner)
    left = _unexplained(problem, subset, "subset", runner)
    left_by_reference = _unexplained(problem, reference, "reference", runner)
    warn_once(problem.summary())
    if left == 0:
        return 1.0 if left_by_reference == 0 else math.inf
    return left_by_reference / left
