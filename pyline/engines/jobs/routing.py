"""Sending a job on from a cell, and carrying it to its next station."""

from numpy.random import Generator

from pyline.engines.jobs.records import (
    AS_LISTED,
    AT_JUNCTION,
    BY_CHANCE,
    IN_TURN,
    NONE,
    UNLIMITED,
    Row,
    Rows,
    Simulation,
)
from pyline.jit import cold, hot


@cold
def _shortest_queue(stations: Rows, cells: Rows, links: Rows, cell: Row, rng: Generator) -> int:
    fewest, ties, choice = UNLIMITED, 0, 0
    for link in range(cell.first_link, cell.first_link + cell.links):
        station = stations[cells[links[link].target].station]
        jobs = station.jobs + station.expected
        if jobs < fewest:
            fewest, ties, choice = jobs, 1, link
        elif jobs == fewest:
            ties += 1
            if rng.random() * ties < 1:
                choice = link
    return choice


@hot
def _pick_link(sim: Simulation, cell: Row, rng: Generator) -> int:
    link = cell.first_link
    if cell.links == 1:
        return link
    if cell.routing == BY_CHANCE:
        chance, span = rng.random(), cell.links
        while span > 1:
            half = span >> 1
            link += half * (sim.links[link + half - 1].share <= chance)
            span -= half
        return link
    if cell.routing == IN_TURN:
        link += cell.turn
        cell.turns_taken += 1
        if cell.turns_taken >= sim.links[link].share:
            cell.turn, cell.turns_taken = (cell.turn + 1) % cell.links, 0
        return link
    if cell.routing == AS_LISTED:
        cell.turn += 1
        return link + int(sim.numbers[cell.turn - 1])
    return _shortest_queue(sim.stations, sim.cells, sim.links, cell, rng)


@hot
def next_cell(sim: Simulation, origin: int, rng: Generator) -> int:
    """Follow links, past any junctions, to a cell at a station or a sink."""
    index = origin
    while True:
        index = sim.links[_pick_link(sim, sim.cells[index], rng)].target
        if sim.cells[index].place != AT_JUNCTION:
            return index


@hot
def has_no_room(station: Row, cell: Row) -> bool:
    """Whether the jobs present and those on their way fill the station, or the class's share of it."""
    return station.jobs + station.expected >= station.capacity or cell.jobs + cell.expected >= cell.capacity


@hot
def send(sim: Simulation, index: int, target: int) -> None:
    control, job, cell = sim.control[0], sim.jobs[index], sim.cells[target]
    job.cell, job.following = target, NONE
    cell.expected += 1
    sim.stations[cell.station].expected += 1
    if control.first_in_transit == NONE:
        control.first_in_transit = index
    else:
        sim.jobs[control.last_in_transit].following = index
    control.last_in_transit = index


@hot
def receive(sim: Simulation) -> int:
    """Take the job that has been in transit longest."""
    index = sim.control[0].first_in_transit
    job = sim.jobs[index]
    cell = sim.cells[job.cell]
    sim.control[0].first_in_transit = job.following
    cell.expected -= 1
    sim.stations[cell.station].expected -= 1
    return index
