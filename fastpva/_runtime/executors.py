"""Runs tasks on the caller's executor, without sending the data that they share with each."""

import contextlib
import os
import queue
import socket
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from .stopping import stoppable

Arrivals = Generator[tuple[int, Any], None, None]

# Bounds the results that wait in memory, and still keeps hundreds of workers busy.
_IN_FLIGHT = 256
# How often a Dask job may lose every copy of its data before it gives up.
_ATTEMPTS = 4
_POLL_SECONDS = 0.1

# In a worker process: the data of its latest jobs.
_held: dict[str, Any] = {}
_MOST_HELD = 2


@dataclass(frozen=True)
class _Lacking:
    """A worker's reply when it does not hold the job's data."""

    worker: tuple[str, int]


def _run_with_held(function: Callable[..., Any], job: str, task: Any, *shared: Any) -> Any:
    if shared:
        _held[job] = shared
        for old in list(_held)[:-_MOST_HELD]:
            _held.pop(old, None)
    held = shared or _held.get(job)
    return function(*held, task) if held else _Lacking((socket.gethostname(), os.getpid()))


def _results(futures: list[Future[Any]]) -> Iterable[Any]:
    return (future.result() for future in futures)


def _take_all(ended: queue.SimpleQueue) -> list[Any]:
    """It waits only briefly for the first, so that Ctrl-C is noticed on every system."""
    taken = []
    with contextlib.suppress(queue.Empty):
        taken.append(ended.get(timeout=_POLL_SECONDS))
        while True:
            taken.append(ended.get_nowait())
    return taken


def _as_they_finish(
    submit: Callable[[int], Future[Any]],
    indices: Sequence[int],
    gather: Callable[[list[Any]], Iterable[Any]] = _results,
) -> Arrivals:
    waiting = deque(indices)
    running: dict[Future[Any], int] = {}
    ended: queue.SimpleQueue = queue.SimpleQueue()
    try:
        while waiting or running:
            while waiting and len(running) < _IN_FLIGHT:
                index = waiting.popleft()
                future = submit(index)
                running[future] = index
                future.add_done_callback(ended.put)
            if futures := _take_all(ended):
                for future, result in zip(futures, gather(futures), strict=True):
                    yield running.pop(future), result
    finally:
        for future in running:
            future.cancel()


def _on_threads(
    executor: Any, function: Callable[..., Any], shared: Any, tasks: Sequence[Any]
) -> Arrivals:
    with stoppable(function) as run:
        yield from _as_they_finish(
            lambda index: executor.submit(run, shared, tasks[index]), range(len(tasks))
        )


def _on_demand(
    executor: Any, function: Callable[..., Any], shared: Any, tasks: Sequence[Any]
) -> Arrivals:
    """For any executor. Tasks go out bare; each worker that lacks the data earns one delivery."""
    job = uuid.uuid4().hex
    left = list(range(len(tasks)))
    carrying = set[int]()

    def submit(index: int) -> Future[Any]:
        load = (shared,) if index in carrying else ()
        return executor.submit(_run_with_held, function, job, tasks[index], *load)

    while left:
        # The first round only finds out who the workers are, so it need not be long.
        batch, left = (left, []) if carrying else (left[:_IN_FLIGHT], left[_IN_FLIGHT:])
        lacking = set()
        refused = []
        for index, reply in _as_they_finish(submit, batch):
            if isinstance(reply, _Lacking):
                lacking.add(reply.worker)
                refused.append(index)
            else:
                yield index, reply
        carrying = set(refused[: len(lacking)])
        left = refused + left


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from taking the shared data apart, as it would a tuple or a list."""

    contents: Any


def _run_with_parcel(function: Callable[..., Any], parcel: _Parcel, task: Any) -> Any:
    return function(parcel.contents, task)


def _on_dask(
    client: Any, options: dict, function: Callable[..., Any], shared: Any, tasks: Sequence[Any]
) -> Arrivals:
    """Workers fetch scattered data from each other, and Dask reruns the tasks of a lost one.

    Tasks go through the client, because Dask's executor fails, or waits for ever, if a worker is
    lost while a result is being fetched.
    """
    options = options | {"pure": False}
    left = set(range(len(tasks)))
    for attempt in range(_ATTEMPTS):
        # Scattering needs a worker, and an adaptive cluster starts one only for a task. It keeps
        # that worker for as long as the task's result is held.
        first_task = client.submit(int, pure=False)
        first_task.result()
        # Not broadcast: Dask's memory manager would drop the copies that no task needs yet.
        parcel = client.scatter(_Parcel(shared), hash=False)

        def submit(index: int, parcel: Any = parcel) -> Future[Any]:
            return client.submit(_run_with_parcel, function, parcel, tasks[index], **options)

        try:
            for index, result in _as_they_finish(submit, sorted(left), client.gather):
                left.remove(index)
                yield index, result
            return
        except CancelledError:  # every worker that held the data is gone
            if attempt == _ATTEMPTS - 1:
                raise


def run_remotely(
    executor: Any, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]
) -> Arrivals:
    """Yield (index, function(shared, tasks[index])) in any order."""
    if isinstance(executor, ThreadPoolExecutor):
        return _on_threads(executor, function, shared, tasks)
    if hasattr(executor, "get_executor"):
        return _on_dask(executor, {}, function, shared, tasks)
    # Dask's executor has no public way back to its client, or to its options.
    if hasattr(client := getattr(executor, "_client", None), "scatter"):
        return _on_dask(client, executor._kwargs, function, shared, tasks)
    return _on_demand(executor, function, shared, tasks)
