"""A table that comes in chunks, with what the options say about its rows and columns.

Its *outline* is a table of the same names, in which only the columns that have a role hold their
values. The options are checked against that as against any table. It has a row for each of the
table's only if something is given by row.
"""

import bisect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..._errors import OptionValueError
from ..._kernels.correlation.boundary import MIN_ROWS
from ..._runtime.memory import require_memory
from ..._runtime.parallel import Runner
from ..._runtime.passes import Pass, Passes, completed
from ..annotations import with_annotations
from ..chunks.base import Chunks
from ..chunks.opening import as_chunks, needs_all_rows
from ..columns import ColumnSet
from ..containers import read_vector
from ..names import find_columns
from ..parts import Part, stacked
from ..roles import names_columns
from ..sparse import is_sparse
from ..table import Table
from ..weights import Weights
from .reading import PartReader, run_on_parts

Result = TypeVar("Result")

_BY_ROW = ("weights", "counts", "groups")
_ROLES = ("outcomes", "covariates", "by")
# A sample holds about this many values, and never fewer rows than the second.
_SAMPLED_VALUES = 2**24
_FEWEST_SAMPLED = 10_000
# The fractions of its multiples fall in no cycle.
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
# Six matrices: the two sums, a chunk's own, and the two together.
BYTES_PER_PAIR = 6 * 8


@dataclass(frozen=True)
class RowsInUse:
    """Called on a part, it gives those of its rows that are in use, numbered among all such."""

    # Their places in the table, in order. None is for every row.
    places: np.ndarray | None = None
    weights: Weights | None = None

    @classmethod
    def of(cls, places: np.ndarray, weights: Weights) -> "RowsInUse":
        is_plain = weights.are_ones and not weights.has_counts
        small = places.astype(np.min_scalar_type(places.max(initial=0)))
        return cls(small, None if is_plain else weights)

    def __call__(self, part: Part) -> Part | None:
        if self.places is None:
            return part
        first = int(part.rows[0])
        start, stop = (bisect.bisect_left(self.places, first + k) for k in (0, part.rows.size))
        if start == stop:
            return None
        if stop - start < part.rows.size:
            part = part.with_rows(self.places[start:stop].astype(int) - first)
        part = replace(part, rows=np.arange(start, stop))
        if self.weights is None:
            return part
        own = slice(start, stop)
        return replace(part, weights=self.weights.values[own], counts=self.weights.counts[own])


def rows_of(outline: ColumnSet, is_by_row: bool) -> RowsInUse:
    return (
        RowsInUse.of(np.flatnonzero(outline.kept_rows), outline.weights)
        if is_by_row
        else RowsInUse()
    )


