"""Latent correlations that have to come from a pair's shared rows alone.

A pair of rare columns costs its events, and not all the rows.
"""

from typing import NamedTuple

import numpy as np

from ..compiling.jit import helper, inlined, kernel
from ..compiling.lanes import WIDTH
from ..compiling.loops import greatest, place_of_largest
from ..compiling.rooms import empty, zeros
from ..gaussian.hermite import MAX_TERMS
from .boundary import BOUNDARY, direction
from .inversion import Batch, add_pair, empty_batch, extremes, is_extreme, solve_batch
from .latent import SHARED_BOUNDARY, UNSETTLED
from .margins import CUMULATIVE, SCORE, WORK_ROWS, Margins, describe_levels, describe_series
from .pearson import Gaps

# The least a_1 of a column whose r is so near rho that its margins hardly matter.
_NEARLY_LINEAR = 0.98
# A column is rare with at most one event in this many rows.
_ROWS_PER_EVENT = 8
_ROWS_AT_ONCE = 32
# Rows take turns among this many tables, so that an addition need not wait for the last.
_COPIES = 4


class Columns(NamedTuple):
    """Coded columns with gaps. An event is a value of a rare column other than its commonest."""

    codes: np.ndarray  # [column, row]
    levels: np.ndarray  # [column]
    weights: np.ndarray  # [row]
    gaps: Gaps
    usual: np.ndarray  # [column]: the commonest code if it is rare, or else 0
    n_events: np.ndarray  # [column]
    events: np.ndarray  # [column, event]: its row


def most_events(n_rows: int) -> int:
    return n_rows // _ROWS_PER_EVENT


@kernel
def find_events(
    codes: np.ndarray,
    levels: np.ndarray,
    usual: np.ndarray,
    n_events: np.ndarray,
    events: np.ndarray,
) -> None:
    """Fill in the rare columns, into arrays of zeros."""
    for j in range(levels.size):
        if levels[j] - 1 > events.shape[1]:
            continue
        column = codes[j]
        counts = zeros(levels[j] + 1, np.int64)
        for code in column:
            counts[code] += 1
        commonest = 1 + place_of_largest(counts[1:])
        if column.size - counts[0] - counts[commonest] <= events.shape[1]:
            usual[j] = commonest
            for row in range(column.size):
                if column[row] != commonest and column[row] != 0:
                    events[j, n_events[j]] = row
                    n_events[j] += 1


@inlined
def _n_gaps(columns: Columns, j: int) -> int:
    return columns.gaps.starts[j + 1] - columns.gaps.starts[j]


@inlined
def _list_events(columns: Columns, i: int, j: int, cells: np.ndarray, masses: np.ndarray) -> int:
    """List the shared rows with an event in either of two rare columns; return their number."""
    x = columns.codes[i]
    y = columns.codes[j]
    count = 0
    for side, k in enumerate((i, j)):
        for row in columns.events[k, : columns.n_events[k]]:
            if x[row] == columns.usual[i] if side else y[row] != 0:
                cells[0, count], cells[1, count], masses[count] = (
                    x[row],
                    y[row],
                    columns.weights[row],
                )
                count += 1
    return count


@inlined
def _add_usual_cell(columns: Columns, i: int, j: int, count: int, cells: np.ndarray) -> int:
    """List the rows that are an event in neither column as one more, if there are any."""
    x = columns.codes[i]
    y = columns.codes[j]
    cells[0, count], cells[1, count] = columns.usual[i], columns.usual[j]
    for row in range(x.size):
        if x[row] == cells[0, count] and y[row] == cells[1, count]:
            return count + 1
    return count


@inlined
def _disproved(x: np.ndarray, y: np.ndarray, most_rows: int) -> bool:
    """Whether neighbouring rows show a concordant and a discordant pair, as they soon tend to."""
    rising = falling = False
    for start in range(0, min(most_rows, x.size - _ROWS_AT_ONCE), _ROWS_AT_ONCE):
        for step in range(_ROWS_AT_ONCE):
            row = np.uint64(start + step)
            after = np.uint64(start + step + 1)
            shared = (x[row] != 0) & (y[row] != 0) & (x[after] != 0) & (y[after] != 0)
            x_up = x[row] < x[after]
            x_down = x[row] > x[after]
            y_up = y[row] < y[after]
            y_down = y[row] > y[after]
            rising |= shared & ((x_up & y_up) | (x_down & y_down))
            falling |= shared & ((x_up & y_down) | (x_down & y_up))
        if rising & falling:
            return True
    return False


