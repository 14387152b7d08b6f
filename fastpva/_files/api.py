"""`read`: a file as a table."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

from .._declared import documented, read_options
from .._errors import warn_once
from .._runtime.files import as_path
from .codebook import Codebook
from .dataset import Dataset
from .doubts import DoubtError
from .inspection import Inspection
from .options import File, ReadArguments, ReadOptions

# The readers are imported on use, so that the command line's help does not pay for them.


@contextmanager
def _reading(
    call: str, codebook: File | Codebook | None, given: Mapping[str, Any]
) -> Iterator[ReadOptions]:
    """The checked options. A doubt then names the caller's own codebook, not what it became."""
    from .codebook_file import read_codebook
    from .uses.keyed import with_own_entries

    if not isinstance(codebook, str | os.PathLike | Codebook | None):
        raise TypeError(f"codebook must be a file or a Codebook, not a {type(codebook).__name__}")
    checked = read_options(call, ReadArguments, given)
    if isinstance(codebook, Codebook):
        checked["codebook"] = codebook
    elif codebook is not None:
        codebook = os.fspath(codebook)
        checked["codebook"] = read_codebook(codebook)
    try:
        yield with_own_entries(ReadOptions(**checked))
    except DoubtError as error:
        error.options.pop("codebook", None)
        if codebook is not None:
            error.options["codebook"] = codebook
        raise


def _read(path: Path, options: ReadOptions) -> Dataset:
    from .reader import read_dataset
    from .uses.keyed import read_keyed
    from .uses.matrix import read_matrix_file
    from .uses.sparse_files import is_sparse_file, read_sparse_file

    if options.matrix:
        return read_matrix_file(path, options)
    if is_sparse_file(path):
        return read_sparse_file(path, options)
    return read_keyed(path, options) if options.key else read_dataset(path, options)


@documented
def read(
    path: File, codebook: File | Codebook | None = None, **options: Unpack[ReadArguments]
) -> Dataset:
    """Read a text, spreadsheet, Parquet, SPSS or Stata file. This needs the ``cli`` extra.

    Parameters
    ----------
    path : str or path
        The file. Its suffix gives its format. AnnData and Matrix Market files are read too, and so
        is a folder of Cell Ranger's.
    codebook : str, path or Codebook, optional
        A table of each column's role, missing codes and order of answers, as ``fastpva inspect``
        writes it, or the ``codebook`` of an earlier result.
    {options}

    Returns
    -------
    Dataset
        It is accepted wherever data are, prints how the file was read, and has ``to_frame()``.
        A warning names every column that was left out without being asked.

    Raises
    ------
    DoubtError
        If the file can be read in more than one way. It lists every doubt, and its ``options``
        hold the likeliest answers.

    Examples
    --------
    >>> import fastpva, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "survey.csv")
    ...     _ = path.write_text("id;a;b\\n1;2;1,5\\n2;UNK;2,5\\n3;4;2,0\\n")
    ...     data = fastpva.read(path, missing_codes="UNK")
    >>> data.names, data.left_out
    (['a', 'b'], {'id': 'identifiers'})
    """
    with _reading("read", codebook, options) as checked:
        data = _read(as_path(path), checked)
    warn_once(data._surprises())
    return data


@documented
def inspect(
    path: File, codebook: File | Codebook | None = None, **options: Unpack[ReadArguments]
) -> Inspection:
    """Show how `read` would take each column of a file, without stopping at a doubt.

    Parameters
    ----------
    path : str or path
        The file.
    codebook : str, path or Codebook, optional
        As for `read`.
    {options}

    Returns
    -------
    Inspection
        Its ``to_frame()`` is a codebook, which you can correct and give to `read`.

    Examples
    --------
    >>> import fastpva, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "survey.csv")
    ...     _ = path.write_text("id,a,b\\n1,2,1.5\\n2,3,2.5\\n3,4,2.0\\n")
    ...     found = fastpva.inspect(path)
    >>> [row["role"] for row in found.rows]
    ['id', 'variable', 'variable']
    """
    from .reader import examine
    from .uses.description import describe

    with _reading("inspect", codebook, options) as checked:
        found = examine(as_path(path), checked)
    return Inspection(found.data, describe(found), found.doubts)


def read_key(path: str | os.PathLike[str]) -> dict[str, list[str]]:
    """Read a questionnaire's scoring key from a table. This needs the ``cli`` extra.

    Parameters
    ----------
    path : str or path
        A text file or a workbook with the columns ``item``, ``scale`` and ``reversed``, or a
        codebook whose scales are filled in.

    Returns
    -------
    dict
        Each scale's items, with a minus before the reversed ones, as `short_form` takes them.
        It remembers a column ``facet`` too, which `short_form` then uses.

    Examples
    --------
    >>> import fastpva, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "key.csv")
    ...     _ = path.write_text("item,scale,reversed\\nrested,Calm,no\\ntense,Calm,yes\\n")
    ...     fastpva.read_key(path)
    {'Calm': ['rested', '-tense']}
    """
    from . import codebook_file

    return codebook_file.read_key(path)
