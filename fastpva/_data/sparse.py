"""Sparse matrices and AnnData objects. An absent entry is a zero, and a stored NaN is a gap."""

from typing import Any

import numpy as np

from .._errors import OptionValueError, listed
from .._runtime.memory import require_memory
from .labels import numbered_repeats
from .table import Table, default_names


def is_sparse(data: Any) -> bool:
    """Without importing SciPy's sparse module, which is slow."""
    return hasattr(data, "tocsc")


def is_annotated(data: Any) -> bool:
    """An AnnData object, or its `raw` part."""
    return hasattr(type(data), "var_names") and hasattr(type(data), "obs_names")


def _layers(data: Any) -> list[str]:
    return [name for name in getattr(data, "layers", ()) if name is not None]


def layer_in(data: Any, usual: str | None) -> str | None:
    """The layer that a result was made from, unless these new rows have only one matrix."""
    return usual if _layers(data) or data.X is None else None


def from_sparse(data: Any) -> Table:
    """By columns, in order and with duplicates summed. The caller's matrix is left as it is."""
    from scipy.sparse import csc_array

    if data.ndim != 2:
        raise ValueError(
            f"data must have two dimensions, rows by variables, but its shape is {data.shape}"
        )
    if data.dtype.kind not in "biuf":
        raise TypeError(f"data must hold real numbers, not {data.dtype}")
    require_memory(28 * data.nnz + 100 * max(data.shape), "reading the sparse matrix")
    values = csc_array(data)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    if values.data.size > values.nnz:
        values = values.copy()
        values.prune()
    is_copy = data.format != "csc"
    return Table(values, default_names(data.shape[1]), is_copy=is_copy)


def as_small_counts(values: Any) -> Any:
    """With 16 bits for each value if that loses nothing. The indices are shared."""
    with np.errstate(invalid="ignore"):
        counts = values.data.astype(np.int16)
    if values.data.itemsize <= counts.itemsize or not np.array_equal(counts, values.data):
        return values
    return type(values)((counts, values.indices, values.indptr), shape=values.shape)


def layer_of(data: Any, layer: str | None) -> tuple[Any, list[Any]]:
    """An AnnData object's matrix, in memory, and its variables' names."""
    layers = _layers(data)
    if layer not in layers and (layer is not None or data.X is None):
        raise OptionValueError(
            "layer",
            f"must be one of the data's layers ({listed(layers) or 'it has none'}), not {layer!r}",
        )
    matrix = data.X if layer is None else data.layers[layer]
    names = numbered_repeats(data.var_names.tolist())
    return matrix.to_memory() if hasattr(matrix, "to_memory") else matrix, names


def made_dense(values: Any, why: str, advice: str = "") -> np.ndarray:
    if not is_sparse(values):
        return values
    require_memory(
        8 * values.shape[0] * values.shape[1], f"making the sparse data dense, {why},", advice
    )
    return values.toarray()


def sparse_extremes(values: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's least and greatest observed value, and whether it has gaps."""
    sizes = np.diff(values.indptr)
    firsts = values.indptr[:-1][sizes > 0]
    lowest, highest = np.zeros((2, sizes.size))
    has_gaps = np.zeros(sizes.size, bool)
    absent = np.where(sizes < values.shape[0], 0, np.nan)
    if firsts.size:
        lowest[sizes > 0], highest[sizes > 0] = (
            f.reduceat(values.data, firsts) for f in (np.fmin, np.fmax)
        )
        has_gaps[sizes > 0] = np.isnan(np.minimum.reduceat(values.data, firsts))
    return np.fmin(lowest, absent), np.fmax(highest, absent), has_gaps


def shuffled_columns(values: Any, rng: np.random.Generator) -> Any:
    """Each column in an order of its own."""
    if not is_sparse(values):
        return rng.permuted(values, axis=0)
    out = values.copy()
    for start, stop in zip(out.indptr[:-1].tolist(), out.indptr[1:].tolist(), strict=True):
        out.indices[start:stop] = rng.choice(out.shape[0], stop - start, replace=False)
    out.has_sorted_indices = False
    out.sort_indices()
    return out