@inlined
def _direction(x: np.ndarray, y: np.ndarray, levels: int, ranges: np.ndarray) -> tuple[int, bool]:
    for a in range(levels + 1):
        ranges[0, a] = np.inf
        ranges[1, a] = 0.0
    for row in range(x.size):
        if y[row]:
            a = x[row]
            code = float(y[row])
            ranges[0, a], ranges[1, a] = min(ranges[0, a], code), max(ranges[1, a], code)
    occupied = 0
    for a in range(1, levels + 1):
        if ranges[1, a]:
            ranges[0, occupied], ranges[1, occupied] = ranges[0, a], ranges[1, a]
            occupied += 1
    return direction(ranges[0], ranges[1], occupied)


@helper
def _mark_row(
    columns: Columns, i: int, others: tuple, room: tuple, values: np.ndarray, flags: np.ndarray
) -> None:
    cells, masses, ranges = room
    for j in range(max(others[0], i + 1), others[1]):
        x = columns.codes[i]
        y = columns.codes[j]
        both_rare = columns.usual[i] != 0 and columns.usual[j] != 0
        # Look for as long as the sure way would take.
        most_rows = 2 * (columns.n_events[i] + columns.n_events[j]) if both_rare else x.size
        if flags[j - others[0]] or _disproved(x, y, most_rows):
            continue
        if both_rare:
            count = _add_usual_cell(
                columns, i, j, _list_events(columns, i, j, cells, masses), cells
            )
            x = cells[0, :count]
            y = cells[1, :count]
        sign, one_to_one = _direction(x, y, columns.levels[i], ranges)
        if sign and one_to_one:
            values[j - others[0]] = sign
            flags[j - others[0]] = BOUNDARY
        elif sign:
            flags[j - others[0]] = SHARED_BOUNDARY


@kernel
def mark_boundaries(
    columns: Columns, rows: tuple, others: tuple, tile: np.ndarray, flags: np.ndarray
) -> None:
    """With gaps, r alone does not show that the shared rows are on the boundary."""
    size = 2 * columns.events.shape[1] + 1
    ranges = empty((2, greatest(columns.levels[rows[0] : rows[1]]) + 1))
    room = empty((2, size), np.uint32), empty(size), ranges
    for i in range(rows[0], rows[1]):
        _mark_row(columns, i, others, room, tile[i - rows[0]], flags[i - rows[0]])


@inlined
def _same_gaps(columns: Columns, i: int, j: int) -> bool:
    starts, rows = columns.gaps
    same = _n_gaps(columns, i) == _n_gaps(columns, j)
    for entry in range(_n_gaps(columns, i) if same else 0):
        if rows[starts[i] + entry] != rows[starts[j] + entry]:
            return False
    return same


@inlined
def _condense(
    columns: Columns, i: int, j: int, shared: float, cells: np.ndarray, masses: np.ndarray
) -> int:
    """Put fewer weighted rows in place of the pair's own, if that is possible; return how many.

    `shared` is the weight of the rows that both columns have.
    """
    x = columns.codes[i]
    y = columns.codes[j]
    width = columns.levels[j] + 1
    if columns.usual[i] and columns.usual[j]:
        count = _list_events(columns, i, j, cells, masses)
        for entry in range(count):
            shared -= masses[entry]
        masses[count] = max(shared, 0.0)
        return _add_usual_cell(columns, i, j, count, cells)
    count = (columns.levels[i] + 1) * width
    if _COPIES * count > masses.size:
        return 0
    for entry in range(_COPIES * count):
        masses[entry] = 0.0
    for row in range(x.size):
        masses[np.uint64((x[row] * width + y[row]) * _COPIES + row % _COPIES)] += columns.weights[
            row
        ]
    for a in range(columns.levels[i] + 1):
        for b in range(width):
            entry = a * width + b
            mass = 0.0
            for copy in range(_COPIES):
                mass += masses[entry * _COPIES + copy]
            cells[0, entry] = a
            cells[1, entry] = b
            masses[entry] = mass
    return count


