"""Agreement with values computed elsewhere in high precision; see data/README.md."""

import numpy as np
import pandas as pd
import pytest

import fastpva

from ..helpers import DATA, assert_close, reference, rows_of

pytestmark = pytest.mark.kernels

TABLES = reference("polychoric_tables")


def cases(items):
    return pytest.mark.parametrize("case", items, ids=[item["name"] for item in items])


def test_bvn_cdf():
    rows = pd.read_csv(DATA / "bvn_cdf.csv", dtype=str).map(float)
    values = fastpva.bvn_cdf(rows.h, rows.k, rows.rho)
    assert_close(values, rows.value, 1e-14)
    np.testing.assert_allclose(values, rows.value, rtol=1e-9, atol=0)


@cases(TABLES)
def test_table(case):
    estimate = fastpva.polychoric_from_table(case["table"], zero_cells="none")
    assert_close(estimate, case["rho"], 0 if case["boundary"] else 1e-8)


@cases(TABLES)
def test_table_as_rows(case):
    result = fastpva.correlation(
        rows_of(case["table"]), "polychoric", zero_cells="none", standard_errors=True
    )
    assert_close(result.matrix[0, 1], case["rho"], 1e-8)
    assert len(result.flagged) == case["boundary"]
    expected = np.nan if case["boundary"] else case["se_two_step"]
    np.testing.assert_allclose(result.standard_errors[[0, 1], [1, 0]], expected, rtol=1e-6)


@cases([case for case in TABLES if "rho_half_count" in case])
def test_half_count_rule(case):
    estimate = fastpva.polychoric_from_table(case["table"], zero_cells="half")
    assert_close(estimate, case["rho_half_count"], 1e-8)


@cases([case for case in TABLES if not case["boundary"]])
@pytest.mark.parametrize("rule", ["half", "shrink"])
def test_rules_leave_other_tables_alone(case, rule):
    assert_close(fastpva.polychoric_from_table(case["table"], zero_cells=rule), case["rho"], 1e-8)


@cases(reference("polyserial_cases"))
def test_polyserial(case):
    result = fastpva.correlation({"x": case["x"], "y": case["y"]}, "polychoric", ordinal=["y"])
    assert_close(result.matrix[0, 1], case["rho"], 1e-8)
    assert len(result.flagged) == case["boundary"]


@pytest.mark.parametrize("scale", [1, 1e-4, 987.6])
def test_weights(scale):
    case = reference("weights_case")
    frame = pd.DataFrame(case["data"])[case["columns"]]
    result = fastpva.correlation(frame, "polychoric", weights=scale * np.array(case["weights"]))
    assert_close(result.matrix, case["exact"], 1e-8)
    assert_close(fastpva.correlation(frame, "polychoric").matrix, case["exact_unweighted"], 1e-8)


def test_repairs():
    case = reference("nearpd_case")
    assert_close(fastpva.repair(case["input"], "nearest"), case["nearest"], 1e-9)
    assert_close(fastpva.repair(case["input"]), case["psych_cor_smooth"], 1e-6)


@pytest.mark.parametrize("missing", ["pairwise", "complete"])
def test_bfi(bfi, missing):
    expected = reference("bfi_reference")
    result = fastpva.correlation(bfi, "polychoric", missing=missing)
    assert result.names == expected["columns"]
    assert result.kinds == ["ordinal"] * 27 + ["continuous"]
    assert_close(result.matrix, expected[missing]["exact"], 1e-8)
    greedy = expected[missing]["greedy"]
    selection = fastpva.select(bfi, 28, method="polychoric", missing=missing)
    assert selection.names == greedy["order"]
    assert_close(28 * (1 - selection.explained), greedy["residual_trace"], 1e-7)
