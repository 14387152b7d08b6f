"""`read`: a file as a table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from .._errors import check_count, check_number, warn_once
from .codebook import Codebook
from .dataset import Dataset
from .doubts import DoubtError

Names = str | Sequence[str]
CodeList = str | float | Sequence[str | float]


def _texts(values: CodeList) -> list[str]:
    many = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    return [str(value) for value in many]


def _code_items(codes: CodeList | Mapping[str, CodeList]) -> list[str]:
    if isinstance(codes, Mapping):
        return [f"{name}={code}" for name, own in codes.items() for code in _texts(own)]
    return _texts(codes)


def _scales(levels: Sequence[Any]) -> list[list[str]]:
    is_one_scale = len(levels) > 0 and isinstance(levels[0], str | int | float)
    return [_texts(scale) for scale in ([levels] if is_one_scale else levels)]


def read(
    path: str | os.PathLike[str],
    codebook: str | os.PathLike[str] | Codebook | None = None,
    *,
    columns: Names = (),
    drop: Names = (),
    keep: Names = (),
    keep_nominal: bool | Names = False,
    keep_empty_rows: bool = False,
    min_observed: float = 0.0,
    missing_codes: CodeList | Mapping[str, CodeList] = (),
    valid_codes: CodeList | Mapping[str, CodeList] = (),
    levels: Sequence[str] | Sequence[Sequence[str]] = (),
    levels_either_way: Sequence[str] | Sequence[Sequence[str]] = (),
    same_as: Mapping[str, str | float] | Sequence[str] = (),
    drop_totals: bool = False,
    weights: str | None = None,
    counts: str | None = None,
    groups: str | Literal[False] | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: int | None = None,
    skip_lines: Sequence[int] = (),
    pad_rows: bool = False,
    transpose: bool = False,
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
    columns, drop : str or list of str
        The only columns to use, and those to leave out. Each is a name, a range such as
        ``"A1:A5"`` or a pattern such as ``"A*"``.
    keep : str or list of str
        Columns to use as they are, though they look like ids, dates or metadata.
    keep_nominal : bool, str or list of str
        Columns to keep even if their categories have no order, or True for all such columns.
    keep_empty_rows : bool
        Keep the rows that have no value in any column that is used.
    min_observed : float
        Leave out the columns that have values in a smaller share of the rows.
    missing_codes, valid_codes : list or dict
        Values that mark a gap, and values that only look as if they do. A list applies to all
        columns, and a dictionary gives them by column. ``valid_codes="all"`` ends the search.
    levels : list of str, or several such lists
        The text answers of a scale, from lowest to highest. With the codebook of an earlier result,
        they stand for that result's answers, one for one.
    levels_either_way : list of str, or several such lists
        The same from either end. That serves everything but a short form.
    same_as : dict
        Answers as they are written, each with the answer or the number that it means.
    drop_totals : bool
        Leave out the columns that are the sum or the mean of others.
    weights, counts : str, optional
        The column of sampling weights, and the one that says how many rows each row stands for.
    groups : str or False, optional
        The column whose rows stay together in cross-validation. The default is an id that
        repeats, and False means none.
    separator, decimal, encoding : str, optional
        The character between cells, the decimal mark and the text's encoding, if not detected.
    sheet : str, optional
        The name of a workbook's sheet.
    header : int, optional
        The line with the names, counted from 1, or 0 if there is none.
    skip_lines : list of int
        Lines that are not data.
    pad_rows : bool
        Take short lines to end in gaps.
    transpose : bool
        The variables are in rows, as in a table of genes.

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
    # Imported here, so that `import fastpva` does not pay for the readers.
    from .codebook_file import read_codebook
    from .options import ReadOptions
    from .reader import read_dataset
    from .uses.sparse_files import is_sparse_file, read_sparse_file

    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be the name of a file, not a {type(path).__name__}")
    if not isinstance(codebook, str | os.PathLike | Codebook | None):
        raise TypeError(f"codebook must be a file or a Codebook, not a {type(codebook).__name__}")
    book = read_codebook(codebook) if isinstance(codebook, str | os.PathLike) else codebook
    options = ReadOptions(
        codebook=book or ReadOptions().codebook,
        columns=_texts(columns),
        drop=_texts(drop),
        keep=_texts(keep),
        keep_nominal=keep_nominal if isinstance(keep_nominal, bool) else _texts(keep_nominal),
        keep_empty_rows=keep_empty_rows,
        min_observed=check_number("min_observed", min_observed),
        missing_codes=_code_items(missing_codes),
        valid_codes=_code_items(valid_codes),
        levels=_scales(levels),
        levels_either_way=_scales(levels_either_way),
        same_as=_code_items(same_as),
        drop_totals=drop_totals,
        weights=weights,
        counts=counts,
        groups="" if groups is False else groups,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        sheet=None if sheet is None else str(sheet),
        header=None if header is None else check_count("header", header, 0),
        skip_lines=[check_count("skip_lines", line) for line in skip_lines],
        pad_rows=pad_rows,
        transpose=transpose,
    )
    try:
        if is_sparse_file(Path(path)):
            data = read_sparse_file(Path(path), options, None, None)
        else:
            data = read_dataset(Path(path), options)
    except DoubtError as error:
        if isinstance(codebook, str | os.PathLike):
            error.options["codebook"] = os.fspath(codebook)
        raise
    warn_once(data._surprises())
    return data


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
