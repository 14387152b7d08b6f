"""Selection in which each pick explains the others through a spline, or through indicators."""

from ..._correlation.estimators import Settings
from ..._data.columns import ColumnSet
from ..._prediction.model import Model
from ..._runtime.parallel import Runner
from ..._scoring.blocks import build_blocks
from ..request import Request
from ..source import Source, from_columns
from .base import SelectionMethod


class BySplines(SelectionMethod):
    name = "additive"
    basis = "from additive fits to"
    description = (
        "The normal scores of the variables were explained by a sum of splines of the selected "
        "variables. Any nominal variable entered as indicators."
    )
    greedy_description = ", with each gain discounted for what chance alone would give"
    model = Model("normal ranks", curved=True)
    takes_nominal = True
    has_covariance = False
    allows_wide = False

    def source(
        self, columns: ColumnSet, settings: Settings, request: Request, wide: bool, runner: Runner
    ) -> Source:
        return from_columns(build_blocks(columns, runner), columns, self.name, None, wide)

    def extra_seconds(self, columns: ColumnSet, picks: int) -> float:
        rows = columns.n_rows
        return columns.count * (5e-4 + 2e-7 * rows + 1e-8 * picks * min(rows, columns.count))
