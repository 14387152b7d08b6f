"""Data and options, checked once, from which a selection can be run and run again."""

from dataclasses import dataclass
from typing import Any

from .._correlation.estimate import Method
from .._correlation.repair import REPAIRS
from .._correlation.result import Correlation
from .._data.columns import ColumnSet
from .._data.matrix import looks_like_matrix
from .._data.table import read_table
from .._errors import check_choice
from .._parallel import Runner
from .problem import Problem, from_columns
from .request import Request, read_request
from .result import Selection
from .solve import solve


@dataclass(frozen=True)
class Job:
    columns: ColumnSet
    method: Method
    repair: str
    request: Request

    def problem(self, runner: Runner) -> Problem:
        return from_columns(self.columns, self.method, self.repair, runner)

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
    repair: str = "clip",
    seed: int = 0,
    **search: Any,
) -> Job:
    """The arguments are those of `select`."""
    check_choice("repair", repair, REPAIRS)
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
    return Job(columns, chosen, repair, read_request(columns.names, q, seed=seed, **search))
