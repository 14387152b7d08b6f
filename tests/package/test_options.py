"""One declaration of the options, and one meaning at every entry point."""

import inspect

import numpy as np
import pytest

import fastpva
from fastpva._cli.main import build_parser
from fastpva._declared import declared
from fastpva._options import Options
from fastpva.sklearn import PVASelector

from ..helpers import assert_close, mixed_data

DATA = mixed_data(0, 60, 5)
ESTIMATE = fastpva.correlation(DATA)
CALLS = {
    "select": (fastpva.select, DATA, 2),
    "select on a Correlation": (fastpva.select, ESTIMATE, 2),
    "select_matrix": (fastpva.select_matrix, ESTIMATE.matrix, 2),
    "select_matrix on a Correlation": (fastpva.select_matrix, ESTIMATE, 2),
    "cross_validate": (fastpva.cross_validate, DATA, 2),
    "stability": (fastpva.stability, DATA, 2),
    "compare_methods": (fastpva.compare_methods, DATA, 2),
    "correlation": (fastpva.correlation, DATA),
    "PVASelector": (PVASelector, 2),
}


@pytest.mark.parametrize("call", CALLS)
def test_every_call_has_the_declared_defaults_and_refuses_junk(call):
    function, *arguments = CALLS[call]
    parameters = inspect.signature(function).parameters
    names = [name for name in parameters if name in declared(Options)]
    assert len(names) > 8
    for name in names:
        option = declared(Options)[name]
        if (call, name) != ("correlation", "method"):
            assert parameters[name].default == option.default
            assert f"\n{name} : " in inspect.getdoc(function)
        with pytest.raises(
            (ValueError, TypeError), match=name.removeprefix("min_").removeprefix("max_")
        ):
            function(*arguments, **{name: "junk"}).fit(DATA)
    with pytest.raises(TypeError, match="has no option 'junk'"):
        function(*arguments, junk=1)


def test_every_option_that_can_be_typed_is_a_flag():
    flags = vars(build_parser().parse_args(["select", "file.csv"]))
    assert declared(Options).keys() - flags.keys() == {"executor"}


def test_an_error_carries_the_options_name():
    with pytest.raises(ValueError, match="time_limit must be at least 0") as caught:
        fastpva.select(DATA, 2, time_limit=-1)
    assert caught.value.option == "time_limit"


@pytest.mark.parametrize(
    "options",
    [
        {"method": "latent"},
        {"method": "predictive"},
        {"wide": True},
        {"dtype": "f4"},
        {"counts": [1] * 60},
        {"missing": "impute"},
    ],
)
def test_a_correlation_cannot_be_estimated_again(options):
    estimate = fastpva.correlation(DATA, "spearman")
    with pytest.raises(ValueError, match=f"{next(iter(options))} cannot be changed"):
        fastpva.select(estimate, 2, **options)
    assert (
        fastpva.select(estimate, 2, method="spearman", missing="pairwise", wide=False).method
        == "spearman"
    )


def test_a_correlation_with_holes_is_the_same_matrix_everywhere():
    data = np.c_[DATA, np.ones(60)]
    data[:30, 0] = data[30:, 1] = np.nan
    estimate = fastpva.correlation(data, "pearson")
    with pytest.warns(fastpva.FastPVAWarning, match="Constant or empty.*'x5'.*counted as 0"):
        repaired = fastpva.repair(estimate)
    assert not repaired[5].any()
    assert_close(
        fastpva.select_matrix(repaired, 3).explained, fastpva.select(estimate, 3).explained, 1e-10
    )
    assert fastpva.simulation.latent_rows(fastpva.correlation(data[:, 2:]), 4).shape == (4, 4)


@pytest.mark.parametrize("call", ["cross_validate", "stability", "compare_methods", "correlation"])
def test_a_matrix_is_never_taken_for_rows(call):
    function, _, *rest = CALLS[call]
    with pytest.raises(ValueError, match="square and symmetric"):
        function(ESTIMATE.matrix, *rest)
    with pytest.raises(TypeError, match="not a Correlation"):
        function(ESTIMATE, *rest)
