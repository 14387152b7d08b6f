"""Seeded data for the benchmarks: correlated columns with skewed margins."""

import numpy as np
from scipy import linalg, sparse, special

import fastpva

THREADS = 2


def factor_loadings(p, seed=0, strong=False):
    """Ten groups and a general factor. With `strong`, nearly all |rho| exceed 0.8."""
    rng = np.random.default_rng(seed)
    loadings = np.zeros((p, 11))
    loadings[:, 0] = rng.uniform(0.9, 0.97, p) if strong else rng.uniform(0.2, 0.5, p)
    group = rng.uniform(0.1, 0.2, p) if strong else rng.uniform(0.4, 0.8, p)
    loadings[np.arange(p), rng.integers(1, 11, p)] = group
    return loadings * rng.choice([-1, 1], (p, 1))


def factor_matrix(loadings):
    matrix = loadings @ loadings.T
    np.fill_diagonal(matrix, 1)
    return matrix


def latent_rows(n, p, seed=0, strong=False):
    loadings, rng = factor_loadings(p, seed, strong), np.random.default_rng(seed + 1)
    rows = rng.standard_normal((n, p))
    rows *= np.sqrt(1 - (loadings**2).sum(axis=1))
    rows += rng.standard_normal((n, loadings.shape[1])) @ loadings.T
    return rows


def discretise(latent, levels=5, seed=0):
    """Each column gets its own thresholds, with the low answers the common ones."""
    skew = np.random.default_rng(seed + 2).uniform(0.3, 0.8, latent.shape[1])
    codes = np.zeros(latent.shape, np.uint8)
    for level in range(1, levels):
        codes += latent > special.ndtri((level / levels) ** skew)
    return codes.astype(float)


def ordinal(n, p, levels=5, strong=False):
    return discretise(latent_rows(n, p, strong=strong), levels)


def continuous(n, p):
    rows = latent_rows(n, p)
    return np.exp(rows, out=rows)


def with_gaps(data, share=0.05):
    return np.where(np.random.default_rng(3).random(data.shape) < share, np.nan, data)


def with_blank_row(data):
    return np.vstack([np.full(data.shape[1], np.nan), data[1:]])


def equally_correlated(n, p, rho):
    rng = np.random.default_rng(4)
    return np.sqrt(rho) * rng.standard_normal((n, 1)) + np.sqrt(1 - rho) * rng.standard_normal(
        (n, p)
    )


def mixed(n, p):
    """A third each of continuous, capped and five-level columns, interleaved."""
    rows = latent_rows(n, p)
    rows[:, 0::3] = np.exp(rows[:, 0::3])
    rows[:, 1::3] = np.minimum(rows[:, 1::3], 0.25)
    rows[:, 2::3] = discretise(rows[:, 2::3])
    return rows


def autoregressive_rows(n, p, seed=0, rho=0.95):
    rows = np.random.default_rng(seed).standard_normal((p, n))
    for j in range(1, p):
        rows[j] = rho * rows[j - 1] + np.sqrt(1 - rho**2) * rows[j]
    return rows.T


def with_truth(structure, n, p, seed=0):
    """Latent rows, and the correlation matrix that they come from."""
    if structure == "factor":
        return latent_rows(n, p, seed), factor_matrix(factor_loadings(p, seed))
    return autoregressive_rows(n, p, seed), linalg.toeplitz(0.95 ** np.arange(p))


def true_efficiency(truth, picks):
    """Against the greedy selection on the true matrix."""

    def left(subset):
        return (
            len(truth)
            - (truth[subset] * np.linalg.solve(truth[np.ix_(subset, subset)], truth[subset])).sum()
        )

    return left(fastpva.select_matrix(truth, len(picks), assume_psd=True).indices) / left(picks)


def ordinal_bytes(n, p):
    """Five levels in int8, made a piece at a time because the latent rows would not fit."""
    loadings, rng = factor_loadings(p), np.random.default_rng(1)
    factors, out = rng.standard_normal((n, loadings.shape[1])), np.empty((n, p), np.int8)
    for start in range(0, p, 20_000):
        own = loadings[start : start + 20_000]
        noise = rng.standard_normal((n, len(own))) * np.sqrt(1 - (own**2).sum(axis=1))
        out[:, start : start + 20_000] = discretise(factors @ own.T + noise, seed=start)
    return out


def sparse_counts(n, p, filled=0.05):
    """As from single cells: columns differ in how often they are seen, and rows in depth."""
    loadings, rng = factor_loadings(p), np.random.default_rng(1)
    shares = rng.lognormal(0, 0.8, p)
    cuts = -special.ndtri(np.minimum(filled * shares / shares.mean(), 0.9))
    spreads, pieces = np.sqrt(1 - (loadings**2).sum(axis=1)), []
    for start in range(0, n, 2000):
        rows = min(2000, n - start)
        factors = rng.standard_normal((rows, loadings.shape[1]))
        latent = factors @ np.abs(loadings.T) + spreads * rng.standard_normal((rows, p), np.float32)
        pieces.append(sparse.csr_array(np.ceil(3 * np.maximum(latent - cuts, 0))))
    return sparse.vstack(pieces, format="csr")


def single_cells(n, p=33_694):
    """Raw counts as uneven as real ones: half the genes are never seen, and a few nearly always."""
    rng, types, programmes = np.random.default_rng(0), 8, 20
    rates = np.where(rng.random(p) < 0.56, rng.lognormal(-4.3, 1.7, p), 0)
    seen = np.flatnonzero(rates)
    loadings = rng.standard_normal((types + programmes, seen.size))
    loadings *= rng.random(loadings.shape) < 0.05
    pieces = []
    for start in range(0, n, 2000):
        rows = min(2000, n - start)
        states = np.c_[
            np.eye(types)[rng.integers(types, size=rows)],
            0.4 * rng.standard_normal((rows, programmes)),
        ]
        counts = np.zeros((rows, p))
        counts[:, seen] = rng.poisson(
            rng.lognormal(0, 0.5, (rows, 1)) * rates[seen] * np.exp(states @ loadings)
        )
        pieces.append(sparse.csr_array(counts))
    return sparse.vstack(pieces, format="csr")


def genotypes(n, p, founders=8):
    """int8 dosages of a stock bred from a few strains, so that neighbours are often copies."""
    rng = np.random.default_rng(0)
    alleles = rng.random((p, founders)) < rng.uniform(0.15, 0.85, (p, 1))
    for j in np.flatnonzero(rng.random(p - 1) < 0.4):
        alleles[j + 1] = alleles[j]
    strains, out = rng.integers(founders, size=(2, n)), np.empty((p, n), np.int8)
    for j in range(p):
        crossed = rng.random(strains.shape) < 0.02 * rng.exponential() * (rng.random() < 0.5)
        strains = np.where(crossed, rng.integers(founders, size=strains.shape), strains)
        out[j] = alleles[j, strains].sum(axis=0)
    return out.T


def model_answers(models, questions, seed=0):
    """Right and wrong answers of models that differ in ability and in a few skills."""
    rng = np.random.default_rng(seed)
    ability, skills = rng.standard_normal((models, 1)), rng.standard_normal((models, 5))
    latent = rng.lognormal(0, 0.5, questions) * ability + rng.normal(0, 1.2, questions)
    latent += skills @ rng.normal(0, 0.3, (5, questions))
    return (latent + rng.standard_normal(latent.shape) > 0).astype(float)
