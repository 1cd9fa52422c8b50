"""`simulate`: checks a trace and hands it to the job engine."""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.engines.jobs import layout
from pyline.engines.jobs.trace import Classes, Shifts, replay
from pyline.engines.output.replications import generator, seeds
from pyline.errors import InputError, UnsupportedError
from pyline.ggk.paths import JobPath
from pyline.ggk.ticks import Clock
from pyline.model.constants import SchedStrategy, member
from pyline.model.disciplines import DISCIPLINES, Discipline, Preemption


def simulate(
    arrival_times: ArrayLike,
    sizes: ArrayLike,
    servers: Any = 1,
    discipline: str | SchedStrategy = "FCFS",
    *,
    capacity: float = inf,
    waiting_room: float = inf,
    patience: ArrayLike | None = None,
    priorities: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    end_of_shift: str = "preemptive",
    seed: int | np.random.Generator | None = 0,
) -> JobPath:
    """Replay jobs at one station, which starts empty, and return what became of each.

    Parameters
    ----------
    arrival_times, sizes
        One value per job, in order of arrival. A size is the time that the job needs on one server.
    servers
        A number, possibly infinite, or a schedule `(times, levels)`: `levels[i]` are on duty from
        `times[i]`, none before the first time, and the last level stays. In `(times, levels, speeds)`,
        each server also works at `speeds[i]`; patience and results stay in real time.
    discipline
        The name of a `SchedStrategy`, such as "FCFS", "SRPT" or "PS".
    capacity, waiting_room
        An arrival is blocked if it finds `capacity` jobs present, or `waiting_room` more jobs than servers.
    patience
        How long each job will wait in all; the time runs only while it is not being served.
    priorities, weights, classes
        For each job: a priority (lowest first) under HOL and the PRIO disciplines, a weight under DPS and
        GPS, and a class label under GPS, SEPT and LEPT. The last two rank classes by their mean size.
    end_of_shift
        Whether a busy server that goes off duty hands its job back ("preemptive") or finishes it
        ("exhaustive").
    seed
        For the disciplines that pick at random.

    Examples
    --------
    >>> simulate([0, 1, 2], [5, 3, 1], servers=1, discipline="SRPT").completion.tolist()
    [9.0, 5.0, 3.0]
    """
    arrivals = _arrival_times(arrival_times)
    demands = checks.array("sizes", _not_dates("sizes", sizes), ndim=1, minimum=0)
    _check_length("sizes", demands, len(arrivals))
    strategy, rule = trace_discipline(discipline)
    if strategy is SchedStrategy.INF and isinstance(servers, (tuple, list)):
        raise InputError("INF has a server for every job, so servers cannot be a schedule")
    shifts = _shifts(inf if strategy is SchedStrategy.INF else servers, arrivals, end_of_shift)
    if layout.shares_servers(rule, shifts.servers[0]):
        _refuse_whole_server_features(strategy, patience, shifts)
    limits = None if patience is None else _patience(_not_dates("patience", patience), len(arrivals))
    kinds = _classes(strategy, rule, demands, priorities, weights, classes)
    rng = seed if isinstance(seed, np.random.Generator) else generator(seeds(seed, 1)[0])
    room = checks.count_or_inf("capacity", capacity), checks.count_or_inf("waiting_room", waiting_room)
    clock = Clock.of(arrivals, demands, shifts.starts, *([] if limits is None else [limits]))
    limits = None if limits is None else clock.durations(limits)
    shifts = shifts._replace(starts=clock.instants(shifts.starts))
    counted = replay(
        clock.instants(arrivals), clock.durations(demands), limits, kinds, rule, shifts, *room, rng
    )
    return JobPath(arrivals, demands, clock.in_real_time(counted, arrivals))


def trace_discipline(discipline: Any) -> tuple[SchedStrategy, Discipline]:
    strategy = member("discipline", discipline, SchedStrategy)
    if strategy not in layout.STRATEGIES or strategy is SchedStrategy.EXT:
        raise UnsupportedError(f"pyline has no {strategy.name} scheduling")
    if DISCIPLINES[strategy].preemption is Preemption.RESAMPLE:
        raise UnsupportedError(
            f"{strategy.name} draws a new size after each preemption, but a trace has one per job; LDES can"
        )
    return strategy, DISCIPLINES[strategy]


def _not_dates(name: str, values: ArrayLike) -> ArrayLike:
    if getattr(getattr(values, "dtype", None), "kind", "") in ("M", "m"):
        raise InputError(f"{name} must be plain numbers in one unit, such as seconds, not dates or durations")
    return values


def _arrival_times(values: ArrayLike) -> Floats:
    arrivals = checks.array("arrival_times", _not_dates("arrival_times", values), ndim=1)
    earlier = arrivals[1:] < arrivals[:-1]
    if earlier.any():
        job = int(earlier.argmax()) + 1
        raise InputError(
            f"arrival_times must be sorted, but arrival_times[{job}] = {arrivals[job]} "
            f"comes after {arrivals[job - 1]}"
        )
    return arrivals