def _spaced(count: int, n_rows: int, part: Part, runner: Runner) -> list[Part]:
    """One row from each of `count` equal stretches of the table.

    At a fixed place in the stretch, rows that take turns, such as two eyes, would be of one kind.
    """
    stretches = part.rows * count // n_rows
    starts = -(-stretches * n_rows // count)
    stops = -(-(stretches + 1) * n_rows // count)
    places = (stretches * _GOLDEN_RATIO % 1 * (stops - starts)).astype(int)
    rows = np.flatnonzero(part.rows == starts + places)
    return [part.with_rows(rows)] if rows.size else []


def _finished(finish: Any, parts: list[Part]) -> Any:
    return finish(stacked(parts))


def sample_pass(n_rows: int, width: int, finish: Any) -> Pass:
    """It gathers evenly spaced rows as one part, and gives only what `finish` makes of that."""
    count = min(max(_SAMPLED_VALUES // width, _FEWEST_SAMPLED), n_rows)
    return Pass("sample", partial(_spaced, count, n_rows), finish=partial(_finished, finish))


def sampled_columns(outline: ColumnSet, is_by_row: bool, sample: Part) -> ColumnSet:
    """The sample's rows of the outline, with their values."""
    rows = outline.with_rows(sample.rows if is_by_row else np.zeros(sample.rows.size, int))
    weights = Weights.of(sample.weights / sample.counts, sample.counts)
    kept = np.ones(sample.rows.size, bool)
    rows = replace(rows, weights=weights, gap=sample.gap, kept_rows=kept, is_copy=True)
    return rows.with_values(sample.values)


def _gappy_rows(part: Part, runner: Runner) -> list[np.ndarray]:
    if is_sparse(part.values):
        return [part.rows[np.unique(part.values.indices[np.isnan(part.values.data)])]]
    return [part.rows[np.isnan(part.written()).any(axis=0)]]


def _columns_in(role: str, given: Any, table: Table) -> list[int]:
    """Those that it names, or that have the names of its own values and so may be the same."""
    if isinstance(given, str) if role == "by" else names_columns(given, table):
        return find_columns(given, table.names, role)
    own = getattr(given, "columns", [getattr(given, "name", None)])
    return [table.names.index(name) for name in own if name in table.names]


def _whole(part: Part, runner: Runner) -> list[Part]:
    return [part]


def with_columns_by_row(chunks: Chunks, options: Mapping[str, Any]) -> tuple[Chunks, Any]:
    """With the values of the columns that weights, counts and groups name, and without those."""
    found = with_annotations(options, chunks._annotated)
    named = {name: found[name] for name in _BY_ROW if isinstance(found.get(name), str)}
    places = {name: find_columns(key, chunks.names, name)[0] for name, key in named.items()}
    found |= {name: chunks._column(j) for name, j in places.items()}
    kept = [j for j in range(len(chunks.names)) if j not in places.values()]
    return chunks._only(kept) if places else chunks, found | {"layer": None}


def opened(data: Any, options: Any, refuse: Callable[[], None], runner: Runner) -> tuple[Any, Any]:
    """A `Stream` or else data in memory, and the options. `refuse` raises before any row is read.

    Rows that take less room than the sums of their products would are brought into memory.
    """
    if (chunks := as_chunks(data, options["layer"])) is None:
        return data, options
    is_small = chunks._bytes_if_held() <= 16 * len(chunks.names) ** 2
    if not is_small:
        if options["missing"] in ("impute", "planned"):
            problem = f"is {options['missing']!r}, and {needs_all_rows('that')}"
            raise OptionValueError("missing", problem)
        refuse()
        advice = "Use fewer columns, as in fastpva.scan(data, columns=...)."
        job = f"summing the products of {len(chunks.names):,} columns"
        require_memory(BYTES_PER_PAIR * len(chunks.names) ** 2, job, advice)
    chunks, options = with_columns_by_row(chunks, options)
    stream = Stream.of(chunks, runner)
    return stream.gathered(runner) if is_small else stream, options


@dataclass(frozen=True)
class Stream:
    chunks: Chunks
    reader: PartReader

    @classmethod
    def of(cls, chunks: Chunks, runner: Runner) -> "Stream":
        if not chunks.names:
            raise ValueError("data has no columns")
        return cls(chunks, PartReader.of(chunks, runner))

    def run(self, job: Passes[Result], runner: Runner) -> Result:
        return completed(job, lambda each: run_on_parts(self.chunks, self.reader, each, runner))

    def _table(self, values: Any) -> Table:
        about = self.chunks._annotated
        labels = None if about is None or about.n_obs != values.shape[0] else about.obs_names
        return Table(
            values, self.reader.names, self.reader.categories, self.reader.unordered, labels
        )

    def gathered(self, runner: Runner) -> Table:
        parts = run_on_parts(self.chunks, self.reader, Pass("reading", _whole), runner)
        return self._table(
            stacked(parts).values if parts else np.empty((0, len(self.reader.names)))
        )

    def _role_column(self, j: int) -> np.ndarray:
        column = read_vector(self.chunks._column(j), self.reader.names[j])
        if column.categories is None:
            return column.values + column.origin
        return self.reader.codes_of(j, column.values, column.categories)

    def outline(
        self, options: Mapping[str, Any], by_row: bool, runner: Runner
    ) -> tuple[Table, bool]:
        """It, and whether it has every row, as it has if `by_row`."""
        from scipy import sparse

        missing = options.get("missing")
        by_row |= missing == "complete" or any(options.get(x) is not None for x in _BY_ROW + _ROLES)
        rows = self.chunks.n_rows if by_row else min(self.chunks.n_rows, MIN_ROWS)
        names = self.reader.names
        empty = self._table(sparse.csc_array((rows, len(names))))
        filled: dict[int, np.ndarray] = {}
        for role in _ROLES:
            filled |= {j: self._role_column(j) for j in _columns_in(role, options.get(role), empty)}
        if missing == "complete":
            gappy = run_on_parts(self.chunks, self.reader, Pass("gaps", _gappy_rows), runner)
            first = filled.setdefault(min(set(range(len(names))) - {*filled}), np.zeros(rows))
            first[np.concatenate(gappy)] = np.nan
        if not filled:
            return empty, by_row
        places = np.tile(np.arange(rows), len(filled)), np.repeat(list(filled), rows)
        values = sparse.csc_array((np.concatenate([*filled.values()]), places), (rows, len(names)))
        return self._table(values), by_row
