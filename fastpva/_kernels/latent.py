"""From the correlation of two columns' scores to the latent correlation; see `margins`."""

import math

import numpy as np

from .bivariate import cdf, density_constants, density_terms
from .boundary import BOUNDARY, BOUNDARY_ADJUSTED, direction, independence_share
from .hermite import MAX_TERMS, SERIES_LIMIT, terms_needed
from .jit import helper, inlined, kernel
from .lanes import WIDTH, Lanes, absolute, if_less, largest, load, splat, store, total
from .margins import CUT, JUMP, SHARE, WORK_ROWS, Margins, describe
from .normal import exp
from .roots import MAX_STEPS, advance

# Marks, among the flags, a pair that the series did not settle, and one that it must not try.
UNSETTLED, SHARED_BOUNDARY = 254, 255
# The least a_1 of a column whose r is so near rho that its margins hardly matter.
_NEARLY_LINEAR = 0.98
# How far the series may serve when both columns have large jumps, and when one has none.
_COARSE_LIMIT, _SMOOTH_LIMIT = 0.94, 0.97
# Large jumps leave a tail below 0.005 rho^MAX_TERMS, which may move rho by 1e-8.
_TAIL_OVER_TOLERANCE = 0.005 / 1e-8
# What the series omits of the small jumps is put back as a multiple of this power of rho.
_REMAINDER_POWER = 2 * MAX_TERMS
_ROUGH_TERMS, _SERIES_STEPS = 6, 7
# The last Halley step; its cube is the error.
_LAST_STEP = 2e-5
# On a flatter curve, rounding in r would show in rho.
_LEAST_SLOPE = 1e-6
# Rounding in a correlation of scores.
_ROUNDING = 1e-12


