"""Brings the content of a file of format 1 up to format 2, with the same predictions and scores."""

from typing import Any

import numpy as np

from .._data.labels import as_numbers
from .fields import Field, numbers_as_json
from .labels import read_labels

# Format 1 spelled every number as a float, except under these keys.
_WHOLE = {
    *("picks", "left_out", "n_rows", "folds", "width", "items", "scale", "length", "position"),
    *("column", "columns", "origin", "degree", "microseconds", "too_few_rows", "boundary"),
    *("constant_on_shared_rows", "boundary_adjusted", "name", "names", "labels", "answers"),
    *("outcomes", "covariates", "item_total_items", "against_key"),
}
# It had at most this many knots for a column whose intervals end at its answers.
_MOST_ANSWERS = 12


def with_floats(value: Any, key: str = "") -> Any:
    """As it was written, if a program has since respelled 1.0 as 1."""
    if isinstance(value, dict):
        return {name: with_floats(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_floats(each, key) for each in value]
    is_float = type(value) is int and key not in _WHOLE and abs(value) < 2**1023
    return float(value) if is_float else value


def _upgrade_map(mapping: Field) -> None:
    if mapping["type"].text() == "polylines":
        lines = mapping["points"].each()
        x = [line["x"].numbers([None]) for line in lines]
        y = [line["y"].numbers([each.size]) for line, each in zip(lines, x, strict=True)]
        mapping.value["counts"] = [each.size for each in x]
        mapping.value["x"] = np.concatenate([[], *x]).tolist()
        mapping.value["y"] = np.concatenate([[], *y]).tolist()


def _upgrade_fitted(fitted: Field) -> None:
    _upgrade_map(fitted["to_terms"])
    for block in fitted["regressions"].each():
        _upgrade_map(block["to_values"])
        if intervals := block.if_present("intervals"):
            _upgrade_map(intervals["to_scores"])
            counts = intervals["to_scores"]["counts"].value
            intervals.value["ordinal"] = [int(count <= _MOST_ANSWERS) for count in counts]
        block.value.setdefault("intervals", None)


def _upgrade_selection(content: Field) -> None:
    content.value.update(dropped_explained=None, shuffling="shuffled")
    if model := content.optional("model"):
        _upgrade_fitted(model)
        if outcomes := model.if_present("outcomes"):
            _upgrade_fitted(outcomes)
        model.value.setdefault("outcomes", None)
        model.value.setdefault("noisy", False)
        model.value["ranges"] = None


def _upgrade_form(content: Field) -> None:
    content.value["prorating"] = "mean"
    for item in content["items"].each():
        values = None
        if answers := item.optional("answers"):
            labels = read_labels(answers)
            first = item["lowest"].number() if item["stated"].truth() else 1
            values = as_numbers(labels)
            values = first + np.arange(len(labels)) if values is None else values
        item.value["whole"] = False
        item.value["values"] = None if values is None else numbers_as_json(values)


def upgraded(content: Field) -> Field:
    """In place."""
    if content["kind"].choice(["selection", "short_form"]) == "selection":
        _upgrade_selection(content)
    else:
        _upgrade_form(content)
    if file := content.optional("file"):
        for entry in file["codebook"].each():
            entry["column"].text()
            entry.value.update(value_labels=[], same_as=[], confirmed=True)
    return content
