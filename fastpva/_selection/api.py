"""`select` and `select_matrix`."""

from dataclasses import replace
from typing import Unpack

from .._correlation.result import Correlation
from .._data.matrix import read_matrix
from .._data.streams.stream import Stream
from .._declared import check_truth, declared, differing, documented, read_options
from .._errors import OptionValueError, warn_once
from .._files.record import FileRecord
from .._options import Estimating, MatrixOptions, Options, RowWeights, Seeded, SelectOptions
from .._runtime.parallel import Runner
from .._types import Rows, TableLike
from .job import Job, check_floor
from .methods import SELECTION_METHODS
from .read_request import read_request
from .result import Selection
from .run import select_from_rows, select_from_source, select_from_stream
from .sources.matrix import from_correlation, from_matrix
from .streamed import StreamedJob, opened_for_selection


def _refuse_estimating(result: Correlation, given: SelectOptions, options: Options) -> None:
    settled = declared(Estimating).keys() - declared(Seeded).keys() | declared(RowWeights).keys()
    settled |= {"outcomes", "covariates", "outcome_weight", "noise", "groups", "blocks"}
    changed = [name for name in differing(SelectOptions, given) if name in settled]
    if given.get("missing") == "pairwise" and not result.modelled:
        changed.remove("missing")
    if given.get("method", result.method) != result.method:
        changed.append("method")
    if options["wide"]:
        changed.append("wide")
    if changed:
        raise OptionValueError(
            changed[0],
            f"cannot be changed: data is a {result.method} Correlation, already estimated",
        )


def _from_estimate(
    result: Correlation, q: int | None, options: Options, runner: Runner
) -> Selection:
    result._require_square()
    if options["floor"] is not None:
        check_floor(SELECTION_METHODS[result.method], has_outcomes=False)
    request = read_request(result.names, q, options)
    return select_from_source(from_correlation(result, request, runner), request, runner)


@documented
def select(
    data: Rows | Correlation, q: int | None = None, **options: Unpack[SelectOptions]
) -> Selection:
    """Pick the few columns that best stand for all of them.

    The picks S leave the least variance, tr Cov(X | X_S), when every column is regressed on them.
    The method decides the scale of X. A `Correlation` can be given as data, and keeps its method.

    Parameters
    ----------
    {data}
    {chunks}
    {q}
    {options}

    Returns
    -------
    Selection
        The picks, the share that they explain in sample, and the means to predict the rest.

    See Also
    --------
    cross_validate : The share that holds on new rows.

    References
    ----------
    McCabe (1984), Principal variables, *Technometrics* 26, 137-144.

    {paper}

    Examples
    --------
    >>> import fastpva
    >>> data = {"a": [1, 2, 3, 4, 5], "b": [2, 4, 6, 8, 9], "c": [3, 1, 5, 2, 4]}
    >>> fastpva.select(data, 2).names
    ['a', 'c']
    """
    checked: Options = read_options("select", SelectOptions, options, Options)
    runner = Runner.of(checked)
    given = data
    data, checked = opened_for_selection(given, checked, runner)
    if isinstance(data, Stream):
        selection = select_from_stream(StreamedJob.of(data, q, checked, False, runner), runner)
    elif isinstance(data, Correlation):
        _refuse_estimating(data, options, checked)
        selection = _from_estimate(data, q, checked, runner)
    else:
        selection = select_from_rows(Job.of(data, q, checked), runner)
    warn_once(selection.notes)
    return replace(selection, file=FileRecord.of(given, selection.names))


@documented
def select_matrix(
    matrix: TableLike | Correlation,
    q: int | None = None,
    *,
    overwrite: bool = False,
    **options: Unpack[MatrixOptions],
) -> Selection:
    """Pick from a covariance or correlation matrix, on its own scale.

    Parameters
    ----------
    {matrix}
    {q}
    overwrite : bool, default False
        Allow the matrix to be used as working space, which can save a copy of it.
    {options}

    Returns
    -------
    Selection
        The picks. With no rows behind it, it cannot predict.

    References
    ----------
    McCabe (1984), Principal variables, *Technometrics* 26, 137-144.

    Examples
    --------
    >>> import fastpva
    >>> fastpva.select_matrix([[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]], 2).indices
    array([1, 2])
    """
    checked: Options = read_options("select_matrix", MatrixOptions, options, Options)
    runner = Runner.of(checked)
    overwrite = check_truth("overwrite", overwrite)
    if isinstance(matrix, Correlation):
        selection = _from_estimate(matrix, q, checked, runner)
    else:
        given = read_matrix(matrix, runner, overwrite)
        request = read_request(given.names, q, checked)
        source = from_matrix(given, request, runner, checked["assume_psd"])
        selection = select_from_source(source, request, runner)
    warn_once(selection.notes)
    return replace(selection, file=FileRecord.of(matrix, ()))
