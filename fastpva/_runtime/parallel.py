"""Runs tasks on threads and reports progress. Nothing else in the package knows about threads.

How a sum is cut into tasks never depends on the thread count, so neither does its result.
"""

import contextlib
import itertools
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from .cores import default_threads
from .executors import run_remotely
from .progress import Progress, reporter
from .stopping import checkpoint, stoppable

Task = TypeVar("Task")
Result = TypeVar("Result")
Span = tuple[int, int]

# Shorter jobs run on the caller's thread: starting others takes 0.2 ms, and waking them 0.04 ms.
_WORTH_STARTING = 1e-3
_WORTH_WAKING = 2e-4
# How often the waiting thread reports progress; Windows also needs it to notice Ctrl-C.
_POLL_SECONDS = 0.1
# The cost of tasks that are each a whole search, and so always worth a thread and a progress bar.
LONG = 1.0


def spans(size: int, step: int, start: int = 0) -> list[Span]:
    """Cut start..size into consecutive (start, stop) pieces."""
    step = max(step, 1)
    return [(first, min(first + step, size)) for first in range(start, size, step)]


def evenly(size: int, most: int) -> slice:
    """It takes at most this many of `size` things, evenly spaced from the first."""
    return slice(None, None, max(math.ceil(size / most), 1))


def upper_tiles(pieces: list[Span]) -> list[tuple[Span, Span]]:
    """Each piece with itself and with every later one, which covers a symmetric matrix."""
    return [(rows, columns) for k, rows in enumerate(pieces) for columns in pieces[k:]]


@contextlib.contextmanager
def _pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads for one block. A pool that outlived the user's call would hang in a forked child."""
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fastpva")
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False)
        raise
    pool.shutdown()


@dataclass(frozen=True)
class Runner:
    threads: int = 1
    progress: Progress = False
    executor: Any = None
    _kept: ThreadPoolExecutor | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Runner":
        """From options that have been checked."""
        threads = options.get("threads") or default_threads()
        return cls(threads, options.get("progress", False), options.get("executor"))

    @contextlib.contextmanager
    def keeping_threads(self) -> Iterator["Runner"]:
        """Yield a runner for many short jobs in a row, which starts their threads only once."""
        # The caller is one of the threads. A spare one would take turns with the others, and is
        # often woken on the caller's own core.
        with _pool(max(self.threads - 1, 1)) as pool:
            yield replace(self, _kept=pool)

    def distribute(
        self,
        function: Callable[[Any, Task], Any],
        shared: Any,
        tasks: Sequence[Task],
        seconds: float,
        stage: str | None,
        receive: Callable[[Task, Any], Any] = lambda task, result: result,
    ) -> list[Any]:
        """`map` for function(shared, task), which may run on the executor.

        `receive` turns each result into what is kept, in this process, as soon as it is ready.
        """
        if self.executor is None:
            return self.map(
                lambda task: receive(task, function(shared, task)), tasks, seconds, stage
            )
        results: list[Any] = [None] * len(tasks)
        with reporter(self.progress if stage else False, stage or "", len(tasks)) as report:
            arrivals = run_remotely(self.executor, function, shared, tasks)
            with contextlib.closing(arrivals):
                for done, (index, result) in enumerate(arrivals, 1):
                    results[index] = receive(tasks[index], result)
                    report(done)
        return results

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        seconds: float,
        stage: str | None = None,
    ) -> list[Result]:
        """Results in the order of `tasks`. `seconds` is a rough cost; a `stage` gets progress."""
        brief = seconds < (_WORTH_WAKING if self._kept else _WORTH_STARTING)
        with reporter(self.progress if stage else False, stage or "", len(tasks), brief) as report:
            if brief or (min(self.threads, len(tasks)) <= 1 and seconds < _POLL_SECONDS):
                results = []
                for task in tasks:
                    checkpoint()
                    results.append(function(task))
            else:
                results = self._on_threads(function, tasks, report, seconds < _POLL_SECONDS)
            report(len(tasks))
        return results

    def _on_threads(
        self,
        function: Callable[[Task], Any],
        tasks: Sequence[Task],
        report: Callable[[int], object],
        joins_in: bool,
    ) -> list[Any]:
        """The caller `joins_in` a job too short to watch, and so need not wait to be woken."""
        results: list[Any] = [None] * len(tasks)
        queue = itertools.count()
        done: list[int] = []

        def work() -> None:
            while (index := next(queue)) < len(tasks):
                checkpoint()
                results[index] = function(tasks[index])
                done.append(index)

        kept = self._kept if joins_in else None
        threads = contextlib.nullcontext(kept) if kept else _pool(self.threads)
        with threads as pool, stoppable(work) as worker:
            running = {pool.submit(worker) for _ in range(min(self.threads, len(tasks)) - joins_in)}
            if joins_in:
                work()
                for future in running:
                    # A thread that has yet to start would find nothing left to do.
                    if not future.cancel():
                        future.result()
                return results
            while running:
                finished, running = wait(running, _POLL_SECONDS, "FIRST_EXCEPTION")
                for future in finished:
                    future.result()
                if running:
                    report(len(done))
        return results


def interruptibly(function: Callable[[], Result], seconds: float) -> Result:
    """Run one long library call aside, so that Ctrl-C need not wait for it to return."""
    checkpoint()
    if seconds < _POLL_SECONDS:
        return function()
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="fastpva", daemon=True).start()
    while not outcome.done():
        wait([outcome], _POLL_SECONDS)
        checkpoint()
    return outcome.result()
