"""Tail bounds for two servers in series, against the exact tail and sample paths."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from pyline.api import qsys
from pyline.distributions import Det, Erlang, HyperExp

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
JOBS = 400_000


@pytest.mark.parametrize("load", [1e-9, 0.5, 0.9999])
def test_the_tandem_bound_is_exact_for_poisson_arrivals(load):
    x = np.array([0, 1, 10]) / (1 - load)
    bound = qsys.qsys_tandem_ub_ciucu(x, lambda s: load / (load + s), 1, 1)["S"]
    assert_allclose(bound, stats.gamma.sf([0, 1, 10], 2), rtol=1e-6)


@pytest.mark.parametrize("gaps", [Det(1.4), Erlang(1.5, 2), HyperExp(0.5, 2, 0.4)], ids=repr)
def test_the_tandem_bounds_lie_above_a_sample_path(gaps):
    rng, x = np.random.default_rng(0), np.array([3.0, 8, 15])
    path = qsys.qsys_tandem_lindley(gaps.sample(JOBS, rng), rng.exponential(size=(JOBS, 2)))
    bounds = qsys.qsys_tandem_ub_ciucu(x, gaps.lst, 1, 1)
    for bound, times in ("S", "T"), ("W", "W"):
        seen = (path[times].sum(axis=1)[:, None] > x).mean(axis=0)
        assert (0.85 * seen <= bounds[bound]).all() and (bounds[bound] <= 3 * seen).all()
