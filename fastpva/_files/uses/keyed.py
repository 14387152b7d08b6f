"""Reads the items of a scoring key, so that a doubt about another column stops nothing."""

from dataclasses import replace
from pathlib import Path

from ..codebook import Codebook, Entry
from ..codebook_file import key_as_codebook
from ..dataset import Dataset
from ..options import ReadOptions
from ..reader import read_dataset


def with_own_entries(options: ReadOptions) -> ReadOptions:
    """With what the key and the id say of columns added to the codebook."""
    book = options.codebook
    entries = dict(book.by_column)
    if options.key:
        entries = key_as_codebook(options.key).by_column | entries
    if options.id:
        entries = {name: entry for name, entry in entries.items() if entry.role != "id"}
        entries[options.id] = Entry(options.id, "id", place=options.spell("id"))
    if not (options.key or options.id):
        return options
    is_complete = book.is_complete and not options.key
    return options.but(codebook=Codebook(tuple(entries.values()), is_complete=is_complete))


def read_keyed(path: Path, options: ReadOptions) -> Dataset:
    keyed = key_as_codebook(options.key)
    items = [entry.column for entry in keyed.entries if entry.scale]
    data = read_dataset(path, options.but(columns=options.columns or items))
    reasons = {
        name: "with no scale in the key" if name in keyed.by_column else "not in the key"
        for name, why in data.left_out.items()
        if why == f"not in {options.spell('columns')}" and not options.columns
    }
    ranges = {
        entry.column: (entry.lowest, entry.highest)
        for entry in (*keyed.entries, *options.codebook.entries)
        if entry.column in data.names and entry.lowest is not None and entry.highest is not None
    }
    return replace(data, left_out=data.left_out | reasons, stated_ranges=ranges)
