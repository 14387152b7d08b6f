"""What cross-validation and the bootstrap share: groups of rows, and selecting on a resample."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from .._data.columns import ColumnSet
from .._data.groups import numbered_groups
from .._data.names import find_columns
from .._data.table import labels_of
from .._declared import declared
from .._errors import OptionValueError
from .._options import Distributed, Options
from .._runtime.parallel import Runner
from .._selection.job import Job
from .._selection.result import Selection

# From this many values in the data or the matrix, one run can use all threads, and running several
# at once would only multiply the memory.
_LARGE_RUN = 10**6
# In bytes.
_LIGHT_RUN = 2**26
# More groups than a study has sites. Each costs a column of every result.
_MOST_LABELS = 500
# The options that a selection leaves open.
_FOR_A_SELECTION = {"folds", "by", *declared(Distributed)}


def job_behind(selection: Selection, given: Mapping[str, Any]) -> Job:
    """The call that made a selection, with any options that it leaves open."""
    if selection._training is None:
        raise ValueError(
            "this selection has no rows to hold out or draw again: give the data themselves"
        )
    if settled := [name for name in given if name not in _FOR_A_SELECTION]:
        raise OptionValueError(
            settled[0],
            "cannot be changed or added for a Selection, which stands for the call that made it. "
            "Give that call's data and options in its place",
        )
    job = selection._training.job
    options = cast(Options, {**job.request.options, **given})
    return replace(job, request=replace(job.request, options=options))


def share_threads(job: Job, runner: Runner) -> tuple[Runner, int]:
    """The runner for the resamples, and the number of threads within each."""
    columns = job.columns
    size = columns.source.size
    if max(size, columns.count**2) >= _LARGE_RUN and runner.executor is None:
        # While that is little, a second run fills the moments when the first uses one thread.
        is_light = columns.nbytes == size and max(size, 32 * columns.count**2) < _LIGHT_RUN
        return replace(runner, threads=min(1 + is_light, runner.threads)), runner.threads
    return runner, 1


def read_by(by: Any, columns: ColumnSet) -> tuple[list[Hashable], np.ndarray | None]:
    """The labels in their order, and the place of each row's among them."""
    if by is None:
        return [], None
    if isinstance(by, str):
        (j,) = find_columns(by, columns.names, "by")
        values = columns.values_of(np.array([j]))[0]
        by = np.full(columns.kept_rows.size, None)
        by[columns.kept_rows] = labels_of(values, columns.categories.get(j))
    labels, numbers = numbered_groups(by, columns.row_labels, columns.kept_rows, "by")
    if len(labels) > _MOST_LABELS:
        raise OptionValueError("by", f"has {len(labels):,} labels, and may have {_MOST_LABELS}")
    order = sorted(range(len(labels)), key=lambda k: (isinstance(labels[k], str), labels[k]))
    return [labels[k] for k in order], np.argsort(order)[numbers]
