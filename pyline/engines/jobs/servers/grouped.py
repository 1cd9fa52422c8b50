"""Stations whose servers form groups, each with its skills: the classes that it serves, and how fast.

Each class has its own waiting line. A free server takes the best job that it has a skill for, and the groups
choose in the order in which they were added. A job is interrupted only if its server goes off duty.
"""

from math import inf

from numpy.random import Generator

from pyline.engines.jobs.draws import draw_demand
from pyline.engines.jobs.heap import precedes, push, remove, successor
from pyline.engines.jobs.records import NIL, UNDRAWN, Row, Rows, Simulation
from pyline.engines.jobs.rows import coincide
from pyline.engines.jobs.servers.ordered import interrupt_worst, start, take_best, wait
from pyline.jit import cold


@cold
def stretch_services(nodes: Rows, station: Row, group: Row, factor: float) -> None:
    """Multiply the time that is left of each of the group's services."""
    second = group.preemptible.root if factor != 1 else NIL
    while second != NIL:
        node = nodes[second - 1]
        remove(nodes, station.running, second - 1)
        finish = station.clock + factor * (node.key - station.clock)
        push(nodes, station.running, second - 1, 0, finish, node.tiebreak)
        second = successor(nodes, group.preemptible, second)


@cold
def _best_skill(nodes: Rows, pairs: Rows, skills: Rows, group: Row) -> int:
    best, best_node = NIL, NIL
    for skill in range(group.first_skill, group.skill_end):
        line = pairs[skills[skill].pair].waiting
        if line.root != NIL and (best == NIL or precedes(line, nodes[line.root], nodes[best_node])):
            best, best_node = skill, line.root
    return best


@cold
def settle_grouped(sim: Simulation, station: Row, newcomer: int, rng: Generator) -> float:
    """As `settle_ordered`. While a job runs, its `remaining` is in the time of its server."""
    if newcomer != NIL:
        wait(sim, station, newcomer, rng)
    number = station.first_group
    while number != NIL:
        group = sim.groups[number]
        while group.busy > group.servers:
            index = interrupt_worst(sim, station, group)
            sim.jobs[index].remaining *= sim.skills[sim.jobs[index].skill].speed * group.mode_speed
            wait(sim, station, index, rng)
        number = group.next
    number = NIL if coincide(sim.control[0].now, station.next_mode_change) else station.first_group
    while number != NIL:
        group = sim.groups[number]
        skill = _best_skill(sim.nodes, sim.pairs, sim.skills, group) if group.busy < group.servers else NIL
        if skill == NIL:
            number = group.next
            continue
        index = take_best(sim, station, sim.pairs[sim.skills[skill].pair].waiting)
        job = sim.jobs[index]
        if job.remaining == UNDRAWN:
            draw_demand(sim, job, rng)
        job.skill = skill
        job.remaining /= sim.skills[skill].speed * group.mode_speed
        start(sim, station, group, index)
    return sim.nodes[station.running.root].key if station.running.root != NIL else inf
