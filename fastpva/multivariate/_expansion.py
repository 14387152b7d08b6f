"""Expands each column in a basis, with the penalty that gives it the smoothness asked for."""

import functools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from scipy import sparse

from .._data.names import ColumnFinder, find_columns
from .._data.schema import Schema
from .._declared import Option, at_least
from .._errors import check_number
from .._runtime.memory import require_memory
from .._scoring.bases import Basis, IndicatorBasis, SplineBasis, indicator_basis, spline_basis
from .._selection.shuffling import spelled_rows
from .._types import Columns
from ._covariance import Sample, slices
from ._input import ReadBlock, RowOptions, require_variation
from ._rows import Rows
from ._whitening import Penalty, with_degrees_of_freedom

_DEFAULT_DF = 4
# A column's levels or a grid over its range, and a function's values there.
Curve = tuple[list[Hashable] | np.ndarray, np.ndarray]
# For a basis up to this size, a sparse array's overhead outweighs its savings.
_MOST_FOR_DENSE = 64


def without_constant(means: np.ndarray) -> Penalty:
    """No penalty, on all functions of a basis but the heaviest, which centring makes redundant."""
    kept = np.delete(np.arange(means.size), means.argmax())
    if means.size <= _MOST_FOR_DENSE:
        return Penalty(np.eye(means.size)[:, kept], np.zeros(kept.size))
    entries = np.ones(kept.size), (kept, np.arange(kept.size))
    return Penalty(sparse.csr_array(entries, shape=(means.size, kept.size)), np.zeros(kept.size))


def _smoothing(basis: Basis, rows: Sample, j: int, df: float) -> Penalty:
    plain = without_constant(rows.means[j])
    if not isinstance(basis, SplineBasis) or df >= basis.size - 1:
        return plain
    rough = Penalty.of(plain.rotate(basis.roughness()), free=1)
    unit = Penalty(plain.directions @ rough.directions, rough.weights)
    return with_degrees_of_freedom(unit, rows.between(j, j), [df])[0]


def _design(basis: Basis, values: np.ndarray, shares: np.ndarray) -> Any:
    """[row, function]. A gap has each function's mean, so it adds nothing to a score."""
    is_seen = ~np.isnan(values)
    if is_seen.all():
        return basis.design(values)
    seen = basis.design(values[is_seen])
    means = sparse.csr_array((seen.T @ shares[is_seen] / shares[is_seen].sum())[None])
    places = np.where(is_seen, is_seen.cumsum() - 1, -1)
    return sparse.csr_array(sparse.vstack([seen, means], format="csr"))[places]


