"""Small seeded networks that go through every pair of features, under any discipline and unit of time."""

from itertools import combinations_with_replacement, pairwise
from math import inf

import numpy as np

import pyline
from pyline.model.disciplines import DISCIPLINES
from pyline.model.features import Balking, Patience, Retrial, ServerSchedule
from pyline.model.struct import Feature

STRATEGIES = [strategy for strategy in DISCIPLINES if strategy.name != "EXT"]
_COMMON = ["FCFS", "FCFS", "PS", "PS", "INF", "HOL", "LCFSPR"]  # so that formulas apply often enough


class Draft:
    """A plain network with exponential times, to which features are then added."""

    def __init__(self, rng, needs_open, needs_closed, least_stations):
        self.rng, self.unit = rng, 10.0 ** rng.choice([-6, 0, 0, 5])
        self.model = model = pyline.Network("random")
        self.stations = [
            pyline.Queue(model, f"Q{i}", self.pick(STRATEGIES if rng.random() < 0.4 else _COMMON))
            for i in range(rng.integers(least_stations, 4))
        ]
        for station in self.stations:
            station.set_number_of_servers(self.pick([1, 1, 2, 3]))
        kinds = [True] * needs_open + [False] * needs_closed or [rng.random() < 0.5]
        kinds += [kinds[0] ^ (rng.random() < 0.15) for _ in range(rng.integers(0, 4 - len(kinds)))]
        first = self.stations[0]
        self.open = [pyline.OpenClass(model, f"O{r}", rng.integers(2)) for r in range(sum(kinds))]
        self.closed = [
            pyline.ClosedClass(model, f"C{r}", rng.integers(1 + (r == 0), 4), first, rng.integers(2))
            for r in range(len(kinds) - sum(kinds))
        ]
        if self.open:
            self.source, self.sink = pyline.Source(model, "Source"), pyline.Sink(model, "Sink")
        self.routes = {}  # (node, class) -> {(node, class): weight}
        self.strategies = []  # to be set after the link
        self._route()
        self._serve()

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def _route(self):
        """A ring. Half of the networks have detours, and some of those switch class or pass a Router."""
        rng, stations = self.rng, self.stations
        has_detours, switches = rng.random() < 0.5, rng.random() < 0.4
        router = pyline.Router(self.model, "Router") if rng.random() < 0.2 else None
        for group in self.open, self.closed:
            for jobclass in group:
                inside = [*stations, router] if router else stations
                ring = [self.source, *inside, self.sink] if group is self.open else [*inside, stations[0]]
                for origin, target in pairwise(ring):
                    row = self.routes[origin, jobclass] = {(target, jobclass): 1.0}
                    if has_detours and origin in stations and rng.random() < 0.6:
                        detour = self.pick(stations), self.pick(group) if switches else jobclass
                        row[detour] = row.get(detour, 0) + rng.uniform(0.1, 0.5)

    def _serve(self):
        """Most loads are moderate, and one open network in twenty is overloaded."""
        for station in self.stations:
            means = self.unit * self.rng.uniform(0.3, 1.5, len(self.model.classes))
            if self.rng.random() < 0.5:
                means[:] = means[0]
            for jobclass, mean in zip(self.model.classes, means, strict=True):
                station.set_service(jobclass, pyline.Exp(1 / mean), self.pick([1, 2, 5]))
        load = 6 if self.rng.random() < 0.05 else self.rng.uniform(0.1, 0.45)
        for jobclass in self.open:
            self.source.set_arrival(jobclass, pyline.Exp(load / len(self.open) / self.unit))

    def queue(self):
        """A station where jobs may wait."""
        station = self.pick(self.stations)
        if station.number_of_servers == inf:
            station.set_sched_strategy("FCFS")
        return station

    def replace_service(self, law_of_mean, station=None):
        station, jobclass = station or self.pick(self.stations), self.pick(self.model.classes)
        station.set_service(jobclass, law_of_mean(self, station.service(jobclass).mean or self.unit))

    def replace_arrivals(self, law_of_mean):
        jobclass = self.pick(self.open)
        self.source.set_arrival(jobclass, law_of_mean(self, self.source.arrival(jobclass).mean))

    def dispatch(self, strategy):
        """Send a class from where it starts to the next station or the one after, by this strategy."""
        jobclass = self.pick(self.model.classes)
        origin = self.source if jobclass in self.open else self.stations[0]
        self.routes[origin, jobclass] = {(station, jobclass): 1.0 for station in self.stations[-2:]}
        self.strategies.append((origin, jobclass, strategy))

    def finish(self):
        routing = self.model.init_routing_matrix()
        for (origin, before), row in self.routes.items():
            for (target, after), weight in row.items():
                routing.set(before, after, origin, target, weight / sum(row.values()))
        self.model.link(routing)
        for origin, jobclass, strategy in self.strategies:
            origin.set_routing(jobclass, strategy)
            for target, _ in self.routes[origin, jobclass] if strategy == "WRROBIN" else ():
                origin.set_routing_weight(jobclass, target, self.rng.integers(1, 4))
        return self.model


def _exponential(draft, mean):
    return pyline.Exp(1 / mean)


def _phase_type(draft, mean):
    hyper = pyline.HyperExp.fit_mean_and_scv_balanced(mean, 4)
    return draft.pick([pyline.Erlang(2 / mean, 2), hyper, pyline.Coxian.fit_mean_and_scv(mean, 0.7)])


def _map(draft, mean):
    return pyline.MMPP2(0.4 / mean, 1.6 / mean, 0.2 / mean, 0.2 / mean)


