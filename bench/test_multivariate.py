"""CCA, MCA and ACE beside their peers, and the cost of a few components."""

import numpy as np
import pandas as pd
import pytest

from fastpva import multivariate as mv

from .conftest import best_time
from .r_peers import run_r


def with_factors(seed, n, p, factors=8):
    rng = np.random.default_rng(seed)
    loadings = rng.standard_normal((factors, p)) * np.linspace(0.5, 0.2, factors)[:, None]
    return rng.standard_normal((n, factors)) @ loadings + rng.standard_normal((n, p))


def test_cca(timed, report):
    linear = pytest.importorskip("cca_zoo.linear")
    x, y = map(np.ascontiguousarray, np.hsplit(with_factors(0, 5000, 1000), 2))
    peer = linear.CCA(n_components=8)
    theirs = best_time(lambda: peer.fit([x, y]))
    ours = timed(lambda: mv.cca(x, y, 8))
    u, v = peer.transform([x, y])
    expected = np.corrcoef(u.T, v.T).diagonal(8)
    np.testing.assert_allclose(mv.cca(x, y, 8).correlations, expected, rtol=1e-8)
    report("CCA, n=5,000, 500 + 500 columns: cca-zoo", theirs / ours, "times faster", (">=", 1.5))


@pytest.mark.parametrize("kind", ["int64", "category"])
def test_mca(timed, report, kind):
    prince = pytest.importorskip("prince")
    codes = np.digitize(with_factors(1, 20_000, 100), [-1.2, -0.4, 0.4, 1.2])
    table = pd.DataFrame(codes).add_prefix("q").astype(kind)
    peer = prince.MCA(n_components=8, random_state=0)
    theirs = best_time(lambda: peer.fit(table), 2)
    ours = timed(lambda: mv.mca(table, 8))
    # The peer's randomised SVD is approximate.
    np.testing.assert_allclose(mv.mca(table, 8).inertias, peer.eigenvalues_, rtol=1e-3)
    report(
        f"MCA, n=20,000, 100 x 5 levels as {kind}: prince",
        theirs / ours,
        "times faster",
        (">=", 10),
    )


def test_ace(timed, report, tmp_path):
    rng = np.random.default_rng(2)
    x = rng.uniform(-1, 1, (20_000, 10))
    signal = np.sin(3 * x[:, 0]) + 2 * x[:, 1] ** 2 + np.abs(x[:, 2]) + x[:, 3:6].sum(axis=1) / 2
    y = np.exp((signal + 0.5 * rng.standard_normal(len(x))) / 2)
    code = """p <- as.matrix(x[, 1:10]); f <- function() ace(p, x[, 11])
        fit <- f(); cat(best(f), fit$rsq, fit$ty)"""
    theirs, r_squared, *response = run_r("acepack", np.column_stack([x, y]), code, tmp_path)
    ours, result = timed(lambda: mv.ace(x, y)), mv.ace(x, y)
    # The peer uses another smoother.
    assert result.r_squared[0] == pytest.approx(r_squared, abs=0.015)
    assert abs(np.corrcoef(result.transform_response(y)[:, 0], response)[0, 1]) > 0.995
    report("ACE, n=20,000, 10 predictors: acepack", theirs / ours, "times faster", (">=", 2))


@pytest.mark.parametrize("shape", [(4000, 3000), (1000, 20_000)])
def test_few_components(timed, report, shape):
    x, found = with_factors(3, *shape), []
    whole = best_time(lambda: found.append(mv.pca(x).eigenvalues), 1)
    few = timed(lambda: mv.pca(x, 5), 2)
    np.testing.assert_allclose(mv.pca(x, 5).eigenvalues, found[0][:5], rtol=1e-10)
    report(
        f"PCA, n={shape[0]:,}, p={shape[1]:,}: 5 components against all",
        whole / few,
        "times faster",
        (">=", 2),
    )


@pytest.mark.parametrize("method", ["pca", "cca", "lda", "mca", "functional_pca", "ace"])
def test_fit_with_its_chance_level(timed, report, method):
    x = with_factors(4, 1000, 50)
    arguments = {
        "cca": np.hsplit(x, 2),
        "lda": (x[:, 1:], np.digitize(x[:, 0], [-1, 0, 1])),
        "mca": (np.digitize(x, [-1.2, -0.4, 0.4, 1.2]),),
        "ace": (x[:, 1:], x[:, 0]),
    }.get(method, (x,))
    seconds = timed(lambda: str(getattr(mv, method)(*arguments)), 3)
    report(f"{method}, n=1,000, p=50: fitted and printed", seconds, "seconds", ("<=", 1))


def test_few_additive_components(report):
    x = with_factors(5, 5000, 200)
    whole = best_time(lambda: mv.additive_pca(x), 2)
    few = best_time(lambda: mv.additive_pca(x, 2), 2)
    label = "Additive PCA, n=5,000, p=200: 2 components against all"
    report(label, whole / few, "times faster", (">=", 1))


def test_long_curves(report):
    rng = np.random.default_rng(6)
    short, long = (rng.standard_normal((200, p)).cumsum(axis=1) for p in (365, 3650))
    ratio = best_time(lambda: mv.functional_pca(long)) / best_time(lambda: mv.functional_pca(short))
    report("Functional PCA, n=200: 3,650 points against 365", ratio, "times as long", ("<=", 20))


def test_growth_curves_agree_with_fda(report, tmp_path):
    code = """age <- growth$age
        basis <- create.bspline.basis(range(age), norder = 6, breaks = age)
        fit <- pca.fd(smooth.basis(age, growth$hgtf, fdPar(basis, 4, 0.01))$fd, 3)
        cat(age, growth$hgtf, eval.fd(age, fit$harmonics), fit$scores, fit$values[1:3])"""
    numbers = run_r("fda", np.zeros((1, 1)), code, tmp_path)
    ages, heights, curves, scores, variances = np.split(numbers, np.cumsum([31, 54 * 31, 93, 162]))
    heights = heights.reshape(54, 31)
    result = mv.functional_pca(heights, 3, grid=ages)
    for name, ours, theirs in [
        ("curves", result.curves, curves),
        ("scores", result.transform(heights), scores),
    ]:
        least = np.abs(np.corrcoef(ours.T, theirs.reshape(3, -1)).diagonal(3)).min()
        report(f"Berkeley growth, 3 components: {name} beside fda", least, "least correlation")
        assert least > 0.995
    shares = result.variances / result.variances.sum()
    np.testing.assert_allclose(shares, variances / variances.sum(), atol=0.002)
