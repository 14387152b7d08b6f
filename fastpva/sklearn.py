"""Principal variables as a scikit-learn feature selector."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Unpack

import narwhals.stable.v2 as nw
import numpy as np

from ._data.containers import read_block, read_table
from ._data.frames import only_columns, whole_arrow
from ._data.labels import index_of
from ._data.names import find_columns
from ._data.table import Column, Table, assemble, coded, columns_at, default_names, labels_of
from ._data.weights import are_counts, read_weights
from ._declared import check_truth, documented, read_options
from ._errors import check_choice, listed
from ._kernels.correlation.boundary import MIN_ROWS
from ._optional import require
from ._options import SelectorOptions
from ._selection.api import select
from ._types import TableLike, Values

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

__all__ = ["PVASelector"]

_NUMBERS: dict[str, Any] = {
    "dtype": [np.float64, np.float32, np.int8, np.uint8, np.bool_],
    "accept_sparse": True,
    "ensure_all_finite": "allow-nan",
}


def _checkable(X: Any) -> Any:
    """scikit-learn's checks would drop a mask, and use the values beneath it."""
    return read_table(X).values if isinstance(X, np.ma.MaskedArray) else whole_arrow(X)


def _has_ordered_categories(X: Any) -> bool:
    frame = nw.from_native(whole_arrow(X), pass_through=True)
    return isinstance(frame, nw.DataFrame) and any(
        nw.is_ordered_categorical(column) for column in frame.iter_columns()
    )


def _as_numbers(table: Table, positions: Collection[int]) -> Table:
    """With those columns of categories as the numbers that their labels are."""
    if not positions:
        return table
    values = np.array(table.values, float)
    for j in positions:
        values[:, j] = np.array(labels_of(values[:, j], table.categories[j]), float)
    categories = {j: labels for j, labels in table.categories.items() if j not in positions}
    return replace(table, values=values, categories=categories, unordered=frozenset())


def _outcomes(y: Any, y_type: str) -> Table:
    table = read_block(y, "y")
    if y_type == "numbers":
        return _as_numbers(table, table.unordered)
    columns = []
    for j, values in enumerate(np.asarray(table.values, float).T):
        seen = values[~np.isnan(values)]
        is_classes = y_type == "classes" or type_of_target(seen) == "multiclass"
        if j in table.categories:
            is_ordered = j not in table.unordered and y_type == "auto"
            columns.append(Column(values, table.categories[j], is_ordered))
        elif not is_classes:
            columns.append(Column(values, origin=table.origins.get(j, 0)))
        elif 2 * (classes := np.unique(seen)).size > max(seen.size, 6):
            raise ValueError(
                f"y has {classes.size:,} classes in {seen.size:,} rows, which is too many. If it "
                "holds amounts, pass y_type='numbers'"
            )
        else:
            columns.append(coded(values.tolist(), labels_of(classes, None).tolist(), False))
    return assemble(columns, table.names, len(table.values))


