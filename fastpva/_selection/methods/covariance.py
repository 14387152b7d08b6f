"""Classical selection from the covariances of the values as they were recorded."""

from ..._prediction.model import Model
from .by_scores import ByScores


class ByCovariance(ByScores):
    name = "covariance"
    basis = "from covariances of"
    description = "The variables were represented by their covariances, in their recorded units."
    model = Model("recorded")
    takes_noise = True
