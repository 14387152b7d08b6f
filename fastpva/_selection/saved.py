"""A `Selection` as the content of a saved file, and back."""

from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np

from .._correlation.result import FlaggedPairs
from .._data.roles import MOST_LEVELS
from .._kernels.correlation import boundary
from .._linalg.repair import Repair
from .._saved.columns import SavedColumns
from .._saved.fields import Field, numbers_as_json
from .._saved.file_record import read_file_record
from .._saved.labels import labels_as_json, read_labels
from .._saved.others import others_as_json, read_others
from .._saved.predictor import predictor_as_json, read_predictor
from .fields import SelectionFields
from .methods import SELECTION_METHODS
from .training import FitWithoutRows

Result = TypeVar("Result", bound=SelectionFields)

_ABOUT_PURCHASES = "bundles", "cost", "expected", "below_floor"
_FLAGS = {
    "too_few_rows": boundary.TOO_FEW_ROWS,
    "constant_on_shared_rows": boundary.CONSTANT_ON_SHARED,
    "boundary": boundary.BOUNDARY,
    "boundary_adjusted": boundary.BOUNDARY_ADJUSTED,
}


def _flagged_as_json(flagged: FlaggedPairs) -> dict[str, Any]:
    entries = flagged._entries
    return {key: entries[entries[:, 2] == flag, :2].tolist() for key, flag in _FLAGS.items()}


def _read_flagged(field: Field, names: list[Hashable], outcomes: int) -> FlaggedPairs:
    """The outcomes' own columns follow the data's."""
    names = [*names, *(f"outcome {k}" for k in range(MOST_LEVELS * outcomes))]
    entries = []
    for key, flag in _FLAGS.items():
        pairs = field[key].numbers([None, 2])
        if not np.isin(pairs, np.arange(len(names))).all():
            field[key].refuse("hold positions of columns")
        entries.append(np.column_stack([pairs, np.full(len(pairs), flag)]))
    return FlaggedPairs(np.concatenate(entries).astype(np.int32), names)


def _repair_as_json(repair: Repair) -> dict[str, Any]:
    return {
        "method": repair.method,
        "min_eigenvalue": numbers_as_json(repair.min_eigenvalue),
        "max_change": numbers_as_json(repair.max_change),
        "rms_change": numbers_as_json(repair.rms_change),
    }


def _read_repair(field: Field) -> Repair:
    keys = "min_eigenvalue", "max_change", "rms_change"
    return Repair(field["method"].text(), *(field[key].number(gaps=True) for key in keys))


def _bundles_as_json(selection: SelectionFields, place: dict[Hashable, int]) -> dict[str, Any]:
    members = [[place[name] for name in names] for names in selection.bundles.values()]
    return {"labels": labels_as_json(list(selection.bundles)), "members": members}


def _read_bundles(field: Field, names: list[Hashable]) -> dict[Hashable, list[Hashable]]:
    labels = read_labels(field["labels"])
    members = (each.positions(len(names)) for each in field["members"].each(len(labels)))
    return {label: [names[j] for j in own] for label, own in zip(labels, members, strict=True)}


