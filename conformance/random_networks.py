"""Small seeded networks with rational parameters, as plain data and as pyline models."""

import random
from dataclasses import dataclass, field

from sympy import Rational

import pyline


@dataclass
class StationPlan:
    discipline: str
    laws: list  # by class: (mean, Erlang phases)
    servers: int = 1
    capacity: int | None = None
    factors: tuple = (1,)  # load dependence


@dataclass
class Plan:
    """Class r has priority r and weight r + 1. Closed jobs start at station 0, and open jobs arrive there."""

    stations: list[StationPlan]
    routing: dict  # (station, class) -> {(station, class): probability}; the rest leaves
    population: list = field(default_factory=list)
    arrival_rates: list = field(default_factory=list)

    @property
    def classes(self):
        return range(len(self.population or self.arrival_rates))


def _station(rng, disciplines, product_form, most_phases):
    discipline = rng.choice(disciplines)
    laws = [(Rational(rng.randint(2, 8), 8), rng.randint(1, most_phases)) for _ in range(2)]
    if product_form and discipline == "FCFS":
        laws = [(laws[0][0], 1)] * 2
    servers = rng.randint(1, 2) if discipline in ("FCFS", "PS", "HOL") else 1
    return StationPlan(discipline, laws, servers)


def _routing(rng, size, is_open, switches):
    """A ring, so that every station is visited, with a second, random way out of each station."""
    routing = {}
    for station in range(size):
        for jobclass in range(2):
            share = Rational(rng.randint(1, 2), 4)
            detour = (rng.randrange(size), 1 - jobclass if switches else jobclass)
            onward = ((station + 1) % size, jobclass)
            row = routing[station, jobclass] = {detour: share}
            if onward[0] or not is_open:
                row[onward] = row.get(onward, 0) + 1 - share
    return routing


def closed_product_form(seed):
    rng = random.Random(f"closed product form {seed}")
    stations = [_station(rng, ["INF", "PS", "FCFS", "LCFSPR"], True, 1) for _ in range(3)]
    stations[0] = _station(rng, ["INF", "PS"], True, 1 + seed % 2)
    if seed % 3 == 2:
        stations[1] = StationPlan("PS", stations[1].laws, factors=(1, Rational(3, 2), Rational(7, 4)))
    switches = seed % 4 == 0
    return Plan(stations, _routing(rng, 3, False, switches), population=[2, 1])


def open_product_form(seed):
    rng = random.Random(f"open product form {seed}")
    stations = [_station(rng, ["INF", "PS", "FCFS"], True, 1) for _ in range(2)]
    stations[0] = _station(rng, ["PS"], True, 1)
    return Plan(stations, _routing(rng, 2, True, seed % 2), arrival_rates=[Rational(1, 16), Rational(1, 32)])


_ANY = ["FCFS", "PS", "DPS", "HOL", "LCFS", "LCFSPR", "SIRO"]


def closed_general(seed):
    rng = random.Random(f"closed general {seed}")
    stations = [_station(rng, ["INF", *_ANY], False, 1), _station(rng, [_ANY[seed % len(_ANY)]], False, 2)]
    return Plan(stations, _routing(rng, 2, False, False), population=[2, 1])


def open_with_losses(seed):
    rng = random.Random(f"open with losses {seed}")
    stations = [_station(rng, [_ANY[seed % len(_ANY)]], False, 1), _station(rng, _ANY, False, 2)]
    stations[0].capacity, stations[1].capacity = 3, 1
    return Plan(stations, _routing(rng, 2, True, seed % 2), arrival_rates=[Rational(1), Rational(1, 2)])


def build(plan):
    """Return the plan as a pyline network, whose first stations are the plan's."""
    model = pyline.Network("random")
    stations = [pyline.Queue(model, f"Q{i}", station.discipline) for i, station in enumerate(plan.stations)]
    classes = [
        pyline.ClosedClass(model, f"C{r}", jobs, stations[0], r) for r, jobs in enumerate(plan.population)
    ]
    classes += [pyline.OpenClass(model, f"C{r}", r) for r in range(len(plan.arrival_rates))]
    for queue, station in zip(stations, plan.stations, strict=True):
        queue.set_number_of_servers(station.servers)
        if station.capacity is not None:
            queue.set_capacity(station.capacity)
        if station.factors != (1,):
            queue.set_load_dependence(station.factors)
        for jobclass, (mean, phases) in zip(classes, station.laws, strict=True):
            law = pyline.Erlang(phases / mean, phases) if phases > 1 else pyline.Exp(1 / mean)
            queue.set_service(jobclass, law, jobclass.index)
    routing = model.init_routing_matrix()
    for (origin, before), row in plan.routing.items():
        for (target, after), share in row.items():
            routing.set(before, after, origin, target, share)
    if plan.arrival_rates:
        source, sink = pyline.Source(model, "Source"), pyline.Sink(model, "Sink")
        for jobclass, rate in zip(classes, plan.arrival_rates, strict=True):
            source.set_arrival(jobclass, pyline.Exp(rate))
            routing.set(jobclass, source, stations[0], 1)
        for (origin, jobclass), row in plan.routing.items():
            routing.set(classes[jobclass], stations[origin], sink, 1 - sum(row.values()))
    model.link(routing)
    return model
