"""The result of `short_form`."""

import os
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .._errors import counted, warn_once
from .._files.codebook import Codebook
from .._runtime.files import as_path
from .._saved.document import write_document
from .._tabular import Tabular, View
from .._text import printable
from .._types import TableLike
from .fields import FormFields
from .saved import form_as_json
from .tables import figures_view


@dataclass(frozen=True, eq=False, repr=False)
class ShortForm(FormFields, Tabular):
    """A short form, with its figures beside the full form's. It holds no rows of the data.

    Attributes
    ----------
    held_out : Figures
        Each row is scored with the items that were picked without it. These are the ones to report.
        Without `min_alpha`, alpha and omega are the chosen items' own, which are nearer the truth.
    in_sample : Figures
        The chosen items on the rows that chose them, where `min_alpha` holds.
    full : Figures
        The full form. Nothing was picked for it, so every row is new to it.
    item_total : Figures
        As `held_out`, for the usual rule: keep the items most correlated with their scale's total.
    item_total_items : dict
        Each scale's items under that rule.
    lengths, item_total_lengths : Lengths
        The held-out figures of other lengths, for this method and for the usual rule.
    against_key : dict
        Each scale that has items which run against it as they are keyed, with those items.
    left_out : list
        Constant or empty items, which cannot be picked.
    min_alpha : float or None
        The alpha that was required.
    n_rows : int
        The number of rows used.
    folds : int
        How many parts they were divided into, to be held out in turn.
    notes : tuple of str
        Everything that was changed, left out or doubted, a sentence each.
    scoring : Scoring
        All that `score` needs.
    design : FormDesign or None
        What was asked of the form. One that was loaded from a file has none.
    file : FileRecord or None
        How the data's file was read, if they came from `read`.
    """

    @property
    def codebook(self) -> Codebook | None:
        """How the id and the chosen columns were read, for `read`. None unless it read the data."""
        return self.file.codebook if self.file else None

    @property
    def columns(self) -> list[Hashable]:
        """The columns that `score` reads, each once."""
        return list(self.scoring.schema.names)

    @property
    def items(self) -> dict[Hashable, list[Hashable]]:
        """Each scale's chosen items, as column names in the key's order."""
        names = self.columns
        scales = zip(self.scoring.scales, self.scoring.members, strict=True)
        return {scale: [names[j] for j in members] for scale, members in scales}

    @property
    def key(self) -> dict[Hashable, list[str]]:
        """The short form's key: `items`, with a minus before each reversed one."""
        return {
            scale: [f"{'-' if sign else ''}{item}" for item, sign in zip(items, signs, strict=True)]
            for (scale, items), signs in zip(self.items.items(), self.scoring.reversed, strict=True)
        }

    @property
    def answer_range(self) -> dict[Hashable, tuple[float, float]]:
        """For each chosen item, the lowest and the highest answer."""
        return self.scoring.range_of_item

    def score(self, data: TableLike) -> TableLike:
        """Each scale's keyed sum, for new rows.

        A reversed answer x counts as lowest + highest - x. A gap counts as lying as far along its
        item's range as the row's answers do along theirs. A row that answers less than
        `min_answered` of a scale's items, half by default, gets NaN. An answer outside its range
        raises `ValueError`.

        Parameters
        ----------
        data : table
            New rows. A table with names needs only the chosen items, in any order. An array holds
            either all the original columns, or the chosen items in the order of `columns`.

        Returns
        -------
        table
            Of the same kind as `data`: rows by scales, in the key's order. The result of `read`
            gives a pandas DataFrame, with the file's ids as its index.

        Examples
        --------
        >>> import fastpva
        >>> data = {"calm": [1, 2, 3, 4, 5] * 5, "tense": [5, 4, 2, 3, 1] * 5}
        >>> form = fastpva.short_form(data, {"Calm": ["calm", "-tense"]}, 2)
        >>> form.score({"calm": [4, 4], "tense": [1, None]})
        {'Calm': array([9., 8.])}
        """
        notes: list[str] = []
        scores = self.scoring.score(self.file.aligned(data) if self.file else data, notes)
        warn_once(notes)
        return scores

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a JSON file from which `fastpva.load` can score. It holds no rows of the data.

        Parameters
        ----------
        path : str or path
            The file, which is written whole or not at all.
        """
        write_document(as_path(path), "short_form", form_as_json(self), self.file)

    def _described(self, scale: int) -> str:
        scoring = self.scoring
        name = scoring.scales[scale]
        members = scoring.members[scale]
        ranges = dict.fromkeys(f"{scoring.lowest[j]:g} to {scoring.highest[j]:g}" for j in members)
        labels = self.file.labels if self.file else {}
        about = "".join(f"; {x}: {labels[str(x)]}" for x in self.items[name] if str(x) in labels)
        return f"{name}: {', '.join(self.key[name])} (answers {' or '.join(ranges)}){about}"

    def _view(self) -> View:
        forms = {"full": self.full, "short": self.held_out, "item-total": self.item_total}
        scales = self.scoring.scales
        tables = [each._view().columns for each in forms.values()]
        hidden = {"scale", "with_dropped", "with_dropped_margin"}
        if len(scales) == 1:
            hidden.add("between_error")
        shown = [
            name for name in tables[0] if name not in hidden and all(name in t for t in tables)
        ]
        columns = {
            "scale": [scale for scale in scales for _ in forms],
            "form": list(forms) * len(scales),
            **{name: np.column_stack([t[name] for t in tables]).ravel() for name in shown},
        }
        title = (
            f"Short form of {counted(len(self.columns), 'item')} in "
            f"{counted(len(scales), 'scale')}, from {counted(self.n_rows, 'row')}; held out in "
            f"{self.folds} folds"
        )
        legend = [
            "Item-total is the usual rule: keep the items most correlated with their total.",
            "Correlation is with the full scale; corrected is without the error of shared items.",
        ]
        if "rows" in shown:
            legend.append(
                "The figures are for people who answer every item, with their 95% margins. Rows "
                "are those that a pair of items shares."
            )
        if len(scales) > 1:
            legend.append("Between error is the mean change in the correlations with other scales.")
        chosen = [printable(self._described(scale)) for scale in range(len(scales))]
        return figures_view(title, columns, [*chosen, *legend, *self.notes])
