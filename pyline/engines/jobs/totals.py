"""The totals of a run up to the present, with what the loop has not yet booked. Nothing is changed."""

from pyline.checks import Floats
from pyline.engines.jobs.heap import successor
from pyline.engines.jobs.records import MULTILEVEL, NIL, Row, Rows
from pyline.engines.jobs.rows import clock_at
from pyline.engines.jobs.servers.pools import level_at, service_clock
from pyline.engines.runs import COMPLETIONS, JOB_TIME, OFFERED, WORK
from pyline.jit import cold, kernel


@cold
def _add_work_in_progress(jobs: Rows, nodes: Rows, cohort: Row, clock: float, totals: Floats) -> None:
    level, node = level_at(cohort, clock), cohort.members.root
    while node != NIL:
        job = jobs[node // 2]
        totals[WORK, job.pair] += job.demand - (nodes[node].key - level)
        node = successor(nodes, cohort.members, node)


@kernel(_nrt=False)
def read_totals(
    now: float,
    stations: Rows,
    pairs: Rows,
    jobs: Rows,
    nodes: Rows,
    pools: Rows,
    cohorts: Rows,
    totals: Floats,
) -> None:
    """Fill in `Run.totals` for the first pairs, one a column."""
    for index in range(totals.shape[1]):
        pair = pairs[index]
        reached = service_clock(pools, stations[pair.station], pair, now)
        totals[JOB_TIME, index] = pair.area + pair.jobs * (now - pair.area_until)
        totals[WORK, index] = pair.work + pair.serving * (reached - pair.work_until)
        totals[COMPLETIONS, index], totals[OFFERED, index] = pair.completions, pair.arrivals
    for index in range(len(stations)):
        station = stations[index]
        if station.family == MULTILEVEL:  # these book a job's work only when it finishes
            clock = clock_at(station, now)
            _add_work_in_progress(jobs, nodes, cohorts[station.pool], clock, totals)
            for heap in (station.running, station.waiting):
                node = heap.root
                while node != NIL:
                    _add_work_in_progress(jobs, nodes, cohorts[node // 2], clock, totals)
                    node = successor(nodes, heap, node)
