"""How well each method's picks predict new rows of real tables, by a plain reference."""

import numpy as np
import pytest

import fastpva
from tests.naive_prediction import pooled_share, scored, share_predicted

from .peers import PEERS, PENALTIES, penalties, standardised
from .tables import TABLES, table

SPLITS, HELD_OUT = 20, 0.3
OWN = ["predictive", "latent", "pearson", "spearman"]
RIVALS = [*OWN[1:], *PEERS]
# Average ranks give rare columns less weight, as the default does. Standardising them does not.
SCALES = {"average ranks": "ranks", "ranks": "standardised ranks"}


def shares_of(name):
    """By scale and method, the mean over the splits, in per cent."""
    (data, q), found = table(name), {}
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        testing, training = np.split(rng.permutation(data), [round(HELD_OUT * len(data))])
        varies = np.flatnonzero(np.nanmin(training, axis=0) < np.nanmax(training, axis=0))
        picks = {method: fastpva.select(training, q, method=method).indices for method in OWN}
        for peer, pick in PEERS.items():
            picks[peer] = varies[pick(standardised(training[:, varies]), q)]
        picks["random"] = rng.choice(varies, q, replace=False)
        for scale in SCALES:
            scores = [scored(training, rows, scale) for rows in (training, testing)]
            for method, subset in picks.items():
                share = share_predicted(*scores, subset, penalties=penalties(scores[0]))
                found.setdefault(scale, {}).setdefault(method, []).append(100 * share)
    return {scale: {m: np.mean(x) for m, x in by.items()} for scale, by in found.items()}


def test_picks_on_real_tables(report, show):
    found = {name: shares_of(name) for name in TABLES}
    for scale, label in SCALES.items():
        methods = list(found["bfi"][scale])
        rows = {name: [*by[scale].values()] for name, by in found.items()}
        rows["mean"] = np.mean([*rows.values()], axis=0)
        show(f"{f'Per cent predicted, of {label}':<44}" + "".join(f"{m:>11}" for m in methods))
        for name, row in rows.items():
            show(f"{name:<44}" + "".join(f"{share:11.1f}" for share in row))
    by_table = [by["average ranks"] for by in found.values()]
    leads = [by["predictive"] - max(by[rival] for rival in RIVALS) for by in by_table]
    report("default less each table's best rival, worst table", min(leads), "points", (">=", -1))
    report("default less each table's best rival, mean", np.mean(leads), "points", (">=", 3))
    means = {method: np.mean([by[method] for by in by_table]) for method in by_table[0]}
    lead = means["predictive"] - max(means[rival] for rival in RIVALS)
    report("default's mean less the best rival's mean", lead, "points", (">=", 3))


@pytest.mark.parametrize("method", ["predictive", "latent"])
def test_held_out_shares_are_the_references(report, method):
    differences = {"expected normal": {}, "average ranks": {}}
    for name in TABLES:
        data, q = table(name)
        result = fastpva.cross_validate(data, q, method=method)
        splits = [
            [data[(result.fold_of_row == k) == side] for side in (False, True)] for k in range(5)
        ]
        picks = [fastpva.select(training, q, method=method).indices for training, _ in splits]
        for scale, found in differences.items():
            found[name] = abs(
                result.held_out[-1] - pooled_share(splits, picks, scale, penalties=PENALTIES)
            )
    for scale, found in differences.items():
        worst = max(found, key=found.get)
        # The held-out share is of the expected normal scores. Ranks show what the scale changes.
        target = ("<=", 0.01) if scale == "expected normal" else None
        report(f"{method} against the reference on {scale}", found[worst], worst, target)
