"""Pairs up the blocks that a method is given. `_data` reads and checks each of them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._correlation.repaired import matrix_values
from .._correlation.result import Correlation
from .._data.columns import ColumnSet, read_columns, refuse_nominal
from .._data.containers import read_block
from .._data.labels import in_row_order, index_of
from .._data.matrix import looks_like_matrix, read_matrix
from .._data.names import find_columns
from .._data.schema import Schema
from .._data.table import Table, columns_at, is_labelled
from .._errors import InputError, counted, listed
from .._kernels.correlation.boundary import MIN_ROWS
from .._linalg.gram import require_square
from .._linalg.repair import is_semidefinite, repair_indefinite
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .._tolerances import RANK_TOLERANCE, SINGLE_RANK_TOLERANCE
from .._types import Columns, TableLike, Values
from ._covariance import BlockCovariance, CovarianceMatrix, Sample

# A table or one column; or, beside `data`, which of its columns.
Block = TableLike | Values | Columns
# Rows by variables, or their covariance or correlation matrix.
Data = TableLike | Correlation
# Outside this range, products of columns may leave double precision.
_LEAST_SQUARES = 1e-280
_MOST_SQUARES = 1e290


def _schemas(arguments: Mapping[str, Any], source: Table | Correlation) -> list[Schema]:
    """For arguments that name columns of one source."""
    schemas = []
    names = source.names
    for label, keys in arguments.items():
        if np.ndim(keys) > 1:
            raise TypeError(f"with data=, {label} must name columns of it")
        if not (at := find_columns(keys, names, label)):
            raise ValueError(f"{label} has no columns")
        own = [names[j] for j in at]
        schemas.append(Schema(label, own, {}, is_labelled(names), at, len(names)))
    uses = np.bincount(np.concatenate([schema.positions for schema in schemas]))
    if shared := [names[j] for j in np.flatnonzero(uses > 1)]:
        raise ValueError(f"blocks must not overlap, but they share {listed(shared)}")
    return schemas


def _tables(arguments: Mapping[str, Any], data: Any) -> list[tuple[Table, Schema]]:
    if any(isinstance(value, Correlation) for value in (*arguments.values(), data)):
        raise TypeError(
            "a Correlation was given where rows are needed. Methods on blocks that need "
            "only a matrix take it as data=, with column names for the blocks"
        )
    if data is not None:
        whole = read_block(data, "data")
        return [(columns_at(whole, each.positions), each) for each in _schemas(arguments, whole)]
    rows = next((index for x in arguments.values() if (index := index_of(x)) is not None), None)
    tables = []
    for label, x in arguments.items():
        is_paired = rows is not None and index_of(x) is not None and len(x) == len(rows)
        table = read_block(in_row_order(x, rows, label) if is_paired else x, label)
        [schema] = _schemas({label: [True] * len(table.names)}, table)
        names = schema.names if schema.is_labelled else [f"{label}{j}" for j in schema.positions]
        tables.append((table, replace(schema, names=[*names])))
    return tables


@dataclass(frozen=True)
class CompleteRows:
    """A block's rows that have no gap in any block, and how to read new ones."""

    schema: Schema
    columns: ColumnSet

    @property
    def constant(self) -> list[Hashable]:
        return [self.schema.names[j] for j in np.flatnonzero(self.columns.is_constant)]


def require_variation(is_constant: np.ndarray, label: str) -> None:
    if is_constant.all():
        raise ValueError(f"every column of {label} is constant or empty")


def read_blocks(
    arguments: Mapping[str, Any], data: Any = None
) -> tuple[list[CompleteRows], list[str]]:
    """Each argument's complete rows, and notes. With `data`, the arguments name its columns."""
    tables = _tables(arguments, data)
    for table, _ in tables:
        for name in ("weights", "counts"):
            if table.by_row.get(name) is not None:
                raise ValueError(
                    f"the file was read with {name}, which this method cannot use. Read it with "
                    "that column dropped, or for PCA and CCA fit fastpva.correlation(data), which "
                    "uses them"
                )
    lengths = {schema.label: len(table.values) for table, schema in tables}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the blocks differ in their numbers of rows: {lengths}")
    require_memory(sum(24 * table.values.size for table, _ in tables), "a copy of the data")
    gaps = np.hstack([np.isnan(table.values) for table, _ in tables])
    complete = np.ones(len(gaps), bool)
    notes = []
    if gaps.any():
        gaps[:, gaps.all(axis=0)] = False  # left out, or it would take every row with it
        complete = np.logical_not(gaps.any(axis=1))
    if dropped := int((~complete).sum()):
        notes.append(f"Left out {counted(dropped, 'row')} with gaps, of {complete.size:,}.")
    if dropped and complete.sum() < MIN_ROWS:
        names = [name for _, each in tables for name in each.names]
        counts = gaps.sum(axis=0)
        worst = [names[j] for j in np.argsort(-counts, kind="stable") if counts[j]]
        raise ValueError(
            f"too few rows: there are {complete.sum()} without a gap, and at least {MIN_ROWS} are "
            f"needed. Leave out the columns with the most gaps ({listed(worst)}), or for PCA and "
            "CCA fit fastpva.correlation(data), which uses each pair's own rows"
        )
    blocks = []
    for table, schema in tables:
        columns = read_columns(replace(table, names=schema.names), {"counts": complete}, True)
        coding = replace(schema, categories=columns.categories, origins=columns.origins)
        blocks.append(CompleteRows(coding, columns))
    return blocks, notes


