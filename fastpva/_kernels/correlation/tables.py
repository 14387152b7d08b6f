"""Contingency tables of one ordinal column against a panel, or a group of panels."""

import numpy as np

from ..._tolerances import CELL_WEIGHT_ROUNDING
from ..compiling.jit import helper, inlined, kernel
from ..compiling.lanes import (
    BYTES,
    WIDTH,
    Lanes,
    absolute,
    add_codes_within,
    add_common_bits,
    any_positive,
    bytes_as_floats,
    get,
    if_less,
    load,
    put,
    splat,
    store,
    tally_as_float,
)
from ..compiling.rooms import zeros
from .boundary import BOUNDARY, BOUNDARY_ADJUSTED, direction, independence_share

WORD_BITS = 64
PANELS = BYTES // WIDTH
_MOST_IN_A_BYTE = 255


@kernel
def pack_planes(
    codes: np.ndarray, first_slots: np.ndarray, panels: tuple, planes: np.ndarray
) -> None:
    """Set one bit per row in planes[first_slots[panel] + a, :, lane] where 1 <= code <= a."""
    bits = zeros(planes.shape[0], np.uint64)
    for j in range(panels[0] * WIDTH, min(panels[1] * WIDTH, codes.shape[0])):
        first = first_slots[j // WIDTH]
        slots = first_slots[j // WIDTH + 1] - first
        for word in range(planes.shape[1]):
            start = word * WORD_BITS
            for bit in range(min(WORD_BITS, codes.shape[1] - start)):
                bits[codes[j, np.uint64(start + bit)]] |= np.uint64(1) << np.uint64(bit)
            running = np.uint64(0)
            for a in range(1, slots):
                running |= bits[a]
                bits[a] = 0
                planes[first + a, word, j % WIDTH] = running


@inlined
def count_by_planes(
    planes: np.ndarray, own: tuple, others: int, shape: tuple, cumulative: np.ndarray
) -> None:
    """cumulative[a, b] = rows with x <= a and y <= b, for a and b from 1 up to `shape`."""
    lane = np.uint64(own[1])
    side = cumulative.shape[1]
    for a in range(1, shape[0] + 1):
        slot = np.uint64(own[0] + a)
        b = 1
        while b <= shape[1]:
            # Four at a time share the loading of a's bits.
            together = 4 if b + 3 <= shape[1] else 1
            t0 = t1 = t2 = t3 = splat(0.0)
            for word in range(planes.shape[1]):
                bits = planes[slot, word, lane]
                t0 = add_common_bits(t0, bits, load(planes, (others + b, word, 0)))
                if together == 4:
                    t1 = add_common_bits(t1, bits, load(planes, (others + b + 1, word, 0)))
                    t2 = add_common_bits(t2, bits, load(planes, (others + b + 2, word, 0)))
                    t3 = add_common_bits(t3, bits, load(planes, (others + b + 3, word, 0)))
            for k, tally in enumerate((t0, t1, t2, t3)):
                if k < together:
                    put(cumulative, a * side + b + k, tally_as_float(tally))
            b += together


@kernel
def count_common_bits(words: np.ndarray, which: np.ndarray, out: np.ndarray) -> None:
    """out[k, j] = the bits that columns which[k] and j share. `words` is [panel, word, lane]."""
    for panel in range(words.shape[0]):
        for k, i in enumerate(which):
            own = np.uint64(i // WIDTH)
            lane = np.uint64(i % WIDTH)
            tally = splat(0.0)
            for word in range(words.shape[1]):
                tally = add_common_bits(
                    tally, words[own, word, lane], load(words, (panel, word, 0))
                )
            store(out, (k, panel * WIDTH), tally_as_float(tally))


@inlined
def cells_from_cumulative(cumulative: np.ndarray, shape: tuple, cells: np.ndarray) -> None:
    side = cells.shape[1]
    for a in range(1, shape[0] + 1):
        before = splat(0.0)
        for place in range(a * side + 1, a * side + shape[1] + 1):
            up_to = get(cumulative, place) - get(cumulative, place - side)
            put(cells, place, up_to - before)
            before = up_to


@inlined
def cumulative_from_cells(cells: np.ndarray, shape: tuple, cumulative: np.ndarray) -> None:
    side = cells.shape[1]
    for a in range(1, shape[0] + 1):
        running = splat(0.0)
        for place in range(a * side + 1, a * side + shape[1] + 1):
            running += get(cells, place)
            put(cumulative, place, get(cumulative, place - side) + running)


@kernel
def pack_groups(
    codes: np.ndarray, levels: np.ndarray, columns: tuple, groups: np.ndarray, order: np.ndarray,
    ends: np.ndarray,
) -> None:  # fmt: skip
    """Put codes side by side in groups[j // BYTES, row], and sort each column's rows by level.

    The rows of level a are order[j, ends[j, a] : ends[j, a + 1]].
    """
    for start in range(0, codes.shape[1], WORD_BITS):
        for j in range(columns[0], columns[1]):
            group = np.uint64(j // BYTES)
            place = np.uint64(j % BYTES)
            for row in range(start, min(start + WORD_BITS, codes.shape[1])):
                groups[group, np.uint64(row), place] = codes[np.uint64(j), np.uint64(row)]
    for j in range(columns[0], columns[1]):
        column = codes[j]
        next_place = ends[j, 1:]
        rows = order[j]
        for code in column:
            next_place[code] += 1
        running = 0
        for a in range(levels[j] + 1):
            running, next_place[a] = running + next_place[a], running
        for row in range(column.size):
            rows[next_place[column[row]]] = row
            next_place[column[row]] += 1


@inlined
def _tally(words: np.ndarray, rows: np.ndarray, b: int, count: int, spill: np.ndarray) -> None:
    """Count the codes up to b and to the next, or the next three, in a byte for each column."""
    t0 = t1 = t2 = t3 = splat(0.0)
    for entry in range(rows.size):
        codes = get(words, rows[entry])
        t0 = add_codes_within(t0, codes, b)
        t1 = add_codes_within(t1, codes, b + 1)
        if count > 2:
            t2 = add_codes_within(t2, codes, b + 2)
            t3 = add_codes_within(t3, codes, b + 3)
    for k, tally in enumerate((t0, t1, t2, t3)):
        put(spill, k, tally)


@helper
def count_by_bytes(
    words: np.ndarray, order: np.ndarray, ends: np.ndarray, shape: tuple, skipped: int,
    spill: np.ndarray, side: int, tallies: np.ndarray,
) -> None:  # fmt: skip
    """tallies[panel, a, b] = rows with x = a and 1 <= y <= b, for a group's BYTES columns y.

    Level 0 is x's gaps. The level `skipped`, and any that is empty, are not written.
    """
    for a in range(shape[0] + 1):
        first = int(ends[a])
        stop = int(ends[a + 1])
        if a == skipped:
            continue
        for start in range(first, stop, _MOST_IN_A_BYTE):
            rows = order[start : min(start + _MOST_IN_A_BYTE, stop)]
            for b in range(1, shape[1] + 1, 4):
                count = min(4, shape[1] + 1 - b)
                if count > 2:
                    _tally(words, rows, b, 4, spill)
                else:
                    _tally(words, rows, b, 2, spill)
                for k in range(count):
                    for panel in range(PANELS):
                        place = (panel * side + a) * side + b + k
                        counts = bytes_as_floats(spill[k, panel])
                        if start > first:
                            counts += get(tallies, place)
                        put(tallies, place, counts)


@inlined
def locate_cells(group: np.ndarray, radix: int, in_twos: bool, places: np.ndarray) -> None:
    """places[row] = where `count_by_weights` adds the row's weight, for a group's columns."""
    for row in range(group.shape[0]):
        for panel in range(PANELS // 2 if in_twos else PANELS):
            for lane in range(WIDTH):
                column = np.uint64((2 * panel if in_twos else panel) * WIDTH + lane)
                # A column outside the tile may have more levels, and is not read back.
                code = min(int(group[row, column]), radix - 1)
                if in_twos:
                    code = code * radix + min(int(group[row, column + np.uint64(WIDTH)]), radix - 1)
                place = panel * WIDTH + lane
                places[row, np.uint64(place)] = code * (BYTES // 2 if in_twos else BYTES) + place


@helper
def count_by_weights(
    places: np.ndarray, weights: np.ndarray, order: np.ndarray, ends: np.ndarray, shape: tuple,
    panels: tuple, in_twos: bool, side: int, sums: np.ndarray, tallies: np.ndarray,
) -> None:  # fmt: skip
    """tallies[panel, a, b] = weight of the rows with x = a and y = b, for some panels of a group.

    One level of x at a time is added up in `sums`, which holds zeros before and after. Writes bound
    the speed, so `in_twos` has two panels share each, in a table by the codes of both.
    """
    radix = shape[1] + 1
    stride = PANELS // 2 if in_twos else PANELS
    first, stop = (panels[0] // 2, (panels[1] + 1) // 2) if in_twos else panels
    for a in range(1, shape[0] + 1):
        for entry in range(ends[a], ends[a + 1]):
            row = order[np.uint64(entry)]
            weight = weights[row]
            own = places[row]
            for panel in range(first, stop):
                for lane in range(WIDTH):
                    sums[own[np.uint64(panel * WIDTH + lane)]] += weight
        for panel in range(first, stop):
            for b in range(1, radix):
                place = a * side + b
                if in_twos:
                    along = across = splat(0.0)
                    for c in range(radix):
                        along += get(sums, (b * radix + c) * stride + panel)
                        across += get(sums, (c * radix + b) * stride + panel)
                    put(tallies, 2 * panel * side * side + place, along)
                    put(tallies, (2 * panel + 1) * side * side + place, across)
                else:
                    put(tallies, panel * side * side + place, get(sums, b * stride + panel))
            for code in range(radix * radix if in_twos else radix):
                put(sums, code * stride + panel, splat(0.0))


@inlined
def find_boundaries(cumulative: np.ndarray, shape: tuple, out: np.ndarray) -> bool:
    """Mark the lanes where no rows are discordant or none are concordant; return if there are any.

    The middle row of corners usually shows that there are not.
    """
    whole = load(cumulative, (shape[0], shape[1], 0))
    rising = falling = splat(0.0)
    for step in range(shape[0] - 1):
        a = shape[0] // 2 + step
        a -= (shape[0] - 1) * (a >= shape[0])
        left = load(cumulative, (a, shape[1], 0))
        for b in range(1, shape[1]):
            right = load(cumulative, (shape[0], b, 0))
            both = load(cumulative, (a, b, 0))
            rising += absolute(if_less(left, right, left, right) - both)
            falling += absolute(both - if_less(whole, left + right, left + right - whole, 0.0))
        near = if_less(
            CELL_WEIGHT_ROUNDING * whole, if_less(rising, falling, rising, falling), 0.0, 1.0
        )
        store(out, 0, near)
        if not any_positive(near):
            return False
    return True


@inlined
def occupancy(cells: np.ndarray, shape: tuple) -> tuple[Lanes, Lanes]:
    """The number of occupied cells, and the fewer of the occupied rows and columns."""
    occupied = rows = columns = splat(0.0)
    for a in range(1, shape[0] + 1):
        in_row = splat(0.0)
        for b in range(1, shape[1] + 1):
            in_row += if_less(0.0, load(cells, (a, b, 0)), 1.0, 0.0)
        occupied = occupied + in_row
        rows = rows + if_less(0.0, in_row, 1.0, 0.0)
    for b in range(1, shape[1] + 1):
        in_column = splat(0.0)
        for a in range(1, shape[0] + 1):
            in_column += load(cells, (a, b, 0))
        columns += if_less(0.0, in_column, 1.0, 0.0)
    return occupied, if_less(rows, columns, rows, columns)


@helper
def treat_boundary(
    cells: np.ndarray, lane: int, shape: tuple, rule: int, scratch: np.ndarray
) -> tuple[int, int, bool]:
    """Apply the rule to one lane's table if it is on the boundary.

    Returns its flag, its direction, and whether the two columns match one to one.
    """
    by_row = scratch[0]
    by_column = scratch[1]
    lowest = scratch[2]
    highest = scratch[3]
    first = scratch[4]
    second = scratch[5]
    for b in range(shape[1] + 1):
        by_column[b] = 0.0
    rows = columns = 0
    first[0] = second[0] = 0.0
    for a in range(1, shape[0] + 1):
        by_row[a] = 0.0
        for b in range(1, shape[1] + 1):
            if cells[a, b, lane] > 0:
                if by_row[a] == 0:
                    lowest[rows] = b
                highest[rows] = b
                by_row[a] += cells[a, b, lane]
                by_column[b] += cells[a, b, lane]
        if by_row[a] > 0:
            rows += 1
            first[rows] = first[rows - 1] + by_row[a]
    sign, one_to_one = direction(lowest, highest, rows)
    if sign == 0:
        return 0, 0, False
    count = first[rows]
    for a in range(rows + 1):
        first[a] /= count
    for b in range(1, shape[1] + 1):
        if by_column[b] > 0:
            columns += 1
            second[columns] = second[columns - 1] + by_column[b] / count
    share = independence_share(rule, first[: rows + 1], second[: columns + 1], sign, count)
    if one_to_one or share == 0:
        return BOUNDARY, sign, one_to_one
    for a in range(1, shape[0] + 1):
        for b in range(1, shape[1] + 1):
            cells[a, b, lane] += share * (by_row[a] * by_column[b] / count - cells[a, b, lane])
    return BOUNDARY_ADJUSTED, sign, False
