"""A remainder that needs no p by p matrix. A vector has an entry for each row of the data."""

import copy

import numpy as np

from ...._kernels.compiling import rooms
from ...._kernels.compiling.lanes import WIDE, WIDTH, padded
from ...._kernels.search.blocks import sum_blocks
from ...._kernels.search.rounds import LUCK, NORM, VARIANCE
from ...._linalg.products import ONE_THREAD, Panels, inner_products, mirror
from ...._linalg.products import SECONDS_PER_TERM as SECONDS
from ...._linalg.projected import Projected
from ...._linalg.residual import with_more_rows
from ...._runtime.parallel import Runner, Span, spans
from .remainder import BLOCK_COLUMNS, RENEWAL_SHARE, Pool, examined_blocks

# A rehearsal takes one column in so many.
_REHEARSED = 48
# What a round holds is kept to about a sixth of the scores, within these limits. Beyond the second,
# getting the memory takes longer than a few more passes do.
_ROUND_VALUES = 2**21, 2**24
# The most rows that one task covers in examining a pool, with G and without.
_BAND = 16 * WIDE
_LONG_BAND = 16 * _BAND
# A set of more columns gains from a matrix product.
_MOST_PAIRWISE = 16


class AmongRows:
    """In the symbols of `Projected`, the rows of the three forms are r, M G r and M diag(s) r."""

    sketch_size = 0

    def __init__(
        self,
        covariance: Projected,
        runner: Runner,
        expected: int,
        importance: np.ndarray | None = None,
        row_shares: np.ndarray | None = None,
    ) -> None:
        """Room is made for the `expected` steps at once.

        NORM needs the `importance`, and LUCK the `row_shares` too.
        """
        self._start = self._left = covariance
        self._runner = runner
        self._expected = expected
        self._importance = importance
        self._row_shares = row_shares
        self._directions = covariance.directions
        self.rounding = covariance.rounding
        # G, if it is worth forming.
        self._gram: np.ndarray | None = None
        size, depth = covariance.shape
        room = np.clip(covariance.scores.size // 8, *_ROUND_VALUES) // (size + 4 * depth)
        self.most_steps = int(np.clip(room // 3, WIDE // 3, WIDE))
        self.most_vectors = 2 * WIDTH * int(np.clip(room // (2 * WIDTH), 1, 8))
        self.kept_steps = min(covariance.scores.size // 2, _ROUND_VALUES[1]) // size
        self.pool_size = WIDE
        self.renewal_rows = RENEWAL_SHARE * size
        self.rehearsal_size = 0
        self.slack: np.ndarray | None = None
        self._effects = np.empty(0)

    def _fetch_gram(self) -> None:
        assert self._importance is not None
        self._gram = self._left.gram_for(self._importance, self._runner)
        if self._gram is not None:
            # A column in the pool costs n^2, and a step some times n p.
            size, depth = self._left.shape
            self.pool_size = WIDE * int(np.clip(np.sqrt(2 * size / depth), 3, 12))
            self.renewal_rows = min(self.renewal_rows, depth)
            rehearsed = self._left.scores.size // (_REHEARSED * depth)
            self.rehearsal_size = rehearsed * (rehearsed > 4 * self.pool_size)

    def moments(self, with_norms: bool = True) -> tuple[np.ndarray, np.ndarray]:
        out = np.zeros((3, len(self._left)))
        errors = np.zeros(len(self._left))
        out[VARIANCE] = self._left.variances
        if self._importance is not None:
            self._fetch_gram()
            self.slack = None if self._gram is None else self._left.slack(self._gram)
        if self._importance is not None and with_norms:
            out[NORM], errors = self._left.norms_and_errors(self._importance, self._runner, True)
        if self._row_shares is not None:
            out[LUCK] = self._left.squares(self._row_shares, self._runner)
        return out, errors

    def variances_only(self) -> "AmongRows":
        return AmongRows(self._start, self._runner, self._expected)

    def only(self, which: np.ndarray) -> "AmongRows":
        other = copy.copy(self)
        other._left = self._left.only(which)
        other._directions = other._left.directions
        other._expected = self.most_steps
        other.rounding = other._left.rounding
        other.slack = None if self.slack is None else self.slack[which]
        other.pool_size = 3 * WIDE
        other.rehearsal_size = 0
        other._effects = np.empty(0)
        return other

    def _partners(self, residuals: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """R is r . x. Where M is a projection it is also r . r, which loses fewer digits."""
        return residuals if self._left.exact == len(self._left.directions) else columns

    def _forms(self, residuals: np.ndarray, partners: np.ndarray, images: np.ndarray) -> np.ndarray:
        """With a G, this adds the images under it to [row, column]. Without, NORM is left at 0."""
        count = 1 + sum(each is not None for each in (self._importance, self._row_shares))
        size, depth = residuals.shape
        gram = self._gram
        # G outgrows the cache, so it is the side that goes by and is fetched ahead.
        whole = None if gram is None else Panels.of(residuals.T)

        def over_some_rows(span: Span) -> np.ndarray:
            part = slice(*span)
            own = residuals[:, part]
            forms = np.zeros((count, size, size))
            panels = Panels.of(own.T)
            panels.add_product(partners[:, part], forms[VARIANCE], upper_only=True)
            if whole and gram is not None:
                whole.add_product(gram[part], images[part])
                panels.add_product(images[part].T, forms[NORM], upper_only=True)
            if self._row_shares is not None:
                panels.add_product(own * self._row_shares[part], forms[LUCK], upper_only=True)
            return forms

        tasks = spans(depth, _LONG_BAND if gram is None else min(padded(depth // 2), _BAND))
        terms = residuals.size * (count * size + depth * (gram is not None))
        forms, *others = self._runner.map(over_some_rows, tasks, SECONDS * terms)
        for each in others:
            forms += each
        for form in forms:
            mirror(form)
        return forms

    def examine(self, which: np.ndarray) -> Pool:
        left = self._left
        runner = self._runner
        importance = self._importance
        columns = left.scores[which]
        residuals = left.residuals(columns, runner)
        images = np.zeros(residuals.shape[::-1])
        forms = self._forms(residuals, self._partners(residuals, columns), images)
        if importance is None:
            return Pool(which, forms, lambda places: residuals[places, None])
        if self._gram is None:
            rows = left.scores.products(residuals, runner)
            forms[NORM] = inner_products(rows, rows, runner, importance)

        def vectors(places: np.ndarray) -> np.ndarray:
            own = residuals[places]
            if self._gram is None:
                others = [left.scores.mixtures(rows[places] * importance, runner)]
            else:
                others = [images.T[places]]
            if self._row_shares is not None:
                others.append(own * self._row_shares)
            projected = np.split(left.residuals(np.vstack(others), runner), len(others))
            return np.stack([own, *projected], axis=1)

        return Pool(which, forms, vectors)

    def sketch(self, which: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def variance(self, j: int) -> float:
        return self._left.variance_left(j)

    def blocks(self, sets: np.ndarray) -> np.ndarray:
        """For many columns it pays to pack half of G."""
        if self._gram is None or sets.size < 4 * BLOCK_COLUMNS:
            return examined_blocks(self, sets)
        left = self._left
        gram = self._gram
        half = Panels.half_of(gram)

        def work(span: Span) -> np.ndarray:
            some = sets[slice(*span)]
            columns = left.scores[some.ravel()]
            residuals = left.residuals(columns, ONE_THREAD)
            partners = [self._partners(residuals, columns), half.product(residuals)]
            by_set = residuals.reshape(*some.shape, -1)
            if self._row_shares is not None and some.shape[1] <= _MOST_PAIRWISE:
                forms = np.empty((3, *some.shape, some.shape[1]))
                others = (each.reshape(by_set.shape) for each in partners)
                sum_blocks(by_set, *others, self._row_shares, forms)
                return forms
            if self._row_shares is not None:
                partners.append(residuals * self._row_shares)
            turned = by_set.transpose(0, 2, 1)
            return np.array([each.reshape(by_set.shape) @ turned for each in partners])

        tasks = spans(len(sets), 2 * BLOCK_COLUMNS // sets.shape[1])
        forms = np.hstack(self._runner.map(work, tasks, SECONDS * sets.size * gram.size / 2))
        return (forms + forms.swapaxes(2, 3)) / 2

    def read(self, vectors: np.ndarray, dtype: type = float) -> np.ndarray:
        # Fresh memory takes as long to get as to fill, so the last round's is used again.
        if len(vectors) > len(self._effects) or self._effects.dtype != dtype:
            self.release()
            self._effects = rooms.empty((len(vectors), len(self._left)), dtype)
        return self._left.scores.products(vectors, self._runner, self._effects[: len(vectors)])

    def take(self, j: int, vectors: np.ndarray, noise: float) -> None:
        count = len(self._left.directions)
        if count == len(self._directions):
            self._directions = with_more_rows(self._directions, max(self._expected, WIDTH))
        self._directions[count] = vectors[VARIANCE]
        self._left = self._left.with_next(self._directions[: count + 1], noise)

    def rows(self, which: np.ndarray) -> np.ndarray:
        return self._left.rows(which, self._runner)

    def is_stale(self) -> bool:
        return False

    def renewed_norms(self) -> np.ndarray:
        assert self._importance is not None
        self._left = self._left.with_new_gram()
        self._fetch_gram()
        return self._left.norms_of_residuals(self._importance, self._runner)

    def release(self) -> None:
        self._effects = np.empty(0)
