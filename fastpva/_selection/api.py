"""`select` and `select_matrix`."""

from typing import Any

import numpy as np

from .._correlation.estimate import Method
from .._correlation.repair import REPAIRS
from .._correlation.result import Correlation
from .._data.columns import read_columns
from .._data.matrix import looks_like_matrix, read_matrix
from .._data.table import read_table
from .._errors import check_choice, counted, listed, warn_once
from .._parallel import Runner
from .._progress import Progress
from .greedy import greedy
from .problem import Problem, from_columns, from_correlation, from_matrix
from .request import Request, read_request
from .residual import IndefiniteError, Residual
from .result import Selection


def solve(problem: Problem, request: Request, runner: Runner) -> Selection:
    names, left_out, notes = problem.names, problem.left_out(), problem.summary()
    residual = Residual(problem.covariance, runner, strict=problem.unchecked)
    if constant := [names[j] for j in request.include if residual.initial[j] == 0]:
        raise ValueError(f"include: {listed(constant)} cannot be picked, being constant or empty")
    try:
        path = greedy(residual, request)
    except IndefiniteError as error:
        raise ValueError(
            f"matrix is not positive semidefinite: {names[error.position]!r} is left with a "
            f"negative residual variance, {error.variance:.3g}. Without assume_psd it is repaired"
        ) from None
    if not path.picks:
        raise ValueError("every column outside exclude is constant or empty")
    if path.stopped == "rank" and request.q:
        notes.append(
            f"Stopped at {counted(len(path.picks), 'pick')}, short of q={request.q}: the rank is "
            "exhausted, and no other candidate has any variance left."
        )
    if request.target and path.stopped != "target":
        notes.append(f"The target of {request.target:.4g} was not reached.")
    return Selection(
        indices=np.array(path.picks),
        names=[names[j] for j in path.picks],
        explained=np.array(path.explained),
        residual_variance=path.residual_variance,
        columns=names,
        stopped=path.stopped,
        left_out=left_out,
        repair=problem.repair,
        method=problem.method,
        n_rows=problem.n_rows,
        kinds=problem.kinds,
        flagged=problem.flagged,
        notes=tuple(notes),
    )


def select(
    data: Any,
    q: int | None = None,
    *,
    method: str = "polychoric",
    target: float | None = None,
    include: Any = (),
    exclude: Any = (),
    ordinal: Any = None,
    weights: Any = None,
    missing: str = "pairwise",
    zero_cells: str = "shrink",
    repair: str = "clip",
    threads: int | None = None,
    progress: Progress = None,
) -> Selection:
    """Pick the variables S that leave the least of tr Cov(X | X_S), on the scale of correlations.

    Args:
        data: Rows by variables, as for `correlation`, or a `Correlation`.
        q: How many to pick. With neither `q` nor `target`, all are put in order.
        target: Stop as soon as this share of the variance is explained.
        include: Columns that are picked first, and count toward `q`.
        exclude: Columns that are never picked, but still have to be explained.
        repair: "clip" or "nearest", for an indefinite matrix.

    The other arguments are those of `correlation`.
    """
    check_choice("repair", repair, REPAIRS)
    chosen = Method(method, ordinal, zero_cells)
    runner = Runner.from_arguments(threads, progress)
    if isinstance(data, Correlation):
        if (
            weights is not None
            or ordinal is not None
            or (missing, zero_cells) != ("pairwise", "shrink")
        ):
            raise ValueError(
                "data is a Correlation, which is already estimated: give weights, ordinal, "
                "missing and zero_cells to correlation"
            )
        request = read_request(data.names, q, target, include, exclude)
        problem = from_correlation(data, repair)
    else:
        table = read_table(data)
        if looks_like_matrix(table):
            raise ValueError(
                "data is square and symmetric, like a correlation or covariance matrix; "
                "use select_matrix for that"
            )
        columns = read_columns(table, weights, missing)
        request = read_request(columns.names, q, target, include, exclude)
        problem = from_columns(columns, chosen, repair, runner)
    selection = solve(problem, request, runner)
    warn_once(selection.notes)
    return selection


def read_problem(
    matrix: Any,
    runner: Runner,
    repair: str = "clip",
    assume_psd: bool = False,
    overwrite: bool = False,
) -> Problem:
    check_choice("repair", repair, REPAIRS)
    if isinstance(matrix, Correlation):
        return from_correlation(matrix, repair)
    return from_matrix(read_matrix(matrix, runner, overwrite), repair, assume_psd)


def select_matrix(
    matrix: Any,
    q: int | None = None,
    *,
    target: float | None = None,
    include: Any = (),
    exclude: Any = (),
    repair: str = "clip",
    assume_psd: bool = False,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = None,
) -> Selection:
    """`select` for a covariance or correlation matrix. Covariances are not rescaled.

    Args:
        assume_psd: Skip the check for an indefinite matrix. A negative residual variance then
            raises ValueError.
        overwrite: Allow the matrix to be used as working space, which can save a copy of it.
    """
    runner = Runner.from_arguments(threads, progress)
    problem = read_problem(matrix, runner, repair, assume_psd, overwrite)
    selection = solve(problem, read_request(problem.names, q, target, include, exclude), runner)
    warn_once(selection.notes)
    return selection
