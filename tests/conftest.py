import os

import pytest
from hypothesis import HealthCheck, settings

from .helpers import dataset

# The workers of `pytest -n` fill the cores, so their idle BLAS threads should sleep and not spin.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def bfi():
    return dataset("psych", "bfi")
