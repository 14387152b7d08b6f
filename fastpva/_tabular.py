"""What all results share: printing, display in a notebook, and conversion to a data frame."""

import html
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ._optional import require
from ._text import printable, text_table


def _cell(value: Any, form: str | None) -> str:
    if form is None:
        return str(value)
    return "-" if value != value else format(value, form)


@dataclass(frozen=True)
class View:
    """A result as it is shown.

    Attributes
    ----------
    title : str
        The line above the table.
    columns : dict
        The values of each column.
    formats : dict
        The format of each column that holds numbers. The others hold text.
    notes : sequence of str
        The lines below the table.
    most_rows : int
        How many rows are shown.
    header : list of str or None
        By default, the keys of `columns` with spaces for underscores.
    """

    title: str
    columns: dict[Any, Any]
    formats: dict[Any, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    most_rows: int = 200
    header: list[str] | None = None

    def cells(self) -> tuple[list[str], list[list[str]], list[str]]:
        """The header, the rows that are shown, and the lines that follow them."""
        count = len(next(iter(self.columns.values())))
        rows = [
            [_cell(values[k], self.formats.get(name)) for name, values in self.columns.items()]
            for k in range(min(count, self.most_rows))
        ]
        more = [f"... and {count - len(rows):,} more rows"] if count > len(rows) else []
        header = self.header or [str(name).replace("_", " ") for name in self.columns]
        return header, rows, [*more, *self.notes]

    def text(self) -> str:
        """As it is printed."""
        header, rows, notes = self.cells()
        align = "".join(">" if name in self.formats else "<" for name in self.columns)
        return "\n".join([self.title, text_table(header, rows, align), *notes])

    def html(self) -> str:
        """As a notebook shows it."""

        def tagged(tag: str, text: str) -> str:
            # Notebooks would typeset the text between two dollar signs, but not across tags.
            safe = html.escape(printable(text)).replace("$", "<span>$</span>")
            return f"<{tag}>{safe}</{tag}>"

        header, rows, notes = self.cells()
        head = "".join(tagged("th", cell) for cell in header)
        body = "".join(f"<tr>{''.join(tagged('td', cell) for cell in row)}</tr>" for row in rows)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        lines = "".join(tagged("p", note) for note in notes)
        return f'<div class="tex2jax_ignore">{tagged("p", self.title)}{table}{lines}</div>'

    def with_labels(self, named_in: str, labels: Mapping[Hashable, str]) -> "View":
        """With a last column for the labels of the names in another, if there are labels."""
        if not labels:
            return self
        columns = {key: values for key, values in self.columns.items() if key != "label"}
        header = self.header and [*self.header[: len(columns)], "label"]

        def label_of(name: Any) -> str:
            label = labels.get(name) or ""
            # Beside a substitute stands the pick that it replaces, so the label says whose it is.
            return f"{name}: {label}" if label and named_in == "substitute" else label

        columns["label"] = [label_of(name) for name in columns[named_in]]
        return replace(self, columns=columns, header=header)


class Tabular(ABC):
    @abstractmethod
    def _view(self) -> View: ...

    def to_frame(self) -> Any:
        """The result's table as a pandas DataFrame, unrounded and whole."""
        return require("pandas", "all").DataFrame(self._view().columns)

    def __repr__(self) -> str:
        return self._view().text()

    def _repr_html_(self) -> str:
        return self._view().html()


def view_of(result: Tabular) -> View:
    """The table and the notes that a result prints.

    Parameters
    ----------
    result : a result
        Such as a `Selection` or a `CrossValidation`.

    Returns
    -------
    View
        Its wording and its columns can change in any release.

    Examples
    --------
    >>> from fastpva import select_matrix, toolkit
    >>> toolkit.view_of(select_matrix([[1, 0], [0, 2]], 1)).columns["variable"]
    ['x1']
    """
    return result._view()
