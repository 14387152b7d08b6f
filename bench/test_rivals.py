"""Other packages on the same job, timed and scored in new rows."""

import numpy as np
import pytest

from tests.naive_prediction import scored, share_predicted

from . import peers, tables, workloads
from .conftest import best_time
from .test_scale import selecting


def held_apart(data, rows):
    return np.split(np.random.default_rng(0).permutation(data).astype(float), [rows])


# The rows to pick from and to score, and the number of picks.
JOBS = {
    "mice": (lambda: held_apart(tables.mice(), 1400), 100),
    "pd_speech": (lambda: held_apart(tables.table("pd_speech")[0], 190), 20),
    "5 levels": (lambda: np.split(workloads.ordinal(2000, 5000), [1000]), 100),
    "5 levels, square": (lambda: np.split(workloads.ordinal(3000, 2000), [2000]), 50),
}
# How many times as fast the simulated jobs should be. Any other should be twice as fast.
TARGETS = {"fastcan": 10, "CUR": 40}


@pytest.mark.parametrize("job", JOBS)
def test_beside_other_packages(timed, report, job):
    load, q = JOBS[job]
    training, testing = load()
    scores = [scored(training, rows) for rows in (training, testing)]
    values = peers.standardised(training)
    components = peers.leading_components(values, q)
    run = selecting(training, q)
    seconds = timed(run)
    label = f"{job}, {len(values):,} x {values.shape[1]:,}, q={q}"
    share = 100 * share_predicted(*scores, run().indices)
    report(f"{label}, default, in {seconds:.2g} s", share, "% held out")
    rivals = {
        "interpolative": lambda: peers.interpolative_decomposition(values, q),
        "pivoted QR": lambda: peers.pivoted_qr(values, q),
        "fastcan": lambda: peers.fastcan(values, q, components),
        "CUR": lambda: peers.cur(values, q),
    }
    for name, pick in rivals.items():
        picks = []
        theirs = best_time(lambda pick=pick, picks=picks: picks.append(pick()), 2)
        share = 100 * share_predicted(*scores, picks[0])
        target = TARGETS.get(name, 2) if job.startswith("5 levels") else 2
        report(f"{label}, {name}, in {theirs:.2g} s", share, "% held out")
        report(f"{label}, against {name}", theirs / seconds, "x as fast", (">=", target))
