"""The continuous-time Markov chain of a network, explored from its initial state."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from pyline.checks import Floats, Ints
from pyline.engines.markov import tables
from pyline.engines.markov.lowering import Lowered
from pyline.engines.markov.states import FILL, StateSet, fixed_length
from pyline.engines.markov.tables import NONE, System
from pyline.engines.markov.transitions import BUFFER_FULL, CELL, Output, Truncation, expand_states
from pyline.engines.runs import Pacer
from pyline.errors import LimitError, UnsupportedError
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

    def __init__(self, system: System, truncation: Truncation, most_states: int) -> None:
        self.system, self.truncation, self.most_states = system.copy(), truncation, most_states
        pairs, room = len(system.pairs), _FIRST_STATES
        self.states = StateSet(
            np.zeros(1, FILL),
            np.empty(room * (fixed_length(system) + len(system.entries)), np.int32),
            np.zeros(room + 1, np.int64),
            np.empty(room, np.int64),
            np.full(2 * room, NONE, np.int32),
        )
        scratch = np.zeros((4, pairs)), np.zeros(len(system.reactions)), np.zeros(len(truncation.free))
        self.out = Output(np.empty(8 * room, CELL), np.empty(8 * room, CELL), *scratch)

    def __len__(self) -> int:
        return int(self.states.fill["states"][0])

    def expand(self, first: int, last: int, placed: int = NONE, repeats: int = 0) -> int:
        """List the transitions out of a range of states, and return how many states that was."""
        state = first
        while True:
            task = (state, last, placed, repeats)
            state, status = expand_states(
                self.system, self.states, self.truncation, self.out, task, _UNUSED_RNG
            )
            if len(self) > self.most_states:
                raise TooManyStates(len(self), self.most_states)
            if not status:
                return state - first
            self.system.script["taken"] = 0
            if status == tables.TOO_MANY_CHOICES:
                raise UnsupportedError("CTMC cannot handle a loop of nodes that take no time; SSA can")
            if status == BUFFER_FULL:
                self._grow()
            else:
                self.system = self.system.with_longer_lines()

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
        if used + fixed_length(self.system) + len(self.system.entries) > len(states.words):
            states = states._replace(words=_doubled(states.words, used))
        if len(self) == len(states.hashes):
            hashes = _doubled(states.hashes, len(self))
            starts = np.append(states.starts, np.zeros(len(self), np.int64))
            states = StateSet(
                states.fill, states.words, starts, hashes, np.full(2 * len(hashes), NONE, np.int32)
            )
            fill["indexed"] = 0
        if fill["edges_wanted"] == len(out.edges):
            out = out._replace(edges=_doubled(out.edges, fill["edges"]))
        if fill["rewards"] + out.state_rewards.size > len(out.rewards):
            out = out._replace(rewards=_doubled(out.rewards, fill["rewards"]))
        if max(4 * used, CELL.itemsize * (fill["edges"] + fill["rewards"])) > MAX_BYTES:
            raise TooManyStates(len(self), self.most_states)
        self.states, self.out = states, out

    def take(self, buffer: str) -> np.ndarray:
        """Return the "edges" or "rewards" listed since the last call."""
        cells = getattr(self.out, buffer)[: self.states.fill[buffer][0]]
        self.out = self.out._replace(**{buffer: np.empty(8 * _FIRST_STATES, CELL)})
        self.states.fill[buffer] = 0
        return cells

    def pushed(self, distribution: Floats, first: int, placed: int = NONE, repeats: int = 0) -> np.ndarray:
        """Return the flow into every state, given a distribution over the states from `first` on."""
        self.expand(first, first + len(distribution), placed, repeats)
        edges = self.take("edges")
        self.take("rewards")
        return np.bincount(edges["column"], edges["value"] * distribution[edges["row"] - first], len(self))

    def drop_before(self, first: int) -> None:
        states, count = self.states, len(self) - first
        starts = states.starts[first : first + count + 1].copy()
        states.words[: starts[-1] - starts[0]] = states.words[starts[0] : starts[-1]]
        states.starts[: count + 1], states.hashes[:count] = (
            starts - starts[0],
            states.hashes[first : first + count],
        )
        states.lookup[:] = NONE
        states.fill["states"], states.fill["indexed"] = count, 0


def _matrix(cells: np.ndarray, shape: tuple[int, int]) -> Any:
    """The cells come row by row, which spares a sort."""
    row_starts = np.searchsorted(cells["row"], np.arange(shape[0] + 1, dtype=np.int32)).astype(np.int32)
    matrix = sparse.csr_array((cells["value"].copy(), cells["column"].copy(), row_starts), shape)
    matrix.sum_duplicates()
    return matrix


class Chain:
    """The reachable states, the rates between them, and what each state contributes to the means."""

    def __init__(self, lowered: Lowered, truncation: Truncation, most_states: int = MAX_STATES) -> None:
        self.lowered = lowered
        self._explorer = explorer = _Explorer(lowered.system, truncation, most_states)
        start = self._place_initial_jobs()
        explorer.expand_from(0)
        self.size, self.pairs = len(explorer), len(lowered.system.pairs)
        self.initial = np.append(start, np.zeros(self.size - len(start)))
        # The diagonal holds the events that change nothing.
        self.rates = _matrix(explorer.take("edges"), (self.size, self.size))
        self.rewards = _matrix(explorer.take("rewards"), (self.size, 4 * self.pairs))
        self.jobs = self.columns(0, self.pairs)

    def _place_initial_jobs(self) -> Floats:
        explorer, distribution = self._explorer, np.ones(1)
        pairs = explorer.system.pairs
        for row, count in self.lowered.placements:
            is_certain = pairs["last_entry"][row] - pairs["first_entry"][row] == 1
            for repeats in [count] if is_certain else [1] * count:
                flow = explorer.pushed(distribution, 0, row, repeats)
                first = int(np.flatnonzero(flow)[0])
                explorer.drop_before(first)
                distribution = flow[first:]
        return distribution

    def columns(self, first: int, count: int) -> Ints:
        """Return [states, count] of the words that describe each state; see `states`."""
        states = self._explorer.states
        windows = np.lib.stride_tricks.sliding_window_view(states.words[first:], count)
        return windows[states.starts[: self.size]]

    def rates_by_reaction(self) -> list[Any]:
        explorer = copy.deepcopy(self._explorer)
        explorer.expand_from(0)
        edges = explorer.take("edges")
        reactions = range(len(self.lowered.system.reactions))
        return [_matrix(edges[edges["reaction"] == reaction], self.rates.shape) for reaction in reactions]

    def line_contents(self) -> list[Ints]:
        """Return, for each line, the pairs of its jobs in order as [states, longest], padded with NONE."""
        system, states = self._explorer.system, self._explorer.states
        lengths = self.columns(2 * self.pairs + len(system.reactions), len(system.lines))
        starts, contents = states.starts[: self.size] + fixed_length(system), []
        for length in (lengths * (system.lines["size"] > 0)).T:
            positions = np.arange(length.max())
            is_job = positions < length[:, None]
            entries = states.words[np.where(is_job, starts[:, None] + positions, 0)] * is_job
            rows = np.where(
                entries < 0, ~entries, system.reactions["pair"][np.maximum(entries, 0)].astype(int)
            )
            contents.append(np.where(is_job, rows, NONE))
            starts = starts + length
        return contents

    def following_one_job(self, pair: int, steady_state: Floats, isolated: bool) -> tuple[Floats, Any, Any]:
        """Let the next job to join a pair join its twin instead, and explore until it has left.

        Return the flow into the new states, their rates to all states (old ones first), and their rewards.
        If the job is `isolated` from all that happens at other stations, they stand still meanwhile.
        """
        explorer = copy.deepcopy(self._explorer)
        row, twin = self.lowered.rows[pair], self.lowered.twins[pair]
        branches, routes = explorer.system.branches, explorer.system.routes
        steps = np.arange(routes["first"][0], routes["last"][-1])
        leading_there = steps[
            (branches["kind"][steps] == tables.TO_PAIR) & (branches["target"][steps] == row)
        ]
        branches["target"][leading_there] = twin
        inflow = explorer.pushed(steady_state, 0)
        explorer.system.branches["target"][leading_there] = row
        if isolated:
            reactions = explorer.system.reactions
            reactions["rate"][reactions["station"] != explorer.system.pairs["station"][row]] = 0
        explorer.expand_from(self.size)
        size = len(explorer)
        rates = _matrix(explorer.take("edges"), (size, size))[self.size :]
        rewards = _matrix(explorer.take("rewards"), (size, 4 * self.pairs))[self.size :]
        return np.append(inflow, np.zeros(size - len(inflow)))[self.size :], rates, rewards
