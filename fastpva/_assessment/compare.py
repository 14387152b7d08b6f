"""The picks of several methods, side by side."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._correlation.method import METHODS
from .._errors import warn_once
from .._parallel import Runner
from .._progress import Progress
from .._selection.job import plan
from .._selection.result import Selection
from .._tabular import Tabular, View


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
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

    def _view(self) -> View:
        size = max(len(each.names) for each in self.selections.values())
        picks = {
            method: each.names + [""] * (size - len(each.names))
            for method, each in self.selections.items()
        }
        pairs = [
            f"{method} shares "
            + ", ".join(
                f"{self.overlap[i, j]} with {other}" for j, other in enumerate(picks) if j > i
            )
            for i, method in enumerate(self.methods[:-1])
        ]
        shares = ", ".join(f"{m} {each.explained[-1]:.1%}" for m, each in self.selections.items())
        return View(
            f"The picks of each method; all agree on {len(self.common)}",
            {"pick": range(1, size + 1), **picks},
            {"pick": "d"},
            [*pairs, f"Explained in sample, each on its own scale: {shares}."],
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
