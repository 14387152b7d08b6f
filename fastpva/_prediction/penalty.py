"""Chooses how far the slopes are shrunk, by the errors in training rows that are left out."""

from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._data.dealing import deal
from .._kernels.compiling.lanes import WIDTH, padded
from .._kernels.prediction import left_out as kernels
from .._linalg.products import inner_products, product
from .._linalg.whitening import whitener_of
from .._runtime.parallel import Runner
from .model import Model
from .targets import Targets, target_blocks
from .terms import Terms, is_picked

# The ridge penalties that are tried, in rows. The first is kept if no error tells them apart.
# With weights W that sum to 1, k rows add k / n to the diagonal of Z'WZ; see `Terms.ridges`.
PENALTIES = np.array(
    [1, 0, 1e-4, 1e-3, 0.01, 0.1, 0.3, 2, 4, 8, 15, 30, 60, 120, 250, 1e3, 1e4, 1e7]
)
HIGHEST_PENALTY = PENALTIES[-1]
# One penalty serves all the columns, so a sample of them with this many values settles it.
_SAMPLED_VALUES = 2**15
_FEWEST_SAMPLED = 16
_MOST_SAMPLED = 256
_FOLDS = 5


def folds_of(columns: ColumnSet) -> list[np.ndarray]:
    """Masks of rows to leave out in turn, which keep any groups whole."""
    groups = np.arange(columns.n_rows) if columns.groups is None else columns.groups
    numbers = np.unique(groups, return_inverse=True)[1]
    if not numbers.any():  # a single group can only be divided by its rows
        numbers = np.arange(columns.n_rows)
    of_row = deal(numbers, _FOLDS, np.arange(numbers.max() + 1))
    return [of_row == fold for fold in range(of_row.max() + 1)]


def has_groups(columns: ColumnSet) -> bool:
    """Whether rows must be left out together."""
    return columns.groups is not None and 1 < np.unique(columns.groups).size < columns.n_rows


def sampled_importance(importance: np.ndarray, observations: float) -> np.ndarray:
    """That of the columns which settle the penalty, each with that of those it stands for.

    They are evenly spaced along the importance, so that no seed or storage plays a part.
    """
    count = int(np.clip(_SAMPLED_VALUES // observations, _FEWEST_SAMPLED, _MOST_SAMPLED))
    if np.count_nonzero(importance) <= count:
        return importance
    marks = (np.arange(count) + 0.5) / count * importance.sum()
    return np.bincount(np.searchsorted(importance.cumsum(), marks), minlength=importance.size)


@dataclass(frozen=True)
class TuningSample:
    """Some of the targets, as `_kernels.prediction.left_out` reads them."""

    owners: np.ndarray  # [target]
    importance: np.ndarray  # [target]: that of all the columns it stands for
    scores: np.ndarray  # [panel, row, lane]
    bounds: np.ndarray  # [panel, 2, lane]
    blocks: list[Targets]

    @classmethod
    def of(cls, columns: ColumnSet, importance: np.ndarray, model: Model) -> "TuningSample":
        observations = columns.weights.counts.sum()
        importance = sampled_importance(importance * ~columns.is_constant, observations)
        blocks = target_blocks(columns, np.flatnonzero(importance), model)
        targets = [Targets.of(columns, block, model) for block in blocks]
        owners = np.concatenate([np.empty(0, int), *(each.owners for each in targets)])
        scores = _as_panels([each.scores for each in targets], columns.n_rows)
        bounds = _as_panels([each.bounds for each in targets], 2)
        return cls(owners, importance[owners], scores, bounds, targets)

    def less(self, predictions: list[np.ndarray]) -> "TuningSample":
        """With what these predictions of its blocks leave, in place of the scores."""
        widths = self.bounds[:, 1:] - self.bounds[:, :1]
        scores = self.scores - _as_panels(predictions, self.scores.shape[1])
        return replace(self, scores=scores, bounds=np.hstack([-widths, widths]))


def _as_panels(blocks: list[np.ndarray], length: int) -> np.ndarray:
    count = sum(map(len, blocks))
    stacked = np.vstack([*blocks, np.zeros((padded(count) - count, length))])
    return stacked.reshape(-1, WIDTH, length).transpose(0, 2, 1).copy()


def _errors(
    terms: Terms,
    sample: TuningSample,
    rows: kernels.LeftOutWeights,
    prior: np.ndarray,
    sizes: np.ndarray,
    runner: Runner,
) -> np.ndarray:
    """[penalty, size]: the error over the sampled columns that each size has not picked."""
    fixed, picked = np.split(terms.functions, [terms.ends[0]])
    # The constant and the covariates have no penalty, so they are fitted once for all.
    fixed = product(whitener_of(inner_products(fixed, fixed, weights=rows.fit)), fixed)
    picked = picked - product(inner_products(picked, fixed, weights=rows.fit), fixed)
    gram = inner_products(picked, picked, weights=rows.fit)
    start = np.zeros((2, *sample.scores.shape))
    is_end = np.isin(np.arange(len(prior)) + 1, terms.ends[sizes])
    first_errors = np.zeros((len(fixed), padded(sample.owners.size)))
    known = rows, sample.scores, sample.bounds
    kernels.add_terms(fixed, 0, prior, is_end, *known, start, first_errors)
    counted = sample.importance * ~is_picked(terms.picks, sample.owners, sizes).T

    def with_penalty(penalty: float) -> np.ndarray:
        later = slice(len(fixed), None)
        whitened = product(whitener_of(gram + np.diag(terms.ridges(penalty)[later])), picked)
        errors = np.zeros((len(picked), first_errors.shape[1]))
        kernels.add_terms(whitened, -1, prior[later], is_end[later], *known, start.copy(), errors)
        by_size = np.vstack([first_errors, errors])[terms.ends[sizes] - 1, : sample.owners.size]
        return np.einsum("sj,sj->s", by_size, counted)

    seconds = PENALTIES.size * 2e-10 * len(picked) * (sample.scores.size + picked.size / 4)
    return np.array(runner.map(with_penalty, PENALTIES.tolist(), seconds))


def best_penalties(
    columns: ColumnSet, terms: Terms, sample: TuningSample, sizes: np.ndarray, runner: Runner
) -> np.ndarray:
    """For each size, in rows. One observation is left out at a time, or else whole groups."""
    shares = columns.weights.shares
    counts = columns.weights.counts
    divisions = [kernels.LeftOutWeights(shares, shares / counts, shares)]
    if has_groups(columns):
        divisions = [
            kernels.LeftOutWeights(shares * ~held, np.zeros(held.size), shares * held)
            for held in folds_of(columns)
        ]
    prior = terms.prior(counts.sum())
    errors = sum(_errors(terms, sample, rows, prior, sizes, runner) for rows in divisions)
    return PENALTIES[np.argmin(errors, axis=0)]
