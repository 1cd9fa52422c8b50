"""`ReactionNetwork`: describes a population model and checks what is asked of it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks
from pyline.checks import Floats
from pyline.engines.output.replications import replication_count, seeds
from pyline.engines.populations.run import METHODS, Experiment
from pyline.errors import InputError, LimitError
from pyline.reactions import expressions, mean_field, stochastic
from pyline.reactions.arguments import observed_span, rising_times
from pyline.reactions.compiled import Compiled, Reaction, compile_network, unknown_name
from pyline.reactions.expressions import Expression

GRID_POINTS = 101
GROWTH_LIMIT = 1e8  # beyond the initial total: about a second of simulation
MAX_COUNT = 2.0**52  # counts are exact floats
MAX_ORDER = 100  # of mass action
MAX_VALUES = 250_000_000  # of all trajectories: 2 GB

Side = str | Iterable[str] | Mapping[str, int]


class ReactionNetwork:
    """Species, and reactions that turn some of them into others.

    If `species` is given, reactions may use those names only. Otherwise each name that a reaction uses
    becomes a species. `parameters` are named numbers for rate expressions.

    >>> net = ReactionNetwork(parameters={"gamma": 0.5})
    >>> net.add_reaction(0.002, ["S", "I"], ["I", "I"])
    >>> net.add_reaction("gamma * I", ["I"], ["R"])
    >>> runs = net.simulate({"S": 990, "I": 10}, t_end=300, replications=20, seed=1)
    >>> print(runs.final["I"].max(), round(runs.final["R"].mean(), -1))
    0 980.0
    >>> print(f"{net.mean_field({'S': 990, 'I': 10}, 300).maximum['I']:.2f}")
    405.94
    """

    def __init__(
        self, species: Iterable[str] | None = None, parameters: Mapping[str, float] | None = None
    ) -> None:
        self._positions: dict[str, int] = {}
        self._reactions: list[Reaction] = []
        self._is_closed = species is not None
        self._compiled: dict[bool, tuple[dict[str, float], Compiled]] = {}
        self.parameters = _parameters(parameters)
        self.add_species(*_amounts("species", () if species is None else species))

    @property
    def species(self) -> tuple[str, ...]:
        """The names, in the order of the columns of results."""
        return tuple(self._positions)

    def __repr__(self) -> str:
        head = f"ReactionNetwork of {len(self._positions)} species and {len(self._reactions)} reactions"
        return "\n  ".join([head, *map(str, self._reactions[:50]), *["..."][: len(self._reactions) > 50]])

    def add_species(self, *names: str) -> None:
        for name in _amounts("names", names):
            self._positions.setdefault(name, len(self._positions))
        self._compiled = {}

    def add_reaction(
        self, rate: float | str, reactants: Side, products: Side, reverse_rate: float | str | None = None
    ) -> None:
        """Add a reaction and, given `reverse_rate`, its reverse.

        Parameters
        ----------
        rate
            A number k means mass action: k, k A, k A B or k A (A - 1), and so on. A string is the whole rate,
            such as "mu * min(Q, servers)". Either way, a reaction fires only if its reactants are there.
        reactants, products
            Lists of names, which may repeat, or mappings such as `{"A": 2}`.
        """
        left, right = _amounts("reactants", reactants), _amounts("products", products)
        added = [Reaction(_rate("rate", rate, left), left, right)]
        if reverse_rate is not None:
            added.append(Reaction(_rate("reverse_rate", reverse_rate, right), right, left))
        for name in (*left, *right) if self._is_closed else ():
            if name not in self._positions:
                raise unknown_name("species", name, str(added[0]), self._positions)
        self.add_species(*left, *right)
        self._reactions += added

    def simulate(
        self,
        initial: Mapping[str, float],
        t_end: float,
        replications: int = 1,
        seed: int | None = None,
        *,
        times: ArrayLike | None = None,
        warmup: float = 0.0,
        parameters: Mapping[str, float] | None = None,
        method: str = "auto",
        max_count: float | None = None,
        max_events: float = 1e10,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> stochastic.Replications:
        """Simulate every event from time 0 to `t_end`, or until no reaction can fire.

        Parameters
        ----------
        initial
            Whole counts by species; any left out start at 0.
        times
            When to record the trajectories; by default, at 101 evenly spaced times. It changes nothing else.
        warmup
            Time averages and maxima cover the run from this time on.
        parameters
            Values that replace the network's own for this call.
        method
            "nrm" (the Next Reaction Method), "direct", or "auto" for the quickest. All are exact.
        max_count, max_events
            A count above `max_count` (by default, the initial total + 1e8) raises `ExplosionError`.
            A replication with more than `max_events` events raises `LimitError`.
        workers, executor
            The number of threads, or any executor or Dask client. Results do not depend on either.
        """
        network, counts = self._compile(parameters, False), self._initial(initial, checks.count)
        span = observed_span(warmup, checks.positive("t_end", t_end))
        grid = np.linspace(0, span[1], GRID_POINTS) if times is None else rising_times("times", times)
        if len(grid) and grid[-1] > span[1]:
            raise InputError(f"times must not pass t_end = {span[1]:g}, but they reach {grid[-1]:g}")
        _check_size(replication_count(replications), len(grid), len(counts))
        limits = _count_limit(max_count, counts), checks.positive("max_events", max_events, allow_inf=True)
        experiment = Experiment(
            network.model, checks.choice("method", method, METHODS), counts, grid, span, limits
        )
        return stochastic.replicate(network, experiment, seeds(seed, replications), workers, executor)

    def mean_field(
        self,
        initial: Mapping[str, float],
        times: ArrayLike,
        *,
        warmup: float = 0.0,
        parameters: Mapping[str, float] | None = None,
    ) -> mean_field.MeanField:
        """Solve the differential equations in which each reaction flows at its rate, from time 0.

        `times` are when to record the amounts; one number stands for 101 times from 0 to it. Amounts need not
        be whole, and A + A flows at k A^2. The other arguments are as in `simulate`.
        """
        network, amounts = self._compile(parameters, True), self._initial(initial, checks.nonnegative)
        is_end = checks.array("times", times).ndim == 0
        grid = (
            np.linspace(0, checks.positive("times", times), GRID_POINTS)
            if is_end
            else rising_times("times", times)
        )
        if not grid.any():
            raise InputError("times must include one after 0")
        _check_size(1, len(grid), len(amounts))
        return mean_field.solve(network, amounts, grid, observed_span(warmup, grid[-1])[0])

    def _compile(self, overrides: Mapping[str, float] | None, continuous: bool) -> Compiled:
        values, replaced = _parameters(self.parameters), _parameters(overrides)
        if new := replaced.keys() - values.keys():
            rates = [reaction.rate for reaction in self._reactions if isinstance(reaction.rate, Expression)]
            used = {term for rate in rates for term in rate.postfix if isinstance(term, str)}
            if unused := sorted(new - used):
                raise unknown_name(
                    "parameter", unused[0], "parameters", sorted(used - self._positions.keys())
                )
        values |= replaced
        latest = self._compiled.get(continuous)
        if latest is None or latest[0] != values:
            latest = values, compile_network(self._positions, self._reactions, values, continuous)
            self._compiled[continuous] = latest
        return latest[1]

    def _initial(self, initial: Any, check: Any) -> Floats:
        if not hasattr(initial, "items"):
            raise InputError(f"initial must map species to amounts, as in {{'S': 990}}, not {initial!r}")
        amounts = np.zeros(len(self._positions))
        for name, amount in initial.items():
            if name not in self._positions:
                raise unknown_name("species", name, "initial", self._positions)
            amounts[self._positions[name]] = check(f"initial[{name!r}]", amount)
        return amounts


def _amounts(argument: str, side: Any) -> dict[str, int]:
    if not isinstance(side, Iterable):
        raise InputError(f"{argument} must be a list of species' names, not {side!r}")
    names = [side] if isinstance(side, str) else list(side)
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"{argument} must hold species' names, not {name!r}")
    if not isinstance(side, Mapping):
        return dict(Counter(names))
    amounts = {name: checks.count(f"{argument}[{name!r}]", side[name]) for name in names}
    return {name: amount for name, amount in amounts.items() if amount}


def _rate(argument: str, rate: Any, reactants: dict[str, int]) -> float | Expression:
    if isinstance(rate, str):
        return expressions.parse(rate)
    if sum(reactants.values()) > MAX_ORDER:
        raise LimitError(f"mass action takes up to {MAX_ORDER} reactants; give {argument} as an expression")
    if checks.finite(argument, rate) < 0:
        raise InputError(f"{argument} must not be negative, but is {rate!r}")
    return float(rate)


def _parameters(values: Any) -> dict[str, float]:
    if values is not None and not (
        hasattr(values, "items") and all(isinstance(k, str) for k, _ in values.items())
    ):
        raise InputError(f"parameters must map names to numbers, not {values!r}")
    pairs = () if values is None else values.items()
    return {name: checks.finite(f"parameters[{name!r}]", value) for name, value in pairs}


def _check_size(replications: int, times: int, species: int) -> None:
    if replications * (times + 3) * species > MAX_VALUES:
        raise LimitError(
            f"{replications:,} replications of {species:,} species at {times:,} times are more than "
            f"{MAX_VALUES:,} values; ask for fewer, such as times=[] for no trajectories"
        )


def _count_limit(max_count: float | None, counts: Floats) -> float:
    if counts.max() > MAX_COUNT:
        raise LimitError(f"simulate counts up to {MAX_COUNT:.3g} individuals; mean_field has no such limit")
    if max_count is None:
        return min(counts.sum() + GROWTH_LIMIT, MAX_COUNT)
    return float(min(checks.count_or_inf("max_count", max_count, int(counts.max(initial=1))), MAX_COUNT))
