"""The result of `select` and `select_matrix`."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from .._correlation.repair import Repair
from .._correlation.result import FlaggedPairs
from .._errors import check_count, counted
from .._tabular import Tabular, View
from .additive import AdditiveSubset
from .details import Coverage, Substitutes
from .subset import Subset

# A pick is among a variable's main ones if it contributes this share of what the first does.
_MAIN_SHARE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """The chosen variables.

    Attributes:
        indices: Their positions among the caller's columns, in pick order.
        names: Their names.
        explained: The share of the total variance explained after each pick, in sample.
        residual_variance: What is left of each column's variance; 0 for one that was left out.
        columns: The names of all columns.
        noise_share: About what as many greedy picks would explain in normal noise of this shape,
            or None for a matrix.
        stopped: Why there are no more picks: "q", "target", "all" (no candidate is left),
            "constraints" (none is allowed), or "rank" (the picks determine all that are).
        route: "matrix", or "wide" if the picks came from scores without a p by p matrix.
        search: The search that was run.
        criterion: What it minimised. `explained` is the share of the trace whatever this is.
        proved_optimal: Whether an exact search ran to its end.
        left_out: Constant or empty columns, which count neither as candidates nor in the total.
        repair: How an indefinite matrix was changed, or None.
        method: The correlation used, or None for a matrix. So too for the next three.
        n_rows: The number of rows used.
        kinds: For each column "ordinal", "continuous", "nominal" or "constant".
        flagged: The pairs that were undefined (and counted as 0) or on the boundary. It is None
            on the wide route, which does not visit them.
        notes: Everything that was changed or left out, a sentence each.
    """

    indices: np.ndarray
    names: list[Hashable]
    explained: np.ndarray
    residual_variance: np.ndarray
    columns: list[Hashable]
    noise_share: float | None
    stopped: str
    route: str
    search: str
    criterion: str
    proved_optimal: bool
    left_out: list[Hashable]
    repair: Repair | None
    method: str | None
    n_rows: int | None
    kinds: list[str] | None
    flagged: FlaggedPairs | None
    notes: tuple[str, ...]
    _subset: Subset | AdditiveSubset = field(repr=False)

    def pca_bound(self) -> np.ndarray:
        """For each size, the share of as many principal components, which no subset can exceed."""
        return np.maximum(self._subset.principal_shares(), self.explained)

    def coefficients(self) -> np.ndarray:
        """[pick, column]: each column's regression on the picks, on the scale of the matrix."""
        return self._subset.coefficients()

    def substitutes(self, count: int = 3) -> Substitutes:
        """For each pick, the `count` best variables that the constraints allow in its place."""
        losses = self._subset.exchange_losses()
        best = np.argsort(losses, axis=1, kind="stable")[:, : check_count("count", count)]
        pick, place = np.nonzero(np.isfinite(np.take_along_axis(losses, best, axis=1)))
        indices = best[pick, place]
        names = [self.columns[j] for j in indices]
        return Substitutes([self.names[k] for k in pick], names, indices, losses[pick, indices])

    def coverage(self) -> Coverage:
        """How well each dropped variable is explained, and by which picks."""
        variances = self._subset.variances
        dropped = np.setdiff1d(np.flatnonzero(variances), self.indices)
        contribution = self._subset.contributions()[:, dropped] / variances[dropped]
        leading = np.argsort(-contribution, axis=0, kind="stable")[:3].T
        return Coverage(
            names=[self.columns[j] for j in dropped],
            indices=dropped,
            explained=1 - self.residual_variance[dropped] / variances[dropped],
            picks=self.names,
            contribution=contribution,
            mainly_by=[
                [self.names[k] for k in order if parts[k] > _MAIN_SHARE * parts[order[0]]]
                for order, parts in zip(leading, contribution.T, strict=True)
            ],
        )

    def _view(self) -> View:
        title = f"{len(self.names)} of {counted(len(self.columns), 'variable')}"
        if self.method and self.n_rows:
            basis = "fits to" if self.method == "additive" else "correlations of"
            title += f", from {self.method} {basis} {counted(self.n_rows, 'row')}"
        if (self.search, self.criterion) != ("greedy", "trace"):
            title += f"; {self.search} search on the {self.criterion} criterion"
        columns = {
            "pick": range(1, len(self.names) + 1),
            "variable": self.names,
            "adds": np.diff(self.explained, prepend=0),
            "in_sample": self.explained,
        }
        summary = f"The picks explain {self.explained[-1]:.1%} in sample"
        if self.noise_share is not None:
            summary += f"; pure noise of this shape would score about {self.noise_share:.1%}"
        return View(
            title + (", proved optimal" if self.proved_optimal else ""),
            columns,
            {"pick": "d", "adds": ".1%", "in_sample": ".1%"},
            [f"{summary}.", *self.notes],
        )
