"""Generators of test data, and the studies of Clark-Boucher and Miller, open to any estimator."""

from .generators import FAMILIES, TRANSFORMATIONS, latent_rows, transform, wishart_correlation
from .outcomes import Outcome, Study
from .reproduction import reproduce
from .studies import sample_size_study, subset_size_study

__all__ = [
    "FAMILIES",
    "TRANSFORMATIONS",
    "Outcome",
    "Study",
    "latent_rows",
    "reproduce",
    "sample_size_study",
    "subset_size_study",
    "transform",
    "wishart_correlation",
]
