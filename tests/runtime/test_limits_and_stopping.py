"""Memory limits, stopping, and sizes far out of the ordinary."""

import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

import fastpva
from fastpva import multivariate, simulation
from fastpva._assessment import scoring
from fastpva._runtime import memory
from fastpva._runtime.parallel import Runner, interruptibly
from fastpva._runtime.progress import reporter
from fastpva._runtime.stopping import Abandoned
from fastpva.sklearn import PVASelector

from ..command_line import as_json, refusal, saved, survey
from ..helpers import SELECTION_METHODS, assert_close, mixed_data

DATA = mixed_data(0, 60, 6, gaps=0.03)
WEIGHTS = np.random.default_rng(0).uniform(1, 3, 60)

V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw"
MAX, LIMIT, NO_LIMIT = "memory.max", "memory.limit_in_bytes", 2**63 - 4096
# The process's groups, the branch that is mounted, its type, and the files below the mount point.
GROUPS = {
    "systemd": ("0::/a.slice/b.scope", "/", V2, {f"a.slice/b.scope/{MAX}": 10**8}),
    "a job above its step": (
        "0::/job/step", "/", V2,
        {f"job/step/{MAX}": "max", f"job/{MAX}": 10**8, f"other job/{MAX}": 10},
    ),
    "a container": ("0::/", "/", V2, {MAX: 10**8}),
    "Slurm, version 1": (
        "5:cpu,cpuacct:/other\n4:memory:/job/step\n0::/other", "/", V1,
        {LIMIT: NO_LIMIT, f"job/{LIMIT}": 10**8, f"job/step/{LIMIT}": 10**9, f"other/{LIMIT}": 10},
    ),
    "a mounted branch": (
        r"4:memory:/a\x2db/inner", r"/a\134x2db", V1, {LIMIT: NO_LIMIT, f"inner/{LIMIT}": 10**8},
    ),
    "a limit above the mount": (
        "4:memory:/pod/box", "/pod/box", V1,
        {LIMIT: NO_LIMIT, "memory.stat": "rss 5\nhierarchical_memory_limit 100000000"},
    ),
}  # fmt: skip


def pretend(tmp_path, monkeypatch, groups, branch, system, files):
    mounts = f"1 0 8:1 / / rw - ext4 disk rw\n2 1 0:9 {branch} {tmp_path}/a\\040b rw s:4 - {system}"
    below = {f"a b/{name}": content for name, content in files.items()}
    for name, content in {"cgroup": groups, "mountinfo": mounts, **below}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(memory, "_THIS_PROCESS", tmp_path)


@pytest.mark.parametrize("layout", GROUPS)
def test_the_limit_of_a_control_group_is_seen(tmp_path, monkeypatch, layout):
    pretend(tmp_path, monkeypatch, *GROUPS[layout])
    assert memory.machine_bytes() == 10**8
    with pytest.raises(fastpva.TooLargeError, match=r"can have 0\.1 GB"):
        fastpva.correlation(np.tile(DATA[:5], 1000), "pearson")


@pytest.mark.parametrize(("group", "branch"), [("0::/ours", "/theirs"), ("0::/../ours", "/")])
def test_the_limit_of_another_group_is_not_ours(tmp_path, monkeypatch, group, branch):
    monkeypatch.setattr(memory, "_THIS_PROCESS", tmp_path)  # empty, as on other systems
    physical = memory.machine_bytes()
    pretend(tmp_path, monkeypatch, group, branch, V2, {MAX: 10})
    assert memory.machine_bytes() == physical > 10


class Interruption:
    """Holds work at its start until Ctrl-C has reached the caller, and notes how it ends."""

    def __init__(self):
        self.started, self.caller_left, self.ended = (threading.Event() for _ in range(3))
        self.was_stopped = False

    def progress(self, stage, done, total):
        assert self.started.wait(60)
        raise KeyboardInterrupt

    def hold(self, work):
        self.started.set()
        assert self.caller_left.wait(60)
        try:
            return work()
        except Abandoned:
            self.was_stopped = True
            raise
        finally:
            self.ended.set()

    def stops(self, call):
        with pytest.raises(KeyboardInterrupt):
            call()
        self.caller_left.set()
        return self.ended.wait(60) and self.was_stopped


def report_a_step():
    with reporter(False, "steps", 1) as report:
        report(1)


@pytest.mark.parametrize(
    "work",
    [
        lambda: Runner(1).map(abs, [1], 0),
        lambda: Runner(2).map(abs, [1, 2], 1),
        lambda: interruptibly(int, 1),
        report_a_step,
    ],
)
@pytest.mark.parametrize("depth", [1, 3])
def test_ctrl_c_stops_nested_work(work, depth):
    interruption = Interruption()

    def nest(depth):
        return Runner(2).map(nest, [depth - 1], 1) if depth else interruption.hold(work)

    assert interruption.stops(lambda: Runner(2, interruption.progress).map(nest, [depth], 1, "x"))


def test_ctrl_c_stops_the_held_out_step(monkeypatch):
    interruption, real = Interruption(), scoring._score_fold
    monkeypatch.setattr(scoring, "_score_fold", lambda *x: interruption.hold(lambda: real(*x)))

    def progress(stage, *counts):
        if stage == "folds":
            interruption.progress(stage, *counts)

    assert interruption.stops(lambda: fastpva.cross_validate(DATA, 3, threads=1, progress=progress))


