"""Ridge regressions of columns on the picks, for one number of picks or for many."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.prediction import regression as kernels
from .._linalg.products import inner_products, product
from .._runtime.parallel import Runner
from .._runtime.stopping import checkpoint
from .._scoring.coding import SECONDS_PER_VALUE
from .model import Model
from .penalty import TuningSample, best_penalties
from .targets import Targets
from .terms import Terms, as_rows, pad, precision_of, whitener_of

# In rows. Picks that were made for an outcome fit it by chance too, which leaving a row out of the
# regression alone cannot show. Once they take half the rows, its penalty is no less than this.
LEAST_FOR_OUTCOMES = 30.0


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray  # [target, term], for the largest size
    fitted: np.ndarray  # [target, size]: the sum of squares explained in the training rows
    errors: np.ndarray  # [target, size, group]: the sum of squares left in new rows


class Regression:
    """On the constant, any covariates and the first picks, for each of `sizes`."""

    def __init__(
        self,
        columns: ColumnSet,
        terms: Terms,
        sizes: Sequence[int],
        penalties: np.ndarray,
        shares: np.ndarray | None = None,
    ) -> None:
        """`penalties` are in rows: [size, 1], or [size, term]. `shares` may leave rows out."""
        self.terms = terms
        self.sizes = np.array(sizes)
        self.penalties = penalties
        shares = columns.weights.shares if shares is None else shares
        gram = terms.gram(shares)
        ends = terms.ends[self.sizes]
        distinct: dict[bytes, int] = {}
        choices = np.array([distinct.setdefault(x.tobytes(), len(distinct)) for x in penalties])
        ridges = terms.ridges(penalties[np.unique(choices, return_index=True)[1]])
        whiteners, priors = np.zeros((2, len(distinct), *pad(gram).shape))
        prior = terms.prior(columns.weights.counts.sum())
        for choice, own in enumerate(ridges):
            checkpoint()
            end = ends[choices == choice].max()
            penalised = (gram + np.diag(own))[:end, :end]
            whiteners[choice, :end, :end] = whitener = whitener_of(penalised)
            if not columns.complete:
                factor = inner_products(penalised, whitener)
                priors[choice, :end, :end] = product(factor, factor.T, weights=prior[:end])
        rows = pad(terms.functions.T)
        by_penalty = np.argsort(choices, kind="stable")
        firsts = np.cumsum([0, *np.bincount(choices)])
        self.design = kernels.DesignMatrix(
            rows, shares, pad(gram), pad(ridges), whiteners, priors, ends, by_penalty, firsts
        )
        self._last_whitener = whiteners[choices[-1], :, : len(gram)]

    @classmethod
    def plain(
        cls,
        columns: ColumnSet,
        picks: Sequence[int],
        sizes: Sequence[int],
        model: Model,
        late_penalty: float,
    ) -> "Regression":
        """Least squares, but for a penalty on the terms that come after half the rows."""
        terms = Terms.of(columns, picks, model)
        penalties = late_penalty * (2 * np.arange(terms.ends[-1]) > columns.weights.effective_rows)
        terms = terms.filled(columns.weights.shares, penalties)
        return cls(columns, terms, sizes, np.tile(penalties, (len(sizes), 1)))

    @classmethod
    def tuned(
        cls,
        columns: ColumnSet,
        picks: Sequence[int],
        sizes: Sequence[int],
        model: Model,
        sample: TuningSample,
        runner: Runner,
    ) -> "Regression":
        """Each size has the penalty that suits the sampled columns best."""
        terms = Terms.of(columns, picks, model)
        # With no picks there is nothing to penalise, so that size goes with the next.
        tried = np.maximum(sizes, min((size for size in sizes if size), default=0))
        # Gaps are filled with the penalty that suits all the picks while the gaps hold 0.
        penalties = best_penalties(
            columns, terms, sample, tried[-1:] if terms.has_gaps else tried, runner
        )
        terms = terms.filled(columns.weights.shares, penalties[-1])
        if terms.has_gaps:
            penalties = best_penalties(columns, terms, sample, tried, runner)
        if (sample.owners >= columns.width).any():
            are_many = 2 * tried > columns.weights.effective_rows
            penalties = np.maximum(penalties, LEAST_FOR_OUTCOMES * are_many)
        return cls(columns, terms, sizes, penalties[:, None])

    def new_rows(
        self, functions: np.ndarray, covariates: np.ndarray, weights: np.ndarray, starts: np.ndarray
    ) -> kernels.HeldOutRows:
        """`functions` are the picks'. A gap is filled for each size, from that size's picks."""
        rows = as_rows(covariates, functions)
        filler = self.terms.filler
        gap_functions, gap_rows = (x.copy() for x in np.nonzero(np.isnan(rows.T)))
        gappy, place = np.unique(gap_rows, return_inverse=True)
        fills = np.zeros((self.sizes.size, gap_rows.size))
        incomplete = rows[gappy]
        filled = np.zeros_like(incomplete)
        precision = pad(np.zeros_like(filler))
        done = 0
        for size, end in enumerate(self.design.ends.tolist() if gappy.size else ()):
            checkpoint()
            precision += precision_of(filler[done:end])
            kernels.fill_gaps(precision, end, incomplete, filled)
            fills[size] = filled[place, gap_functions]
            done = end
        known = pad(np.nan_to_num(rows).T[: len(filler)])
        whitened = np.array(
            [product(each[:, : len(known)], known) for each in self.design.whiteners]
        )
        return kernels.HeldOutRows(known, whitened, weights, starts, gap_rows, gap_functions, fills)

    def fit(self, targets: Targets, new: kernels.HeldOutRows, new_scores: np.ndarray) -> Fit:
        scores = targets.scores
        gaps = np.isnan(scores)
        has_gaps = gaps.any(axis=1)
        known = np.where(gaps, 0, scores) if has_gaps.any() else scores
        cross = pad(inner_products(known, self.terms.functions, weights=self.design.weights))
        shape = len(scores), self.sizes.size
        found = Fit(np.zeros_like(cross), np.empty(shape), np.empty((*shape, new.starts.size - 1)))
        kernels.regress(
            self.design,
            scores,
            has_gaps,
            cross,
            targets.bounds,
            new,
            pad(new_scores),
            found.coefficients,
            found.fitted,
            found.errors,
        )
        return found

    def fit_alone(self, targets: Targets) -> Fit:
        """With no new rows to score."""
        count = len(self.terms.functions)
        none = np.empty(0, int)
        no_rows = kernels.HeldOutRows(
            np.empty((count, 0)),
            np.empty((len(self.design.whiteners), count, 0)),
            np.empty(0),
            np.zeros(1, int),
            none,
            none,
            np.empty((self.sizes.size, 0)),
        )
        return self.fit(targets, no_rows, targets.scores[:, :0])

    def coefficients(self, targets: Targets) -> np.ndarray:
        """[target, term], for the largest size."""
        return self.fit_alone(targets).coefficients[:, : len(self.terms.functions)].copy()

    def whitened(self) -> np.ndarray:
        """[term, row]: the training rows' terms, whitened for the largest size."""
        return product(self._last_whitener, self.terms.functions)

    def seconds(self, columns: ColumnSet) -> float:
        values = columns.n_rows * columns.count
        return values * (SECONDS_PER_VALUE + 2e-10 * len(self.terms.functions))
