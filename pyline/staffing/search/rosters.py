"""Covering a plan with shifts at least cost, as an integer program."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.errors import InputError, ToleranceError
from pyline.lazy import optimize, pd, sparse
from pyline.numerics.piecewise import expand_ranges
from pyline.progress import Progress, interruptibly
from pyline.staffing import units
from pyline.staffing.inputs import calendars
from pyline.staffing.plans import Schedule, read_schedule
from pyline.staffing.search.shifts import Shift, as_shifts
from pyline.staffing.study import read_shrinkage, scheduled
from pyline.staffing.units import DAY, HOUR, MINUTE, SECOND, WEEK

_INFEASIBLE = 2
_NIGHT = 3 * HOUR  # a shift may span a shorter closure, such as a lunch hour


class Roster(NamedTuple):
    """`shifts` says how many of each kind start when. `plan` is the cover that results, ready to evaluate.

    `gap` is the most by which `cost` may exceed the least possible, as a share; it is 0 unless time ran out.
    """

    shifts: pd.DataFrame
    plan: pd.DataFrame
    cost: float
    gap: float


def cover(plan: Any, shifts: Any, *, shrinkage: Any = None, time_limit: Any = "60s") -> Roster:
    """Choose the cheapest shifts that put at least the plan's agents on duty in every interval.

    Shifts start when an interval does, and end by closing time. `shrinkage` is by default the plan's own.

    >>> needed = pd.DataFrame({"start": ["09:00", "10:00", "11:00"], "agents": [2, 3, 1]})
    >>> cover(needed, ["2h", "1h,cost=1.5"]).shifts
      shift  start    end  count  cost
    0    2h  09:00  11:00      2   4.0
    1    2h  10:00  12:00      1   2.0
    """
    schedule, kinds = read_schedule(plan), as_shifts(shifts)
    if not kinds:
        raise InputError("give at least one kind of shift, as in --shift 8h")
    lost = schedule.shrinkage if shrinkage is None else read_shrinkage(shrinkage)
    required = scheduled(schedule.agents, lost)
    options = [_placements(schedule, kind) for kind in kinds]
    kind_of = np.repeat(np.arange(len(kinds)), [len(starts) for starts, _ in options])
    start_of = np.concatenate([starts for starts, _ in options])
    duty = sparse.hstack([matrix for _, matrix in options], format="csr")
    for index in np.flatnonzero((required > 0) & (np.diff(duty.indptr) == 0))[:1]:
        time = calendars.label_text(schedule.clock[index], schedule.calendar)
        raise InputError(f"no shift is on duty at {time}: check the shifts' lengths, breaks and start times")
    costs = np.array([kind.cost for kind in kinds])[kind_of]
    quotas, most = _daily_quotas(kinds, kind_of, schedule.clock[start_of] // DAY)
    rows, bounds = sparse.vstack([duty, -quotas], format="csr"), np.concatenate([required, -most])
    counts, gap = _cheapest(costs, rows, bounds, units.seconds("time_limit", time_limit))

    used = np.flatnonzero(counts)
    used = used[np.argsort(start_of[used], kind="stable")]
    begins = schedule.clock[start_of[used]]
    ends = begins + np.array([kind.working_spans()[-1][1] for kind in kinds])[kind_of[used]]
    chosen = {"shift": [kinds[kind].name for kind in kind_of[used]]}
    for name, times in {"start": begins, "end": ends}.items():
        clock = times % DAY if schedule.calendar == "time" else times
        chosen[name] = calendars.labels(clock, schedule.calendar)
    present = (duty @ counts).astype(np.int64)
    coverage = {
        "start": calendars.labels(schedule.clock, schedule.calendar),
        "agents": np.floor(np.round(present * (1 - lost), 9)).astype(np.int64),
        "scheduled": present,
        "required": required,
        "minutes": schedule.lengths / MINUTE,
    }
    table = pd.DataFrame(chosen | {"count": counts[used], "cost": (counts * costs)[used]})
    return Roster(table, pd.DataFrame(coverage), float(counts @ costs), gap)


def _placements(schedule: Schedule, kind: Shift) -> tuple[Ints, Any]:
    """Return the intervals at which a shift may start, and which intervals each such shift is on duty in."""
    size, spans = len(schedule.clock), kind.working_spans()
    step = np.sort(schedule.lengths)[size // 2]
    if any(time % step for span in spans for time in span):
        raise InputError(
            f"the length and breaks of shift {kind.name!r} must be multiples of the plan's interval, "
            f"{units.duration_text(step / SECOND)}: change them, or plan with a shorter --interval"
        )
    starts, ends = _unrolled(schedule, spans[-1][1])
    earliest, latest = kind.start_window()
    finish = starts[:size] + spans[-1][1]
    last = np.searchsorted(starts, finish) - 1
    nights = np.append(0, np.cumsum(starts[1:] - ends[:-1] >= _NIGHT))
    closing = np.maximum(ends[last], starts[last] + step)  # a last short interval counts in full
    ends_in_open_hours = (finish <= closing) & (nights[last] == nights[:size])
    window = latest - earliest if latest >= earliest else latest - earliest + DAY
    allowed = np.flatnonzero(ends_in_open_hours & ((schedule.clock - earliest) % DAY <= window))
    begins, stops = starts[allowed] + np.array(spans).T[:, :, None]  # by span and start
    first, stop = np.searchsorted(starts, begins.ravel()), np.searchsorted(ends, stops.ravel(), "right")
    span, interval = expand_ranges(first, np.maximum(stop - first, 0))
    entries = interval % size, np.tile(np.arange(len(allowed)), len(spans))[span]
    return allowed, sparse.csr_array((np.ones(len(span)), entries), shape=(size, len(allowed)))


def _unrolled(schedule: Schedule, longest: int) -> tuple[Ints, Ints]:
    """Return the intervals' starts and ends in elapsed time, twice over if the plan repeats."""
    gaps = np.diff(schedule.clock) - schedule.lengths[:-1]
    changed = [gap == -HOUR or (gap == HOUR and calendars.clock_change(time - HOUR, schedule.calendar) > 0)
               for gap, time in zip(gaps.tolist(), schedule.clock[1:].tolist(), strict=True)]  # fmt: skip
    gaps = np.where(changed, 0, gaps).astype(np.int64)
    starts = np.append(0, np.cumsum(schedule.lengths[:-1] + gaps))
    ends = starts + schedule.lengths
    period = {"time": DAY, "weekday": WEEK}.get(schedule.calendar, 0)
    if not gaps.any() and (schedule.clock[-1] + schedule.lengths[-1] - schedule.clock[0]) % DAY == 0:
        period = ends[-1]
    if period < max(ends[-1], longest):
        return starts, ends
    return np.append(starts, starts + period), np.append(ends, ends + period)


