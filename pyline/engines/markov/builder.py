"""What the engine handles, and the calls with which a feature describes itself to it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import Any

from pyline import checks
from pyline.engines.lowerings import Lowerings, check_open
from pyline.engines.markov.tables import ABANDON, RETRY, RUNNING
from pyline.errors import InputError, UnsupportedError
from pyline.model import NetworkStruct, SchedStrategy
from pyline.model.disciplines import DISCIPLINES, Order, Preemption, Sharing
from pyline.model.flows import Pair
from pyline.model.struct import Feature

_LARGEST_COUNT = 10**9  # the CTMC stores its states in 32 bits
_FEATURES = {
    Feature.FINITE_CAPACITY, Feature.LOAD_DEPENDENCE, Feature.ROUND_ROBIN, Feature.JSQ,
    Feature.REDUCIBLE_ROUTING, Feature.PHASE_TYPE_ARRIVALS, Feature.MAP_ARRIVALS, Feature.PHASE_TYPE_SERVICE,
    Feature.MAP_SERVICE, Feature.IMMEDIATE_SERVICE,
}  # fmt: skip
_ORDERS = {
    Preemption.NEVER: (Order.OLDEST, Order.NEWEST, Order.RANDOM, Order.SHORTEST_MEAN, Order.LONGEST_MEAN),
    Preemption.RESUME: (Order.OLDEST, Order.NEWEST),
    Preemption.RESAMPLE: (Order.OLDEST, Order.NEWEST),
}
_SHARING = (Sharing.NONE, Sharing.EQUAL, Sharing.JOB_WEIGHTS, Sharing.CLASS_WEIGHTS)
LOWERINGS = Lowerings(
    _FEATURES,
    {
        strategy
        for strategy, (order, preemption, sharing, _) in DISCIPLINES.items()
        if order in _ORDERS.get(preemption, ()) and sharing in _SHARING
    },
)


def can_abandon(strategy: SchedStrategy) -> bool:
    """Whether the jobs without service are those that have yet to start it."""
    _, preemption, sharing, priorities = DISCIPLINES[strategy]
    return preemption is Preemption.NEVER and (sharing is Sharing.NONE or not priorities)


def can_orbit(strategy: SchedStrategy) -> bool:
    return can_abandon(strategy) and DISCIPLINES[strategy].sharing is Sharing.NONE


@dataclass(frozen=True)
class FreeReaction:
    """A reaction that no queue owns. The mappings are by counter."""

    takes: Mapping[int, int] = field(default_factory=dict)  # it needs these amounts, and removes them
    gives: Mapping[int, int] = field(default_factory=dict)
    when: Mapping[int, tuple[float, float]] = field(default_factory=dict)  # guards: low <= counter <= high
    sends: Sequence[Pair] = ()  # a new job sets out along the route of each of these node pairs
    servers: float = 1  # up to this many firings go on at once, as far as there is enough to take
    rate: float = 0.0  # of each, if it is timed
    priority: float = 0.0  # if it is immediate: the highest fires first,
    weight: float = 0.0  # and among equals each in proportion to this

    def __post_init__(self) -> None:
        if self.servers == inf and not any(self.takes.values()):
            raise InputError("a reaction with infinite servers must take something")


class Builder:
    """Collects what the features of a model ask for. `guards_and_effects` are fields of `FreeReaction`."""

    def __init__(self, sn: NetworkStruct) -> None:
        self.sn = sn
        self.counters = {RUNNING: 0}  # their initial values
        self.job_counters: dict[int, int] = {}
        self.timed: list[FreeReaction] = []
        self.immediates: list[FreeReaction] = []
        self.arrivals: dict[Pair, FreeReaction] = {}
        self.scales: dict[int, list[tuple[int, Sequence[float]]]] = defaultdict(list)
        self.balks: dict[Pair, list[tuple[int, float, float]]] = defaultdict(list)
        self.waits: dict[Pair, tuple[int, float]] = {}

    def counter(self, initial: int = 0) -> int:
        """Add an integer to the state, such as a marking or the mode of a server."""
        if not 0 <= initial <= _LARGEST_COUNT:
            raise InputError(f"a counter must start between 0 and {_LARGEST_COUNT:,}, not at {initial}")
        self.counters[len(self.counters)] = initial
        return len(self.counters) - 1

    def jobs_at(self, station: int) -> int:
        """A counter that follows the number of jobs at a station, for guards to read."""
        if station not in self.job_counters:
            self.job_counters[station] = self.counter()
        return self.job_counters[station]

    def reaction(self, rate: float, **guards_and_effects: Any) -> None:
        """Add a reaction that fires after an exponential time."""
        self.timed.append(FreeReaction(rate=checks.nonnegative("rate", rate), **guards_and_effects))

    def immediate(self, priority: float = 1, weight: float = 1, **guards_and_effects: Any) -> None:
        """Add a reaction that fires as soon as it is enabled and no job is on its way."""
        if weight:
            self.immediates.append(FreeReaction(priority=priority, weight=weight, **guards_and_effects))

    def absorb(self, node_pair: Pair, gives: Mapping[int, int], sends: Sequence[Pair] = ()) -> None:
        """Let each job that comes to this node pair end there, with these effects."""
        self.arrivals[node_pair] = FreeReaction(gives=gives, sends=sends)

    def scale_speed(self, station: int, counter: int, factors: Sequence[float] = (0, 1)) -> None:
        """Multiply the speed of all service at a station by `factors[counter]`. The last holds beyond."""
        speeds, sn = checks.array("factors", factors, ndim=1, minimum=0).tolist(), self.sn
        if 0 in speeds and not sn.means[station, sn.classes_at[station]].all():
            raise UnsupportedError(f"reactions cannot hold up Immediate service {sn.where(station)}")
        self.scales[station].append((counter, speeds))

    def lose_arrivals(self, pair: Pair, low: int, high: float, probability: float) -> None:
        """Lose some of those that find `low` to `high` jobs at the station. The first such range applies."""
        check_open(self.sn, pair)
        self.balks[pair].append((low, high, probability))

    def abandon(self, pair: Pair, rate: float) -> None:
        """Let each job that waits for its first service leave the network at this rate."""
        check_open(self.sn, pair)
        self._end_waits(pair, ABANDON, rate)

    def orbit(self, pair: Pair, rate: float) -> None:
        """Keep the jobs that find no free server out of the line, and let each try again at this rate."""
        self._end_waits(pair, RETRY, rate)

    def _end_waits(self, pair: Pair, kind: int, rate: float) -> None:
        strategy = self.sn.sched[pair[0]]
        if pair in self.waits or not (can_orbit if kind == RETRY else can_abandon)(strategy):
            beside = "twice" if pair in self.waits else f"under {strategy.name}"
            raise UnsupportedError(f"reactions cannot time the waits {beside} {self.sn.where(*pair)}")
        self.waits[pair] = kind, rate
