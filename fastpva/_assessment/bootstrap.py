"""How often each variable is picked when the rows are drawn again."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

from .._data.columns import ColumnSet
from .._declared import documented, read_options
from .._errors import MOST_REPEATS, check_count, warn_once
from .._options import Options, StabilityOptions
from .._runtime.parallel import LONG, Runner
from .._scoring.neighbours import blocks_note
from .._selection.job import Job
from .._selection.purchases import labels_by_column
from .._selection.result import Selection
from .._selection.run import select_from_source
from .._selection.streamed import FitFromStream
from .._tabular import Tabular, View
from .._types import TableLike
from .resampling import job_behind, share_threads


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Tabular):
    """The picks of bootstrap samples.

    Attributes
    ----------
    frequency : ndarray
        For each column, the share of samples that pick it.
    names : list
        The names of all columns.
    selected : ndarray
        The positions that the whole data pick.
    subsets : list
        The positions that each sample picks, in pick order.
    block_rows : int or None
        If blocks of neighbouring rows were drawn whole, about how many rows each has.
    fingerprint : str
        As in `Selection`.
    bundles : dict
        The columns of each bundle that was declared.
    """

    frequency: np.ndarray
    names: list[Hashable]
    selected: np.ndarray
    subsets: list[list[int]]
    block_rows: int | None
    fingerprint: str
    _labels: Mapping[Hashable, str] = field(default_factory=dict)
    bundles: dict[Hashable, list[Hashable]] = field(default_factory=dict)

    @property
    def same_subset(self) -> float:
        """The share of samples that pick exactly what the whole data do."""
        whole = set(self.selected.tolist())
        return sum(set(subset) == whole for subset in self.subsets) / len(self.subsets)

    def by_purchase(self) -> tuple[list[Hashable], np.ndarray, np.ndarray]:
        """Give the figures with one entry for each bundle, and for each column that is in none.

        Returns
        -------
        labels : list
            A bundle's label, or a column's name.
        frequency : ndarray
            The share of samples that pick it.
        is_selected : ndarray
            Whether the whole data do.
        """
        label_of = labels_by_column(self.bundles)
        each = [label_of.get(name, name) for name in self.names]
        labels = list(dict.fromkeys(each))
        # A column that is constant in a sample is left out of its bundle there.
        counts = Counter(label for subset in self.subsets for label in {each[j] for j in subset})
        frequency = np.array([counts[label] for label in labels]) / len(self.subsets)
        selected = {each[j] for j in self.selected}
        return labels, frequency, np.array([label in selected for label in labels])

    def _view(self) -> View:
        labels, frequency, is_selected = self.by_purchase()
        order = np.argsort(-frequency, kind="stable")
        columns = {
            "variable": [labels[k] for k in order],
            "frequency": frequency[order],
            "selected": is_selected[order],
        }
        unit = "bundle or other column" if self.bundles else "variable"
        view = View(
            f"How often each {unit} is picked in {len(self.subsets):,} bootstrap samples",
            columns,
            {"frequency": ".0%"},
            [
                f"{self.same_subset:.0%} of the samples pick exactly the selected subset.",
                *blocks_note(self.block_rows, "drawn"),
            ],
            most_rows=max(2 * int(is_selected.sum()), 10),
        )
        return view.with_labels("variable", self._labels)


def _resample(columns: ColumnSet, groups: np.ndarray | None, rng: np.random.Generator) -> ColumnSet:
    weights = columns.weights
    if groups is None and weights.has_counts:
        # A count stands for as many rows, each of which is drawn on its own.
        whole = weights.counts.sum()
        counts = rng.multinomial(int(whole), weights.counts / whole)
        return columns.with_rows(np.flatnonzero(counts), counts[counts > 0])
    groups = np.arange(columns.n_rows) if groups is None else groups
    count = groups.max() + 1
    draws = np.bincount(rng.integers(count, size=count), minlength=count)
    return columns.with_rows(np.repeat(np.arange(groups.size), draws[groups]))


def _select_from_sample(shared: tuple[Job, np.ndarray | None, int], number: int) -> list[int]:
    job, groups, threads = shared
    rng = np.random.default_rng([job.request.options["seed"], number])
    runner = Runner(threads)
    sample = _resample(job.columns, groups, rng)
    if not job.request.candidates(~sample.is_constant).any():
        return []
    return job.picks_on(sample, runner).picks


@documented
def stability(
    data: TableLike | Selection,
    q: int | None = None,
    *,
    samples: int = 200,
    **options: Unpack[StabilityOptions],
) -> Stability:
    """Repeat the whole selection on bootstrap samples of the rows, or of whole groups.

    Parameters
    ----------
    {data}
        A `Selection` stands for the call that made it, with its data and options.
    q : int, optional
        How many columns to pick. Without it, give a `target`, a `floor` or a `budget`.
    samples : int, default 200
        How many samples to draw.
    {options}

    Returns
    -------
    Stability
        How often each column is picked.

    Examples
    --------
    >>> import fastpva, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> hub = rng.normal(size=(200, 1))
    >>> data = np.hstack([hub, hub + rng.normal(size=(200, 3))])
    >>> fastpva.stability(data, 1, samples=20).frequency
    array([1., 0., 0., 0.])
    """
    checked: Options = read_options("stability", StabilityOptions, options, Options)
    runner = Runner.of(checked)
    if isinstance(data, Selection):
        given = {name: checked.get(name) for name in options}
        job = job_behind(data, given if q is None else {"q": q})
        if isinstance(data._training, FitFromStream):
            raise ValueError("stability needs all the rows at once, and these came in chunks")
    else:
        job = Job.of(data, q, checked)
    job = job.in_blocks()
    if not job.request.has_end:
        raise ValueError("stability needs q, a target, a floor or a budget")
    samples = check_count("samples", samples, most=MOST_REPEATS)
    labels = job.columns.groups
    if labels is not None and not labels.any():
        raise ValueError("groups has only one label, so there is nothing to resample")
    whole = select_from_source(job.source(runner), job.request, runner)
    outer, inner = share_threads(job, runner)
    shared = (job, labels, inner)
    subsets = outer.distribute(_select_from_sample, shared, range(samples), LONG, "bootstrap")
    counts = np.bincount([j for subset in subsets for j in subset], minlength=len(whole.columns))
    warn_once(whole.notes)
    about = job.columns.block_rows, job.fingerprint(), job.columns.labels, whole.bundles
    return Stability(counts / samples, whole.columns, whole.indices, subsets, *about)
