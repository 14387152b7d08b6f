"""The building blocks that are public on their own: ranks, the CDF, and one table's estimate."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .._data.columns import refuse_nominal
from .._data.containers import read_table
from .._data.table import keep_integers_apart, refuse_infinite
from .._data.weights import check_total
from .._declared import documented, read_options
from .._errors import check_choice, warn_once
from .._kernels.compiling.lanes import padded
from .._kernels.correlation import polychoric
from .._kernels.correlation.polychoric import MOST_LEVELS
from .._kernels.gaussian.bivariate import cdf_values
from .._kernels.gaussian.normal import FAR
from .._kernels.scores.levels import average_ranks
from .._options import Threads, ZeroCells
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, Span, spans
from .._scoring.coding import SECONDS_PER_VALUE, code_block
from .._types import TableLike, Values
from .estimators import ZERO_CELL_RULES

_VALUES_PER_TASK = 2**15


def _is_one_column(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim == 1 and data.dtype.names is None
    return not hasattr(data, "columns") and np.ndim(data) == 1


@documented
def rank(data: TableLike | Values, **options: Unpack[Threads]) -> np.ndarray:
    """Average ranks by column, from 1.

    Parameters
    ----------
    data : table or column
        Anything with one dimension is ranked as one column.
    {options}

    Returns
    -------
    ndarray
        Of the same shape, with NaN in the gaps.

    Examples
    --------
    >>> import fastpva
    >>> fastpva.rank([30, 10, 30, None])
    array([2.5, 1. , 2.5, nan])
    """
    runner = Runner.of(read_options("rank", Threads, options))
    if _is_one_column(data):
        column: Any = data[:, None] if isinstance(data, np.ndarray) else {"data": data}
        return rank(column, threads=runner.threads)[:, 0]
    table = read_table(data)
    refuse_nominal(table)
    values = keep_integers_apart(table).values
    n_rows, count = values.shape
    require_memory(8 * values.size, "ranking the data")
    out = np.empty((count, n_rows))
    ones = np.ones(n_rows)

    def fill(span: Span) -> None:
        block = np.array(values[:, span[0] : span[1]].T, dtype=float, order="C")
        refuse_infinite(np.isinf(block).any(axis=1), table.names[span[0] : span[1]])
        coded = code_block(block)
        average_ranks(coded.codes, coded.levels, ones, False, out[span[0] : span[1]])

    tasks = spans(count, _VALUES_PER_TASK // max(n_rows, 1))
    runner.map(fill, tasks, SECONDS_PER_VALUE * out.size)
    return out.T


@documented
def bvn_cdf(h: ArrayLike, k: ArrayLike, rho: ArrayLike, **options: Unpack[Threads]) -> np.ndarray:
    """P(X <= h, Y <= k) for standard normal X and Y with correlation rho.

    The absolute error is below 1e-15, and the relative error about 1e-9 even far in the tails.

    Parameters
    ----------
    h, k, rho : array_like
        They broadcast against each other.
    {options}

    Returns
    -------
    ndarray
        The probabilities.

    Examples
    --------
    >>> import fastpva
    >>> fastpva.bvn_cdf(0, 0, [0, 0.5]).round(3)
    array([0.25 , 0.333])
    """
    runner = Runner.of(read_options("bvn_cdf", Threads, options))
    arguments = np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in (h, k, rho)))
    shape = arguments[0].shape
    size = arguments[0].size
    work = np.zeros((4, padded(size)))
    work[:3, :size] = np.reshape(arguments, (3, size))
    if (np.abs(work[2]) > 1).any():
        raise ValueError(f"rho must lie in [-1, 1], not {work[2][np.abs(work[2]) > 1][0]}")
    undefined = np.isnan(work).any(axis=0)
    work[:, undefined] = 0
    out = np.clip(work, -FAR, FAR, out=work)[3]
    runner.map(
        lambda span: cdf_values(*(row[span[0] : span[1]] for row in work)),
        spans(out.size, _VALUES_PER_TASK),
        5e-8 * size,
    )
    out[undefined] = np.nan
    return out[:size].copy().reshape(shape)[()]


def _read_counts(table: Any) -> np.ndarray:
    """The counts, without empty rows and columns."""
    if isinstance(table, Mapping):
        table = read_table(table).values
    try:
        counts = np.asarray(table, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"table must be a rectangle of counts: {error}") from None
    if counts.ndim != 2:
        raise ValueError(f"table must have two dimensions, but its shape is {counts.shape}")
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise ValueError("table must hold finite, non-negative counts")
    check_total(counts, "the counts in table")
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if max(counts.shape) > MOST_LEVELS:
        raise ValueError(
            f"table may have at most {MOST_LEVELS} rows and columns, not {counts.shape}"
        )
    return counts


def polychoric_from_table(table: TableLike, *, zero_cells: ZeroCells = "shrink") -> float:
    """The polychoric correlation of one table of counts.

    Parameters
    ----------
    table : table
        Counts, with the rows and the columns each in their order.
    zero_cells : {'shrink', 'half', 'none'}, default 'shrink'
        As for `correlation`.

    Returns
    -------
    float
        It is NaN, with a warning, if fewer than two rows or two columns are occupied.

    References
    ----------
    Olsson (1979), Maximum likelihood estimation of the polychoric correlation coefficient,
    *Psychometrika* 44, 443-460.

    Examples
    --------
    >>> import fastpva
    >>> round(fastpva.polychoric_from_table([[20, 10], [10, 20]]), 3)
    0.5
    """
    check_choice("zero_cells", zero_cells, ZERO_CELL_RULES)
    counts = _read_counts(table)
    if min(counts.shape) < 2:
        warn_once(["The table has a constant variable, so its correlation is NaN."])
        return float("nan")
    return float(
        polychoric.correlate_table(np.array(counts, order="C"), ZERO_CELL_RULES[zero_cells])
    )
