"""Selection by any correlation method: from its repaired matrix, or from scores in its place."""

from dataclasses import replace

import numpy as np

from ..._correlation.estimate import estimate, require_matrix
from ..._correlation.estimators import Estimator, Settings
from ..._correlation.streamed import estimate_in_passes, refuse_unstreamed
from ..._data.chunks.opening import needs_all_rows
from ..._data.columns import ColumnSet
from ..._linalg.repair import fast_dimension, is_semidefinite
from ..._options import Options
from ..._prediction.model import Model
from ..._runtime.parallel import Runner
from ..._runtime.passes import Passes
from ..._scoring.scores import Scores, wide_is_cheaper
from ..partial import partial_covariances
from ..request import Request
from ..sources.base import Source
from ..sources.matrix import from_correlation, picks_to_repair_for
from ..sources.scores import ScoreSource
from ..wide import approximated, is_wide, sampled_matrix
from .base import InPasses, SelectionMethod

_WAYS_ON = (
    "The default, method='predictive', needs no matrix. Or give wide=True, which approximates "
    "greedy search by any correlation but polychoric."
)


class ByCorrelation(SelectionMethod):
    is_pairwise = True

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.name = estimator.name
        self.basis = f"from {estimator.name} correlations of"
        self.description = f"The variables were represented by {estimator.description}."
        self.model = Model(estimator.scale)
        self.is_latent = estimator.is_latent
        self.allows_wide = estimator.allows_wide
        self.needs_kinds = estimator.needs_kinds

    @property
    def source_scale(self) -> str:
        return "standard"

    def source(
        self, columns: ColumnSet, settings: Settings, request: Request, wide: bool, runner: Runner
    ) -> Source:
        estimator = self.estimator
        is_gram = estimator.gives_gram(columns)
        if wide:
            read = columns if is_gram else columns.as_one_array()
            scores = Scores(read, self.model.scale, wide, settings.dtype, runner, is_gram, False)
            source = ScoreSource.of(scores, self.name)
            return source if is_gram else approximated(source, estimator, settings, runner)
        if columns.roles.covariate_names:
            result = partial_covariances(columns, estimator, settings, runner)
        else:
            if not is_gram and self._is_due_for_fast_repair(columns, settings, request, runner):
                settings = replace(settings, dtype=np.dtype(np.float32))
            result = estimate(columns, estimator, settings, runner)
        return from_correlation(result, request, runner, is_ours=True, is_gram=is_gram)

    def _is_due_for_fast_repair(
        self, columns: ColumnSet, settings: Settings, request: Request, runner: Runner
    ) -> bool:
        """That repair rounds to float32 first, so a matrix in float64 would be made for nothing.

        A matrix is indefinite if a part of it is. With gaps, the whole may change the part.
        """
        varying = columns.varying()
        size = len(columns.names)
        picks = picks_to_repair_for(request, size)
        if not fast_dimension(request.options["repair"], size, picks, columns.n_rows):
            return False
        if not varying.complete or varying.count <= columns.n_rows:
            return False
        part = sampled_matrix(self.estimator.readable(varying), self.estimator, settings, runner)[1]
        return not is_semidefinite(part.astype(np.float32))

    def refuse_in_chunks(self, options: Options) -> None:
        refuse_unstreamed(self.estimator)
        if options["outcomes"] is not None or options["covariates"] is not None:
            what = f"with outcomes or covariates, the {self.name} method"
            raise ValueError(needs_all_rows(what, "use the default method"))

    def source_in_passes(self, job: InPasses, runner: Runner) -> Passes[Source]:
        known = job.columns, job.is_by_row, job.found, self.estimator, job.settings
        result = yield from estimate_in_passes(*known, runner)
        is_gram = self.estimator.gives_gram(job.columns)
        return from_correlation(result, job.request, runner, is_ours=True, is_gram=is_gram)

    def takes_wide_route(self, columns: ColumnSet, settings: Settings, options: Options) -> bool:
        if options["missing"] == "impute":
            columns = replace(columns, has_gaps=columns.has_gaps & columns.is_constant)
        needs_repair = not self.estimator.gives_gram(columns)
        obstacles = []
        if needs_repair and options["repair"] != "auto":
            obstacles.append(f"repair={options['repair']!r}")
        if needs_repair and columns.roles.covariate_names:
            obstacles.append("covariates")
        if needs_repair and options["missing"] == "planned":
            obstacles.append("missing='planned'")
        # Unless asked for, scores stand in for the matrix only where they give it exactly.
        is_cheaper = wide_is_cheaper if columns.is_sparse else is_wide
        wide = self._wide_if(not needs_repair and is_cheaper(columns), options, obstacles)
        if not wide:
            require_matrix(columns, settings.dtype.itemsize + 4 * needs_repair, _WAYS_ON)
        return wide
