"""Chunks of a Dask array or frame. Dask runs the work where they are, and returns the summary."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._lazy import lazy
from ..._optional import require
from ..._runtime.parallel import Runner, spans
from ..._runtime.passes import Pass
from ..sparse import from_sparse, is_sparse
from ..table import Table, check_unique, default_names, is_labelled
from .base import Chunks, rows_in_a_chunk

# Summaries that one task merges.
_MERGED = 4


def is_on_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and getattr(data, "ndim", 0) == 2


class _Work:
    """It keeps Dask from taking the pass apart, as it would a dataclass."""

    def __init__(self, wanted: Pass) -> None:
        self.wanted = wanted


def _summarise(work: _Work, block: Any, first: int) -> Any:
    wanted = work.wanted
    rows = block.iloc if hasattr(block, "iloc") else block.tocsr() if is_sparse(block) else block
    summary = None
    for start, stop in spans(block.shape[0], rows_in_a_chunk(block.shape[1])):
        own = wanted.summarise((rows[start:stop], first + start), Runner())
        summary = wanted.merged(summary, own)
    return summary


def _merge(work: _Work, *summaries: Any) -> Any:
    return functools.reduce(work.wanted.merged, summaries)


def _finish(work: _Work, summary: Any) -> Any:
    return work.wanted.finished(summary)


def _on_named(function: Callable[[Any], Any], names: list[Any], block: Any) -> Any:
    values = from_sparse(block.tocsr()).values if is_sparse(block) else block
    return function(Table(values, names) if is_labelled(names) else values)


@dataclass(frozen=True, repr=False, eq=False)
class DaskChunks(Chunks):
    _collection: Any
    names: list[Any]
    _annotated: Any = None

    @classmethod
    def of(cls, data: Any) -> "DaskChunks":
        if not hasattr(data, "columns"):
            return cls(data.rechunk({1: -1}), default_names(data.shape[1]))
        check_unique(data.columns.tolist())
        return cls(data, data.columns.tolist())

    @property
    def _is_frame(self) -> bool:
        return hasattr(self._collection, "columns")

    @lazy
    def _lengths(self) -> list[int]:
        if self._is_frame:
            return self._collection.map_partitions(len).compute().tolist()
        if math.isnan(self._collection.shape[0]):
            return list(self._collection.copy().compute_chunk_sizes().chunks[0])
        return list(self._collection.chunks[0])

    @property
    def n_rows(self) -> int:
        return sum(self._lengths)

    def _blocks(self) -> Any:
        blocks = self._collection.to_delayed()
        return blocks if self._is_frame else blocks.ravel()

    def tables(self, rows: int) -> Iterator[Any]:
        return (block.compute() for block in self._blocks())

    def _only(self, positions: list[int]) -> "DaskChunks":
        if positions == list(range(len(self.names))):
            return self
        names = type(self.names)(self.names[j] for j in positions)
        whole = self._collection
        some = whole[names] if self._is_frame else whole[:, positions].rechunk({1: -1})
        return replace(self, _collection=some, names=names)

    def _with_labels(self) -> list[int]:
        kinds = self._collection.dtypes if self._is_frame else []
        return [j for j, kind in enumerate(kinds) if kind.kind not in "biuf"]

    def _column(self, j: int) -> Any:
        column = self._only([j])._collection.compute()
        if self._is_frame:
            return column.iloc[:, 0].array
        return (column.tocsr().toarray() if is_sparse(column) else column)[:, 0]

    def _bytes_if_held(self) -> float:
        """They are never brought to this process."""
        return math.inf

    def _run(self, wanted: Pass, runner: Runner) -> Any:
        delayed = require("dask", "dask").delayed
        work = delayed(_Work(wanted), traverse=False)
        blocks = self._blocks()
        firsts = np.cumsum([0, *self._lengths]).tolist()
        tasks = [delayed(_summarise)(work, *each) for each in zip(blocks, firsts, strict=False)]
        while len(tasks) > 1:
            groups = (tasks[start:stop] for start, stop in spans(len(tasks), _MERGED))
            tasks = [delayed(_merge)(work, *group) for group in groups]
        client = runner.executor if hasattr(runner.executor, "get_executor") else None
        return delayed(_finish)(work, tasks[0]).compute(scheduler=client)

    def _mapped(self, function: Callable[[Any], Any], width: int) -> Any:
        whole = self._collection
        if self._is_frame:
            nothing = require("dask.dataframe.utils", "dask").make_meta(whole)
            return whole.map_partitions(function, meta=function(nothing))
        on_block = functools.partial(_on_named, function, self.names)
        nothing = on_block(np.empty((0, len(self.names))))
        return whole.map_blocks(on_block, chunks=(whole.chunks[0], (width,)), meta=nothing)
