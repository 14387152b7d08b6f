"""The methods of selection, by name. Every correlation method is one of them."""

from ..._correlation.methods import ESTIMATORS
from .additive import BySplines
from .base import SelectionMethod
from .by_correlation import ByCorrelation
from .covariance import ByCovariance
from .predictive import Predictive

SELECTION_METHODS: dict[str, SelectionMethod] = {
    method.name: method
    for method in (
        Predictive(),
        *map(ByCorrelation, ESTIMATORS.values()),
        ByCovariance(),
        BySplines(),
    )
}
