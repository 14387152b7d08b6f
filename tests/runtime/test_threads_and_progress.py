"""Threads, forks, interruption and progress."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastpva

from ..helpers import METHODS, mixed_data

DATA = mixed_data(0, 400, 330, gaps=0.03)


def shares(method=METHODS[-1], threads=2):
    return fastpva.select(DATA, 20, method=method, threads=threads).explained.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_any_thread_count_gives_the_same_bits(method):
    expected = fastpva.correlation(DATA, method, threads=1).matrix
    for threads in 2, 5:
        np.testing.assert_array_equal(
            fastpva.correlation(DATA, method, threads=threads).matrix, expected
        )
    assert shares(method, 1) == shares(method, 3)


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(shares, METHODS * 2)) == [shares(method) for method in METHODS] * 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child():
    expected = shares()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(shares).get(timeout=120) == expected


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_abandons_the_remaining_tiles(threads):
    fastpva.correlation(DATA, "polychoric")
    seen = []

    def interrupt(stage, done, total):
        if not seen:
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()
        seen.append(done / total)

    with pytest.raises(KeyboardInterrupt):
        fastpva.correlation(
            np.tile(DATA, (5, 10)), "polychoric", threads=threads, progress=interrupt
        )
    assert max(seen, default=0) < 0.5


@pytest.mark.parametrize(
    ("method", "first"), [("latent", "correlations"), ("predictive", "covariances")]
)
def test_progress_callback_runs_on_the_calling_thread(method, first):
    calls = []
    fastpva.select(
        DATA, 5, method=method, progress=lambda *call: calls.append((*call, threading.get_ident()))
    )
    for stage in first, "selection":
        done, totals, threads = zip(*(call[1:] for call in calls if call[0] == stage), strict=True)
        assert list(done) == sorted(done)
        assert done[-1] == totals[-1]
        assert set(threads) == {threading.get_ident()}


def test_a_bar_appears_only_when_wanted(capsys):
    fastpva.select(DATA, 5)
    assert capsys.readouterr().err == ""
    fastpva.select(DATA, 5, method="latent", progress=True)
    assert "correlations" in capsys.readouterr().err
