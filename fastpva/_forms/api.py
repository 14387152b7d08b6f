"""`short_form`."""

from collections.abc import Hashable
from typing import Unpack

import numpy as np

from .._data.weights import Weights
from .._declared import documented, read_options
from .._errors import OptionValueError, counted, listed, warn_once
from .._files.codebook import KeyWithFacets
from .._files.record import FileRecord
from .._options import ShortFormOptions
from .._tolerances import RELIABILITY_ROUNDING
from .._types import BySubscale, ScoringKey, TableLike
from .answers import read_form
from .design import design_of
from .moments import Moments
from .picking import Scale, answer_rates
from .reliability import loadings
from .result import ShortForm
from .scales import read_scales
from .study import FormJob


def _against_key(scales: list[Scale], items: list[Moments]) -> dict[Hashable, list[Hashable]]:
    """By the common factor, since an item's total misleads when several are keyed wrongly."""
    return {
        scale.name: [scale.items[j] for j in found]
        for scale, moments in zip(scales, items, strict=True)
        if (found := np.flatnonzero(loadings(moments) < -RELIABILITY_ROUNDING)).size
    }


def _gap_notes(scales: list[Scale], items: list[Moments]) -> list[str]:
    notes = []
    for scale, moments in zip(scales, items, strict=True):
        is_seen = (~np.isnan(scale.values[moments.varies])).astype(np.float32)
        if pairs := int((is_seen @ is_seen.T == 0).sum()) // 2:
            notes.append(
                f"In the scale {scale.name!r}, nobody answered both items of "
                f"{counted(pairs, 'pair')}, so the model for gaps alone relates them."
            )
    return notes


def _skipped_note(scales: list[Scale], picks: list[list[int]], weights: Weights) -> list[str]:
    """Alpha credits an item as if all had answered it, so `min_alpha` can favour one."""
    found = {
        scale.items[j]: None
        for scale, own in zip(scales, picks, strict=True)
        for j in own
        if not scale.is_planned and answer_rates(scale.values, weights)[j] < 0.5
    }
    note = f"Kept, though most rows lack it, which the figures ignore: {listed(list(found))}."
    return [note] if found else []


def _require_alpha(scales: list[Scale], found: np.ndarray, doubts: list[str]) -> None:
    short = [
        f"{scale.name!r} with {scale.length} items (the best alpha found is "
        f"{np.floor(best * 1000) / 1000:.3f})"
        for scale, best in zip(scales, found, strict=True)
        if scale.min_alpha is not None and not best >= scale.min_alpha - RELIABILITY_ROUNDING
    ]
    if short:
        problem = f"of {scales[0].min_alpha:g} is out of reach for {', and for '.join(short)}."
        raise OptionValueError(
            "min_alpha", " ".join([problem, "Lower it, or keep more items.", *doubts])
        )


@documented
def short_form(
    data: TableLike, key: ScoringKey, per_scale: BySubscale, **options: Unpack[ShortFormOptions]
) -> ShortForm:
    """Pick, for each scale of a questionnaire, the items whose keyed sum best tracks its total.

    Items are exchanged until no exchange raises that correlation. The picking is then repeated
    without each fold of the rows, which gives figures that hold for new respondents.

    Parameters
    ----------
    {data}
        Columns that are not in the key are ignored.
    key : dict
        Each scale with its items, such as ``{"Agreeable": ["-A1", "A2", "A3"]}``. A leading minus
        marks a reversed item. An item may be in several scales.
    per_scale : int or dict
        How many items to keep: one number for all scales, or one for each.
    {options}

    Returns
    -------
    ShortForm
        The items, their figures beside the full form's, and the means to score new rows.

    See Also
    --------
    select : Picks that predict the other columns by regression, with no key.

    References
    ----------
    Levy (1967), The correction for spurious correlation in the evaluation of short-form tests,
    *Journal of Clinical Psychology* 23, 84-86.

    McDonald (1999), *Test Theory: A Unified Treatment*.

    Examples
    --------
    >>> import fastpva, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> calm = rng.normal(size=300)
    >>> slopes = {"rested": 1.5, "tense": -1.5, "tidy": 0.3, "quiet": 0.3}
    >>> data = {
    ...     item: np.clip(np.rint(3 + slope * calm + rng.normal(size=300)), 1, 5)
    ...     for item, slope in slopes.items()
    ... }
    >>> key = {"Calm": ["rested", "-tense", "tidy", "quiet"]}
    >>> fastpva.short_form(data, key, 2, min_alpha=0.7).key
    {'Calm': ['rested', '-tense']}
    """
    checked: ShortFormOptions = read_options("short_form", ShortFormOptions, options)
    if checked["facets"] is None and isinstance(key, KeyWithFacets):
        checked["facets"] = key.facets_in_use()
    answers = read_form(data, key, checked)
    columns = answers.columns
    notes = list(answers.notes)
    scales = read_scales(answers, per_scale, checked, notes)
    study = FormJob(scales, columns, checked)
    items = [each.items for each in study.whole]
    against = _against_key(scales, items)
    doubts = [
        f"Running against the scale {scale!r} as keyed: {listed(found)}. Check the key's signs."
        for scale, found in against.items()
    ]
    notes += [*doubts, *_gap_notes(scales, items)]

    chosen = [each.picks for each in study.whole]
    short = [sorted(own.short[s.length]) for s, own in zip(scales, chosen, strict=True)]
    usual = [sorted(own.item_total[s.length]) for s, own in zip(scales, chosen, strict=True)]
    full = study.on_every_row([list(range(len(scale.items))) for scale in scales])
    in_sample = study.on_every_row(short, full)
    _require_alpha(scales, in_sample.alpha, doubts)
    notes += _skipped_note(scales, short, columns.weights)
    (held_out, lengths), (item_total, item_total_lengths) = study.held_out(full)
    warn_once(notes)
    scoring = answers.scoring.only(short)
    return ShortForm(
        scoring=scoring,
        held_out=held_out,
        in_sample=in_sample,
        full=full,
        item_total=item_total,
        item_total_items={
            scale.name: [scale.items[j] for j in picks]
            for scale, picks in zip(scales, usual, strict=True)
        },
        lengths=lengths,
        item_total_lengths=item_total_lengths,
        against_key=against,
        left_out=answers.constant,
        min_alpha=checked["min_alpha"],
        n_rows=columns.n_rows,
        folds=checked["folds"],
        notes=tuple(notes),
        design=design_of(study, short, columns),
        file=FileRecord.of(data, scoring.schema.names, scoring.range_of_item),
    )
