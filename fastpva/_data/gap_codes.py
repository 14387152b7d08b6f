"""Stops at a code for a gap in an array of integers, which cannot hold NaN."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._errors import InputError, Remedy, listed
from .table import LONGEST_SCALE

# What programs write for a gap: the ends of the integer types, and runs of nines.
GAP_CODES = [-9, -99, -999, -9999, 99, 999, 9999, -127, -128, 127, 255, -(2**15), -(2**31)]
_SAMPLED_VALUES = 2**18


def refuse_gap_codes(
    values: Any, gap: int | None, names: list[Hashable], in_use: np.ndarray
) -> None:
    """Such a value is no answer if all the others, in all the columns, form one short scale."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iu" or not in_use.any():
        return
    rows = max(_SAMPLED_VALUES // values.shape[1], 2)
    sample = values[:: -(-len(values) // rows)][:, in_use]
    others = sample[~np.isin(sample, [*GAP_CODES, GAP_CODES[0] if gap is None else gap])]
    if not others.size or not 0 < int(others.max()) - int(others.min()) <= LONGEST_SCALE:
        return
    low, high = int(others.min()), int(others.max())
    for reduce in np.minimum.reduce, np.maximum.reduce:
        ends = reduce(values, axis=0)
        for code in np.intersect1d(ends[in_use], GAP_CODES).tolist():
            if code != gap and max(low - code, code - high) > 2 * (high - low):
                holders = [names[j] for j in np.flatnonzero((ends == code) & in_use)]
                problem = f"{code} lies far from the other values, {low} to {high}, in "
                raise InputError(problem + listed(holders), Remedy.AS_MASKED)
