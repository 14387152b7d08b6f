"""Each row's influence on a polychoric correlation, allowing for the estimated thresholds.

With the score s = d log P(cell) / d rho, a row's influence is

    (s - its effect through x's thresholds - its effect through y's) / (the sum of weight * s^2)

and the estimate's variance is the sum over rows of (weight * influence)^2. Every derivative is
taken from cross-products of scores, as in Muthen (1984). One column meets a panel of eight at once.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compiling.jit import allocating, helper, inlined, kernel
from ..compiling.lanes import (
    WIDTH,
    Lanes,
    absolute,
    any_positive,
    get,
    if_less,
    largest,
    put,
    root,
    splat,
)
from ..compiling.rooms import zeros
from ..gaussian.bivariate import TINY_PROBABILITY, log_rectangle
from ..gaussian.normal import FAR, SQRT_2PI, density, exp, mills, scaled_interval
from ..gaussian.roots import ACTIVE, RHO, ROUGH
from .likelihood import Work, empty_work, evaluate
from .polychoric import Ordinals
from .tables import cells_from_cumulative, count_by_planes
from .tiny_cells import cell_ratios

# Of a corner: the joint density, P(Y < k | X = h), and P(X < h | Y = k).
_DENSITY, _GIVEN_X, _GIVEN_Y = range(3)
# Of a cell, each over its probability: d P / d rho, and the conditional mass along each edge.
_SCORE, _TOP, _BOTTOM, _RIGHT, _LEFT = range(5)


class Room(NamedTuple):
    """Tables are [a, b, lane]. Level 0 is a gap."""

    work: Work
    squares: np.ndarray  # what the squared influence of a cell's rows counts for
    corners: np.ndarray  # [quantity, a, b, lane]
    ratios: np.ndarray  # [quantity, a, b, lane]
    pulls: np.ndarray  # [x or y, level, lane]
    influences: np.ndarray


@allocating
def _empty_room(levels: int) -> Room:
    side = levels + 1
    return Room(
        empty_work(levels),
        zeros((side, side, WIDTH)),
        zeros((3, side, side, WIDTH)),
        zeros((5, side, side, WIDTH)),
        zeros((2, side, WIDTH)),
        zeros((side, side, WIDTH)),
    )


@inlined
def _count(
    data: Ordinals, squares: np.ndarray, i: int, panel: int, shape: tuple, room: Room
) -> None:
    cells = room.work.cells
    side = cells.shape[1]
    if data.planes.shape[1] == 0:
        for a in range(shape[0] + 1):
            for place in range(a * side, a * side + shape[1] + 1):
                put(cells, place, splat(0.0))
                put(room.squares, place, splat(0.0))
        for row in range(squares.size):
            a = data.codes[i, row]
            for lane in range(WIDTH):
                b = data.groups[panel // WIDTH, row, panel % WIDTH * WIDTH + lane]
                cells[a, b, lane] += data.weights[row]
                room.squares[a, b, lane] += squares[row]
        return
    counts = data.thresholds.counts
    cumulative = room.work.cumulative
    own = data.thresholds.first_slots[i // WIDTH]
    others = data.thresholds.first_slots[panel]
    count_by_planes(data.planes, (own, i % WIDTH), others, shape, cumulative)
    cells_from_cumulative(cumulative, shape, cells)
    for a in range(1, shape[0] + 1):
        for place in range(a * side + 1, a * side + shape[1] + 1):
            put(room.squares, place, get(cells, place))
        last = a * side + shape[1]
        margin = counts[own + a, i % WIDTH] - counts[own + a - 1, i % WIDTH]
        put(room.squares, a * side, margin - get(cumulative, last) + get(cumulative, last - side))
    for b in range(1, shape[1] + 1):
        last = shape[0] * side + b
        margins = get(counts, others + b) - get(counts, others + b - 1)
        put(room.squares, b, margins - get(cumulative, last) + get(cumulative, last - 1))


@inlined
def _cdf_and_density(z: Lanes) -> tuple[Lanes, Lanes]:
    height = density(z)
    tail = height * mills(absolute(z))
    return if_less(z, 0.0, tail, 1.0 - tail), height


@inlined
def _fill_corners(cuts: np.ndarray, own: tuple, others: int, shape: tuple, room: Room) -> None:
    corners = room.corners
    side = corners.shape[1]
    size = side * side
    rho = if_less(0.0, get(room.work.state, ACTIVE), get(room.work.state, RHO), 0.0)
    scale = 1.0 / root((1.0 - rho) * (1.0 + rho))
    for a in range(1, shape[0] + 1):
        h = splat(cuts[own[0] + a, own[1]])
        height = density(h) * scale
        for b in range(1, shape[1] + 1):
            given_x = splat(1.0 * (b == shape[1]))
            given_y = splat(1.0 * (a == shape[0]))
            joint = splat(0.0)
            if a < shape[0] and b < shape[1]:
                k = get(cuts, others + b)
                given_x, joint = _cdf_and_density((k - rho * h) * scale)
                given_y = _cdf_and_density((h - rho * k) * scale)[0]
            put(corners, _DENSITY * size + a * side + b, joint * height)
            put(corners, _GIVEN_X * size + a * side + b, given_x)
            put(corners, _GIVEN_Y * size + a * side + b, given_y)


@inlined
def _probability(cdf: np.ndarray, a: int, b: int) -> Lanes:
    side = cdf.shape[1]
    upper = get(cdf, b * side + a) - get(cdf, (b - 1) * side + a)
    return upper - (get(cdf, b * side + a - 1) - get(cdf, (b - 1) * side + a - 1))


@inlined
def _fill_ratios(shape: tuple, room: Room) -> None:
    corners = room.corners
    side = corners.shape[1]
    size = side * side
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            probability = _probability(room.work.corners, a, b)
            inverse = if_less(probability, TINY_PROBABILITY, 0.0, 1.0 / probability)
            here = a * side + b
            x = _GIVEN_X * size + here
            y = _GIVEN_Y * size + here
            upper = get(corners, here) - get(corners, here - 1)
            lower = get(corners, here - side) - get(corners, here - side - 1)
            changes = (
                upper - lower,
                get(corners, x) - get(corners, x - 1),
                get(corners, x - side) - get(corners, x - side - 1),
                get(corners, y) - get(corners, y - side),
                get(corners, y - 1) - get(corners, y - side - 1),
            )
            for quantity, change in enumerate(changes):
                put(room.ratios, quantity * size + here, change * inverse)


@helper
def _edge_ratio(cut: float, low: float, high: float, rho: float, log_probability: float) -> float:
    """P(low < Y < high | X = cut) over the cell's probability."""
    spread = math.sqrt((1 - rho) * (1 + rho))
    mass, _, _, nearest = scaled_interval(
        splat((low - rho * cut) / spread), splat((high - rho * cut) / spread)
    )
    return largest(mass * exp(-0.5 * nearest * nearest - log_probability)) / SQRT_2PI


