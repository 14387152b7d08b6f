"""Every option, declared once with its type, default, check and help.

The signatures and docstrings of the Python calls, the parameters of `PVASelector` and the flags of
the command line are all made from these declarations; see `_declared`.
"""

from typing import Annotated, Literal, TypedDict

from ._declared import (
    Option,
    at_least,
    between,
    finite,
    float_type,
    runs_tasks,
    share,
    shows_progress,
    up_to,
)
from ._errors import MOST_REPEATS, MOST_THREADS
from ._types import (
    AnswerRange,
    ByColumn,
    BySubscale,
    Columns,
    ColumnsOrValues,
    Executor,
    FloatType,
    Progress,
    Subscales,
    Values,
)

# Each is the name of a file in `_correlation/methods`.
CorrelationMethod = Literal["latent", "pearson", "spearman", "copula", "polychoric"]
Method = Literal["predictive", CorrelationMethod, "covariance", "additive"]
# Each is the name of a file in `_selection/objectives`.
Criterion = Literal["trace", "determinant", "frobenius"]
Missing = Literal["auto", "planned", "pairwise", "complete", "impute"]
ZeroCells = Literal["shrink", "half", "none"]
# A reading with an error of more deviations than this tells nothing.
_MOST_NOISE = 1000


# fmt: off
class Threads(TypedDict, total=False):
    threads: Annotated[int | None, Option(None, between(1, MOST_THREADS),
        "How many threads to use. The default is one for each core.")]


class Running(Threads, total=False):
    progress: Annotated[Progress, Option(None, shows_progress,
        "Whether to show a bar. By default, long work shows one on a terminal or in a notebook. "
        "In Python, a function is called with (stage, done, total).")]


class Distributed(Running, total=False):
    executor: Annotated[Executor | None, Option(None, runs_tasks,
        "A concurrent.futures executor or a Dask client, on which tiles or resamples are run.")]


class Seeded(TypedDict, total=False):
    seed: Annotated[int, Option(0, at_least(0), "The seed for everything that is drawn at random.")]


class RowWeights(TypedDict, total=False):
    weights: Annotated[Values | None, Option(None, None,
        "Sampling weights, one for each row. Only their ratios matter.")]
    layer: Annotated[str | None, Option(None, None,
        "The layer of an AnnData object that is read in place of its X.")]
    counts: Annotated[Values | None, Option(None, None,
        "How many identical rows each row stands for.")]


class Estimating(Seeded, total=False):
    ordinal: Annotated[Columns, Option(None, None,
        "The columns that polychoric treats as ordinal, or True for all. The default is ordered "
        "categories and columns with at most 12 distinct values.")]
    missing: Annotated[Missing, Option("auto", None,
        "The default uses every observed value, and expects the same gaps in new rows. Planned "
        "says that the gaps are by design, and that everyone will answer the picks. The rest: "
        "pairwise takes each correlation from its own rows alone; complete uses only the rows "
        "with no gap; and impute fills gaps once by predictive mean matching.")]
    zero_cells: Annotated[ZeroCells, Option("shrink", None,
        "The rule for a latent or polychoric pair whose estimate would be 1 or -1.")]
    dtype: Annotated[FloatType | None, Option(None, float_type,
        "float64 (the default) or float32, for the matrix. Estimation is always in float64.")]


class Picking(Seeded, total=False):
    include: Annotated[Columns, Option((), None,
        "Columns that are picked first. They count toward the number of picks.")]
    exclude: Annotated[Columns, Option((), None,
        "Columns that are never picked, but still have to be explained.")]
    restarts: Annotated[int | None, Option(None, between(0, MOST_REPEATS),
        "How many random starts a swap search adds. The default is up to 30, by the size.")]


class Searching(Picking, total=False):
    target: Annotated[float | None, Option(None, share,
        "Stop as soon as this share of the variance is explained.")]
    floor: Annotated[float | ByColumn | None, Option(None, None,
        "Find the fewest picks, or with costs the cheapest, from which every column is expected "
        "to be predicted this well in new rows: one share for all, or one for each column.")]
    search: Annotated[Literal["greedy", "swap", "exact"], Option("greedy", None,
        "Add the best column each time, then also exchange picks, or then also prove the best "
        "subset by branch and bound.")]
    criterion: Annotated[Criterion, Option("trace", None,
        "The measure of the remaining covariance that is minimised.")]
    subscales: Annotated[Subscales | None, Option(None, None,
        "Groups of columns: each label with its columns, or one label for each column.")]
    min_per_subscale: Annotated[BySubscale | None, Option(None, None,
        "The fewest picks in a subscale: one number for all, or one for each label.")]
    max_per_subscale: Annotated[BySubscale | None, Option(None, None,
        "The most picks in a subscale: one number for all, or one for each label.")]
    bundles: Annotated[Subscales | None, Option(None, None,
        "Columns that come together, such as those of one test: each label with its columns, or "
        "one label for each column. A bundle is picked whole, and is one pick.")]
    costs: Annotated[ByColumn | None, Option(None, None,
        "A cost for every bundle, and for every other column that can be picked.")]
    budget: Annotated[float | None, Option(None, at_least(0), "The most that the picks may cost.")]
    importance: Annotated[ByColumn | None, Option(None, None,
        "A weight on each column's variance. It is 1 for a column that is not named.")]
    time_limit: Annotated[float, Option(60.0, at_least(0),
        "The seconds that an exact search may take.")]
    repair: Annotated[Literal["auto", "clip", "nearest", "fast"], Option("auto", None,
        "How an indefinite matrix is repaired. The default clips its eigenvalues, approximately "
        "if it has over 2,000 variables.")]


