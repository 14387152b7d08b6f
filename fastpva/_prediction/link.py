"""The link: from a predicted score to the mean of the recorded value.

It starts as a curve that needs no fitting, and is then bent toward what the rows show when they are
predicted without themselves; see `_kernels.prediction.link`.
"""

from statistics import NormalDist

import numpy as np

from .._data.weights import Weights
from .._kernels.prediction import link as kernels
from .._scoring.scales import Lines, Polylines
from .targets import Targets

# The link is given at predicted scores within this many of their standard deviations from their
# mean, which covers a million rows.
_REACH = 5
# Equally likely errors of a prediction, in their standard deviations.
_ERRORS = np.array([NormalDist().inv_cdf((k + 0.5) / 24) for k in range(24)])


def _starting_curve(
    nodes: np.ndarray, to_values: Polylines | Lines, line: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    """The straight line, plus the mean of what the scale adds to it when the score is uncertain.

    Mapping a score straight back would give a median, which is too low for a long upper tail.
    """
    ends = nodes[:, None, [0]], nodes[:, None, [-1]]
    blurred = np.clip(nodes[:, :, None] + spreads[:, :, None] * _ERRORS, *ends)
    values = to_values(blurred.reshape(len(nodes), -1)).reshape(blurred.shape)
    return (values / _ERRORS.size).sum(axis=2) + line * (nodes - blurred.mean(axis=2))


def fit_link(
    targets: Targets,
    to_values: Polylines | Lines,
    values: np.ndarray,
    ranges: np.ndarray,
    predicted: np.ndarray,
    weights: Weights,
    count: int,
) -> Polylines:
    """With `count` nodes. `predicted` are bounded scores, for rows that played no part in them."""
    moments = np.empty((len(values), kernels.MOMENTS))
    kernels.sum_moments(targets.scores, values, predicted, weights.shares, ranges, moments)
    centres, deviations, spreads, slopes = moments.T[:, :, None]
    low, high = targets.bounds.T[:, :, None]
    inner = centres + deviations * np.linspace(-_REACH, _REACH, count)
    nodes = np.hstack([low, np.clip(inner, low, high), high])
    curves = _starting_curve(nodes, to_values, slopes, spreads)
    x, y = np.zeros((2, len(nodes), nodes.shape[1] + 1))
    counts = np.zeros(len(nodes), np.int64)
    rows = weights.shares, weights.shares**2 / weights.counts
    kernels.bend(values, predicted, *rows, ranges, nodes, curves, x, y, counts)
    return Polylines(x, y, counts)