@helper
def _mend_tiny_cells(
    cuts: np.ndarray, own: tuple, others: int, shape: tuple, lane: int, room: Room
) -> None:
    """Differences of the CDF have no digits left in these. An outer edge is never used."""
    rho = room.work.state[RHO, lane]
    cdf = room.work.corners
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            upper = cdf[b, a, lane] - cdf[b - 1, a, lane]
            lower = cdf[b, a - 1, lane] - cdf[b - 1, a - 1, lane]
            if room.work.cells[a, b, lane] > 0 and upper - lower < TINY_PROBABILITY:
                h0, h1 = cuts[own[0] + a - 1, own[1]], cuts[own[0] + a, own[1]]
                k0, k1 = cuts[others + b - 1, lane], cuts[others + b, lane]
                log_p = log_rectangle(h0, h1, k0, k1, rho)
                room.ratios[_SCORE, a, b, lane] = cell_ratios(h0, h1, k0, k1, rho, log_p)[0]
                edges = (h1, k0, k1), (h0, k0, k1), (k1, h0, h1), (k0, h0, h1)
                for edge, (cut, low, high) in enumerate(edges):
                    ratio = _edge_ratio(cut, low, high, rho, log_p) if abs(cut) < FAR else 0.0
                    room.ratios[_TOP + edge, a, b, lane] = ratio


@inlined
def _as_effects(pulls: np.ndarray, first: int, levels: int, mean: Lanes, mass: Lanes) -> None:
    """Turn each threshold's pull on the score into the effect of one row in each level."""
    running = splat(0.0)
    put(pulls, first, running)
    put(pulls, first + levels, running)
    for place in range(first + levels, first, -1):
        running += get(pulls, place)
        put(pulls, place, (running - mean / mass) / mass)


