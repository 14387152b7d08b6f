"""The methods of selection: what each one's share is a share of, and how its picks predict."""

from collections.abc import Hashable
from dataclasses import dataclass

from .._errors import listed
from .._prediction.model import Model

DEFAULT_MODEL = Model("expected normal")
# What each scale's variance is that of, for printing.
SCALE_NAMES = {
    "expected normal": "the variance of the expected normal scores",
    "ranks": "the variance of the standardised ranks",
    "normal ranks": "the variance of the normal scores of the ranks",
    "standard": "the variance of the standardised values",
    "recorded": "the variance of the recorded values",
}


@dataclass(frozen=True)
class SelectionMethod:
    # With the number of rows, the end of a result's title.
    basis: str
    model: Model
    # Whether its own share is of latent variables, which recorded answers cannot reach.
    is_latent: bool = False
    # Whether it takes each pick as a noisy reading, and discounts gains for chance.
    allows_for_chance: bool = False
    # Whether the error of future readings can be stated.
    takes_noise: bool = False

    @property
    def share_of(self) -> str:
        return (
            "the variance of the latent variables"
            if self.is_latent
            else SCALE_NAMES[self.model.scale]
        )


SELECTION_METHODS = {
    "predictive": SelectionMethod(
        "picked for prediction from", DEFAULT_MODEL, allows_for_chance=True, takes_noise=True
    ),
    "latent": SelectionMethod("from latent correlations of", DEFAULT_MODEL, is_latent=True),
    "pearson": SelectionMethod("from pearson correlations of", Model("standard")),
    "spearman": SelectionMethod("from spearman correlations of", Model("ranks")),
    "copula": SelectionMethod("from copula correlations of", Model("normal ranks")),
    "polychoric": SelectionMethod("from polychoric correlations of", DEFAULT_MODEL, is_latent=True),
    "covariance": SelectionMethod("from covariances of", Model("recorded"), takes_noise=True),
    "additive": SelectionMethod("from additive fits to", Model("normal ranks", curved=True)),
}


def after_covariates(names: list[Hashable]) -> str:
    return f", once {listed(names)} {'is' if len(names) == 1 else 'are'} taken out" if names else ""
