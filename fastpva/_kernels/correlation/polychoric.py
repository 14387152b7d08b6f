"""Polychoric correlations for a tile of pairs: count, treat the boundary, maximise."""

from typing import NamedTuple

import numpy as np

from ..._tolerances import CELL_WEIGHT_ROUNDING
from ..compiling.jit import helper, inlined, kernel
from ..compiling.lanes import (
    BYTES,
    WIDTH,
    Lanes,
    absolute,
    any_positive,
    clipped,
    get,
    if_less,
    largest,
    load,
    put,
    splat,
    store,
)
from ..compiling.loops import greatest
from ..compiling.rooms import empty, zeros
from ..compiling.target import HAS_BIT_COUNTS
from ..gaussian.roots import ACTIVE, RHO
from .boundary import BOUNDARY, CONSTANT_ON_SHARED, MIN_ROWS, TOO_FEW_ROWS, undefined_reason
from .likelihood import Work, empty_work, maximise
from .tables import (
    PANELS,
    cells_from_cumulative,
    count_by_bytes,
    count_by_planes,
    count_by_weights,
    cumulative_from_cells,
    find_boundaries,
    locate_cells,
    occupancy,
    treat_boundary,
)
from .thresholds import SCORE_TERMS, Thresholds, describe_panels, empty_thresholds

# A pair costs the product of its level counts, and a code has to fit a byte.
MOST_LEVELS = 128
# The starting value comes from a few terms, and from all where those leave an error of 0.001.
_FEW_TERMS = 6
_FEW_TERMS_LIMIT = 0.7
_LARGEST_START = 0.996
# One pass over a group's bytes, for four levels, costs as much as this many corners by bit planes.
_CORNERS_PER_PASS = 200 if HAS_BIT_COUNTS else 40
# Three-way tables must be quicker to add up than the rows, and fit the first-level cache.
_MOST_IN_TWOS = 11**3
_LANE_NUMBERS = np.arange(float(WIDTH))


class Ordinals(NamedTuple):
    """Ordinal columns, laid out for each way of counting; see `tables`."""

    codes: np.ndarray  # [column, row]
    weights: np.ndarray  # [row]
    levels: np.ndarray  # [column]
    thresholds: Thresholds
    planes: np.ndarray  # [slot, word, lane]; no words when rows are weighted
    groups: np.ndarray  # [group, row, column % BYTES]
    order: np.ndarray  # [column, entry]: the rows by level
    ends: np.ndarray  # [column, level]: where each begins in `order`


@inlined
def _newton_step(
    terms: np.ndarray, panels: tuple, lane: int, count: int, rho: Lanes, covariance: Lanes
) -> Lanes:
    own = np.uint64(panels[0])
    place = np.uint64(lane)
    value = slope = term = splat(0.0)
    for step in range(count):
        m = np.uint64(count - 1 - step)
        term = terms[own, m, place] * get(terms, panels[1] * SCORE_TERMS + count - 1 - step)
        slope = slope * rho + value
        value = value * rho + term
    slope = slope * rho + value
    rho += (covariance - value * rho) / if_less(0.25 * term, slope, slope, 0.25 * term)
    return clipped(rho, -_LARGEST_START, _LARGEST_START)


