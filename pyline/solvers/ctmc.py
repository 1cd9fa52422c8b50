"""Exact analysis of a Markovian network through its continuous-time Markov chain."""

from __future__ import annotations

import copy
from functools import partial
from math import inf
from typing import Any

import numpy as np

from pyline import checks, stubs
from pyline.checks import Floats, Ints
from pyline.engines.markov import lowering, tables, truncation
from pyline.engines.markov.chain import MAX_STATES, Chain, TooManyStates
from pyline.engines.markov.nrm import NrmRun
from pyline.engines.runs import JOB_TIME, StartRun
from pyline.errors import InputError, LimitError, UnstableError
from pyline.lazy import sparse
from pyline.model import NetworkStruct, Station
from pyline.model.stability import unstable_queues
from pyline.numerics.cdf_table import Table
from pyline.numerics.markov import long_run
from pyline.numerics.markov_transient import transient
from pyline.solvers import response_times
from pyline.solvers.response_times.tagged import check_taggable, tagged_curve
from pyline.solvers.results import Averages, Curves
from pyline.solvers.samples import PathSolver
from pyline.solvers.simulation import by_station, station_measures

TOLERANCE = 1e-9
_WORK_PER_STATE = 10_000  # multiplications that a response-time curve may take, for each of `most_states`


