"""A selection from rows that come in chunks."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np

from .._data.chunks.opening import needs_all_rows
from .._data.columns import ColumnSet
from .._data.parts import Part, stacked
from .._data.streams.stream import RowsInUse, Stream, opened, rows_of, sample_pass, sampled_columns
from .._errors import OptionValueError
from .._lazy import lazy
from .._options import Options
from .._prediction.fitting import Shared
from .._prediction.others import Others
from .._prediction.predictor import Predictor
from .._runtime.parallel import Runner
from .._runtime.passes import Pass, Passes, once, seen_through, together
from .._scoring.described import FIRST_PASS, Described
from .._scoring.neighbours import design_effect, middle_rows
from .job import Job
from .methods import SELECTION_METHODS
from .methods.base import InPasses
from .sources.base import Source
from .training import FitWithoutRows, FitWithRows


def opened_for_selection(data: Any, options: Options, runner: Runner) -> tuple[Any, Options]:
    def refuse() -> None:
        if options["wide"]:
            raise OptionValueError("wide", needs_all_rows("").lstrip())
        SELECTION_METHODS[options["method"]].refuse_in_chunks(options)

    return opened(data, options, refuse, runner)


def _within(rows: slice, part: Part, runner: Runner) -> list[Part]:
    own = np.flatnonzero((rows.start <= part.rows) & (part.rows < rows.stop))
    return [part.with_rows(own)] if own.size else []


def _ask_of_rows(job: Job, is_by_row: bool, question: Callable[..., Any], parts: list[Part]) -> Any:
    return question(job, sampled_columns(job.columns, is_by_row, stacked(parts)))


def _design_effect(job: Job, middle: ColumnSet) -> float:
    return design_effect(middle, job.request.options["blocks"], job.columns.groups)


@dataclass(frozen=True)
class StreamedJob:
    """A job on the outline of a stream, and which of the stream's rows it is for."""

    job: Job
    stream: Stream
    is_by_row: bool
    rows: RowsInUse
    # As they were given, since holding rows out needs an outline with every row.
    options: Options

    @classmethod
    def of(
        cls, stream: Stream, q: int | None, options: Options, by_row: bool, runner: Runner
    ) -> "StreamedJob":
        table, is_by_row = stream.outline(options, by_row, runner)
        job = Job.of(table, q, options)
        return cls(job, stream, is_by_row, rows_of(job.columns, is_by_row), options)

    def _source(self, runner: Runner) -> Passes[tuple[Job, Described, Source]]:
        passes = [FIRST_PASS]
        if self.job.request.counts_freedom:
            passes.append(self.on_middle_rows(_design_effect))
        found, *effect = yield from together([*map(once, passes)])
        job = replace(self.job, columns=found.columns_from(self.job.columns))
        job.require_variation()
        known = InPasses(job.columns, self.is_by_row, found, job.settings, job.request)
        source = yield from job.method.source_in_passes(known, runner)
        return job, found, replace(job.with_roles(source), design_effect=max([1.0, *effect]))

    def source(self, runner: Runner) -> Passes[tuple[Job, Described, Source]]:
        """With the job as it is once the constant columns are known, and what told that."""
        return seen_through(self.rows, self._source(runner))

    @property
    def _n_rows(self) -> int:
        places = self.rows.places
        return self.stream.chunks.n_rows if places is None else places.size

    def on_middle_rows(self, question: Callable[[Job, ColumnSet], Any]) -> Pass:
        """It asks about some neighbouring rows, where those are."""
        finish = partial(_ask_of_rows, self.job, self.is_by_row, question)
        return Pass("neighbours", partial(_within, middle_rows(self._n_rows)), finish=finish)

    def on_sample(self, finish: Callable[[Part], Any], runner: Runner) -> Any:
        """What `finish` makes of evenly spaced rows, where those are."""
        wanted = sample_pass(self._n_rows, self.job.columns.width, finish)
        return self.stream.run(seen_through(self.rows, once(wanted)), runner)

    def fingerprint(self) -> str:
        """Of the table's shape and names, since its values would take a pass."""
        chunks = self.stream.chunks
        digest = hashlib.sha256(repr((chunks.n_rows, list(chunks.names))).encode())
        return f"{digest.hexdigest()[:8]} {self.job.candidates_code()}"


def _ask(fit: FitWithRows, is_by_row: bool, question: Callable[..., Any], sample: Part) -> Any:
    columns = sampled_columns(fit.job.columns, is_by_row, sample)
    return question(replace(fit, job=replace(fit.job, columns=columns)))


@dataclass(frozen=True)
class FitFromStream(FitWithRows):
    """The predictor is fitted to a sample of the rows, when it is first needed."""

    streamed: StreamedJob
    executor: Any

    def _on_sample(self, question: Callable[[FitWithRows], Any]) -> Any:
        fit = FitWithRows(self.job, self.model, self.found, self.threads)
        finish = partial(_ask, fit, self.streamed.is_by_row, question)
        return self.streamed.on_sample(finish, Runner(self.threads, False, self.executor))

    @lazy
    def _models(self) -> tuple[Predictor, Shared]:
        return self._on_sample(attrgetter("predictor", "shared"))

    @property
    def predictor(self) -> Predictor:
        return self._models[0]

    @property
    def shared(self) -> Shared:
        return self._models[1]

    @lazy
    def others(self) -> Others:  # type: ignore[override]
        return self._on_sample(attrgetter("others"))

    def restored(self, with_others: bool) -> FitWithoutRows:
        others = self._on_sample(methodcaller("restored", True)).others if with_others else None
        return FitWithoutRows(self.shared.predictor, None, self.shuffling, self.fingerprint, others)

    @property
    def fingerprint(self) -> str:
        return self.streamed.fingerprint()

    @property
    def noise_share(self) -> None:  # type: ignore[override]
        """A column cannot be shuffled a chunk at a time."""
        return None

    @property
    def shuffling(self) -> str:
        return "shuffled"
