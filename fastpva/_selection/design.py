"""What was asked of a selection, as plain values."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .job import Job
from .methods import SELECTION_METHODS
from .request import Request
from .sources.base import Source


@dataclass(frozen=True)
class SelectionDesign:
    """What was asked of a selection, and how its rows were treated.

    Attributes
    ----------
    n_variables : int
        How many columns vary, and are neither outcomes nor covariates.
    representation : str
        How the method represents the variables, in sentences. It is empty for a matrix.
    greedy_rule : str
        What the method adds to a plain greedy search, as the end of a sentence.
    has_substitutes : bool
        Whether the method can give substitutes and coefficients.
    included, excluded : list
        The variables or bundles that had to be picked, and those that could not be.
    limits : dict
        For each subscale, the fewest picks and the most, which is None if there is no limit.
    target, budget, noise : float or None
        Those options.
    outcome_weight : float
        That option.
    has_importance : bool
        Whether the variables differ in importance.
    is_weighted : bool
        Whether the rows have unequal sampling weights.
    observations : float or None
        How many observations the rows stand for, if they have counts.
    gaps : str or None
        How the search treated gaps: "complete", "impute", "mean", "drawn", "pairwise", or
        "modelled" for pairwise with thin pairs from the model for gaps. None without any.
    modelled : list
        The columns whose correlations came from that model, since their gaps follow the answers.
    predicted_share_of : str or None
        What a held-out share is a share of. It is None for a matrix.
    floor : tuple or None
        The lowest and the highest of the columns' floors, if one was asked for.
    """

    n_variables: int
    representation: str
    greedy_rule: str
    has_substitutes: bool
    included: list[Hashable]
    excluded: list[Hashable]
    limits: dict[Hashable, tuple[int, int | None]]
    target: float | None
    budget: float | None
    noise: float | None
    outcome_weight: float
    has_importance: bool
    modelled: list[Hashable]
    is_weighted: bool = False
    observations: float | None = None
    gaps: str | None = None
    predicted_share_of: str | None = None
    floor: tuple[float, float] | None = None


def design_of(source: Source, request: Request) -> SelectionDesign:
    rules = request.constraints
    width = source.width
    analysed = source.varies[:width]
    if source.roles:
        analysed = analysed & ~source.roles.set_aside
    method = SELECTION_METHODS[source.method] if source.method else None
    purchases = request.purchases
    units = purchases.labels if purchases else source.names
    could_be = purchases.among(analysed).sizes > 0 if purchases else analysed
    floors = np.empty(0) if request.floors is None else request.floors[:width][analysed]
    limits = zip(rules.labels, rules.least.tolist(), rules.most.tolist(), strict=False)
    return SelectionDesign(
        n_variables=int(analysed.sum()),
        representation=method.description if method else "",
        greedy_rule=method.greedy_description if method else "",
        has_substitutes=method is None or method.has_covariance,
        included=[units[j] for j in rules.include],
        excluded=[units[j] for j in np.flatnonzero(could_be & ~rules.eligible[: could_be.size])],
        limits={label: (least, most if most < width else None) for label, least, most in limits},
        target=request.target,
        budget=rules.budget if np.isfinite(rules.budget) else None,
        noise=request.options["noise"],
        outcome_weight=request.options["outcome_weight"],
        has_importance=bool(analysed.any() and np.ptp(request.importance[:width][analysed])),
        modelled=list(source.modelled),
        floor=(float(floors.min()), float(floors.max())) if floors.size else None,
    )


def _gaps(job: Job, gaps_as: str | None) -> str | None:
    missing = job.request.options["missing"]
    if missing != "complete" and job.columns.varying().complete:
        return None
    if missing == "planned" and not job.method.is_pairwise:
        return gaps_as or "impute"
    return gaps_as or {"auto": "pairwise", "planned": "modelled"}.get(missing, missing)


def with_rows(design: SelectionDesign, job: Job, gaps_as: str | None) -> SelectionDesign:
    sampling = job.columns.weights.sampling()
    return replace(
        design,
        is_weighted=sampling.is_weighted,
        observations=sampling.observations,
        gaps=_gaps(job, gaps_as),
        predicted_share_of=job.predicted_share_of,
    )
