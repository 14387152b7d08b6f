"""Sums of a table's lines over the cells that have a value.

An *item* is a row of the data and an *other* is a column, or the other way round. Each item lists
the others that it has, or those that it lacks if they are fewer.
"""

from typing import NamedTuple

import numpy as np

from ..compiling.jit import kernel
from ..compiling.lanes import WIDE, get_wide, put_wide, splat_wide
from ..compiling.rooms import empty

# Lines of the table that stay in the second-level cache while some items go by.
_CACHED_LINES = 128


class Lists(NamedTuple):
    starts: np.ndarray  # [item + 1]
    others: np.ndarray  # in rising order within each item
    # [item]: whether it lists its gaps.
    lists_gaps: np.ndarray


@kernel
def fill_lists(is_gap: np.ndarray, first: int, lists: Lists) -> None:
    """`is_gap` is [item, other], for the items from `first` on."""
    spare = empty(is_gap.shape[1] + 1, np.uint32)
    for i in range(len(is_gap)):
        wanted = lists.lists_gaps[first + i]
        count = np.uint64(0)
        for other in range(is_gap.shape[1]):
            spare[count] = other
            count += np.uint64(is_gap[i, other] == wanted)
        start = np.uint64(lists.starts[first + i])
        for k in range(count):
            lists.others[start + k] = spare[k]


@kernel
def sum_observed(
    lists: Lists, first: int, table: np.ndarray, whole: np.ndarray, out: np.ndarray
) -> None:  # fmt: skip
    """out[i] = the sum of table[other] over the others that item first + i has.

    `whole` is the sum of all the lines, whose length is a multiple of WIDE.
    """
    starts, others, lists_gaps = lists
    parts = table.shape[1] // WIDE
    cursors = starts[first : first + len(out)].copy()
    for k in range(len(out) * parts):
        put_wide(out, k, splat_wide(0.0))
    for top in range(_CACHED_LINES, len(table) + _CACHED_LINES, _CACHED_LINES):
        for i in range(len(out)):
            start = stop = cursors[i]
            while stop < starts[first + i + 1] and others[np.uint64(stop)] < top:
                stop += 1
            cursors[i] = stop
            for part in range(parts if stop > start else 0):
                sums = get_wide(out, i * parts + part)
                for entry in range(start, stop):
                    sums += get_wide(table, others[np.uint64(entry)] * parts + part)
                put_wide(out, i * parts + part, sums)
    for i in range(len(out)):
        for part in range(parts if lists_gaps[first + i] else 0):
            put_wide(out, i * parts + part, get_wide(whole, part) - get_wide(out, i * parts + part))