def _check_length(name: str, values: np.ndarray, jobs: int) -> None:
    if values.shape != (jobs,):
        raise InputError(f"{name} must have the same length as arrival_times, {jobs}, not {values.size}")


def _patience(values: ArrayLike, jobs: int) -> Floats:
    try:
        limits = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("patience must be a number, or one number per job") from None
    checks.array("patience", np.where(limits == inf, 0, limits), minimum=0)
    limits = np.full(jobs, limits) if limits.ndim == 0 else limits
    _check_length("patience", limits, jobs)
    return limits


def _shifts(servers: Any, arrivals: Floats, end_of_shift: str) -> Shifts:
    rule = checks.choice("end_of_shift", end_of_shift, ("preemptive", "exhaustive"))
    first = arrivals[0] if len(arrivals) else 0.0
    if not isinstance(servers, (tuple, list)):
        return Shifts(
            np.array([first]), np.array([checks.count_or_inf("servers", servers, 1)]), np.ones(1), rule
        )
    if len(servers) not in (2, 3) or np.isscalar(servers[0]):
        raise InputError("servers must be a number, or a schedule (times, levels) of sequences")
    times = checks.array("the times of servers", servers[0], ndim=1)
    levels = checks.array("the levels of servers", servers[1], ndim=1, minimum=0)
    if (levels % 1).any():
        raise InputError(f"the levels of servers must be whole numbers, not {levels[levels % 1 > 0][0]}")
    if not len(levels) or len(times) - len(levels) not in (0, 1) or (np.diff(times) <= 0).any():
        raise InputError("a schedule of servers needs one time for each level, and times that rise")
    speeds = (
        checks.array("the speeds of servers", servers[2], ndim=1)
        if len(servers) == 3
        else np.ones(len(levels))
    )
    if len(speeds) != len(levels) or (speeds <= 0).any():
        raise InputError("the speeds of servers must be positive, one for each level")
    times = times[: len(levels)]
    if first < times[0]:
        times, levels, speeds = np.append(first, times), np.append(0, levels), np.append(1, speeds)
    return Shifts(times, levels, speeds, rule)


def _refuse_whole_server_features(strategy: SchedStrategy, patience: Any, shifts: Shifts) -> None:
    has_schedule = len(shifts.starts) > 1 or shifts.servers[0] == 0
    for feature, is_used in {
        "end_of_shift='exhaustive'": shifts.end_of_shift == "exhaustive" and has_schedule,
        "patience": patience is not None and layout.may_stall(DISCIPLINES[strategy], has_schedule),
        "a schedule of speeds": (shifts.speeds != 1).any(),
    }.items():
        if is_used:
            raise UnsupportedError(
                f"{feature} needs a discipline that gives each job a whole server or none, such as FCFS or "
                f"SRPT; {strategy.name} shares servers"
            )


def _codes(name: str, labels: Any, jobs: int) -> tuple[np.ndarray, Ints]:
    """Return the distinct labels, and each job's position among them."""
    labels = np.asarray(labels)
    _check_length(name, labels, jobs)
    return np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)


def _classes(
    strategy: SchedStrategy, rule: Discipline, sizes: Floats, priorities: Any, weights: Any, labels: Any
) -> Classes:
    """Group the jobs that the discipline treats alike."""
    uses_labels = layout.uses_labels(rule)
    for name, values, used, users in (
        ("priorities", priorities, rule.priorities, "HOL, FCFSPRPRIO and the other PRIO disciplines"),
        ("weights", weights, layout.uses_weights(rule), "DPS and GPS"),
        ("classes", labels, uses_labels, "GPS, SEPT and LEPT"),
    ):
        if values is not None and not used:
            raise InputError(f"{strategy.name} would ignore {name}, which are for {users}")
    if uses_labels and labels is None:
        raise InputError(f"{strategy.name} needs classes: one label for each job")
    jobs = len(sizes)
    if not jobs or (priorities is None and weights is None and labels is None):
        return Classes(None, np.zeros(1), np.ones(1), np.ones(1))
    priorities = np.zeros(jobs) if priorities is None else checks.array("priorities", priorities, ndim=1)
    weights = np.ones(jobs) if weights is None else checks.array("weights", weights, ndim=1)
    if (weights <= 0).any():
        raise InputError(f"weights must be positive, not {weights.min()}")
    _, by_priority = _codes("priorities", priorities, jobs)
    _, by_weight = _codes("weights", weights, jobs)
    names, by_label = (None, by_weight) if labels is None else _codes("classes", labels, jobs)
    _, example, of_job = np.unique(by_priority * jobs + by_label, return_index=True, return_inverse=True)
    differs = weights != weights[example][of_job]
    if names is not None and differs.any():
        raise InputError(f"the jobs of class {names[by_label[differs.argmax()]]} must have one weight")
    means = np.bincount(of_job, sizes) / np.bincount(of_job)
    return Classes(of_job, priorities[example], weights[example], means)
