"""`report`."""

from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest

import fastpva

from ..helpers import mixed_data, random_covariance
from ..saved_cases import KEY, awkward_table, questionnaire

HOSTILE = ["<script>x</script>", "$a^$ & $b$", "</svg><img src=x>", '"><b>', "睡眠"]


class Page(HTMLParser):
    """The text under each kind of tag, and every attribute."""

    def __init__(self, result, folder, **options):
        super().__init__()
        self.texts, self.attributes, self.open = {}, [], []
        fastpva.report(result, folder / "report.html", **options)
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes
        self.texts.setdefault(tag, [])
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, text):
        for tag in self.open:
            self.texts[tag].append(text)

    @property
    def methods(self):
        return "".join(self.texts["blockquote"])


def test_a_selection_has_its_figures_and_its_substitutes(tmp_path):
    data, weights = awkward_table(0, nominal=True), np.arange(90) % 3 + 1
    options = {"outcomes": "site", "covariates": "smokes", "include": ["a"], "weights": weights}
    options |= {"exclude": ["often"], "seed": 3}
    selection, held_out = (
        fastpva.select(data, 3, **options),
        fastpva.cross_validate(data, 3, **options),
    )
    page = Page(selection, tmp_path)
    for share in *held_out.held_out, *held_out.outcome_held_out, *selection.outcome_explained:
        assert f"{share:.1%}" in page.texts["td"]
    assert {f"{loss:.2%}" for loss in selection.substitutes().loss} <= {*page.texts["td"]}
    for phrase in (
        "We selected 3 of 8 variables",
        "Sampling weights were applied.",
        "The effects of smokes were first removed",
        "also had to explain site",
        "We required a. We did not allow often to be selected. In sample",
        f"predicted {held_out.held_out[-1]:.1%} (standard error {held_out.held_out_se[-1]:.1%})",
    ):
        assert phrase in page.methods
    assert selection.notes and set(selection.notes) <= set(page.texts["li"])
    assert page.source.count("<svg") == 2


def test_a_form_has_its_figures_and_the_true_best_substitutes(tmp_path):
    data = questionnaire(0).filter(like="c").dropna()
    form = fastpva.short_form(data, {"Calm": KEY["Calm"]}, 2, include=["c1"], min_alpha=0.5)
    page = Page(form, tmp_path)
    keyed = data * [1, -1, 1, 1, -1]
    tracks = {item: (keyed.c1 + keyed[item]).corr(keyed.sum(axis=1)) for item in data.columns[1:]}
    best, second = sorted(tracks, key=tracks.get, reverse=True)[:2]
    assert f"{best}|{second}|{tracks[best] - tracks[second]:.3f}" in "|".join(page.texts["td"])
    for figures in form.held_out, form.full, form.item_total:
        assert {f"{figures.alpha[0]:.3f}", f"{figures.omega[0]:.3f}"} <= {*page.texts["td"]}
    assert "from 5 items to 2 (2 per scale)" in page.methods
    assert "an alpha of 0.5 in sample. We required c1." in page.methods
    assert (
        f"alpha was {form.held_out.alpha[0]:.2f} (full form: {form.full.alpha[0]:.2f})"
        in page.methods
    )


@pytest.mark.parametrize("kind", ["selection", "form"])
def test_names_and_labels_stay_text_and_nothing_is_fetched(kind, tmp_path):
    data = questionnaire(0).filter(like="c").set_axis(HOSTILE, axis=1)
    key = {name: HOSTILE for name in HOSTILE}
    result = fastpva.select(data, 2) if kind == "selection" else fastpva.short_form(data, key, 4)
    labels = {name: f"<i>{name}" for name in HOSTILE}
    with matplotlib.rc_context({"text.usetex": True}):
        page = Page(result, tmp_path, title=HOSTILE[0], labels=labels, notes=HOSTILE[2])
    assert not {"script", "img", "b", "i", "link", "a"} & page.texts.keys()
    assert page.texts["h1"] == [HOSTILE[0]]
    assert set(HOSTILE) <= set(page.texts["text"])  # the lettering of the plots
    assert set(labels.values()) & set(page.texts["td"])
    assert all(x.startswith(("#", "data:")) for name, x in page.attributes if "href" in name)
    assert not [name for name, _ in page.attributes if name == "src" or name.startswith("on")]


def test_a_given_assessment_is_used_or_refused(tmp_path):
    data, groups = mixed_data(0, 60, 5), np.arange(60) // 2
    selection = fastpva.select(data, 2)
    held_out = fastpva.cross_validate(data, 4, folds=3, groups=groups, by=groups % 2)
    stability = fastpva.stability(data, 2, samples=5)
    methods = Page(selection, tmp_path, held_out=held_out, stability=stability).methods
    assert "3-fold cross-validation, with each group of rows kept together" in methods
    assert f"2 variables predicted {held_out.held_out[1]:.1%}" in methods
    assert "of 5 bootstrap samples" in methods
    for options, message in [
        ({"held_out": fastpva.cross_validate(data, 1)}, "held_out goes up to 1 pick"),
        ({"held_out": fastpva.cross_validate(data, 2, method="pearson")}, "selection's method"),
        ({"stability": fastpva.stability(data, 1, samples=2)}, "stability must have"),
        ({"held_out": "yes"}, "held_out must be"),
        ({"labels": ["a"]}, "labels must be"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            fastpva.report(selection, tmp_path / "refused.html", **options)
    assert not (tmp_path / "refused.html").exists()


@pytest.mark.parametrize(
    ("make", "phrases"),
    [
        (
            lambda: fastpva.select_matrix(random_covariance(0, 3), 3),
            ["a matrix has no rows to hold out", "No variable is allowed", "from a given matrix"],
        ),
        (
            lambda: fastpva.select(mixed_data(0, 12, 3), 1, method="additive"),
            ["No held-out share: ", "An additive selection has no substitutes"],
        ),
    ],
)
def test_what_cannot_be_had_is_said(make, phrases, tmp_path):
    source = Page(make(), tmp_path).source
    assert [phrase for phrase in phrases if phrase not in source] == []
