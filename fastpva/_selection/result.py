"""The result of `select` and `select_matrix`."""

import copy
import os
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._data.chunks.base import Chunks
from .._declared import check_truth
from .._errors import check_count, warn_once
from .._files.codebook import Codebook
from .._lazy import lazy
from .._prediction.new_rows import Predict, by_chunk, new_chunks, one_end, with_warning
from .._prediction.predictor import Predictor
from .._runtime.files import as_path
from .._tabular import Tabular, View
from .._types import Rows, TableLike
from .details import Coverage, Substitutes
from .fields import SelectionFields
from .methods import SELECTION_METHODS
from .methods.base import after_covariates
from .purchases import labels_by_column
from .subset import Answered, Subset
from .training import FitWithoutRows, FitWithRows
from .view import selection_view

# A pick is among a variable's main ones if it contributes this share of what the first does.
_MAIN_SHARE = 0.1
_GAPS_AS = {
    None: "",
    "mean": ", with each gap counted as its column's mean",
    "drawn": ", with each gap drawn from the model for gaps",
}


@dataclass(frozen=True, eq=False, repr=False)
class Selection(SelectionFields, Tabular):
    """The chosen variables.

    Attributes
    ----------
    indices : ndarray
        Their positions among the caller's columns, in pick order.
    names : list
        Their names. A bundle's columns follow each other, and `purchases` has its label.
    explained : ndarray
        The share of the total variance explained after each of those columns, in sample.
    residual_variance : ndarray
        What is left of each column's variance; 0 for one that was left out.
    columns : list
        The names of all columns.
    stopped : str
        Why there are no more picks: "q", "target", "floor", "all" (no candidate is left),
        "constraints" (none is allowed), or "rank" (the picks determine all that are).
    route : str
        "matrix", or "wide" if the picks came from scores without a p by p matrix.
    search : str
        The search that was run.
    criterion : str
        What it minimised. `explained` is the share of the trace whatever this is.
    proved_optimal : bool
        Whether an exact search ran to its end.
    left_out : list
        Constant or empty columns, which count neither as candidates nor in the total.
    repair : Repair or None
        How an indefinite matrix was changed, or None.
    method : str or None
        The method used, or None for a matrix. So too for the next three.
    n_rows : int or None
        The number of rows used.
    kinds : list or None
        For each column "ordinal", "continuous", "nominal" or "constant".
    flagged : FlaggedPairs or None
        The pairs that were undefined (and counted as 0) or on the boundary. It is None on the wide
        route, which does not visit them.
    outcomes, covariates : list
        The names of any that were given.
    outcome_explained : ndarray or None
        The share of the outcomes' variance that is explained after each pick, in sample.
    dropped_explained : float or None
        The share of the dropped columns alone that is explained, in sample. It is None if no
        column is dropped.
    notes : tuple of str
        Everything that was changed or left out, a sentence each.
    gaps_as : str or None
        What stood in each gap during the search: "mean", "drawn" from the model, or None.
    design : SelectionDesign or None
        What was asked of the search. A selection that was loaded from a file has none.
    file : FileRecord or None
        How the data's file was read, if they came from `read`.
    bundles : dict
        The columns of each bundle that was declared, whether or not it was picked.
    cost : float or None
        What the picks cost together, if there are costs.
    expected : ndarray or None
        With a floor, the share of each column that the picks are expected to predict in new rows.
    below_floor : list
        The columns that could not be brought to their floor.
    """

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the answers to a selection's questions, and no rows."""
        if (training := self._training) is None:
            return vars(self)
        shared = training.shared
        subset = self._subset
        withheld = np.ones(subset.variances.size, bool)  # the last are the outcomes
        withheld[: len(self.columns)] = shared.is_withheld
        answered = subset.withholding(np.isin(self.indices, shared.unused_picks), withheld)
        return vars(replace(self._without_rows(), _kept=answered))

    def __copy__(self) -> "Selection":
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Selection":
        """A copy stays in this process, so it shares the rows, which nothing changes."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return replace(self, **copy.deepcopy(public, memo))

    def _without_rows(self, with_others: bool = False) -> "Selection":
        if self._training is None:
            return self
        return replace(
            self,
            notes=(*self.notes, *self._training.withheld_notes()),
            _kept=None,
            _training=None,
            _restored=self._training.restored(with_others),
        )

    @lazy
    def _subset(self) -> Subset | Answered:
        if self._kept:
            return self._kept
        if self._training is None:
            raise ValueError(
                "this selection was loaded from a file, which holds no rows. Substitutes, "
                "coverage, coefficients and the PCA bound need them: ask the original selection"
            )
        return self._training.subset()

    @property
    def _fit(self) -> FitWithRows | FitWithoutRows | None:
        return self._training or self._restored

    @property
    def codebook(self) -> Codebook | None:
        """How the id and the chosen columns were read, for `read`. None unless it read the data."""
        return self.file.codebook if self.file else None

    @lazy
    def _bundle_of(self) -> dict[Hashable, Hashable]:
        return labels_by_column(self.bundles)

    def _purchase_of(self, name: Hashable) -> Hashable:
        return self._bundle_of.get(name, name)

    @property
    def purchases(self) -> list[Hashable]:
        """What counts toward q, in order: each bundle's label, and each other column's name."""
        return list(dict.fromkeys(map(self._purchase_of, self.names)))

    @property
    def purchase_ends(self) -> np.ndarray:
        """For each purchase, the place of its last column in `names` and in `explained`."""
        ends = {self._purchase_of(name): k for k, name in enumerate(self.names)}
        return np.array(list(ends.values()))

    @property
    def share_of(self) -> str:
        """What `explained` is a share of."""
        if self.method is None:
            return "the matrix's total variance"
        gaps = _GAPS_AS[self.gaps_as]
        return SELECTION_METHODS[self.method].share_of + after_covariates(self.covariates) + gaps

    @property
    def labels(self) -> dict[Hashable, str]:
        """The variable labels by name, if the data came from a file that has them."""
        known: Mapping[Any, str] = self.file.labels if self.file else {}
        known = self._training.job.columns.labels if self._training else known
        return {name: known[name] for name in self.columns if name in known}

    @property
    def is_latent(self) -> bool:
        """Whether `explained` is of latent variables, which recorded answers cannot reach."""
        return self.method is not None and SELECTION_METHODS[self.method].is_latent

    @property
    def has_rows(self) -> bool:
        """Whether it holds its data. One from a matrix, a pickle or a saved file does not."""
        return self._training is not None

    @property
    def fingerprint(self) -> str | None:
        """A code that other results of the same data and candidates share, if it is known."""
        return self._fit.fingerprint if self._fit else None

    @property
    def noise_share(self) -> float | None:
        """What as many picks explain once each column is shuffled, or None without rows.

        The same call is run on the shuffled columns, from its `seed`, when this is first read.
        Groups of rows, or blocks of neighbouring rows that are alike, are shuffled whole.
        Any bundles that were picked are kept.
        From then on it is printed and saved with the selection.
        """
        return self._fit.noise_share if self._fit else None

    def predict(self, data: Rows, *, others: bool = False) -> Any:
        """Every column in its recorded units, from the picked ones.

        Parameters
        ----------
        data : table
            New rows. A table with names needs only the picks, in any order. An array holds either
            all the columns, or the picks in the order of `names`. A row may lack some picks.
        others : bool, default False
            Whether to use whatever else the rows have too. Those values come back as they are.

        Returns
        -------
        table
            Of the same kind as `data`, with all the original columns. Dask data give a lazy
            result, and Parquet or a pyarrow dataset a ``pyarrow.RecordBatchReader``.

        Examples
        --------
        >>> import fastpva
        >>> data = {"a": [1, 2, 3, 4], "b": [10, 20, 30, 40]}
        >>> selection = fastpva.select(data, 1, method="pearson")
        >>> selection.predict({"a": [2.5]})["b"]
        array([25.])
        """
        predictor = self._using(self._predictor, others)
        return self._predicted(predictor, predictor.predict, data, len(self.columns))

    def predict_outcomes(self, data: Rows, *, others: bool = False) -> Any:
        """The outcomes, from the picked columns.

        Parameters
        ----------
        data : table
            New rows, as for `predict`.
        others : bool, default False
            As for `predict`.

        Returns
        -------
        table
            Of the same kind as `data`, with the columns that `outcome_columns` names. A nominal
            outcome has one for each class, which holds that class's chance.

        Examples
        --------
        >>> import fastpva
        >>> data = {"a": [1, 2, 3, 4], "total": [10, 20, 30, 40]}
        >>> selection = fastpva.select(data, 1, outcomes="total", method="pearson")
        >>> selection.predict_outcomes({"a": [2.5]})["total"].round(1)
        array([25.])
        """
        predictor = self._using(self._outcome_predictor, others)
        width = len(predictor.outcome_names)
        return self._predicted(predictor, predictor.predict_outcomes, data, width)

    def predict_interval(
        self, data: Rows, level: float = 0.9, *, outcomes: bool = False, others: bool = False
    ) -> tuple[Any, Any]:
        """The range in which each recorded value is expected to lie.

        Parameters
        ----------
        data : table
            New rows, as for `predict`.
        level : float, default 0.9
            The share of new values that should lie within their interval.
        outcomes : bool, default False
            Whether the intervals are for the result of `predict_outcomes`, not that of `predict`.
        others : bool, default False
            As for `predict`. The intervals are then narrower.

        Returns
        -------
        lower, upper : table
            Each is shaped like the predictions. A column of unordered classes is left empty.

        Examples
        --------
        >>> import fastpva, numpy as np
        >>> rng = np.random.default_rng(0)
        >>> data = rng.normal(size=(2000, 1)) + 0.3 * rng.normal(size=(2000, 2))
        >>> lower, upper = fastpva.select(data, 1, include=0).predict_interval([[0.0]])
        >>> print(lower[0].round(1), upper[0].round(1))
        [ 0.  -0.7] [0.  0.7]
        """
        if not isinstance(level, float | np.floating) or not 0 < level < 1:
            raise ValueError(f"level must be a number between 0 and 1, such as 0.9, not {level!r}")
        if check_truth("outcomes", outcomes):
            predictor = self._using(self._outcome_predictor, others)
            both = partial(predictor.predict_outcome_interval, level)
            width = len(predictor.outcome_names)
        else:
            predictor = self._using(self._predictor, others)
            both = partial(predictor.predict_interval, level)
            width = len(self.columns)
        if (chunks := self._chunks(data, predictor)) is None:
            return with_warning(both, 1, self._aligned(data))
        lower = by_chunk(partial(one_end, both, 0), chunks, width)
        return lower, by_chunk(partial(one_end, both, 1), chunks, width)

    def _chunks(self, data: Any, predictor: Predictor) -> Chunks | None:
        return new_chunks(data, predictor, self.file.codebook.numeric_codes() if self.file else {})

    def _predicted(self, predictor: Predictor, predict: Predict, data: Any, width: int) -> Any:
        """`width` is that of the result."""
        if (chunks := self._chunks(data, predictor)) is not None:
            return by_chunk(predict, chunks, width)
        return with_warning(predict, 2, self._aligned(data))

    def out_of_range(self, data: TableLike) -> str | None:
        """In words, if the picks of new rows seem to be in other units or codes. Else None.

        `predict` gives the same words as a warning.
        """
        return self._predictor.out_of_range(self._aligned(data))

    @property
    def outcome_columns(self) -> list[Hashable]:
        """The columns of `predict_outcomes`: an outcome's name, or "name=class" for each class."""
        return self._outcome_predictor.outcome_names if self.outcomes else []

    def _using(self, predictor: Predictor, others: bool) -> Predictor:
        if check_truth("others", others) and self._fit:
            return replace(predictor, others=self._fit.others)
        return predictor

    def _aligned(self, data: Any) -> Any:
        return self.file.aligned(data) if self.file else data

    @property
    def _predictor(self) -> Predictor:
        if self._fit is None:
            raise ValueError(
                "this selection was made from a matrix, and predict needs rows: give the data "
                "themselves to select"
            )
        return self._fit.predictor

    @property
    def _outcome_predictor(self) -> Predictor:
        if not self.outcomes:
            raise ValueError("this selection has no outcomes: name them with outcomes= in select")
        return self._predictor

    def save(self, path: str | os.PathLike[str], *, others: bool = False) -> None:
        """Write a JSON file from which `fastpva.load` can predict. It holds no rows of the data.

        A column that fewer than five people set apart is saved as its mean, with a warning.

        Parameters
        ----------
        path : str or path
            The file, which is written whole or not at all.
        others : bool, default False
            Whether to keep what ``predict(data, others=True)`` needs too.
        """
        # The format's code is loaded only by those who save.
        from .._saved.document import write_document
        from .saved import selection_as_json

        shared = self._without_rows(check_truth("others", others))
        write_document(as_path(path), "selection", selection_as_json(shared), self.file)
        warn_once(shared.notes[len(self.notes) :])

    def pca_bound(self) -> np.ndarray:
        """For each size, the share of as many principal components, which no subset can exceed.

        Returns
        -------
        ndarray
            One share for each pick, in sample.

        Examples
        --------
        >>> import fastpva
        >>> matrix = [[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]]
        >>> fastpva.select_matrix(matrix, 1).pca_bound().round(2)
        array([0.63])
        """
        return self._subset.principal_shares()

    def coefficients(self) -> np.ndarray:
        """Each column's regression on the picks, on the scale that they were picked on.

        Returns
        -------
        ndarray
            Picks by columns.

        Examples
        --------
        >>> import fastpva
        >>> matrix = [[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]]
        >>> fastpva.select_matrix(matrix, 1).coefficients()
        array([[0.8, 1. , 0.3]])
        """
        return self._subset.coefficients()[:, : len(self.columns)]

    def substitutes(self, count: int = 3) -> Substitutes:
        """For each pick, the `count` best variables that the constraints allow in its place.

        Parameters
        ----------
        count : int, default 3
            How many to list for each pick.

        Returns
        -------
        Substitutes
            With the share that each would lose.

        Examples
        --------
        >>> import fastpva
        >>> matrix = [[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]]
        >>> fastpva.select_matrix(matrix, 1).substitutes(1).names
        ['x0']
        """
        losses = self._subset.exchange_losses()
        best = np.argsort(losses, axis=1, kind="stable")[:, : check_count("count", count)]
        pick, place = np.nonzero(np.isfinite(np.take_along_axis(losses, best, axis=1)))
        indices = best[pick, place]
        names = [self._purchase_of(self.columns[j]) for j in indices]
        picks = [self._purchase_of(self.names[k]) for k in pick]
        replaceable = set(picks)
        return Substitutes(
            picks,
            names,
            indices,
            losses[pick, indices],
            self.share_of,
            self.labels,
            self.expected is not None,
            [each for each in self.purchases if each not in replaceable],
        )

    def coverage(self) -> Coverage:
        """How well each dropped variable is explained, and by which picks.

        Returns
        -------
        Coverage
            One entry for each dropped variable.

        Examples
        --------
        >>> import fastpva
        >>> matrix = [[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]]
        >>> fastpva.select_matrix(matrix, 1).coverage().explained.round(2)
        array([0.64, 0.09])
        """
        variances = self._subset.variances[: len(self.columns)]
        dropped = np.setdiff1d(np.flatnonzero(variances), self.indices)
        contribution = self._subset.contributions()[:, dropped] / variances[dropped]
        leading = np.argsort(-contribution, axis=0, kind="stable")[:3].T
        return Coverage(
            names=[self.columns[j] for j in dropped],
            indices=dropped,
            explained=1 - self.residual_variance[dropped] / variances[dropped],
            picks=self.names,
            contribution=contribution,
            _labels=self.labels,
            share_of=self.share_of,
            mainly_by=[
                [self.names[k] for k in order if parts[k] > _MAIN_SHARE * parts[order[0]]]
                for order, parts in zip(leading, contribution.T, strict=True)
            ],
        )

    def _view(self) -> View:
        return selection_view(self)
