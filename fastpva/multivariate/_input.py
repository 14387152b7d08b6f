"""Pairs up the blocks that a method is given. `_data` reads and checks each of them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypedDict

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
from .._data.weights import read_counts
from .._declared import Option, declared, differing
from .._errors import InputError, OptionValueError, counted, listed
from .._kernels.correlation.boundary import MIN_ROWS
from .._linalg.gram import require_square
from .._linalg.repair import is_semidefinite, repair_indefinite
from .._options import Grouped, RowWeights
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .._tolerances import RANK_TOLERANCE, SINGLE_RANK_TOLERANCE, TINY
from .._types import Columns, TableLike, Values
from ._covariance import BlockCovariance, CovarianceMatrix
from ._rows import Centre, Rows, Units

# A table or one column; or, beside `data`, which of its columns.
Block = TableLike | Values | Columns
# Rows by variables, or their covariance or correlation matrix.
Data = TableLike | Correlation
# Outside this range, products of columns may leave double precision.
_LEAST_SQUARES = 1e-280
_MOST_SQUARES = 1e290
_BY_ROW = ("weights", "counts", "groups")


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


def lined_up(blocks: Mapping[str, Any]) -> tuple[dict[str, Any], Any]:
    """With pandas blocks in the order of the first one's index, which is also returned."""
    rows = next((index for x in blocks.values() if (index := index_of(x)) is not None), None)
    lined = dict(blocks)
    for label, x in blocks.items():
        if rows is not None and index_of(x) is not None and len(x) == len(rows):
            lined[label] = in_row_order(x, rows, label)
    return lined, rows


def _tables(arguments: Mapping[str, Any], data: Any) -> tuple[list[tuple[Table, Schema]], Any]:
    """Each block, and any index of their rows."""
    if any(isinstance(value, Correlation) for value in (*arguments.values(), data)):
        raise TypeError(
            "a Correlation was given where rows are needed. Methods on blocks that need "
            "only a matrix take it as data=, with column names for the blocks"
        )
    if data is not None:
        whole = read_block(data, "data")
        schemas = _schemas(arguments, whole)
        return [(columns_at(whole, each.positions), each) for each in schemas], whole.row_labels
    tables = []
    lined, rows = lined_up(arguments)
    for label, x in lined.items():
        table = read_block(x, label)
        rows = table.row_labels if rows is None else rows
        [schema] = _schemas({label: [True] * len(table.names)}, table)
        names = schema.names if schema.is_labelled else [f"{label}{j}" for j in schema.positions]
        tables.append((table, replace(schema, names=[*names])))
    return tables, rows


# fmt: off
class _OfRows(TypedDict, total=False):
    weights: Annotated[Values | None, declared(RowWeights)["weights"]]
    counts: Annotated[Values | None, declared(RowWeights)["counts"]]
    missing: Annotated[Literal["auto", "complete"], Option("auto", None,
        "Whether to use every observed value, or only the rows with no gap.")]


class RowOptions(Grouped, _OfRows, total=False):
    pass


class BesideBlocks(_OfRows, total=False):
    """For a call in which `blocks` already means the blocks of columns."""

    groups: Annotated[Values | None, declared(Grouped)["groups"]]
    row_blocks: Annotated[bool | None, declared(Grouped)["blocks"]]
# fmt: on


@dataclass(frozen=True)
class ReadBlock:
    """A block's rows that are used, and how to read new ones."""

    schema: Schema
    columns: ColumnSet

    @property
    def constant(self) -> list[Hashable]:
        return [self.schema.names[j] for j in np.flatnonzero(self.columns.is_constant)]


@dataclass(frozen=True)
class ReadBlocks:
    blocks: list[ReadBlock]
    options: RowOptions
    notes: list[str]

    def units(self, parts: list[Any]) -> Units:
        """For these values of the same rows, which are less their observed means, or are bases."""
        columns = self.blocks[0].columns
        dense = [part for part in parts if isinstance(part, np.ndarray)]
        has_gaps = not all(block.columns.varying().complete for block in self.blocks)
        rows = Rows(parts, columns.weights, columns.groups, not (dense and has_gaps))
        # The numbers have been copied already. The caller could change the others.
        recorded = [*dense, *(x.columns.source.copy() for x in self.blocks[len(dense) :])]
        return Units(rows, recorded, self.options["blocks"])


def require_variation(is_constant: np.ndarray, label: str) -> None:
    if is_constant.all():
        raise ValueError(f"every column of {label} is constant or empty")


def _usable_rows(
    tables: list[tuple[Table, Schema]], needed: list[str], notes: list[str]
) -> np.ndarray:
    """Those with no gap in the `needed` blocks, and with a value in some block."""
    rows = len(tables[0][0].values)
    is_usable = np.ones(rows, bool)
    is_empty = np.ones(rows, bool)
    gap_counts: list[tuple[int, Hashable]] = []
    for table, schema in tables:
        gaps = np.isnan(table.values)
        is_empty &= gaps.all(axis=1) if gaps.any() else False
        if schema.label in needed and gaps.any():
            gaps[:, gaps.all(axis=0)] = False  # left out, or it would take every row with it
            is_usable &= ~gaps.any(axis=1)
            gap_counts += zip(gaps.sum(axis=0).tolist(), schema.names, strict=True)
    is_usable &= ~is_empty
    if dropped := int((~is_usable).sum()):
        notes.append(f"Left out {counted(dropped, 'row')} with gaps, of {rows:,}.")
    if gap_counts and is_usable.sum() < MIN_ROWS:
        worst = [name for count, name in sorted(gap_counts, key=lambda each: -each[0]) if count]
        raise ValueError(
            f"too few rows: there are {is_usable.sum()} without a gap, and at least {MIN_ROWS} are "
            f"needed. The most gaps are in {listed(worst)}"
        )
    return is_usable


