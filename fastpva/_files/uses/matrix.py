"""Reads a file that holds a correlation or covariance matrix."""

from pathlib import Path

import numpy as np

from ..._data.table import Table
from ..._errors import listed
from ..dataset import Dataset
from ..doubts import Doubt
from ..options import ReadOptions
from ..patterns import chosen_columns
from ..reader import read_dataset
from ..sheet import Sheet


def _as_matrix(path: Path, sheet: Sheet, options: ReadOptions) -> tuple[Dataset, list[Doubt]]:
    frame = sheet.frame
    option = options.spell("matrix")
    labels = None
    if frame.shape[1] == len(frame) + 1:  # pandas puts the index last in Parquet
        is_last = frame.dtypes.iloc[0].kind in "iuf" and frame.dtypes.iloc[-1].kind not in "iuf"
        labels = [" ".join(str(x).split()) for x in frame.pop(frame.columns[-1 if is_last else 0])]
    names = frame.columns.tolist()
    if len(names) != len(frame):
        raise ValueError(
            f"{option} needs as many rows as columns, but there are {len(frame):,} and "
            f"{len(names):,}. For rows of observations, leave it out"
        )
    if text := [name for name, kind in frame.dtypes.items() if kind.kind not in "iuf"]:
        raise ValueError(f"{option} needs numbers, but there is text in {listed(text)}")
    if labels is not None and sorted(labels) == sorted(names):
        frame = frame.set_axis(labels).loc[names]
    values = frame.to_numpy(float, na_value=np.nan)
    above = np.triu(np.ones(values.shape, bool), 1)
    if np.isnan(values[above]).all() or np.isnan(values[above.T]).all():
        values = np.where(np.isnan(values), values.T, values)
        sheet.notes.append("The empty triangle was filled from the other.")
    used, left_out = chosen_columns(names, options)
    positions = frame.columns.get_indexer(used)
    table = Table(values[np.ix_(positions, positions)], list(used))
    return Dataset(path, f"a matrix in {sheet.format}", names, left_out, sheet.notes, table), []


def read_matrix_file(path: Path, options: ReadOptions) -> Dataset:
    return read_dataset(path, options, _as_matrix)
