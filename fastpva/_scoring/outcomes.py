"""Chooses the scale of each outcome."""

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.compiling.lanes import padded
from .._linalg.stored import Stored
from .._runtime.parallel import Runner
from .._tolerances import SCALE_TIE, TINY
from .covariates import Adjustment
from .scales import fit_scale


def outcome_scores(columns: ColumnSet, scale: str, adjustment: Adjustment | None) -> np.ndarray:
    """[outcome, row], as `Stored` holds them."""
    values = columns.values_of(np.arange(columns.width, columns.count))
    out = np.zeros((len(values), padded(columns.n_rows)))
    weights = columns.weights
    if len(values):
        fit_scale(scale, values, weights.values).write(0.0, np.sqrt(weights.shares), out)
        if adjustment:
            adjustment.take_out(out[:, : columns.n_rows], np.isnan(values))
    return out


def keep_straight_outcomes(
    stored: Stored, columns: ColumnSet, adjustment: Adjustment | None, runner: Runner
) -> frozenset[int]:
    """Give an outcome its standardised values, if the columns follow those better than its scores.

    A total of the columns is a straight line in them, which scores would bend. A skewed measurement
    is often straight only in its scores. Returns the positions of those that were changed.
    """
    positions = np.arange(columns.width, columns.count)
    is_fine = np.array([np.unique(x[x == x]).size > 2 for x in columns.values_of(positions)], bool)
    if not is_fine.any():
        return frozenset()
    positions = positions[is_fine]
    standard = outcome_scores(columns, "standard", adjustment)[is_fine]

    def followed(outcomes: np.ndarray) -> np.ndarray:
        products = stored.products(outcomes, runner)[:, : columns.width]
        return (products**2).sum(axis=1) / np.maximum((outcomes**2).sum(axis=1), TINY)

    # Where the two are the same but for rounding, the scores stay.
    is_straight = followed(standard) > (1 + SCALE_TIE) * followed(stored[positions])
    for j, values in zip(positions[is_straight], standard[is_straight], strict=True):
        stored.overwrite(j, values)
    return frozenset(positions[is_straight].tolist())
