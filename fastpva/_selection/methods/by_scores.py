"""What the methods share that select from the covariance of the columns' scores."""

from ..._correlation.estimators import Settings
from ..._data.columns import ColumnSet
from ..._runtime.parallel import Runner
from ..._scoring.scores import Scores
from ..request import Request
from ..sources.base import Source
from ..sources.scores import ScoreSource
from .base import SelectionMethod


class ByScores(SelectionMethod):
    def source(
        self, columns: ColumnSet, settings: Settings, request: Request, wide: bool, runner: Runner
    ) -> Source:
        scale = self.model.scale
        scores = Scores(columns, scale, wide, settings.dtype, runner, True, self.allows_for_chance)
        return ScoreSource.of(scores, self.name, self.allows_for_chance)
