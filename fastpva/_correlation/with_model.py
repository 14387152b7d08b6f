"""Decides which pairs the model for gaps estimates, and writes them over the pairwise ones."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .._data.columns import ColumnSet
from .._errors import listed
from .._gaps.following import following_columns
from .._runtime.parallel import Runner
from .estimators import Estimator, Settings
from .modelled import ModelledPairs
from .result import Correlation
from .support import PairEvidence
from .tiles import MatrixLayout, Square


def _thin_columns(evidence: PairEvidence) -> np.ndarray:
    varies = evidence.observed > 0
    found = [which[(own[:, varies] < 1).any(axis=1)] for which, own in evidence.discounts()]
    return np.concatenate([np.empty(0, int), *found])


def _write(
    matrix: np.ndarray,
    layout: MatrixLayout,
    pairs: tuple[np.ndarray, np.ndarray],
    values: np.ndarray,
    own: np.ndarray,
) -> None:
    """Each pair becomes its `own` share of what it was, and the rest of its new value."""
    rows, columns = layout.places(*pairs)
    wanted = (rows >= 0) & (columns >= 0) & (own < 1)
    places = rows[wanted], columns[wanted]
    before = matrix[places]
    matrix[places] = values[wanted] + np.nan_to_num(own[wanted] * (before - values[wanted]))
    if isinstance(layout, Square):
        matrix[places[::-1]] = matrix[places]


def with_model(
    result: Correlation, columns: ColumnSet, method: Estimator, settings: Settings, runner: Runner
) -> Correlation:
    """A column whose gaps follow the answers gets the model's estimates, under a latent method.

    Under a plan, so does a thin pair of any method, as far as its own rows fall short.
    """
    varying = columns.varying()
    is_planned = settings.missing == "planned"
    if varying.complete or not (is_planned or (settings.missing == "auto" and method.is_latent)):
        return result
    evidence = result._support or PairEvidence.of(columns, np.ones(columns.count))
    following = thin = np.empty(0, int)
    if method.is_latent:
        following = following_columns(columns, evidence.observed / evidence.weights.sum(), runner)
    if is_planned:
        # Only the gaps are planned, so the columns' own efficiency makes no pair thin here.
        evidence = replace(evidence, efficiency=np.ones(columns.count))
        thin = _thin_columns(evidence)
    leading = np.union1d(following, thin)
    if not leading.size:
        return result
    order = np.r_[leading, np.setdiff1d(varying.positions, leading)]
    kinds = np.array(result.kinds + (result.other_kinds or []))
    is_plain = (kinds[order] == "continuous") & method.needs_kinds
    follows = np.isin(np.arange(columns.count), following)
    rule = settings.zero_cells
    pairs = ModelledPairs(columns.only(order), method, follows[order], is_plain, rule, runner)
    layout = settings.layout
    changed = np.zeros(result.matrix.shape, bool)
    for rows, others, values in pairs.tiles(leading.size):
        i, j = np.nonzero(np.less.outer(np.arange(*rows), np.arange(*others)))
        down = order[slice(*rows)]
        across = order[slice(*others)]
        own = evidence.discounts_of(down)[:, across] if is_planned else np.ones(values.shape)
        own[follows[down]] = own[:, follows[across]] = 0
        where = down[i], across[j]
        _write(np.asarray(result.matrix), layout, where, values[i, j], own[i, j])
        _write(changed, layout, where, np.ones(i.size), np.floor(own[i, j]))
    # A yes/no gate is constant wherever its follow-ups are asked, so no slope on it can be known.
    first, second = result.flagged.constant_on_shared().T
    is_gate = follows[first] != follows[second + (settings.split or 0)]
    gates = [(first[is_gate], second[is_gate])]
    for places in gates if settings.split else [*gates, gates[0][::-1]]:
        np.asarray(result.matrix)[places] = np.nan
        changed[places] = False
    return _described(result, changed, [columns.names[j] for j in following], bool(thin.size))


def _described(
    result: Correlation, changed: np.ndarray, following: list[Hashable], has_thin: bool
) -> Correlation:
    notes = list(result.notes)
    if following:
        notes.append(
            f"Estimated from the model for gaps, since their gaps follow the other answers: "
            f"{listed(following)}."
        )
    if has_thin:
        notes.append("Pairs that few rows share are estimated with the model for gaps.")
    return replace(
        result,
        flagged=result.flagged.without(changed),
        modelled=following,
        _from_model=changed,
        notes=tuple(notes),
        _support=result._support and replace(result._support, is_planned=has_thin),
    )
