"""What the rules for empty cells do to the error, by simulation."""

import numpy as np
import pytest
from scipy import special

import fastpva

PAIRS, PER_CALL = 2000, 20


def above(share):
    return special.ndtri(1 - share)


# Rows, the latent correlations drawn from, and the margin.
CASES = {
    "binary, 2% rare": (400, (0, 0.6), lambda z: z > above(0.02)),
    "4 levels, 95% at zero": (
        200,
        (0, 0.6),
        lambda z: np.digitize(z, above(np.r_[0.05, 0.02, 0.01])),
    ),
    "continuous, 95% at zero": (200, (0, 0.6), lambda z: np.maximum(z - above(0.05), 0)),
    "3 levels, rho over 0.85": (50, (0.85, 0.97), lambda z: np.digitize(z, [-0.5, 0.5])),
}


@pytest.mark.parametrize("method", ["latent", "polychoric"])
@pytest.mark.parametrize("case", CASES)
def test_zero_cell_rules(report, case, method):
    n, (low, high), margin = CASES[case]
    rng = np.random.default_rng(0)
    errors = {"none": [], "half": [], "shrink": []}
    for _ in range(PAIRS // PER_CALL):
        rho = rng.uniform(low, high, PER_CALL)
        x, noise = rng.standard_normal((2, n, PER_CALL))
        data = margin(np.hstack([x, rho * x + np.sqrt(1 - rho**2) * noise]))
        for rule, found in errors.items():
            matrix = fastpva.correlation(data, method, zero_cells=rule, ordinal=True).matrix
            found.extend(matrix.diagonal(PER_CALL) - rho)
    for rule, found in errors.items():
        report(f"{method}, {case}, n={n}, {rule}", np.sqrt(np.nanmean(np.square(found))), "RMSE")
