"""Reads, from a later file, the columns that an earlier result needs."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..._data.schema import Schema
from ..._data.table import Table, columns_at
from ..._errors import counted, listed
from ..codebook import Codebook, Entry
from ..columns import gather, id_values, named_as_in_codebook
from ..dataset import Dataset
from ..doubts import Doubt
from ..options import ReadOptions
from ..patterns import match_column
from ..reader import read_dataset
from ..sheet import Sheet
from ..transpose import transposed
from .sparse_files import read_sparse_file

# By name, the lowest and the highest answer, where those are known.
AnswerRanges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class NewRows:
    """The rows of a later file, as an earlier result needs them.

    Attributes
    ----------
    table : fastpva.toolkit.Table
        The chosen columns in every row of the file, ready for `predict` or `score`.
    ids : dict
        The values of each column that names the rows.
    account : list of str
        How the file was read, a sentence each.
    """

    table: Table
    ids: dict[str, np.ndarray]
    account: list[str]


def _entries(schema: Schema, codebook: Codebook | None, ranges: AnswerRanges) -> list[Entry]:
    """The schema knows each column's answers, even if it came from no file or from too few rows."""
    entries = dict(codebook.by_column) if codebook else {}
    for j, name in enumerate(map(str, schema.names)):
        entries[name] = replace(entries.get(name, Entry(name)), role="variable")
        if not all(isinstance(label, numbers.Real) for label in schema.categories.get(j, [])):
            entries[name] = replace(entries[name], levels=tuple(map(str, schema.categories[j])))
        elif name in ranges and entries[name].lowest is None:
            entries[name] = replace(entries[name], lowest=ranges[name][0], highest=ranges[name][1])
    return list(entries.values())


def _in_terms_of(schema: Schema, data: Dataset) -> Table:
    """A file has only text, where the schema's names and labels may be of any type."""
    table = columns_at(data.table, [data.names.index(str(name)) for name in schema.names])
    categories = {}
    for j, texts in table.categories.items():
        labels = {str(label): label for label in schema.categories.get(j, [])}
        categories[j] = [labels.get(text, text) for text in texts]
    return replace(table, names=list(schema.names), categories=categories)


def read_new_rows(
    path: Path,
    schema: Schema,
    codebook: Codebook | None,
    ranges: AnswerRanges,
    options: ReadOptions,
) -> NewRows:
    """Unless it is given, the id is the codebook's, or else the file's likeliest."""
    id_columns = options.id
    wanted = list(map(str, schema.names))
    ids = dict[str, np.ndarray]()
    entries = _entries(schema, codebook, ranges)
    entries += [Entry(name, "id") for name in id_columns if name not in wanted]

    def interpret(path: Path, sheet: Sheet, options: ReadOptions) -> tuple[Dataset, list[Doubt]]:
        if is_turned := options.transpose:
            sheet, options = transposed(sheet, options)
        sheet = named_as_in_codebook(sheet, options)
        frame = sheet.frame
        names = sheet.frame.columns.tolist()
        if absent := [name for name in wanted if name not in frame.columns]:
            raise ValueError(
                f"{path.name} lacks {counted(len(absent), 'chosen column')}: {listed(absent, 20)}. "
                f"Read as {sheet.format}, it has {listed(names, 8)}"
            )
        copied = [match_column(name, names, options.spell("id")) for name in id_columns]
        data, doubts = gather(path, sheet, options.but(transpose=False))
        ids.clear()
        if is_turned:
            ids["sample"] = frame.index.to_numpy()
        for name in copied or filter(None, [data.id_column, *data.occasions]):
            ids[name] = id_values(sheet, name)
        return data, doubts

    whole = options.but(codebook=Codebook(tuple(entries)), keep_empty_rows=True, groups="")
    data = read_dataset(path, whole.but(ids_as_written=True), interpret)
    if lost := [name for name in wanted if name in data.left_out]:
        raise ValueError(
            f"column {lost[0]!r} is needed, but was left out ({data.left_out[lost[0]]})"
        )
    return NewRows(_in_terms_of(schema, data), ids, replace(data, left_out={}).account())


def read_new_sparse_rows(path: Path, schema: Schema, options: ReadOptions) -> NewRows:
    """An AnnData file is read from the layer that the result was made from, unless one is given."""
    data = read_sparse_file(path, options, usual_layer=schema.layer)
    layer = data.table.layer
    table = columns_at(data.table, replace(schema, label=path.name).find(data.table))
    ids = {} if data.ids is None else {str(data.id_column): data.ids}
    account = [data.account()[0], *([f"Used the layer {layer!r}."] if layer else [])]
    return NewRows(replace(table, names=list(schema.names)), ids, account)
