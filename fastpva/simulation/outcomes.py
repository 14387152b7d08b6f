"""What a study found: each replicate's results, their means, and paired differences."""

import csv
import dataclasses
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import check_choice
from .._optional import require
from .._tabular import Tabular, View
from .._text import spreadsheet_text

if TYPE_CHECKING:
    import pandas

MEASURES = ("proportion", "ree", "predicted")
_SETTING = ("study", "family", "transformation", "n", "q")


@dataclass(frozen=True)
class Outcome:
    """One method in one setting of a study, averaged over the replicates.

    The ideal variables are those that greedy search picks from the true correlation matrix.

    Attributes
    ----------
    study : str
        "sample_size" or "subset_size".
    family : str
        The distribution of the rows before they were transformed.
    transformation : str
        "none", "continuous" or "ordinal".
    n : int
        The number of rows.
    q : int
        The number of picks.
    method : str
        The method's name or label.
    replicates : int
        The number of simulated tables.
    proportion : float
        The share of the ideal variables that the method found.
    proportion_se : float
        Its standard error.
    ree : float
        The relative efficiency: on the true matrix, the variance that the ideal variables leave
        unexplained, over that which the method's picks leave.
    ree_se : float
        Its standard error.
    predicted : float
        The share that the picks predict in new rows, on the default method's scale.
    predicted_se : float
        Its standard error.
    by_replicate : dict
        An array for each of "proportion", "ree" and "predicted". In one setting, a replicate is
        the same table for every method.
    """

    study: str
    family: str
    transformation: str
    n: int
    q: int
    method: str
    replicates: int
    proportion: float
    proportion_se: float
    ree: float
    ree_se: float
    predicted: float
    predicted_se: float
    by_replicate: Mapping[str, np.ndarray] = field(default_factory=dict, compare=False, repr=False)


def outcome_of(setting: tuple[Any, ...], method: str, scores: np.ndarray) -> Outcome:
    """`scores` are [replicate, measure]."""
    errors = scores.std(axis=0, ddof=1) / np.sqrt(len(scores))
    figures = np.column_stack([scores.mean(axis=0), errors]).ravel().tolist()
    by_replicate = dict(zip(MEASURES, scores.T.copy(), strict=True))
    values: list[Any] = [*setting, method, len(scores), *figures, by_replicate]
    return Outcome(*values)


def _setting(outcome: Outcome) -> tuple[Any, ...]:
    return tuple(getattr(outcome, name) for name in _SETTING)


@dataclass(frozen=True, repr=False)
class Study(Tabular):
    """The result of `sample_size_study` and `subset_size_study`.

    Attributes
    ----------
    outcomes : tuple of Outcome
        One for each method in each setting.
    """

    outcomes: tuple[Outcome, ...]

    def where(self, **values: str | float) -> list[Outcome]:
        """The outcomes whose fields have these values, as in ``where(method="pearson", n=50)``."""
        return [o for o in self.outcomes if all(getattr(o, k) == v for k, v in values.items())]

    def difference(self, method: str, other: str) -> "Study":
        """Compare two methods in pairs, on the tables that both were given.

        Parameters
        ----------
        method, other : str
            Their names or labels.

        Returns
        -------
        Study
            In each setting, the first method's figures less the other's, with the standard errors
            of those differences.

        Examples
        --------
        >>> from fastpva import simulation
        >>> study = simulation.sample_size_study(["copula", "pearson"], n=50, replicates=2)
        >>> study.difference("copula", "pearson").outcomes[0].method
        'copula less pearson'
        """
        methods = list(dict.fromkeys(outcome.method for outcome in self.outcomes))
        check_choice("method", method, methods)
        check_choice("other", other, methods)
        others = {_setting(outcome): outcome for outcome in self.where(method=other)}
        found = []
        for own in self.where(method=method):
            if rival := others.get(_setting(own)):
                gaps = [own.by_replicate[each] - rival.by_replicate[each] for each in MEASURES]
                found.append(
                    outcome_of(_setting(own), f"{method} less {other}", np.transpose(gaps))
                )
        return Study(tuple(found))

    def replicate_frame(self) -> "pandas.DataFrame":
        """A pandas DataFrame with a row for each replicate of each outcome."""
        library = require("pandas", "all")
        frames = []
        for outcome in self.outcomes:
            labels = {name: getattr(outcome, name) for name in (*_SETTING, "method")}
            numbers = {"replicate": range(outcome.replicates), **outcome.by_replicate}
            frames.append(library.DataFrame(labels | numbers))
        return library.concat(frames, ignore_index=True)

    def _view(self) -> View:
        fields = [each for each in dataclasses.fields(Outcome) if each.repr]
        columns = {f.name: [getattr(o, f.name) for o in self.outcomes] for f in fields}
        formats = {f.name: ".5f" if f.type is float else "d" for f in fields if f.type is not str}
        return View(
            "Ideal variables found, relative efficiency, and share predicted", columns, formats
        )

    def to_csv(self) -> str:
        """The outcomes as the text of a CSV file, with a header."""
        view = dataclasses.replace(self._view(), most_rows=len(self.outcomes))
        text = io.StringIO()
        rows = [[spreadsheet_text(cell) for cell in row] for row in view.cells()[1]]
        csv.writer(text, lineterminator="\n").writerows([list(view.columns), *rows])
        return text.getvalue()
