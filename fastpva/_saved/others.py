"""The loadings with which a saved selection uses a row's other answers."""

from typing import Any

import numpy as np

from .._gaps.start import MOST_FACTORS
from .._gaps.steps import Loadings
from .._prediction.others import Others
from .._prediction.predictor import Predictor
from .fields import Field, numbers_as_json


def others_as_json(others: Others) -> dict[str, Any]:
    return {
        "loadings": numbers_as_json(others.loadings.values),
        "uniques": numbers_as_json(others.loadings.uniques),
        "used": np.flatnonzero(others.is_used).tolist(),
    }


def read_others(field: Field, predictor: Predictor) -> Others:
    width = len(predictor.names)
    count = width + (predictor.outcomes.fitted.width if predictor.outcomes else 0)
    loadings = field["loadings"].numbers([count, None])
    uniques = field["uniques"].numbers([count])
    if not 1 <= loadings.shape[1] <= MOST_FACTORS:
        field["loadings"].refuse(f"have from 1 to {MOST_FACTORS} factors")
    if (uniques < 0).any():
        field["uniques"].refuse("not be negative")
    is_used = np.isin(np.arange(width), field["used"].positions(width))
    return Others(Loadings(loadings, uniques), is_used)
