"""The picks of several methods, side by side."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._correlation.estimate import METHODS
from .._errors import warn_once
from .._parallel import Runner
from .._progress import Progress
from .._selection.job import plan
from .._selection.result import Selection
from .._text import text_table


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Selections from the same data.

    Attributes:
        selections: The `Selection` of each method, by name.
        overlap: The number of picks that each two methods share, in the order of `methods`.
        common: The variables that every method picks.
    """

    selections: dict[str, Selection]
    overlap: np.ndarray
    common: list[Hashable]

    @property
    def methods(self) -> list[str]:
        return list(self.selections)

    def __repr__(self) -> str:
        selections, count = self.selections.values(), len(self.selections)
        names = itertools.zip_longest(*(each.names for each in selections), fillvalue="")
        rows: list[list[Any]] = [[pick, *row] for pick, row in enumerate(names, 1)]
        rows.append(["in sample", *(f"{each.explained[-1]:.1%}" for each in selections)])
        shared = [[method, *row] for method, row in zip(self.methods, self.overlap, strict=True)]
        return "\n\n".join(
            [
                text_table(["pick", *self.methods], rows, ">" + "<" * count),
                text_table(["shared picks", *self.methods], shared, "<" + ">" * count),
            ]
        )


def compare_methods(
    data: Any,
    q: int,
    *,
    methods: Sequence[str] = METHODS,
    threads: int | None = None,
    progress: Progress = None,
    **options: Any,
) -> Comparison:
    """Select with each of `methods`. `options` are those of `select`.

    With missing="impute", all methods see the same imputation. Each share is on its own method's
    scale, so a larger one does not mean better picks.
    """
    if "method" in options:
        raise TypeError("compare_methods takes a list of methods, as methods=")
    if isinstance(methods, str) or not len(methods):
        raise ValueError(f"methods must be a list of one or more names, not {methods!r}")
    runner = Runner.from_arguments(threads, progress)
    job = plan(data, q, **options)
    chosen = {name: replace(job.method, name=name) for name in methods}
    job = replace(job, columns=job.method.fill_gaps(job.columns, runner))
    selections = {name: replace(job, method=method).run(runner) for name, method in chosen.items()}
    first, *_ = everything = list(selections.values())
    picks = [set(each.names) for each in everything]
    shared_notes = [note for note in first.notes if all(note in each.notes for each in everything)]
    own_notes = [
        f"With {name}: {note}"
        for name, each in selections.items()
        for note in each.notes
        if note not in shared_notes
    ]
    warn_once(shared_notes + own_notes)
    return Comparison(
        selections,
        np.array([[len(one & other) for other in picks] for one in picks]),
        [name for name in first.names if all(name in each for each in picks)],
    )