@dataclass(frozen=True)
class AdditiveBasis:
    """The bases of a block's columns that vary, with the means of their functions."""

    schema: Schema
    used: list[int]
    bases: list[Basis]
    means: list[np.ndarray]
    # Whether the fit had gaps. If so, a gap in a new row adds nothing, and else it gives NaN.
    had_gaps: bool

    @property
    def variables(self) -> list[Hashable]:
        return [self.schema.names[j] for j in self.used]

    @property
    def cuts(self) -> list[slice]:
        return slices([basis.size for basis in self.bases])

    def function_names(self) -> list[Hashable]:
        """(column, level) for an indicator, and (column, number) for a spline."""
        return [
            (self.schema.names[j], label)
            for j, basis in zip(self.used, self.bases, strict=True)
            for label in (
                self.schema.labels(j, basis.levels)
                if isinstance(basis, IndicatorBasis)
                else range(basis.size)
            )
        ]

    def centred(self, coefficients: np.ndarray) -> np.ndarray:
        """Each basis sums to 1, so a shift of its coefficients gives its function the mean 0."""
        parts = [coefficients[cut] for cut in self.cuts]
        return np.vstack([a - means @ a for a, means in zip(parts, self.means, strict=True)])

    def read(self, data: Any) -> np.ndarray:
        ignored = np.isin(np.arange(len(self.schema.names)), self.used, invert=True)
        return self.schema.read(data, ignored)[:, self.used]

    def functions(self, data: Any, coefficients: np.ndarray) -> Iterator[np.ndarray]:
        """Each variable's, in these rows. Rows like those that the fit left out refuse no level."""
        values = self.read(data)
        require_memory(24 * len(values) * coefficients[0].size, "holding the scores")
        is_left_out = np.isnan(values).any(axis=1) & (not self.had_gaps)
        for k, cut in enumerate(self.cuts):
            own = values[:, k]
            if isinstance(basis := self.bases[k], IndicatorBasis):
                own = np.where(is_left_out & ~np.isin(own, basis.levels), np.nan, own)
            yield self.evaluate(k, own, coefficients[cut])

    def evaluate(self, k: int, values: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """Variable k's functions at `values`, given its own coefficients."""
        basis = self.bases[k]
        present = ~np.isnan(values)
        if isinstance(basis, IndicatorBasis):
            unseen = np.setdiff1d(values[present], basis.levels)
            self.schema.refuse_unseen(self.used[k], self.schema.labels(self.used[k], unseen))
        out = np.full((values.size, *coefficients.shape[1:]), 0.0 if self.had_gaps else np.nan)
        if present.any():
            out[present] = basis.design(values[present]) @ coefficients
        return out

    def scores(self, data: Any, coefficients: np.ndarray) -> np.ndarray:
        """[row, component]: the sum of the variables' functions."""
        return functools.reduce(np.add, self.functions(data, coefficients))

    def curve(self, k: int, coefficients: np.ndarray) -> Curve:
        """Variable k's function over its levels (a list) or its range (an array)."""
        basis = self.bases[k]
        own = coefficients[self.cuts[k]]
        if isinstance(basis, IndicatorBasis):
            return self.schema.labels(self.used[k], basis.levels), own
        steps = np.linspace(0, basis.breaks.size - 1, 201)
        grid = np.interp(steps, np.arange(basis.breaks.size), basis.breaks)
        return grid, self.evaluate(k, grid, own)


_Degrees = float | Mapping[Any, float | None] | Literal["auto"] | None


# fmt: off
class Smoothing(RowOptions, total=False):
    df: Annotated[_Degrees, Option(_DEFAULT_DF, None,
        "Each function's degrees of freedom, not counting the constant: 1 for a straight line, "
        "None for no penalty. A dict sets it for some columns, and leaves the rest at 4. "
        "For ace, 'auto' chooses it by held-out rows.")]
    knots: Annotated[int, Option(10, at_least(0),
        "The number of interior knots of each cubic spline, which are placed at quantiles.")]
    nominal: Annotated[Columns, Option(None, None,
        "Numeric columns to read as categories. Text and categoricals always are.")]
# fmt: on


def degrees_of_freedom(names: list[Hashable], options: Smoothing) -> list[float | None]:
    """For each column: infinite for no penalty, and None if it is nominal."""

    def checked(value: Any) -> float:
        if value is not None and not check_number("df", value) >= 1:
            raise ValueError(f"df must be at least 1, which is a straight line, not {value}")
        return np.inf if value is None else float(value)

    by_column = df if isinstance(df := options["df"], Mapping) else {}
    each: list[float | None] = [checked(_DEFAULT_DF if df is by_column else df)] * len(names)
    finder = ColumnFinder(names, "df")
    for key, value in by_column.items():
        each[finder.position(key)] = checked(value)
    for j in find_columns(options["nominal"], names, "nominal"):
        each[j] = None
    return each


def expand(
    block: ReadBlock, df: Sequence[float | None], knots: int
) -> tuple[AdditiveBasis, Sample]:
    """The bases, and their values in the block's rows."""
    columns = block.columns
    require_variation(columns.is_constant, block.schema.label)
    require_memory(120 * columns.source.size, "expanding the columns")
    used = np.flatnonzero(~columns.is_constant).tolist()
    bases: list[Basis] = []
    designs = []
    for j in used:
        [values] = columns.block((j, j + 1))
        seen = values[~np.isnan(values)] if columns.has_gaps[j] else values
        if df[j] is None or j in block.schema.categories:
            bases.append(indicator_basis(seen))
        else:
            if columns.weights.has_counts:  # the knots lie where the copies would put them
                copies = values[spelled_rows(columns.weights)[0]]
                seen = copies[~np.isnan(copies)]
            bases.append(spline_basis(seen, 0, 1) if df[j] == 1 else spline_basis(seen, knots))
        designs.append(_design(bases[-1], values, columns.weights.shares))
    rows = Rows(designs, columns.weights, is_centred=True).sample
    had_gaps = not columns.varying().complete
    return AdditiveBasis(block.schema, used, bases, rows.means, had_gaps), rows


def penalties_of(
    expansion: AdditiveBasis, rows: Sample, df: Sequence[float | None]
) -> list[Penalty]:
    """For each column that is used. `df` is by column of the block."""
    pairs = enumerate(zip(expansion.bases, expansion.used, strict=True))
    return [_smoothing(basis, rows, k, df[j] or np.inf) for k, (basis, j) in pairs]
