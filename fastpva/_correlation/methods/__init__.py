"""The correlation methods. Each is the file of that name, with a `method` in it."""

from importlib import import_module
from typing import get_args

from ..._options import CorrelationMethod
from ..estimators import Estimator

ESTIMATORS: dict[str, Estimator] = {
    name: import_module(f"{__name__}.{name}").method for name in get_args(CorrelationMethod)
}
