"""The array `numbers` of a simulation: fixed tables, and buffers of random values that Python refills.

Only constant, exponential and Markov-modulated times are drawn inside the loop. Every other law draws
its own values in blocks, so the engine can follow any distribution that can be sampled.
"""

from collections.abc import Callable, Hashable
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pyline.checks import Floats
from pyline.distributions import NHPP, Det, Distribution, Markovian, Replayer
from pyline.engines.jobs.records import BUFFERED, CONSTANT, EXPONENTIAL, LAW, MODULATED, Rows
from pyline.errors import InputError

Stream = Callable[[int], Floats]  # returns its next n values

NEVER = -1
SMALLEST_BLOCK, LARGEST_BLOCK = 128, 2**16
ALL_BLOCKS = 2**20  # the buffers shrink to share about this many values


def is_modulated(law: Distribution) -> bool:
    return isinstance(law, Markovian) and not law.is_renewal


def _replay(trace: Floats) -> Stream:
    position = 0

    def stream(count: int) -> Floats:
        nonlocal position
        position += count
        return trace[np.arange(position - count, position) % len(trace)]

    return stream


def _arrival_times(law: NHPP, rng: np.random.Generator) -> Stream:
    """Map a Poisson process of rate 1 through the inverse of the expected number of arrivals."""
    edges = law.breakpoints
    expected = np.append(0, np.cumsum(law.rates * np.diff(edges)))
    cycle, offset = divmod(-edges[0], law.period) if law.cyclic else (0, -edges[0])
    reached = cycle * expected[-1] + np.interp(edges[0] + offset, edges, expected)

    def stream(count: int) -> Floats:
        nonlocal reached
        points = reached + np.cumsum(rng.standard_exponential(count))
        reached = points[-1]
        cycles, within = np.divmod(points, expected[-1])
        times = np.maximum(cycles * law.period + np.interp(within, expected, edges), 0)
        return times if law.cyclic else np.where(cycles > 0, inf, times)

    return stream


def _phase_table(law: Markovian) -> Floats:
    leaving = -np.diag(law.D0)
    moves = np.cumsum(np.hstack([law.D0 + np.diag(leaving), law.D1]), axis=1)
    return np.column_stack([1 / leaving, moves / moves[:, -1:]])


def _identity(law: Distribution) -> Hashable:
    """What laws that may share a buffer have in common."""
    values = tuple(law.parameters.values())
    return (type(law), values) if all(isinstance(value, (int, float)) for value in values) else id(law)


class _Buffer(NamedTuple):
    law: int
    stream: Stream
    label: str


class Streams:
    """Collects tables and laws, and hands out their positions. After `close`, it keeps the buffers full."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._tables: list[Floats] = []
        self._size = 0
        self._laws: list[tuple[int, float, int, int, int, int]] = [(CONSTANT, inf, 0, NEVER, 0, 0)]
        self._known: dict[Hashable, int] = {}
        self._buffers: list[_Buffer] = []
        self._finite: dict[int, str] = {}

    def table(self, values: ArrayLike) -> int:
        self._tables.append(np.ravel(values))
        self._size += len(self._tables[-1])
        return self._size - len(self._tables[-1])

    def listed(self, values: Floats) -> int:
        """Add a law that gives these values in order, and then infinity."""
        law = self._add(BUFFERED, position=self.table(values))
        self.table([inf])
        return law

    def law(self, law: Distribution, label: str, of_arrivals: bool = False) -> int:
        """Add a law. A trace that does not loop may run out only if it is of arrivals, which then end."""
        if isinstance(law, Det):
            return self._add(CONSTANT, law.mean)
        if isinstance(law, Markovian) and law.number_of_phases == 1:
            return self._add(EXPONENTIAL, law.mean)
        if isinstance(law, Markovian) and not law.is_renewal:
            phase = int(self._rng.choice(law.number_of_phases, p=law.alpha))
            table = self.table(_phase_table(law))
            return self._add(MODULATED, position=table, phases=law.number_of_phases, phase=phase)
        if isinstance(law, NHPP):
            if not of_arrivals:
                raise InputError(f"{label} is an NHPP, which describes arrivals and not durations")
            return self._buffered(_arrival_times(law, self._rng), label)
        if isinstance(law, Replayer):
            if law.loop:
                return self._buffered(_replay(law.trace), label)
            index = self.listed(law.trace)
            if not of_arrivals:
                self._finite[index] = f"{label} has used all {len(law.trace)} values of its trace"
            return index
        identity = _identity(law)
        if identity not in self._known:
            self._known[identity] = self._buffered(lambda count: law.sample(count, self._rng), label)
        return self._known[identity]

    def _add(self, kind: int, scale: float = 0, position: int = 0, phases: int = 0, phase: int = 0) -> int:
        self._laws.append((kind, scale, position, NEVER, phases, phase))
        return len(self._laws) - 1

    def _buffered(self, stream: Stream, label: str) -> int:
        self._buffers.append(_Buffer(self._add(BUFFERED), stream, label))
        return self._buffers[-1].law

    def close(self, reserve: int) -> tuple[Rows, Floats]:
        """Return the laws and the numbers. One step may draw up to `reserve` values of a law."""
        laws = np.array(self._laws, LAW)
        self._reserve = reserve
        self._largest = min(max(ALL_BLOCKS // max(len(self._buffers), 1), SMALLEST_BLOCK), LARGEST_BLOCK)
        self._rows = np.array([buffer.law for buffer in self._buffers], int)
        self._blocks = np.full(len(self._rows), SMALLEST_BLOCK // 2)
        room = 2 * self._largest + reserve
        self._starts = self._size + room * np.arange(len(self._rows))
        numbers = np.concatenate([*self._tables, np.empty(room * len(self._rows) + reserve)], dtype=float)
        self._tables.clear()
        laws["position"][self._rows] = self._starts
        laws["refill_at"][self._rows] = self._starts - reserve
        for index in self._finite:
            start = laws["position"][index]
            laws["refill_at"][index] = start + np.argmax(numbers[start:] == inf) + 1
        self.refill(laws, numbers)
        return laws, numbers

    def refill(self, laws: Rows, numbers: Floats) -> None:
        """Top up the buffers that are low. Blocks start small and grow, so a short run draws few values."""
        position, refill_at = laws["position"], laws["refill_at"]
        for index, message in self._finite.items():
            if position[index] >= refill_at[index]:
                raise InputError(f"{message}: give it more, or loop=True")
        left = (refill_at - position)[self._rows]
        for number in np.flatnonzero(2 * left < self._blocks).tolist():
            law, stream, label = self._buffers[number]
            self._blocks[number] = min(4 * self._blocks[number], self._largest)
            kept = numbers[position[law] : refill_at[law] + self._reserve].copy()
            fresh = stream(int(self._blocks[number] + max(-left[number], 0)))
            if not fresh.min() >= 0:
                raise InputError(f"{label} drew {fresh.min():g}, but a time cannot be negative")
            start = position[law] = self._starts[number]
            middle = start + len(kept)
            numbers[start:middle], numbers[middle : middle + len(fresh)] = kept, fresh
            refill_at[law] = middle + len(fresh) - self._reserve
