import numpy as np
import pytest
from scipy import stats

from pyline.errors import ToleranceError
from pyline.numerics.laplace import invert


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("shape", [0.5, 1, 7, 5000])
def test_gamma_distribution_functions_in_any_time_unit(shape, unit):
    times = np.array([0.01, 0.97, 1, 1.02, 30]) * unit
    found = invert(lambda s: np.exp(-shape * np.log(1 + s * unit / shape)) / s, times, tolerance=1e-8)
    np.testing.assert_allclose(found, stats.gamma.cdf(times, shape, scale=unit / shape), atol=1e-8)


def test_several_functions_at_once():
    found = invert(lambda s: np.array([1 / (s + 1), 1 / (s + 2)]), [1, 2, 3])
    np.testing.assert_allclose(found, np.exp(-np.outer([1, 2], [1, 2, 3])), atol=1e-10)


def test_a_jump_is_refused():
    with pytest.raises(ToleranceError, match="jump"):
        invert(lambda s: np.exp(-s) / s, [1.0])


def test_a_jump_nearby_does_not_ring():
    found = invert(lambda s: np.exp(-s) / s, [0.5, 0.98, 1.02, 2])
    np.testing.assert_allclose(found, [0, 0, 1, 1], atol=1e-8)
