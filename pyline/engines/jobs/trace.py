"""Replaying given jobs at one station. The arguments have been checked by the caller."""

from math import inf, nan
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.jobs import records
from pyline.engines.jobs.engine import Engine
from pyline.engines.jobs.layout import Layout, whole
from pyline.engines.jobs.loop import run_events
from pyline.engines.jobs.records import Rows
from pyline.engines.output.replications import in_worker
from pyline.model.disciplines import Discipline
from pyline.progress import Progress

_PLAIN_SECONDS_PER_JOB = 1.2e-3


class Shifts(NamedTuple):
    """From `starts[i]`, `servers[i]` are on duty, and each does `speeds[i]` of work in a unit of time."""

    starts: Floats
    servers: Floats
    speeds: Floats
    end_of_shift: str


class Classes(NamedTuple):
    """The class of each job (None if there is only one), and what the discipline knows of each class."""

    of_job: Ints | None
    priorities: Floats
    weights: Floats
    means: Floats


class Replay(NamedTuple):
    visits: Rows  # a log entry for each job; its kind is JOINED if the job never leaves
    area: float  # the time integral of the number present, from the first arrival to `end`
    end: float  # the time of the last arrival or departure


def replay(
    arrivals: Floats,
    sizes: Floats,
    patience: Floats | None,
    classes: Classes,
    discipline: Discipline,
    shifts: Shifts,
    capacity: float,
    waiting_room: float,
    rng: np.random.Generator,
) -> Replay:
    count = len(classes.priorities)
    build = Layout(1, count + 1, rng)  # the classes at the station, then the source
    build.set_discipline(0, discipline, shifts.servers[0], capacity)
    build.set_classes(0, 0, discipline, classes.priorities, classes.weights, classes.means)
    build.stations["waiting_room"] = whole(waiting_room)
    if len(shifts.starts) > 1 or shifts.speeds[0] != 1:
        ends, exhaustive = np.append(shifts.starts[1:], inf), shifts.end_of_shift == "exhaustive"
        build.add_shifts(0, ends, servers=shifts.servers, speeds=shifts.speeds, exhaustive=exhaustive)

    streams, queue, source = build.streams, build.pairs[:count], build.pairs[count]
    build.links = np.zeros(count + 1, records.LINK)
    build.links["target"] = [*range(count), count + 1]
    queue["law"], queue["first_link"], queue["links"] = streams.listed(sizes), count, 1
    if patience is not None:
        queue["patience_law"], build.has_features = streams.listed(patience), True
    source["law"], source["links"], source["routing"] = streams.listed(arrivals), count, records.AS_LISTED
    if classes.of_job is not None:
        source["turn"] = streams.table(classes.of_job)
    build.add_source(count, gives_times=True)

    start = shifts.starts[0]  # no later than the first arrival
    engine = Engine(build, rng, start)
    visits = engine.log_each_visit(len(arrivals))
    engine.loop = run_events.for_work((len(arrivals) + len(shifts.starts)) * _PLAIN_SECONDS_PER_JOB)
    with Progress("jobs", len(arrivals)) as bar:
        shown = 0

        def show() -> None:
            nonlocal shown
            if not in_worker():
                bar.advance(engine.control["arrivals"] - shown)
                shown = engine.control["arrivals"]

        engine.run(on_pause=show)
    end = max(arrivals[-1:].max(initial=start), queue["area_until"].max())
    if queue["jobs"].any():
        _log_stranded(visits, engine.sim)
    return Replay(
        visits, float(np.sum(queue["area"] + queue["jobs"] * (end - queue["area_until"]))), float(end)
    )


def _log_stranded(visits: Rows, sim: records.Simulation) -> None:
    """Jobs that the last shift leaves waiting never depart, but some have started."""
    stranded = visits["kind"] == records.JOINED
    visits["time"][stranded], visits["started"][stranded], visits["overtime"][stranded] = inf, nan, nan
    jobs = sim.jobs[1:]
    started = ~np.isnan(jobs["started"])
    visits["started"][jobs["sequence"][started]] = jobs["started"][started]
