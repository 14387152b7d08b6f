"""`read_new`: the rows of a later file, for a selection or a short form."""

from typing import Unpack

from ._data.schema import Schema
from ._declared import documented, read_options
from ._files.options import File, NewRowArguments, ReadOptions
from ._files.uses.new_rows import NewRows, read_new_rows, read_new_sparse_rows
from ._files.uses.sparse_files import is_sparse_file
from ._forms.result import ShortForm
from ._runtime.files import as_path
from ._selection.result import Selection


def _needs(result: Selection | ShortForm) -> tuple[Schema, dict[str, tuple[float, float]]]:
    """The columns to read, and any answer ranges that they have."""
    if isinstance(result, ShortForm):
        ranges = {str(name): ends for name, ends in result.answer_range.items()}
        return result.scoring.schema, ranges
    if not isinstance(result, Selection):
        raise TypeError(f"result must be a Selection or a ShortForm, not {type(result).__name__}")
    if result._fit is None:
        raise ValueError("this is a selection from a matrix, which cannot predict")
    return result._predictor.picks, {}


@documented
def read_new(
    result: Selection | ShortForm, path: File, **options: Unpack[NewRowArguments]
) -> NewRows:
    """Read the columns that a result needs from a later file, as the first file's were read.

    Parameters
    ----------
    result : Selection or ShortForm
        It may come from `load`.
    path : str or path
        The file. Its other columns may hold anything.
    {options}

    Returns
    -------
    NewRows
        Every row of the file, with its id.

    Examples
    --------
    >>> import fastpva, pathlib, tempfile
    >>> selection = fastpva.select({"a": [1, 2, 3, 4], "b": [2, 4, 6, 8]}, 1, method="pearson")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "later.csv")
    ...     _ = path.write_text("id,a\\nP7,2.5\\n")
    ...     rows = fastpva.read_new(selection, path, id="id")
    >>> rows.ids["id"].tolist(), selection.predict(rows.table).round(1).tolist()
    (['P7'], [[2.5, 5.0]])
    """
    checked = ReadOptions(**read_options("read_new", NewRowArguments, options))
    schema, ranges = _needs(result)
    path = as_path(path)
    if is_sparse_file(path):
        return read_new_sparse_rows(path, schema, checked)
    return read_new_rows(path, schema, result.codebook, ranges, checked)
