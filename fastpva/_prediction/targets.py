"""The columns to predict, as scores, a block at a time."""

from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.compiling.lanes import WIDTH
from .._runtime.parallel import spans
from .._scoring.scales import IndicatorScale, Scale, fit_scale
from .model import Model

# Values in a block: as few as stay in cache, but two panels' worth where that is small.
_CACHED_VALUES = 2**16
_MOST_VALUES = 2**22


@dataclass(frozen=True)
class Targets:
    """A block of columns as scores to predict. A nominal column has one for each category."""

    columns: np.ndarray
    owners: np.ndarray  # [target]: its column
    scale: Scale
    scores: np.ndarray  # [target, row], with NaN in a gap
    squares: np.ndarray  # [target]: their weighted sum
    # [target, 2]: their range, which holds the predictions. A rare pick can have a huge slope.
    bounds: np.ndarray

    @classmethod
    def of(cls, columns: ColumnSet, positions: np.ndarray, model: Model) -> "Targets":
        values = columns.values_of(positions)
        weights = columns.weights
        scale: Scale
        if columns.is_nominal(positions[0]):
            scale = IndicatorScale.of(values, weights.values)
            owners = positions.repeat(scale.levels.size)
            scores = scale.to_scores(values)
        else:
            scale = fit_scale(model.scale_of(positions[0]), values, weights.values)
            owners = positions
            scores = np.empty(values.shape)
            scale.write(np.nan, np.ones(columns.n_rows), scores)
        squares = np.einsum("jr,r->j", np.fmax(scores * scores, 0), weights.shares)
        bounds = np.column_stack([np.fmin.reduce(scores, axis=1), np.fmax.reduce(scores, axis=1)])
        return cls(positions, owners, scale, scores, squares, bounds)


def target_blocks(
    columns: ColumnSet, positions: np.ndarray, model: Model, values: int = _CACHED_VALUES
) -> list[np.ndarray]:
    """Columns that have a scale of their own are blocks of their own."""
    special = [*filter(columns.is_nominal, columns.unordered), *model.as_recorded]
    is_alone = np.isin(positions, special)
    others = positions[~is_alone]
    rows = columns.n_rows
    step = max(values // rows, min(2 * WIDTH, _MOST_VALUES // rows))
    blocks = [others[start:stop] for start, stop in spans(others.size, step)]
    return [*blocks, *positions[is_alone, None]]
