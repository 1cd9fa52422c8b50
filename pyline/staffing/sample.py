"""A made-up call centre to try things on."""

import numpy as np

from pyline import checks
from pyline.staffing.demand import Demand, check_rows
from pyline.staffing.units import DAY, HOUR, MINUTE

_FIRST_MONDAY = np.datetime64("2024-01-01", "D")


def sample_demand(days: int | None = None, seed: int = 1) -> Demand:
    """Return synthetic calls per 5 minutes, 07:00 to 21:00: a fast rise, a morning peak and a slow fall.

    By default this is the forecast for one day. With `days`, it is a history of that many weekdays, whose
    volumes vary by 8% around the forecast.

    >>> sample_demand()
    <Demand: 22,... calls in 168 intervals, 07:00 to 21:00>
    """
    clock = np.arange(7 * HOUR, 21 * HOUR, 5 * MINUTE)
    hour = (clock + 2.5 * MINUTE) / HOUR
    morning, afternoon = np.exp(-(((hour - 10.5) / 1.5) ** 2)), np.exp(-(((hour - 15) / 1.8) ** 2))
    daytime = 1 / (1 + np.exp(-2.6 * (hour - 8.7))) / (1 + np.exp(1.2 * (hour - 17.6)))
    calls, calendar = np.round(36 + 125 * daytime + 52 * morning + 28 * afternoon, 1), "time"
    if days is not None:
        check_rows(checks.count("days", days, 1) * len(clock))
        rng = np.random.default_rng(checks.count("seed", seed))
        dates = np.busday_offset(_FIRST_MONDAY, np.arange(days)).astype(np.int64)
        calls = rng.poisson(rng.lognormal(-0.0032, 0.08, (days, 1)) * calls).ravel().astype(float)
        clock, calendar = (dates[:, None] * DAY + clock).ravel(), "date"
    lengths, opens = np.full(len(clock), 5 * MINUTE), clock % DAY == 7 * HOUR
    return Demand(clock, lengths, calls, opens, clock > 0, clock < 0, calendar=calendar)
