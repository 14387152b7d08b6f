"""Standard errors of polychoric correlations that allow for estimated thresholds."""

import math

import numpy as np

from ..compiling.jit import helper, kernel
from ..compiling.lanes import WIDTH, largest, splat
from ..gaussian.bivariate import log_rectangle
from ..gaussian.normal import exp, scaled_interval
from .likelihood import cell_ratios
from .polychoric import Ordinals


@helper
def _edge_ratio(cut: float, low: float, high: float, rho: float, log_probability: float) -> float:
    """P(low < Y < high | X = cut) over the cell's probability."""
    spread = math.sqrt((1 - rho) * (1 + rho))
    mass, _, _, nearest = scaled_interval(
        splat((low - rho * cut) / spread), splat((high - rho * cut) / spread)
    )
    return largest(mass * exp(-0.5 * nearest * nearest - log_probability)) / math.sqrt(2 * math.pi)


@helper
def _threshold_effects(pull: np.ndarray, counts: np.ndarray, levels: int) -> None:
    """Turn each threshold's pull on the score into the effect of one row in each level."""
    observed = counts[levels]
    mean = 0.0
    for a in range(1, levels):
        mean += pull[a] * counts[a] / observed
    running = 0.0
    pull[0] = pull[levels] = 0.0
    for a in range(levels, 0, -1):
        running += pull[a]
        pull[a] = (running - mean) / observed


@kernel
def fill_tile(
    data: Ordinals, squares: np.ndarray, rows: tuple, columns: tuple, rho: np.ndarray,
    out: np.ndarray,
) -> None:  # fmt: skip
    """The sandwich estimate from cross-products of scores, for each finite `rho` inside (-1, 1).

    variance = the sum over rows of (weight * influence)^2

    A row's influence is its score for rho less its effect through the thresholds, over the
    information. `squares` is what each row's squared influence counts for.
    """
    codes = data.codes
    weights = data.weights
    levels = data.levels
    first_slots = data.thresholds.first_slots
    cuts = data.thresholds.cuts
    for i in range(rows[0], rows[1]):
        x = slice(first_slots[i // WIDTH], first_slots[i // WIDTH + 1])
        h = cuts[x, i % WIDTH]
        for j in range(max(columns[0], i + 1), columns[1]):
            r = rho[i - rows[0], j - columns[0]]
            if not abs(r) < 1:
                continue
            y = slice(first_slots[j // WIDTH], first_slots[j // WIDTH + 1])
            k = cuts[y, j % WIDTH]
            table = np.zeros((3, levels[i] + 1, levels[j] + 1))  # weight, squares, score
            x_pull = np.zeros(levels[i] + 1)
            y_pull = np.zeros(levels[j] + 1)
            for row in range(weights.size):
                table[0, codes[i, row], codes[j, row]] += weights[row]
                table[1, codes[i, row], codes[j, row]] += squares[row]
            information = shared = 0.0
            for a in range(1, levels[i] + 1):
                for b in range(1, levels[j] + 1):
                    count = table[0, a, b]
                    if count > 0:
                        log_p = log_rectangle(h[a - 1], h[a], k[b - 1], k[b], r)
                        score = cell_ratios(h[a - 1], h[a], k[b - 1], k[b], r, log_p)[0]
                        table[2, a, b] = score
                        shared += count
                        information += count * score * score
                        for side in range(2):
                            pull = count * score * (1 - 2 * side)
                            x_pull[a - side] += pull * _edge_ratio(
                                h[a - side], k[b - 1], k[b], r, log_p
                            )
                            y_pull[b - side] += pull * _edge_ratio(
                                k[b - side], h[a - 1], h[a], r, log_p
                            )
            _threshold_effects(x_pull, data.thresholds.counts[x, i % WIDTH], levels[i])
            _threshold_effects(y_pull, data.thresholds.counts[y, j % WIDTH], levels[j])
            spread = 0.0
            for a in range(levels[i] + 1):
                for b in range(levels[j] + 1):
                    spread += table[1, a, b] * (table[2, a, b] - x_pull[a] - y_pull[b]) ** 2
            out[i - rows[0], j - columns[0]] = (
                math.sqrt(spread * shared / (shared - 1)) / information
            )
