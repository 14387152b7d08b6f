"""Masked arrays of one-byte values, which stay one byte a cell: a spare value marks each gap."""

from typing import Any

import numpy as np

from .._runtime.memory import require_memory
from .table import Table, default_names


def bytes_with_gaps(data: Any) -> Table | None:
    """None for any other data, and if the values reach both ends of their type."""
    if not isinstance(data, np.ma.MaskedArray) or data.ndim != 2 or data.dtype.char not in "?bB":
        return None
    require_memory(4 * data.size, "reading the masked array")
    values = np.asarray(data.data).view(np.uint8 if data.dtype == bool else data.dtype)
    limits = np.iinfo(values.dtype)
    present = ~np.ma.getmaskarray(data)
    lowest = int(values.min(where=present, initial=limits.max))
    highest = int(values.max(where=present, initial=limits.min))
    if (lowest, highest) == (limits.min, limits.max):
        return None
    gap = highest + 1 if highest < limits.max else lowest - 1
    marked = np.where(present, values, values.dtype.type(gap))
    return Table(marked, default_names(data.shape[1]), gap=gap)


def marked_extremes(values: np.ndarray, gap: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's least and greatest observed value, and whether it has gaps."""
    limits = np.iinfo(values.dtype)
    present = values != gap
    lowest = values.min(axis=0, where=present, initial=limits.max)
    highest = values.max(axis=0, where=present, initial=limits.min)
    return lowest, highest, ~present.all(axis=0)
