"""The chances of more than two classes, which must add up to 1.

Each class has a chance p of its own from its link. Those links only rise, so none can show that a
middle class is unlikely at both ends. The chances are therefore made proportional to
(p + floor) exp(A [1, p]), with A fitted by penalised likelihood to rows that were held back.
"""

import numpy as np

from .._data.weights import Weights
from .._linalg.products import inner_products, product

# No class is ever ruled out.
_FLOOR = 1e-4
_MOST_STEPS = 100


def _terms(own: np.ndarray) -> np.ndarray:
    return np.vstack([np.ones(own.shape[1]), own])


def _log_chances(own: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    from scipy.special import log_softmax  # slow to import

    return log_softmax(np.log(own + _FLOOR) + product(mixing, _terms(own)), axis=0)


def class_chances(own: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    """[class, row], from each class's `own` chances."""
    return np.exp(_log_chances(own, mixing))


def fit_mixing(own: np.ndarray, indicators: np.ndarray, weights: Weights) -> np.ndarray:
    """A, [class, 1 + class]. Each entry has a standard normal prior."""
    from scipy.optimize import minimize  # slow to import

    is_seen = ~np.isnan(indicators[0])
    own = own[:, is_seen]
    indicators = indicators[:, is_seen]
    shares = weights.shares[is_seen]
    penalty = 1 / weights.effective_rows
    terms = _terms(own)
    shape = (len(own), 1 + len(own))

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = _log_chances(own, flat.reshape(shape))
        loss = penalty * (flat**2).sum() / 2 - np.einsum("ka,ka,a->", logs, indicators, shares)
        gradient = inner_products(np.exp(logs) - indicators, terms, weights=shares)
        return float(loss), gradient.ravel() + penalty * flat

    start = np.zeros(shape).ravel()
    options = {"maxiter": _MOST_STEPS}
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options)
    return found.x.reshape(shape)
