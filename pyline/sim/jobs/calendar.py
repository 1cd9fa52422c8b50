"""A tournament tree of timers. Row 1 holds the earliest, and of equal times the lowest timer wins."""

import numpy as np

from pyline.checks import Floats
from pyline.jit import hot
from pyline.sim.jobs.records import CALENDAR, Rows


def new_calendar(times: Floats) -> Rows:
    size = len(times)
    calendar = np.zeros(2 * size, CALENDAR)
    time, timer = calendar["time"], calendar["timer"]
    time[size:], timer[size:] = times, np.arange(size)
    for row in range(size - 1, 0, -1):
        time[row], timer[row] = min((time[child], timer[child]) for child in (2 * row, 2 * row + 1))
    return calendar


@hot
def set_timer(calendar: Rows, timer: int, time: float) -> None:
    row = len(calendar) // 2 + timer
    if calendar[row].time == time:
        return
    calendar[row].time = time
    while row > 1:
        rival_time, rival = calendar[row ^ 1].time, calendar[row ^ 1].timer
        loses = (rival_time < time) | ((rival_time == time) & (rival < timer))
        timer = rival if loses else timer
        time = min(time, rival_time)
        row >>= 1
        calendar[row].time, calendar[row].timer = time, timer
