"""Selection by a correlation method from the columns' standard scores, without a p by p matrix."""

import math

import numpy as np

from .._correlation.estimators import Estimator, Settings
from .._correlation.tiles import fill_matrix
from .._data.columns import ColumnSet
from .._linalg.dense import PRECISION
from .._linalg.factor import Factor
from .._linalg.repair import Repair
from .._runtime.parallel import Runner
from .._tolerances import TINY
from .sources.base import history_of
from .sources.matrix import MatrixSource
from .sources.scores import ScoreSource

# Where the scores give the matrix exactly, they are used as soon as that is quicker.
_EXACT_FROM = 1000
_EXACT_COLUMNS_PER_ROW = 4
# Columns whose pairs are estimated in full, to calibrate the approximation.
_SAMPLE = 600
# The top decile of Wigner's semicircle of radius 1 starts here. The radius is read from the
# positive side, because errors that follow the signal stretch the negative one.
_SEMICIRCLE_DECILE = 0.687


def is_wide(columns: ColumnSet) -> bool:
    return columns.count > max(_EXACT_FROM, _EXACT_COLUMNS_PER_ROW * columns.n_rows)


def _shrinkage(estimates: np.ndarray, products: np.ndarray, size: int, n_rows: int) -> float:
    """The share of the identity that makes the scores' correlations match the clipped matrix.

    Off the diagonal, an estimate is about u_i u_j times the scores' product, plus an error. With
    p well above n, clipping and rescaling undo the factors u. The errors act as a Wigner matrix
    that grows with sqrt(p), and what clipping keeps of that is nearly diagonal.
    """
    estimates = estimates.copy()
    products = products.copy()
    for matrix in estimates, products:
        np.fill_diagonal(matrix, 0)
    factors = np.ones(len(products))
    for _ in range(10):
        fit = (estimates * products) @ factors / np.maximum(products**2 @ factors**2, TINY)
        factors = np.sqrt(factors * np.maximum(fit, 1))
    errors = estimates / factors / factors[:, None] - products
    # The errors are of second order in the rows, so their rank stops at about n^2 / 2.
    growth = (1 / len(errors) + 2 / n_rows**2) / (1 / size + 2 / n_rows**2)
    radius = np.quantile(np.linalg.eigvalsh(errors), 0.9) / _SEMICIRCLE_DECILE * math.sqrt(growth)
    nodes = np.linspace(-1, 1, 201)
    deficit = float(np.mean(1 - factors**-2))  # of the diagonal, on the scale of the products
    kept = float(np.average(np.maximum(radius * nodes - deficit, 0), weights=np.sqrt(1 - nodes**2)))
    # In the n directions that the scores span, clipping leaves the deficit as it is.
    kept = max(kept - deficit * n_rows / size, 0.0)
    return kept / (1 + kept)


def sampled_matrix(
    columns: ColumnSet, method: Estimator, settings: Settings, runner: Runner
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of some of the columns, which all vary, and the estimates among them."""
    sample = np.sort(np.random.default_rng(0).permutation(columns.count)[:_SAMPLE])
    estimator = method.prepare(settings, columns.only(columns.positions[sample]), runner)
    positions = estimator.positions
    estimator.positions = np.arange(sample.size)
    estimates = np.eye(sample.size)
    fill_matrix(estimator, Runner(runner.threads), estimates)
    return positions, np.nan_to_num(estimates)


def _calibrate(
    columns: ColumnSet, method: Estimator, settings: Settings, loadings: np.ndarray, runner: Runner
) -> tuple[float, Repair]:
    """`columns` are the varying ones, and `loadings` all the scores, of unit length."""
    positions, estimates = sampled_matrix(columns, method, settings, runner)
    products = loadings[positions] @ loadings[positions].T
    share = _shrinkage(estimates, products, columns.count, columns.n_rows)
    change = ((1 - share) * products - estimates)[~np.eye(positions.size, dtype=bool)]
    rms = math.sqrt(np.sum(change**2) / max(change.size, 1))
    return share, Repair("scores", math.nan, float(np.abs(change).max(initial=0)), rms)


def approximated(
    source: ScoreSource, method: Estimator, settings: Settings, runner: Runner
) -> MatrixSource:
    """The scores, standardised and shrunk so as to stand in for the repaired matrix."""
    scores = source.scores
    loadings = scores.projected[:]
    variances = source.varies.astype(float)
    lengths = np.sqrt(np.einsum("ij,ij->i", loadings, loadings))
    loadings /= np.where(source.varies, lengths, 1)[:, None]
    share, report = _calibrate(scores.columns.varying(), method, settings, loadings, runner)
    loadings *= math.sqrt(1 - share)
    factor = Factor(loadings, share * variances, variances, PRECISION[loadings.dtype])
    history = history_of(scores.columns, method.name, scores.levels)
    return MatrixSource(held=factor, variances=variances, wide=True, repair=report, **history)
