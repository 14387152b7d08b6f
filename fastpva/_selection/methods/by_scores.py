"""What the methods share that select from the covariance of the columns' scores."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._correlation.estimators import Settings
from ..._data.columns import ColumnSet
from ..._gaps.draws import draw_gaps
from ..._options import Options
from ..._runtime.parallel import Runner
from ..._runtime.passes import Passes
from ..._scoring.scores import Scores
from ..request import Request
from ..shuffling import spelled_out
from ..sources.base import Source
from ..sources.scores import ScoreSource
from ..sources.summed import summed_source
from .base import InPasses, SelectionMethod

# A small table is drawn several times over, up to this many values, since that costs little.
_DRAWN_VALUES = 2**20
_MOST_DRAWS = 8


def _with_copies(columns: ColumnSet) -> ColumnSet:
    """A row for each draw. An observation's copies share its weight, so they add no evidence."""
    columns = spelled_out(columns)
    draws = min(_DRAWN_VALUES // (columns.n_rows * columns.count), _MOST_DRAWS)
    if draws < 2:
        return columns
    rows = np.arange(columns.n_rows).repeat(draws)
    return columns.with_rows(rows, np.full(rows.size, 1 / draws))


class ByScores(SelectionMethod):
    takes_bytes = True

    def source(
        self, columns: ColumnSet, settings: Settings, request: Request, wide: bool, runner: Runner
    ) -> Source:
        scale = self.model.scale
        rows = columns.n_rows
        is_drawn = request.options["missing"] == "planned" and not columns.varying().complete
        fill = None
        if is_drawn:
            columns = _with_copies(columns)
            seed = request.options["seed"]
            fill = partial(draw_gaps, weights=columns.weights, seed=seed, runner=runner)
        allows = self.allows_for_chance
        scores = Scores(columns, scale, wide, settings.dtype, runner, True, allows, fill)
        source = ScoreSource.of(scores, self.name, allows)
        return replace(source, gaps_as="drawn", n_rows=rows) if is_drawn else source

    def refuse_in_chunks(self, options: Options) -> None:
        pass

    def source_in_passes(self, job: InPasses, runner: Runner) -> Passes[Source]:
        known = self.name, self.model.scale, self.allows_for_chance
        return summed_source(job.columns, job.found, job.request, *known)
