"""A selection from rows that come in chunks."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, methodcaller
from typing import Any

from .._data.chunks.opening import needs_all_rows
from .._data.parts import Part
from .._data.streams.stream import RowsInUse, Stream, opened, rows_of, sample_pass, sampled_columns
from .._errors import OptionValueError
from .._lazy import lazy
from .._options import Options
from .._prediction.fitting import Shared
from .._prediction.others import Others
from .._prediction.predictor import Predictor
from .._runtime.parallel import Runner
from .._runtime.passes import Passes, once, seen_through
from .._scoring.described import FIRST_PASS, Described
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
        found = yield FIRST_PASS
        job = replace(self.job, columns=found.columns_from(self.job.columns))
        job.require_variation()
        known = InPasses(job.columns, self.is_by_row, found, job.settings, job.request)
        source = yield from job.method.source_in_passes(known, runner)
        return job, found, job.with_roles(source)

    def source(self, runner: Runner) -> Passes[tuple[Job, Described, Source]]:
        """With the job as it is once the constant columns are known, and what told that."""
        return seen_through(self.rows, self._source(runner))

    def on_sample(self, finish: Callable[[Part], Any], runner: Runner) -> Any:
        """What `finish` makes of evenly spaced rows, where those are."""
        rows = self.job.columns.n_rows if self.is_by_row else self.stream.chunks.n_rows
        wanted = sample_pass(rows, self.job.columns.width, finish)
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
