"""The report on a `Selection`."""

from dataclasses import dataclass, replace

import numpy as np

from .. import CrossValidation, Selection, SelectionDesign, Stability, plots
from ..toolkit import View, counted, view_of
from .common import Labels, methods_section, reading_section
from .drawing import plot
from .page import Html, folded, headlines, paragraph, section, table
from .selection_methods import REFERENCES, methods_paragraph

_WORST_SHOWN = 10


@dataclass(frozen=True)
class SelectionPage:
    selection: Selection
    design: SelectionDesign
    labels: Labels
    notes: list[str]
    held_out: CrossValidation | None
    # Why there are no held-out shares, if so.
    why_not: str
    stability: Stability | None

    def _summary(self) -> Html:
        selection = self.selection
        held_out = self.held_out
        last = len(selection.purchases) - 1
        size = f"{len(selection.names):,} of {self.design.n_variables:,}"
        figures = [(size, "variables picked")]
        if selection.cost is not None:
            figures.append((f"{selection.cost:g}", "total cost"))
        if held_out is None:
            own = "of the latent variance" if selection.is_latent else "explained"
            figures.append((f"{selection.explained[-1]:.1%}", f"{own} in sample"))
            if selection.dropped_explained is not None:
                dropped = selection.dropped_explained
                figures.append((f"{dropped:.1%}", "of the dropped variables alone"))
        else:
            rows = " ".join(filter(None, ["predicted in held-out rows", held_out.new_rows]))
            figures.append((f"{held_out.held_out[last]:.1%}", rows))
            if not np.isnan(dropped := held_out.dropped_held_out[last]):
                figures.append((f"{dropped:.1%}", "of the dropped variables alone"))
            if held_out.outcome_held_out is not None:
                figures.append(
                    (f"{held_out.outcome_held_out[last]:.1%}", "of the outcomes, held out")
                )
        if selection.n_rows:
            figures.append((f"{selection.n_rows:,}", "rows used"))
        return headlines(figures)

    def _picks(self) -> Html:
        view = view_of(self.selection)
        notes = view.notes[: len(view.notes) - len(self.selection.notes)]
        view = replace(view, notes=notes, most_rows=len(self.selection.purchases))
        return section(
            "The picks",
            paragraph(
                "Each line gives the share of the variance that the picks so far explain.",
                "It is measured in sample, on the data that chose the picks, which flatters it.",
            ),
            table(view.with_labels("variable", self.labels)),
        )

    def _held_out(self) -> Html:
        held_out = self.held_out
        heading = "The share at each size"
        drawing = plot(
            lambda canvas: plots.explained(self.selection, held_out, ax=canvas.subplots()),
            "The share against the number of picks, with the bound that principal components set."
            + (" The band is one standard error." if held_out is not None else ""),
            height=4.8,
        )
        if held_out is None:
            return section(heading, paragraph(f"No held-out share: {self.why_not}."), drawing)
        return section(
            heading,
            paragraph(
                f"The rows were divided into {len(held_out.by_fold)} folds.",
                "Each was predicted from picks made without it, which gives the held-out share.",
                "That is the figure to report.",
                "Here, the share in sample is the mean over the training sets.",
            ),
            drawing,
            table(replace(view_of(held_out), most_rows=held_out.sizes.size)),
            self._outcomes_by_group(held_out),
        )

    def _outcomes_by_group(self, held_out: CrossValidation) -> Html:
        if not (found := held_out.outcome_by_group):
            return Html("")
        size = len(self.selection.purchases)
        columns = {"group": [*found], "outcomes_held_out": [x[size - 1] for x in found.values()]}
        title = f"The outcomes within each group, with {counted(size, 'pick')}."
        return table(View(title, columns, {"outcomes_held_out": ".1%"}, [title], len(found)))

    def _coverage(self) -> Html:
        if not (coverage := self.selection.coverage()).names:
            return Html("")
        view = view_of(coverage).with_labels("variable", self.labels)
        worst = {key: values[:_WORST_SHOWN] for key, values in view.columns.items()}
        parts = [
            plot(
                lambda canvas: plots.coverage(self.selection, ax=canvas.subplots()),
                "A dark cell is a dropped variable that depends on that pick.",
            ),
            paragraph("These dropped variables are explained least well, in sample:"),
            table(replace(view, columns=worst)),
        ]
        if len(coverage.names) > _WORST_SHOWN:
            longer = table(replace(view, most_rows=1000, notes=()))
            parts.append(folded("More of the dropped variables", longer))
        return section("What the picks cover", *parts)

    def _substitutes(self) -> Html:
        if not self.design.has_substitutes:
            return section("Substitutes", paragraph("An additive selection has no substitutes."))
        view: View = view_of(self.selection.substitutes())
        if not (count := len(view.columns["pick"])):
            return section("Substitutes", paragraph("No variable is allowed in a pick's place."))
        return section(
            "Substitutes",
            paragraph(
                "If a pick cannot be used, these are the best variables to put in its place.",
                "A negative loss is a gain.",
            ),
            table(replace(view, most_rows=count).with_labels("substitute", self.labels)),
        )

    def _stability(self) -> Html:
        if (stability := self.stability) is None:
            return Html("")
        drawing = plot(
            lambda canvas: plots.stability(stability, ax=canvas.subplots()),
            "How often each variable is picked when the rows are drawn again.",
        )
        return section("Stability", drawing, paragraph(*view_of(stability).notes))

    def parts(self) -> list[Html]:
        selection = self.selection
        used = f"The selection used {counted(self.design.n_variables, 'variable')}"
        used += f" in {counted(selection.n_rows, 'row')}." if selection.n_rows else " of a matrix."
        methods = methods_paragraph(selection, self.design, self.held_out, self.stability)
        return [
            self._summary(),
            reading_section(selection.file, used, [*selection.notes, *self.notes]),
            self._picks(),
            self._held_out(),
            self._coverage(),
            self._substitutes(),
            self._stability(),
            methods_section(methods, REFERENCES),
        ]
