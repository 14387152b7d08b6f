"""Selection in which each pick explains the others through a spline, or through indicators."""

from ..._correlation.estimators import Settings
from ..._correlation.impute import impute
from ..._data.columns import ColumnSet
from ..._prediction.model import Model
from ..._runtime.parallel import Runner
from ..._scoring.blocks import build_blocks
from ..request import Request
from ..sources.base import Source, history_of
from ..sources.splines import SplineSource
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
        if request.options["missing"] == "planned":
            # A spline needs recorded values, where the model for gaps draws scores.
            columns = impute(columns.as_one_array(), request.options["seed"], runner)
        blocks = build_blocks(columns, runner)
        history = history_of(columns, self.name, None)
        return SplineSource(blocks=blocks, variances=blocks.diagonal(), **history)
