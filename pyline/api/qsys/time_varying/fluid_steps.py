"""Time stepping for the fluid queue: implicit Euler steps, extrapolated, with error control.

The state is the fluid in service and the time at which the head of the queue arrived. Implicit steps stay
stable when patience is short or ends abruptly, and one rule covers underload and overload.
"""

from typing import NamedTuple

import numpy as np

from pyline.checks import Floats
from pyline.jit import cold, kernel
from pyline.numerics.piecewise import Piecewise

_TOLERANCE = 3e-8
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
def _last_edge(edges: Floats, x: float) -> int:
    return max(int(np.searchsorted(edges, x, "right")) - 1, 0)


@cold
def _at(function: Piecewise, x: float) -> float:
    """Evaluate, holding the function constant outside its edges."""
    edges = function.edges
    low = min(_last_edge(edges, x), edges.size - 2)
    y = min(max(2 * (x - edges[low]) / (edges[low + 1] - edges[low]) - 1, -1.0), 1.0)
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
        inside = max(time * (1 - 2.3e-16), stretch.start)  # short of a jump at the end of the stretch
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


@cold
def _regime(model: FluidModel, time: float, busy: float, head: float) -> int:
    """A number that changes wherever the solution has a kink."""
    if time - head <= 1e-14 * time:
        return -1
    draining = busy > _at(model.staffing, time - 1e-14 * time) * (1 + 1e-9)
    return -2 if draining else _last_edge(model.arrived.edges, head)


@cold
def _step(
    model: FluidModel, stretch: Stretch, done: float, share: float, busy: float, head: float
) -> tuple[float, float, float]:
    """Return the state after the next `share` of a stretch, and its error over the tolerance."""
    busy_1, head_1 = _euler(model, stretch, done, share, 1, busy, head)
    busy_2, head_2 = _euler(model, stretch, done, share, 2, busy, head)
    busy_3, head_3 = _euler(model, stretch, done, share, 3, busy, head)
    new_busy, busy_error = _extrapolate(busy_1, busy_2, busy_3)
    new_head, head_error = _extrapolate(head_1, head_2, head_3)
    time = stretch.start + stretch.duration * (done + share)
    busy_scale = busy_3 + 1e-6 * _at(model.staffing, time)
    head_scale = time - head_3 + 0.1 / _at(model.service_rate, time) + 1e-5 * time
    error = max(busy_error / busy_scale, head_error / head_scale) / _TOLERANCE
    length = stretch.duration * share
    if _regime(model, time - length, busy, head) != _regime(model, time, busy_3, head_3):
        error = max(error, (length / head_scale) ** 2 / _TOLERANCE)  # the estimate cannot see a kink
    if error > 1:
        return busy_3, head_3, error
    return new_busy, time if time - head_3 <= 1e-14 * time else min(max(new_head, head), time), error


@cold
def _entry_time(
    model: FluidModel,
    stretch: Stretch,
    done: float,
    share: float,
    busy: float,
    head: float,
    new_head: float,
    arrival: float,
) -> float:
    """Return when, within a step, the head passes an arrival time, by the secant method."""
    low, high, early, late = 0.0, share, head, new_head
    for _ in range(4):
        part = low + (high - low) * (arrival - early) / (late - early)
        reached = _step(model, stretch, done, part, busy, head)[1]
        part_next = min(max(part + (arrival - reached) * (high - low) / (late - early), low), high)
        if abs(reached - arrival) <= 1e-4 * (new_head - head):
            break
        low, early, high, late = (
            (part, reached, high, late) if reached < arrival else (low, early, part, reached)
        )
    return stretch.start + stretch.duration * (done + part_next)


@kernel
def march(model: FluidModel, stretches: Floats, state: Floats, times: Floats, entries: Floats) -> Floats:
    """Cross the rows of `stretches`, and return the busy fluid and the head after each.

    `entries` gets the time at which an arrival at each of `times` is served. `state`, which is updated,
    holds the busy fluid, the head and the number of entries that are known.
    """
    path = np.empty((len(stretches), 2))
    busy, head, served = state[0], state[1], int(state[2])
    for row in range(len(stretches)):
        stretch = Stretch(stretches[row, 0], stretches[row, 1], stretches[row, 2])
        done, share = 0.0, 1.0
        while done < 1:
            share = min(share, 1 - done)
            new_busy, new_head, error = _step(model, stretch, done, share, busy, head)
            if error <= 1 or share <= _SHORTEST:
                while served < times.size and times[served] < new_head:
                    arrival = max(times[served], head)
                    entries[served] = _entry_time(model, stretch, done, share, busy, head, new_head, arrival)
                    served += 1
                busy, head, done = new_busy, new_head, done + share
            share = max(share * min(max(0.8 / (error + 1e-9) ** (1 / 3), 0.1), 4.0), _SHORTEST)
        path[row, 0], path[row, 1] = busy, head
    state[0], state[1], state[2] = busy, head, served
    return path
