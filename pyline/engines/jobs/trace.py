"""Replaying given jobs at one station. The arguments have been checked by the caller."""

from math import inf, nan
from typing import NamedTuple

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.jobs import layout, records
from pyline.engines.jobs.engine import Engine
from pyline.engines.jobs.loop import run_events
from pyline.engines.jobs.records import Rows
from pyline.engines.jobs.supply import Supply
from pyline.engines.output.replications import in_worker
from pyline.model.disciplines import Discipline
from pyline.progress import Progress

_PLAIN_SECONDS_PER_JOB = 1.2e-3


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
    shifts: layout.Shifts,
    capacity: float,
    waiting_room: float,
    rng: np.random.Generator,
) -> Replay:
    supply, count = Supply(rng), len(classes.priorities)
    stations = layout.new_stations(1)
    layout.set_discipline(stations[0], discipline, shifts.servers[0], capacity)
    stations["waiting_room"] = layout.whole(waiting_room)
    if len(shifts.starts) > 1 or shifts.paces[0] != 1:
        layout.set_schedule(stations[0], supply, shifts)

    cells = layout.new_cells(count + 2)  # the classes at the station, then the source and the sink
    queue, source, sink = cells[:count], cells[count], cells[count + 1]
    links = np.zeros(count + 1, records.LINK)
    links["target"] = [*range(count), count + 1]
    queue["law"], queue["first_link"], queue["links"] = supply.listed(sizes), count, 1
    queue["rank"] = layout.class_ranks(discipline, classes.priorities, classes.means)
    if patience is not None:
        queue["patience_law"] = supply.listed(patience)
    source["law"], source["links"], source["routing"] = supply.listed(arrivals), count, records.AS_LISTED
    if classes.of_job is not None:
        source["turn"] = supply.table(classes.of_job)
    sink["place"] = records.AT_SINK
    pools = np.zeros(1, records.POOL)
    if stations["family"][0] == records.SHARED:
        shared, pool_of = layout.class_pools(discipline, queue["rank"], classes.weights)
        pools, queue["pool"] = layout.joined(pools, shared), pool_of + 1

    start = shifts.starts[0]  # no later than the first arrival
    engine = Engine(stations, cells, links, pools, [(count, True)], supply, rng, start)
    visits = engine.log_each_visit(len(arrivals))
    engine.loop = run_events.for_work((len(arrivals) + len(shifts.starts)) * _PLAIN_SECONDS_PER_JOB)
    with Progress("jobs", len(arrivals)) as bar:
        shown = 0

        def show() -> None:
            nonlocal shown
            if not in_worker():
                bar.advance(engine.control["serial"] - shown)
                shown = engine.control["serial"]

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
    visits["started"][jobs["serial"][started]] = jobs["started"][started]
