"""Other versions of Numba, containers, forks, threads and signals."""

import errno
import functools
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import polars as pl
import pytest

import fastpva
from fastpva._cli import select as select_command
from fastpva._runtime import cgroups, cores, files
from fastpva._selection import training

from ..command_line import printed, refusal, saved, survey
from ..helpers import assert_close, mixed_data
from ..runtime.test_limits_and_stopping import V2, pretend

DATA = mixed_data(0, 60, 6)
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def python(code, *arguments, **variables):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["caching.CacheImpl", "cpu.CPUTargetOptions"])
def test_it_runs_if_numba_renames_a_private_class(name):
    code = (
        f"from numba.core import caching, cpu; del {name}; import fastpva;"
        "assert fastpva._kernels.compiling.jit.private is None;"
        "print(fastpva.rank([[5], [2], [3]]).ravel())"
    )
    assert python(code).stdout == "[3. 1. 2.]\n"


def test_without_the_compiler_it_imports_and_says_why_it_cannot_run():
    code = "import fastpva, fastpva.kernels; print('in'); fastpva.rank([[5], [2], [3]])"
    found = python(code, NUMBA_DISABLE_JIT="1")
    assert found.stdout == "in\n" and "cannot run with NUMBA_DISABLE_JIT" in found.stderr


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_shuffles(monkeypatch):
    selection, parent, real = fastpva.select(DATA, 2), os.getpid(), training.spelled_out
    inside, forked = threading.Event(), threading.Event()

    def held_up(columns):
        if os.getpid() == parent:
            inside.set()
            forked.wait()
        return real(columns)

    monkeypatch.setattr(training, "spelled_out", held_up)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: selection.noise_share)
        inside.wait()
        if not (child := os.fork()):
            signal.alarm(60)
            os._exit(0 if selection.noise_share > 0 else 1)
        forked.set()
    assert os.waitpid(child, 0)[1] == 0


def test_reports_from_several_threads(tmp_path):
    selection, settings = fastpva.select(DATA, 2), dict(matplotlib.rcParams.copy().items())
    paths = [tmp_path / f"{k}.html" for k in range(5)]
    fastpva.report(selection, paths[0])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: fastpva.report(selection, path), paths[1:]))
    assert len({path.read_bytes() for path in paths}) == 1
    assert dict(matplotlib.rcParams.copy().items()) == settings


@pytest.mark.parametrize(
    "layout",
    [
        ("0::/a/b", "/", V2, {"a/b/cpu.max": "max 100000", "a/cpu.max": "150000 100000"}),
        (
            "5:cpu,cpuacct:/a",
            "/",
            "cgroup cgroup rw,cpu,cpuacct",
            {"cpu.cfs_quota_us": -1, "a/cpu.cfs_quota_us": 2000, "a/cpu.cfs_period_us": 1000},
        ),
    ],
)
def test_a_quota_of_processor_time_is_obeyed(tmp_path, monkeypatch, layout):
    pretend(tmp_path, monkeypatch, *layout)
    monkeypatch.setattr(cores, "_quotas", lambda: cgroups.core_limits(tmp_path))
    monkeypatch.setattr(cores.numba.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert cores.default_threads() == 2
    monkeypatch.setenv("NUMBA_NUM_THREADS", "64")
    assert cores.default_threads() == 64


def test_windows_gets_no_more_processes_than_it_can_wait_for(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert [cores.processes_for(8), cores.processes_for(128)] == [8, 61]


def test_only_too_little_data_excuses_a_held_out_share(tmp_path, monkeypatch):
    assert "No held-out share: too few" in printed("select", saved(tmp_path, survey(12)), "-q", 2)

    @functools.wraps(fastpva.cross_validate)
    def broken(*arguments, **options):
        raise ValueError("a fault")

    monkeypatch.setattr(select_command, "cross_validate", broken)
    assert "a fault" in refusal("select", saved(tmp_path, survey()), "-q", 2)


@posix
def test_termination_during_a_write_leaves_nothing(tmp_path):
    code = (
        "import os, pathlib, signal, sys; from fastpva._runtime.files import replacing\n"
        "with replacing(pathlib.Path(sys.argv[1])) as draft:\n"
        "    draft.write_text('half'); os.kill(os.getpid(), signal.SIGTERM)"
    )
    assert python(code, tmp_path / "out.csv").returncode == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_leaves_a_linked_file_whole(tmp_path, monkeypatch):
    (path := tmp_path / "out.txt").write_text("old")
    os.link(path, tmp_path / "link.txt")

    def full(source, target):
        target.write(source.read(2))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(files, "_write_all", full)
    with pytest.raises(OSError, match="No space"), files.replacing(path) as draft:
        draft.write_text("much longer")
    assert path.read_text() == "old"


def test_polars_names_that_look_like_patterns():
    names = ["*", "^a$", "a", "^.*$", "b", "c"]
    frame = pl.DataFrame(dict(zip(names, DATA.T, strict=True)))
    selection = fastpva.select(frame, 2, include=names[:2])
    found = selection.predict(frame)
    assert found.columns == names
    expected = fastpva.select(DATA, 2, include=[0, 1]).predict(DATA)
    assert_close(np.transpose([column.to_numpy() for column in found.get_columns()]), expected, 0)
