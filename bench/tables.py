"""Public tables: eleven that packages install, with the number of columns to pick, and mice."""

import os

import numpy as np
import pytest
from sklearn.datasets import load_digits

from tests.helpers import dataset, help_items


def _numbers(package, name, *others):
    return dataset(package, name).drop(columns=list(others)).select_dtypes(["number", "bool"])


def _grants():
    table = _numbers("modeldata", "grants_other").iloc[:3000]
    # Rarer columns are constant in most splits.
    return table.loc[:, (table != table.mode().iloc[0]).sum() >= 15]


TABLES = {
    "bfi": (lambda: dataset("psych", "bfi").iloc[:, :25], 8),
    "HELPfull": (help_items, 10),
    "Caravan": (lambda: _numbers("ISLR", "Caravan"), 15),
    "grants_other": (_grants, 20),
    "permeability_qsar": (lambda: _numbers("modeldata", "permeability_qsar", "permeability"), 15),
    "hepatic_injury_qsar": (lambda: _numbers("modeldata", "hepatic_injury_qsar"), 20),
    "ad_data": (lambda: _numbers("modeldata", "ad_data"), 15),
    "pd_speech": (lambda: _numbers("modeldata", "pd_speech"), 20),
    "cells": (lambda: _numbers("modeldata", "cells"), 10),
    "tissue_gene_expression": (lambda: _numbers("dslabs", "tissue_gene_expression"), 15),
    "digits": (lambda: load_digits(as_frame=True).data, 10),
}


def table(name):
    """The columns that vary, and how many to pick."""
    load, q = TABLES[name]
    values = load().to_numpy(float)
    return values[:, np.nanmin(values, axis=0) < np.nanmax(values, axis=0)], q


def mice():
    """Set MICE to an .npz file whose `genotypes` are those of R's BGLR package."""
    if "MICE" not in os.environ:
        pytest.skip("MICE is not set")
    return np.load(os.environ["MICE"])["genotypes"]
