"""A job abandons once it has waited for its patience. Meanwhile its second node is in `timeouts`."""

from math import inf

from pyline.engines.jobs.builder import LOWERINGS, Builder
from pyline.engines.jobs.heap import push, remove
from pyline.engines.jobs.layout import may_stall, shares_servers
from pyline.engines.jobs.moves import discard, end_visit
from pyline.engines.jobs.records import ABANDONED, Row, Rows, Simulation
from pyline.engines.jobs.rows import waiting_line
from pyline.jit import hot
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES
from pyline.model.features import Patience, ServerSchedule
from pyline.model.flows import Pair

ABANDON, RETRY = range(2)  # the kinds of timeout, in the order in which simultaneous ones happen
KIND_BIT = 62  # a timeout's tiebreak holds its kind in this bit


def objection(sn: NetworkStruct, pair: Pair, spec: Patience) -> str | None:
    station = pair[0]
    discipline, has_schedule = DISCIPLINES[sn.sched[station]], station in sn.specs(ServerSchedule)
    if shares_servers(discipline, sn.nservers[station]) and may_stall(discipline, has_schedule):
        return f"patience under {sn.sched[station].name} scheduling {sn.where(*pair)}"
    return None


@LOWERINGS.register(Patience, objection)
def lower(build: Builder, pair: Pair, spec: Patience) -> None:
    build.set_pair(pair, patience_law=build.law(spec.law, "the patience", *pair))


@hot
def set_timeout(nodes: Rows, station: Row, job: Row, index: int, time: float, kind: int) -> None:
    push(nodes, station.timeouts, 2 * index + 1, 0, time, job.sequence + (kind << KIND_BIT))


@hot
def start_patience(nodes: Rows, station: Row, job: Row, index: int, now: float) -> None:
    if job.patience < inf:
        set_timeout(nodes, station, job, index, now + job.patience, ABANDON)


@hot
def pause_patience(nodes: Rows, station: Row, job: Row, index: int, now: float) -> None:
    if job.patience < inf:
        job.patience = nodes[2 * index + 1].key - now
        remove(nodes, station.timeouts, 2 * index + 1)


@hot
def abandon(sim: Simulation, station: Row, index: int) -> None:
    job = sim.jobs[index]
    pair = sim.pairs[job.pair]
    if job.orbits:
        job.orbits = False
        station.orbiting -= 1
    else:
        remove(sim.nodes, waiting_line(station, pair), 2 * index)
    end_visit(sim.control[0], sim.log, station, pair, job, ABANDONED)
    discard(sim.control[0], sim.jobs, sim.pairs, index)
