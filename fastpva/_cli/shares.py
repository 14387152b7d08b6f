"""The picks with their in-sample and held-out shares, as the commands print them."""

from dataclasses import replace

from .. import CrossValidation, Selection
from ..toolkit import View, printable, view_of


def held_out_sentence(found: CrossValidation, grouped_by: str | None) -> str:
    together = f", with the rows of each {grouped_by!r} kept together" if grouped_by else ""
    sentence = (
        f"Held out in {len(found.by_fold)} folds{together}, the same search predicts "
        f"{found.in_words()}."
    )
    return " ".join([sentence, *found.notes])


def beside_held_out(selection: Selection, held_out: CrossValidation | None, sentence: str) -> View:
    """The two shares that stand side by side are always of the same thing."""
    view = view_of(selection)
    columns = dict(view.columns)
    summary = len(view.notes) - len(selection.notes)
    if held_out is not None:
        if held_out.share_of != selection.share_of:
            own = "latent_share" if selection.is_latent else f"gaps_as_{selection.gaps_as}"
            columns[own], columns["in_sample"] = columns.pop("in_sample"), held_out.in_sample
        columns["held_out"] = held_out.held_out
        columns["dropped_held_out"] = held_out.dropped_held_out
        if "planned_held_out" in (shown := view_of(held_out).columns):
            columns["planned_held_out"] = shown["planned_held_out"]
        if held_out.outcome_held_out is not None:
            columns["outcomes_in_sample"] = columns.pop("outcomes_in_sample")
            columns["outcomes_held_out"] = held_out.outcome_held_out
        columns |= {f"held out: {name}": x for name, x in held_out.by_group.items()}
    # Long text reads best at the end of the line.
    texts = {name: columns.pop(name) for name in ("columns", "label") if name in columns}
    formats = dict.fromkeys(list(columns)[2:], ".1%")
    columns |= texts
    notes = [*view.notes[:summary], sentence, *view.notes[summary:]]
    return replace(
        view,
        columns=columns,
        formats=formats | view.formats,
        notes=[*map(printable, notes)],
        most_rows=len(selection.purchases),
        header=view.header if held_out is None else None,
    )
