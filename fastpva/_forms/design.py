"""What was asked of a form, and what could replace its items. A report needs both."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np

from .._data.columns import ColumnSet
from .._runtime.parallel import Runner
from .picking import Scale
from .study import FormJob, Picked


@dataclass(frozen=True)
class Substitute:
    scale: Hashable
    item: Hashable
    substitute: Hashable
    # Of the correlation with the full scale, in sample.
    loss: float


def _substitutes(scale: Scale, picks: list[int], picked: Picked) -> Iterator[Substitute]:
    """For each item, the best exchange that keeps the constraints and `min_alpha`."""
    objective = picked.objective
    assert objective
    now = objective.loss(picks, Runner())
    for j in picks:
        losses = objective.losses(objective.marks([k for k in picks if k != j]))[0]
        allowed = scale.request.constraints.replacements(picks, j) & objective.reaches_alpha(losses)
        if allowed.any():
            best = int(np.where(allowed, losses, np.inf).argmin())
            yield Substitute(scale.name, scale.items[j], scale.items[best], losses[best] - now)


@dataclass(frozen=True)
class FormDesign:
    """What was asked of a short form, and what could replace its items.

    Attributes
    ----------
    n_items : int
        The number of items in the key.
    is_weighted : bool
        Whether the rows have unequal sampling weights.
    observations : float or None
        How many observations the rows stand for, if they have counts.
    has_gaps : bool
        Whether the figures rest on the model for gaps.
    is_grouped : bool
        Whether groups of rows were held out together.
    block_rows : int or None
        If blocks of neighbouring rows were, about how many rows each has.
    included, excluded : list
        The items that had to be kept, and those that could not be.
    least_reversed : dict
        For each scale that has such a limit, the fewest reversed items.
    least_per_facet : dict
        For each scale that has facets, the fewest items of each.
    substitutes : list
        For each item that can be exchanged: its `scale`, the `item`, the best `substitute`, and
        the `loss` in the correlation with the full scale, in sample.
    """

    n_items: int
    is_weighted: bool
    observations: float | None
    has_gaps: bool
    is_grouped: bool
    block_rows: int | None
    included: list[Hashable]
    excluded: list[Hashable]
    least_reversed: dict[Hashable, int]
    least_per_facet: dict[Hashable, dict[Hashable, int]]
    substitutes: list[Substitute]


def design_of(study: FormJob, picks: list[list[int]], columns: ColumnSet) -> FormDesign:
    scales = study.scales
    rules = [(scale, scale.rules) for scale in scales]
    included = {scale.items[j] for scale, own in rules for j in own.include}
    barred = {scale.items[j] for scale, own in rules for j in np.flatnonzero(~own.eligible)}
    varying = [columns.names[j] for j in np.flatnonzero(~columns.is_constant)]
    sampling = columns.weights.sampling()
    return FormDesign(
        len(columns.names),
        sampling.is_weighted,
        sampling.observations,
        not columns.complete,
        columns.groups is not None and columns.block_rows is None,
        columns.block_rows,
        [name for name in varying if name in included],
        [name for name in varying if name in barred],
        {scale.name: own.least_reversed for scale, own in rules if own.least_reversed},
        {
            scale.name: dict(zip(own.labels, own.least.tolist(), strict=False))
            for scale, own in rules
            if own.labels
        },
        [
            each
            for scale, own, picked in zip(scales, picks, study.whole, strict=True)
            for each in _substitutes(scale, own, picked)
        ],
    )
