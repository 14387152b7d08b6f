"""What a `Selection` works out on request from the rows that it was made from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from .._correlation.estimators import METHODS
from .._data.columns import ColumnSet
from .._data.sparse import shuffled_columns
from .._data.weights import Weights
from .._errors import listed
from .._options import Options
from .._prediction.model import Model
from .._prediction.predictor import Predictor
from .._prediction.shares import outcome_shares
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .job import Job
from .outcomes import outcome_importance
from .picks import Picks
from .subset import AdditiveSubset, Subset, subset_of

# Shuffles are averaged until they hold about this many values, by when their mean is steady.
_SHUFFLED_VALUES, _MOST_SHUFFLES = 10**6, 10
# Counts are spelled out up to this many rows. Beyond it, chance adds under 0.0001 per pick.
_MOST_SPELLED_OUT = 100_000
# Printing waits about this long for the noise share, by a rough estimate of the cost.
_PRINTING_SECONDS = 0.5


def _rows_when_spelled_out(columns: ColumnSet) -> float:
    return min(columns.weights.counts.sum(), _MOST_SPELLED_OUT)


def _spelled_out(columns: ColumnSet) -> ColumnSet:
    """Each row as often as it is counted, because the copies are shuffled apart."""
    weights = columns.weights
    if not weights.has_counts:
        return columns
    copies = np.ceil(weights.counts * min(_MOST_SPELLED_OUT / weights.counts.sum(), 1))
    rows = np.repeat(np.arange(columns.n_rows), copies.astype(int))
    require_memory(3 * rows.size * columns.nbytes / columns.n_rows, "shuffling the counted rows")
    sampling = (weights.values / copies)[rows]
    return replace(columns.with_rows(rows), weights=Weights.of(sampling, np.ones(rows.size)))


@dataclass(frozen=True)
class Restored:
    """What a saved file keeps of a `Training`."""

    predictor: Predictor
    noise_share: float | None

    def noise_share_if_quick(self) -> float | None:
        return self.noise_share


@dataclass(frozen=True)
class Training:
    job: Job
    model: Model
    found: Picks
    threads: int

    @property
    def picks(self) -> list[int]:
        return self.found.path.picks

    @cached_property
    def predictor(self) -> Predictor:
        columns, runner = self.job.columns, Runner(self.threads)
        importances = self.job.request.importance, outcome_importance(columns, self.model.scale)
        return Predictor.fit(columns, self.picks, self.model, importances, self._repick, runner)

    def _repick(self, rows: np.ndarray) -> list[int]:
        """As many picks from some of the rows. A slower search would cost more than it told."""
        request, columns = self.job.request, self.job.columns.with_rows(rows)
        if not self.found.request.importance[columns.width :].any():
            return self.picks
        options = cast(Options, {**request.options, "search": "greedy"})
        request = replace(request, q=len(self.picks), target=None, options=options)
        try:
            return replace(self.job, request=request).picks_on(columns, Runner(self.threads)).picks
        except ValueError:  # these rows are too few, or too alike, to pick from
            return self.picks

    def subset(self) -> Subset | AdditiveSubset:
        return subset_of(self.job.source(Runner(self.threads)), self.found, self.threads)

    def thin_picks_note(self) -> list[str]:
        """A correlation is of the rows that a pair shares, however few those are."""
        columns, options = self.job.columns, self.job.request.options
        if self.job.method not in METHODS or options["missing"] != "pairwise":
            return []
        gappy = np.array([j for j in self.picks if columns.has_gaps[j]], int)
        lacking = gappy[np.isnan(columns.values_of(gappy)) @ columns.weights.shares > 0.5]
        note = (
            f"Most rows lack {listed([columns.names[j] for j in lacking])}, which this method "
            "credits as if all had answered. The default method does not."
        )
        return [note] if lacking.size else []

    def outcome_shares(self) -> np.ndarray:
        importance = outcome_importance(self.job.columns, self.model.scale)
        return outcome_shares(self.job.columns, self.picks, self.model, importance)

    @property
    def _shuffles(self) -> int:
        values = _rows_when_spelled_out(self.job.columns) * self.job.columns.count
        most = _MOST_SHUFFLES if self.job.request.options["search"] == "greedy" else 1
        return int(np.clip(_SHUFFLED_VALUES // values, 1, most))

    @cached_property
    def noise_share(self) -> float:
        # A target would only take more picks to reach, so the size is held instead.
        job = replace(self.job, request=replace(self.job.request, q=len(self.picks), target=None))
        columns, rng = _spelled_out(job.columns), np.random.default_rng(job.request.options["seed"])
        shuffles = (
            columns.with_values(shuffled_columns(columns.source, rng))
            for _ in range(self._shuffles)
        )
        return float(
            np.mean([job.picks_on(each, Runner(self.threads)).explained[-1] for each in shuffles])
        )

    def noise_share_if_quick(self) -> float | None:
        columns = self.job.columns
        growth = max(_rows_when_spelled_out(columns) / columns.n_rows, 1)
        is_quick = self._shuffles * self.job.seconds * growth < _PRINTING_SECONDS
        return self.noise_share if is_quick or "noise_share" in vars(self) else None
