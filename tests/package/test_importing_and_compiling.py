"""Importing, compiling and caching."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastpva
from fastpva._cli.demo import simulated_battery
from fastpva._cli.main import main

from ..helpers import SELECTION_METHODS, mixed_data, random_covariance

RANK = "import fastpva; print(fastpva.__file__, fastpva.rank([3, 1, 2]))"


def python(code, cwd=None, **environment):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=cwd,
        env=inherited | environment,
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


@pytest.fixture
def copy(tmp_path):
    source = Path(fastpva.__file__).parent
    return shutil.copytree(
        source, tmp_path / "fastpva", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_import_leaves_heavy_packages_alone():
    heavy = {"scipy.stats", "sklearn", "pandas", "matplotlib", "polars", "pyarrow"}
    assert python(f"import sys, fastpva; print({heavy} & set(sys.modules))") == "set()\n"


def test_works_with_nowhere_to_cache(copy):
    # A file where each cache folder would go stops even root, which permissions do not.
    for module in (copy / "_kernels").rglob("__init__.py"):
        blocker = module.with_name("__pycache__")
        blocker.touch()
    output = python(RANK, copy.parent, HOME=str(blocker), XDG_CACHE_HOME=str(blocker))
    assert output == f"{copy / '__init__.py'} [3. 1. 2.]\n"
    assert not list(copy.parent.rglob("*.nbi"))


def test_the_cache_follows_callees_in_other_files(copy):
    data = [[1, 1], [2, 2], [None, 3]]
    code = f"import fastpva; print(fastpva.correlation({data}, 'spearman').flagged)"
    assert "fewer than three" in python(code, copy.parent)
    callee = copy / "_kernels" / "correlation" / "boundary.py"
    callee.write_text(callee.read_text().replace("MIN_ROWS = 3", "MIN_ROWS = 2"))
    assert python(code, copy.parent) == "[]\n"


def test_bounds_checking_covers_lanes():
    code = (
        "import numpy as np; from fastpva._kernels.correlation.tables import count_common_bits;"
        "count_common_bits(np.zeros((1, 1, 8), np.uint64), np.arange(1), np.zeros((1, 7)))"
    )
    assert "IndexError" in python(code, NUMBA_BOUNDSCHECK="1")


def test_a_processor_without_wide_registers_gives_the_same(tmp_path):
    code = (
        "import numpy as np, fastpva; rng = np.random.default_rng(0);"
        "rows = rng.normal(size=(512, 1)) + rng.normal(size=(512, 2048)) * rng.random(2048) ** 2;"
        "data = np.digitize(rows, [-1, 0, 1, 2]); found = fastpva.select(data, 9);"
        "matrix = fastpva.correlation(data[:, :40], 'polychoric').matrix;"
        "np.save('found', np.r_[found.indices, found.explained, matrix.ravel()])"
    )
    results = []
    for environment in {}, {"NUMBA_CPU_NAME": "generic"}:
        python(code, tmp_path, PYTHONPATH=str(Path(fastpva.__file__).parents[1]), **environment)
        results.append(np.load(tmp_path / "found.npy"))
        (tmp_path / "found.npy").unlink()
    np.testing.assert_allclose(*results, rtol=0, atol=1e-9)


def test_compiling_leaves_the_users_numba_as_it_was(tmp_path):
    code = (
        "import gc, numba, numpy as np, fastpva; fastpva.rank([3, 1, 2]);"
        "own = numba.njit(lambda n: np.zeros(max(n, 2)).size);"
        "print(own(1), gc.isenabled())"
    )
    assert python(code, NUMBA_CACHE_DIR=str(tmp_path)) == "2 True\n"


def test_a_kernel_that_is_loaded_for_another_can_still_be_called(tmp_path):
    """`plan_steps` calls `follow`, which the first process leaves in the cache."""
    start = (
        "import numpy as np; from fastpva._kernels.search import rounds; z = np.zeros(2);"
        "moments = np.ones((3, 2));"
    )
    plan = (
        "rounds.plan_steps(np.eye(2)[None], 1, np.zeros(1), z, 0., z, z, 0., 1,"
        " np.zeros(1, int), np.zeros((1, 1)), np.zeros((1, 1, 2)));"
    )
    follow = "rounds.follow(np.full((1, 2), 0.5), moments); print(moments[0, 0])"
    for code in start, start + plan:
        assert python(code + follow, NUMBA_CACHE_DIR=str(tmp_path)) == "0.75\n"


def test_each_kernel_is_compiled_once_per_precision():
    data = mixed_data(0, 40, 6, gaps=0.1)
    for form in data, np.asfortranarray(data, np.float32), pd.DataFrame(data), np.nan_to_num(data):
        for method in SELECTION_METHODS:
            fastpva.select(form, 3, method=method, weights=np.arange(40)).predict(form)
            fastpva.cross_validate(form, 2, method=method)
    for form in np.array, np.asfortranarray, pd.DataFrame:
        fastpva.select_matrix(form(random_covariance(0, 20)), 3)
    checked = 0
    for module in pkgutil.walk_packages(fastpva._kernels.__path__, "fastpva._kernels."):
        for name, item in vars(importlib.import_module(module.name)).items():
            if hasattr(item, "signatures") and not item.targetoptions.get("no_cpython_wrapper"):
                kinds = [
                    repr(signature).replace("float32", "float64") for signature in item.signatures
                ]
                assert len(set(kinds)) <= 1, name
                checked += bool(kinds)
    assert checked > 10


def test_demo(capsys):
    assert main(["demo"]) == 0
    output = capsys.readouterr().out
    assert "simulated" in output
    selection = fastpva.select(simulated_battery(), 10)
    assert str(selection) in output
    assert (selection.n_rows, selection.kinds.count("ordinal"), len(selection.kinds)) == (
        105,
        85,
        102,
    )
