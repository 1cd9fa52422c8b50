"""What nodes that take no time do to a job, beyond passing it on.

A fork keeps the job as a parent and sends out its children. A join gathers the children of a job's latest
fork: the one that completes the quorum goes on as the parent, and the others vanish. If so many children
leave the network that there is no quorum, the parent is lost.
"""

from numpy.random import Generator

from pyline.engines.jobs.moves import send
from pyline.engines.jobs.records import FORK, JOIN, LEAVE, NIL, PASS, UNKNOWN_ACTION, Row, Simulation
from pyline.engines.jobs.routing import route
from pyline.engines.jobs.rows import count_jobs, fail, free_row, take_row
from pyline.jit import cold


@cold
def _dismiss_gathered(sim: Simulation, parent: Row) -> None:
    while parent.next != NIL:
        index = parent.next
        parent.next = sim.jobs[index].next
        count_jobs(sim.pairs[sim.jobs[index].pair], sim.control[0].now, -1)
        free_row(sim.control[0], sim.jobs, index)


@cold
def _count_off_child(sim: Simulation, index: int) -> None:
    """A parent has one child fewer under way. With none left it goes, and counts off at its own parent."""
    while index != NIL:
        parent = sim.jobs[index]
        parent.under_way -= 1
        if parent.under_way > 0:
            return
        _dismiss_gathered(sim, parent)
        grandparent = parent.parent
        free_row(sim.control[0], sim.jobs, index)
        index = grandparent


@cold
def _fork(sim: Simulation, pair: Row, index: int, rng: Generator) -> None:
    control, parent = sim.control[0], sim.jobs[index]
    parent.next = NIL
    parent.forked = parent.gathered = 0
    for number in range(pair.first_link, pair.first_link + pair.links):
        link = sim.links[number]
        for _ in range(int(link.share + rng.random()) if link.share % 1 else int(link.share)):
            child = take_row(control, sim.jobs)
            sim.jobs[child].parent = index
            parent.forked += 1
            target = route(sim, link.target, rng) if sim.pairs[link.target].action == PASS else link.target
            send(control, sim.jobs, sim.stations, sim.pairs, child, target)
    pair.completions += parent.forked
    parent.under_way = parent.forked + 1
    _count_off_child(sim, index)  # it may have had none


@cold
def _join(sim: Simulation, pair: Row, index: int, rng: Generator) -> None:
    control, job = sim.control[0], sim.jobs[index]
    number, missing = job.parent, 0  # a job that never forked passes
    parent = sim.jobs[number]
    if number != NIL:
        parent.gathered += 1
        missing = min(pair.quorum, parent.forked) - parent.gathered
    if missing > 0:
        job.next, parent.next = parent.next, index
        count_jobs(pair, control.now, 1)
    elif missing == 0:
        _dismiss_gathered(sim, parent)
        job.parent, parent.parent = parent.parent, NIL
        pair.completions += 1
        send(control, sim.jobs, sim.stations, sim.pairs, index, route(sim, job.pair, rng))
    else:
        free_row(control, sim.jobs, index)
    _count_off_child(sim, number)


@cold
def act(sim: Simulation, index: int, rng: Generator) -> None:
    """Carry out the action of the junction or sink that a job has come to."""
    job = sim.jobs[index]
    pair = sim.pairs[job.pair]
    pair.arrivals += 1
    if pair.action == FORK:
        _fork(sim, pair, index, rng)
    elif pair.action == JOIN:
        _join(sim, pair, index, rng)
    elif pair.action == LEAVE:
        _count_off_child(sim, job.parent)
        free_row(sim.control[0], sim.jobs, index)
    else:
        fail(sim.control[0], UNKNOWN_ACTION)
