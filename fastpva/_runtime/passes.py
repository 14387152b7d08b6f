"""Work that sees the rows a part at a time, and keeps only summaries of them.

Such a job is a generator. It yields a `Pass`, is sent the summary of all the parts, and in the end
returns its result. It never knows where the parts are, and several jobs can share each reading.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from .parallel import Runner

Result = TypeVar("Result")


def added(first: Any, second: Any) -> Any:
    """A new array, since a scheduler may need a summary again."""
    return first + second


@dataclass(frozen=True)
class Pass:
    """Its functions can be pickled. A part with nothing to tell has the summary None."""

    stage: str
    summarise: Callable[[Any, Runner], Any]
    merge: Callable[[Any, Any], Any] = added
    # It is run on the whole summary where that was made, and only its result is sent on.
    finish: Callable[[Any], Any] | None = None

    def finished(self, summary: Any) -> Any:
        return self.finish(summary) if self.finish and summary is not None else summary

    def merged(self, first: Any, second: Any) -> Any:
        if first is None or second is None:
            return second if first is None else first
        return self.merge(first, second)


Passes = Generator[Pass, Any, Result]


def completed(job: Passes[Result], run: Callable[[Pass], Any]) -> Result:
    summary = None
    while True:
        try:
            wanted = job.send(summary)
        except StopIteration as end:
            return end.value
        summary = run(wanted)


def _through(view: Callable[[Any], Any], wanted: Pass, part: Any, runner: Runner) -> Any:
    seen = view(part)
    return None if seen is None else wanted.summarise(seen, runner)


def seen_through(view: Callable[[Any], Any], job: Passes[Result]) -> Passes[Result]:
    """The same job on what `view` makes of each part, such as a fold's rows. That may be None."""
    summary = None
    while True:
        try:
            wanted = job.send(summary)
        except StopIteration as end:
            return end.value
        summary = yield replace(wanted, summarise=partial(_through, view, wanted))


def _summarise_all(passes: list[Pass], part: Any, runner: Runner) -> list[Any]:
    return [each.summarise(part, runner) for each in passes]


def _merge_all(passes: list[Pass], first: list[Any], second: list[Any]) -> list[Any]:
    return [each.merged(a, b) for each, a, b in zip(passes, first, second, strict=True)]


def _finish_all(passes: list[Pass], summaries: list[Any]) -> list[Any]:
    return [each.finished(summary) for each, summary in zip(passes, summaries, strict=True)]


def together(jobs: Sequence[Passes[Any]]) -> Passes[list[Any]]:
    """Their results, from as many passes as the longest takes."""
    results: list[Any] = [None] * len(jobs)
    summaries: dict[int, Any] = dict.fromkeys(range(len(jobs)))
    while True:
        wanted = {}
        for k in list(summaries):
            try:
                wanted[k] = jobs[k].send(summaries.pop(k))
            except StopIteration as end:
                results[k] = end.value
        if not wanted:
            return results
        passes = list(wanted.values())
        steps = (partial(step, passes) for step in (_summarise_all, _merge_all, _finish_all))
        joint = Pass(passes[0].stage, *steps)
        summaries = dict(zip(wanted, (yield joint), strict=True))


def once(wanted: Pass) -> Passes[Any]:
    return (yield wanted)