@helper
def _describe_pair(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, levels: tuple, pair: Margins,
    work: np.ndarray, sums: np.ndarray,
) -> float:  # fmt: skip
    """Fill `pair` from the shared rows, and return the correlation of their scores."""
    for side in range(2):
        for a in range(levels[side] + 1):
            work[side, CUMULATIVE, a] = 0.0
    for row in range(x.size):
        if x[row] != 0 and y[row] != 0:
            work[0, CUMULATIVE, x[row]] += weights[row]
            work[1, CUMULATIVE, y[row]] += weights[row]
    for side in range(2):
        for a in range(1, levels[side] + 1):
            work[side, CUMULATIVE, a] += work[side, CUMULATIVE, a - 1]
        describe_levels(levels[side], pair, side, work[side])
        work[side, SCORE, 0] = 0.0
    for side in range(2 if pair.depth[0] or pair.depth[1] else 0):
        describe_series(pair, side, work[side], sums)
    product = 0.0
    for row in range(x.size):
        product += weights[row] * work[0, SCORE, x[row]] * work[1, SCORE, y[row]]
    return product / pair.weight[0]


@helper
def _add_marked(
    columns: Columns, margins: Margins, pair: Margins, rule: int, rows: tuple, others: tuple,
    room: tuple, batch: Batch, tile: np.ndarray, flags: np.ndarray, guesses: np.ndarray,
    shared: np.ndarray,
) -> None:  # fmt: skip
    cells, masses, work, sums = room
    for i in range(rows[0], rows[1]):
        for j in range(others[0], others[1]):
            place = (i - rows[0], j - others[0])
            if flags[place] < UNSETTLED:
                continue
            on_boundary = flags[place] == SHARED_BOUNDARY
            r = tile[place]
            linear = min(
                margins.terms[i // WIDTH, 1, i % WIDTH], margins.terms[j // WIDTH, 1, j % WIDTH]
            )
            same = _same_gaps(columns, i, j)
            if same or (not on_boundary and linear > _NEARLY_LINEAR):
                reach = extremes(margins, i, j, r, guesses[place], batch)
                if same or not is_extreme(r, reach[0]):
                    flags[place] = add_pair(
                        margins,
                        i,
                        j,
                        r,
                        reach,
                        guesses[place],
                        on_boundary,
                        rule,
                        place,
                        batch,
                        tile,
                    )
                    continue
            count = _condense(columns, i, j, shared[place], cells, masses)
            x = columns.codes[i]
            y = columns.codes[j]
            weights = columns.weights
            if count:
                x = cells[0, :count]
                y = cells[1, :count]
                weights = masses[:count]
            levels = (columns.levels[i], columns.levels[j])
            own = np.int64(0)
            other = np.int64(1)
            r = _describe_pair(x, y, weights, levels, pair, work, sums)
            reach = extremes(pair, own, other, r, 0.0, batch)
            flags[place] = add_pair(
                pair, own, other, r, reach, guesses[place], on_boundary, rule, place, batch, tile
            )


@kernel
def settle_on_shared_rows(
    columns: Columns, margins: Margins, pair: Margins, rule: int, rows: tuple, others: tuple,
    tile: np.ndarray, flags: np.ndarray, guesses: np.ndarray, shared: np.ndarray,
) -> None:  # fmt: skip
    """Estimate each marked pair as if its shared rows were all the data.

    Near its extremes r is too sensitive to the margins for those of other rows to serve.
    `pair` is work space for two columns, and `shared` has the weight of each pair's rows.
    """
    size = 2 * columns.events.shape[1] + 1
    batch = empty_batch()
    work = empty((2, WORK_ROWS, pair.shares.size // 2 + 2 * WIDTH))
    room = empty((2, size), np.uint32), empty(size), work, empty((MAX_TERMS, WIDTH))
    _add_marked(
        columns, margins, pair, rule, rows, others, room, batch, tile, flags, guesses, shared
    )
    solve_batch(batch, tile)
