"""Chunks of a Parquet file or folder, or of any pyarrow dataset."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._lazy import lazy
from ..._optional import require
from ..frames import without_index
from ..table import check_unique
from .base import LocalChunks, rows_in_a_chunk

_BUFFER_BYTES = 2**16


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.casefold() in (".parquet", ".pq")


def _is_number(kind: Any) -> bool:
    types = require("pyarrow", "cli").types
    return types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)


def _names_in(schema: Any) -> list[Any]:
    return without_index(schema.names, schema)


def as_numbers(table: Any) -> np.ndarray | None:
    """An Arrow table of numbers, in bytes if it has nothing else. None if it has other columns."""
    kinds = set(table.schema.types)
    if not all(map(_is_number, kinds)):
        return None
    columns = table.columns
    is_bytes = set(map(str, kinds)) <= {"int8", "bool"} and not any(x.null_count for x in columns)
    out = np.empty((len(columns), len(table)), np.int8 if is_bytes else float)
    for own, column in zip(out, columns, strict=True):
        is_plain = not column.null_count or str(column.type) != "bool"
        own[:] = (column if is_plain else column.cast("int8")).to_numpy()
    return out.T


@dataclass(frozen=True, repr=False)
class ArrowChunks(LocalChunks):
    _dataset: Any
    names: list[Any]
    _codes: Mapping[Any, list[float]] = field(default_factory=dict)
    # Those of the dataset, if it was given as a path.
    _files: tuple[Path, ...] = ()

    @classmethod
    def of(cls, dataset: Any) -> "ArrowChunks":
        names = _names_in(dataset.schema)
        check_unique(names)
        return cls(dataset, names)

    @classmethod
    def at(cls, path: Path) -> "ArrowChunks":
        """A folder's files are read in the order of their paths."""
        files = [path]
        if path.is_dir():
            every = (each for each in path.rglob("*") if each.is_file() and is_parquet(each))
            files = sorted(each for each in every if not each.name.startswith((".", "_")))
        if not files:
            raise ValueError(f"the folder {path.name} holds no Parquet file")
        if not files[0].exists():
            raise FileNotFoundError(f"there is no file {path}")
        arrow = require("pyarrow", "cli")
        read_schema = require("pyarrow.parquet", "cli").read_schema
        schemas = []
        for file in files:
            try:
                schemas.append(read_schema(file))
            except arrow.ArrowInvalid as error:
                raise ValueError(f"{file.name} cannot be read as Parquet: {error}") from None
            if differing := sorted({*_names_in(schemas[0])} ^ {*_names_in(schemas[-1])}):
                raise ValueError(
                    f"{files[0].name} and {file.name} have different columns: only one has "
                    f"{differing[0]!r}"
                )
        try:
            schema = arrow.unify_schemas(schemas, promote_options="permissive")
        except arrow.ArrowException as error:
            raise ValueError(f"the files in {path.name} have different types: {error}") from None
        dataset = require("pyarrow.dataset", "cli").dataset(list(map(str, files)), schema)
        return replace(cls.of(dataset), _files=tuple(files))

    @lazy
    def n_rows(self) -> int:  # type: ignore[override]
        return self._dataset.count_rows()

    def _only(self, positions: list[int]) -> "ArrowChunks":
        return replace(self, names=[self.names[j] for j in positions])

    @property
    def _missing_codes(self) -> Mapping[Any, list[float]]:
        return {name: self._codes[name] for name in self.names if self._codes.get(name)}

    def _with_codes(self, codes: Mapping[Any, list[float]]) -> "ArrowChunks":
        more = {name: [*self._codes.get(name, ()), *own] for name, own in codes.items()}
        return replace(self, _codes={**self._codes, **more})

    def _with_labels(self) -> list[int]:
        kinds = (self._dataset.schema.field(name).type for name in self.names)
        return [j for j, kind in enumerate(kinds) if not _is_number(kind)]

    def _column(self, j: int) -> Any:
        arrow = require("pyarrow", "cli")
        return arrow.concat_tables(self._only([j]).tables(2**20)).column(0).to_pandas().array

    def _batches_of_files(self, rows: int) -> Iterator[Any]:
        """A page at a time. A scan would hold a whole row group, which is often a million rows."""
        opened = require("pyarrow.parquet", "cli").ParquetFile
        schema = self._dataset.schema.empty_table().select(self.names).schema
        for path in self._files:
            with opened(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
                for batch in file.iter_batches(rows, columns=self.names):
                    own = batch.select(self.names)
                    yield own if own.schema.equals(schema) else own.cast(schema)

    def _batches(self, rows: int) -> Iterator[Any]:
        """By default, a scan of the whole dataset would read ahead without limit."""
        if self._files:
            yield from self._batches_of_files(rows)
            return
        datasets = require("pyarrow.dataset", "cli")
        if not isinstance(getattr(self._dataset, "format", None), datasets.ParquetFileFormat):
            yield from self._dataset.to_batches(self.names, batch_size=rows)
            return
        by_page = datasets.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)
        limits = {"batch_readahead": 0, "fragment_readahead": 0, "fragment_scan_options": by_page}
        yield from self._dataset.to_batches(self.names, batch_size=rows, **limits)

    def _without_codes(self, table: Any) -> Any:
        compute = require("pyarrow.compute", "cli")
        for j, name in enumerate(self.names):
            if self._codes.get(name) and _is_number(table.schema.types[j]):
                column = table.column(j).cast("float64", safe=False)
                is_code = np.isin(column.to_numpy(), self._codes[name])
                table = table.set_column(j, name, compute.if_else(is_code, None, column))
        return table

    def tables(self, rows: int) -> Iterator[Any]:
        """Small files and row groups are put together."""
        joined = require("pyarrow", "cli").Table.from_batches
        held: list[Any] = []
        for batch in filter(len, self._batches(rows)):
            held.append(batch)
            if 2 * sum(map(len, held)) >= rows:
                yield self._without_codes(joined(held))
                held = []
        if held:
            yield self._without_codes(joined(held))

    def _mapped(self, function: Callable[[Any], Any], width: int) -> Any:
        tables = self.tables(rows_in_a_chunk(max(width, len(self.names))))
        nothing = self._dataset.schema.empty_table().select(self.names)
        first = function(next(tables, nothing))
        results = itertools.chain([first], (function(each).cast(first.schema) for each in tables))
        batches = (batch for each in results for batch in each.to_batches())
        return require("pyarrow", "cli").RecordBatchReader.from_batches(first.schema, batches)