class CTMC(stubs.CTMC, PathSolver):
    """Solve the Markov chain that SSA's Next Reaction Method simulates, for up to 2 million states.

    Open queues are cut where the estimated relative error falls below `tol` (1e-9). With `cutoff`, the
    network instead holds at most that many jobs of each open class, and loses the others.
    """

    name = "CTMC"
    methods = ("default", "exact")
    nests_curves = False
    most_states: int = MAX_STATES  # a solver that only wants a quick chain sets fewer

    @classmethod
    def _objection(cls, sn: NetworkStruct) -> str | None:
        return lowering.objection(sn)

    def _cut(self) -> tuple[Any, Any]:
        """The options `cutoff` and `tol`. They define the chain, so they hold until `reset()`."""
        return self._cache.setdefault("cut", copy.deepcopy((self.options.cutoff, self.options.tol)))

    def _has_cutoff(self) -> bool:
        cutoff, _ = self._cut()
        return cutoff is not None and not np.array_equal(cutoff, inf)

    def _truncated(self, distribution: truncation.Weigh, with_twins: bool = False) -> truncation.Solved:
        sn = self.sn
        if (size := truncation.fewest_states(sn)) > self.most_states:
            raise TooManyStates(size, self.most_states)
        lowered = lowering.lower(sn, with_twins)
        cutoff, tol = self._cut()
        if self._has_cutoff():
            return truncation.at_cutoff(sn, lowered, cutoff, distribution, self.most_states)
        tolerance = TOLERANCE if tol is None else checks.positive("tol", tol)
        return truncation.adaptively(sn, lowered, min(tolerance, 0.5), distribution, self.most_states)

    def _refuse_growth(self) -> None:
        if not self._has_cutoff() and (unstable := np.argwhere(unstable_queues(self.sn))).size:
            del self._cache["cut"]  # so that the advice can be followed
            raise UnstableError(
                f"the queue {self.sn.where(*unstable[0])} grows without bound, so the chain has no "
                "steady state; set a cutoff or a capacity, or use tran_avg"
            )

    def _steady(self, with_twins: bool = False) -> truncation.Solved:
        self._python_only("the Markov chain")
        key = f"steady {with_twins}"
        if key not in self._cache:
            self._refuse_growth()
            try:
                self._cache[key] = self._truncated(
                    lambda chain: long_run(chain.rates, chain.initial), with_twins
                )
            except LimitError as refusal:  # it took long to find that out
                self._cache[key] = LimitError(str(refusal))
        if isinstance(self._cache[key], LimitError):
            raise self._cache[key]
        return self._cache[key]

    def _measures(self, chain: Chain, jobs: Floats, rewards: Floats) -> Floats:
        """Return [..., 4, M, K] of QLen, Util, Tput and ArvR, from means over the chain's states."""
        by_row = rewards.reshape(*jobs.shape[:-1], 4, chain.pairs)
        by_row[..., JOB_TIME, :] = jobs
        return station_measures(self.sn, by_row[..., chain.lowered.rows])

    def _solve(self) -> Averages:
        chain, weights, rewards, cut_share = self._steady()
        qlen, util, tput, arvr = self._measures(chain, weights @ chain.jobs, rewards.copy())
        note = f"{chain.size:,} states"
        if cut_share and self._has_cutoff():
            note += f"; the cutoff loses up to {cut_share:.2g} of a station's arrivals"
        details = {"states": chain.size, "cut_share": cut_share}
        return Averages(qlen, util, tput, arvr, "exact", cut_share <= TOLERANCE, note, details=details)

    def _transient(self, times: Floats) -> Floats:
        # The truncation is judged by the mean of the distributions, at times that are denser early on.
        probes = times[-1] * np.append(np.geomspace(1 / 1024, 1 / 16, 4), np.arange(1, 9) / 8)
        is_finite = self._has_cutoff() or not self.sn.arrival_rates.any()
        chain = self._truncated(
            lambda chain: (
                chain.initial if is_finite else transient(chain.rates, chain.initial, probes).mean(axis=0)
            )
        ).chain
        means = transient(
            chain.rates, chain.initial, times, sparse.hstack([chain.jobs, chain.rewards], "csr")
        )
        return self._measures(chain, means[:, : chain.pairs], means[:, chain.pairs :])[:, :3]

    def _probability(self, state: dict[int, tuple[int, ...]]) -> float:
        chain, weights, *_ = self._steady()
        matches = np.ones(chain.size, bool)
        rows = dict(zip(self.sn.laws, chain.lowered.rows, strict=True))
        for station, jobs in state.items():
            for jobclass, count in enumerate(jobs):
                matches &= (
                    chain.jobs[:, rows[station, jobclass]] if (station, jobclass) in rows else 0
                ) == count
        return float(weights[matches].sum())

    def prob(self, node: Station | str | int | None = None, state: Any = None) -> Any:
        """As `prob_aggr`. Without a node, `steady_state()`."""
        return self.steady_state() if node is None else self.prob_aggr(node, state)

    def _response_curves(self) -> Curves:
        self._refuse_growth()
        sources = [("chain", self.tagged_curve)]
        if self._has_cutoff():  # only the chain knows the network that loses jobs at its cutoff
            return response_times.first_found(self, sources, may_simulate=False)
        return response_times.first_found(self, [*response_times.formulas(self.sn), *sources])

    def tagged_curve(self, pair: tuple[int, int]) -> Table:
        """The response-time curve of one (station, class) by the chain itself, whatever formula there is."""
        check_taggable(self.sn, pair)
        return tagged_curve(self.sn, pair, self._steady(with_twins=True), _WORK_PER_STATE * self.most_states)

    def steady_state(self) -> Floats:
        """The probability of each row of `state_space`."""
        return self._steady().weights.copy()

    def state_space_aggr(self) -> Ints:
        """One row per state, with the jobs of each class at the first station, then the second, and so on."""
        chain = self._steady().chain
        return by_station(self.sn, chain.jobs[:, chain.lowered.rows]).reshape(chain.size, -1)

    def state_space(self) -> tuple[Ints, list[Ints]]:
        """One row per state, and the same columns split by station.

        A station's columns are the waiting jobs of each class that comes to it (unless all are served at
        once), the jobs in each phase of each class, and where it matters their order, as classes from 1.
        The counters of any features that have them come after the last station.
        """
        chain = self._steady().chain
        system, pairs = chain.lowered.system, chain.pairs
        counts, waiting = chain.values("reactions", "count"), chain.values("pairs", "waiting")
        class_number = np.zeros(pairs + 1, np.int64)  # the last one is for NONE
        class_number[chain.lowered.rows] = [jobclass + 1 for _, jobclass in self.sn.laws]
        lines, blocks = chain.line_contents(), []
        for index, station in enumerate(system.stations[: self.sn.nstations]):
            may_wait = station["kind"] in (tables.QUEUED, tables.PREEMPTIVE)
            parts = [
                waiting[:, (system.pairs["station"] == index) & may_wait],
                counts[
                    :, (system.reactions["station"] == index) & (system.reactions["kind"] == tables.PHASE)
                ],
                *(
                    class_number[line]
                    for line in lines[2 * station["first_level"] : 2 * station["last_level"]]
                ),
            ]
            blocks.append(np.hstack(parts))
        counters = [] if system.counters is None else [chain.values("counters", "value")[:, 1:]]
        return np.hstack(blocks + counters), blocks

    def inf_gen(self) -> Any:
        """The generator, as a sparse matrix over the rows of `state_space`."""
        rates = self._steady().chain.rates
        rates = rates - sparse.diags_array(rates.diagonal())
        return (rates - sparse.diags_array(rates.sum(axis=1))).tocsr()

    def generator(self) -> tuple[Any, list[Any]]:
        """The generator, and the part of its rates that is due to each reaction."""
        return self.inf_gen(), self._steady().chain.rates_by_reaction()

    @staticmethod
    def print_inf_gen(generator: Any, state_space: Any) -> None:
        """Print each transition of a generator."""
        rates, states = sparse.coo_array(generator), np.asarray(state_space)
        if len(states) != rates.shape[0]:
            raise InputError(f"state_space has {len(states)} rows, but the generator has {rates.shape[0]}")
        for origin, target, rate in zip(rates.row, rates.col, rates.data, strict=True):
            if origin != target and rate:
                print(f"{states[origin].tolist()} -> {states[target].tolist()} : {rate:g}")

    def _start_run(self) -> StartRun:
        """Paths have no cutoff."""
        return partial(NrmRun, lowering.lower(self.sn))
