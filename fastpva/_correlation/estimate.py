"""Runs an estimator over all pairs."""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from .._data.chunks.opening import needs_all_rows
from .._data.columns import ColumnSet, read_columns
from .._data.streams.stream import Stream, opened, rows_of
from .._declared import check_truth, documented, float_type, read_options
from .._errors import OptionValueError, check_choice, warn_once
from .._options import CorrelationMethod, CorrelationOptions
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner
from .._runtime.passes import Passes, seen_through
from .._scoring.described import FIRST_PASS
from .._types import Rows, TableLike, Values
from .estimators import Estimator, Settings
from .impute import fill_gaps
from .kinds import column_kinds
from .methods import ESTIMATORS
from .result import Correlation, FlaggedPairs
from .streamed import estimate_in_passes, refuse_unstreamed
from .support import PairEvidence
from .tiles import fill_matrix
from .two_tables import side_by_side
from .uncertainty import Uncertainty
from .with_model import with_model

# Scores, codes and level weights, at their largest.
_WORKING_BYTES_PER_VALUE = 28


def _shape(columns: ColumnSet, split: int) -> tuple[int, int]:
    return split or len(columns.names), len(columns.names) - split


def _type_of_out(out: Any, dtype: Any, columns: ColumnSet, shape: tuple[int, int]) -> np.dtype:
    if not (isinstance(out, np.ndarray) and out.flags.forc and out.flags.writeable):
        raise TypeError("out must be a contiguous, writable array or memory map")
    if out.shape != shape:
        raise ValueError(f"out must have the shape {shape}, not {out.shape}")
    if not columns.is_sparse and np.may_share_memory(out, columns.source):
        raise ValueError("out must not overlap data")
    if dtype is not None and dtype != out.dtype:
        raise ValueError(f"dtype is {dtype}, but out holds {out.dtype}")
    return float_type("out", out.dtype)


def require_matrix(columns: ColumnSet, bytes_per_pair: float, advice: str, split: int = 0) -> None:
    height, width = _shape(columns, split)
    needed = bytes_per_pair * height * width + _WORKING_BYTES_PER_VALUE * columns.source.size
    size = f"{height:,} by {width:,}" if split else f"{width:,}"
    require_memory(needed, f"a correlation matrix of {size} variables", advice)


def estimate(
    columns: ColumnSet,
    method: Estimator,
    settings: Settings,
    runner: Runner,
    out: Any = None,
) -> Correlation:
    size = len(columns.names)
    columns = method.readable(columns)
    split = settings.split
    height, width = _shape(columns, split)
    whole = np.empty((height, width), settings.dtype) if out is None else out
    matrix = np.asarray(whole)
    varying = columns.varying()
    estimator = None
    flagged = np.empty((0, 3), np.int32)
    efficiency = np.ones(size)
    positions = varying.positions
    levels = None
    if varying.count:
        estimator = method.prepare(settings, varying, runner)
        efficiency[estimator.positions] = estimator.efficiency()
        flagged = fill_matrix(estimator, runner, matrix, settings.layout)
        positions = estimator.positions
        levels = estimator.levels
    # After the tiles, so that it is their threads that first touch the matrix's pages.
    if not split:
        np.fill_diagonal(matrix, 1.0)
    if varying.count < size:
        matrix[columns.is_constant[:height]] = matrix[:, columns.is_constant[split:]] = np.nan
    kinds = column_kinds(columns, positions, levels)
    if estimator is not None:
        for j in positions[: estimator.n_ordinal]:
            kinds[j] = "ordinal"
    names = columns.names[:split] if split else columns.names
    other_names = columns.names[split:] if split else None
    pairwise = Correlation(
        matrix=whole,
        names=names,
        kinds=kinds[:height],
        method=method.name,
        n_rows=columns.n_rows,
        flagged=FlaggedPairs(flagged, names, other_names),
        standard_errors=None,
        notes=columns.notes,
        _support=None if split else PairEvidence.of(columns, efficiency),
        other_names=other_names,
        other_kinds=kinds[split:] if split else None,
    )
    return with_model(pairwise, columns, method, settings, runner)


