"""PCA, CCA, ACE and their relatives, each as a variance against its value under a null.

Every method solves A a = lambda B a, where a'Aa is a variance and a'Ba is what it would be if a
null hypothesis held. The framework is due to Andreas Buja, Deborah Donnell and Werner Stuetzle.
"""

from ._ace import Ace, ace
from ._additive import AdditiveComponents, Correspondence, additive_pca, mca, transformational_pca
from ._bands import NullBand
from ._canonical import (
    BlockComponents,
    CanonicalComponents,
    cca,
    chain_cca,
    equal_covariance_cca,
    generalised_cca,
    penalised_cca,
)
from ._diagnostics import Diagnostics, model_diagnostics, null_comparison
from ._discriminant import Discriminants, lda, penalised_lda
from ._functional import FunctionalComponents, functional_pca
from ._maps import plot_biplot, plot_categories
from ._plots import plot_spectrum, plot_transformations
from ._principal import PrincipalComponents, exchangeable_pca, pca
from ._residual_structure import selection_diagnostics
from ._results import Components, LinearComponents

__all__ = [
    "Ace",
    "AdditiveComponents",
    "BlockComponents",
    "CanonicalComponents",
    "Components",
    "Correspondence",
    "Diagnostics",
    "Discriminants",
    "FunctionalComponents",
    "LinearComponents",
    "NullBand",
    "PrincipalComponents",
    "ace",
    "additive_pca",
    "cca",
    "chain_cca",
    "equal_covariance_cca",
    "exchangeable_pca",
    "functional_pca",
    "generalised_cca",
    "lda",
    "mca",
    "model_diagnostics",
    "null_comparison",
    "pca",
    "penalised_cca",
    "penalised_lda",
    "plot_biplot",
    "plot_categories",
    "plot_spectrum",
    "plot_transformations",
    "selection_diagnostics",
    "transformational_pca",
]
