import csv
import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fastpva import simulation
from fastpva._cli.main import main

from .helpers import DATA, assert_close


def test_wishart_correlations_have_the_known_spread():
    rng = np.random.default_rng(0)
    draws = np.array([simulation.wishart_correlation(4, 7, seed=rng) for _ in range(3000)])
    assert (draws[:, 2, 2] == 1).all()
    assert stats.kstest(draws[:, 0, 3] ** 2, stats.beta(0.5, 3).cdf).pvalue > 0.01


def test_the_three_families():
    matrix = simulation.wishart_correlation(3)
    gaussian, t, laplace = (simulation.latent_rows(matrix, 100_000, f) for f in simulation.FAMILIES)
    assert_close(np.cov(gaussian.T), matrix, 0.02)
    assert stats.kstest(t[:, 1], stats.t(2.5).cdf).pvalue > 0.01
    assert_close(np.cov(laplace.T) / 3.1, matrix, 0.03)
    assert_close(stats.kurtosis(laplace), 3 / 3.1, 0.15)


def test_the_ten_transformations():
    x = np.random.default_rng(0).standard_normal(99)
    f = stats.rankdata(x) / 100
    continuous = [
        np.minimum(f**2, 0.36),
        np.minimum(f**6, 0.6**6),
        stats.gamma.ppf(f, 0.5),
        stats.pareto.ppf(f, 2),
        np.exp(f) * (1 + (f > 0.9)),
    ]
    cuts = [[0.2], [0.4, 0.6], [0.2, 0.3], [0.3, 0.5, 0.7], [0.1, 0.2, 0.3]]
    for k in range(5):
        assert_close(simulation.transform(x, "continuous", k + 1), continuous[k], 1e-12)
        assert_close(simulation.transform(x, "ordinal", k + 1), sum(f > c for c in cuts[k]), 0)


def test_agrees_with_an_independent_replication():
    expected = pd.read_csv(DATA / "study_replication.csv").query("n <= 400")
    study = simulation.sample_size_study(n=[50, 400], replicates=250, threads=1)
    for row in expected.itertuples():
        (found,) = study.where(n=row.n, method=row.method, transformation=row.transformation)
        for measure in "proportion", "ree":
            error = np.hypot(getattr(found, f"{measure}_se"), getattr(row, f"{measure}_se"))
            assert abs(getattr(found, measure) - getattr(row, measure)) < 3.5 * error, row
    ordinal = {o.method: o.predicted for o in study.where(n=400, transformation="ordinal")}
    assert ordinal["predictive"] == max(ordinal.values()) > ordinal["latent"] + 0.05
    by_method = {o.method: o.proportion for o in study.where(n=400, transformation="continuous")}
    assert by_method.pop("latent") > max(by_method.values()) + 0.05


@pytest.mark.parametrize("run", [simulation.sample_size_study, simulation.subset_size_study])
def test_an_estimator_of_ones_own(run):
    def spoiling(data):
        matrix = np.corrcoef(data.T)
        data[:] = 0
        return matrix

    methods = {"=mine": spoiling, "theirs": "pearson"}
    study = run(methods, n=60, replicates=12, threads=1)
    assert_close(
        [o.ree for o in study.where(method="=mine")],
        [o.ree for o in study.where(method="theirs")],
        1e-12,
    )
    assert study == run(methods, n=60, replicates=12, threads=2)
    assert study != run(methods, n=60, replicates=12, seed=1)
    assert {row["method"] for row in csv.DictReader(io.StringIO(study.to_csv()))} == {
        "'=mine",
        "theirs",
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["kendall"]}, "methods must be one of"),
        ({"methods": [np.corrcoef]}, "a name"),
        ({"methods": {"rows": np.corrcoef}}, "10 by 10"),
        ({"families": "cauchy"}, "families must be one of"),
        ({"q": 10}, "q must be from 1 to 9"),
        ({"replicates": 1}, "replicates must be at least 2"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        simulation.sample_size_study(**{"n": 30, "replicates": 2} | options)


def test_reproduce(tmp_path, capsys):
    assert main(["reproduce", "--replicates", "2", "--threads", "2", "-o", str(tmp_path)]) == 0
    figures = [f"figure_{label}.png" for label in ("1", "2", "3", "A1", "A2")]
    assert sorted(path.name for path in tmp_path.iterdir()) == [*figures, "results.csv"]
    table = pd.read_csv(tmp_path / "results.csv")
    assert table.groupby("study").size().to_dict() == {
        "sample_size": 3 * 6 * 16,
        "subset_size": 3 * 5 * 16,
    }
    assert "subset-size study" in capsys.readouterr().err


def small_study(methods, **options):
    settings = {"n": 60, "q": 2, "transformations": "continuous", "replicates": 6}
    return simulation.sample_size_study(methods, **settings | options)


def test_a_study_takes_a_true_matrix_or_a_size():
    truth = np.kron(np.eye(2), 0.9 + 0.1 * np.eye(8))
    [outcome] = small_study("copula", matrix=truth, n=300).outcomes
    assert_close(outcome.by_replicate["ree"], 1, 1e-12)  # one pick from each block is ideal
    shapes = set()
    small_study({"mine": lambda x: shapes.add(x.shape) or np.corrcoef(x.T)}, p=25)
    assert shapes == {(60, 25)}
    with pytest.raises(ValueError, match="3 by 3"):
        small_study("copula", matrix=truth, p=3)


def test_methods_are_compared_in_pairs():
    study = small_study(["copula", "pearson"])
    table = study.replicate_frame().pivot(index="replicate", columns="method", values="predicted")
    assert_close(table.mean(), [outcome.predicted for outcome in study.outcomes], 1e-12)
    [paired] = study.difference("copula", "pearson").outcomes
    expected = stats.ttest_rel(table.copula, table.pearson).statistic
    assert paired.predicted / paired.predicted_se == pytest.approx(expected)


def test_a_failing_estimator_names_its_replicate():
    calls = iter([1, 1, 0])
    with pytest.raises(ZeroDivisionError, match=r"'mine' failed in replicate 2 .*n=60"):
        small_study({"mine": lambda x: 1 / next(calls) * np.corrcoef(x.T)})


@pytest.mark.parametrize("estimator", [lambda x: np.cov(x.T), lambda x: 2 - np.eye(10)])
def test_what_is_no_correlation_matrix_is_refused(estimator):
    with pytest.raises(ValueError, match=r"(?s)correlation.*replicate 0"):
        small_study({"mine": estimator})
