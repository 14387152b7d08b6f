"""Tiles and resamples on other processes."""

import multiprocessing
import os
import signal
import time
from concurrent.futures import CancelledError, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import fastpva
from fastpva._runtime.parallel import Runner

from ..helpers import METHODS, mixed_data

DATA = mixed_data(0, 150, 400, gaps=0.05)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


@pytest.fixture(params=["threads", "processes", "dask client", "dask executor"])
def executor(request):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        yield request.getfixturevalue("processes")
    else:
        client = request.getfixturevalue("client")
        yield client if request.param == "dask client" else client.get_executor()


def test_results_equal_the_local_ones(executor):
    for method in METHODS:
        local, remote = (fastpva.correlation(DATA, method, executor=e) for e in (None, executor))
        np.testing.assert_array_equal(remote.matrix, local.matrix)
        assert list(remote.flagged) == list(local.flagged)
    few = DATA[:, :20]
    local, remote = (fastpva.stability(few, 4, samples=12, executor=e) for e in (None, executor))
    assert remote.subsets == local.subsets
    local, remote = (fastpva.cross_validate(few, 4, executor=e) for e in (None, executor))
    np.testing.assert_array_equal(remote.by_fold, local.by_fold)


class Traveller:
    """Writes down each process that it arrives in."""

    def __init__(self, log):
        self.log = log

    def __setstate__(self, state):
        self.log = state["log"]
        with self.log.open("a") as log:
            log.write(f"{os.getpid()}\n")


def slow_square(shared, number):
    time.sleep(0.02)
    return number**2


def arrivals(executor, log):
    results = Runner(executor=executor).distribute(
        slow_square, Traveller(log), range(60), 1, "test"
    )
    assert results == [number**2 for number in range(60)]
    return [pid for pid in log.read_text().split() if int(pid) != os.getpid()]


def test_dask_gets_the_data_once_per_worker(client, tmp_path):
    workers = sorted(map(str, client.run(os.getpid).values()))
    assert sorted(arrivals(client.get_executor(), tmp_path / "log")) == workers


def test_dask_is_not_asked_to_broadcast(client, monkeypatch):
    """Its manual says that the default memory manager drops such copies."""
    real, asked = client.scatter, []
    monkeypatch.setattr(client, "scatter", lambda x, **how: asked.append(how) or real(x, **how))
    assert Runner(executor=client).distribute(pow, 2, range(3), 1, "test") == [1, 2, 4]
    assert [how.get("broadcast", False) for how in asked] == [False]


def test_other_executors_get_the_data_when_a_worker_asks(processes, tmp_path):
    assert 1 <= len(arrivals(processes, tmp_path / "log")) <= 4


def test_a_cluster_that_scales_up_from_no_workers():
    options = {
        "processes": False,
        "protocol": "tcp://",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": 50,
    }
    with LocalCluster(n_workers=0, host="127.0.0.1", **options) as cluster, Client(cluster) as own:
        cluster.adapt(minimum=0, maximum=1, interval="50ms")
        assert not cluster.workers
        assert Runner(executor=own).distribute(pow, 2, range(4), 1, "test") == [1, 2, 4, 8]


def test_an_error_in_a_task_reaches_the_caller(executor):
    with pytest.raises(ZeroDivisionError):
        Runner(executor=executor).distribute(divmod, 1, [1, 0, 2], 1, "test")


def lose(future):
    future._state.lose()


def cancel(future):
    raise CancelledError(future.key)


@pytest.mark.parametrize("mishap", [lose, cancel])
def test_a_worker_may_be_lost_while_its_result_is_fetched(client, monkeypatch, mishap):
    """That moment is too short to hit with a signal, so this does what Dask does then."""
    fetch = client._gather
    mishaps = [mishap]

    async def fetch_and_fail(futures, *arguments, **named):
        results = await fetch(futures, *arguments, **named)
        if mishaps and not futures[0].key.startswith("int"):
            mishaps.pop()(futures[0])
        return results

    monkeypatch.setattr(client, "_gather", fetch_and_fail)
    results = Runner(executor=client.get_executor()).distribute(pow, 2, range(4), 1, "test")
    assert not mishaps
    assert results == [1, 2, 4, 8]


def process_id(shared, task):
    return os.getpid()


def test_the_options_of_a_dask_executor_hold(client):
    worker, process = client.run(os.getpid).popitem()
    runner = Runner(executor=client.get_executor(workers=[worker]))
    assert runner.distribute(process_id, None, [0] * 20, 1, "test") == [process] * 20


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("lost", [1, 2])
def test_losing_workers_loses_nothing(client, lost):
    client.wait_for_workers(2)
    data = np.tile(DATA, (8, 2))
    victims = list(client.run(os.getpid).values())[:lost]

    def kill(stage, done, total):
        while victims:
            assert done < total / 2
            os.kill(victims.pop(), signal.SIGKILL)

    remote = fastpva.correlation(data, "polychoric", executor=client.get_executor(), progress=kill)
    assert not victims
    np.testing.assert_array_equal(remote.matrix, fastpva.correlation(data, "polychoric").matrix)
