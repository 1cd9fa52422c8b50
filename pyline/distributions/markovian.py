"""Laws and processes driven by a Markov chain of phases."""

from __future__ import annotations

from bisect import bisect
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from pyline import checks, stubs
from pyline.checks import Floats
from pyline.distributions.base import Distribution, frozen_property
from pyline.errors import InputError
from pyline.lazy import linalg
from pyline.numerics.dense import eliminate, row_sums

ROUNDING = 1e-14  # relative to the rate of leaving a phase
_BATCH_ENTRIES = 2**20  # matrix entries held at once when a function is evaluated at many points


def subgenerator(name: str, values: ArrayLike) -> tuple[Floats, Floats]:
    """Check the signs of the rates among phases. Returns them, and the rate of leaving each phase."""
    matrix = checks.square(name, values, checks.finite)
    leaving = -matrix.diagonal()
    if leaving[leaving.argmin()] < 0 or np.count_nonzero(matrix < 0) > np.count_nonzero(leaving):
        raise InputError(f"{name} must be negative on its diagonal, and zero or more elsewhere")
    return matrix, leaving


def balance(matrix: Floats, leaving: Floats, excess: Floats, what: str) -> None:
    """Take a small `excess` in the sums of the rows off the diagonal. `what` names a row and its rule."""
    for row in (np.abs(excess) > ROUNDING * leaving).nonzero()[0]:
        if abs(excess[row]) > checks.TOLERANCE * leaving[row]:
            raise InputError(f"row {row} of {what}")
        matrix[row, row] -= excess[row]