def selection_as_json(selection: SelectionFields) -> dict[str, Any]:
    """Of a selection that has no rows."""
    fit = selection._restored
    flagged = selection.flagged
    repair = selection.repair
    predictor = fit.predictor if fit else None
    columns = SavedColumns(selection.columns, {}, {}, None)
    if predictor:
        layer = predictor.picks.layer
        columns = SavedColumns(predictor.names, predictor.categories, predictor.origins, layer)
    left_out = set(selection.left_out)
    place = {name: j for j, name in enumerate(selection.columns)}
    of_outcomes = selection.outcome_explained
    return {
        "columns": columns.as_json(),
        "picks": selection.indices.tolist(),
        "explained": numbers_as_json(selection.explained),
        "residual_variance": numbers_as_json(selection.residual_variance),
        "outcomes": labels_as_json(selection.outcomes),
        "covariates": labels_as_json(selection.covariates),
        "outcome_explained": None if of_outcomes is None else numbers_as_json(of_outcomes),
        "noise_share": fit and fit.noise_share,
        "shuffling": fit and fit.shuffling,
        "dropped_explained": selection.dropped_explained,
        "method": selection.method,
        "search": selection.search,
        "criterion": selection.criterion,
        "stopped": selection.stopped,
        "route": selection.route,
        "proved_optimal": bool(selection.proved_optimal),
        "gaps_as_mean": selection.gaps_as == "mean",
        "gaps_drawn": selection.gaps_as == "drawn",
        "n_rows": selection.n_rows,
        "kinds": selection.kinds,
        "left_out": [j for j, name in enumerate(selection.columns) if name in left_out],
        "repair": None if repair is None else _repair_as_json(repair),
        "flagged": None if flagged is None else _flagged_as_json(flagged),
        "notes": list(selection.notes),
        "bundles": _bundles_as_json(selection, place) if selection.bundles else None,
        "cost": selection.cost,
        "expected": None if selection.expected is None else numbers_as_json(selection.expected),
        "below_floor": [place[name] for name in selection.below_floor],
        "model": predictor_as_json(predictor) if predictor else None,
        "others": others_as_json(fit.kept_others) if fit and fit.kept_others else None,
    }


def _read_gaps_as(field: Field) -> str | None:
    if (drawn := field.if_present("gaps_drawn")) and drawn.truth():
        return "drawn"
    return "mean" if field["gaps_as_mean"].truth() else None


def read_selection(field: Field, result_type: type[Result]) -> Result:
    columns = SavedColumns.read(field["columns"])
    names = columns.names
    width = len(columns.names)
    if not (picks := field["picks"].positions(width)):
        field["picks"].refuse("not be empty")
    method, rows, kinds = map(field.optional, ["method", "n_rows", "kinds"])
    repair, flagged = map(field.optional, ["repair", "flagged"])
    model, noise, of_outcomes = map(field.optional, ["model", "noise_share", "outcome_explained"])
    outcomes = read_labels(field["outcomes"])
    restored = None
    if model:
        predictor = read_predictor(model, columns, picks, outcomes, field["n_rows"].integer(1))
        others = field.if_present("others")
        restored = FitWithoutRows(
            predictor,
            noise.number() if noise else None,
            field["shuffling"].text(),
            kept_others=read_others(others, predictor) if others else None,
        )
    dropped = field.optional("dropped_explained")
    bundles, cost, expected, below = map(field.if_present, _ABOUT_PURCHASES)
    return result_type(
        indices=np.array(picks),
        names=[names[j] for j in picks],
        explained=field["explained"].numbers([len(picks)]),
        residual_variance=field["residual_variance"].numbers([width]),
        columns=names,
        stopped=field["stopped"].text(),
        route=field["route"].text(),
        search=field["search"].text(),
        criterion=field["criterion"].text(),
        proved_optimal=field["proved_optimal"].truth(),
        left_out=[names[j] for j in field["left_out"].positions(width)],
        repair=_read_repair(repair) if repair else None,
        method=method.choice(SELECTION_METHODS) if method else None,
        n_rows=rows.integer() if rows else None,
        kinds=[kind.text() for kind in kinds.each(width)] if kinds else None,
        flagged=_read_flagged(flagged, names, len(outcomes)) if flagged else None,
        notes=tuple(field["notes"].texts()),
        outcomes=outcomes,
        covariates=read_labels(field["covariates"]),
        outcome_explained=of_outcomes.numbers([len(picks)], gaps=True) if of_outcomes else None,
        dropped_explained=dropped.number() if dropped else None,
        file=read_file_record(field["file"]),
        gaps_as=_read_gaps_as(field),
        bundles=_read_bundles(bundles, names) if bundles else {},
        cost=cost.number() if cost else None,
        expected=expected.numbers([width], gaps=True) if expected else None,
        below_floor=[names[j] for j in below.positions(width)] if below else [],
        _kept=None,
        _restored=restored,
    )
