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


def fine_outcomes(columns: ColumnSet) -> np.ndarray:
    """A mask of the outcomes that have more than two values."""
    values = columns.values_of(np.arange(columns.width, columns.count))
    return np.array([np.unique(x[x == x]).size > 2 for x in values], bool)


def are_straight(
    standard: tuple[np.ndarray, np.ndarray], scored: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """Each form of the outcomes comes as their [outcome, column] products, and their values."""
    by_values, by_scores = (
        (products**2).sum(axis=1) / np.maximum((outcomes**2).sum(axis=1), TINY)
        for products, outcomes in (standard, scored)
    )
    # Where the two are the same but for rounding, the scores stay.
    return by_values > (1 + SCALE_TIE) * by_scores


def keep_straight_outcomes(
    stored: Stored, columns: ColumnSet, adjustment: Adjustment | None, runner: Runner
) -> frozenset[int]:
    """Give an outcome its standardised values, if the columns follow those better than its scores.

    A total of the columns is a straight line in them, which scores would bend. A skewed measurement
    is often straight only in its scores. Returns the positions of those that were changed.
    """
    positions = np.arange(columns.width, columns.count)
    is_fine = fine_outcomes(columns)
    if not is_fine.any():
        return frozenset()
    positions = positions[is_fine]
    standard = outcome_scores(columns, "standard", adjustment)[is_fine]
    forms = standard, stored[positions]
    is_straight = are_straight(
        *((stored.products(x, runner)[:, : columns.width], x) for x in forms)
    )
    for j, values in zip(positions[is_straight], standard[is_straight], strict=True):
        stored.overwrite(j, values)
    return frozenset(positions[is_straight].tolist())