@dataclass(frozen=True)
class Centring:
    """Turns new rows of a block into centred ones. `means` is None after fitting a matrix."""

    schema: Schema
    means: np.ndarray | None = None

    def scores(self, data: Any, coefficients: np.ndarray) -> np.ndarray:
        if self.means is None:
            raise ValueError(
                "this was fitted to a matrix, which does not say how to centre and scale new rows. "
                "Put them on the matrix's scale, and multiply by the coefficients"
            )
        unused = np.count_nonzero(coefficients, axis=1) == 0
        return (self.schema.read(data, unused) - self.means) @ coefficients


def centre(block: CompleteRows) -> tuple[np.ndarray, Centring]:
    source = block.columns.source
    constant = block.columns.is_constant
    require_variation(constant, block.schema.label)
    refuse_nominal(block.columns)
    totals = np.einsum("ij->j", source, dtype=float)  # quicker than a mean over few columns
    means = np.where(constant, np.nan_to_num(source[0]), totals / len(source))
    values = np.subtract(source, means, dtype=float)
    values[:, constant] = 0
    squares = np.einsum("ij,ij->j", values, values)
    if not (fits := constant | ((squares > _LEAST_SQUARES) & (squares < _MOST_SQUARES))).all():
        name = block.schema.names[fits.argmin()]
        raise ValueError(f"column {name!r} is too large or too small to square; rescale it")
    return values, Centring(block.schema, means)


@dataclass
class NumericBlocks:
    """What a linear method works on. The method adds its own notes."""

    covariance: BlockCovariance
    centrings: list[Centring]
    n_rows: int | None
    left_out: list[Hashable]
    notes: list[str]

    @property
    def names(self) -> list[Hashable]:
        return [name for centring in self.centrings for name in centring.schema.names]


def _from_matrix(arguments: Mapping[str, Any], source: Table | Correlation) -> NumericBlocks:
    if isinstance(source, Correlation):
        source._require_square()
    schemas = _schemas(arguments, source)
    order = np.concatenate([schema.positions for schema in schemas])
    require_square(order.size, 3)
    whole = matrix_values(source)[0]
    n_rows = getattr(source, "n_rows", None)
    notes = ["The table is square and symmetric, so it was read as a covariance matrix."]
    if isinstance(source, Correlation):
        notes = [*source.notes, *source.flagged.summary("counted as 0")]
    for schema in schemas:
        require_variation(whole.diagonal()[schema.positions] == 0, schema.label)
    matrix = whole[np.ix_(order, order)].astype(float, copy=False)
    constant = matrix.diagonal() == 0
    matrix[constant] = matrix[:, constant] = 0
    if not is_semidefinite(matrix):
        matrix, report = repair_indefinite(matrix, "clip")
        notes.append(
            f"{report} That leaves it singular, so an eigenvalue of 0 or a canonical correlation "
            "of 1 may come from the repair."
        )
    covariance = CovarianceMatrix(matrix, [len(schema.names) for schema in schemas])
    left_out = [source.names[j] for j in order[constant]]
    return NumericBlocks(covariance, [*map(Centring, schemas)], n_rows, left_out, notes)


def read_numeric(arguments: Mapping[str, Any], data: Any = None) -> NumericBlocks:
    """Like `read_blocks`, but `data`, or a lone argument, may be a Correlation or a matrix."""
    label, source = next(iter(arguments.items())) if len(arguments) == 1 else ("data", data)
    if source is not None:
        source = source if isinstance(source, Correlation) else read_block(source, label)
        if isinstance(source, Correlation) or looks_like_matrix(source):
            everything = {label: [True] * len(source.names)}
            return _from_matrix(everything if data is None else arguments, source)
    is_lone = len(arguments) == 1
    blocks, notes = read_blocks({label: source}) if is_lone else read_blocks(arguments, source)
    values, centrings = zip(*map(centre, blocks), strict=True)
    left_out = [name for block in blocks for name in block.constant]
    return NumericBlocks(Sample([*values]), [*centrings], len(values[0]), left_out, notes)


@dataclass(frozen=True)
class Symmetric:
    """A symmetric matrix, with the share of its size below which entries are rounding."""

    values: np.ndarray
    names: list[Hashable]
    tolerance: float
    notes: list[str]


def read_symmetric(given: Any, label: str, names: list[Hashable] | None = None) -> Symmetric:
    """A matrix that may be indefinite, put in the order of `names` if both have labels."""
    notes: list[str] = []
    if isinstance(given, Correlation):
        values, notes = matrix_values(given)
        given = Table(values, given.names)
    try:
        matrix = read_matrix(given, Runner(), role=label)
    except InputError as error:  # its remedy is one for selection
        raise ValueError(error.problem) from None
    values = matrix.values
    found = matrix.names
    size = len(names or matrix.names)
    if len(found) != size:
        raise ValueError(f"{label} must be {size} by {size}, but its shape is {values.shape}")
    require_square(size, 4)
    # A data frame that was made from an array has positions for labels.
    if names and is_labelled(names) and is_labelled(found) and found != [*range(size)]:
        order = Schema(label, names, {}, True, [], size).find(Table(values, found))
        values = values[np.ix_(order, order)]
        found = names
    tolerance = SINGLE_RANK_TOLERANCE if values.dtype == np.float32 else RANK_TOLERANCE
    return Symmetric(np.add(values, values.T, dtype=float) / 2, found, tolerance, notes)
