"""The held-out share of a floor is that of as many picks, at no greater cost."""

import numpy as np
import pytest

import fastpva

from ..helpers import assert_close, dataset, factor_data
from ..selection.test_bundles import COSTS, TESTS


@pytest.fixture(scope="module")
def study():
    columns = [name for label in COSTS for name in TESTS.get(label, [label])]
    return dataset("survival", "pbcseq")[[*columns, "id"]]


@pytest.mark.parametrize("floor", [0.15, 0.24, 0.25])
def test_folds_buy_as_many_tests_for_no_more(study, floor):
    """Some folds bought the biopsy alone, so four tests that predict 90% were said to give 55%."""
    visits = study.drop(columns="id")
    given = {"bundles": TESTS, "groups": study["id"]}
    found = fastpva.select(visits, floor={"stage": floor}, costs=COSTS, **given)
    size = len(found.purchases)
    others = [label for label in COSTS if label not in found.purchases]
    same_tests = fastpva.cross_validate(visits, size, exclude=others, **given)
    result = fastpva.cross_validate(found)
    assert_close(result.held_out[-1], same_tests.held_out[-1], 1e-9)
    assert result.suggested == size


def test_rows_in_chunks_are_held_to_the_same_cost(study, tmp_path):
    study.to_parquet(tmp_path / "visits.parquet")
    options = {"floor": {"stage": 0.25}, "bundles": TESTS, "costs": COSTS}
    streamed = fastpva.select(tmp_path / "visits.parquet", groups="id", **options)
    held = fastpva.select(study.drop(columns="id"), groups=study["id"], **options)
    shares = [fastpva.cross_validate(each).held_out for each in (streamed, held)]
    assert_close(*shares, 1e-9)


def test_every_size_has_that_many_picks():
    """In noise the floor takes one pick, and each further one predicts itself."""
    noise = np.random.default_rng(0).normal(size=(2000, 10))
    result = fastpva.cross_validate(noise, 4, floor={"x0": 0.9})
    assert_close(result.held_out, [0.1, 0.2, 0.3, 0.4], 0.01)
    assert result.suggested == 1


def test_further_picks_serve_the_columns_that_have_a_floor():
    rng = np.random.default_rng(0)
    own = rng.normal(size=(1000, 1)) + rng.normal(size=(1000, 5))
    data = np.hstack([own, factor_data(rng, 1000, 15, 1, noise=0.1)])
    result = fastpva.cross_validate(data, 3, floor={"x0": 0.1}, exclude=0)
    # The other fifteen columns are three quarters of the variance, and one pick would give it.
    assert result.held_out[-1] < 0.25