def _refuse_in_chunks(method: Estimator, extras: dict[str, bool]) -> None:
    refuse_unstreamed(method)
    if given := [name for name, is_given in extras.items() if is_given]:
        raise OptionValueError(given[0], needs_all_rows("").lstrip())


def _of_stream(
    stream: Stream, method: Estimator, options: CorrelationOptions, out: Any, runner: Runner
) -> Correlation:
    table, is_by_row = stream.outline(options, False, runner)
    outline = read_columns(table, options)
    settings = Settings.of(options, outline)
    if out is not None:
        dtype = _type_of_out(out, options["dtype"], outline, _shape(outline, 0))
        settings = replace(settings, dtype=dtype)

    def passes() -> Passes[Correlation]:
        found = yield FIRST_PASS
        columns = found.columns_from(outline)
        return (yield from estimate_in_passes(columns, is_by_row, found, method, settings, runner))

    result = stream.run(seen_through(rows_of(outline, is_by_row), passes()), runner)
    if out is None:
        return result
    out[:] = result.matrix
    return replace(result, matrix=out)


@documented
def correlation(
    data: Rows,
    method: CorrelationMethod = "latent",
    *,
    other: TableLike | Values | None = None,
    standard_errors: bool = False,
    out: np.ndarray | None = None,
    **options: Unpack[CorrelationOptions],
) -> Correlation:
    """Estimate the correlation of every pair of columns, or of one table's with another's.

    Parameters
    ----------
    {data}
    {chunks}
    method : {'latent', 'pearson', 'spearman', 'copula', 'polychoric'}, default 'latent'
        The default estimates the correlation of the normal variables behind the columns, whatever
        their ties, and needs no column types.
    other : table or column, optional
        More columns for the same rows. Only the pairs of a column of `data` with a column of
        `other` are then estimated, and the matrix is the former by the latter.
    standard_errors : bool, default False
        Whether to add them. Intervals and covariances do not need this.
    out : ndarray, optional
        An array or memory map of the matrix's shape, which is filled tile by tile.
    {options}

    Returns
    -------
    Correlation
        The matrix, unrepaired, with the pairs that are undefined or on the boundary.

    References
    ----------
    Olsson (1979), Maximum likelihood estimation of the polychoric correlation coefficient,
    *Psychometrika* 44, 443-460.

    Examples
    --------
    >>> import fastpva
    >>> data = {"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 5]}
    >>> fastpva.correlation(data, "spearman").matrix.round(2)
    array([[1. , 0.8],
           [0.8, 1. ]])
    """
    check_choice("method", method, ESTIMATORS)
    checked: CorrelationOptions = read_options("correlation", CorrelationOptions, options)
    estimator = ESTIMATORS[method]
    standard_errors = check_truth("standard_errors", standard_errors)
    runner = Runner.of(checked)
    extras = {"other": other is not None, "standard_errors": standard_errors}
    data, checked = opened(data, checked, partial(_refuse_in_chunks, estimator, extras), runner)
    if isinstance(data, Stream):
        result = _of_stream(data, estimator, checked, out, runner)
        warn_once(result.summary())
        return result
    split = 0
    if other is not None:
        data, split = side_by_side(data, other, checked["layer"])
        checked["layer"] = None
    columns = read_columns(data, checked)
    settings = replace(Settings.of(checked, columns), split=split)
    if out is not None:
        dtype = _type_of_out(out, checked["dtype"], columns, _shape(columns, split))
        settings = replace(settings, dtype=dtype)
    bytes_per_pair = settings.dtype.itemsize * (out is None) + 8 * standard_errors
    require_matrix(columns, bytes_per_pair, "Give a memory map as out=.", split)
    columns = estimator.readable(fill_gaps(columns, checked, runner))
    result = estimate(columns, estimator, settings, runner, out)
    rows = Uncertainty(
        columns.detached(runner),
        estimator,
        settings,
        runner.threads,
        np.array(result.kinds + (result.other_kinds or [])) == "ordinal",
        result.matrix,
        result.flagged.positions(),
        result._from_model,
    )
    errors = rows.standard_errors(runner) if standard_errors else None
    result = replace(result, standard_errors=errors, _rows=rows)
    warn_once(result.summary())
    return result
