"""The work present at a processor-sharing station whose speed depends on its load (Cohen 1979).

Given the number of jobs, the work is a sum of that many residual service times. The sum is formed on a
lattice, and extrapolated to a step of zero.
"""

from math import inf, sqrt
from typing import Any

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import optional_numbers
from pyline.checks import Floats
from pyline.distributions import Distribution, Markovian, as_distribution
from pyline.errors import InputError, ToleranceError
from pyline.lazy import interpolate, linalg
from pyline.numerics import birth_death
from pyline.numerics.dense import power_rows, row_sums
from pyline.numerics.special import horner

TOLERANCE = 1e-7
_MAX_CELLS = 1 << 21
_DAMPING = 12.0  # over the lattice; what wraps around its padded length is damped twice as much
_TIME_RANGE = 4096  # times further apart than this get lattices of their own


def _residual_cells(law: Distribution, step: float, cells: int) -> Floats:
    """Return the chance that a residual time rounds to each of 0, step, 2 step, ..."""
    if isinstance(law, Markovian) and law.number_of_phases <= 30:
        half = linalg.expm(law.D0 * step / 2)
        cdf = 1 - row_sums(power_rows(law.time_in_phase.dot(half), half.dot(half), cells)) / law.mean
    else:
        cdf = law.limited_mean(step * (np.arange(cells) + 0.5)) / law.mean
    return np.diff(cdf, prepend=0)


def _lattice_cdf(law: Distribution, chances: Floats, end: float, cells: int) -> Floats:
    """Return the cdf at cells + 1 even points from 0 to `end`; `chances` are those of 0, 1, ... jobs."""
    damping = np.exp(-_DAMPING / cells * np.arange(cells + 1))
    spectrum = np.fft.rfft(_residual_cells(law, end / cells, cells + 1) * damping, 2 * cells)
    masses = np.fft.irfft(horner(chances[:0:-1], spectrum) * spectrum)[: cells + 1] / damping
    cdf = masses.cumsum() - masses / 2
    cdf[0] = 0
    return cdf


def _busy_cdf(law: Distribution, chances: Floats, times: Floats) -> Floats:
    """Halve the step until Richardson's extrapolation settles at the given positive times."""
    end, cells, previous = times.max(), 512, inf
    coarse = _lattice_cdf(law, chances, end, cells)
    while cells < _MAX_CELLS:
        fine = _lattice_cdf(law, chances, end, 2 * cells)
        grid = np.linspace(0, 1, cells + 1)
        found = interpolate.CubicSpline(grid, (4 * fine[::2] - coarse) / 3)(times / end)
        if np.abs(found - previous).max() < TOLERANCE:
            return found
        previous, coarse, cells = found, fine, 2 * cells
    raise ToleranceError(f"B varies on too fine a scale for times up to {end:g}; give smaller times in t")


def _workload_cdf(law: Distribution, chances: Floats, times: Floats) -> Floats:
    found = np.full(len(times), chances[0])
    chances = chances[: np.flatnonzero(chances > 1e-16)[-1] + 2].copy()
    if not isinstance(law, Markovian):  # one job's term holds the sharpest kinks, and is known exactly
        found += chances[1] * law.limited_mean(times) / law.mean
        chances[1] = 0
    waiting = times > 0
    while waiting.any():
        group = waiting & (times > times[waiting].max() / _TIME_RANGE)
        found[group] += _busy_cdf(law, chances, times[group])
        waiting &= ~group
    return found.clip(0, 1)


def qsys_ldps_workload(
    lambd: float, B: Any, alpha: Any, N: int, t: Any = None, ngrid: int | None = None
) -> tuple[Floats, Floats, Floats]:
    """The unfinished work at a processor-sharing station with Poisson arrivals and room for `N` jobs.

    `B` is the distribution of job sizes, and `alpha[n - 1]` the total speed with n jobs. Returns the cdf of
    the work, the times at which it is taken, and the law of the number of jobs. Without `t`, the times are
    `ngrid` (2001) even steps over the bulk of the law. Exact to 1e-7 (Cohen 1979, section 9).

    >>> from pyline.distributions import Exp
    >>> qsys_ldps_workload(1, Exp(1), [1], 1, t=[0, 1])[0].round(6)
    array([0.5    , 0.81606])
    """
    rate, law, room = checks.nonnegative("lambd", lambd), as_distribution("B", B), checks.count("N", N, 1)
    speeds, times = checks.vector("alpha", alpha, checks.positive), optional_numbers("t", t)
    points = 2001 if ngrid is None else checks.count("ngrid", ngrid, 2)
    if not 0 < law.mean < inf or law.support[0] < 0:
        raise InputError(f"B must be a law of sizes with a finite, positive mean, not {law}")
    if len(speeds) < room:
        raise InputError(f"alpha must hold a speed for each of 1 to N = {room} jobs, but has {len(speeds)}")
    chances = birth_death.stationary(rate * law.mean, speeds[:room])
    if not times.size:
        if law.scv == inf:
            raise InputError("t must be given, because B has no finite variance to choose the times by")
        jobs = max(np.flatnonzero(chances > 1e-12)[-1], 1)
        times = np.linspace(0, law.mean * (1 + law.scv) / 2 * (jobs + 8 * sqrt(jobs)), points)
    return _workload_cdf(law, chances, times), times, chances
