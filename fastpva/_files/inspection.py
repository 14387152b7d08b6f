"""The result of `inspect`."""

from dataclasses import dataclass
from typing import Any

from .._optional import require
from .._tabular import Tabular, View
from .dataset import Dataset
from .doubts import Doubt, Spell, as_arguments, doubts_text, merged

_WIDEST_CELL = 50
_SHOWN = ("role", "type", "values", "gaps", "label", "note")


def _clipped(value: object) -> object:
    is_long = isinstance(value, str) and len(value) > _WIDEST_CELL
    return f"{str(value)[: _WIDEST_CELL - 3]}..." if is_long else value


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Tabular):
    """How a file reads when each doubt gets its likeliest answer, or else its first choice.

    Attributes
    ----------
    data : Dataset
        The file as it then reads.
    rows : list of dict
        The codebook, with a row for each column of the file.
    doubts : list of Doubt
        Every doubt in the file.
    """

    data: Dataset
    rows: list[dict[str, Any]]
    doubts: list[Doubt]

    @property
    def answers(self) -> dict[str, Any]:
        """The likeliest answers to the doubts, as arguments of `read`."""
        return merged(doubt.answer for doubt in self.doubts)

    def listing(self, spell: Spell = as_arguments) -> list[str]:
        """The lines that list the doubts by kind. `spell` writes a choice's arguments as text."""
        return doubts_text(self.doubts, spell)

    def to_frame(self) -> Any:
        """The whole codebook as a pandas DataFrame."""
        return require("pandas", "cli").DataFrame(self.rows)

    def _view(self) -> View:
        rows = [row | {"note": "in doubt" if row["doubts"] else row["note"]} for row in self.rows]
        columns = {"column": [row["column"] for row in rows]}
        columns |= {name: [_clipped(row[name]) for row in rows] for name in _SHOWN}
        filled = {name: cells for name, cells in columns.items() if any(x != "" for x in cells)}
        return View("", filled, {"gaps": ",d"}, most_rows=len(rows))
