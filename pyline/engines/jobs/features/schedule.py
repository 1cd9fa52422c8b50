"""Shifts are modes that end at given times. A server that goes off duty may finish its job in overtime."""

from math import inf

from pyline.engines.jobs.builder import LOWERINGS, Builder
from pyline.engines.jobs.heap import remove
from pyline.engines.jobs.layout import shares_servers
from pyline.engines.jobs.records import Row, Simulation
from pyline.jit import hot
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES
from pyline.model.features import ServerSchedule


def objection(sn: NetworkStruct, station: int, spec: ServerSchedule) -> str | None:
    strategy = sn.sched[station]
    is_shared = sn.classes_at[station] and shares_servers(DISCIPLINES[strategy], sn.nservers[station])
    if is_shared and spec.end_of_shift == "exhaustive":
        return f"the exhaustive end of shift under {strategy.name} scheduling {sn.where(station)}"
    return None


@LOWERINGS.register(ServerSchedule, objection)
def lower(build: Builder, station: int, spec: ServerSchedule) -> None:
    ends = [*spec.breakpoints[1:-1], spec.breakpoints[-1] if spec.cyclic else inf]
    build.add_shifts(station, ends, servers=spec.servers, exhaustive=spec.end_of_shift == "exhaustive")


@hot
def begin_overtime(sim: Simulation, station: Row, group: Row) -> None:
    """Let the servers that are too many finish their jobs, which no longer count as at the station."""
    while group.busy > group.servers:
        sim.jobs[group.preemptible.root // 2].overtime = sim.control[0].now
        remove(sim.nodes, group.preemptible, group.preemptible.root)
        group.busy -= 1
        station.jobs -= 1
