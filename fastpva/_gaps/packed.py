"""Small symmetric matrices, one to a line, and their sums over the cells that have a value."""

import functools
from collections.abc import Callable

import numpy as np

from .._kernels.compiling import rooms
from .._kernels.compiling.lanes import WIDE
from .._kernels.gaps import sums, systems
from .._runtime.parallel import Runner, Span, spans

# Items in a task. Their sums stay in the second-level cache, beside the lines that they add up.
_ITEMS = 128
_FEWEST_ITEMS = 32
_SECONDS_PER_ENTRY = 1e-10


@functools.cache
def places(size: int) -> np.ndarray:
    """[a, b]: where that entry stands in a line."""
    longer = np.maximum.outer(np.arange(size), np.arange(size))
    return longer * (longer + 1) // 2 + np.minimum.outer(np.arange(size), np.arange(size))


def empty_lines(count: int, size: int) -> np.ndarray:
    length = WIDE * (int(places(size).max()) // WIDE + 1)
    return rooms.empty((count, length))


def squares(vectors: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """factors[i] * vectors[i] vectors[i]'"""
    lines = empty_lines(*vectors.shape)
    lines[:] = 0
    systems.add_squares(np.ascontiguousarray(vectors), factors, lines)
    return lines


def quadratic_forms(vectors: np.ndarray) -> np.ndarray:
    """Lines whose inner product with a packed matrix A is vectors[i]' A vectors[i]."""
    lines = 2 * squares(vectors, np.ones(len(vectors)))
    lines[:, places(vectors.shape[1]).diagonal()] /= 2
    return lines


def solve(lines: np.ndarray, ridges: np.ndarray, vectors: np.ndarray, first: int = 0) -> np.ndarray:
    """As the kernel of that name, with `ridges` for each line or for all. Gives log det."""
    log_determinants = np.empty(len(lines))
    ridges = np.array(np.broadcast_to(ridges, vectors.shape), order="C")
    systems.solve(lines, ridges, first, vectors, log_determinants)
    return log_determinants


class Observed:
    """For each item, which of the others it has."""

    def __init__(self, is_gap: np.ndarray, runner: Runner) -> None:
        """`is_gap` is [item, other]."""
        count, others = is_gap.shape
        is_gap = np.ascontiguousarray(is_gap)
        gaps = is_gap.view(np.uint8).sum(axis=1, dtype=np.uint32).astype(np.int64)
        starts = np.concatenate([[0], np.minimum(gaps, others - gaps).cumsum()])
        self.lists = sums.Lists(starts, np.empty(starts[-1], np.uint32), 2 * gaps < others)
        self._tasks = spans(count, int(np.clip(count // 4, _FEWEST_ITEMS, _ITEMS)))

        def fill(span: Span) -> None:
            sums.fill_lists(is_gap[slice(*span)], span[0], self.lists)

        runner.map(fill, self._tasks, 10 * _SECONDS_PER_ENTRY * is_gap.size)

    def map_sums(
        self,
        table: np.ndarray,
        whole: np.ndarray,
        use: Callable[[slice, np.ndarray], None],
        runner: Runner,
        out: np.ndarray | None = None,
    ) -> None:
        """Call use(items, sums), with the sums of `table` over the others that those items have.

        `whole` is the sum of all its lines. The sums are made in `out`, if that is given.
        """
        length = table.shape[1]

        def work(span: Span) -> None:
            items = slice(*span)
            count = span[1] - span[0]
            found = rooms.empty((count, length)) if out is None else out[items]
            sums.sum_observed(self.lists, span[0], table, whole, found)
            use(items, found)

        entries = length * (self.lists.others.size + WIDE * self.lists.lists_gaps.size)
        runner.map(work, self._tasks, _SECONDS_PER_ENTRY * entries)
