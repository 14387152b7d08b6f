"""Ridge regressions of columns on the picks, for one number of picks or for many.

With gaps, the sums of products are a blend of two. One is what the model for gaps expects of all
the rows. The other comes from the rows that have the column, with a gap in a pick regressed on the
other picks. The first draws on every answer, and the second sees what the factors miss, such as
two columns that are near copies. The share of the first is the *trust* in the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._data.columns import ColumnSet
from .._kernels.prediction import regression as kernels
from .._lazy import lazy
from .._linalg.products import inner_products, product
from .._linalg.whitening import pad, whitener_of
from .._runtime.parallel import Runner
from .._runtime.stopping import checkpoint
from .._scoring.coding import SECONDS_PER_VALUE
from .expected import ExpectedSums
from .gaps import GapModel
from .model import Model
from .penalty import HIGHEST_PENALTY, TuningSample, best_penalties
from .targets import Targets
from .terms import Terms, as_rows, precision_of

# In rows. Picks that were made for an outcome fit it by chance too, which leaving a row out of the
# regression alone cannot show. Once they take half the rows, its penalty is no less than this.
LEAST_FOR_OUTCOMES = 30.0


@dataclass(frozen=True)
class Fit:
    coefficients: np.ndarray  # [target, term], for the largest size
    fitted: np.ndarray  # [target, size]: the sum of squares explained in the training rows
    errors: np.ndarray  # [target, size, group]: the sum of squares left in new rows
    # [target, size, set of rows]: b'G b - 2 b'c, for the slopes b and those rows' expected sums.
    expected: np.ndarray


class Regression:
    """On the constant, any covariates and the first picks, for each of `sizes`."""

    def __init__(
        self,
        columns: ColumnSet,
        terms: Terms,
        sizes: Sequence[int] | np.ndarray,
        penalties: np.ndarray,
        shares: np.ndarray | None = None,
        expected: ExpectedSums | None = None,
        trust: float = 0.0,
    ) -> None:
        """`penalties` are in rows: [size, 1], or [size, term]. `shares` may leave rows out."""
        self.terms = terms
        self.sizes = np.array(sizes)
        self.penalties = penalties
        shares = columns.weights.shares if shares is None else shares
        self.expected = expected
        self.trust = trust
        shares = shares * (1 - trust)
        trusted = trust * expected.gram if expected else np.zeros((terms.ends[-1],) * 2)
        gram = terms.gram(shares) + trusted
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
            if trust < 1 and not columns.complete:
                factor = inner_products(penalised, whitener)
                priors[choice, :end, :end] = product(factor, factor.T, weights=prior[:end])
        rows = pad(terms.functions.T)
        by_penalty = np.argsort(choices, kind="stable")
        firsts = np.cumsum([0, *np.bincount(choices)])
        self.design = kernels.DesignMatrix(
            rows, shares, pad(gram), pad(trusted), pad(ridges), whiteners, priors, ends, by_penalty,
            firsts,
        )  # fmt: skip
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
        terms = terms.filled(terms.gram(columns.weights.shares), penalties)
        return cls(columns, terms, sizes, np.tile(penalties, (len(sizes), 1)))

    @classmethod
    def tuned(
        cls,
        columns: ColumnSet,
        picks: Sequence[int],
        sizes: Sequence[int],
        model: Model,
        sample: TuningSample,
        gaps: GapModel | None,
        runner: Runner,
    ) -> "Regression":
        """Each size has the penalty that suits the sampled columns best."""
        terms = Terms.of(columns, picks, model)
        # With no picks there is nothing to penalise, so that size goes with the next.
        tried = np.maximum(sizes, min((size for size in sizes if size), default=0))
        expected = ExpectedSums.in_training(gaps, terms) if gaps else None
        tuning = replace(terms, functions=expected.products.own.filled) if expected else terms
        penalties = best_penalties(columns, tuning, sample, tried, runner)
        gram = expected.gram if expected else terms.gram(columns.weights.shares)
        terms = terms.filled(gram, penalties[-1])
        if (sample.owners >= columns.width).any():
            are_many = 2 * tried > columns.weights.effective_rows
            penalties = np.maximum(penalties, LEAST_FOR_OUTCOMES * are_many)
        trust = 0.0
        if expected:
            trusting = cls(columns, terms, tried[-1:], penalties[-1:, None], None, expected, 1.0)
            trust = trusting._deserved_trust(columns, sample, runner)
        return cls(columns, terms, sizes, penalties[:, None], None, expected, trust)

    def _deserved_trust(self, columns: ColumnSet, sample: TuningSample, runner: Runner) -> float:
        """Its errors in the observed cells are regressed on the terms once more, with a ridge.

        A penalty of k rows on those corrections weighs the model as k rows beside the n real ones.
        """
        functions = self.terms.functions
        left = sample.less([product(self.coefficients(x), functions) for x in sample.blocks])
        penalty = best_penalties(columns, self.terms, left, self.sizes, runner)[0]
        if penalty == HIGHEST_PENALTY:
            return 1.0
        return float(penalty / (penalty + columns.weights.counts.sum()))

    def without_rows(self, columns: ColumnSet, held: np.ndarray, terms: Terms) -> "Regression":
        """At the largest size, on these terms. Unless they are its own, their gaps are filled."""
        shares = columns.weights.shares * ~held
        penalties = self.penalties[-1:]
        expected = self.expected and ExpectedSums.in_training(self.expected.gaps, terms, shares)
        if terms is not self.terms:
            gram = expected.gram / shares.sum() if expected else terms.gram(columns.weights.shares)
            terms = terms.filled(gram, penalties[0])
        sizes = [terms.picks.size]
        return Regression(columns, terms, sizes, penalties, shares, expected, self.trust)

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

    def cross(self, targets: Targets, expected: np.ndarray | None = None) -> np.ndarray:
        """[target, term]. The part that is `expected` is worked out, unless it is given."""
        known = np.where(np.isnan(targets.scores), 0, targets.scores)
        cross = inner_products(known, self.terms.functions, weights=self.design.weights)
        if (sums := self.expected) is None:
            return cross
        if expected is None:
            completed = sums.rows.completed(targets.scores, sums.gaps.model_of(targets.scores))
            expected = sums.cross(targets, completed)
        return cross + self.trust * expected

    def fit(
        self,
        targets: Targets,
        cross: np.ndarray,
        new: kernels.HeldOutRows,
        new_scores: np.ndarray,
        grams: Sequence[np.ndarray] = (),
        crosses: np.ndarray | tuple[()] = (),
    ) -> Fit:
        """`grams` and `crosses` are the expected sums of any sets of rows that are to be scored."""
        count, terms = cross.shape
        has_gaps = np.isnan(targets.scores).any(axis=1) & (self.trust < 1)
        shape = count, self.sizes.size
        found = Fit(
            pad(np.zeros_like(cross)),
            np.empty(shape),
            np.empty((*shape, new.starts.size - 1)),
            np.empty((*shape, len(grams))),
        )
        sums = kernels.ExpectedRows(
            pad(np.reshape(grams, (-1, terms, terms))), pad(np.reshape(crosses, (-1, count, terms)))
        )
        kernels.regress(
            self.design, targets.scores, has_gaps, pad(cross), targets.bounds, new, pad(new_scores),
            sums, found.coefficients, found.fitted, found.errors, found.expected,
        )  # fmt: skip
        return found

    @lazy
    def no_rows(self) -> kernels.HeldOutRows:
        count = len(self.terms.functions)
        none = np.empty(0, int)
        return kernels.HeldOutRows(
            np.empty((count, 0)),
            np.empty((len(self.design.whiteners), count, 0)),
            np.empty(0),
            np.zeros(1, int),
            none,
            none,
            np.empty((self.sizes.size, 0)),
        )

    def fit_alone(self, targets: Targets) -> Fit:
        """With no new rows to score."""
        return self.fit(targets, self.cross(targets), self.no_rows, targets.scores[:, :0])

    def coefficients(self, targets: Targets) -> np.ndarray:
        """[target, term], for the largest size."""
        return self.fit_alone(targets).coefficients[:, : len(self.terms.functions)].copy()

    def whitened(self) -> np.ndarray:
        """[term, row]: the training rows' terms, whitened for the largest size."""
        return product(self._last_whitener, self.terms.functions)

    def seconds(self, columns: ColumnSet) -> float:
        values = columns.n_rows * columns.count
        return values * (SECONDS_PER_VALUE + 2e-10 * len(self.terms.functions))
