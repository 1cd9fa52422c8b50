"""The continuous-time Markov chain of a network, explored from its initial state."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.markov import tables
from pyline.engines.markov.layout import Lowered
from pyline.engines.markov.states import FILL, StateSet, in_one_block, longest_state
from pyline.engines.markov.tables import NONE
from pyline.engines.markov.transitions import ELEMENT, SETTLE, STORE_FULL, Output, Truncation, expand_states
from pyline.engines.markov.vanishing import Vanishing
from pyline.engines.runs import Pacer
from pyline.errors import LimitError
from pyline.lazy import sparse
from pyline.progress import Progress

MAX_STATES = 2_000_000
MAX_BYTES = 2 << 30  # for the stored states, and for the transitions
_FIRST_STATES = 256
_UNUSED_RNG = np.random.default_rng(0)  # scripted choices draw nothing


class TooManyStates(LimitError):
    def __init__(self, states: float, limit: int) -> None:
        super().__init__(states, limit)
        self.states, self.limit = states, limit

    def __str__(self) -> str:
        size = f"{self.states:,.0f}" if self.states < 1e15 else f"{self.states:.3g}"
        return (
            f"the chain has at least {size} states, past CTMC's limit of {self.limit:,} states or "
            f"{MAX_BYTES >> 30} GB to store them; use MVA or SSA, or a cutoff for open classes"
        )


def _doubled(buffer: np.ndarray, used: int) -> np.ndarray:
    longer = np.empty(2 * len(buffer), buffer.dtype)
    longer[:used] = buffer[:used]
    return longer


class _Explorer:
    """Numbers states in the order in which they are found. The first is the system's own."""

    def __init__(self, lowered: Lowered, truncation: Truncation, most_states: int) -> None:
        self.lowered, self.truncation, self.most_states = lowered, truncation, most_states
        system, memory, self.columns = in_one_block(lowered.system)
        self.system, pairs, room = system, len(system.pairs), _FIRST_STATES
        self.states = StateSet(
            np.zeros(1, FILL),
            np.empty(room * (len(memory.positions) + len(system.entries)), np.int32),
            np.zeros(room + 1, np.int64),
            np.empty(room, np.int64),
            np.full(2 * room, NONE, np.int32),
            memory,
        )
        scratch = np.zeros((4, pairs)), np.zeros(len(system.reactions)), np.zeros(len(truncation.free))
        self.out = Output(np.empty(8 * room, ELEMENT), np.empty(8 * room, ELEMENT), *scratch)

    def __len__(self) -> int:
        return int(self.states.fill["states"][0])

    def copy(self) -> _Explorer:
        twin = copy.deepcopy(self)
        twin.system, memory, _ = in_one_block(twin.system)
        twin.states = twin.states._replace(memory=memory)
        return twin

    def expand(self, first: int, last: int, pair: int = NONE, repeats: int = 0) -> int:
        """List the transitions out of a range of states, and return how many states that was."""
        state = first
        while True:
            task = (state, last, pair, repeats)
            state, status = expand_states(
                self.system, self.states, self.truncation, self.out, task, _UNUSED_RNG
            )
            if len(self) > self.most_states:
                raise self._too_many()
            if not status:
                return state - first
            self.system.script["taken"] = 0
            if status == STORE_FULL:
                self._grow()
            else:
                self.system = self.system.grown()

    def _too_many(self) -> LimitError:
        actions = self.out.edges["action"][: self.states.fill["edges"][0]]
        if np.count_nonzero(actions == SETTLE) > 0.99 * len(actions):
            return LimitError(f"steps that take no time lead to {len(self):,} states, and may never end")
        return TooManyStates(len(self), self.most_states)

    def expand_from(self, first: int) -> None:
        """Expand this state and all later ones, those that are found on the way included."""

        def step(count: int, _until: float) -> int:
            nonlocal first
            done = self.expand(first, first + count)
            first += done
            return done

        with Progress("states") as progress:
            Pacer(progress).advance(step, np.inf)

    def _grow(self) -> None:
        states, out, fill = self.states, self.out, self.states.fill[0]
        used = states.starts[len(self)]
        if used + longest_state(self.system, states) > len(states.words):
            states = states._replace(words=_doubled(states.words, used))
        if len(self) == len(states.hashes):
            hashes = _doubled(states.hashes, len(self))
            starts = np.append(states.starts, np.zeros(len(self), np.int64))
            lookup = np.full(2 * len(hashes), NONE, np.int32)
            states = states._replace(starts=starts, hashes=hashes, lookup=lookup)
            fill["indexed"] = 0
        if fill["edges_wanted"] == len(out.edges):
            out = out._replace(edges=_doubled(out.edges, fill["edges"]))
        if fill["rewards"] + out.state_rewards.size > len(out.rewards):
            out = out._replace(rewards=_doubled(out.rewards, fill["rewards"]))
        if max(4 * used, ELEMENT.itemsize * (fill["edges"] + fill["rewards"])) > MAX_BYTES:
            raise self._too_many()
        self.states, self.out = states, out

    def take(self, buffer: str) -> np.ndarray:
        """Return the "edges" or "rewards" listed since the last call."""
        elements = getattr(self.out, buffer)[: self.states.fill[buffer][0]]
        self.out = self.out._replace(**{buffer: np.empty(8 * _FIRST_STATES, ELEMENT)})
        self.states.fill[buffer] = 0
        return elements

    def explore_from(self, first: int) -> tuple[Any, Any, Vanishing]:
        """Expand this state and all later ones. Return rates and rewards, with empty rows for the others."""
        self.expand_from(first)
        size, edges = len(self), self.take("edges")
        rates = _matrix(edges, (size, size))  # the diagonal holds the events that change nothing
        rewards = _matrix(self.take("rewards"), (size, 4 * len(self.system.pairs)))
        is_vanishing = np.zeros(size, bool)
        is_vanishing[edges["row"][edges["action"] == SETTLE]] = True
        vanishing = Vanishing(rates, is_vanishing)
        for state in vanishing.trapped()[-1:].tolist():
            self.expand(state, state + 1)  # leaves the system in the trap
            raise self.lowered.endless(self.system, "for ever")
        return rates, rewards, vanishing

    def pushed(self, weights: Floats, pair: int = NONE, repeats: int = 0) -> np.ndarray:
        """Return the flow into every state, given the weights of the first ones."""
        self.expand(0, len(weights), pair, repeats)
        edges = self.take("edges")
        self.take("rewards")
        return np.bincount(edges["column"], edges["value"] * weights[edges["row"]], len(self))

    def keep(self, kept: Ints) -> None:
        """Forget all other states, and number these from 0."""
        states, count = self.states, len(kept)
        starts, lengths = states.starts[kept], states.starts[kept + 1] - states.starts[kept]
        states.starts[1 : count + 1] = lengths.cumsum()
        shifts = np.repeat(starts - states.starts[:count], lengths)
        states.words[: len(shifts)] = states.words[np.arange(len(shifts)) + shifts]
        states.hashes[:count], states.lookup[:] = states.hashes[kept], NONE
        states.fill["states"], states.fill["indexed"] = count, 0

    def initialise(self) -> Floats:
        """Replace the empty system by the tangible states at time 0, and return their distribution."""
        truncation, rates, pairs = self.truncation, self.system.reactions["rate"], self.system.pairs
        self.truncation = truncation._replace(price=np.zeros(len(truncation.price)))
        rates[:], distribution = 0, np.ones(1)  # time stands still meanwhile
        for row, count in self.lowered.initial_steps:
            is_certain = row < len(pairs) and pairs["last_entry"][row] - pairs["first_entry"][row] == 1
            for repeats in [count] if is_certain else [1] * count:
                flow = self.pushed(distribution, row, repeats)
                states = np.arange(len(flow))
                if self.system.counters is not None:
                    *_, vanishing = self.explore_from(0)
                    flow, states = vanishing.settled(_padded(flow, len(self))), vanishing.tangible
                self.keep(states[flow > 0])
                distribution = flow[flow > 0]
        self.truncation, rates[:] = truncation, self.lowered.system.reactions["rate"]
        return distribution


