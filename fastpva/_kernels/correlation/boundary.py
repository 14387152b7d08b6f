"""Pairs whose estimate is undefined or lies at +-1, and the rules for the latter."""

import numpy as np

from ..compiling.jit import helper

# What a tile reports about a pair; 0 is nothing.
TOO_FEW_ROWS = 1
CONSTANT_ON_SHARED = 2
BOUNDARY = 3
BOUNDARY_ADJUSTED = 4
RULE_NONE = 0
RULE_HALF = 1
RULE_SHRINK = 2
# Any two points lie on a line, so a correlation needs three.
MIN_ROWS = 3


@helper
def undefined_reason(codes: np.ndarray, i: int, j: int) -> int:
    """Why two coded columns have no correlation, or 0. A few rows usually settle it."""
    shared = x_first = y_first = 0
    x_varies = y_varies = False
    for row in range(codes.shape[1]):
        x = codes[i, row]
        y = codes[j, row]
        if x != 0 and y != 0:
            if shared == 0:
                x_first = x
                y_first = y
            shared += 1
            x_varies |= x != x_first
            y_varies |= y != y_first
            if shared >= MIN_ROWS and x_varies and y_varies:
                return 0
    return TOO_FEW_ROWS if shared < MIN_ROWS else CONSTANT_ON_SHARED


@helper
def direction(lowest: np.ndarray, highest: np.ndarray, levels: int) -> tuple[int, bool]:
    """+1 if no two rows are discordant, -1 if none are concordant, else 0; and if it is one to one.

    `lowest` and `highest` hold the range of one column's codes in each occupied level of the other.
    """
    rising = falling = True
    one_to_one = lowest[0] == highest[0]
    for a in range(1, levels):
        rising &= lowest[a] >= highest[a - 1]
        falling &= highest[a] <= lowest[a - 1]
        one_to_one &= lowest[a] == highest[a] and lowest[a] != lowest[a - 1]
    return int(rising) - int(falling), one_to_one


@helper
def independence_share(
    rule: int, first: np.ndarray, second: np.ndarray, sign: int, count: float
) -> float:
    """How much of a boundary table the rule replaces by the independence table of its margins.

    `first` and `second` are cumulative shares from 0 to 1. Every way of collapsing such a table to
    2 x 2 leaves an empty cell. The rule acts on the one that independence would fill most.
    """
    expected = donor = 0.0
    a = b = 1
    while a < first.size - 1 and b < second.size - 1:
        left = first[a]
        right = second[b] if sign > 0 else 1 - second[second.size - 1 - b]
        below = min(left, right)
        above = 1 - max(left, right)
        if count * below * above > expected:
            expected = count * below * above
            donor = count * min(below, above)
        if left < right:
            a += 1
        else:
            b += 1
    if rule == RULE_SHRINK:
        return min(0.5, 0.5 / expected)
    if rule == RULE_HALF and first.size == 3 and second.size == 3:
        # The second bound binds only for fractional weights, where it keeps every cell positive.
        return min(0.5, 0.5 * donor) / expected
    return 0.0
