"""Data and options, checked once, from which a selection can be run and run again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._correlation.estimate import check_dtype, estimate
from .._correlation.method import Method
from .._correlation.repair import REPAIRS
from .._correlation.result import Correlation
from .._data.columns import ColumnSet, nominal_columns
from .._data.matrix import looks_like_matrix
from .._data.table import read_table
from .._errors import check_choice, listed
from .._parallel import Runner
from .blocks import check_categories
from .problem import Problem, Repairing, from_blocks, from_correlation
from .request import Request, read_request
from .result import Selection
from .solve import solve
from .wide import from_scores, is_wide, need_for_matrix


@dataclass(frozen=True)
class Job:
    columns: ColumnSet
    method: Method
    repair: str
    request: Request
    wide: bool | None
    dtype: np.dtype

    def problem(self, runner: Runner) -> Problem:
        columns = self.method.fill_gaps(self.columns, runner)
        if not columns.varying().count:
            raise ValueError("every column is constant or empty, so there is nothing to select")
        if self.method.name == "additive":
            if (self.request.search, self.request.criterion) != ("greedy", "trace") or self.wide:
                raise ValueError("method='additive' takes no other search, criterion or wide")
            return from_blocks(columns, runner)
        obstacle = need_for_matrix(self.method, self.request, self.repair, columns)
        if self.wide and obstacle:
            raise ValueError(f"wide=True cannot be used with {obstacle}, which needs the matrix")
        if self.wide or (self.wide is None and not obstacle and is_wide(columns, self.method)):
            return from_scores(columns, self.method, runner)
        result = estimate(columns, self.method, runner, dtype=self.dtype)
        repairing = Repairing.of(self.repair, self.request, runner.progress)
        return from_correlation(result, repairing, True, self.method.gives_gram(columns))

    def run(self, runner: Runner) -> Selection:
        return solve(self.problem(runner), self.request, runner)


def plan(
    data: Any,
    q: int | None,
    *,
    method: str = "latent",
    ordinal: Any = None,
    weights: Any = None,
    missing: str = "pairwise",
    zero_cells: str = "shrink",
    repair: str = "auto",
    wide: bool | None = None,
    dtype: Any = None,
    seed: int = 0,
    **search: Any,
) -> Job:
    """The arguments are those of `select`."""
    check_choice("repair", repair, REPAIRS)
    if wide not in (None, True, False):
        raise TypeError(f"wide must be None, True or False, not {wide!r}")
    chosen = Method(method, ordinal, zero_cells, missing, seed)
    if isinstance(data, Correlation):
        raise TypeError("data must be the rows themselves here, not a Correlation")
    table = read_table(data)
    if looks_like_matrix(table):
        raise ValueError(
            "data is square and symmetric, like a correlation or covariance matrix; "
            "use select_matrix for that"
        )
    columns = chosen.read(table, weights)
    check_categories(columns)
    if missing == "impute" and (nominal := nominal_columns(columns)):
        names = listed([columns.names[j] for j in nominal])
        raise ValueError(f"missing='impute' needs ordered columns, which {names} is not")
    return Job(
        columns,
        chosen,
        repair,
        read_request(columns.names, q, seed=seed, **search),
        wide,
        check_dtype(dtype),
    )
