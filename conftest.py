"""Settings for every test: Hypothesis is seeded and quick, and plots need no screen."""

import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the test workers already fill the cores
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _usual_verbosity(monkeypatch):
    """Examples may call GlobalConstants.set_verbose, which holds for the whole process."""
    from pyline import GlobalConstants, VerboseLevel

    monkeypatch.setattr(GlobalConstants, "verbose", VerboseLevel.STD)
