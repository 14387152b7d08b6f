"""How a selection is printed."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._errors import counted, listed
from .._tabular import View
from .methods import SELECTION_METHODS

_MOST_SHOWN = 12


def _title(selection: Any) -> str:
    candidates = set(selection.columns).difference(selection.outcomes, selection.covariates)
    title = f"{len(selection.names)} of {counted(len(candidates), 'variable')}"
    if selection.bundles:
        title += f" in {counted(len(selection.purchases), 'pick')}"
    if selection.method and selection.n_rows:
        basis = SELECTION_METHODS[selection.method].basis
        title += f", {basis} {counted(selection.n_rows, 'row')}"
    if (selection.search, selection.criterion) != ("greedy", "trace"):
        title += f"; {selection.search} search on the {selection.criterion} criterion"
    return title + (", proved optimal" if selection.proved_optimal else "")


def _floor_sentences(selection: Any) -> list[str]:
    floors = selection.design and selection.design.floor
    sentences = [] if selection.below_floor else ["Every column that has a floor reaches it."]
    if floors and floors[0] == floors[1]:
        worst = int(np.nan_to_num(selection.expected, nan=np.inf).argmin())
        rows = " in new rows" if selection.n_rows else ""
        sentences.append(
            f"The least share expected{rows} is {selection.expected[worst]:.1%}, for "
            f"{selection.columns[worst]!r}."
        )
        if selection.design.gaps == "mean":
            sentences.append("That share is of observed values alone, so gaps do not lower it.")
    return sentences


def _summary(selection: Any) -> list[str]:
    share = selection.explained[-1]
    summary = [f"In sample, the picks explain {share:.1%} of {selection.share_of}."]
    if selection.dropped_explained is not None:
        dropped = f"{selection.dropped_explained:.1%}"
        summary.append(f"Of the dropped columns alone, they explain {dropped}.")
    if selection.n_rows and 2 * len(selection.names) > selection.n_rows:
        summary.append(
            "With so few rows for each pick, new rows will give less; see cross_validate."
        )
    if selection.is_latent:
        summary.append("Recorded answers cannot predict a latent share; see cross_validate.")
    if selection.outcome_explained is not None:
        summary.append(
            f"Of the outcomes ({listed(selection.outcomes)}), they explain "
            f"{selection.outcome_explained[-1]:.1%} in sample."
        )
    if selection.cost is not None:
        summary.append(f"Together they cost {selection.cost:g}.")
    if selection.expected is not None:
        summary += _floor_sentences(selection)
    if (fit := selection._fit) and (noise := fit.known_noise_share) is not None:
        summary.append(f"With each column {fit.shuffling}, as many picks explain {noise:.1%}.")
    return summary


def selection_view(selection: Any) -> View:
    """A line for each purchase of a `Selection`."""
    purchases: list[Hashable] = selection.purchases
    explained = selection.explained[selection.purchase_ends]
    columns: dict[str, Any] = {
        "pick": range(1, len(purchases) + 1),
        "variable": purchases,
        "adds": np.diff(explained, prepend=0),
        "in_sample": explained,
    }
    header = ["pick", "variable", "adds", "latent share" if selection.is_latent else "in sample"]
    if selection.outcome_explained is not None:
        columns["outcomes_in_sample"] = selection.outcome_explained[selection.purchase_ends]
        header.append("outcomes")
    if selection.bundles:
        members = (selection.bundles.get(label, ()) for label in purchases)
        columns["columns"] = [_joined(names) for names in members]
        header.append("columns")
    if labels := selection.labels:
        columns["label"] = [labels.get(name, "") for name in purchases]
        header.append("label")
    formats = {"pick": "d", "adds": ".1%", "in_sample": ".1%", "outcomes_in_sample": ".1%"}
    notes = [*_summary(selection), *selection.notes]
    return View(_title(selection), columns, formats, notes, header=header)


def _joined(names: list[Hashable]) -> str:
    more = f" and {len(names) - _MOST_SHOWN:,} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(map(str, names[:_MOST_SHOWN])) + more
