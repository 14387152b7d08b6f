"""The standard bivariate normal distribution."""

import math

import numpy as np

from ..compiling.jit import helper, inlined, kernel
from ..compiling.lanes import (
    WIDTH,
    Lanes,
    absolute,
    if_less,
    largest,
    load,
    root,
    splat,
    store,
    total,
)
from .normal import FAR, exp, scaled_interval, upper_tail

# `cdf` is good to about 1e-16 absolute. Probabilities below this are integrated on the log scale,
# so that all of them are good to about 1e-9 relative.
TINY_PROBABILITY = 1e-7

# Owen's integrand is even, so half of a 24-point Gauss-Legendre rule serves.
_OWEN_NODES, _OWEN_WEIGHTS = (part[12:].copy() for part in np.polynomial.legendre.leggauss(24))
_PANEL_NODES, _PANEL_WEIGHTS = (part.copy() for part in np.polynomial.legendre.leggauss(2 * WIDTH))
# Moves a threshold off zero, where Owen's formula has separate cases, without changing the result.
_NUDGE = 1e-100
_ROOT_HALF = math.sqrt(0.5)


@helper
def _owen_wedge(h: Lanes, other: Lanes) -> Lanes:
    """P(Z > |h|) / 2 + T(|h|, other / |h|), negated if h > 0, where T is Owen's function."""
    size = absolute(h)
    reach = absolute(other)
    # T(h, a) with a > 1 comes from T(ah, 1/a), which keeps the quadrature on [0, 1].
    high = if_less(size, reach, reach, size)
    slope = if_less(size, reach, size, reach) / high
    integral = splat(0.0)
    for node in range(_OWEN_NODES.size):
        x = slope * _OWEN_NODES[node]
        stretch = 1.0 + x * x
        integral += _OWEN_WEIGHTS[node] * exp(-0.5 * high * high * stretch) / stretch
    owen = integral * slope * (0.5 / math.pi)
    tail = upper_tail(size)
    far_tail = upper_tail(reach)
    owen = if_less(size, reach, 0.5 * (tail + far_tail) - tail * far_tail - owen, owen)
    wedge = 0.5 * tail + if_less(other, 0.0, 0.0 - owen, owen)
    return if_less(h, 0.0, wedge, 0.0 - wedge)


@helper
def cdf(h: Lanes, k: Lanes, rho: Lanes) -> Lanes:
    """P(X < h, Y < k) for |rho| < 1, by Owen's (1956) split into two wedges."""
    h = if_less(absolute(h), _NUDGE, _NUDGE, h)
    k = if_less(absolute(k), _NUDGE, _NUDGE, k)
    spread = root((1.0 - rho) * (1.0 + rho))
    # k - rho h, written so that it does not cancel as |rho| nears 1.
    sign = if_less(rho, 0.0, -1.0, 1.0)
    wedges = _owen_wedge(h, (k - sign * h + (sign - rho) * h) / spread)
    wedges += _owen_wedge(k, (h - sign * k + (sign - rho) * k) / spread)
    return wedges + if_less(h, 0.0, 0.0, if_less(k, 0.0, 0.0, 1.0))


@inlined
def density_terms(
    h: Lanes, k: Lanes, rho: Lanes, precision: Lanes, factor: Lanes, log_divisor: float
) -> tuple[Lanes, Lanes, Lanes]:
    """The first three derivatives of the CDF in rho, divided by exp(log_divisor).

    The first is the density. `precision` is 1 / (1 - rho^2), `factor` is sqrt(precision) / 2 pi.
    """
    offset = h - rho * k
    x = offset * precision
    y = (k - rho * h) * precision
    value = factor * exp(-0.5 * (offset * x + k * k) - log_divisor)
    rate = x * y + rho * precision
    change = (2.0 * rho * x * y - x * x - y * y + (1.0 + rho * rho) * precision) * precision
    return value, value * rate, value * (rate * rate + change)


@inlined
def density_constants(rho: Lanes) -> tuple[Lanes, Lanes]:
    """The `precision` and `factor` of `density_terms`."""
    precision = 1.0 / ((1.0 - rho) * (1.0 + rho))
    return precision, root(precision) * (0.5 / math.pi)