def read_blocks(
    arguments: Mapping[str, Any], data: Any, options: RowOptions, needed: str | None = None
) -> ReadBlocks:
    """With `data`, the arguments name its columns. A row with a gap in `needed` is left out."""
    tables, index = _tables(arguments, data)
    lengths = {schema.label: len(table.values) for table, schema in tables}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the blocks differ in their numbers of rows: {lengths}")
    require_memory(sum(24 * table.values.size for table, _ in tables), "a copy of the data")
    by_row: dict[str, Any] = {"groups": None, "blocks": options["blocks"]}
    for given in [*(table.by_row for table, _ in tables), options]:
        by_row |= {name: x for name in _BY_ROW if (x := given.get(name)) is not None}
    notes: list[str] = []
    is_complete = options["missing"] == "complete"
    is_usable = _usable_rows(tables, [x for x in arguments if is_complete or x == needed], notes)
    counts = in_row_order(by_row.get("counts"), index, "counts")
    by_row["counts"] = read_counts(counts, is_usable.size) * is_usable
    blocks = []
    for table, schema in tables:
        columns = read_columns(replace(table, names=schema.names, row_labels=index), by_row, True)
        coding = replace(schema, categories=columns.categories, origins=columns.origins)
        blocks.append(ReadBlock(coding, columns))
    if columns.groups is not None and not np.ptp(columns.groups):
        notes.append("All the rows are in one group, so they are taken as independent.")
    return ReadBlocks(blocks, options, [*notes, *columns.notes])


@dataclass(frozen=True)
class Centring:
    """Turns new rows of a block into scores. After fitting a matrix, it has only the schema."""

    schema: Schema
    # What was taken from each column before its `centre` was found.
    origins: np.ndarray | None = None
    centre: Centre | None = None

    def scores(self, data: Any, coefficients: np.ndarray) -> np.ndarray:
        if self.centre is None:
            raise ValueError(
                "this was fitted to a matrix, which does not say how to centre and scale new rows. "
                "Put them on the matrix's scale, and multiply by the coefficients"
            )
        unused = np.count_nonzero(coefficients, axis=1) == 0
        return self.centre.times(self.schema.read(data, unused) - self.origins, coefficients)


def centred(block: ReadBlock) -> tuple[np.ndarray, np.ndarray]:
    """The values less their observed means, and those means."""
    columns = block.columns
    source = columns.source
    constant = columns.is_constant
    require_variation(constant, block.schema.label)
    refuse_nominal(columns)
    shares = columns.weights.shares
    if columns.complete:
        means = np.einsum("ij,i->j", source, shares)
    else:
        masses = np.einsum("ij,i->j", ~np.isnan(source), shares)
        means = np.einsum("ij,i->j", np.nan_to_num(source), shares) / np.maximum(masses, TINY)
    means[constant] = np.nan_to_num(np.fmax.reduce(source[:, constant]))
    values = np.subtract(source, means, dtype=float)
    values[:, constant] = 0
    known = values if columns.complete else np.nan_to_num(values)
    squares = np.einsum("ij,ij->j", known, known)
    if not (fits := constant | ((squares > _LEAST_SQUARES) & (squares < _MOST_SQUARES))).all():
        name = block.schema.names[fits.argmin()]
        raise ValueError(f"column {name!r} is too large or too small to square; rescale it")
    return values, means


@dataclass
class NumericBlocks:
    """What a linear method works on. The method adds its own notes."""

    covariance: BlockCovariance
    centrings: list[Centring]
    n_rows: int | None
    left_out: list[Hashable]
    notes: list[str]
    # None for a matrix.
    units: Units | None = None
    # The method of a Correlation.
    estimator: str | None = None

    @classmethod
    def of(cls, read: ReadBlocks, bases: Sequence[Any] = ()) -> "NumericBlocks":
        """The last blocks are given as their `bases`, if any are."""
        blocks = read.blocks[: len(read.blocks) - len(bases)]
        values, origins = zip(*map(centred, blocks), strict=True)
        units = read.units([*values, *bases])
        rows = units.given
        schemas = [block.schema for block in blocks]
        left_out = [name for block in blocks for name in block.constant]
        centrings = [*map(Centring, schemas, origins, rows.centres)]
        return cls(rows.covariance, centrings, rows.count, left_out, read.notes, units)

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
    estimator = source.method if isinstance(source, Correlation) else None
    centrings = [*map(Centring, schemas)]
    return NumericBlocks(covariance, centrings, n_rows, left_out, notes, None, estimator)


def read_numeric(arguments: Mapping[str, Any], data: Any, options: RowOptions) -> NumericBlocks:
    """Like `read_blocks`, but `data`, or a lone argument, may be a Correlation or a matrix."""
    label, source = next(iter(arguments.items())) if len(arguments) == 1 else ("data", data)
    if source is not None:
        source = source if isinstance(source, Correlation) else read_block(source, label)
        if isinstance(source, Correlation) or looks_like_matrix(source):
            if changed := differing(RowOptions, {k: options.get(k) for k in declared(RowOptions)}):
                raise OptionValueError(changed[0], f"needs rows, but {label} is a matrix")
            everything = {label: [True] * len(source.names)}
            return _from_matrix(everything if data is None else arguments, source)
    if len(arguments) == 1:
        return NumericBlocks.of(read_blocks({label: source}, None, options))
    return NumericBlocks.of(read_blocks(arguments, source, options))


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