class Selecting(Searching, Estimating, total=False):
    outcomes: Annotated[ColumnsOrValues, Option(None, None,
        "What the picks must also explain, and is never picked: columns of the data, or in Python "
        "values by row.")]
    outcome_weight: Annotated[float, Option(1.0, finite,
        "How much the outcomes count together, if all the columns together count 1.")]
    covariates: Annotated[ColumnsOrValues, Option(None, None,
        "What is taken out of every column first, such as site or age: columns of the data, or in "
        "Python values by row.")]
    wide: Annotated[bool | None, Option(None, None,
        "Whether to work without a p by p matrix. By default the cheaper exact route is taken.")]


class WithMethod(TypedDict, total=False):
    method: Annotated[Method, Option("predictive", None,
        "The default picks what best predicts new rows. The others are the correlations, "
        "covariance for columns that share a unit, and additive for curved dependence.")]
    noise: Annotated[float | None, Option(None, up_to(_MOST_NOISE),
        "The error that future readings of the picks will have, as a multiple of a typical "
        "column's standard deviation. It is for the default method and for covariance.")]


class Grouped(TypedDict, total=False):
    groups: Annotated[Values | None, Option(None, None,
        "One label for each row. Rows with the same label, such as one person's visits, are kept "
        "together.")]
    blocks: Annotated[bool | None, Option(None, None,
        "Whether blocks of neighbouring rows are held out, shuffled and resampled together. "
        "Without groups, the default is to do so if neighbours are found to be alike.")]


class Folded(Grouped, total=False):
    folds: Annotated[int, Option(5, between(2, MOST_REPEATS),
        "How many parts the rows are divided into.")]


class ByGroup(TypedDict, total=False):
    by: Annotated[str | Values | None, Option(None, None,
        "A column of the data, or in Python one label for each row. The held-out share is also "
        "given within each label.")]


class MatrixOptions(Searching, Running, total=False):
    assume_psd: Annotated[bool, Option(False, None,
        "Skip the check for an indefinite matrix. A negative residual variance is then an error.")]


class Shortening(Picking, total=False):
    min_alpha: Annotated[float | None, Option(None, share,
        "The least Cronbach's alpha that each short scale must have in these rows.")]
    min_reversed: Annotated[BySubscale, Option(0, None,
        "The fewest reversed items to keep: one number for all scales, or one for each.")]
    facets: Annotated[Subscales | None, Option(None, None,
        "Parts of a scale that must stay represented: each label with its items. The default is "
        "those of the key's table.")]
    min_per_facet: Annotated[BySubscale, Option(1, None,
        "The fewest items to keep from a facet: one number for all, or one for each.")]
    answer_range: Annotated[AnswerRange | None, Option(None, None,
        "The lowest and the highest possible answer: one pair for all items, or one for each scale "
        "or item. By default it is the one that the data declare, or that a scale's answers "
        "plainly show.")]
    min_answered: Annotated[float, Option(0.5, share,
        "The share of a scale's items that a row must answer to get a score.")]
    missing: Annotated[Literal["auto", "planned"], Option("auto", None,
        "The default expects the same gaps in new rows, and so avoids an item that is often "
        "skipped. Planned says that everyone will answer the items that are kept.")]
    longest: Annotated[int | None, Option(None, at_least(1),
        "The greatest length to give figures for. The default is 12, or twice the form's if more.")]


# What each call takes.
class ShortFormOptions(Distributed, RowWeights, Folded, Shortening, total=False): ...
class CorrelationOptions(Distributed, Estimating, RowWeights, total=False): ...
class SelectorOptions(Threads, Selecting, WithMethod, total=False):
    """The options of `select` that hold for any rows, as an estimator's parameters must."""
class SelectOptions(Distributed, RowWeights, Grouped, SelectorOptions, total=False): ...
class CrossValidateOptions(SelectOptions, Folded, ByGroup, total=False): ...
class StabilityOptions(SelectOptions, total=False): ...
class CompareOptions(Distributed, RowWeights, Selecting, Folded, total=False): ...
class StudyOptions(Distributed, Seeded, total=False): ...
# fmt: on


class Options(CrossValidateOptions, MatrixOptions, total=False):
    """All of them, as the package holds them once they are checked."""