@inlined
def _starting_value(
    columns: Thresholds, i: int, panel: int, shape: tuple, cumulative: np.ndarray
) -> Lanes:
    """The rho at which the normal scores would have the covariance that they do have."""
    jumps = columns.jumps
    terms = columns.score_terms
    lane = i % WIDTH
    panels = (i // WIDTH, panel)
    own = columns.first_slots[i // WIDTH]
    others = columns.first_slots[panel]
    both = left = right = splat(0.0)
    for a in range(1, shape[0]):
        along = splat(0.0)
        for b in range(1, shape[1]):
            along += get(jumps, others + b) * load(cumulative, (a, b, 0))
        both += jumps[own + a, lane] * along
        left += jumps[own + a, lane] * load(cumulative, (a, shape[1], 0))
    for b in range(1, shape[1]):
        right += get(jumps, others + b) * load(cumulative, (shape[0], b, 0))
    inverse = 1.0 / load(cumulative, (shape[0], shape[1], 0))
    covariance = (both - left * right * inverse) * inverse
    linear = terms[panels[0], 0, lane] * load(terms, (panel, 0, 0))
    rho = clipped(covariance / linear, -_LARGEST_START, _LARGEST_START)
    for _ in range(2):
        rho = _newton_step(terms, panels, lane, _FEW_TERMS, rho, covariance)
    if largest(absolute(rho)) > _FEW_TERMS_LIMIT:
        for _ in range(2):
            rho = _newton_step(terms, panels, lane, SCORE_TERMS, rho, covariance)
    return rho


@inlined
def _solve_tables(
    columns: Thresholds, i: int, panel: int, shape: tuple, rule: int, work: Work, flags: np.ndarray
) -> None:
    """Put the estimates of the ACTIVE tables in state[RHO], and flag those on the boundary."""
    state = work.state
    counts = columns.counts
    near = work.scratch[6]
    own = (columns.first_slots[i // WIDTH], i % WIDTH)
    others = columns.first_slots[panel]
    put(state, RHO, splat(np.nan))
    if find_boundaries(work.cumulative, shape, near):
        for lane in range(WIDTH):
            if near[lane] and state[ACTIVE, lane]:
                flag, sign, one_to_one = treat_boundary(work.cells, lane, shape, rule, work.scratch)
                # With gaps the thresholds need not fit the table, and the maximum of an untreated
                # boundary table may lie inside.
                shared = work.cumulative[shape[0], shape[1], lane]
                observed = max(counts[own[0] + shape[0], own[1]], counts[others + shape[1], lane])
                if flag == BOUNDARY and (
                    one_to_one or shared > observed * (1 - CELL_WEIGHT_ROUNDING)
                ):
                    state[RHO, lane] = sign
                    state[ACTIVE, lane] = 0.0
                elif flag == BOUNDARY:
                    # The likelihood levels off toward the edge, so a start there could miss it.
                    state[RHO, lane] = 0.0
                flags[lane] = flag
        cumulative_from_cells(work.cells, shape, work.cumulative)
    active = get(state, ACTIVE)
    if any_positive(active):
        start = _starting_value(columns, i, panel, shape, work.cumulative)
        start = if_less(get(state, RHO), 1.0, get(state, RHO), start)
        put(state, RHO, if_less(0.0, active, start, get(state, RHO)))
        maximise(columns, own, others, shape, work)


@inlined
def _tables_by_planes(
    data: Ordinals, i: int, panel: int, shape: tuple, complete: bool, work: Work
) -> None:
    first_slots = data.thresholds.first_slots
    counts = data.thresholds.counts
    own = (first_slots[i // WIDTH], i % WIDTH)
    others = first_slots[panel]
    # Without gaps the last row and column are the margins, which are known.
    inner = (shape[0] - complete, shape[1] - complete)
    count_by_planes(data.planes, own, others, inner, work.cumulative)
    if complete:
        for a in range(1, shape[0]):
            store(work.cumulative, (a, shape[1], 0), splat(counts[own[0] + a, own[1]]))
        for b in range(1, shape[1] + 1):
            store(work.cumulative, (shape[0], b, 0), load(counts, (others + b, 0)))
    cells_from_cumulative(work.cumulative, shape, work.cells)


@inlined
def _tables_by_bytes(
    data: Ordinals, i: int, panel: int, shape: tuple, complete: bool, skipped: int,
    tallies: np.ndarray, work: Work,
) -> None:  # fmt: skip
    cumulative = work.cumulative
    ends = data.ends
    side = work.cells.shape[1]
    others = data.thresholds.first_slots[panel]
    own = panel % PANELS * side * side
    # Count up to the skipped level from the first, and down to it from the margin.
    for b in range(1, shape[1] + 1 - complete):
        running = splat(0.0)
        for a in range(1, skipped):
            running += get(tallies, own + a * side + b)
            put(cumulative, a * side + b, running)
        running = get(data.thresholds.counts, others + b)
        if ends[i, 1]:
            running -= get(tallies, own + b)
        for a in range(shape[0], skipped, -1):
            put(cumulative, a * side + b, running)
            running -= get(tallies, own + a * side + b)
        put(cumulative, skipped * side + b, running)
    if complete:
        for a in range(1, shape[0] + 1):
            store(cumulative, (a, shape[1], 0), splat(ends[i, a + 1] - ends[i, 1]))
    cells_from_cumulative(cumulative, shape, work.cells)


@inlined
def _commonest_level(ends: np.ndarray, i: int, levels: int) -> int:
    best = 1
    for a in range(2, levels + 1):
        if ends[i, a + 1] - ends[i, a] > ends[i, best + 1] - ends[i, best]:
            best = a
    return best


@inlined
def _flag_undefined(
    data: Ordinals, i: int, first: int, shape: tuple, work: Work, flags: np.ndarray
) -> None:
    """Flag the ACTIVE tables that have no correlation, and make them inactive."""
    for row, counted in enumerate(occupancy(work.cells, shape)):
        store(work.scratch, (row, 0), counted)
    weighted = data.planes.shape[1] == 0
    for lane in range(WIDTH):
        if work.state[ACTIVE, lane]:
            rows = work.scratch[0, lane] if weighted else work.cumulative[shape[0], shape[1], lane]
            if weighted and 0 < rows < MIN_ROWS:  # weights do not tell how many rows a cell has
                flags[lane] = undefined_reason(data.codes, i, first + lane)
            elif rows < MIN_ROWS or work.scratch[1, lane] < 2:
                flags[lane] = TOO_FEW_ROWS if rows < MIN_ROWS else CONSTANT_ON_SHARED
            work.state[ACTIVE, lane] = flags[lane] == 0


@helper
def _correlate_group(
    data: Ordinals, words: np.ndarray, rule: int, rows: tuple, columns: tuple, panels: tuple,
    room: tuple, tile: np.ndarray, flags: np.ndarray,
) -> None:  # fmt: skip
    """The pairs of a tile's rows with some panels of one group."""
    work, tallies, places, sums, spill, lane_flags = room
    first_slots = data.thresholds.first_slots
    ends = data.ends
    state = work.state
    side = work.cells.shape[1]
    group = panels[0] // PANELS
    widest = 0
    no_gaps = True
    for j in range(panels[0] * WIDTH, min(panels[1] * WIDTH, data.levels.size)):
        widest = max(widest, data.levels[j])
        no_gaps = no_gaps and ends[j, 1] == 0
    weighted = data.planes.shape[1] == 0
    in_twos = (widest + 1) ** 3 < min(2 * data.weights.size, _MOST_IN_TWOS)
    if weighted:
        locate_cells(data.groups[group], widest + 1, in_twos, places)
    for i in range(rows[0], min(rows[1], panels[1] * WIDTH - 1)):
        levels = data.levels[i]
        first = max(panels[0], (i + 1) // WIDTH)
        complete = no_gaps and ends[i, 1] == 0
        skipped = _commonest_level(ends, i, levels)
        corners = (levels - complete) * (widest - complete) * (panels[1] - first)
        by_bytes = corners > _CORNERS_PER_PASS * ((widest - no_gaps + 3) // 4)
        if weighted:
            within = (first - group * PANELS, panels[1] - group * PANELS)
            count_by_weights(
                places, data.weights, data.order[i], ends[i], (levels, widest), within, in_twos,
                side, sums, tallies,
            )  # fmt: skip
        elif by_bytes:
            inner = (levels, widest - no_gaps)
            count_by_bytes(
                words[group], data.order[i], ends[i], inner, skipped, spill, side, tallies
            )
        for panel in range(first, panels[1]):
            shape = (levels, first_slots[panel + 1] - first_slots[panel] - 1)
            if weighted:
                for a in range(1, shape[0] + 1):
                    for b in range(1, shape[1] + 1):
                        cell = get(tallies, (panel % PANELS * side + a) * side + b)
                        put(work.cells, a * side + b, cell)
                cumulative_from_cells(work.cells, shape, work.cumulative)
            elif by_bytes:
                _tables_by_bytes(data, i, panel, shape, no_gaps, skipped, tallies, work)
            else:
                _tables_by_planes(data, i, panel, shape, complete, work)
            start = panel * WIDTH
            wanted = if_less(i - start, load(_LANE_NUMBERS, 0), 1.0, 0.0)
            put(state, ACTIVE, if_less(load(_LANE_NUMBERS, 0), columns[1] - start, wanted, 0.0))
            for lane in range(WIDTH):
                lane_flags[lane] = 0
            if not complete and find_boundaries(work.cumulative, shape, work.scratch[6]):
                _flag_undefined(data, i, start, shape, work, lane_flags)
            _solve_tables(data.thresholds, i, panel, shape, rule, work, lane_flags)
            store(tile, (i - rows[0], start - columns[0]), get(state, RHO))
            for lane in range(WIDTH):
                if lane_flags[lane]:
                    flags[i - rows[0], start + lane - columns[0]] = lane_flags[lane]


@kernel
def correlate_tile(
    data: Ordinals, rule: int, rows: tuple, columns: tuple, tile: np.ndarray, flags: np.ndarray
) -> None:
    """Fill the pairs i < j of a tile whose first column starts a panel.

    rho = argmax of the sum over cells of count[a, b] * log P(a, b; rho), where P is the bivariate
    normal probability between the two columns' thresholds.
    """
    first = columns[0] // WIDTH
    stop = -(-columns[1] // WIDTH)
    down = greatest(data.levels[rows[0] : rows[1]])
    most = max(down, greatest(data.levels[columns[0] : stop * WIDTH]))
    tallies = empty((most + 1) * (most + 1) * BYTES)
    places = empty((0 if data.planes.shape[1] else data.weights.size, BYTES), np.uint16)
    sums = zeros(tallies.size)
    room = empty_work(most), tallies, places, sums, empty((4, WIDTH)), empty(WIDTH, np.uint8)
    words = data.groups.view(np.float64)
    for group in range(first // PANELS, -(-stop // PANELS)):
        panels = max(first, group * PANELS), min(stop, (group + 1) * PANELS)
        _correlate_group(data, words, rule, rows, columns, panels, room, tile, flags)


@kernel
def correlate_table(table: np.ndarray, rule: int) -> float:
    """The estimate from finite, non-negative counts; NaN if either variable is constant."""
    rows = np.flatnonzero(table.sum(axis=1))
    columns = np.flatnonzero(table.sum(axis=0))
    shape = (rows.size, columns.size)
    if min(shape) < 2:
        return np.nan
    whole = table.sum()
    if max(shape) > MOST_LEVELS or whole > 2**53:
        raise ValueError("table may have at most 128 rows and columns, and add up to at most 2**53")
    # Below one observation only ratios matter, and products may vanish.
    work = empty_work(max(shape))
    unit = min(whole, 1.0)
    for a in range(shape[0]):
        for b in range(shape[1]):
            store(work.cells, (a + 1, b + 1, 0), splat(table[rows[a], columns[b]] / unit))
    cumulative_from_cells(work.cells, shape, work.cumulative)
    # Each variable fills a panel.
    first_slots = np.array([0, shape[0] + 1, shape[0] + shape[1] + 2])
    counts = empty((first_slots[2], WIDTH))
    for a in range(shape[0] + 1):
        store(counts, (a, 0), load(work.cumulative, (a, shape[1], 0)))
    for b in range(shape[1] + 1):
        store(counts, (first_slots[1] + b, 0), load(work.cumulative, (shape[0], b, 0)))
    thresholds = empty_thresholds(first_slots, counts)
    own = np.int64(0)
    other = np.int64(1)
    describe_panels(thresholds, (own, other + 1))
    work.state[ACTIVE, 0] = 1.0
    _solve_tables(thresholds, own, other, shape, rule, work, zeros(WIDTH, np.uint8))
    return work.state[RHO, 0]
