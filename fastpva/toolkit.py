"""What a front end needs besides the calls themselves.

The command line, the report, the plots and the scikit-learn selector are built on the public names
alone, and these are the ones that they share with any front end of yours.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ._data.containers import read_block
from ._data.table import Table
from ._data.weights import are_counts, read_weights
from ._declared import Option, check_option, documented, options_of
from ._errors import (
    InputError,
    OptionError,
    OptionTypeError,
    OptionValueError,
    Remedy,
    TooLittleDataError,
    counted,
    listed,
)
from ._files.options import Codes, File, Lines, Meanings, Names, Scales
from ._kernels.correlation.boundary import MIN_ROWS
from ._optional import require
from ._options import CorrelationMethod, SelectorOptions
from ._runtime.files import check_writable, replacing
from ._selection.methods import SELECTION_METHODS
from ._tabular import View, view_of
from ._text import printable, spreadsheet_text
from ._types import (
    ByColumn,
    BySubscale,
    Columns,
    ColumnsOrValues,
    Progress,
    Subscales,
    TableLike,
    Values,
)

__all__ = [
    "MIN_ROWS",
    "ByColumn",
    "BySubscale",
    "Codes",
    "Columns",
    "ColumnsOrValues",
    "CorrelationMethod",
    "File",
    "InputError",
    "Lines",
    "Meanings",
    "Names",
    "Option",
    "OptionError",
    "OptionTypeError",
    "OptionValueError",
    "Progress",
    "Remedy",
    "Scales",
    "SelectorOptions",
    "Subscales",
    "Table",
    "TableLike",
    "TooLittleDataError",
    "Values",
    "View",
    "as_frame",
    "as_table",
    "check_option",
    "check_writable",
    "counted",
    "documented",
    "listed",
    "options_of",
    "printable",
    "replacing",
    "require",
    "spreadsheet_text",
    "takes_nominal",
    "view_of",
    "weight_option",
]


def as_table(data: TableLike | Values, name: str = "data") -> Table:
    """Any container as the package reads it.

    Parameters
    ----------
    data : table or column
        A sparse matrix stays sparse.
    name : str, default "data"
        What a message calls it.

    Returns
    -------
    Table
        The numbers, with their names and categories.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> toolkit.as_table({"smokes": ["no", "yes", "no"]}).categories
    {0: ['no', 'yes']}
    """
    return read_block(data, name, keep_sparse=True)


def as_frame(data: TableLike, only: Iterable[Hashable] | None = None) -> Any:
    """A data frame in a form that narwhals reads. Any other container stays as it is.

    Parameters
    ----------
    data : table
        Arrow's batches and mappings of Arrow arrays become an Arrow table.
    only : names, optional
        The columns to keep. The others are not read, so they may hold anything.

    Returns
    -------
    table
        Of the same library as `data`.

    Examples
    --------
    >>> import pandas
    >>> from fastpva import toolkit
    >>> toolkit.as_frame(pandas.DataFrame({"a": [1], "b": [2]}), ["b"]).shape
    (1, 1)
    """
    from ._data.frames import only_columns, whole_arrow  # narwhals is slow to import

    return whole_arrow(data) if only is None else only_columns(data, set(only))


def weight_option(weights: Values | None, rows: int, name: str) -> dict[str, np.ndarray]:
    """For a front end with one kind of weight, where whole numbers repeat their rows.

    Parameters
    ----------
    weights : column or None
        One for each row, or None for ones.
    rows : int
        How many rows there are.
    name : str
        What a message calls them.

    Returns
    -------
    dict
        They are checked, and stand under "counts" if all are whole, or else under "weights".

    Examples
    --------
    >>> from fastpva import toolkit
    >>> list(toolkit.weight_option([1, 3], 2, "sample_weight"))
    ['counts']
    """
    values = read_weights(weights, rows, name)
    return {"counts" if are_counts(values) else "weights": values}


def takes_nominal(method: str) -> bool:
    """Whether a method of `select` takes columns of classes with no order.

    Parameters
    ----------
    method : str
        Its name.

    Returns
    -------
    bool
        False for a name that is not known.

    Examples
    --------
    >>> from fastpva import toolkit
    >>> toolkit.takes_nominal("additive")
    True
    """
    return method in SELECTION_METHODS and SELECTION_METHODS[method].takes_nominal