class Markovian(stubs.Markovian, Distribution):
    """Intervals that end at the `D1` transitions of a chain; `D0` holds its other transitions.

    `alpha` is the law of the phase in which an interval starts.
    """

    @frozen_property
    def D0(self) -> Floats:
        raise self._lacks("phases")

    @frozen_property
    def D1(self) -> Floats:
        return self.exit_rates[:, None] * self.alpha

    @frozen_property
    def alpha(self) -> Floats:
        return np.eye(1, self.number_of_phases)[0]

    @frozen_property
    def exit_rates(self) -> Floats:
        """The rate at which an interval ends, by phase."""
        rates = -self.D0.sum(axis=1)
        return np.where(rates > ROUNDING * self.mu, rates, 0.0)

    @cached_property
    def number_of_phases(self) -> int:
        return len(self.D0)

    @cached_property
    def is_renewal(self) -> bool:
        """Whether each interval starts afresh from `alpha`."""
        return True

    @property
    def init_prob(self) -> Floats:
        return self.alpha

    @frozen_property
    def mu(self) -> Floats:
        """The rate of leaving each phase."""
        return -self.D0.diagonal()

    @property
    def phi(self) -> Floats:
        """The chance that leaving a phase ends the interval."""
        return self.exit_rates / self.mu

    @property
    def representation(self) -> tuple[Floats, Floats]:
        return self.D0, self.D1

    @frozen_property
    def time_in_phase(self) -> Floats:
        """The mean time that one interval spends in each phase."""
        return np.linalg.solve(-self.D0.T, self.alpha).astype(float)

    @frozen_property
    def time_left(self) -> Floats:
        """The mean time from each phase to the end of the interval."""
        return np.linalg.solve(-self.D0, np.ones(self.number_of_phases)).astype(float)

    def _moment(self, k: int) -> float:
        weights = self.alpha
        for order in range(1, k + 1):
            weights = order * np.linalg.solve(-self.D0.T, weights)
        return weights.sum()

    def _batches(self, points: Any) -> list[Any]:
        return np.array_split(points, 1 + points.size * self.D0.size // _BATCH_ENTRIES)

    def _propagate(self, start: Floats, x: Floats) -> Floats:
        """Return the weight of each phase at times x; the last column is that of having finished."""
        generator = np.zeros((self.number_of_phases + 1,) * 2)
        generator[:-1, :-1], generator[:-1, -1] = self.D0, self.exit_rates
        # Far beyond the slowest decay nothing changes, and the matrix exponential would overflow.
        batches = self._batches(np.minimum(x, 2000 * self.time_left.max()))
        return np.vstack([start @ linalg.expm(t[:, None, None] * generator)[:, :-1] for t in batches]).clip(0)

    def _cdf(self, x: Floats) -> Any:
        return self._propagate(self.alpha, x)[:, -1].clip(max=1)

    def _ccdf(self, x: Floats) -> Any:
        return self._propagate(self.alpha, x)[:, :-1].sum(axis=1).clip(max=1)

    def _pdf(self, x: Floats) -> Any:
        return self._propagate(self.alpha, x)[:, :-1] @ self.exit_rates

    def _limited_mean(self, x: Floats) -> Any:
        return self._propagate(self.time_in_phase, x)[:, -1]

    def _lst(self, s: Any) -> Any:
        identity = np.eye(self.number_of_phases)
        shifted = (points[:, None, None] * identity - self.D0 for points in self._batches(s))
        return np.concatenate([np.linalg.solve(matrix, self.exit_rates) @ self.alpha for matrix in shifted])

    def _jump_thresholds(self) -> Floats:
        """Cumulative chances of each move: to a phase within the interval, then to a phase of the next."""
        moves = np.hstack([self.D0 + np.diag(self.mu), self.D1]).cumsum(axis=1)
        return moves / moves[:, -1:]

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        thresholds, phases = self._jump_thresholds(), self.number_of_phases
        durations, running = np.zeros(n), np.arange(n)
        phase = rng.choice(phases, n, p=self.alpha)
        while running.size:
            durations[running] += rng.standard_exponential(running.size) / self.mu[phase]
            move = (rng.random((running.size, 1)) >= thresholds[phase]).sum(axis=1)
            running, phase = running[move < phases], move[move < phases]
        return durations


class MAP(stubs.MAP, Markovian):
    """A Markovian arrival process. Its moments and functions are those of a stationary interval.

    `pi` is the law of the phase at a random time.

    >>> MAP([[-2, 1], [1, -4]], [[1, 0], [0, 3]]).rate
    2.0
    """

    _fields: ClassVar[tuple[str, ...]] = ("D0", "D1")
    pi: Floats

    def __init__(self, D0: ArrayLike, D1: ArrayLike) -> None:
        self._set_matrices("D0", D0, {"D1": D1})
        if not self.pi.dot(self.exit_rates):
            raise InputError("D0 has phases from which the interval never ends")

    def _set_matrices(self, name: str, D0: ArrayLike, marked: dict[str, Any]) -> None:
        """Check D0, and the named matrices whose sum is D1."""
        hidden, leaving = subgenerator(name, D0)
        blocks = tuple(map(checks.square, marked, marked.values()))
        for label, block in zip(marked, blocks, strict=True):
            if block.shape != hidden.shape:
                raise InputError(f"{label} must have the shape of {name}, {hidden.shape}, not {block.shape}")
        events, total = sum(blocks[1:], blocks[0]), " + ".join([name, *marked])
        generator = hidden + events
        balance(hidden, leaving, row_sums(generator), f"{total} must sum to zero")
        try:
            pi = eliminate(generator)
        except InputError as error:
            raise InputError(f"{total}: {error}") from None
        self._set(D0=hidden, D1=events, marked=blocks, exit_rates=row_sums(events), pi=pi)

    @classmethod
    def rand(cls, n: int = 2, seed: int | None = None) -> MAP:
        """Return a process with `n` phases and random rates; a seed gives the same one as in LINE."""
        n = checks.count("n", n, 1)
        hidden, events = np.random.RandomState(seed).uniform(0, 0.5, (2, n, n))
        np.fill_diagonal(hidden, 0)
        return MAP(hidden - np.diag((hidden + events).sum(axis=1)), events)

    def set_mean(self, target_mean: float) -> MAP:
        """Return a copy with time rescaled to the given mean interval."""
        speed = self.mean / checks.positive("target_mean", target_mean)
        return MAP(self.D0 * speed, self.D1 * speed)

    @frozen_property
    def _next_phase(self) -> Floats:
        """The chain of the phases in which successive intervals start."""
        return np.linalg.solve(-self.D0, self.D1).astype(float)

    @frozen_property
    def alpha(self) -> Floats:
        ones = np.ones(self.number_of_phases)
        weights = np.linalg.solve((np.diag(ones) - self._next_phase + 1).T, ones).clip(0)
        weights[~self.D1.any(axis=0)] = 0
        return weights / weights.sum()

    @cached_property
    def is_renewal(self) -> bool:
        return bool(np.allclose(self.D1, np.outer(self.exit_rates, self.alpha), rtol=1e-12, atol=0))

    def acf(self, lags: ArrayLike = 1) -> Floats:
        """Return the correlation of intervals that lie `lags` apart."""
        steps = [checks.count("lags", lag, 1) for lag in np.ravel(lags)]
        power = np.linalg.matrix_power
        joint = [self.time_in_phase @ power(self._next_phase, lag) @ self.time_left for lag in steps]
        return (np.array(joint) - self.mean**2) / self.var

    @cached_property
    def idc(self) -> float:
        """The index of dispersion: variance over mean of the count in a long period."""
        deviation = self._next_phase - self.alpha
        summed = np.linalg.solve(np.eye(self.number_of_phases) - deviation, deviation @ self.time_left)
        return float(self.scv + 2 * self.time_in_phase @ summed / self.mean**2)

    def _sample(self, n: int, rng: np.random.Generator) -> Any:
        thresholds, phases = self._jump_thresholds().tolist(), self.number_of_phases
        stays = (1 / self.mu).tolist()
        durations = np.zeros(n)
        phase = int(rng.choice(phases, p=self.alpha))
        for index in range(n):
            finished, elapsed = 0, 0.0
            while not finished:
                elapsed += rng.standard_exponential() * stays[phase]
                finished, phase = divmod(bisect(thresholds[phase], rng.random()), phases)
            durations[index] = elapsed
        return durations


class MarkedMAP(MAP):
    """A MAP whose D1 is the sum of `marked`, which tells classes or batch sizes apart. Its rate may be 0.

    The matrices come with the names by which errors are to call them.
    """

    marked: tuple[Floats, ...]

    def __init__(self, name: str, D0: ArrayLike, marked: dict[str, Any]) -> None:
        self._set_matrices(name, D0, marked)
        self._set(rate=float(self.pi.dot(self.exit_rates)))

    @property
    def rates(self) -> Floats:
        """The rate of each mark."""
        return row_sums(np.array(self.marked)).dot(self.pi)

    def with_poisson(self, rate: float) -> MarkedMAP:
        """Return the superposition with a Poisson process, whose events get a mark of their own."""
        both, added = MarkedMAP.__new__(MarkedMAP), rate * np.eye(len(self.D0))
        both._set(D0=self.D0 - added, D1=self.D1 + added, marked=(*self.marked, added))
        both._set(exit_rates=self.exit_rates + rate, rate=self.rate + rate, pi=self.pi)
        return both

    def bias(self, events: Floats | None = None) -> Floats:
        """How much likelier each phase is at an arrival (or at one of `events`) than at a random time."""
        rates = self.exit_rates if events is None else row_sums(events)
        total = self.pi.dot(rates)
        return rates / total if total else np.ones(len(rates))


class MMPP2(MAP):
    """Poisson events at rate `lambda0` or `lambda1`; the two states are left at `sigma0` and `sigma1`."""

    _fields = ("lambda0", "lambda1", "sigma0", "sigma1")

    def __init__(self, lambda0: float, lambda1: float, sigma0: float, sigma1: float) -> None:
        lambda0, lambda1 = checks.nonnegative("lambda0", lambda0), checks.nonnegative("lambda1", lambda1)
        sigma0, sigma1 = checks.positive("sigma0", sigma0), checks.positive("sigma1", sigma1)
        checks.positive("lambda0 + lambda1", lambda0 + lambda1)
        events = np.diag([lambda0, lambda1])
        super().__init__(np.array([[-sigma0, sigma0], [sigma1, -sigma1]]) - events, events)
        self._set(lambda0=lambda0, lambda1=lambda1, sigma0=sigma0, sigma1=sigma1)


def is_exponential(law: object) -> bool:
    return isinstance(law, Markovian) and law.number_of_phases == 1
