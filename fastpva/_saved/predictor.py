"""The model of a selection. Compiled code trusts these shapes, so each is checked on reading."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._data.roles import OutcomeColumn
from .._kernels.compiling.lanes import padded
from .._prediction.fitted import Fitted
from .._prediction.intervals import CHANCES, Intervals
from .._prediction.outcomes import Outcomes
from .._prediction.outputs import Outputs
from .._prediction.predictor import Predictor
from .._prediction.ranges import Ranges
from .._prediction.terms import Inputs
from .._runtime.memory import require_memory
from .._scoring.bases import IndicatorBasis, SplineBasis
from .._scoring.scales import LikeliestLevel, Lines, Polylines, places_in_use
from .._scoring.splines import ColumnFunctions, Splines
from .._tolerances import LINE_END_ROUNDING
from .columns import SavedColumns
from .fields import Field, numbers_as_json
from .labels import labels_as_json, read_distinct

_MOST_DEGREE = 3


def _lines_as_json(lines: Lines) -> dict[str, Any]:
    return {
        "origins": numbers_as_json(lines.origins),
        "slopes": numbers_as_json(lines.slopes),
        "intercepts": numbers_as_json(lines.intercepts),
    }


def _map_as_json(mapping: Polylines | Lines | Splines | LikeliestLevel) -> dict[str, Any]:
    if isinstance(mapping, Lines):
        return {"type": "lines", **_lines_as_json(mapping)}
    if isinstance(mapping, Polylines):
        in_use = places_in_use(mapping.counts, mapping.x.shape[1])
        return {
            "type": "polylines",
            "counts": numbers_as_json(mapping.counts),
            "x": numbers_as_json(mapping.x[in_use]),
            "y": numbers_as_json(mapping.y[in_use]),
        }
    if isinstance(mapping, Splines):
        return {"type": "splines", "picks": [_functions_as_json(x) for x in mapping.columns]}
    chances = _lines_as_json(mapping.to_chances)
    return {"type": "likeliest", "levels": numbers_as_json(mapping.levels), "chances": chances}


def _functions_as_json(functions: ColumnFunctions | None) -> dict[str, Any] | None:
    if functions is None:
        return None
    spline = None
    if isinstance(basis := functions.basis, SplineBasis):
        spline = {
            "scores": numbers_as_json(functions.scores),
            "breaks": numbers_as_json(basis.breaks),
            "degree": int(basis.degree),
        }
    return {
        "values": numbers_as_json(functions.values),
        "spline": spline,
        "mean": numbers_as_json(functions.mean),
        "mixing": numbers_as_json(functions.mixing),
    }


def _intervals_as_json(intervals: Intervals) -> dict[str, Any]:
    return {
        "to_scores": _map_as_json(intervals.to_scores),
        "errors": numbers_as_json(intervals.errors),
        "variances": numbers_as_json(intervals.variances),
        "ordinal": numbers_as_json(intervals.is_ordinal),
        "stretches": numbers_as_json(intervals.stretches),
    }


def _fitted_as_json(fitted: Fitted) -> dict[str, Any]:
    precision = fitted.inputs.precision
    return {
        "to_terms": _map_as_json(fitted.inputs.to_functions),
        "precision": numbers_as_json(precision[:, : len(precision)]),
        "regressions": [
            {
                "columns": numbers_as_json(block.columns),
                "coefficients": numbers_as_json(block.coefficients),
                "bounds": numbers_as_json(block.bounds),
                "to_values": _map_as_json(block.to_values),
                "intervals": block.intervals and _intervals_as_json(block.intervals),
            }
            for block in fitted.outputs
        ],
    }


def _outcomes_as_json(outcomes: Outcomes) -> dict[str, Any]:
    described = [
        {
            "labels": None if each.categories is None else labels_as_json(each.categories),
            "nominal": each.is_nominal,
            "origin": each.origin,
            "column": each.column,
            "mixing": None if mixing is None else numbers_as_json(mixing),
        }
        for each, mixing in zip(outcomes.described, outcomes.mixings, strict=True)
    ]
    return {"described": described, **_fitted_as_json(outcomes.fitted)}


def predictor_as_json(predictor: Predictor) -> dict[str, Any]:
    outcomes = predictor.outcomes and _outcomes_as_json(predictor.outcomes)
    ranges = predictor.ranges
    return _fitted_as_json(predictor.fitted) | {
        "outcomes": outcomes,
        "noisy": predictor.is_noisy,
        "ranges": {
            "ends": numbers_as_json(ranges.ends),
            "beyond": numbers_as_json(ranges.beyond),
            "rows": ranges.rows,
            "together": ranges.together,
        },
    }


def _read_lines(field: Field, count: int) -> Lines:
    keys = "origins", "slopes", "intercepts"
    return Lines(*(field[key].numbers([count], gaps=True) for key in keys))


def _read_polylines(field: Field, count: int) -> Polylines:
    counts = field["counts"].counts(count, 2**31)
    knots = [field[key].numbers([int(counts.sum())]) for key in ("x", "y")]
    width = int(counts.max()) + 1
    require_memory(17 * count * width, "loading the model")
    x, y = np.zeros((2, count, width))
    in_use = places_in_use(counts, width)
    x[in_use], y[in_use] = knots
    return Polylines(x, y, counts)


def _read_rising(field: Field) -> np.ndarray:
    values = field.numbers([None])
    if values.size < 2 or not (values[1:] > values[:-1]).all():
        field.refuse("be two or more numbers in rising order")
    return values


def _read_functions(field: Field) -> ColumnFunctions | None:
    if field.value is None:
        return None
    values = _read_rising(field["values"])
    scores = None
    basis: IndicatorBasis | SplineBasis = IndicatorBasis(values)
    if spline := field.optional("spline"):
        scores = spline["scores"].numbers([values.size])
        degree = spline["degree"].integer(1, _MOST_DEGREE)
        basis = SplineBasis(_read_rising(spline["breaks"]), degree)
    mean = field["mean"].numbers([basis.size])
    mixing = field["mixing"].numbers([basis.size, None])
    return ColumnFunctions(values, scores, basis, mean, mixing)


def _read_inputs(field: Field, picks: int) -> Inputs:
    mapping = field["to_terms"]
    terms = 1 + picks
    to_functions: Polylines | Lines | Splines
    if (kind := mapping["type"].choice(["lines", "polylines", "splines"])) == "splines":
        to_functions = Splines([_read_functions(each) for each in mapping["picks"].each(picks)])
        terms = 1 + sum(to_functions.widths)
    else:
        to_functions = (_read_lines if kind == "lines" else _read_polylines)(mapping, picks)
    precision = field["precision"].numbers([terms, terms])
    return Inputs(to_functions, np.pad(precision, [(0, 0), (0, padded(terms) - terms)]))


def _read_intervals(field: Field, count: int) -> Intervals:
    field["to_scores"]["type"].choice(["polylines"])
    stretches = field.if_present("stretches")
    return Intervals(
        _read_polylines(field["to_scores"], count),
        field["errors"].numbers([count, CHANCES.size]),
        field["variances"].numbers([count]),
        field["ordinal"].counts(count, 1).astype(bool),
        stretches.numbers([count]) if stretches else np.ones(count),
    )


def _read_outputs(field: Field, width: int, terms: int) -> Outputs:
    columns = field["columns"].counts(None, width - 1)
    mapping = field["to_values"]
    to_values: Polylines | Lines | LikeliestLevel
    if not (targets := len(columns)):
        field["columns"].refuse("not be empty")
    if (kind := mapping["type"].choice(["lines", "polylines", "likeliest"])) == "likeliest":
        field["columns"].each(1)
        levels = mapping["levels"].numbers([None])
        targets = levels.size
        to_values = LikeliestLevel(levels, _read_lines(mapping["chances"], targets))
    else:
        to_values = (_read_lines if kind == "lines" else _read_polylines)(mapping, targets)
    intervals = field.optional("intervals")
    return Outputs(
        columns,
        field["coefficients"].numbers([targets, terms]),
        field["bounds"].numbers([targets, 2], gaps=True),
        to_values,
        _read_intervals(intervals, targets) if intervals else None,
    )


def _read_fitted(field: Field, picks: int, width: int) -> Fitted:
    inputs = _read_inputs(field, picks)
    blocks = field["regressions"].each()
    outputs = [_read_outputs(block, width, len(inputs.precision)) for block in blocks]
    if sorted(j for block in outputs for j in block.columns.tolist()) != list(range(width)):
        field["regressions"].refuse("hold every column once")
    return Fitted(inputs, outputs)


def _read_outcome(field: Field, name: Hashable, width: int) -> OutcomeColumn:
    is_nominal = field["nominal"].truth()
    column = field.optional("column")
    labels = field["labels"] if is_nominal else field.optional("labels")
    return OutcomeColumn(
        name,
        read_distinct(labels.each()) if labels else None,
        is_nominal,
        field["origin"].integer(-(2**63), 2**64),
        column.integer(0, width - 1) if column else None,
    )


def _read_outcomes(field: Field, names: list[Hashable], picks: int, width: int) -> Outcomes:
    entries = field["described"].each(len(names))
    described = [_read_outcome(*pair, width) for pair in zip(entries, names, strict=True)]
    mixings = [
        entry["mixing"].numbers([each.width, 1 + each.width]) if each.width > 1 else None
        for entry, each in zip(entries, described, strict=True)
    ]
    fitted = _read_fitted(field, picks, sum(each.width for each in described))
    return Outcomes(described, fitted, mixings)


def _read_ranges(field: Field, picks: int) -> Ranges:
    beyond = field["beyond"].counts(picks, 2**53).astype(float)
    rows = field["rows"].number()
    together = field["together"].number()
    if not 1 <= together <= rows:
        field["together"].refuse("be from 1 to the number of rows")
    return Ranges(field["ends"].numbers([picks, 2], gaps=True), beyond, rows, together)


def _ranges_of_bounds(fitted: Fitted, picks: list[int], rows: int) -> Ranges:
    """For a model that has none of its own. A pick's predictions span its range."""
    ends = np.full((fitted.width, 2), np.nan)
    for block in fitted.outputs:
        if not isinstance(block.to_values, LikeliestLevel):
            ends[block.columns] = block.to_values(block.bounds)
    slack = LINE_END_ROUNDING * np.diff(ends)
    return Ranges((ends + slack * [-1, 1])[picks], np.ones(len(picks)), rows)


def read_predictor(
    field: Field, columns: SavedColumns, picks: list[int], outcome_names: list[Hashable], rows: int
) -> Predictor:
    width = len(columns.names)
    outcomes, ranges = map(field.optional, ["outcomes", "ranges"])
    fitted = _read_fitted(field, len(picks), width)
    return Predictor(
        columns.schema(picks),
        _read_ranges(ranges, len(picks)) if ranges else _ranges_of_bounds(fitted, picks, rows),
        fitted,
        columns.names,
        dict(columns.categories),
        dict(columns.origins),
        _read_outcomes(outcomes, outcome_names, len(picks), width) if outcomes else None,
        field["noisy"].truth(),
    )
