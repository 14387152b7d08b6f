"""Reads AnnData and Matrix Market files. They hold numbers alone, so nothing is in doubt."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ..._data.containers import read_table
from ..._data.labels import numbered_repeats
from ..._data.sparse import layer_in
from ..._data.table import Table, check_unique
from ..._optional import require
from ..._runtime.memory import require_memory
from ..dataset import Dataset
from ..formats.text import PACKED
from ..options import ReadOptions
from ..patterns import chosen_columns, match_column, match_columns

_SUFFIXES = (".h5ad", ".mtx", ".mtx.gz", ".mtx.bz2")
_GENES = "Gene Expression"
_USABLE = {
    "transpose",
    "columns",
    "drop",
    "keep_nominal",
    "keep_empty_rows",
    "valid_codes",
    "weights",
    "counts",
    "groups",
    "with_roles",
}


def is_sparse_file(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) or _part_of_run(path, "matrix.mtx") is not None


def _part_of_run(folder: Path, *names: str) -> Path | None:
    """One of the files in a folder that Cell Ranger wrote."""
    paths = (folder / f"{name}{packing}" for name in names for packing in ("", ".gz"))
    return next(filter(Path.is_file, paths), None)


def _read_names(path: Path) -> Any:
    return require("pandas", "cli").read_table(path, header=None, dtype=str, na_filter=False)


def _other_features(names: Sequence[Any], kinds: Any) -> dict[str, str]:
    """Beside genes, Cell Ranger counts antibodies and guides, which are no part of a gene panel."""
    if kinds is None or _GENES not in list(kinds):
        return {}
    pairs = zip(map(str, names), kinds, strict=True)
    return {name: f"features of the type {kind!r}" for name, kind in pairs if kind != _GENES}


@dataclass(frozen=True)
class _Contents:
    table: Table
    # By name, a value for each row.
    about_rows: Any = field(default_factory=dict)
    other_features: dict[str, str] = field(default_factory=dict)
    ids: np.ndarray | None = None
    id_column: str = "id"


def _annotated(path: Path, transpose: bool, layer: str | None, usual: str | None) -> _Contents:
    anndata = require("anndata", "anndata")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of repeated names, which are numbered below
            data = anndata.read_h5ad(path)
    except Exception as error:  # its errors for a damaged file are of many kinds
        raise ValueError(f"{path.name} cannot be read as an AnnData file: {error}") from None
    data = data.T if transpose else data
    layer = layer or layer_in(data, usual)
    table = replace(read_table(data, keep_sparse=True, layer=layer), layer=layer)
    others = _other_features(table.names, data.var.get("feature_types"))
    ids = data.obs_names
    return _Contents(table, data.obs, others, ids.to_numpy(), ids.name or "id")


def _read_matrix(path: Path) -> Any:
    """As real numbers. Under a header that says integer, SciPy would read 1e+05 as 1."""
    from scipy import io

    path.stat()
    try:
        rows, columns, entries, *_ = io.mminfo(path)
        require_memory(60 * entries + 100 * max(rows, columns), f"reading {path.name}")
        with PACKED.get(path.suffix.lower(), partial(open, mode="rb"))(path) as file:
            header = re.sub(rb"(?i)\binteger\b", b"real", file.readline())
            return io.mmread(BytesIO(header + file.read()))
    except (ValueError, OSError, EOFError, OverflowError) as error:
        raise ValueError(f"{path.name} cannot be read as a Matrix Market file: {error}") from None


def _depths(table: Table, other_features: dict[str, str]) -> Any:
    """Each cell's count over all the genes, under Scanpy's name for it."""
    is_gene = np.array([name not in other_features for name in table.names], float)
    return require("pandas", "cli").DataFrame({"total_counts": table.values @ is_gene})


def _market(path: Path, transpose: bool, names: Path | None) -> _Contents:
    """Cell Ranger's list of features, beside its matrix, shows that the genes are in rows."""
    path = _part_of_run(path, "matrix.mtx") or path
    matrix = _read_matrix(path)
    prefix = path.name.partition("matrix.mtx")[0]
    features = _part_of_run(path.parent, f"{prefix}features.tsv", f"{prefix}genes.tsv")
    lines = None if names is None else _read_names(names)
    if names is None and features and len(genes := _read_names(features)) == matrix.shape[0]:
        lines = genes
        transpose = True
    table = read_table(matrix.T if transpose else matrix, keep_sparse=True)
    if lines is None:
        return _Contents(table)
    if len(lines) != len(table.names):
        advice = (
            ". They match the rows, so try --transpose"
            if len(lines) == table.values.shape[0]
            else ""
        )
        raise ValueError(
            f"--names has {len(lines):,} names for {len(table.names):,} columns{advice}"
        )
    table = replace(table, names=numbered_repeats(lines[0].tolist()))
    found = _Contents(table, other_features=_other_features(table.names, lines.get(2)))
    if names is None:
        found = replace(found, about_rows=_depths(table, found.other_features))
    barcodes = _part_of_run(path.parent, f"{prefix}barcodes.tsv")
    if transpose and barcodes and len(cells := _read_names(barcodes)) == table.values.shape[0]:
        return replace(found, ids=cells[0].to_numpy(), id_column="barcode")
    return found


