"""The errors in some rows of regressions whose sums of products are already known.

The terms u are whitened with the penalty included, so a fit is the sum of `amounts` times them. A
row's leverage h is the sum of `own` times u^2, and leaving the row out turns its residual e into
e / (1 - h). Rows that are held out have an `own` of 0. Rows are padded to WIDTH, with no weight.
"""

import numpy as np

from ..._tolerances import NOTHING_LEFT
from ..compiling.jit import helper, inlined, kernel
from ..compiling.lanes import (
    WIDE,
    WIDTH,
    Lanes,
    clipped,
    folded,
    get,
    get_wide,
    if_less,
    load,
    put,
    put_wide,
    splat,
    splat_wide,
    total,
)
from ..compiling.rooms import zeros


@inlined
def _copy(source: np.ndarray, k: int, first: int, out: np.ndarray, place: int) -> None:
    """WIDE values of row k, with zeros past its end."""
    for a in range(WIDE // WIDTH):
        row = first + a * WIDTH
        lanes = load(source, (k, row)) if row < source.shape[1] else splat(0.0)
        put(out, place * (WIDE // WIDTH) + a, lanes)


@inlined
def _whitened(whitener: np.ndarray, k: int, functions: np.ndarray) -> Lanes:
    even = odd = splat_wide(0.0)
    for pair in range(np.uint64((k + 1) // 2)):
        c = np.uint64(2 * pair)
        even += whitener[k, c] * get_wide(functions, c)
        odd += whitener[k, c + np.uint64(1)] * get_wide(functions, c + np.uint64(1))
    if k % 2 == 0:
        even += whitener[k, k] * get_wide(functions, k)
    return even + odd


@helper
def _prepare_terms(
    whitener: np.ndarray, functions: np.ndarray, rows: np.ndarray, first: int, block: np.ndarray,
    terms: np.ndarray, alone: np.ndarray,
) -> None:  # fmt: skip
    """For each term in WIDE rows: u times the root of the weight, and 1 / (1 - h) or else 0."""
    count = len(alone)
    for k in range(count):
        _copy(functions, k, first, block, k)
    for k in range(2):
        _copy(rows, k, first, block, count + k)
    roots = get_wide(block, count)
    free = splat_wide(1.0)
    for k in range(count):
        u = _whitened(whitener, k, block)
        free -= get_wide(block, count + 1) * u * u
        put_wide(terms, 2 * k, roots * u)
        put_wide(terms, 2 * k + 1, if_less(free, NOTHING_LEFT, 0.0, 1.0 / free))
        put(alone, k, get(alone, k) + folded(if_less(free, NOTHING_LEFT, roots * roots, 0.0)))


@helper
def _add_squares(
    terms: np.ndarray, amounts: np.ndarray, targets: np.ndarray, bounds: np.ndarray,
    is_end: np.ndarray, first: int, block: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    count = is_end.size
    for j in range(len(targets)):
        _copy(targets, j, first, block, 0)
        roots = get_wide(block, count)
        values = get_wide(block, 0)
        left = roots * values
        least = roots * (values - bounds[j, 1])
        most = roots * (values - bounds[j, 0])
        for k in range(count):
            left -= amounts[j, k] * get_wide(terms, 2 * k)
            if is_end[k]:
                miss = clipped(left * get_wide(terms, 2 * k + 1), least, most)
                squares = folded(miss * miss)
                put(sums, j * count + k, get(sums, j * count + k) + squares)


@kernel
def add_errors(
    whitener: np.ndarray, functions: np.ndarray, rows: np.ndarray, amounts: np.ndarray,
    targets: np.ndarray, bounds: np.ndarray, is_end: np.ndarray, errors: np.ndarray,
) -> None:  # fmt: skip
    """errors[target, term] += the weighted squares, for the terms at which a size ends.

    `rows` is [(root of the weight, own), row]. Predictions are held within each target's `bounds`.
    """
    count = is_end.size
    block = zeros((count + 2) * WIDE)
    terms = zeros(2 * count * WIDE)
    sums = zeros(len(targets) * count * WIDTH)
    # Nothing else tells about a row that is fitted by itself alone, so it has the widest error.
    alone = zeros((count, WIDTH))
    for first in range(0, rows.shape[1], WIDE):
        _prepare_terms(whitener, functions, rows, first, block, terms, alone)
        _add_squares(terms, amounts, targets, bounds, is_end, first, block, sums)
    for j in range(len(targets)):
        width = bounds[j, 1] - bounds[j, 0]
        for k in range(count):
            errors[j, k] += total(get(sums, j * count + k) + width * width * get(alone, k))
