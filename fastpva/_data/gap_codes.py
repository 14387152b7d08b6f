"""Stops at a code for a gap in an array of integers, which cannot hold NaN."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from .._errors import InputError, Remedy, listed
from .._runtime.parallel import evenly
from .._tolerances import LONGEST_SCALE

# What programs write for a gap: the ends of the integer types, and runs of nines.
GAP_CODES = [-9, -99, -999, -9999, 99, 999, 9999, -127, -128, 127, 255, -(2**15), -(2**31)]
_SAMPLED_VALUES = 2**18


def holds_integers(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.dtype.kind in "iu"


def refuse_gap_codes(
    values: np.ndarray,
    gap: int | None,
    names: list[Hashable],
    in_use: np.ndarray,
    extremes: Sequence[np.ndarray] = (),
) -> None:
    """Such a value is no answer if all the others, in all the columns, form one short scale.

    The `extremes` are each column's least and greatest value. They must be given if the integers
    were masked, and have become floats with NaN.
    """
    if not in_use.any():
        return
    rows = max(_SAMPLED_VALUES // values.shape[1], 2)
    sample = values[evenly(len(values), rows)][:, in_use]
    codes = [*GAP_CODES, -1]
    others = sample[~np.isin(sample, codes if gap is None else [*codes, gap]) & ~np.isnan(sample)]
    if not others.size or not 0 < int(others.max()) - int(others.min()) <= LONGEST_SCALE:
        return
    low = int(others.min())
    high = int(others.max())
    for ends in extremes or (values.min(axis=0), values.max(axis=0)):
        for code in map(int, np.intersect1d(ends[in_use], codes)):
            is_far = max(low - code, code - high) > 2 * (high - low)
            # Beside anything but genotypes, -1 can be an ordinary value.
            if code != gap and ((low, high) == (0, 2) if code == -1 else is_far):
                holders = [names[j] for j in np.flatnonzero((ends == code) & in_use)]
                problem = f"{code} lies apart from the other values, {low} to {high}, in "
                raise InputError(problem + listed(holders), Remedy.AS_MASKED)
