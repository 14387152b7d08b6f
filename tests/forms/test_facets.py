"""Facets that a short form must keep."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

import fastpva

from ..command_line import as_json, refusal, saved
from ..helpers import seeds

ITEMS = [f"i{j}" for j in range(9)]
FACETS = {"strong": ITEMS[:4], "weak": ITEMS[4:7], "weakest": ITEMS[7:]}


def answers(seed, signs=1):
    rng = np.random.default_rng(seed)
    slopes = signs * np.array([2] * 4 + [0.4] * 3 + [0.2] * 2)
    latent = slopes * rng.normal(size=(300, 1)) + rng.normal(size=(300, 9))
    return pd.DataFrame(np.digitize(latent, [-2, -0.7, 0.7, 2]) + 1, columns=ITEMS)


@settings(max_examples=15)
@given(seeds)
def test_the_best_form_that_keeps_facets_and_reversed_items(seed):
    signs = np.random.default_rng(seed).permutation([1] * 6 + [-1] * 3)
    data = answers(seed, signs)
    key = {"s": [("-" if sign < 0 else "") + x for x, sign in zip(ITEMS, signs, strict=True)]}
    keyed = data * signs

    def is_allowed(items):
        is_reversed = signs[[*map(ITEMS.index, items)]] < 0
        return is_reversed.sum() >= 2 and all({*items} & {*own} for own in FACETS.values())

    def tracking(items):
        return keyed[list(items)].sum(axis=1).corr(keyed.sum(axis=1))

    form = fastpva.short_form(data, key, 4, facets=FACETS, min_reversed=2, restarts=20)
    best = max(map(tracking, filter(is_allowed, itertools.combinations(ITEMS, 4))))
    assert is_allowed(form.items["s"])
    assert is_allowed(form.item_total_items["s"])
    assert tracking(form.items["s"]) == pytest.approx(best)
    for each in form.design.substitutes:
        assert is_allowed([each.substitute if x == each.item else x for x in form.items["s"]])


def test_a_key_table_declares_facets_scale_by_scale(tmp_path):
    data = answers(0)
    rows = [(x, "s", facet) for facet, items in FACETS.items() for x in items]
    rows += [(x, "total", "") for x in ITEMS]
    key = saved(tmp_path, pd.DataFrame(rows, columns=["item", "scale", "facet"]), "key.csv")
    form = fastpva.short_form(data, fastpva.read_key(key), 3)
    assert all({*form.items["s"]} & {*own} for own in FACETS.values())
    assert {*form.items["total"]}.isdisjoint(FACETS["weakest"])
    command = ["shorten", saved(tmp_path, data), "--key", key, "--per-scale", 3]
    assert as_json(*command, "--report", tmp_path / "r.html")["items"] == form.items
    assert "1 from weakest" in (tmp_path / "r.html").read_text(encoding="utf-8")
    as_json(*command, "-o", tmp_path / "short.csv")
    written = pd.read_csv(tmp_path / "short.csv", keep_default_na=False)
    assert {*written[["item", "scale", "facet"]].itertuples(index=False, name=None)} < {*rows}
    assert {*written.facet} == {*FACETS, ""}
    assert "fewer than the 4" in refusal(*command, "--min-per-facet", "weak=2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"facets": {"a": ["i0", "i8"]}}, "not within any one scale"),
        ({"facets": {"a": ["i0", "i1"], "b": ["i1"]}}, "must not overlap"),
        ({"facets": {"a": ["i0"]}, "exclude": "i0"}, "has 0 items that can be picked"),
        ({"facets": {"a": ["i0"]}, "min_per_facet": {"b": 1}}, "which is no facet"),
        ({"min_per_facet": 2}, "needs facets"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        fastpva.short_form(answers(0), {"s": ITEMS[:5], "t": ITEMS[5:]}, 3, **options)
