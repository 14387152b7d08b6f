"""Reads and checks a covariance or correlation matrix."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import InputError, Remedy
from .._kernels.algebra.matrices import asymmetry
from .._kernels.compiling.jit import read_only
from .._runtime.memory import require_memory
from .._runtime.parallel import Runner, spans
from .._tolerances import ASYMMETRY, WRITTEN_ROUNDING
from .containers import read_table
from .sparse import is_sparse
from .table import Table, with_nan

_ROWS_PER_TASK = 256


@dataclass(frozen=True)
class Matrix:
    """Square, symmetric, finite, C-ordered and float32 or float64, with no negative variance."""

    values: np.ndarray
    names: list[Hashable]
    # Whether `values` may be written to: it is a copy of ours, or the caller allowed it.
    disposable: bool


def _check_entries(values: np.ndarray, names: list[Hashable], runner: Runner, role: str) -> None:
    variances = (np.abs(values).max(axis=0) if role else values.diagonal()).astype(float)
    if (variances < 0).any():
        j = int(np.argmax(variances < 0))
        raise ValueError(f"matrix gives {names[j]!r} a negative variance, {variances[j]:g}")
    scales = 1 / np.sqrt(np.where(variances > 0, variances, 1.0))
    tolerance = ASYMMETRY[values.dtype.name]
    tasks = spans(len(values), _ROWS_PER_TASK)[::-1]
    frozen = read_only(values)
    worst = runner.map(lambda span: asymmetry(frozen, scales, *span), tasks, 1e-9 * values.size)
    if max(worst) <= tolerance:
        return
    start, stop = tasks[int(np.argmax(worst))]
    for rows, offset in (values[start:stop], (start, 0)), (values[:, start:stop], (0, start)):
        if not np.isfinite(rows).all():
            i, j = np.argwhere(~np.isfinite(rows))[0] + offset
            raise InputError(
                f"{role or 'matrix'} must be finite, but holds {values[i, j]} for "
                f"{names[i]!r} and {names[j]!r}",
                Remedy.AS_CORRELATION,
            )
    gaps = np.abs(values[start:stop] - values[:, start:stop].T) * scales * scales[start:stop, None]
    i, j = np.unravel_index(gaps.argmax(), gaps.shape) + np.array([start, 0])
    raise InputError(
        f"{role or 'matrix'} is not symmetric: it holds both {values[i, j]:.10g} and "
        f"{values[j, i]:.10g} for {names[i]!r} and {names[j]!r}",
        Remedy.AS_ROWS,
    )


def read_matrix(matrix: Any, runner: Runner, overwrite: bool = False, role: str = "") -> Matrix:
    """With a `role`, such as "penalty", it is no covariance, so its diagonal may be negative."""
    if (dimensions := getattr(matrix, "ndim", 2)) != 2:
        raise ValueError(f"matrix must be square, with two dimensions, not {dimensions}")
    table = read_table(matrix)
    given = table.values
    if table.categories:
        raise TypeError(
            f"matrix must hold numbers, but column {table.names[min(table.categories)]!r} does not"
        )
    if given.shape[0] != given.shape[1] or given.size == 0:
        raise InputError(f"matrix must be square, but its shape is {given.shape}", Remedy.AS_ROWS)
    values = given.T if given.flags.f_contiguous else given  # the same, if it is symmetric
    if not (
        values.flags.c_contiguous
        and values.flags.aligned
        and values.dtype in (np.float64, np.float32)
    ):
        require_memory(8 * values.size, "a contiguous copy of the matrix")
        values = np.array(values, np.float32 if values.dtype == np.float32 else float, order="C")
        overwrite = True
    _check_entries(values, table.names, runner, role)
    return Matrix(values, table.names, overwrite and values.flags.writeable)


def looks_like_matrix(table: Table) -> bool:
    """Whether supposed data are square and symmetric, with variances on the diagonal."""
    values = table.values
    if (
        values.shape[0] != values.shape[1]
        or values.shape[0] < 2
        or table.categories
        or is_sparse(values)
    ):
        return False
    # A few rows settle it, and keep the test cheap.
    parts = values[:50], values[:, :50].T, values.diagonal()
    rows, columns, variances = (with_nan(part, table.gap).astype(float) for part in parts)
    if (variances < 0).any() or np.isinf(rows).any() or not (variances > 0).any():
        return False
    bound = np.sqrt(variances[:50, None]) * np.sqrt(variances)
    return (
        np.allclose(rows, columns, equal_nan=True, atol=0, rtol=WRITTEN_ROUNDING)
        and not (np.abs(rows) > 1.001 * bound).any()
    )
