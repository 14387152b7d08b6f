"""Rows in chunks, beside one reading of them with their products."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastpva

from . import workloads
from .conftest import best_time

COLUMNS, ROWS_PER_FILE = 500, 250_000
PEAK = """
import sys, fastpva
fastpva.select(sys.argv[1], 30, threads=2)
print(next(x for x in open("/proc/self/status") if x.startswith("VmHWM")).split()[1])
"""


def write_answers(folder, files):
    """Each file has the same answers in another order, which costs the same to read and to sum."""
    rng = np.random.default_rng(0)
    answers = np.vstack([workloads.ordinal(ROWS_PER_FILE // 5, COLUMNS).astype(np.int8)] * 5)
    folder.mkdir()
    for k in range(files):
        columns = np.ascontiguousarray(rng.permutation(answers).T)
        table = pa.table({f"q{j}": column for j, column in enumerate(columns)})
        pq.write_table(table, folder / f"part{k:02}.parquet")
    return folder


def read_and_multiply(folder):
    products = np.zeros((COLUMNS, COLUMNS))
    for file in sorted(folder.iterdir()):
        for batch in pq.ParquetFile(file).iter_batches(2**14):
            values = np.array([column.to_numpy() for column in batch.columns], float)
            products += values @ values.T
    return products


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize("files", [4, 20])
def test_answers_in_parquet(report, tmp_path, files):
    folder = write_answers(tmp_path / "answers", files)
    label = f"select from Parquet, {files * ROWS_PER_FILE:,} x {COLUMNS}, q=30"
    fastpva.select(folder / "part00.parquet", 30)
    once = best_time(lambda: read_and_multiply(folder), 1)
    seconds = best_time(lambda: fastpva.select(folder, 30, threads=workloads.THREADS), 1)
    report(label, seconds, "s")
    report(label, seconds / once, "x a reading with X.T @ X", ("<=", 3))
    peak = subprocess.run([sys.executable, "-c", PEAK, folder], capture_output=True, check=True)
    report(label, int(peak.stdout) * 1024 / 1e9, "GB for the whole process", ("<=", 1))
    if files == 4:
        seconds = best_time(lambda: fastpva.cross_validate(folder, 30), 1)
        report(f"{label}, five folds", seconds / once, "x a reading with X.T @ X")
