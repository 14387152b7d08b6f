"""How a selection was made, as a paragraph for a paper."""

from .. import CrossValidation, Selection, SelectionDesign, Stability
from ..toolkit import counted
from .wording import SOFTWARE, in_words, kept_together, weighting

REFERENCES = (
    "McCabe (1984). Principal variables. Technometrics 26, 137-144.",
    "Clark-Boucher and Miller. Principal variables analysis for non-Gaussian data.",
)
_CRITERIA = {
    "trace": "the total residual variance",
    "determinant": "the determinant of the residual covariance matrix",
    "frobenius": "the sum of squares of the residual covariance matrix",
}
_SEARCHES = {
    "greedy": "Variables were added one at a time",
    "swap": "Variables were added one at a time and then exchanged with others",
    "exact": "Subsets were searched by branch and bound",
}
_GAPS = {
    "complete": "Only rows without missing values were used.",
    "impute": "Missing values were imputed once, by predictive mean matching.",
    "mean": "In the search, a missing value counted as its variable's mean.",
    "drawn": "Missing values were taken to be planned. In the search, each was drawn once from a "
    "factor model that was fitted to the observed values by likelihood.",
    "modelled": "Missing values were taken to be planned. Each correlation used the rows in which "
    "both variables had a value, and where those were few, a factor model of all observed values.",
    "pairwise": "Each correlation used the rows in which both variables had a value.",
}


def _roles(selection: Selection, weight: float) -> list[str]:
    sentences = []
    if selection.covariates:
        names = in_words(selection.covariates)
        sentences.append(f"The effects of {names} were first removed from every variable.")
    if selection.outcomes:
        share = "as much as" if weight == 1 else f"{weight:g} times as much as"
        sentences.append(
            f"The selection also had to explain {in_words(selection.outcomes)}, which counted "
            f"{share} all the variables together and could not be selected."
        )
    return sentences


def _floor(selection: Selection, floor: tuple[float, float]) -> list[str]:
    lowest, highest = (f"{100 * share:g}%" for share in floor)
    aim = f"at least {lowest} of each variable's variance was expected to be predicted"
    if lowest != highest:
        span = f"from {lowest} to {highest}" if floor[0] else f"at most {highest}"
        aim = f"each variable that had a floor ({span}) was expected to reach it"
    rows = " in new rows, by generalised cross-validation" if selection.n_rows else ""
    sentences = [
        f"Variables were added one at a time, and needless ones then dropped, so that {aim}{rows}."
    ]
    if selection.below_floor:
        sentences.append(f"That was not reached for {in_words(selection.below_floor)}.")
    elif selection.cost is not None:
        sentences.append("The search aimed at the lowest cost.")
    return sentences


def _bundles(selection: Selection) -> list[str]:
    if not selection.bundles:
        return []
    listing = "; ".join(f"{label} ({in_words(own)})" for label, own in selection.bundles.items())
    return [f"These sets of variables could only be selected whole, as one pick each: {listing}."]


def _search(selection: Selection, design: SelectionDesign) -> list[str]:
    if design.floor:
        return _floor(selection, design.floor)
    how = f"{_SEARCHES[selection.search]}, to minimise {_CRITERIA[selection.criterion]}"
    is_plain = (selection.search, selection.criterion) == ("greedy", "trace")
    if is_plain:
        how += design.greedy_rule
    if selection.search == "exact":
        how += (
            ", and the subset was proved optimal"
            if selection.proved_optimal
            else "; the search reached its time limit, so a better subset may exist"
        )
    return [f"{how}."]


def _constraints(design: SelectionDesign) -> list[str]:
    sentences = []
    if design.noise:
        sentences.append(
            f"Future readings were taken to have an error of {design.noise:g} times a typical "
            "variable's standard deviation."
        )
    if design.target is not None:
        sentences.append(f"The aim was to explain {100 * design.target:g}% of the variance.")
    if design.included:
        sentences.append(f"We required {in_words(design.included)}.")
    if design.excluded:
        sentences.append(f"We did not allow {in_words(design.excluded)} to be selected.")
    limits = []
    for label, (least, most) in design.limits.items():
        ends = []
        if least:
            ends.append(f"at least {least}")
        if most is not None:
            ends.append(f"at most {most}")
        if ends:
            limits.append(f"{' and '.join(ends)} from {label}")
    if limits:
        sentences.append(f"The selection had to hold {'; '.join(limits)}.")
    if design.budget is not None:
        sentences.append(f"The selected variables could cost at most {design.budget:g} in all.")
    if design.has_importance:
        sentences.append("Each variable's variance was weighted by a stated importance.")
    return sentences


def _held_out(held_out: CrossValidation, size: int, noun: str) -> list[str]:
    together = kept_together(held_out.grouped, held_out.block_rows)
    last = size - 1
    sentences = [
        f"We then repeated the scoring, the selection and the ridge regressions in "
        f"{len(held_out.by_fold)}-fold cross-validation{together}.",
        f"In held-out rows, {counted(size, noun)} predicted {held_out.in_words(size)}.",
    ]
    if held_out.new_rows:
        sentences.append("The regressions drew on a factor model of all the observed values.")
    if held_out.outcome_held_out is not None and held_out.outcome_held_out_se is not None:
        sentences.append(
            f"Of the outcomes' variance, they predicted {held_out.outcome_held_out[last]:.1%} "
            f"(standard error {held_out.outcome_held_out_se[last]:.1%})."
        )
    return sentences


def methods_paragraph(
    selection: Selection,
    design: SelectionDesign,
    held_out: CrossValidation | None,
    stability: Stability | None,
) -> list[str]:
    size = len(selection.names)
    count = design.n_variables
    basis = counted(selection.n_rows, "row") + " of data" if selection.n_rows else "a given matrix"
    sentences = [
        f"We selected {size:,} of {counted(count, 'variable')} by principal variables analysis "
        f"(McCabe, 1984; Clark-Boucher and Miller), from {basis}, with {SOFTWARE}."
    ]
    if design.representation:
        sentences.append(design.representation)
    sentences += weighting(design)
    if design.gaps:
        sentences.append(_GAPS[design.gaps])
    if design.modelled:
        sentences.append(
            f"The missing values of {in_words(design.modelled)} depended on the other answers, so "
            "their correlations were estimated from a factor model of all observed values."
        )
    if selection.repair:
        sentences.append(str(selection.repair))
    sentences += [
        *_roles(selection, design.outcome_weight),
        *_bundles(selection),
        *_search(selection, design),
        *_constraints(design),
        f"In sample, the selection ({in_words(selection.names)}) explained "
        f"{selection.explained[-1]:.1%} of {selection.share_of}.",
    ]
    if selection.cost is not None:
        sentences.append(f"It cost {selection.cost:g}.")
    if selection.outcome_explained is not None:
        sentences.append(f"It explained {selection.outcome_explained[-1]:.1%} of the outcomes.")
    if held_out is not None:
        sentences += _held_out(
            held_out, len(selection.purchases), "pick" if selection.bundles else "variable"
        )
    if stability is not None:
        found = stability.frequency[selection.indices]
        sentences.append(
            f"The selected variables were chosen again in {found.min():.0%} to {found.max():.0%} "
            f"of {len(stability.subsets):,} bootstrap samples."
        )
    return sentences
