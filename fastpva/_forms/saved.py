"""A `ShortForm` as the content of a saved file, and back."""

from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np

from .._data.schema import Schema
from .._saved.fields import Field, numbers_as_json
from .._saved.file_record import read_file_record
from .._saved.labels import labels_as_json, read_distinct, read_labels
from .fields import FormFields
from .scoring import Scoring
from .tables import Figures, Lengths

Result = TypeVar("Result", bound=FormFields)

# The format's own list, which must not follow a change in what a form measures.
_MEASURES = ("correlation", "corrected", "with_dropped", "alpha", "omega")
_FORMS = ("held_out", "in_sample", "full", "item_total")
_LENGTHS = ("lengths", "item_total_lengths")


def _measures_as_json(figures: Figures | Lengths) -> dict[str, Any]:
    measures = {key: numbers_as_json(getattr(figures, key)) for key in _MEASURES}
    errors = {key: numbers_as_json(figures.standard_errors[key]) for key in _MEASURES}
    precision = {"rows": numbers_as_json(figures.rows), "standard_errors": errors}
    return {"length": figures.length.tolist(), **measures, **precision}


def _read_measures(field: Field, count: int) -> dict[str, Any]:
    def numbers(own: Field | None) -> np.ndarray:
        return own.numbers([count], gaps=True) if own else np.full(count, np.nan)

    errors = field.if_present("standard_errors")
    return {
        "length": np.array([each.integer() for each in field["length"].each(count)], int),
        "rows": numbers(field.if_present("rows")),
        "standard_errors": {key: numbers(errors and errors[key]) for key in _MEASURES},
        **{key: numbers(field[key]) for key in _MEASURES},
    }


def _figures_as_json(figures: Figures) -> dict[str, Any]:
    return _measures_as_json(figures) | {
        "between": numbers_as_json(figures.between),
        "between_error": numbers_as_json(figures.between_error),
    }


def _read_figures(field: Field, scales: list[Hashable]) -> Figures:
    count = len(scales)
    return Figures(
        scales,
        between=field["between"].numbers([count, count], gaps=True),
        between_error=field["between_error"].numbers([count], gaps=True),
        **_read_measures(field, count),
    )


def _lengths_as_json(lengths: Lengths, scales: list[Hashable]) -> dict[str, Any]:
    return {"scale": [scales.index(name) for name in lengths.scale], **_measures_as_json(lengths)}


def _read_lengths(field: Field, scales: list[Hashable]) -> Lengths:
    names = [scales[each.integer(0, len(scales) - 1)] for each in field["scale"].each()]
    return Lengths(names, **_read_measures(field, len(names)))


def _items_as_json(scoring: Scoring) -> list[dict[str, Any]]:
    schema = scoring.schema
    return [
        {
            "name": name,
            "position": int(schema.positions[j]),
            "answers": labels_as_json(schema.categories[j]) if j in schema.categories else None,
            "values": scoring.values.get(j),
            "lowest": float(scoring.lowest[j]),
            "highest": float(scoring.highest[j]),
            "whole": scoring.whole[j],
            "stated": bool(scoring.stated[j]),
        }
        for j, name in enumerate(labels_as_json(schema.names))
    ]


def _read_scoring(field: Field) -> Scoring:
    items = field["items"].each()
    scales = field["scales"].each()
    width = field["width"].integer(1)
    answers = [item.optional("answers") for item in items]
    schema = Schema(
        "data",
        read_distinct([item["name"] for item in items]),
        {j: read_distinct(labels.each()) for j, labels in enumerate(answers) if labels},
        field["named"].truth(),
        [item["position"].integer(0, width - 1) for item in items],
        width,
        layer=layer.text() if (layer := field.optional("layer")) else None,
    )
    members = [scale["items"].positions(len(items)) for scale in scales]
    if not (scales and all(members)):
        field["scales"].refuse("hold one or more scales, each with items")
    if not 0 <= (min_answered := field["min_answered"].number()) <= 1:
        field["min_answered"].refuse("be from 0 to 1")
    return Scoring(
        schema,
        {
            j: item["values"].numbers([len(schema.categories[j])]).tolist()
            for j, item in enumerate(items)
            if j in schema.categories
        },
        lowest=[item["lowest"].number() for item in items],
        highest=[item["highest"].number() for item in items],
        whole=[item["whole"].truth() for item in items],
        stated=[item["stated"].truth() for item in items],
        scales=read_distinct([scale["name"] for scale in scales]),
        members=members,
        reversed=[
            [sign.truth() for sign in scale["reversed"].each(len(own))]
            for scale, own in zip(scales, members, strict=True)
        ],
        min_answered=min_answered,
        prorating=field["prorating"].choice(["range", "mean"]),
    )


def form_as_json(form: FormFields) -> dict[str, Any]:
    scoring = form.scoring
    names = labels_as_json(form.scoring.scales)
    return {
        "items": _items_as_json(scoring),
        "named": scoring.schema.is_labelled,
        "width": scoring.schema.width,
        "layer": scoring.schema.layer,
        "scales": [
            {
                "name": names[k],
                "items": scoring.members[k],
                "reversed": scoring.reversed[k],
                "item_total_items": labels_as_json(form.item_total_items[scale]),
                "against_key": labels_as_json(form.against_key.get(scale, [])),
            }
            for k, scale in enumerate(scoring.scales)
        ],
        "min_answered": float(scoring.min_answered),
        "prorating": scoring.prorating,
        **{key: _figures_as_json(getattr(form, key)) for key in _FORMS},
        **{key: _lengths_as_json(getattr(form, key), scoring.scales) for key in _LENGTHS},
        "left_out": labels_as_json(form.left_out),
        "min_alpha": None if form.min_alpha is None else float(form.min_alpha),
        "n_rows": form.n_rows,
        "folds": form.folds,
        "notes": list(form.notes),
    }


def read_form(field: Field, result_type: type[Result]) -> Result:
    scoring = _read_scoring(field)
    min_alpha = field.optional("min_alpha")
    scales = dict(zip(scoring.scales, field["scales"].each(), strict=True))
    against = {name: read_labels(scale["against_key"]) for name, scale in scales.items()}
    held_out, in_sample, full, item_total = (_read_figures(field[k], [*scales]) for k in _FORMS)
    lengths, item_total_lengths = (_read_lengths(field[key], [*scales]) for key in _LENGTHS)
    return result_type(
        scoring=scoring,
        held_out=held_out,
        in_sample=in_sample,
        full=full,
        item_total=item_total,
        item_total_items={name: read_labels(x["item_total_items"]) for name, x in scales.items()},
        lengths=lengths,
        item_total_lengths=item_total_lengths,
        against_key={name: items for name, items in against.items() if items},
        left_out=read_labels(field["left_out"]),
        min_alpha=min_alpha.number() if min_alpha else None,
        n_rows=field["n_rows"].integer(),
        folds=field["folds"].integer(),
        notes=tuple(field["notes"].texts()),
        file=read_file_record(field["file"]),
    )
