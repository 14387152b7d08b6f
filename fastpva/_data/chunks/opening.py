"""Tells the data that come in chunks from those that do not."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

from ..._errors import OptionTypeError, OptionValueError
from ..._optional import require
from ..._types import Columns
from ..names import ColumnFinder, find_columns
from ..sparse import is_annotated, layer_of
from .base import Chunks


def _is_dataset(data: Any) -> bool:
    return hasattr(type(data), "get_fragments") and hasattr(type(data), "to_batches")


def _of_annotated(data: Any, layer: str | None) -> Chunks | None:
    from .annotated import AnnotatedChunks, is_backed
    from .on_dask import DaskChunks, is_on_dask

    if is_backed(data, layer):
        return AnnotatedChunks.of(data)
    matrix = getattr(data, "layers", {}).get(layer) if layer else None
    if not is_on_dask(matrix if layer or getattr(data, "isbacked", False) else data.X):
        return None
    matrix, names = layer_of(data, layer)
    return replace(DaskChunks.of(matrix), names=names, _annotated=data)


def as_chunks(data: Any, layer: str | None = None) -> Chunks | None:
    """None for data that are in memory. It reads no rows."""
    if isinstance(data, Iterator) or hasattr(type(data), "read_next_batch") or _is_scanner(data):
        raise TypeError(
            f"data is a {type(data).__name__}, which can be read only once, and the rows are "
            "needed several times. Write them to Parquet files, and give their folder"
        )
    if is_annotated(data):
        return _of_annotated(data, layer)
    chunks = _of_plain(data)
    if chunks and layer is not None:
        if chunks._annotated is not None:
            raise OptionValueError("layer", "cannot be used with scan, which reads only X")
        raise OptionValueError("layer", "needs an AnnData object as data")
    return chunks


def _is_scanner(data: Any) -> bool:
    return hasattr(type(data), "scan_batches")


def _of_plain(data: Any) -> Chunks | None:
    if isinstance(data, Chunks):
        return data
    if isinstance(data, str | os.PathLike) or _is_dataset(data):
        from .arrow import ArrowChunks, is_parquet

        if _is_dataset(data):
            return ArrowChunks.of(data)
        if str(data).endswith(("/", os.sep)) and not Path(data).is_dir():
            raise FileNotFoundError(f"there is no folder {data}")
        return ArrowChunks.at(Path(data)) if is_parquet(Path(data)) else None
    if hasattr(type(data), "__dask_graph__"):
        from .on_dask import DaskChunks, is_on_dask

        return DaskChunks.of(data) if is_on_dask(data) else None
    return None


def needs_all_rows(what: str, other_way: str = "") -> str:
    way = f", or {other_way}" if other_way else ""
    return (
        f"{what} needs all the rows at once, and these come in chunks. Bring them into memory "
        f"first (fastpva.read, to_table, to_memory or compute){way}"
    )


def _codes(given: Any, names: list[Any]) -> dict[Any, list[float]]:
    by_column = given if isinstance(given, Mapping) else {tuple(names): given}
    found: dict[Any, list[float]] = {}
    finder = ColumnFinder(names, "missing_codes")
    for key, codes in by_column.items():
        codes = [codes] if isinstance(codes, Real | str) else list(codes)
        if not all(isinstance(code, Real) for code in codes):
            raise OptionTypeError("missing_codes", f"must be numbers, not {codes!r}")
        found |= dict.fromkeys((names[j] for j in finder.positions(key)), codes)
    return found


def scan(
    source: Any, *, columns: Columns = None, drop: Columns = None, missing_codes: Any = None
) -> Chunks:
    """Open rows that need not fit in memory, without reading them.

    `select`, `cross_validate`, `correlation` and `predict` take the same sources directly. This
    call is for when only some of the columns are wanted, or a file has codes for gaps.

    Parameters
    ----------
    source : path, pyarrow dataset, backed AnnData object, or Dask array or frame
        A path is that of a Parquet file, of a folder of them, or of an ``.h5ad`` file.
    columns, drop : names, positions or a mask, optional
        The columns to use, which by default are all, and any to leave out, such as an id.
    missing_codes : numbers or dict, optional
        For Parquet, the numbers that stand for a gap: in every column, or by column. A selection
        remembers them for the files that it predicts from.

    Returns
    -------
    Chunks
        It is accepted as data by those four calls.

    Examples
    --------
    >>> import fastpva, pandas, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "survey.parquet")
    ...     pandas.DataFrame({"id": [7, 8, 9], "a": [1, 2, 4], "b": [2, 5, 6]}).to_parquet(path)
    ...     rows = fastpva.scan(path, drop="id")
    ...     print(rows.names, rows.n_rows)
    ['a', 'b'] 3
    """
    if isinstance(source, str | os.PathLike) and Path(source).suffix.casefold() == ".h5ad":
        source = require("anndata", "anndata").read_h5ad(source, backed="r")
    chunks = as_chunks(source)
    if chunks is None and is_annotated(source):
        raise TypeError(
            "an AnnData object can be scanned only if it is backed, and its X is dense or stored "
            "by rows (CSR). Any other is held in memory, so use source.to_memory()[:, columns] "
            "as the data"
        )
    if chunks is None:
        raise TypeError(
            "source must be a Parquet file or folder, a pyarrow dataset, a Dask array or frame, or "
            "a backed AnnData object"
        )
    names = chunks.names
    if missing_codes is not None:
        if (coded := chunks._with_codes(_codes(missing_codes, names))) is None:
            raise OptionValueError("missing_codes", "is for Parquet. Elsewhere, make the gaps NaN")
        chunks = coded
    wanted = range(len(names)) if columns is None else find_columns(columns, names, "columns")
    dropped = set(find_columns(drop, names, "drop"))
    return chunks._only([j for j in wanted if j not in dropped])