def _general(draft, mean):
    return draft.pick(
        [
            pyline.Det(mean),
            pyline.Uniform(0, 2 * mean),
            pyline.Gamma.fit_mean_and_scv(mean, 2),
            pyline.Lognormal.fit_mean_and_scv(mean, 0.5),
            pyline.Replayer(mean * np.repeat([0.2, 1.8], 15)),
        ]
    )


def _varying(draft, mean):
    return pyline.NHPP(draft.unit * np.array([0, 7, 14]), np.array([0.5, 1.5]) / mean, True)


def _immediate(draft, mean):
    return pyline.Immediate()


def _capacity(draft):
    station = draft.pick(draft.stations)
    if draft.rng.random() < 0.7:
        station.set_capacity(draft.rng.integers(1, 5))
    else:
        station.set_class_capacity(draft.pick(draft.model.classes), draft.rng.integers(1, 3))


def _load_dependence(draft):
    draft.pick(draft.stations).set_load_dependence(draft.pick([[1, 1.5, 1.75], [1, 2, 3], [1.3, 1]]))


def _schedule(draft):
    rule = draft.pick(["preemptive", "exhaustive"])
    draft.queue().set_server_schedule(draft.unit * np.array([0, 5, 7]), [3, draft.pick([0, 1])], True, rule)


def _patience(law):
    return lambda draft: draft.queue().set_patience(draft.pick(draft.open), law(draft, 2 * draft.unit))


def _balking(draft):
    rules = [(1, 2, 0.3), (3, inf, draft.pick([0.6, 1]))]
    draft.pick(draft.stations).set_balking(draft.pick(draft.open), "QUEUE_LENGTH", rules)


def _retrial(draft):
    draft.queue().set_retrial(draft.pick(draft.model.classes), _exponential(draft, draft.unit))


def _general_retrial(draft):
    law, attempts = draft.pick([(_exponential, 2), (_phase_type, -1), (_general, 3)])
    draft.queue().set_retrial(draft.pick(draft.open), law(draft, draft.unit), attempts)


def _separate_cycles(draft):
    """The first closed class leaves the first station for good, to cycle at the second or at the third."""
    jobclass, (first, *others) = draft.closed[0], draft.stations
    draft.routes[first, jobclass] = {(station, jobclass): draft.rng.uniform(1, 3) for station in others}
    draft.routes |= {(station, jobclass): {(station, jobclass): 1.0} for station in others}


def _immediate_under(strategy):
    def add(draft):
        station = draft.pick(draft.stations[1:])
        station.set_sched_strategy(draft.pick(strategy))
        draft.replace_service(_immediate, station)

    return add


ANY, OPEN, CLOSED = "any", "open", "closed"
# How to add each feature: the kind of class and the fewest stations that it needs, and the change.
RECIPES = {
    Feature.FINITE_CAPACITY: (ANY, 1, _capacity),
    Feature.LOAD_DEPENDENCE: (ANY, 1, _load_dependence),
    ServerSchedule: (ANY, 1, _schedule),
    Patience: (OPEN, 1, _patience(_exponential)),
    "general patience": (OPEN, 1, _patience(_general)),
    Balking: (OPEN, 1, _balking),
    Retrial: (ANY, 1, _retrial),
    "general retrials": (OPEN, 1, _general_retrial),
    Feature.ROUND_ROBIN: (ANY, 2, lambda draft: draft.dispatch(draft.pick(["RROBIN", "WRROBIN"]))),
    Feature.JSQ: (ANY, 2, lambda draft: draft.dispatch("JSQ")),
    Feature.REDUCIBLE_ROUTING: (CLOSED, 3, _separate_cycles),
    Feature.PHASE_TYPE_ARRIVALS: (OPEN, 1, lambda draft: draft.replace_arrivals(_phase_type)),
    Feature.MAP_ARRIVALS: (OPEN, 1, lambda draft: draft.replace_arrivals(_map)),
    Feature.GENERAL_ARRIVALS: (OPEN, 1, lambda draft: draft.replace_arrivals(_general)),
    Feature.TIME_VARYING_ARRIVALS: (OPEN, 1, lambda draft: draft.replace_arrivals(_varying)),
    Feature.PHASE_TYPE_SERVICE: (ANY, 1, lambda draft: draft.replace_service(_phase_type)),
    Feature.MAP_SERVICE: (ANY, 1, lambda draft: draft.replace_service(_map)),
    Feature.GENERAL_SERVICE: (ANY, 1, lambda draft: draft.replace_service(_general)),
    Feature.IMMEDIATE_SERVICE: (ANY, 2, _immediate_under(["INF", "PS", "DPS"])),
    Feature.QUEUED_IMMEDIATE_SERVICE: (ANY, 2, _immediate_under(["FCFS", "HOL", "LCFSPR", "SIRO"])),
}
# Every pair once, and every feature alone or none at all several times, as more solvers take those.
COMBINATIONS = [
    *combinations_with_replacement(RECIPES, 2),
    *[(feature,) for feature in RECIPES] * 4,
    *[()] * 20,
]


def network_with(features, seed):
    """A network to which these features were added. Rarely, one undoes another or can never take effect."""
    needs = [RECIPES[feature][:2] for feature in features]
    kinds, least = [kind for kind, _ in needs], max((stations for _, stations in needs), default=1)
    draft = Draft(np.random.default_rng(seed), OPEN in kinds, CLOSED in kinds, least)
    for feature in features:
        RECIPES[feature][2](draft)
    return draft.finish(), draft.unit


def feature_network(seed):
    """The network of this seed and its unit of time. Every fifth has two further features."""
    rng = np.random.default_rng([seed, 1])
    more = [[*RECIPES][index] for index in rng.integers(len(RECIPES), size=2 * (seed % 5 == 4))]
    return network_with([*COMBINATIONS[seed * 37 % len(COMBINATIONS)], *more], seed)
