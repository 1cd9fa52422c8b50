"""The totals of a run up to the present, with what the loop has not yet booked. Nothing is changed."""

from pyline.checks import Floats
from pyline.engines.jobs.heap import successor
from pyline.engines.jobs.pools import level_at
from pyline.engines.jobs.records import NONE, SHARED, TIED, Row, Rows, Simulation
from pyline.engines.jobs.rows import clock_at
from pyline.engines.runs import COMPLETIONS, JOB_TIME, OFFERED, WORK
from pyline.jit import cold, kernel


@cold
def _add_work_in_progress(jobs: Rows, nodes: Rows, group: Row, clock: float, totals: Floats) -> None:
    level, node = level_at(group, clock), group.members.root
    while node != NONE:
        job = jobs[node // 2]
        totals[WORK, job.cell] += job.demand - (nodes[node].key - level)
        node = successor(nodes, group.members, node)


@kernel(_nrt=False)
def read_totals(sim: Simulation, totals: Floats) -> None:
    """Fill in `Run.totals` for the first cells, one a column."""
    now = sim.control[0].now
    for index in range(totals.shape[1]):
        cell = sim.cells[index]
        station = sim.stations[cell.station]
        reached = clock_at(station, now)
        if station.family == SHARED:
            reached = level_at(sim.pools[cell.pool], reached)
        totals[JOB_TIME, index] = cell.area + cell.jobs * (now - cell.area_until)
        totals[WORK, index] = cell.work + cell.serving * (reached - cell.work_until)
        totals[COMPLETIONS, index], totals[OFFERED, index] = cell.completions, cell.arrivals
    for index in range(len(sim.stations)):
        station = sim.stations[index]
        if station.family == TIED:  # these book a job's work only when it finishes
            clock = clock_at(station, now)
            _add_work_in_progress(sim.jobs, sim.nodes, sim.groups[station.pool], clock, totals)
            for heap in (station.running, station.waiting):
                node = heap.root
                while node != NONE:
                    _add_work_in_progress(sim.jobs, sim.nodes, sim.groups[node // 2], clock, totals)
                    node = successor(sim.nodes, heap, node)
