"""How much the outcomes count in a search, and the share of them that the picks explain."""

from dataclasses import replace

import numpy as np

from .._data.columns import ColumnSet
from .._scoring.scales import fit_scale
from .request import Request


def outcome_importance(columns: ColumnSet, scale: str) -> np.ndarray:
    """0 for the data's columns, 1 for outcomes, or what gives an indicator its own variance."""
    importance = np.zeros(len(columns.names))
    weights = columns.weights
    importance[columns.width :] = 1
    if (indicators := columns.width + np.flatnonzero(columns.roles.is_indicator)).size:
        values = columns.values_of(indicators)
        recorded, scored = (
            np.nansum(
                fit_scale(each, values, weights.values).to_scores(values) ** 2 * weights.shares,
                axis=1,
            )
            for each in ("recorded", scale)
        )
        importance[indicators] = recorded / np.where(scored > 0, scored, 1)
    return importance


def with_outcomes(request: Request, variances: np.ndarray, own: np.ndarray | None) -> Request:
    """With their `own` importance, they count `outcome_weight` times as much as the columns."""
    if own is None:
        return request
    columns, outcomes = (x @ variances for x in (request.importance, own))
    factor = request.options["outcome_weight"] * columns / outcomes if outcomes else 0
    importance = request.importance + factor * own
    return replace(request, importance=importance / importance.max())