@helper
def _densest_point(h0: float, h1: float, k0: float, k1: float, rho: float) -> tuple[float, float]:
    """Where in a rectangle the density is highest, by coordinate descent from the nearest side."""
    x = min(max(0.0, h0), h1)
    y = min(max(0.0, k0), k1)
    if abs(x) < abs(y):
        x = min(max(rho * y, h0), h1)
    y = min(max(rho * x, k0), k1)
    return min(max(rho * y, h0), h1), y


@helper
def log_rectangle(h0: float, h1: float, k0: float, k1: float, rho: float) -> float:
    """log P(h0 < X < h1, k0 < Y < k1), with relative accuracy however small that is.

    With X = aU + bV and Y = aU - bV for independent U and V, the mass of U given V is smooth
    between two kinks, and changes slowly because b <= a. V is integrated outward from the
    densest point in panels of doubling width.
    """
    if rho < 0:
        k0, k1, rho = -k1, -k0, -rho
    a = math.sqrt(0.5 * (1 + rho))
    b = math.sqrt(0.5 * (1 - rho))
    x, y = _densest_point(h0, h1, k0, k1, rho)
    peak_u = (x + y) / (2 * a)
    peak_v = (x - y) / (2 * b)
    integral = 0.0
    for side in (-1.0, 1.0):
        # Distances from the peak, along this side.
        end = side * (((h1 - k0) if side > 0 else (h0 - k1)) / (2 * b) - peak_v)
        kinks = (side * ((h0 - k0) / (2 * b) - peak_v), side * ((h1 - k1) / (2 * b) - peak_v))
        start = 0.0
        width = 4 / (2 + abs(peak_u) + abs(peak_v))
        while start < end:
            stop = min(start + width, end)
            for kink in kinks:
                if start < kink < stop:
                    stop = kink
            panel = splat(0.0)
            for node in range(0, _PANEL_NODES.size, WIDTH):
                move = side * (start + 0.5 * (stop - start) * (1.0 + load(_PANEL_NODES, node)))
                shift = b * (peak_v + move)
                lower = if_less(h0 - shift, k0 + shift, k0 + shift, h0 - shift) / a
                upper = if_less(h1 - shift, k1 + shift, h1 - shift, k1 + shift) / a
                mass, _, _, nearest = scaled_interval(lower, upper)
                drop = move * (2 * peak_v + move) + (nearest - peak_u) * (nearest + peak_u)
                panel += load(_PANEL_WEIGHTS, node) * mass * exp(-0.5 * drop)
            height = 0.5 * total(panel)
            integral += height * (stop - start)
            if height * width < 1e-15 * integral and stop - start > 0.5 * width:
                break
            if stop == start + width:
                width *= 2
            start = stop
    return math.log(integral / (2 * math.pi)) - 0.5 * (peak_u * peak_u + peak_v * peak_v)


@helper
def _refined(value: float, h: float, k: float, rho: float) -> float:
    """The CDF with relative accuracy, from the `value` that `cdf` gave if |rho| < 1."""
    if abs(rho) == 1:
        # Both limits then bound one variable. Its lower tails lose the fewest digits.
        low, high = (-math.inf, min(h, k)) if rho > 0 else (-max(h, k), min(h, k))
        return max(0.5 * (math.erfc(-high * _ROOT_HALF) - math.erfc(-low * _ROOT_HALF)), 0.0)
    if value < TINY_PROBABILITY:
        return math.exp(log_rectangle(-2 * FAR, h, -2 * FAR, k, rho))
    return min(value, 1.0)


@helper
def one_cdf(h: float, k: float, rho: float) -> float:
    """The CDF for |rho| <= 1."""
    h = min(max(h, -FAR), FAR)
    k = min(max(k, -FAR), FAR)
    return _refined(largest(cdf(splat(h), splat(k), splat(rho))), h, k, rho)


@kernel
def cdf_values(h: np.ndarray, k: np.ndarray, rho: np.ndarray, out: np.ndarray) -> None:
    """The CDF for vectors padded to WIDTH, with |h|, |k| <= FAR and |rho| <= 1."""
    for start in range(0, out.size, WIDTH):
        store(out, start, cdf(load(h, start), load(k, start), load(rho, start)))
    for i in range(out.size):
        out[i] = _refined(out[i], h[i], k[i], rho[i])
