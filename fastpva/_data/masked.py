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
    # The gap lies next to the values, so counting on from it keeps their order.
    origin = np.uint8(gap % 256)
    distances = values.view(np.uint8) - origin
    highest = distances.max(axis=0)
    has_gaps = distances.min(axis=0) == 0
    distances -= np.uint8(1)
    lowest = np.where(highest > 0, distances.min(axis=0) + np.uint8(1), 0)
    return (lowest + origin).view(values.dtype), (highest + origin).view(values.dtype), has_gaps
