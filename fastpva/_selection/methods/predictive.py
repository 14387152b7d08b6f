"""The default method: the picks that best predict the expected normal scores of new rows."""

from .base import DEFAULT_MODEL
from .by_scores import ByScores


class Predictive(ByScores):
    name = "predictive"
    basis = "picked for prediction from"
    description = (
        "Each value was replaced by its expected normal score, which is the mean of a standard "
        "normal variable over that value's share of the distribution. The scores were not "
        "standardised."
    )
    greedy_description = (
        ", with each gain discounted for what chance alone would give and each selected variable "
        "taken as a noisy reading"
    )
    model = DEFAULT_MODEL
    allows_for_chance = True
    takes_noise = True
