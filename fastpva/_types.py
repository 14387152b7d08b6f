"""The types that public signatures use. Protocols keep pandas, Polars and Arrow optional."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

import numpy as np


class SupportsArray(Protocol):
    """A NumPy array, a series, or anything else that converts to an array."""

    def __array__(self) -> np.ndarray: ...


class DataFrame(Protocol):
    """A pandas, Polars or Arrow table."""

    @property
    def columns(self) -> Any: ...
    @property
    def shape(self) -> tuple[int, ...]: ...


class SparseOrAnnotated(Protocol):
    """A SciPy sparse matrix or array, or an AnnData object."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def T(self) -> Any: ...


class InChunks(Protocol):
    """The result of `scan`. A pyarrow dataset has no types, and so passes too."""

    @property
    def n_rows(self) -> int: ...


class Executor(Protocol):
    """A `concurrent.futures` executor, or a Dask client."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]: ...


# One value for each row, or each column.
Values = SupportsArray | Sequence[Any]
# Rows by variables.
TableLike = SupportsArray | DataFrame | SparseOrAnnotated | Mapping[Any, Values] | Sequence[Values]
# The same, or rows that come in chunks.
Rows = TableLike | str | os.PathLike[str] | InChunks
# A name, a position, several of them, or a mask.
Columns = Hashable | Iterable[Hashable]
# Columns of the data, or their values from elsewhere.
ColumnsOrValues = Columns | Values | TableLike
# Numbers in column order, or by name.
ByColumn = Values | Mapping[Any, float]
Subscales = Values | Mapping[Any, Columns]
BySubscale = int | Mapping[Any, int]
# Each scale with its items. A leading minus marks a reversed one.
ScoringKey = Mapping[Any, Iterable[Hashable]]
AnswerRange = tuple[float, float] | Mapping[Any, tuple[float, float]]
FloatType = type[np.floating] | type[float] | np.dtype | str
Progress = bool | Callable[[str, int, int], object] | None
