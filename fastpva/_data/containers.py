"""The one reader of arrays, mappings, series and data frames."""

import os
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._errors import OptionValueError, listed
from .._runtime.memory import require_memory
from .._tabular import Tabular
from .chunks.opening import as_chunks, needs_all_rows
from .labels import in_row_order, index_of
from .sparse import from_sparse, is_annotated, is_sparse, layer_of, made_dense
from .table import Column, Table, assemble, default_names, from_numbers, from_objects


def _from_array(data: Any) -> Table:
    if isinstance(data, str | bytes) or hasattr(data, "__fspath__"):
        raise TypeError(
            "data must be an array or a data frame, not a file name; use fastpva.read(path), or "
            "fastpva.scan(path) to read Parquet or AnnData in chunks"
        )
    try:
        array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    except ValueError as error:
        raise ValueError(f"data must have the same number of values in each row: {error}") from None
    if array.dtype.names and array.ndim == 1:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise ValueError(
            f"data must have two dimensions, rows by variables, but its shape is {array.shape}"
        )
    if array.dtype.kind not in "biufOUT":
        raise TypeError(f"data must hold real numbers, not {array.dtype}")
    names = default_names(array.shape[1])
    if array.dtype.kind in "OUT":
        if not isinstance(data, np.ndarray):  # NumPy turned any numbers beside text into text
            array = np.asarray(data, dtype=object)
        columns = [from_objects(array[:, j].tolist(), name) for j, name in enumerate(names)]
        return assemble(columns, names, len(array))
    if isinstance(array, np.ma.MaskedArray):
        require_memory(8 * array.size, "reading the masked array")
        return Table(np.asarray(np.ma.filled(array.astype(float), np.nan)), names)
    return Table(array, names)


def read_vector(values: Any, name: Hashable) -> Column:
    """One column, from an array, a list or a data frame's series."""
    if not isinstance(values, np.ndarray | list | tuple):
        from .frames import read_series

        if (column := read_series(values, name)) is not None:
            return column
    if np.ndim(values) != 1:
        raise ValueError(f"column {name!r} must have one dimension")
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return from_numbers(values)
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OUT":
        raise TypeError(f"column {name!r} must hold real numbers or text, not {values.dtype}")
    return from_objects(values.tolist() if isinstance(values, np.ndarray) else list(values), name)


def _from_mapping(data: Mapping[Any, Any]) -> Table:
    indexes = [index for values in data.values() if (index := index_of(values)) is not None]
    rows = max(indexes, key=len, default=None)
    columns = [
        read_vector(in_row_order(values, rows, f"column {name!r}"), name)
        for name, values in data.items()
    ]
    lengths = {len(column.values) for column in columns}
    if len(lengths) > 1:
        raise ValueError(f"the columns of data differ in length: {listed(sorted(lengths))}")
    return replace(assemble(columns, list(data), lengths.pop() if lengths else 0), row_labels=rows)


def read_table(data: Any, keep_sparse: bool = False, layer: str | None = None) -> Table:
    if hasattr(type(data), "__fastpva_table__"):  # the result of `read`
        data = data.__fastpva_table__()
    is_path = isinstance(data, str | os.PathLike)
    if not is_path and not isinstance(data, np.ndarray | Table) and as_chunks(data, layer):
        raise TypeError(needs_all_rows("this call"))
    if is_annotated(data):
        matrix, names = layer_of(data, layer)
        return replace(read_table(matrix, keep_sparse), names=names, row_labels=data.obs_names)
    if layer is not None:
        raise OptionValueError("layer", "needs an AnnData object as data")
    if isinstance(data, Table) or is_sparse(data):
        table = data if isinstance(data, Table) else from_sparse(data)
        if keep_sparse or not is_sparse(table.values):
            return table
        return replace(table, values=made_dense(table.values, "as this call needs"))
    if isinstance(data, Tabular):
        raise TypeError(f"data must be the rows themselves here, not a {type(data).__name__}")
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if not isinstance(data, np.ndarray | list | tuple):
        from .frames import read_frame  # arrays need not pay for importing narwhals

        if (frame := read_frame(data)) is not None:
            return frame
    return _from_array(data)


def read_block(data: Any, label: str, keep_sparse: bool = False, layer: str | None = None) -> Table:
    """A table, or a single column as a table."""
    shape = getattr(data, "shape", None)
    is_flat = isinstance(data, list | tuple) and not (data and np.ndim(data[0]))
    is_vector = shape is not None and len(shape) == 1 and not getattr(data.dtype, "names", None)
    if not (is_flat or is_vector or (hasattr(data, "null_count") and shape is None)):
        return read_table(data, keep_sparse, layer)
    name = getattr(data, "name", None)
    column = read_vector(data, name or label)
    return assemble([column], [name] if name else default_names(1), len(column.values))


def table_like(data: Any, columns: dict[Any, np.ndarray]) -> Any:
    """The columns as the same kind of table as `data`, or None if that is an array."""
    if isinstance(data, Mapping):
        return columns
    if isinstance(data, np.ndarray | list | tuple | Table) or is_sparse(data) or is_annotated(data):
        return None
    from .frames import frame_like

    # The result of `read` gives a pandas frame, which has its ids.
    return frame_like(
        data.to_frame() if hasattr(type(data), "__fastpva_table__") else data, columns
    )
