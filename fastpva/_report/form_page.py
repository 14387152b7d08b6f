"""The report on a `ShortForm`."""

from dataclasses import dataclass, replace
from functools import partial

from .. import FormDesign, ShortForm
from ..toolkit import View, counted, view_of
from .common import Labels, methods_section, reading_section
from .drawing import plot
from .form_methods import REFERENCES, methods_paragraph, span
from .form_plots import draw_lengths, draw_scales, shared_lengths
from .page import Html, folded, headlines, paragraph, section, table


def _by_scale(view: View) -> Html:
    return table(replace(view, most_rows=len(view.columns["scale"])), under="scale")


@dataclass(frozen=True)
class FormPage:
    form: ShortForm
    design: FormDesign
    labels: Labels
    notes: list[str]

    def _summary(self) -> Html:
        form = self.form
        return headlines(
            [
                (f"{len(form.columns):,} of {self.design.n_items:,}", "items kept"),
                (span(form.held_out.correlation), "correlation with the full scale, held out"),
                (span(form.held_out.alpha), "alpha, to be expected in new rows"),
            ]
        )

    def _items(self) -> Html:
        form = self.form
        ranges = self.form.answer_range
        items = [item for own in form.items.values() for item in own]
        columns = {
            "scale": [scale for scale, own in form.items.items() for _ in own],
            "item": items,
            "answers": [f"{ranges[item][0]:g} to {ranges[item][1]:g}" for item in items],
            "reversed": ["yes" if sign else "no" for own in form.scoring.reversed for sign in own],
        }
        view = View("The items of each scale", columns).with_labels("item", self.labels)
        gaps = "Its gaps then count as the mean of its answers."
        rule = paragraph(
            "A scale's score is the sum of its items.",
            "A reversed answer counts as the lowest answer plus the highest, less the answer.",
            f"A row needs {100 * form.scoring.min_answered:g}% of a scale's answers for a score.",
            gaps if form.scoring.min_answered < 1 else "",
        )
        return section("The items", rule, _by_scale(view))

    def _figures(self) -> Html:
        form = self.form
        count = len(self.form.full.scales)
        view = view_of(form)
        legend = view.notes[count : len(view.notes) - len(form.notes)]
        return section(
            "How good the form is",
            paragraph(
                "The figures are held out: each row is scored with items that were picked without",
                "it, so they are what new respondents should give.",
            ),
            plot(
                partial(draw_scales, form),
                "Each scale's held-out figures, beside the usual rule's and the full form's.",
                height=1.5 + 0.28 * count,
            ),
            _by_scale(replace(view, notes=legend)),
            folded("The chosen items in sample", _by_scale(view_of(form.in_sample))),
        )

    def _lengths(self) -> Html:
        form = self.form
        drawing = Html("")
        if shared_lengths(form).size > 1:
            mean = ", as a mean of the scales" if len(form.full.scales) > 1 else ""
            caption = f"The held-out figures at each length{mean}."
            drawing = plot(partial(draw_lengths, form), caption, height=3.2)
        details = folded("Every scale at every length", _by_scale(view_of(form.lengths)))
        return section("What other lengths would give", drawing, details)

    def _substitutes(self) -> Html:
        if not (found := self.design.substitutes):
            return section("Substitutes", paragraph("No other item is allowed in an item's place."))
        columns = {
            "scale": [each.scale for each in found],
            "item": [each.item for each in found],
            "substitute": [each.substitute for each in found],
            "correlation_lost": [each.loss for each in found],
        }
        view = View("The best substitute for each item", columns, {"correlation_lost": ".3f"})
        return section(
            "Substitutes",
            paragraph(
                "If an item cannot be used, this is the best one to put in its place.",
                "The loss is the fall in the correlation with the full scale, in sample.",
                "An item is not listed if no exchange would meet the form's requirements.",
            ),
            _by_scale(view.with_labels("substitute", self.labels)),
        )

    def parts(self) -> list[Html]:
        form = self.form
        used = (
            f"The form was made from {counted(self.design.n_items, 'keyed item')}, in "
            f"{counted(form.n_rows, 'row')}."
        )
        return [
            self._summary(),
            reading_section(form.file, used, [*form.notes, *self.notes]),
            self._items(),
            self._figures(),
            self._lengths(),
            self._substitutes(),
            methods_section(methods_paragraph(form, self.design), REFERENCES),
        ]
