"""What a result remembers of the file that it was made from."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.chunks.base import Chunks
from .._data.table import is_rating, rounded_outward
from .._errors import listed
from .._kernels.prediction.crowds import FEWEST_PEOPLE
from .codebook import Codebook, Entry
from .dataset import Dataset


def _without_own_extremes(entry: Entry, column: np.ndarray) -> Entry:
    """A measurement's range is a round one about all but its furthest values."""
    if entry.lowest is None or is_rating(values := np.sort(column[~np.isnan(column)])):
        return entry
    inner = values[FEWEST_PEOPLE - 1 : values.size + 1 - FEWEST_PEOPLE]
    lowest, highest = rounded_outward(inner[0], inner[-1]) if inner.size > 1 else (None, None)
    return replace(entry, lowest=lowest, highest=highest)


@dataclass(frozen=True)
class FileRecord:
    """What a result remembers of the file that it was made from.

    Attributes
    ----------
    codebook : Codebook
        Of the id and the chosen columns alone, so that no other column can stop a later reading.
    labels : dict
        The variable labels, by column.
    name : str
        The file's name. It is not saved, and neither is the account.
    account : tuple of str
        How it was read, a sentence each.
    """

    codebook: Codebook
    labels: Mapping[str, str]
    name: str = ""
    account: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        data: object,
        chosen: Iterable[Hashable],
        ranges: Mapping[Any, tuple[float, float]] | None = None,
    ) -> "FileRecord | None":
        """None unless `data` came from `read`, or from `scan` with codes for gaps.

        `ranges` are those of a form's items.
        """
        if isinstance(data, Chunks) and (codes := data._missing_codes):
            texts = {name: tuple(f"{code:.17g}" for code in own) for name, own in codes.items()}
            names = dict.fromkeys([*chosen, *codes])
            coded = (Entry(str(name), "variable", missing=texts.get(name, ())) for name in names)
            return cls(Codebook(tuple(coded)), {})
        if not isinstance(data, Dataset):
            return None
        wanted = set(chosen)
        used = data.without({name: "" for name in data.names if name not in wanted})
        place = {name: j for j, name in enumerate(used.names)}
        entries = [Entry(data.id_column, "id")] if data.id_column else []
        for entry in used.codebook.entries:
            if entry.column not in wanted:
                continue
            if ranges and not entry.levels:
                lowest, highest = ranges[entry.column]
                entry = replace(entry, lowest=lowest, highest=highest)
            else:
                entry = _without_own_extremes(entry, used.table.values[:, place[entry.column]])
            entries.append(
                replace(entry, label="", scale="", reversed=False, facet="", bundle="", cost=None)
            )
        return cls(Codebook(tuple(entries)), data.labels, data.path.name, tuple(data.account()))

    def aligned(self, data: object) -> Any:
        """A file that was read by itself, with its labelled answers under the earlier codes."""
        if not isinstance(data, Dataset):
            return data
        from .text.batteries import (  # only a reader of files needs them
            left_behind,
            recode_by_label,
        )

        table = data._values
        place = {name: j for j, name in enumerate(data.names)}
        entries = [entry for entry in self.codebook.entries if entry.column in place]
        labels = {name: entry.label_of_code for name, entry in data._entries.items()}
        unmatched = left_behind(entries, labels)
        for entry in entries:
            j = place[entry.column]
            own = labels.get(entry.column)
            if bool(entry.levels) != (j in table.categories) and (own or entry.value_labels):
                unmatched.append(entry.column)
            elif own and entry.value_labels and own != entry.label_of_code:
                if table is data._values:
                    table = replace(table, values=table.values.copy())
                recode_by_label(table.values[:, j], own, entry)
        if unmatched:
            raise ValueError(
                f"{listed(unmatched)} were not recorded as in the first file. Give this result's "
                "codebook to read, which matches the answers"
            )
        return replace(data, _values=table)
