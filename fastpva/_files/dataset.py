"""The result of `read`."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._data.sparse import is_sparse, made_dense
from .._data.table import Table, columns_at
from .._errors import counted, listed
from .._lazy import lazy
from .._optional import require
from .._text import printable
from .codebook import Codebook, Entry
from .patterns import match_columns

if TYPE_CHECKING:
    import pandas

_MOST_NAMES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The columns of a file that can be analysed. It is accepted wherever data are.

    Attributes
    ----------
    path : pathlib.Path
        The file.
    format : str
        What kind of file it is, in words.
    columns : list of str
        Every column of the file.
    left_out : dict
        The reason for each column that is not in use.
    labels : dict
        The variable labels that the file or the codebook declares, by column.
    notes : list of str
        What was skipped or converted, a sentence each.
    weights, counts, groups : numpy.ndarray or None
        One value for each row. Functions that take these arguments use them by default.
    grouped_by : str or None
        The column that the groups come from.
    id_column : str or None
        The column that names the rows.
    ids : numpy.ndarray or None
        Its values.
    occasions : dict
        The values of any further columns that tell one id's rows apart, such as REDCap's event.
    totals : dict
        Each column that is the sum or the mean of others and was kept, with those others.
    stated_ranges : dict
        With a key, the lowest and the highest answer that it or the codebook states for a column.
    """

    path: Path
    format: str
    columns: list[str]
    left_out: dict[str, str]
    notes: list[str]
    _values: Table
    labels: dict[str, str] = field(default_factory=dict)
    weights: np.ndarray | None = None
    counts: np.ndarray | None = None
    groups: np.ndarray | None = None
    grouped_by: str | None = None
    id_column: str | None = None
    ids: np.ndarray | None = None
    occasions: dict[str, np.ndarray] = field(default_factory=dict)
    totals: dict[str, list[str]] = field(default_factory=dict)
    stated_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    # The columns that were left out because the user said so.
    _unwanted: frozenset[str] = frozenset()
    # What the table does not show: the roles of other columns, missing codes, scales.
    _entries: Mapping[str, Entry] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        """The columns in use."""
        return list(map(str, self._values.names))

    @property
    def bundles(self) -> dict[str, list[str]]:
        """The columns in use of each bundle that the codebook declares. `select` uses them."""
        bundles: dict[str, list[str]] = {}
        for name in self.names:
            if name in self._entries and (label := self._entries[name].bundle):
                bundles.setdefault(label, []).append(name)
        return bundles

    @property
    def costs(self) -> dict[str, float]:
        """By column, the cost that the codebook declares for it or for its bundle."""
        entries = self._entries.values()
        of_bundle = {x.bundle: x.cost for x in entries if x.bundle and x.cost is not None}
        stated = {x.column: of_bundle.get(x.bundle) if x.cost is None else x.cost for x in entries}
        return {name: cost for name in self.names if (cost := stated.get(name)) is not None}

    @property
    def table(self) -> Table:
        """Those columns as numbers, in the form that the package works with."""
        by_row = {"weights": self.weights, "counts": self.counts, "groups": self.groups}
        return replace(self._values, labels=self.labels, by_row=by_row)

    def __fastpva_table__(self) -> Table:
        return self.table

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._values.values, dtype, copy=copy)

    def __len__(self) -> int:
        return self._values.values.shape[0]

    @lazy
    def codebook(self) -> Codebook:
        """How each column was read. Pass it to `read` to read another file in the same way."""
        from .customary import labelled_range  # only a reader of files needs it

        table = self._values
        entries = []
        if is_sparse(table.values):  # numbers alone, which need no codebook
            return Codebook((), is_complete=False)
        place = {name: j for j, name in enumerate(table.names)}
        lowest = np.fmin.reduce(table.values)
        highest = np.fmax.reduce(table.values)
        for name in self.columns:
            entry = replace(self._entries.get(name, Entry(name)), label=self.labels.get(name, ""))
            if (j := place.get(name)) is None:
                entry = replace(entry, role=entry.role or "ignore")
            elif j in table.categories:
                levels = tuple(table.categories[j])
                ordered = j not in table.unordered
                entry = replace(entry, role="variable", levels=levels, ordered=ordered)
            elif np.isfinite([lowest[j], highest[j]]).all():
                low, high = labelled_range(entry) or (lowest[j], highest[j])
                low = float(min(low, lowest[j]))
                high = float(max(high, highest[j]))
                entry = replace(entry, role="variable", lowest=low, highest=high)
            else:
                entry = replace(entry, role="variable")
            entries.append(entry)
        return Codebook(tuple(entries))

    def matching(self, patterns: Iterable[str], option: str) -> list[str]:
        """The columns in use that these names, ranges, patterns and bundles' labels stand for.

        An error names the `option` that gave them.
        """
        bundles = self.bundles
        spelled = [name for pattern in patterns for name in bundles.get(pattern, [pattern])]
        return match_columns(spelled, self.names, option, bundles)

    def with_bundles(self, bundles: Mapping[str, Iterable[str]]) -> "Dataset":
        """With these bundles in place of the codebook's."""
        entries = {name: replace(entry, bundle="") for name, entry in self._entries.items()}
        for label, names in bundles.items():
            entries |= {x: replace(entries.get(x, Entry(x)), bundle=label) for x in names}
        return replace(self, _entries=entries)

    def _left_out_notes(self, unless: Container[str] = ()) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            if name not in unless:
                by_reason.setdefault(reason, []).append(name)
        return [f"Left out, {why}: {listed(own, _MOST_NAMES)}." for why, own in by_reason.items()]

    def _surprises(self) -> list[str]:
        return self._left_out_notes(self._unwanted)

    def account(self) -> list[str]:
        """How the file was read, as sentences."""
        return [
            f"Read {self.path.name} as {self.format}: {counted(len(self), 'row')}, "
            f"{counted(len(self.columns), 'column')}.",
            *self.notes,
            f"Using {counted(len(self.names), 'column')}: {listed(self.names, 8)}.",
            *self._left_out_notes(),
        ]

    def to_frame(self) -> "pandas.DataFrame":
        """The columns in use, with text answers as categories and the ids as the index."""
        library = require("pandas", "cli")
        table = self._values
        frame = library.DataFrame(
            made_dense(table.values, "for a data frame"), columns=table.names, copy=True
        )
        for j, levels in table.categories.items():
            codes = np.nan_to_num(table.values[:, j], nan=-1).astype(int)
            is_ordered = j not in table.unordered
            frame[table.names[j]] = library.Categorical.from_codes(codes, levels, is_ordered)
        if self.ids is not None and self.occasions:
            arrays = {str(self.id_column): self.ids, **self.occasions}
            frame.index = library.MultiIndex.from_arrays([*arrays.values()], names=[*arrays])
        elif self.ids is not None:
            frame.index = library.Index(self.ids, name=self.id_column)
        return frame

    def without(self, reasons: Mapping[str, str]) -> "Dataset":
        """With these columns left out, each for its reason."""
        kept = [j for j, name in enumerate(self._values.names) if name not in reasons]
        reasons = {**self.left_out, **reasons}
        in_order = {name: reasons[name] for name in self.columns if name in reasons}
        return replace(
            self, _values=columns_at(self._values, kept, keep_sparse=True), left_out=in_order
        )

    def _without_empty_rows(self) -> "Dataset":
        values = self._values.values
        maybe = np.flatnonzero(np.isnan(values[:, 0]))
        empty = maybe[np.isnan(values[maybe]).all(axis=1)]
        if not empty.size:
            return self

        def rest(by_row: np.ndarray | None) -> np.ndarray | None:
            return None if by_row is None else np.delete(by_row, empty)

        note = f"Left out {counted(empty.size, 'row')} with no value in the columns used."
        return replace(
            self,
            _values=replace(self._values, values=np.delete(values, empty, axis=0)),
            notes=[*self.notes, note],
            weights=rest(self.weights),
            counts=rest(self.counts),
            groups=rest(self.groups),
            ids=rest(self.ids),
            occasions={name: np.delete(own, empty) for name, own in self.occasions.items()},
        )

    def __repr__(self) -> str:
        return "\n".join(map(printable, self.account()))
