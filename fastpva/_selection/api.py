"""`select` and `select_matrix`."""

from typing import Any

from .._correlation.repair import REPAIRS
from .._correlation.result import Correlation
from .._data.matrix import read_matrix
from .._errors import check_choice, warn_once
from .._parallel import Runner
from .._progress import Progress
from .job import plan
from .problem import Problem, from_correlation, from_matrix
from .request import read_request
from .result import Selection
from .solve import solve


def select(
    data: Any,
    q: int | None = None,
    *,
    method: str = "latent",
    target: float | None = None,
    include: Any = (),
    exclude: Any = (),
    ordinal: Any = None,
    weights: Any = None,
    missing: str = "pairwise",
    zero_cells: str = "shrink",
    repair: str = "clip",
    seed: int = 0,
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
    runner = Runner.from_arguments(threads, progress)
    search = {"target": target, "include": include, "exclude": exclude}
    if isinstance(data, Correlation):
        defaults = (missing, zero_cells) == ("pairwise", "shrink") and method in (
            "latent",
            data.method,
        )
        if weights is not None or ordinal is not None or not defaults:
            raise ValueError(
                "data is a Correlation, which is already estimated: give method, weights, "
                "ordinal, missing and zero_cells to correlation"
            )
        request = read_request(data.names, q, **search)
        selection = solve(read_problem(data, runner, repair), request, runner)
    else:
        job = plan(
            data, q, method=method, ordinal=ordinal, weights=weights, missing=missing,
            zero_cells=zero_cells, repair=repair, seed=seed, **search,
        )  # fmt: skip
        selection = job.run(runner)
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
