"""The validated column set that every estimator works from."""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._errors import InputError, OptionValueError, Remedy, counted, listed
from .._kernels.compiling.jit import read_only
from .._kernels.correlation.boundary import MIN_ROWS
from .._kernels.scores.coded import find_ends
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, evenly, spans
from .annotations import with_annotations
from .containers import read_table
from .gap_codes import holds_integers, refuse_gap_codes
from .groups import numbered_groups
from .labels import in_row_order
from .masked import bytes_with_gaps, marked_extremes
from .matrix import looks_like_matrix
from .narrowing import as_bytes
from .parts import Part
from .roles import Roles, read_roles
from .sparse import as_small_counts, is_sparse, made_dense, sparse_extremes
from .table import Table, keep_integers_apart, refuse_infinite, with_nan
from .weights import Weights, negligible, read_counts, read_weights

# Values converted at a time: a block and its working copies stay in the second-level cache.
_BLOCK_VALUES = 2**16
_LONG_ROW = 2048
# Smaller tables gain nothing from being held as bytes, and need fewer kernels without.
FEWEST_CODED = 2**20


@dataclass(frozen=True)
class ColumnSet:
    """Columns of real numbers, with no infinities. A gap is NaN, but `gap` in a one-byte `source`.

    `source` is rows by variables in any layout and type, or sparse by columns, and is never
    written to. `positions` picks the variables in use. All other arrays and lists cover every
    variable: the `width` columns of the data, and then any outcomes.
    """

    source: Any
    positions: np.ndarray
    names: list[Hashable]
    weights: Weights
    has_gaps: np.ndarray
    # A column that is set aside for another role counts as constant.
    is_constant: np.ndarray
    categories: dict[int, list[Any]]
    unordered: frozenset[int]
    # Which of the caller's rows are in `source`.
    kept_rows: np.ndarray
    row_labels: Any
    origins: dict[int, int]
    roles: Roles
    layer: str | None = None
    notes: tuple[str, ...] = ()
    # The variable labels that came with a file.
    labels: Mapping[Any, str] = field(default_factory=dict)
    # A number from 0 for each row, if rows belong together.
    groups: np.ndarray | None = None
    # If the groups are blocks of neighbouring rows, about how many each has.
    block_rows: int | None = None
    # The value that stands for a gap in a one-byte `source`.
    gap: int | None = None
    # Whether the caller is known to have no hold on `source`.
    is_copy: bool = False

    @property
    def n_rows(self) -> int:
        return self.source.shape[0]

    @property
    def count(self) -> int:
        return self.positions.size

    @property
    def is_sparse(self) -> bool:
        return is_sparse(self.source)

    @property
    def nbytes(self) -> int:
        return 12 * self.source.nnz if self.is_sparse else self.source.nbytes

    @property
    def width(self) -> int:
        return self.roles.set_aside.size

    @property
    def complete(self) -> bool:
        return not self.has_gaps[self.positions].any()

    def only(self, positions: np.ndarray) -> "ColumnSet":
        return replace(self, positions=positions)

    def with_rows(self, rows: np.ndarray, counts: np.ndarray | None = None) -> "ColumnSet":
        """These rows of `source`, which may repeat, with their own counts unless given."""
        if self.is_sparse:
            values = self.source[rows]
        else:
            values = (
                self.source.take(rows, axis=0)
                if self.source.flags.c_contiguous
                else _rows_of_columns(self.source.T, rows).T
            )
        taken = replace(
            self,
            roles=self.roles.take(rows),
            weights=self.weights.take(rows, counts),
            groups=None if self.groups is None else self.groups[rows],
        )
        return taken.with_values(values)

    def with_values(self, values: np.ndarray) -> "ColumnSet":
        return self._with_extremes(values, _extremes(values, self.gap))

    def _with_extremes(self, values: np.ndarray, own: tuple[np.ndarray, ...]) -> "ColumnSet":
        parts = zip(own, _extremes(self.roles.outcomes), strict=True)
        lowest, highest, has_gaps = map(np.concatenate, parts)
        refuse_infinite(np.isinf(lowest) | np.isinf(highest), self.names)
        is_constant = ~(lowest < highest)
        is_constant[: self.width] |= self.roles.set_aside
        source = values if is_sparse(values) else read_only(values)
        return replace(self, source=source, has_gaps=has_gaps, is_constant=is_constant)

    def as_one_array(self) -> "ColumnSet":
        """Dense, with NaN for a gap, and with the outcomes in `source` too."""
        advice = "The predictive, covariance, Pearson and Spearman methods keep them sparse."
        source = made_dense(self.source, "as this method needs", advice)
        outcomes = self.roles.outcomes
        if self.gap is not None:
            require_memory(10 * source.size, "reading the masked array")
        source = with_nan(source, self.gap)
        source = np.hstack([source, outcomes]) if outcomes.size else source
        roles = replace(self.roles, outcomes=outcomes[:, :0])
        return replace(self, source=read_only(source), roles=roles, gap=None)

    def left_out(self, varies: np.ndarray) -> list[Hashable]:
        return [
            self.names[j] for j in np.flatnonzero(~varies[: self.width] & ~self.roles.set_aside)
        ]

    def detached(self, runner: Runner) -> "ColumnSet":
        """With values that the caller cannot change."""
        if self.is_copy:
            return self
        if self.is_sparse:
            return replace(self, source=self.source.copy())
        copy = np.empty_like(self.source)
        ours, theirs = (x.T if copy.flags.f_contiguous else x for x in (copy, self.source))
        parts = [slice(*span) for span in spans(len(ours), 64 * _BLOCK_VALUES // ours.shape[1])]
        runner.map(lambda part: np.copyto(ours[part], theirs[part]), parts, 5e-10 * copy.nbytes)
        return replace(self, source=read_only(copy))

    def fingerprint(self) -> str:
        """It tells results of other data apart, and reveals nothing of the rows."""
        wanted = max(_BLOCK_VALUES * 16 // self.n_rows, 8)
        sampled = np.arange(len(self.names))[evenly(len(self.names), wanted)]
        digest = hashlib.sha256(repr((self.n_rows, len(self.names))).encode())
        for values in self.values_of(sampled), self.roles.outcomes, self.weights.values:
            digest.update(np.nan_to_num(values, nan=np.pi).tobytes())
        return digest.hexdigest()[:8]

    def as_part(self) -> Part:
        """The data's own columns."""
        weights = self.weights
        return Part(self.source, self.gap, weights.values, weights.counts, np.arange(self.n_rows))

    def varying(self) -> "ColumnSet":
        return self.only(np.flatnonzero(~self.is_constant))

    def blocks(self) -> list[Span]:
        return spans(self.count, _BLOCK_VALUES // self.n_rows)

    def block(self, span: Span) -> np.ndarray:
        return self.values_of(self.positions[span[0] : span[1]])

    def values_of(self, wanted: np.ndarray) -> np.ndarray:
        """A float64 copy of some variables, one per row."""
        if (apart := wanted >= self.source.shape[1]).any():
            out = np.empty((wanted.size, self.n_rows))
            out[~apart] = self._from_source(wanted[~apart])
            out[apart] = self.roles.outcomes.T[wanted[apart] - self.width]
            return out
        return self._from_source(wanted)

    def _from_source(self, wanted: np.ndarray) -> np.ndarray:
        is_run = wanted.size and (np.diff(wanted) == 1).all()
        part = self.source[:, wanted[0] : wanted[-1] + 1] if is_run else self.source[:, wanted]
        part = part.T.toarray() if self.is_sparse else with_nan(part.T, self.gap)
        return np.array(part, dtype=float, order="C")

    def is_nominal(self, j: int) -> bool:
        return j in self.unordered and len(self.categories[j]) > 2


def nominal_columns(table: Table | ColumnSet) -> list[int]:
    """Those in use with no order and more than two categories; two can be put in either order."""
    nominal = [j for j in sorted(table.unordered) if len(table.categories[j]) > 2]
    return [j for j in nominal if isinstance(table, Table) or not table.roles.set_aside[j]]


def refuse_nominal(table: Table | ColumnSet) -> None:
    if nominal := nominal_columns(table):
        raise ValueError(
            f"unordered categories or text with more than two values in "
            f"{counted(len(nominal), 'column')}: {listed([table.names[j] for j in nominal])} "
            f"(such as {listed(table.categories[nominal[0]], 3)}). Make each an ordered "
            "categorical, convert it to numbers, or leave it out"
        )


def _rows_of_columns(columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return columns.take(rows, axis=1) if columns.flags.c_contiguous else columns[:, rows]


def _down_the_rows(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
    """NumPy is slow on short rows, so several are laid side by side."""
    rows, width = values.shape
    together = _LONG_ROW // max(width, 1)
    if values.flags.c_contiguous and width and 1 < together < rows:
        whole = rows - rows % together
        folded = combine.reduce(values[:whole].reshape(-1, together * width))
        values = np.vstack([folded.reshape(together, width), values[whole:]])
    return combine.reduce(values)


def _extremes(
    values: np.ndarray, gap: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's least and greatest observed value, and whether it has gaps."""
    if gap is not None:
        return marked_extremes(values, gap)
    if is_sparse(values):
        return sparse_extremes(values)
    if values.dtype == np.int8 and values.flags.f_contiguous and values.size >= FEWEST_CODED:
        ends = np.empty((2, values.shape[1]), np.int8)
        find_ends(read_only(values.T), ends)
        return ends[0], ends[1], np.zeros(values.shape[1], bool)
    lowest = _down_the_rows(np.minimum, values)
    has_gaps = lowest != lowest
    if has_gaps.any():
        return _down_the_rows(np.fmin, values), _down_the_rows(np.fmax, values), has_gaps
    return lowest, _down_the_rows(np.maximum, values), has_gaps


def _rows_with_gaps(table: Table, roles: Roles) -> np.ndarray:
    values = table.values
    found = np.isnan(roles.outcomes).any(axis=1) | np.isnan(roles.covariates).any(axis=1)
    if not is_sparse(values):
        return found | (np.isnan(values) if table.gap is None else values == table.gap).any(axis=1)
    found[values.indices[np.isnan(values.data)]] = True
    return found


def _is_worth_narrowing(values: Any) -> bool:
    """A column's table of scores, one for each value of a byte, must be small beside it."""
    is_large = values.size >= FEWEST_CODED and values.shape[0] >= 2**8
    return is_large and not is_sparse(values) and values.itemsize > 1


def read_columns(
    data: Any,
    options: Mapping[str, Any] | None = None,
    allow_nominal: bool = False,
    narrowing: Runner | None = None,
) -> ColumnSet:
    """Of the `options`, this reads weights, counts, groups, missing and the roles.

    With a runner for `narrowing`, a large table of small whole numbers is copied to bytes.
    """
    options = options or {}
    takes_groups = "groups" in options
    table = keep_integers_apart(
        read_table(bytes_with_gaps(data) or data, True, options.get("layer"))
    )
    options = {**table.by_row, **{k: v for k, v in options.items() if v is not None}}
    options = with_annotations(options, data)
    if looks_like_matrix(table):
        problem = "data is square and symmetric, like a correlation or covariance matrix"
        raise InputError(problem, Remedy.AS_MATRIX)
    if table.is_copy and is_sparse(table.values):
        table = replace(table, values=as_small_counts(table.values))
    values = table.values
    roles = read_roles(table, options)
    n_rows, n_columns = values.shape
    if n_columns == 0:
        raise ValueError("data has no columns")
    sampling = read_weights(
        in_row_order(options.get("weights"), table.row_labels, "weights"), n_rows
    )
    counts = read_counts(in_row_order(options.get("counts"), table.row_labels, "counts"), n_rows)
    kept = (sampling > 0) & (counts > 0)
    notes = []
    qualifier = "" if kept.all() else " with a positive weight"
    if (slight := negligible(sampling * kept)).any():
        kept &= ~slight
        qualifier = " with a weight of at least 1e-16 times the largest"
        notes.append(
            f"Left out {counted(int(slight.sum()), 'row')} with a weight below 1e-16 times the "
            "largest."
        )
    if (
        options.get("missing") == "complete"
        and (dropped := kept & _rows_with_gaps(table, roles)).any()
    ):
        kept &= ~dropped
        qualifier += " without a gap"
        notes.append(f"Left out {counted(int(dropped.sum()), 'row')} with gaps, of {n_rows:,}.")
    if not kept.all():
        values = values[np.flatnonzero(kept)]
        roles = roles.take(kept)
    if values.shape[0] < MIN_ROWS:
        raise ValueError(
            f"too few rows: data has {counted(values.shape[0], 'row')}{qualifier}, and a "
            f"correlation needs at least {MIN_ROWS}"
        )
    groups = None
    if takes_groups and options.get("groups") is not None:
        groups = numbered_groups(options["groups"], table.row_labels, kept, "groups")[1]
    if groups is not None and options.get("blocks"):
        raise OptionValueError("blocks", "cannot be used with groups, which keep rows together")
    names = table.names
    if extra := roles.is_indicator.size:
        names = type(names)([*names, *(f"outcome {k}" for k in range(extra))])
    columns = ColumnSet(
        source=values,
        positions=np.arange(len(names)),
        names=names,
        weights=Weights.of(sampling[kept], counts[kept]),
        has_gaps=np.empty(0),
        is_constant=np.empty(0),
        categories=table.categories,
        unordered=table.unordered,
        kept_rows=kept,
        row_labels=table.row_labels,
        origins=table.origins,
        roles=roles,
        layer=options.get("layer") or table.layer,
        notes=tuple(notes),
        labels=table.labels,
        groups=groups,
        gap=table.gap,
        is_copy=table.is_copy,
    )
    narrow = as_bytes(values, narrowing) if narrowing and _is_worth_narrowing(values) else None
    if narrow:
        columns = replace(columns, gap=narrow[1], is_copy=True)
    source = narrow[0] if narrow else values
    extremes = _extremes(source, columns.gap)
    columns = columns._with_extremes(source, extremes)
    varies = ~columns.is_constant[:n_columns]
    if holds_integers(values) or holds_integers(data):
        refuse_gap_codes(values, table.gap, columns.names, varies, extremes[:2])
    if not allow_nominal:
        refuse_nominal(columns)
    if extra and columns.is_constant[n_columns:].all():
        raise ValueError(
            f"outcomes must vary, but are constant or empty: {listed(roles.outcome_names)}"
        )
    return columns
