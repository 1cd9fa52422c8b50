"""Series for exp(Qt) in powers or Chebyshev polynomials of P, one jump of the uniformized chain.

With x jumps expected in time t, powers (uniformization) take about x terms and never lose accuracy.
Chebyshev polynomials take about 8 sqrt(x), but cancel badly where the chain drifts fast.
Row 0 of a series has the weights for exp(Qt), and row 1 those for its integral, in mean times between jumps.
"""

import math

import numpy as np

from pyline.checks import Floats
from pyline.jit import jitable
from pyline.numerics.poisson import poisson_weights


@jitable
def power_series(jumps: float, tiny: float) -> Floats:
    """Return Poisson probabilities and their tails, without those below `tiny`."""
    fewest, weights = poisson_weights(jumps, tiny)
    series, tail = np.zeros((2, fewest + len(weights))), 0.0
    for k in range(series.shape[1] - 1, -1, -1):
        series[0, k], series[1, k] = weights[k - fewest] if k >= fewest else 0.0, tail
        tail += series[0, k]
    return series


@jitable
def chebyshev_series(jumps: float, tiny: float) -> Floats:
    """Return the law of a simple random walk's distance (by Miller's recurrence), and its local times."""
    digits = -math.log(tiny)
    last = int(digits / 3 + math.sqrt(digits**2 / 9 + 2 * jumps * digits))  # Bernstein's inequality
    series = np.zeros((2, last + 2))
    weights, tail = series[0], 0.0
    weights[last] = tiny
    for k in range(last, 0, -1):
        weights[k - 1] = weights[k + 1] + 2 * k / jumps * weights[k]
        tail += weights[k]
        series[1, k - 1] = series[1, k] + 2 * tail
    scale = 1 / (weights[0] + 2 * tail)
    for k in range(last + 1):
        for row in range(2):
            series[row, k] *= 2 * scale if k else scale
    tail = weights[last]
    while tail + weights[last - 1] < tiny:
        last -= 1
        tail += weights[last]
    return series[:, : last + 1]
