"""Turns every chunk of a table into a `Part`, with the same code for the same label."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..._errors import listed
from ..._runtime.parallel import Runner
from ..._runtime.passes import Pass
from ..chunks.base import Chunks
from ..containers import read_table
from ..gap_codes import holds_integers, refuse_gap_codes
from ..narrowing import as_bytes
from ..parts import Part
from ..roles import MOST_LEVELS
from ..sparse import is_sparse
from ..table import Table, refuse_infinite

# Each column's labels, and whether they are in order.
Labels = dict[Hashable, tuple[list[Any], bool]]


def _as_table(chunk: Any) -> Table:
    if hasattr(chunk, "to_batches"):
        from ..chunks.arrow import as_numbers

        if (values := as_numbers(chunk)) is not None:
            return Table(values, chunk.schema.names)
    return read_table(chunk, keep_sparse=True)


def _labels_in(part: tuple[Any, int], runner: Runner) -> Labels:
    table = _as_table(part[0])
    found = {table.names[j]: (x, j not in table.unordered) for j, x in table.categories.items()}
    return _joined({}, found)


def _joined(first: Labels, second: Labels) -> Labels:
    """A chunk in which a column is empty may list no labels."""
    joined = dict(first)
    for name, (labels, is_ordered) in second.items():
        known, was_ordered = first.get(name, ([], False))
        if not (known and labels):
            joined[name] = (labels, is_ordered) if labels else (known, was_ordered)
        elif not (is_ordered or was_ordered):
            joined[name] = sorted({*known, *labels}, key=lambda x: (isinstance(x, str), x)), False
        elif (known, was_ordered) != (labels, is_ordered):
            raise ValueError(
                f"the chunks of column {name!r} list different categories ({listed(known)}; "
                f"{listed(labels)}). Give them all the same, or store the answers as numbers"
            )
        if len(joined[name][0]) > MOST_LEVELS:
            raise ValueError(
                f"column {name!r} has over {MOST_LEVELS:,} different labels. Leave it out, as in "
                f"fastpva.scan(data, drop={name!r})"
            )
    return joined


@dataclass(frozen=True)
class PartReader:
    names: list[Hashable]
    categories: dict[int, list[Any]]
    unordered: frozenset[int]

    @classmethod
    def of(cls, chunks: Chunks, runner: Runner) -> "PartReader":
        """It takes a pass over the columns that hold labels, if there are any."""
        found: Labels = {}
        if positions := chunks._with_labels():
            found = chunks._only(positions)._run(Pass("labels", _labels_in, _joined), runner) or {}
        known = {j: found[name] for j in positions if (name := chunks.names[j]) in found}
        unordered = frozenset(j for j, (_, is_ordered) in known.items() if not is_ordered)
        return cls(chunks.names, {j: labels for j, (labels, _) in known.items()}, unordered)

    def codes_of(self, j: int, values: np.ndarray, labels: list[Any]) -> np.ndarray:
        """From the places among a chunk's own labels."""
        place = {label: k for k, label in enumerate(self.categories.get(j, ()))}
        codes = np.array([*(place.get(label, np.nan) for label in labels), np.nan])
        return codes[np.nan_to_num(values, nan=-1).astype(int)]

    def _numbers(self, table: Table) -> Any:
        values = table.values
        if table.categories or table.origins:
            values = np.array(values, float, order="F")
        for j, labels in table.categories.items():
            values[:, j] = self.codes_of(j, values[:, j], labels)
        for j, origin in table.origins.items():
            values[:, j] += origin
        return values

    def __call__(self, chunk: Any, first: int, runner: Runner) -> Part:
        values = self._numbers(_as_table(chunk))
        gap = None
        if not first and holds_integers(values):
            refuse_gap_codes(values, None, self.names, np.ones(len(self.names), bool))
        is_wide = not is_sparse(values) and values.itemsize > 1
        if is_wide and (narrow := as_bytes(values, runner)):
            values, gap = narrow
        elif np.isinf(values.data if is_sparse(values) else values).any():
            refuse_infinite(
                np.isinf(values.toarray() if is_sparse(values) else values).any(axis=0), self.names
            )
        ones = np.ones(values.shape[0])
        return Part(values, gap, ones, ones, first + np.arange(ones.size))


def _summarise(reader: PartReader, wanted: Pass, chunk: tuple[Any, int], runner: Runner) -> Any:
    return wanted.summarise(reader(*chunk, runner), runner)


def run_on_parts(chunks: Chunks, reader: PartReader, wanted: Pass, runner: Runner) -> Any:
    return chunks._run(replace(wanted, summarise=partial(_summarise, reader, wanted)), runner)
