"""Reads pandas, Polars and Arrow tables through narwhals."""

import contextlib
from collections.abc import Hashable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.stable.v2.dependencies import (
    get_pandas,
    get_pyarrow,
    is_into_series,
    is_pandas_dataframe,
    is_pandas_series,
)

from .table import (
    EXACT_INTEGERS,
    Column,
    Table,
    assemble,
    check_unique,
    coded,
    from_numbers,
    from_objects,
)


def whole_arrow(data: Any) -> Any:
    """Arrow data as a table or a chunked array, the forms that narwhals reads. Others stay."""
    if not (arrow := get_pyarrow()):
        return data
    if isinstance(data, arrow.Array):
        return arrow.chunked_array([data])
    if isinstance(data, arrow.RecordBatch):
        return arrow.Table.from_batches([data])
    if isinstance(data, Mapping) and any(
        isinstance(column, arrow.Array | arrow.ChunkedArray) for column in data.values()
    ):
        return arrow.table(dict(data))
    return data


def _items(series: nw.Series[Any]) -> list[Any]:
    gaps = series.is_null().to_list()
    return [None if gap else item for item, gap in zip(series.to_list(), gaps, strict=True)]


def read_series(values: Any, name: Hashable) -> Column | None:
    """The column, or None if `values` is no series."""
    if (pandas := get_pandas()) and isinstance(
        values, pandas.api.extensions.ExtensionArray | pandas.Index
    ):
        values = pandas.Series(values)
    values = whole_arrow(values)
    return _read(values, name) if is_into_series(values) else None


def _read_categorical(categorical: Any) -> Column:
    """Reading each label of a pandas Categorical once is far quicker than reading each row."""
    codes = categorical.codes.astype(np.intp)
    declared = categorical.categories.tolist()
    categories = declared
    if not categorical.ordered:
        in_use = np.flatnonzero(np.bincount(codes + 1)[1:])
        categories = sorted((declared[k] for k in in_use), key=_sort_key)
    places = coded([*declared, None], categories, categorical.ordered)  # a gap has the code -1
    return replace(places, values=places.values.take(codes))


def _read(values: Any, name: Hashable) -> Column:
    is_pandas = not isinstance(values, nw.Series) and is_pandas_series(values)
    if is_pandas and values.dtype.name in ("category", "str", "string"):
        return _read_categorical(values.astype("category").array)
    if is_pandas and hasattr(values.dtype, "pyarrow_dtype"):
        values = values.array.__arrow_array__()  # pandas has no accessor for Arrow's categories
    return _read_items(values, name)


def _arrow_order(column: Any, name: Hashable) -> list[Any]:
    """The one order that agrees with every chunk's, each of which may list only some categories."""
    sorter: TopologicalSorter[Any] = TopologicalSorter()
    for chunk in column.chunks:
        labels = chunk.dictionary.to_pylist()
        for place, label in enumerate(labels):
            sorter.add(label, *labels[max(place - 1, 0) : place])
    order: list[Any] = []
    with contextlib.suppress(CycleError):
        sorter.prepare()
        while len(ready := sorter.get_ready()) == 1:
            order += ready
            sorter.done(*ready)
        if not ready:
            return order
    raise ValueError(
        f"the chunks of column {name!r} list different categories, which do not settle one order; "
        "give them all the same dictionary"
    )


def _read_items(values: Any, name: Hashable) -> Column:
    # Polars would take a name such as "*" for a pattern.
    series = nw.from_native(values, series_only=True).alias("values")
    dtype = series.dtype
    if dtype in (nw.Int64, nw.UInt64):  # a float might not hold them
        if not series.null_count():
            return from_numbers(series.to_numpy())
        gaps = series.is_null().to_numpy()
        return from_numbers(np.ma.masked_array(series.fill_null(0).to_numpy(), gaps))
    if dtype.is_numeric() or dtype == nw.Boolean:
        return Column(series.cast(nw.Float64).to_numpy())
    if dtype in (nw.Categorical, nw.Enum):
        items = _items(series)
        # Older Polars orders a Categorical by first appearance, which nobody declared.
        is_incidental = series.implementation.is_polars() and dtype == nw.Categorical
        if not is_incidental and nw.is_ordered_categorical(series):
            declared = getattr(dtype, "categories", None) or _arrow_order(series.to_native(), name)
            return coded(items, list(declared), ordered=True)
        # Polars shares the categories of unordered columns, so only the values are a safe guide.
        return coded(items, sorted(set(items) - {None}, key=_sort_key), ordered=False)
    if dtype in (nw.String, nw.Object, nw.Unknown):
        return from_objects(_items(series), name)
    raise TypeError(
        f"column {name!r} has the type {dtype}, which is neither numbers nor categories; "
        "convert it or leave it out"
    )


