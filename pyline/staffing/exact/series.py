"""Series for exp(Qt) in powers or Chebyshev polynomials of P, one jump of the uniformized chain.

With x jumps expected in time t, powers (uniformization) take about x terms and never lose accuracy.
Chebyshev polynomials take about 8 sqrt(x), but cancel badly where the chain drifts fast.
Row 0 of a series has the weights for exp(Qt), and row 1 those for its integral, in mean times between jumps.
"""

import math

import numpy as np

from pyline.checks import Floats
from pyline.jit import jitable


@jitable
def power_series(jumps: float, tiny: float) -> Floats:
    """Return Poisson probabilities and their tails, without those below `tiny`."""
    mode = int(jumps)
    series = np.zeros((2, mode + 60 + int(12 * math.sqrt(jumps))))
    weights, total = series[0], 1.0
    weights[mode] = 1.0
    k = mode
    while k > 0 and weights[k] > tiny:
        weights[k - 1] = weights[k] * (k / jumps)
        k -= 1
        total += weights[k]
    last = mode
    while last + 1 < len(weights) and weights[last] > tiny:
        last += 1
        weights[last] = weights[last - 1] * (jumps / last)
        total += weights[last]
    tail, scale = 0.0, 1 / total
    for k in range(last, -1, -1):
        weights[k] *= scale
        series[1, k] = tail
        tail += weights[k]
    return series[:, : last + 1]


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