@inlined
def _halley_step(
    terms: np.ndarray, i: int, panel: int, count: int, rho: Lanes, target: Lanes
) -> tuple[Lanes, Lanes]:
    own, lane = np.uint64(i // WIDTH), np.uint64(i % WIDTH)
    value = slope = half_curve = splat(0.0)
    for k in range(count):
        m = np.uint64(count - 1 - k)
        half_curve = half_curve * rho + slope
        slope = slope * rho + value
        value = value * rho + terms[own, m, lane] * load(terms, (panel, m, 0))
    inverse = 1.0 / if_less(_LEAST_SLOPE, slope, slope, _LEAST_SLOPE)
    newton = (target - value) * inverse
    damping = 1.0 + newton * half_curve * inverse
    return newton / if_less(0.5, damping, if_less(damping, 2.0, damping, 2.0), 0.5), slope


@inlined
def _within(value: Lanes, limit: Lanes) -> Lanes:
    return if_less(value, limit, if_less(0.0 - limit, value, value, 0.0 - limit), limit)


@kernel
def invert_by_series(
    terms: np.ndarray, n_exact: np.ndarray, rows: tuple, columns: tuple, tile: np.ndarray,
    flags: np.ndarray,
) -> None:  # fmt: skip
    """Solve eight unflagged pairs at a time. Those that it marks UNSETTLED keep their r."""
    lanes = np.empty((2, WIDTH))
    for first in range(columns[0], columns[1], WIDTH):
        panel, offset = first // WIDTH, first - columns[0]
        for lane in range(WIDTH):
            lanes[0, lane] = _COARSE_LIMIT if n_exact[first + lane] else _SMOOTH_LIMIT
        for i in range(rows[0], min(rows[1], first + WIDTH - 1)):
            limit = load(lanes, (0, 0)) if n_exact[i] else splat(_SMOOTH_LIMIT)
            wanted = range(max(0, i + 1 - first), min(WIDTH, columns[1] - first))
            store(lanes, (1, 0), splat(0.0))
            for lane in wanted:
                lanes[1, lane] = flags[i - rows[0], offset + lane] == 0
            given, active = load(tile, (i - rows[0], offset)), load(lanes, (1, 0))
            target = if_less(0.0, active, given, 0.0)
            linear = terms[i // WIDTH, 1, i % WIDTH] * load(terms, (panel, 1, 0))
            rho = _within(if_less(0.0, active, target / linear, 0.0), splat(0.6))
            rho = _within(rho + _halley_step(terms, i, panel, _ROUGH_TERMS, rho, target)[0], limit)
            failed = slope = splat(0.0)
            for _ in range(_SERIES_STEPS):
                count = terms_needed(largest(absolute(rho) * active))
                step, new_slope = _halley_step(terms, i, panel, count, rho, target)
                slope = if_less(0.0, active, new_slope, slope)
                following = if_less(0.0, active, _within(rho + step, limit), rho)
                arrived = if_less(absolute(step), _LAST_STEP, 1.0, 0.0)
                stuck = if_less(0.0, absolute(following - rho), 0.0, 1.0 - arrived)
                stuck = if_less(slope, _LEAST_SLOPE, 1.0, stuck)
                failed += active * stuck
                active *= (1.0 - arrived) * (1.0 - stuck)
                rho = following
                if total(active) == 0:
                    break
            tail = _TAIL_OVER_TOLERANCE * exp(MAX_TERMS * (absolute(rho) - 1.0))
            imprecise = if_less(limit, _SMOOTH_LIMIT, if_less(slope, tail, 1.0, 0.0), 0.0)
            failed = load(lanes, (1, 0)) * if_less(0.0, failed + active + imprecise, 1.0, 0.0)
            settled = load(lanes, (1, 0)) - failed
            store(tile, (i - rows[0], offset), if_less(0.0, settled, rho, given))
            if total(failed):
                store(lanes, (1, 0), failed)
                for lane in wanted:
                    if lanes[1, lane]:
                        flags[i - rows[0], offset + lane] = UNSETTLED


@helper
def _extreme(margins: Margins, i: int, j: int, sign: int) -> float:
    """r at rho = sign, where both columns are functions of one variable."""
    shares, scores = margins.shares, margins.scores
    a, a_last = margins.starts[i] + 1, margins.starts[i] + margins.levels[i]
    start, levels = margins.starts[j], margins.levels[j]
    b, reached, result = 1, 0.0, 0.0
    while a <= a_last and b <= levels:
        top = shares[start + b] if sign > 0 else 1 - shares[start + levels - b]
        score = scores[start + (b if sign > 0 else levels + 1 - b)]
        following = min(shares[a], top)
        result += (following - reached) * scores[a] * score
        reached = following
        b += top == following
        a += shares[a] == following
    return result


@helper
def _large_jumps(margins: Margins, i: int, j: int, rho: float) -> tuple[float, float, float]:
    """The large jumps' part of r, without a series, and two derivatives (unless |rho| = 1)."""
    exact = margins.exact
    precision, factor = density_constants(splat(rho))
    value = slope = curve = splat(0.0)
    for a in range(margins.n_exact[i]):
        h, left = splat(exact[i, CUT, a]), exact[i, SHARE, a]
        for b in range(0, margins.n_exact[j], WIDTH):
            k, right = load(exact, (j, CUT, b)), load(exact, (j, SHARE, b))
            jumps = exact[i, JUMP, a] * load(exact, (j, JUMP, b))
            if rho == 1:
                both = if_less(left, right, left, right)
            elif rho == -1:
                both = if_less(1.0, left + right, left + right - 1.0, 0.0)
            else:
                both = cdf(h, k, splat(rho))
                first, second, _ = density_terms(h, k, splat(rho), precision, factor, 0.0)
                slope += jumps * first
                curve += jumps * second
            value += jumps * (both - left * right)
    return total(value), total(slope), total(curve)


@inlined
def _both_coarse(margins: Margins, i: int, j: int) -> bool:
    """Whether all their jumps are treated exactly."""
    return margins.n_exact[i] + margins.n_exact[j] == margins.levels[i] + margins.levels[j] - 2


@helper
def _relation(margins: Margins, i: int, j: int, rho: float) -> tuple[float, float, float]:
    """r at rho, and two derivatives."""
    terms, exact_terms = margins.terms, margins.exact_terms
    beyond = abs(rho) > SERIES_LIMIT
    count = 0 if beyond and _both_coarse(margins, i, j) else terms_needed(abs(rho))
    value = slope = half_curve = 0.0
    for m in range(count - 1, -1, -1):
        term = terms[i // WIDTH, m, i % WIDTH] * terms[j // WIDTH, m, j % WIDTH]
        half_curve = half_curve * rho + slope
        slope = slope * rho + value
        value = value * rho + term - beyond * exact_terms[i, m] * exact_terms[j, m]
    more = _large_jumps(margins, i, j, rho) if beyond else (0.0, 0.0, 0.0)
    return value + more[0], slope + more[1], 2 * half_curve + more[2]


@helper
def _solve(margins: Margins, i: int, j: int, r: float, rule: int) -> tuple[float, int]:
    """The estimate and flag of a pair whose columns are observed on the same rows."""
    sign = 1 if r > 0 else -1
    extreme, flag = _extreme(margins, i, j, sign), 0
    if sign * (extreme - r) < _ROUNDING:
        first = margins.shares[margins.starts[i] : margins.starts[i] + margins.levels[i] + 1]
        second = margins.shares[margins.starts[j] : margins.starts[j] + margins.levels[j] + 1]
        share = independence_share(rule, first, second, sign, margins.weight[i])
        if share == 0 or abs(extreme) > 1 - _ROUNDING:
            return float(sign), BOUNDARY
        # Mixing in the independence table scales r.
        r, flag = (1 - share) * extreme, BOUNDARY_ADJUSTED
    remainder = 0.0
    if not _both_coarse(margins, i, j):
        remainder = extreme - _relation(margins, i, j, float(sign))[0]
    scale = 1 / abs(extreme - r)
    rho, low, high = sign * (0.3 if flag else 0.95), -1.0, 1.0
    for _ in range(MAX_STEPS):
        value, slope, curve = _relation(margins, i, j, rho)
        if sign * rho > SERIES_LIMIT:
            rest, rate = remainder * math.pow(sign * rho, _REMAINDER_POWER), _REMAINDER_POWER / rho
            value, slope, curve = value + rest, slope + rest * rate, curve + rest * rate * rate
        rho, low, high, done = advance(
            rho, low, high, scale * (r - value), -scale * slope, -scale * curve
        )
        if done:
            break
    return rho, flag


@kernel
def settle(
    margins: Margins, rule: int, rows: tuple, columns: tuple, tile: np.ndarray, flags: np.ndarray
) -> None:
    """Finish the UNSETTLED pairs of columns without gaps."""
    for i in range(rows[1] - rows[0]):
        for j in range(columns[1] - columns[0]):
            if flags[i, j] == UNSETTLED:
                estimate, flag = _solve(margins, rows[0] + i, columns[0] + j, tile[i, j], rule)
                tile[i, j], flags[i, j] = estimate, flag


@helper
def _on_boundary(codes: np.ndarray, i: int, j: int, levels: int, ranges: np.ndarray) -> bool:
    # Neighbouring rows nearly always show both a concordant and a discordant pair, and soon.
    last_x = last_y = 0.0
    rising = falling = False
    for row in range(codes.shape[1]):
        x, y = float(codes[i, row]), float(codes[j, row])
        if x * y:
            product = (x - last_x) * (y - last_y) if last_x else 0.0
            rising, falling, last_x, last_y = rising | (product > 0), falling | (product < 0), x, y
            if rising & falling:
                return False
    for a in range(levels + 1):
        ranges[0, a], ranges[1, a] = np.inf, 0.0
    for row in range(codes.shape[1]):
        if codes[j, row]:
            a, code = codes[i, row], float(codes[j, row])
            ranges[0, a], ranges[1, a] = min(ranges[0, a], code), max(ranges[1, a], code)
    occupied = 0
    for a in range(1, levels + 1):
        if ranges[1, a]:
            ranges[0, occupied], ranges[1, occupied] = ranges[0, a], ranges[1, a]
            occupied += 1
    return direction(ranges[0], ranges[1], occupied)[0] != 0


@kernel
def mark_boundaries(
    codes: np.ndarray, levels: np.ndarray, rows: tuple, columns: tuple, flags: np.ndarray
) -> None:
    """With gaps, r alone does not show that the shared rows are on the boundary."""
    ranges = np.empty((2, codes.shape[1] + 1))
    for i in range(rows[0], rows[1]):
        for j in range(max(columns[0], i + 1), columns[1]):
            place = (i - rows[0], j - columns[0])
            if flags[place] == 0 and _on_boundary(codes, i, j, levels[i], ranges):
                flags[place] = SHARED_BOUNDARY


@kernel
def settle_on_shared_rows(
    codes: np.ndarray, levels: np.ndarray, weights: np.ndarray, margins: Margins, pair: Margins,
    rule: int, rows: tuple, columns: tuple, tile: np.ndarray, flags: np.ndarray,
) -> None:  # fmt: skip
    """Estimate each marked pair as if its shared rows were all the data.

    Near its extremes r is too sensitive to the margins for those of other rows to serve.
    `pair` is work space for two columns.
    """
    work = np.empty((WORK_ROWS, weights.size + 2 * WIDTH))
    sums, by_row = np.empty((MAX_TERMS, WIDTH)), np.empty((3, weights.size))
    whole = weights.sum()
    for i in range(rows[0], rows[1]):
        for j in range(columns[0], columns[1]):
            place = (i - rows[0], j - columns[0])
            if flags[place] < UNSETTLED:
                continue
            linear = min(
                margins.terms[i // WIDTH, 1, i % WIDTH], margins.terms[j // WIDTH, 1, j % WIDTH]
            )
            complete = min(margins.weight[i], margins.weight[j]) > whole * (1 - _ROUNDING)
            if complete or (flags[place] == UNSETTLED and linear > _NEARLY_LINEAR):
                estimate, flag = _solve(margins, i, j, tile[place], rule)
                if complete or flag == 0:
                    tile[place], flags[place] = estimate, flag
                    continue
            for row in range(weights.size):
                by_row[2, row] = (
                    weights[row] if (codes[i, row] != 0) & (codes[j, row] != 0) else 0.0
                )
            for slot, k in enumerate((i, j)):
                describe(codes[k], levels[k], by_row[2], pair, slot, work, sums, by_row[slot])
            product = 0.0
            for row in range(weights.size):
                if by_row[2, row]:
                    product += by_row[2, row] * by_row[0, row] * by_row[1, row]
            own, other = np.int64(0), np.int64(1)
            tile[place], flags[place] = _solve(pair, own, other, product / pair.weight[0], rule)
