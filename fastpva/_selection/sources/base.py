"""What every source of picks has: its columns, their variances, and how it came about."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._correlation.kinds import column_kinds
from ..._correlation.result import FlaggedPairs
from ..._data.columns import ColumnSet
from ..._data.roles import Roles
from ..._errors import listed
from ..._linalg.repair import Repair
from ..._prediction.model import Model
from ..._runtime.parallel import Runner
from ..objective import Objective
from ..request import Request
from ..subset import Answered, Subset


def left_out_note(names: list[Hashable], is_adjusted: bool = False) -> list[str]:
    why = "constant, empty or fixed by the covariates" if is_adjusted else "constant or empty"
    return [f"Left out as {why}: {listed(names)}."] if names else []


@dataclass(frozen=True, kw_only=True)
class Source(ABC):
    """The numbers, and their history. Columns that do not vary are left out."""

    names: list[Hashable]
    variances: np.ndarray
    # Whether the caller vouched for the matrix, so that nothing has checked it.
    unchecked: bool = False
    wide: bool = False
    # What stands in a gap, if anything does: "mean" or "drawn".
    gaps_as: str | None = None
    repair: Repair | None = None
    method: str | None = None
    n_rows: int | None = None
    # Kish's number, where rows have weights. It is otherwise `n_rows`.
    effective_rows: float | None = None
    # How many of those tell as much as one would if they were independent.
    design_effect: float = 1.0
    kinds: list[str] | None = None
    flagged: FlaggedPairs | None = None
    modelled: tuple[Hashable, ...] = ()
    notes: tuple[str, ...] = ()
    roles: Roles | None = None
    outcome_importance: np.ndarray | None = None

    @property
    def varies(self) -> np.ndarray:
        return self.variances > 0

    @property
    def independent_rows(self) -> float | None:
        """Those that the slopes on the picks rest on. Each covariate has taken one."""
        if self.effective_rows is None:
            return None
        covariates = self.roles.covariates.shape[1] if self.roles else 0
        return max(self.effective_rows / self.design_effect - covariates, 2)

    @property
    def width(self) -> int:
        """The number of the data's columns. Outcomes follow them."""
        return self.roles.set_aside.size if self.roles else len(self.names)

    @abstractmethod
    def objective(self, request: Request, runner: Runner) -> Objective:
        """What a search minimises, for the request's criterion."""

    @abstractmethod
    def subset(self, picks: list[int], request: Request, threads: int) -> Subset | Answered:
        """Finished picks, ready for questions such as which columns could replace them."""

    def settled(self, model: Model, request: Request) -> Model:
        """The method's model, with whatever these rows settle about it."""
        return model

    def reported(self, request: Request) -> np.ndarray:
        """The importance of the data's columns, with 0 for the outcomes."""
        return request.importance * (np.arange(request.importance.size) < self.width)

    def left_out(self) -> list[Hashable]:
        in_use = ~self.roles.set_aside if self.roles else True
        return [self.names[j] for j in np.flatnonzero(~self.varies[: self.width] & in_use)]

    def summary(self) -> list[str]:
        notes = [
            *self.notes,
            *left_out_note(self.left_out(), bool(self.roles and self.roles.covariate_names)),
        ]
        if self.flagged is not None:
            notes += self.flagged.summary("counted as 0")
        return notes + ([str(self.repair)] if self.repair else [])


def history_of(columns: ColumnSet, method: str, levels: np.ndarray | None) -> dict[str, Any]:
    """The fields of a source that has each gap as its column's mean. `levels` is by column."""
    return {
        "names": columns.names,
        "gaps_as": None if columns.varying().complete else "mean",
        "method": method,
        "n_rows": columns.n_rows,
        "effective_rows": columns.weights.effective_rows,
        "kinds": column_kinds(columns, columns.positions, levels),
        "notes": columns.notes,
    }
