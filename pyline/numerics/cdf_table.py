"""Distribution functions as tables, fine enough that straight lines between their rows give percentiles."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from pyline.checks import Floats
from pyline.errors import ToleranceError

Table = tuple[Floats, Floats]  # ascending times, and the probabilities up to them

TAIL = 1e-7  # the probability that may lie beyond a table, and that is not resolved at its start
_ACCURACY = 1e-4  # of a percentile, relative to it
_WIDEST_STEP = 0.01  # in probability
_POINTS_PER_OCTAVE = 4
_MOST_OCTAVES = 100
_MOST_OCTAVES_BELOW = 900  # a gamma law with an SCV of 100 has its first percentile at 1e-200


def tabulate(cdf: Callable[[Floats], Floats], scale: float, jumps: Iterable[float] = ()) -> Table:
    """Tabulate a law on [0, inf), starting near the time `scale`. Listed jumps are placed exactly.

    >>> times, probabilities = tabulate(lambda t: 1 - np.exp(-t), 1.0)
    >>> float(percentiles((times, probabilities), np.array([0.5]))[0])
    0.693
    """
    at_zero = cdf(np.zeros(1))[0]
    if at_zero >= 1 - TAIL:
        return np.zeros(1), np.ones(1)
    first = _octaves_until(lambda time: cdf(time)[0] - at_zero <= TAIL, scale, 0.5, _MOST_OCTAVES_BELOW)
    last = _octaves_until(lambda time: cdf(time)[0] >= 1 - TAIL, scale, 2.0, _MOST_OCTAVES)
    if last == _MOST_OCTAVES:
        raise ToleranceError(f"the distribution's tail reaches past {2.0**last:.0e} times its scale")
    exponents = np.arange(-first * _POINTS_PER_OCTAVE, last * _POINTS_PER_OCTAVE + 1) / _POINTS_PER_OCTAVE
    edges = [time for jump in jumps if 0 < jump < np.inf for time in (np.nextafter(jump, 0), jump)]
    times = np.unique([0, *edges, *scale * 2.0**exponents])
    times, probabilities = _refined(cdf, times, cdf(times))
    probabilities = np.maximum.accumulate(probabilities.clip(0, 1))
    start = max(int(np.searchsorted(probabilities, 0, "right")) - 1, 0)
    end = int(np.searchsorted(probabilities, 1 - TAIL)) + 1
    return times[start:end], probabilities[start:end]


def _octaves_until(is_reached: Callable[[Floats], bool], scale: float, factor: float, most: int) -> int:
    octaves = 0
    while octaves < most and not is_reached(np.array([scale * factor**octaves])):
        octaves += 2
    return octaves


def _refined(cdf: Callable[[Floats], Floats], times: Floats, values: Floats) -> Table:
    """Halve each step until the straight line across it passes close to its middle."""
    is_open = np.arange(len(times) - 1) > 0
    while True:
        rises, widths = np.diff(values), np.diff(times)
        is_open &= (rises > TAIL / 10) & (widths > _ACCURACY * times[:-1])
        steps = np.flatnonzero(is_open)
        if not steps.size:
            return times, values
        middles = times[steps] + widths[steps] / 2
        found = cdf(middles)
        miss = np.abs((found - values[steps]) / rises[steps] - 0.5) * widths[steps]
        is_open[steps] = (miss > 2 * _ACCURACY * middles) | (rises[steps] > _WIDEST_STEP)
        is_open = np.insert(is_open, steps, is_open[steps])
        times, values = np.insert(times, steps + 1, middles), np.insert(values, steps + 1, found)


def steps(values: Floats, cumulative: Floats) -> Table:
    """The table of a law that takes only these ascending values, with these probabilities up to them."""
    return np.repeat(values, 2), np.repeat(np.append(0, cumulative), 2)[1:-1]


def percentiles(table: Table, levels: Floats) -> Floats:
    """Return the first times at which the probabilities reach these levels, which lie between 0 and 1."""
    times, probabilities = table
    above = np.searchsorted(probabilities, levels - 1e-14)
    if (above == len(times)).any():
        raise ToleranceError(
            f"percentiles are known up to {100 * probabilities[-1]:.10g}, not at {100 * levels.max():.10g}"
        )
    below = np.maximum(above - 1, 0)
    rises = probabilities[above] - probabilities[below]
    lacking = np.divide(probabilities[above] - levels, rises, out=np.zeros(len(levels)), where=rises > 0)
    is_between = np.isfinite(times[above])
    widths = np.subtract(times[above], times[below], out=np.zeros(len(levels)), where=is_between)
    return times[above] - lacking.clip(0, 1) * widths
