"""Files that are read a chunk at a time. Their first rows settle how they are read."""

import argparse
import contextlib
import tempfile
from collections.abc import Generator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .. import Chunks, Codebook, Dataset, DoubtError, FileRecord, Selection, read, scan
from ..toolkit import counted, require
from .account import account_json
from .file_flags import read_arguments
from .option_flags import flag_of, given

_FIRST_VALUES = 2**22
_FEWEST_FIRST_ROWS = 2000
_ABOUT_WORDS = ["levels", "levels_either_way", "same_as"]
_NEED_ALL_ROWS = ["matrix", "transpose", "min_observed", *_ABOUT_WORDS]
# The first rows cannot tell that.
_MAY_VARY_LATER = ("constant", "empty")


def add_stream_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--stream",
        action="store_true",
        help="read a Parquet or .h5ad file in chunks, as a folder of Parquet files always is",
    )


def is_streamed(arguments: argparse.Namespace) -> bool:
    path = arguments.file
    return arguments.stream or (path.is_dir() and next(path.rglob("*.parquet"), None) is not None)


@contextlib.contextmanager
def doubts_about(path: Path) -> Generator[None, None, None]:
    """So that they name the user's file, and not the temporary one that holds some of its rows."""
    try:
        yield
    except DoubtError as error:
        raise DoubtError(error.doubts, str(path), error.options) from None


def _rows_for(width: int) -> int:
    return max(_FIRST_VALUES // width, _FEWEST_FIRST_ROWS)


def parquet_parts(path: Path, width: int = 1) -> Generator[Path, None, None]:
    """Its rows as small files, each until the next. They may become tables of this `width`."""
    if path.suffix.casefold() == ".h5ad":
        raise ValueError("--stream needs a Parquet file or folder here")
    parquet = require("pyarrow.parquet", "cli")
    whole = _scanned(path)
    with tempfile.TemporaryDirectory() as folder:
        part = Path(folder, f"{path.stem}.parquet")
        for table in whole.tables(_rows_for(max(len(whole.names), width))):
            parquet.write_table(table, part)
            yield part


def _scanned(path: Path) -> Chunks:
    if not (path.is_dir() or path.suffix.casefold() in (".parquet", ".pq", ".h5ad")):
        raise ValueError("--stream needs a Parquet file or folder, or an .h5ad file")
    return scan(path)


def _first_rows(arguments: argparse.Namespace) -> Dataset:
    path = arguments.file
    if path.suffix.casefold() != ".h5ad":
        with contextlib.closing(parquet_parts(path)) as parts:
            if (first := next(parts, None)) is None:
                raise ValueError("the file has no rows")
            return read(first, **read_arguments(arguments))
    if arguments.layer:
        raise ValueError("--stream cannot be used with --layer, since only X can be read in chunks")
    cells = require("anndata", "anndata").read_h5ad(path, backed="r")
    with tempfile.TemporaryDirectory() as folder:
        cells[:_FEWEST_FIRST_ROWS].to_memory().write_h5ad(first := Path(folder, path.name))
        return read(first, **read_arguments(arguments))


def _by_row(arguments: argparse.Namespace, first: Dataset) -> dict[str, str]:
    """The columns that give the weights, the counts and the groups."""
    found = {x.role: x.column for x in first.codebook.entries if x.role in ("weights", "counts")}
    found |= given(arguments, ["weights", "counts"])
    return found | ({"groups": first.grouped_by} if first.grouped_by else {})


@dataclass(frozen=True)
class Input:
    # The whole file, or if it comes in chunks its first rows, with an account of them all.
    data: Dataset
    chunks: Chunks | None = None
    # The weights, counts and groups, which `data` would otherwise bring with it.
    by_row: dict[str, Any] = field(default_factory=dict)

    @property
    def rows(self) -> Dataset | Chunks:
        return self.chunks or self.data

    def account(self) -> list[str]:
        account = self.data.account()
        if self.chunks:
            account[0] = (
                f"Read {self.data.path.name} in chunks: {counted(self.chunks.n_rows, 'row')}, "
                f"{counted(len(self.data.columns), 'column')}. Only the first "
                f"{counted(len(self.data), 'row')} were checked for ids and missing codes."
            )
        return account

    def as_json(self) -> dict[str, Any]:
        return account_json(self.data) | ({"rows": self.chunks.n_rows} if self.chunks else {})


def read_input(arguments: argparse.Namespace) -> Input:
    if not is_streamed(arguments):
        return Input(read(arguments.file, **read_arguments(arguments)))
    if unusable := [name for name, x in given(arguments, _NEED_ALL_ROWS).items() if x]:
        is_about_words = unusable[0] in _ABOUT_WORDS
        advice = ". Store answers in words as numbers or as ordered categories" * is_about_words
        flag = flag_of(unusable[0])
        raise ValueError(f"{flag} needs all the rows at once, not in chunks{advice}")
    with doubts_about(arguments.file):
        first = _first_rows(arguments)
    by_row = _by_row(arguments, first)
    later = [name for name, why in first.left_out.items() if why in _MAY_VARY_LATER]
    wanted = {*first.names, *later, *by_row.values()}
    whole = _scanned(arguments.file)
    columns = [name for name in whole.names if name in wanted]
    known = first.codebook.numeric_codes()
    codes = {name: known[name] for name in columns if name in known} or None
    left_out = {name: why for name, why in first.left_out.items() if name not in later}
    first = replace(first, path=arguments.file, left_out=left_out)
    return Input(first, scan(whole, columns=columns, missing_codes=codes), by_row)


def with_record(selection: Selection, first: Dataset) -> Selection:
    """So that a saved copy reads a new file as this one was read."""
    record = FileRecord.of(first, set(selection.names).intersection(first.names))
    assert record
    later = [name for name in selection.names if name not in first.names]
    records = [{"column": str(name), "role": "variable"} for name in later]
    codebook = Codebook.from_records([*record.codebook.to_records(), *records])
    return replace(selection, file=replace(record, codebook=codebook))
