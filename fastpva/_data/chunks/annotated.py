"""Chunks of an AnnData object whose matrix is still in its file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._runtime.memory import require_memory
from ..._runtime.parallel import spans
from ..labels import numbered_repeats
from ..sparse import from_sparse, is_sparse
from ..table import Table
from .base import LocalChunks, rows_in_a_chunk


def is_backed(data: Any, layer: str | None) -> bool:
    """Layers are in memory. A matrix that is stored by columns gives no rows without all of it."""
    if layer is not None or not getattr(data, "isbacked", False):
        return False
    if data.is_view:
        raise ValueError(
            "a view of a backed AnnData object cannot be read in chunks. For some of its columns "
            "use fastpva.scan(data, columns=...). For some rows use its to_memory(), or select "
            "with a weight of 0 for the others"
        )
    return data.X is not None and getattr(data.X, "format", None) != "csc"


@dataclass(frozen=True, repr=False)
class AnnotatedChunks(LocalChunks):
    names: list[Any]
    _positions: np.ndarray
    _annotated: Any = None

    @classmethod
    def of(cls, data: Any) -> "AnnotatedChunks":
        return cls(numbered_repeats(data.var_names.tolist()), np.arange(data.n_vars), data)

    @property
    def n_rows(self) -> int:
        return self._annotated.n_obs

    def _only(self, positions: list[int]) -> "AnnotatedChunks":
        names = [self.names[j] for j in positions]
        return replace(self, names=names, _positions=self._positions[positions])

    def _column(self, j: int) -> Any:
        tables = self._only([j]).tables(self.n_rows)
        return np.concatenate([table.only([0]).values[:, 0] for table in tables])

    def _bytes_if_held(self) -> float:
        stored = getattr(self._annotated.X, "group", None)
        dense = super()._bytes_if_held()
        return dense if stored is None else min(12 * stored["data"].size, 1.5 * dense)

    def tables(self, rows: int) -> Iterator[Table]:
        matrix = self._annotated.X
        for start, stop in spans(self.n_rows, min(rows, rows_in_a_chunk(matrix.shape[1]))):
            values = matrix[start:stop][:, self._positions]
            yield Table(from_sparse(values).values if is_sparse(values) else values, self.names)

    def _mapped(self, function: Callable[[Any], Any], width: int) -> np.ndarray:
        """One array, as for an AnnData object in memory."""
        require_memory(8 * self.n_rows * width, "holding the predictions")
        out = np.empty((self.n_rows, width))
        first = 0
        for table in self.tables(rows_in_a_chunk(width)):
            found = function(table)
            out = out.astype(np.result_type(out, found), copy=False)
            out[first : first + len(found)] = found
            first += len(found)
        return out