def _daily_quotas(kinds: list[Shift], kind_of: Ints, day_of: Ints) -> tuple[Any, Floats]:
    """Return a row for each limited kind of shift and each day, which counts those shifts, and its limit."""
    most = np.array([np.inf if kind.most is None else kind.most for kind in kinds])
    limited = np.flatnonzero(most[kind_of] < np.inf)
    groups, row = np.unique(day_of[limited] * len(kinds) + kind_of[limited], return_inverse=True)
    counts = sparse.csr_array((np.ones(len(row)), (row, limited)), shape=(len(groups), len(kind_of)))
    return counts, most[groups % len(kinds)]


def _cheapest(costs: Floats, rows: Any, bounds: Floats, seconds: float) -> tuple[Ints, float]:
    """Minimise the cost subject to `rows @ counts >= bounds`. Days that share no shift are solved apart."""
    parts, part_of = sparse.csgraph.connected_components(sparse.block_array([[None, rows], [rows.T, None]]))
    counts, least, scale = np.zeros(len(costs), dtype=np.int64), 0.0, costs.min(initial=np.inf)
    solve = partial(optimize.milp, integrality=1, options={"time_limit": seconds, "mip_rel_gap": 0})
    with Progress("days", parts) as bar:
        for part in np.unique(part_of[: len(bounds)][bounds > 0]):
            own_rows, own = (np.flatnonzero(labels == part) for labels in np.split(part_of, [len(bounds)]))
            constraint = optimize.LinearConstraint(rows[own_rows][:, own], bounds[own_rows])
            result = interruptibly(partial(solve, costs[own] / scale, constraints=constraint))
            if result.status == _INFEASIBLE:
                raise InputError("the shifts cannot cover the plan within their daily limits: raise `most`")
            if result.x is None:
                raise ToleranceError(f"no roster was found within the time limit: {result.message}")
            counts[own] = np.round(result.x)
            cost = float(counts[own] @ costs[own])
            least += cost if result.success else max(result.mip_dual_bound, 0) * scale
            bar.advance()
    gap = 1 - least / float(counts @ costs) if counts.any() else 0.0
    return counts, gap if gap > 1e-12 else 0.0
