"""Finding a job's next pair."""

from numpy.random import Generator

from pyline.engines.jobs.records import (
    AS_LISTED,
    BY_CHANCE,
    IN_TURN,
    PASS,
    SHORTEST_QUEUE,
    UNKNOWN_ROUTING,
    UNLIMITED,
    Row,
    Rows,
    Simulation,
)
from pyline.engines.jobs.rows import fail
from pyline.jit import cold, hot


@cold
def _shortest_queue(stations: Rows, pairs: Rows, links: Rows, pair: Row, rng: Generator) -> int:
    fewest, ties, choice = UNLIMITED, 0, 0
    for link in range(pair.first_link, pair.first_link + pair.links):
        station = stations[pairs[links[link].target].station]
        jobs = station.jobs + station.expected
        if jobs < fewest:
            fewest, ties, choice = jobs, 1, link
        elif jobs == fewest:
            ties += 1
            if rng.random() * ties < 1:
                choice = link
    return choice


@hot
def _pick_link(sim: Simulation, pair: Row, rng: Generator) -> int:
    link = pair.first_link
    if pair.links == 1:
        return link
    if pair.routing == BY_CHANCE:
        chance, span = rng.random(), pair.links
        while span > 1:
            half = span >> 1
            link += half * (sim.links[link + half - 1].share <= chance)
            span -= half
        return link
    if pair.routing == IN_TURN:
        link += pair.turn
        pair.turns_taken += 1
        if pair.turns_taken >= sim.links[link].share:
            pair.turn, pair.turns_taken = (pair.turn + 1) % pair.links, 0
        return link
    if pair.routing == AS_LISTED:
        pair.turn += 1
        return link + int(sim.numbers[pair.turn - 1])
    if pair.routing == SHORTEST_QUEUE:
        return _shortest_queue(sim.stations, sim.pairs, sim.links, pair, rng)
    fail(sim.control[0], UNKNOWN_ROUTING)
    return link


@hot
def route(sim: Simulation, origin: int, rng: Generator) -> int:
    """Follow links from a pair to the next one that does more than pass jobs on."""
    index = origin
    while True:
        index = sim.links[_pick_link(sim, sim.pairs[index], rng)].target
        if sim.pairs[index].action != PASS or sim.control[0].error:
            return index