@inlined
def _fill_influences(counts: np.ndarray, own: tuple, others: int, shape: tuple, room: Room) -> None:
    ratios = room.ratios
    pulls = room.pulls
    side = ratios.shape[1]
    size = side * side
    information = shared = x_mean = y_mean = splat(0.0)
    for place in range(2 * side):
        put(pulls, place, splat(0.0))
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            here = a * side + b
            count = get(room.work.cells, here)
            pull = count * get(ratios, here)
            shared += count
            information += pull * get(ratios, here)
            put(pulls, a, get(pulls, a) + pull * get(ratios, _TOP * size + here))
            put(pulls, a - 1, get(pulls, a - 1) - pull * get(ratios, _BOTTOM * size + here))
            y = side + b
            put(pulls, y, get(pulls, y) + pull * get(ratios, _RIGHT * size + here))
            put(pulls, y - 1, get(pulls, y - 1) - pull * get(ratios, _LEFT * size + here))
    for a in range(1, shape[0]):
        x_mean += get(pulls, a) * counts[own[0] + a, own[1]]
    for b in range(1, shape[1]):
        y_mean += get(pulls, side + b) * get(counts, others + b)
    _as_effects(pulls, 0, shape[0], x_mean, splat(counts[own[0] + shape[0], own[1]]))
    _as_effects(pulls, side, shape[1], y_mean, get(counts, others + shape[1]))
    factor = root(shared / (shared - 1.0)) / information
    for a in range(shape[0] + 1):
        for b in range(shape[1] + 1):
            left = get(ratios, a * side + b) - get(pulls, a) - get(pulls, side + b)
            put(room.influences, a * side + b, left * factor)


@helper
def _influence_tables(data: Ordinals, squares: np.ndarray, i: int, panel: int, room: Room) -> tuple:
    """For the lanes whose state[RHO] lies inside (-1, 1). Returns the tables' shape."""
    state = room.work.state
    thresholds = data.thresholds
    own = (thresholds.first_slots[i // WIDTH], i % WIDTH)
    others = thresholds.first_slots[panel]
    shape = (data.levels[i], thresholds.first_slots[panel + 1] - others - 1)
    put(state, ACTIVE, if_less(absolute(get(state, RHO)), 1.0, 1.0, 0.0))
    _count(data, squares, i, panel, shape, room)
    evaluate(thresholds, own, others, shape, room.work)
    _fill_corners(thresholds.cuts, own, others, shape, room)
    _fill_ratios(shape, room)
    if any_positive(get(state, ACTIVE) * get(state, ROUGH)):
        for lane in range(WIDTH):
            if state[ACTIVE, lane] and state[ROUGH, lane] > 0:
                _mend_tiny_cells(thresholds.cuts, own, others, shape, lane, room)
    _fill_influences(thresholds.counts, own, others, shape, room)
    return shape


@kernel
def fill_errors(
    data: Ordinals, squares: np.ndarray, rows: tuple, first: int, tile: np.ndarray
) -> None:
    """Replace correlations by their standard errors, in whole panels from the `first` column on.

    `squares` is what each row's squared influence counts for.
    """
    room = _empty_room(data.levels.max())
    side = room.squares.shape[1]
    panels = tile.shape[1] // WIDTH
    for i in range(rows[0], rows[1]):
        for panel in range(panels):
            place = (i - rows[0]) * panels + panel
            rho = get(tile, place)
            variance = splat(0.0)
            if any_positive(if_less(absolute(rho), 1.0, 1.0, 0.0)):
                put(room.work.state, RHO, rho)
                shape = _influence_tables(data, squares, i, first // WIDTH + panel, room)
                for a in range(shape[0] + 1):
                    for cell in range(a * side, a * side + shape[1] + 1):
                        influence = get(room.influences, cell)
                        variance += get(room.squares, cell) * influence * influence
            put(tile, place, if_less(absolute(rho), 1.0, root(variance), np.nan))


@kernel
def fill_influences(
    data: Ordinals, first: np.ndarray, second: np.ndarray, rho: np.ndarray, out: np.ndarray
) -> None:
    """[pair, row]. Neighbouring pairs that share their first column and a panel go together."""
    room = _empty_room(data.levels.max())
    start = 0
    while start < first.size:
        i = first[start]
        panel = second[start] // WIDTH
        put(room.work.state, RHO, splat(np.nan))
        stop = start
        while stop < first.size and first[stop] == i and second[stop] // WIDTH == panel:
            room.work.state[RHO, second[stop] % WIDTH] = rho[stop]
            stop += 1
        _influence_tables(data, data.weights, i, panel, room)
        for pair in range(start, stop):
            j = second[pair]
            for row in range(out.shape[1]):
                out[pair, row] = room.influences[data.codes[i, row], data.codes[j, row], j % WIDTH]
        start = stop
