"""The result of `select` and `select_matrix`."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .._correlation.repair import Repair
from .._correlation.result import FlaggedPairs
from .._errors import counted
from .._text import text_table


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The chosen variables.

    Attributes:
        indices: Their positions among the caller's columns, in pick order.
        names: Their names.
        explained: The share of the total variance explained after each pick.
        residual_variance: What is left of each column's variance; 0 for one that was left out.
        columns: The names of all columns.
        stopped: Why there are no more picks: "q", "target", "all" (no candidate is left) or
            "rank" (the picks determine every remaining candidate).
        left_out: Constant or empty columns, which count neither as candidates nor in the total.
        repair: How an indefinite matrix was changed, or None.
        method: The correlation used, or None for a matrix. So too for the next three.
        n_rows: The number of rows used.
        kinds: For each column "ordinal", "continuous" or "constant".
        flagged: The pairs that were undefined (and counted as 0) or on the boundary.
        notes: Everything that was changed or left out, a sentence each.
    """

    indices: np.ndarray
    names: list[Hashable]
    explained: np.ndarray
    residual_variance: np.ndarray
    columns: list[Hashable]
    stopped: str
    left_out: list[Hashable]
    repair: Repair | None
    method: str | None
    n_rows: int | None
    kinds: list[str] | None
    flagged: FlaggedPairs | None
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        title = f"{len(self.names)} of {counted(len(self.columns), 'variable')}"
        if self.method and self.n_rows:
            title += f", from {self.method} correlations of {counted(self.n_rows, 'row')}"
        gains = np.diff(self.explained, prepend=0)
        rows = [
            [k + 1, name, f"{gains[k]:.1%}", f"{self.explained[k]:.1%}"]
            for k, name in enumerate(self.names)
        ]
        table = text_table(["pick", "variable", "adds", "explained"], rows, "><>>")
        return "\n".join([title, table, *self.notes])