class PVASelector(SelectorMixin, BaseEstimator):
    """Keep the features that best stand for all of them. It accepts NaN.

    Parameters
    ----------
    q : int, optional
        How many features to keep. With no `q`, `target` or `budget`, half of them are kept.
    use_y : bool, default False
        Whether `y` is an outcome that the kept features must also explain.
    y_type : {'auto', 'classes', 'numbers'}, default 'auto'
        Whether `y` holds unordered classes or numbers. By default it is typed as scikit-learn's
        `type_of_target` types it, which takes whole numbers for classes.
    {options}

    Attributes
    ----------
    selection_ : fastpva.Selection
        It has the order of the picks and the share explained.
    support_ : ndarray of bool
        For each feature, whether it is kept.

    Examples
    --------
    >>> from fastpva.sklearn import PVASelector
    >>> PVASelector(1).fit_transform([[1, 10], [2, 20], [3, 30]]).ravel().tolist()
    [1, 2, 3]
    """

    @documented
    def __init__(
        self,
        q: int | None = None,
        *,
        use_y: bool = False,
        y_type: Literal["auto", "classes", "numbers"] = "auto",
        **options: Unpack[SelectorOptions],
    ) -> None:
        """{options}"""
        # scikit-learn has values stored as they come, and checked only by `fit`.
        defaults = read_options("PVASelector", SelectorOptions, {})
        if unknown := [name for name in options if name not in defaults]:
            raise TypeError(f"PVASelector has no option {listed(unknown)}")
        for name, value in {
            **defaults,
            **options,
            "q": q,
            "use_y": use_y,
            "y_type": y_type,
        }.items():
            setattr(self, name, value)

    __doc__ = inspect.cleandoc(__doc__).replace("{options}", __init__.__doc__ or "")

    def fit(
        self, X: TableLike, y: Values | None = None, sample_weight: Values | None = None
    ) -> "PVASelector":
        """A whole `sample_weight` repeats rows, as in scikit-learn. Other weights are relative."""
        values = validate_data(self, _checkable(X), ensure_min_samples=MIN_ROWS, **_NUMBERS)
        rows, count = values.shape
        names = list(getattr(self, "feature_names_in_", default_names(count)))
        options = {name: value for name, value in self.get_params().items() if value is not None}
        y_type = options.pop("y_type", "auto")
        check_choice("y_type", y_type, ("auto", "classes", "numbers"))
        if check_truth("use_y", options.pop("use_y", False)):
            if y is None or "outcomes" in options:
                raise ValueError("use_y requires y to be passed, and no other outcomes")
            options["outcomes"] = _outcomes(y, y_type)
        if not options.keys() & {"q", "target", "budget"}:
            included, excluded = (
                len(find_columns(options.get(key), names, key)) for key in ("include", "exclude")
            )
            options["q"] = max(min(count // 2, count - excluded), included, 1)
        weights = read_weights(sample_weight, rows, "sample_weight")
        options["counts" if are_counts(weights) else "weights"] = weights
        # scikit-learn's array has an ordered category's label, and not its place in the order.
        table = read_table(X if _has_ordered_categories(X) else values, keep_sparse=True)
        table = replace(_as_numbers(table, table.unordered), names=names, row_labels=index_of(X))
        self.selection_ = select(table, progress=False, **options)
        self.support_ = np.isin(np.arange(count), self.selection_.indices)
        return self

    def transform(self, X: TableLike) -> TableLike:
        """The kept features, in column order."""
        return super().transform(_checkable(X))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def _kept_values(self, X: Any) -> np.ndarray:
        """The kept features, from a table of them or of all features."""
        X = _checkable(X)
        names = self.get_feature_names_out().tolist()
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            present = set(nw.from_native(X).columns)
            if absent := [name for name in names if name not in present]:
                raise ValueError(f"X lacks the kept features {listed(absent)}")
            table = read_table(only_columns(X, set(names)))
            table = columns_at(table, [*map(table.names.index, names)])
            X = _as_numbers(table, table.categories).values
        table = read_table(check_array(X, **_NUMBERS), keep_sparse=True)
        values = table.values
        if values.shape[1] == self.n_features_in_:
            return columns_at(table, np.flatnonzero(self.support_).tolist()).values
        if values.shape[1] != len(names):
            raise ValueError(
                f"X has {values.shape[1]} features, but needs the {len(names)} that are kept or "
                f"all {self.n_features_in_}"
            )
        return read_table(table).values

    def _predict(self, kept: np.ndarray) -> np.ndarray:
        places = np.argsort(np.argsort(self.selection_.indices))
        return self.selection_.predict(Table(kept[:, places], self.selection_.names))

    def predict_dropped(self, X: TableLike) -> np.ndarray:
        """The dropped features, in column order and on their own scales, from the kept ones.

        `X` holds the kept features, as `transform` returns them, or all features.
        """
        return self._predict(self._kept_values(X))[:, ~self.support_]

    def inverse_transform(self, X: TableLike) -> np.ndarray:
        """All features: the kept ones as given, and predictions where other selectors put zeros."""
        kept = self._kept_values(X)
        out = self._predict(kept)
        out[:, self.support_] = kept
        return out

    def __getstate__(self) -> dict[str, Any]:
        """Once fitted, it has no more need of outcomes or covariates that came as values by row."""
        state = dict(super().__getstate__())
        for role in ("outcomes", "covariates") if "selection_" in state else ():
            given = state[role]
            rows = self.selection_.n_rows or 0
            is_table = isinstance(given, Mapping) or np.ndim(given) > 1
            if is_table or (np.ndim(given) == 1 and len(given) >= rows):
                state[role] = "values by row, which a pickle does not keep"
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = self.get_params()["use_y"]
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
