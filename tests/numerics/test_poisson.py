"""The window of Poisson probabilities that uniformization and the staffing chain share."""

import numpy as np
import pytest
from scipy import stats

from pyline.numerics.poisson import poisson_weights


@pytest.mark.parametrize("mean", [0.0, 1e-9, 0.7, 1.0, 59.5, 2000.0, 1e6])
def test_the_weights_are_poisson_and_leave_out_nothing_that_matters(mean):
    fewest, weights = poisson_weights(mean, 1e-18)
    counts = fewest + np.arange(len(weights))
    assert weights == pytest.approx(stats.poisson.pmf(counts, mean), rel=1e-8, abs=0)
    assert stats.poisson.cdf(fewest - 1, mean) + stats.poisson.sf(counts[-1], mean) < 1e-17
