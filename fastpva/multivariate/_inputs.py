"""Reads blocks of columns or a matrix for fitting, and new rows in the same terms."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._correlation.repair import is_semidefinite, repair_indefinite
from .._correlation.result import Correlation
from .._data.columns import refuse_nominal
from .._data.matrix import looks_like_matrix, read_matrix
from .._data.names import find_columns
from .._data.table import Table, assemble, default_names, read_table, read_vector
from .._errors import counted, listed
from .._kernels.boundary import MIN_ROWS
from .._memory import require_memory
from .._parallel import Runner
from ._covariance import Covariance, Given, Rows, require_square

# Outside these ranges, a column's sum of squares may leave double precision.
_LEAST_RANGE, _MOST_RANGE = 1e-140, 1e140


def _is_labelled(names: list[Hashable]) -> bool:
    return names != default_names(len(names))


def _read(data: Any, label: str) -> Table:
    """A table, or a single column as a table."""
    if isinstance(data, Correlation):
        raise TypeError(
            f"{label} is a Correlation, where rows are needed. Methods on blocks that need only "
            "a matrix take it as data=, with column names for the blocks"
        )
    shape = getattr(data, "shape", None)
    is_flat = isinstance(data, list | tuple) and not (data and np.ndim(data[0]))
    is_vector = shape is not None and len(shape) == 1 and not getattr(data.dtype, "names", None)
    if not (is_flat or is_vector or (hasattr(data, "null_count") and shape is None)):
        return read_table(data)
    name = getattr(data, "name", None) or "x0"
    column = read_vector(data, name if name != "x0" else label)
    return assemble([column], [name], len(column.values))


def _columns(table: Table, positions: list[int]) -> Table:
    if positions == list(range(len(table.names))):
        return table
    places = {j: place for place, j in enumerate(positions)}
    return Table(
        table.values[:, positions],
        [table.names[j] for j in positions],
        {places[j]: labels for j, labels in table.categories.items() if j in places},
        frozenset(places[j] for j in table.unordered if j in places),
    )


def _refuse_infinite(infinite: np.ndarray, names: list[Hashable]) -> None:
    if infinite.any():
        found = listed([names[j] for j in np.flatnonzero(infinite)])
        raise ValueError(f"infinite values in {found}; use NaN for a missing value")


@dataclass(frozen=True)
class Schema:
    """How a block was read: its columns, and where they were in a table of `width` columns."""

    label: str
    names: list[Hashable]
    categories: dict[int, list[Any]]
    is_labelled: bool
    positions: list[int]
    width: int

    def _find(self, table: Table) -> list[int]:
        if self.is_labelled and _is_labelled(table.names):
            lookup = {name: j for j, name in enumerate(table.names)}
            if missing := [name for name in self.names if name not in lookup]:
                raise ValueError(f"{self.label} lacks the fitted columns {listed(missing)}")
            return [lookup[name] for name in self.names]
        if len(table.names) == self.width:
            return self.positions
        if len(table.names) == len(self.names):
            return list(range(len(self.names)))
        raise ValueError(
            f"{self.label} has {counted(len(table.names), 'column')}, "
            f"but {len(self.names)} were fitted"
        )

    def read(self, data: Any, ignored: np.ndarray) -> np.ndarray:
        """New rows in the order and coding of the fit, with 0 in the `ignored` columns."""
        table = _read(data, self.label)
        table = _columns(table, self._find(table))
        values = np.array(table.values, dtype=float)
        values[:, ignored] = 0
        _refuse_infinite(np.isinf(values).any(axis=0), self.names)
        for j in self.categories.keys() | table.categories.keys():
            if not ignored[j]:
                values[:, j] = self._recode(j, values[:, j], table.categories.get(j))
        return values

    def _recode(self, j: int, values: np.ndarray, labels: list[Any] | None) -> np.ndarray:
        present = ~np.isnan(values)
        distinct, codes = np.unique(values[present], return_inverse=True)
        found = distinct.tolist() if labels is None else [labels[int(k)] for k in distinct]
        if j in self.categories:
            places = {label: place for place, label in enumerate(self.categories[j])}
            self.refuse_unseen(j, [label for label in found if label not in places])
            found = [places[label] for label in found]
        elif any(isinstance(label, str) for label in found):
            raise TypeError(f"column {self.names[j]!r} holds text, but was fitted as numbers")
        values[present] = np.array(found, float)[codes]
        return values

    def labels(self, j: int, codes: np.ndarray) -> list[Any]:
        """What these values of column j stand for."""
        if j in self.categories:
            return [self.categories[j][int(code)] for code in codes]
        return [int(code) if code.is_integer() else code for code in codes.tolist()]

    def refuse_unseen(self, j: int, labels: list[Any]) -> None:
        if labels:
            raise ValueError(
                f"column {self.names[j]!r} has levels that were not seen in fitting: "
                f"{listed(labels)}"
            )


@dataclass(frozen=True)
class Block:
    """Complete rows in an array of our own, or None if a matrix was given."""

    schema: Schema
    values: Any
    is_constant: np.ndarray
    unordered: frozenset[int] = frozenset()

    @property
    def constant(self) -> list[Hashable]:
        return [self.schema.names[j] for j in np.flatnonzero(self.is_constant)]

    def require_variation(self) -> None:
        if self.is_constant.all():
            raise ValueError(f"every column of {self.schema.label} is constant or empty")


def _locate(arguments: Mapping[str, Any], names: list[Hashable]) -> list[list[int]]:
    found = []
    for label, keys in arguments.items():
        if np.ndim(keys) > 1:
            raise TypeError(f"with data=, {label} must name columns of it")
        found.append(find_columns(keys, names, label))
        if not found[-1]:
            raise ValueError(f"{label} has no columns")
    uses = np.bincount(np.concatenate(found))
    if shared := [names[j] for j in np.flatnonzero(uses > 1)]:
        raise ValueError(f"blocks must not overlap, but they share {listed(shared)}")
    return found


def _tables(arguments: Mapping[str, Any], data: Any) -> list[tuple[Table, Schema]]:
    if data is None:
        sources = [_read(value, label) for label, value in arguments.items()]
        places = [list(range(len(table.names))) for table in sources]
    else:
        sources = [_read(data, "data")] * len(arguments)
        places = _locate(arguments, sources[0].names)
    out = []
    for label, source, positions in zip(arguments, sources, places, strict=True):
        if not positions:
            raise ValueError(f"{label} has no columns")
        table, labelled = _columns(source, positions), _is_labelled(source.names)
        names = table.names if labelled or data is not None else [f"{label}{j}" for j in positions]
        width = len(source.names)
        out.append((table, Schema(label, [*names], table.categories, labelled, positions, width)))
    return out


def read_blocks(arguments: Mapping[str, Any], data: Any = None) -> tuple[list[Block], list[str]]:
    """Each argument's rows that have no gap in any of them, and notes.

    With `data`, the arguments name its columns.
    """
    tables = _tables(arguments, data)
    lengths = {schema.label: len(table.values) for table, schema in tables}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the blocks differ in their numbers of rows: {lengths}")
    require_memory(sum(24 * table.values.size for table, _ in tables), "a copy of the data")
    arrays = [np.array(table.values, dtype=float) for table, _ in tables]
    incomplete = np.zeros(len(arrays[0]), bool)
    for values in arrays:
        if (gaps := np.isnan(values)).any():
            empty = gaps.all(axis=0)  # left out as constant, or it would take every row with it
            values[:, empty] = 0
            incomplete |= gaps[:, ~empty].any(axis=1)
    dropped, notes = int(incomplete.sum()), []
    if (count := incomplete.size - dropped) < MIN_ROWS:
        raise ValueError(
            f"too few rows: there are {count} without a gap, and at least {MIN_ROWS} are needed"
        )
    if dropped:
        notes.append(f"Left out {counted(dropped, 'row')} with gaps, of {incomplete.size:,}.")
        arrays = [values[~incomplete] for values in arrays]
    blocks = []
    for values, (table, schema) in zip(arrays, tables, strict=True):
        lowest, highest = values.min(axis=0), values.max(axis=0)
        _refuse_infinite(np.isinf(lowest) | np.isinf(highest), schema.names)
        half = highest / 2 - lowest / 2
        if (extreme := (lowest < highest) & ((half < _LEAST_RANGE) | (half > _MOST_RANGE))).any():
            name = schema.names[extreme.argmax()]
            raise ValueError(f"column {name!r} is too large or too small to square; rescale it")
        blocks.append(Block(schema, values, lowest == highest, table.unordered))
    return blocks, notes


@dataclass(frozen=True)
class Centring:
    """Turns new rows of a block into centred ones. `means` is None after fitting a matrix."""

    schema: Schema
    means: np.ndarray | None

    def scores(self, data: Any, coefficients: np.ndarray) -> np.ndarray:
        if self.means is None:
            raise ValueError(
                "this was fitted to a matrix, which does not say how to centre and scale new rows. "
                "Put them on the matrix's scale, and multiply by the coefficients"
            )
        return (
            self.schema.read(data, np.count_nonzero(coefficients, axis=1) == 0) - self.means
        ) @ coefficients


def centre(block: Block) -> Centring:
    """Centre a block of numbers in place."""
    schema, values = block.schema, block.values
    refuse_nominal(Table(values, schema.names, schema.categories, block.unordered))
    means = np.where(block.is_constant, values[0], values.mean(axis=0))
    values -= means
    return Centring(schema, means)


@dataclass(frozen=True)
class Numbers:
    """Blocks of numeric columns, as the linear methods take them."""

    covariance: Covariance
    centrings: list[Centring]
    n_rows: int | None
    left_out: list[Hashable]
    notes: list[str]

    @property
    def names(self) -> list[Hashable]:
        return [name for centring in self.centrings for name in centring.schema.names]

    def noting(self, notes: list[str]) -> "Numbers":
        return replace(self, notes=self.notes + notes)

    def keeping_constants(self) -> "Numbers":
        return replace(self, left_out=[])


def without_rows(names: list[Hashable]) -> Centring:
    return Centring(Schema("x", names, {}, True, [], 0), None)


def _from_matrix(arguments: Mapping[str, Any], source: Correlation | Table) -> Numbers:
    places = _locate(arguments, source.names)
    order = np.concatenate(places)
    names = [source.names[j] for j in order]
    require_square(order.size, 3)
    if isinstance(source, Correlation):
        whole, n_rows, notes = source.matrix, source.n_rows, list(source.notes)
    else:
        whole, n_rows = read_matrix(source, Runner()).values, None
        notes = ["The table is square and symmetric, so it was read as a covariance matrix."]
    matrix = whole[np.ix_(order, order)].astype(float, copy=False)
    constant = ~(matrix.diagonal() > 0)
    matrix[constant] = matrix[:, constant] = 0
    if (undefined := np.isnan(matrix)).any():
        i, j = np.unravel_index(undefined.argmax(), undefined.shape)
        notes.append(
            f"{counted(int(undefined.sum()) // 2, 'undefined correlation')} counted as 0 "
            f"(the first is {names[i]!r} with {names[j]!r})."
        )
        matrix[undefined] = 0
    if not is_semidefinite(matrix):
        matrix, report = repair_indefinite(matrix, "clip")
        notes.append(
            f"{report} That leaves it singular, so an eigenvalue of 0 or a canonical correlation "
            "of 1 may come from the repair."
        )
    centrings = [without_rows([source.names[j] for j in block]) for block in places]
    for label, block, centring in zip(arguments, places, centrings, strict=True):
        schema = replace(centring.schema, label=label)
        Block(schema, None, ~(whole.diagonal()[block] > 0)).require_variation()
    left_out = [names[j] for j in np.flatnonzero(constant)]
    return Numbers(Given(matrix, [*map(len, places)]), centrings, n_rows, left_out, notes)


def read_numbers(arguments: Mapping[str, Any], data: Any = None) -> Numbers:
    """Like `read_blocks`, but `data`, or a lone argument, may be a Correlation or a matrix."""
    if len(arguments) == 1:
        [(label, data)] = arguments.items()
        data = data if isinstance(data, Correlation) else _read(data, label)
        if isinstance(data, Correlation) or looks_like_matrix(data):
            return _from_matrix({label: [True] * len(data.names)}, data)
        arguments, data = {label: data}, None
    elif data is not None:
        data = data if isinstance(data, Correlation) else _read(data, "data")
        if isinstance(data, Correlation) or looks_like_matrix(data):
            return _from_matrix(arguments, data)
    blocks, notes = read_blocks(arguments, data)
    for block in blocks:
        block.require_variation()
    centrings = [centre(block) for block in blocks]
    rows = Rows.of([block.values for block in blocks])
    left_out = [name for block in blocks for name in block.constant]
    return Numbers(rows, centrings, rows.n_rows, left_out, notes)


@dataclass(frozen=True)
class Symmetric:
    """A symmetric matrix, with the share of its size below which entries are rounding."""

    values: np.ndarray
    names: list[Hashable]
    tolerance: float


def read_symmetric(matrix: Any, label: str, names: list[Hashable] | None = None) -> Symmetric:
    """A matrix that may be indefinite, put in the order of `names` if both have labels."""
    if isinstance(matrix, Correlation):
        matrix = Table(matrix.matrix, matrix.names)
    table = read_table(matrix)
    values, found = table.values, table.names
    if table.categories:
        raise TypeError(f"{label} must hold numbers")
    size = len(found if names is None else names)
    if values.shape != (size, size) or not size:
        raise ValueError(f"{label} must be {size} by {size}, but its shape is {values.shape}")
    require_square(size, 4)
    tolerance = 1e-5 if values.dtype == np.float32 else 1e-10
    values = values.astype(float, copy=False)
    if not np.isfinite(values).all():
        j = int(np.isfinite(values).sum(axis=0).argmin())
        raise ValueError(f"{label} must be finite, but is not for {found[j]!r}")
    scales = np.sqrt(np.abs(values).max(axis=0))
    if (np.abs(values - values.T) > np.outer(10 * tolerance * scales, scales)).any():
        raise ValueError(f"{label} is not symmetric")
    # A data frame that was made from an array has positions for labels.
    if names and _is_labelled(names) and _is_labelled(found) and found != [*range(size)]:
        order = Schema(label, names, {}, True, [], size)._find(table)
        values, found = values[np.ix_(order, order)], names
    return Symmetric((values + values.T) / 2, found, tolerance)