def _beside(table: Table, others: Table) -> Table:
    from scipy import sparse

    join = np.hstack if isinstance(table.values, np.ndarray) else sparse.hstack
    shift = len(table.names)
    names = [*table.names, *others.names]
    check_unique(names)
    return Table(
        read_table(join([table.values, others.values]), keep_sparse=True).values,
        names,
        {shift + j: levels for j, levels in others.categories.items()},
        frozenset(shift + j for j in others.unordered),
    )


def read_sparse_file(path: Path, options: ReadOptions, usual_layer: str | None = None) -> Dataset:
    """The columns with roles, the weights and the groups may come from `obs`."""
    is_annotated = path.suffix.lower() == ".h5ad"
    usable = {*_USABLE, "layer" if is_annotated else "names"}
    if unusable := [name for name in options.given() if name not in usable]:
        raise ValueError(f"{options.spell(unusable[0])} does not apply to {path.name}")
    if is_annotated:
        found = _annotated(path, options.transpose, options.layer, usual_layer)
    else:
        found = _market(path, options.transpose, options.names and Path(options.names))
    table = found.table
    about_rows = found.about_rows
    everything = list(map(str, table.names))
    unwanted = chosen_columns(everything, options)[1]
    left_out = unwanted if options.columns else found.other_features | unwanted
    if left_out:
        kept = [j for j, name in enumerate(everything) if name not in left_out]
        table = Table(table.values[:, kept], [everything[j] for j in kept])
    wanted = [] if isinstance(options.keep_nominal, bool) else options.keep_nominal
    wanted = [*wanted, *options.with_roles]
    if roles := [
        name
        for name in match_columns(wanted, [*everything, *about_rows], "columns with a role")
        if name in about_rows
    ]:
        table = _beside(table, read_table(about_rows[roles]))
        everything = everything + roles
    named = {
        role: match_column(name, list(about_rows), options.spell(role))
        for role in ("weights", "counts", "groups")
        if (name := getattr(options, role))
    }
    by_row: dict[str, Any] = {role: about_rows[name].to_numpy() for role, name in named.items()}
    kind = "an AnnData file" if is_annotated else "a Matrix Market file"
    if found.ids is not None:
        by_row |= {"id_column": found.id_column, "ids": found.ids}
    table = replace(table, layer=found.table.layer)
    by_row |= {"grouped_by": named.get("groups"), "_unwanted": frozenset(unwanted)}
    return Dataset(path, kind, everything, left_out, [], table, **by_row)
