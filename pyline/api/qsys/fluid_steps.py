"""Time stepping for the fluid queue: implicit Euler steps, extrapolated, with error control.

The state is the fluid in service and the time at which the head of the queue arrived. Implicit steps stay
stable when patience is short or ends abruptly, and one rule covers underload and overload.
"""

from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.jit import cold, kernel
from pyline.numerics.piecewise import Piecewise

_TOLERANCE = 1e-8
_SHORTEST = 1e-11  # of a stretch: a step this short is accepted as it is, since it straddles a jump


class FluidModel(NamedTuple):
    arrived: Piecewise  # the integral of the arrival rate
    staffing: Piecewise
    service_rate: Piecewise
    patience: Piecewise


class Stretch(NamedTuple):
    """A span of time without jumps or, with no duration, a jump of the staffing by `rise`."""

    start: float
    duration: float
    rise: float


@cold
def _at(function: Piecewise, x: float) -> float:
    """Evaluate, holding the function constant outside its edges."""
    edges, low, high = function.edges, 0, function.edges.size - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if edges[middle] <= x else (low, middle)
    y = min(max(2 * (x - edges[low]) / (edges[high] - edges[low]) - 1, -1.0), 1.0)
    total = 0.0
    for power in range(function.coefficients.shape[0] - 1, -1, -1):
        total = total * y + function.coefficients[power, low]
    return total


@cold
def _advance_head(model: FluidModel, time: float, head: float, room: float) -> float:
    """Find how far the head moves to admit `room` of the fluid that is still patient (Illinois method)."""
    before = _at(model.arrived, head)
    low, high, below = head, time, -room
    above = _at(model.patience, 0.0) * (_at(model.arrived, time) - before) - room
    if above <= 0:
        return time
    for _ in range(200):
        guess = (low * above - high * below) / (above - below)
        if not low < guess < high:
            guess = (low + high) / 2
        surplus = _at(model.patience, time - guess) * (_at(model.arrived, guess) - before) - room
        if abs(surplus) <= 1e-11 * room + 1e-15 * before or high - low <= 1e-15 * (time + abs(head)):
            break
        if surplus > 0:
            high, above, below = guess, surplus, below / 2
        else:
            low, below, above = guess, surplus, above / 2
    return guess


@cold
def _euler(
    model: FluidModel, stretch: Stretch, done: float, share: float, steps: int, busy: float, head: float
) -> tuple[float, float]:
    """Cross the next `share` of a stretch in equal steps."""
    length = stretch.duration * share / steps
    for step in range(1, steps + 1):
        progress = done + share * step / steps
        time = stretch.start + stretch.duration * progress
        inside = time - 1e-9 * length
        servers = _at(model.staffing, inside) - stretch.rise * (1 - progress)
        dilution = 1 + length * _at(model.service_rate, time - length / 2)
        room = servers * dilution - busy
        waiting = _at(model.arrived, time) - _at(model.arrived, head)
        if waiting <= max(room, 0.0):
            busy, head = (busy + waiting) / dilution, time
        elif room <= 0:  # more are busy than are staffed: they finish, and nobody starts
            busy /= dilution
        else:
            busy, head = servers, _advance_head(model, time, head, room)
    return busy, head


@cold
def _extrapolate(one: float, two: float, three: float) -> tuple[float, float]:
    """Return the limit of the results of one, two and three steps, and an estimate of its error."""
    correction = (3 * (three - two) - (two - one)) / 2
    return three + 2 * (three - two) + correction, abs(correction)


@kernel
def march(model: FluidModel, stretches: Floats, state: Floats, times: Floats, entries: Floats) -> Floats:
    """Cross the rows of `stretches`, and return the busy fluid and the head after each.

    `state` holds both and is updated. `entries` gets the time at which an arrival at each of `times` is served.
    """
    path = np.empty((len(stretches), 2))
    busy, head = state[0], state[1]
    served = np.searchsorted(times, head)
    for row in range(len(stretches)):
        stretch = Stretch(stretches[row, 0], stretches[row, 1], stretches[row, 2])
        servers, service_rate = _at(model.staffing, stretch.start), _at(model.service_rate, stretch.start)
        done, share = 0.0, 1.0
        while done < 1:
            share = min(share, 1 - done)
            busy_1, head_1 = _euler(model, stretch, done, share, 1, busy, head)
            busy_2, head_2 = _euler(model, stretch, done, share, 2, busy, head)
            busy_3, head_3 = _euler(model, stretch, done, share, 3, busy, head)
            new_busy, busy_error = _extrapolate(busy_1, busy_2, busy_3)
            new_head, head_error = _extrapolate(head_1, head_2, head_3)
            before = stretch.start + stretch.duration * done
            after = before + stretch.duration * share
            head_scale = after - head_3 + 1 / service_rate + 1e-5 * after
            error = max(busy_error / (busy_3 + 1e-6 * servers), head_error / head_scale) / _TOLERANCE
            if error <= 1 or share <= _SHORTEST:
                if error > 1 or abs(new_head - head_3) > head_3 - head:
                    new_head = head_3
                new_head = min(new_head, after) if head_3 < after - 1e-14 * after else max(after, head_3)
                while served < times.size and times[served] < new_head:
                    entries[served] = before + (after - before) * (times[served] - head) / (new_head - head)
                    served += 1
                busy, head, done = new_busy if error <= 1 else busy_3, new_head, done + share
            share = max(share * min(max(0.8 / (error + 1e-9) ** (1 / 3), 0.1), 4.0), _SHORTEST)
        path[row, 0], path[row, 1] = busy, head
    state[0], state[1] = busy, head
    return path