def test_ctrl_c_stops_work_on_the_callers_threads_and_leaves_them_usable():
    interruption = Interruption()

    def task(shared, is_long):
        return is_long and interruption.hold(report_a_step)

    with ThreadPoolExecutor(2) as pool:
        runner = Runner(1, interruption.progress, pool)
        assert interruption.stops(lambda: runner.distribute(task, None, [True, False], 1, "x"))
        assert list(pool.map(lambda k: Runner().map(abs, [-k], 0), range(2))) == [[0], [1]]


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("samples", lambda n: fastpva.stability(DATA, 2, samples=n)),
        ("folds", lambda n: fastpva.cross_validate(DATA, 2, folds=n, counts=[2] * 60)),
        ("restarts", lambda n: fastpva.select(DATA, 2, search="swap", restarts=n)),
        ("threads", lambda n: fastpva.select(DATA, 2, threads=n)),
        ("draws", lambda n: multivariate.pca(DATA).null_band(n)),
        ("replicates", lambda n: simulation.sample_size_study(replicates=n)),
        ("replicates", lambda n: simulation.subset_size_study(replicates=n)),
    ],
)
@pytest.mark.parametrize("count", [10**9, 10**30])
def test_a_huge_count_is_refused(name, call, count):
    with pytest.raises(ValueError, match=f"{name} must be at most"):
        call(count)


def test_a_huge_count_is_refused_on_the_command_line(tmp_path):
    message = refusal("reproduce", "--replicates", 10**9, "-o", tmp_path / "new")
    assert "--replicates must be at most 1,000,000" in message
    assert not list(tmp_path.iterdir())


def test_a_huge_simulation_is_refused():
    with pytest.raises(fastpva.TooLargeError):
        simulation.wishart_correlation(10**9)
    with pytest.raises(fastpva.TooLargeError):
        simulation.sample_size_study(n=10**15, replicates=2)


WEIGHTED = {
    "correlation": lambda w: fastpva.correlation(DATA, "polychoric", weights=w).matrix,
    "cross_validate": lambda w: fastpva.cross_validate(DATA, 2, weights=w).held_out,
    "stability": lambda w: fastpva.stability(DATA, 2, samples=4, weights=w).frequency,
    "compare_methods": lambda w: [*fastpva.compare_methods(DATA, 2, weights=w).held_out.values()],
    "PVASelector": lambda w: PVASelector(2).fit(DATA, sample_weight=w).predict_dropped(DATA),
    "importance": lambda w: fastpva.select(DATA, 2, importance=w[:6]).explained,
    "costs": lambda w: fastpva.select(DATA, costs=w[:6], budget=w[6:9].sum()).explained,
} | {
    method: lambda w, method=method: fastpva.select(DATA, 2, method=method, weights=w).predict(DATA)
    for method in SELECTION_METHODS
}


@pytest.mark.parametrize("call", WEIGHTED)
def test_only_the_ratios_of_weights_matter(call):
    expected = WEIGHTED[call](WEIGHTS)
    for scale in 1e160, 1e-160:
        assert_close(WEIGHTED[call](WEIGHTS * scale), expected, 1e-8)


def test_only_the_ratios_of_weights_matter_in_a_file(tmp_path):
    files = (saved(tmp_path, survey().assign(w=WEIGHTS * scale)) for scale in (1, 1e160, 1e-160))
    expected, *scaled = (as_json("select", file, "-q", 2, "--weights", "w") for file in files)
    for found in scaled:
        assert_close(found["held_out"], expected["held_out"], 1e-8)


def test_a_weight_that_is_lost_beside_the_largest_counts_as_zero():
    heavy = np.arange(60) % 3 > 0
    with pytest.warns(fastpva.FastPVAWarning, match="20 rows with a weight below"):
        found = fastpva.cross_validate(DATA, 2, weights=np.where(heavy, 1e160, 1e-160))
    assert_close(found.held_out, fastpva.cross_validate(DATA[heavy], 2).held_out, 1e-12)
    with pytest.raises(ValueError, match="1 row with a weight of at least"):
        fastpva.select(DATA, 2, weights=[1e160] + [1] * 59)


def test_extreme_counts():
    table = np.array([[2, 1], [1, 2]])  # 1/4 + asin(rho) / 2 pi = 1/3
    assert fastpva.polychoric_from_table(table * 1e-160) == pytest.approx(0.5)
    with pytest.raises(ValueError, match="must add up to at most"):
        fastpva.polychoric_from_table(table * 1e160)
    with pytest.raises(ValueError, match="must add up to at most"):
        fastpva.select(DATA, 2, counts=WEIGHTS * 1e160)


def test_intel_macs_get_a_numba_that_has_wheels():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]

    def allows(machine, name, version):
        system = {"sys_platform": "darwin", "platform_machine": machine}
        return all(
            version in each.specifier
            for each in map(Requirement, project["dependencies"])
            if each.name == name and (not each.marker or each.marker.evaluate(system))
        )

    for name, last, later in ("numba", "0.62.1", "0.63.0"), ("llvmlite", "0.45.1", "0.46.0"):
        assert allows("x86_64", name, last)
        assert not allows("x86_64", name, later)
        assert allows("arm64", name, later)
