"""How a short form was made, as a paragraph for a paper."""

import numpy as np

from .. import FormDesign, ShortForm
from ..toolkit import counted
from .wording import SOFTWARE, in_words, kept_together, weighting

REFERENCES = (
    "Levy (1967). The correction for spurious correlation in the evaluation of short-form tests. "
    "Journal of Clinical Psychology 23, 84-86.",
    "McDonald (1999). Test Theory: A Unified Treatment.",
)
_WITH_GAPS = (
    "The figures are those of respondents who answer every item. They came from the covariances "
    "that a factor model, fitted by likelihood to the observed answers, expects in them."
)


def span(values: np.ndarray, format_spec: str = ".2f") -> str:
    """The range of a figure over the scales for which it is defined."""
    if not (defined := values[~np.isnan(values)]).size:
        return "undefined"
    ends = (format(end, format_spec) for end in (defined.min(), defined.max()))
    return " to ".join(dict.fromkeys(ends))


def _scoring(form: ShortForm) -> list[str]:
    scoring = form.scoring
    has_reversed = any(map(any, scoring.reversed))
    reflected = ", with reversed items reflected on their answer range" if has_reversed else ""
    gaps = (
        "It was prorated by the items' ranges for respondents who answered at least "
        f"{100 * scoring.min_answered:g}% of the items, and was otherwise missing."
        if scoring.min_answered < 1
        else "A respondent who skipped any of them had no score."
    )
    return [f"A scale's score was the sum of its items{reflected}.", gaps]


def _figures(form: ShortForm) -> list[str]:
    """A scale of one item has no alpha, and so none of the figures that need it."""
    short = form.held_out
    usual = form.item_total
    full = form.full
    has_alpha = bool(np.isfinite(short.alpha).any())
    corrected = f", or {span(short.corrected)} after correction for shared items (Levy, 1967)"
    sentences = [
        f"The short scores correlated {span(short.correlation)} with the full ones"
        f"{corrected if has_alpha else ''}."
    ]
    if has_alpha:
        sentences.append(
            f"Cronbach's alpha was {span(short.alpha)} (full form: {span(full.alpha)})."
        )
    if np.isfinite(short.omega).any():
        omega = f"{span(short.omega)} (full form: {span(full.omega)})"
        sentences.append(f"Omega total (McDonald, 1999) was {omega}.")
    if np.isfinite(change := short.between_error.mean()):
        sentences.append(
            f"The correlations between scales differed from the full form's by {change:.2f} on "
            "average."
        )
    alpha = f" and an alpha of {span(usual.alpha)}" if has_alpha else ""
    return [
        *sentences,
        "For comparison, keeping the items with the highest corrected item-total correlations gave "
        f"correlations of {span(usual.correlation)}{alpha}.",
    ]


def _requirements(form: ShortForm, design: FormDesign) -> list[str]:
    sentences = []
    if form.min_alpha is not None:
        sentences.append(f"Each short scale had to reach an alpha of {form.min_alpha:g} in sample.")
    if design.included:
        sentences.append(f"We required {in_words(design.included)}.")
    if design.excluded:
        sentences.append(f"We did not allow {in_words(design.excluded)} to be selected.")
    for least in sorted(set(design.least_reversed.values())):
        scales = [scale for scale, count in design.least_reversed.items() if count == least]
        where = "every scale" if scales == form.full.scales else in_words(scales)
        sentences.append(f"We kept at least {counted(least, 'reversed item')} in {where}.")
    for scale, facets in design.least_per_facet.items():
        parts = [f"{least} from {facet}" for facet, least in facets.items() if least]
        if parts:
            sentences.append(f"Of the facets of {scale}, we kept at least {in_words(parts)}.")
    return sentences


def _whose_reliability(form: ShortForm) -> list[str]:
    if form.min_alpha is not None:
        return []
    return ["The short form's reliability is that of its own items, in all the rows."]


def methods_paragraph(form: ShortForm, design: FormDesign) -> list[str]:
    together = kept_together(design.is_grouped, design.block_rows)
    return [
        f"We shortened {counted(len(form.items), 'scale')} from {design.n_items:,} items to "
        f"{len(form.columns):,} ({span(form.in_sample.length, 'd')} per scale), using "
        f"{counted(form.n_rows, 'row')} of data and {SOFTWARE}.",
        *weighting(design),
        *_scoring(form),
        *([_WITH_GAPS] if design.has_gaps else []),
        "For each scale, items were added and then exchanged to maximise the correlation of their "
        "sum with the full scale's score.",
        *_requirements(form, design),
        f"We assessed the form by {form.folds}-fold cross-validation{together}: each row was "
        "scored with the items that were selected without its fold.",
        *_whose_reliability(form),
        *_figures(form),
    ]