def _padded(flow: Floats, size: int) -> Floats:
    return np.append(flow, np.zeros(size - len(flow)))


def _matrix(elements: np.ndarray, shape: tuple[int, int]) -> Any:
    """The elements come row by row, which spares a sort."""
    row_starts = np.searchsorted(elements["row"], np.arange(shape[0] + 1, dtype=np.int32)).astype(np.int32)
    matrix = sparse.csr_array((elements["value"].copy(), elements["column"].copy(), row_starts), shape)
    matrix.sum_duplicates()
    return matrix


class Chain:
    """The reachable tangible states, the rates between them, and what each state contributes to the means."""

    def __init__(self, lowered: Lowered, truncation: Truncation, most_states: int = MAX_STATES) -> None:
        self.lowered = lowered
        self._explorer = explorer = _Explorer(lowered, truncation, most_states)
        start = explorer.initialise()
        self._steps, rewards, self._vanishing = explorer.explore_from(0)
        self.rates, self.rewards = self._vanishing.eliminated(self._steps, rewards)
        self.size, self.pairs = self.rates.shape[0], len(lowered.system.pairs)
        self.initial = _padded(start, self.size)
        self.jobs = self.values("pairs", "jobs")

    def values(self, table: str, field: str) -> Ints:
        """Return [states, rows] of one field of a table."""
        states, columns = self._explorer.states, self._explorer.columns[table, field]
        windows = np.lib.stride_tricks.sliding_window_view(states.words[columns.start :], len(columns))
        return windows[states.starts[self._vanishing.tangible]]

    def rates_by_reaction(self) -> list[Any]:
        explorer, vanishing = self._explorer.copy(), self._vanishing
        explorer.expand_from(0)
        edges, reactions = explorer.take("edges"), np.flatnonzero(self.lowered.system.reactions["rate"])
        parts = (_matrix(edges[edges["action"] == reaction], self._steps.shape) for reaction in reactions)
        return [vanishing.settled(part[vanishing.tangible]) for part in parts]

    def line_contents(self) -> list[Ints]:
        """Return, for each line, the pairs of its jobs in order as [states, longest], padded with NONE."""
        system, states = self._explorer.system, self._explorer.states
        lengths, contents = self.values("lines", "length"), []
        starts = states.starts[self._vanishing.tangible] + len(states.memory.positions)
        for length in (lengths * (system.lines["slots"] > 0)).T:
            positions = np.arange(length.max())
            is_job = positions < length[:, None]
            entries = states.words[np.where(is_job, starts[:, None] + positions, 0)] * is_job
            rows = np.where(
                entries < 0, ~entries, system.reactions["pair"][np.maximum(entries, 0)].astype(int)
            )
            contents.append(np.where(is_job, rows, NONE))
            starts = starts + length
        return contents

    def following_one_job(self, pair: int, steady_state: Floats, isolated: bool) -> tuple[Any, ...]:
        """Let the next job to join a pair join its twin instead, and explore until it has left.

        Return, for the new states: the flow into them, the rates among them, their rates back to the old
        states, and their rewards. If the job is `isolated` from other stations, they stand still meanwhile.
        """
        explorer, vanishing, known = self._explorer.copy(), self._vanishing, len(self._explorer)
        weights = np.zeros(known)
        weights[vanishing.tangible] = steady_state
        if vanishing.states.size:
            weights[vanishing.states] = vanishing.visits(weights @ self._steps)
        row, twin, branches = self.lowered.rows[pair], self.lowered.twins[pair], explorer.system.branches
        leading_there = (branches["kind"] == tables.TO_PAIR) & (branches["target"] == row)
        branches["target"][leading_there] = twin
        inflow = explorer.pushed(weights)
        branches["target"][leading_there] = row
        if isolated:
            reactions = explorer.system.reactions
            reactions["rate"][reactions["station"] != explorer.system.pairs["station"][row]] = 0
        rates, rewards, vanishing = explorer.explore_from(known)
        inflow = vanishing.settled(_padded(inflow, len(explorer)))[known:]
        rates, rewards = (matrix[known:] for matrix in vanishing.eliminated(rates, rewards))
        return inflow, rates[:, known:], rates[:, :known].sum(axis=1), rewards