def _sort_key(label: Any) -> tuple[bool, Any]:
    return isinstance(label, str), label


def stored_index(schema: Any) -> list[str]:
    """The columns in which pandas put its index when it wrote an Arrow table. They name rows."""
    about = getattr(schema, "pandas_metadata", None) or {}
    return [name for name in about.get("index_columns", ()) if isinstance(name, str)]


def without_index(names: list[Any], schema: Any) -> list[Any]:
    """The second test finds an unnamed index whose record was lost, as in Polars."""
    index = stored_index(schema)
    return [x for x in names if x not in index and not x.startswith("__index_level_")]


def _plain_numbers(frame: nw.DataFrame[Any]) -> np.ndarray | None:
    """A Polars frame of numbers in one piece, which is far quicker than column by column."""
    if not (frame.implementation.is_polars() and all(frame.shape)):
        return None
    native = frame.to_native()
    kinds = {kind.__name__ for kind in set(map(type, native.dtypes))}
    if not kinds <= {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "UInt8"}:
        return None
    values = native.to_numpy().astype(float, copy=False)
    return None if "Int64" in kinds and (np.abs(values) >= EXACT_INTEGERS).any() else values


def read_frame(data: Any) -> Table | None:
    """The table, or None if `data` is no data frame."""
    if is_pandas_dataframe(data):
        names = data.columns.tolist()
        check_unique(names)
        # A frame of plain numbers is read in one piece, and most often without a copy.
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in set(data.dtypes)):
            uniform = data.dtypes.nunique() == 1
            values = data.to_numpy(dtype=None if uniform else float)
            if uniform or not (np.abs(values) >= EXACT_INTEGERS).any():
                return Table(values, names, row_labels=data.index)
        columns = [_read(data.iloc[:, j], name) for j, name in enumerate(names)]
        return replace(assemble(columns, names, len(data)), row_labels=data.index)
    frame = nw.from_native(whole_arrow(data), pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("data is a lazy frame; collect it, or give the path of its Parquet files")
    if not isinstance(frame, nw.DataFrame):
        return None
    # Polars takes long to build its schema, which has nothing to say of an index.
    schema = None if frame.implementation.is_polars() else getattr(data, "schema", None)
    names = without_index(frame.columns, schema)
    if len(names) == frame.shape[1] and (values := _plain_numbers(frame)) is not None:
        return Table(values, names)
    wanted = set(names)
    kept = [each for each in frame.iter_columns() if each.name in wanted]
    columns = [_read(series, series.name) for series in kept]
    return assemble(columns, names, len(frame))


def frame_names(data: Any) -> list[Hashable] | None:
    """The names of the columns, without reading any, or None if `data` is no data frame."""
    if is_pandas_dataframe(data):
        return data.columns.tolist()
    frame = nw.from_native(data, pass_through=True)
    return list(frame.columns) if isinstance(frame, nw.DataFrame) else None


def only_columns(data: Any, names: set[Hashable]) -> Any:
    """A data frame without its other columns, which may be unreadable. Anything else stays."""
    if is_pandas_dataframe(data):
        return data.loc[:, data.columns.isin(names)]
    frame = nw.from_native(whole_arrow(data), pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return data
    kept = {name: frame.get_column(name) for name in frame.columns if name in names}
    return nw.from_dict(kept, backend=frame.implementation).to_native()


def frame_like(original: Any, columns: dict[Any, np.ndarray]) -> Any:
    """The columns as a data frame of the same library as `original`, or None if that is none."""
    if is_pandas_dataframe(original):
        return get_pandas().DataFrame(columns, index=original.index)
    frame = nw.from_native(whole_arrow(original), pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return None
    plain = {str(name): x.tolist() if x.dtype == object else x for name, x in columns.items()}
    return nw.from_dict(plain, backend=frame.implementation).to_native()
