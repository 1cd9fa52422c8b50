"""Exact analysis of a Markovian network through its continuous-time Markov chain."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import exp, inf, lgamma
from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats, Ints
from pyline.distributions import Markovian
from pyline.errors import InputError, UnstableError, UnsupportedError
from pyline.lazy import sparse
from pyline.model import Network, NetworkStruct, Station
from pyline.model.disciplines import DISCIPLINES, Sharing
from pyline.model.stability import unstable_queues
from pyline.model.struct import Feature
from pyline.numerics.markov import long_run, transient
from pyline.sim.markov import lowering, tables, truncation
from pyline.sim.markov.chain import MAX_STATES, Chain, TooManyStates
from pyline.sim.markov.nrm import NrmRun
from pyline.sim.runs import COMPLETIONS, JOB_TIME
from pyline.solvers.base import Solver
from pyline.solvers.results import Averages, Curves
from pyline.solvers.samples import SamplePath, sample_path
from pyline.solvers.simulation import by_station, station_measures
from pyline.solvers.ssa import markov_objection

TOLERANCE = 1e-9
_CURVE_POINTS = 1001
_CURVE_TAIL = 1e-6


class CTMC(Solver):
    """Solve the Markov chain that SSA's Next Reaction Method simulates, for up to 2 million states.

    Open queues are cut where the estimated relative error falls below `tol` (1e-9). With `cutoff`, the
    network instead holds at most that many jobs of each open class, and loses the others.
    """

    name = "CTMC"
    methods = ("default", "exact")
    features = lowering.FEATURES
    disciplines = lowering.STRATEGIES
    nests_curves = False

    @classmethod
    def supports(cls, model: Network | NetworkStruct) -> bool:
        return markov_objection(model.struct()) is None

    def _check(self, sn: NetworkStruct) -> None:
        if problem := markov_objection(sn):
            raise UnsupportedError(f"CTMC cannot handle {problem}; SSA and LDES can")

    def _has_cutoff(self) -> bool:
        cutoff = self.options.cutoff
        return cutoff is not None and not np.array_equal(cutoff, inf)

    def _truncated(
        self, distribution: Callable[[Chain], Floats], with_twins: bool = False
    ) -> truncation.Solved:
        sn = self.sn
        if (size := fewest_states(sn)) > MAX_STATES:
            raise TooManyStates(size)
        lowered = lowering.lower(sn, with_twins)
        if self._has_cutoff():
            return truncation.at_cutoff(sn, lowered, self.options.cutoff, distribution)
        tolerance = TOLERANCE if self.options.tol is None else checks.positive("tol", self.options.tol)
        return truncation.adaptively(sn, lowered, min(tolerance, 0.5), distribution)

    def _steady(self, with_twins: bool = False) -> truncation.Solved:
        self._python_only("the Markov chain")
        key = f"steady {with_twins}"
        if key not in self._cache:
            if not self._has_cutoff() and (unstable := np.argwhere(unstable_queues(self.sn))).size:
                raise UnstableError(
                    f"the queue {self.sn.where(*unstable[0])} grows without bound, so the chain has no "
                    "steady state; set a cutoff or a capacity, or use tran_avg"
                )
            self._cache[key] = self._truncated(lambda chain: long_run(chain.rates, chain.initial), with_twins)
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

    def _response_curves(self) -> Curves:
        sn, curves = self.sn, {}
        for pair, ((station, jobclass), law) in enumerate(sn.laws.items()):
            if sn.is_source[station] or not self.result.tput[station, jobclass]:
                continue
            if not isinstance(law, Markovian):
                curves[station, jobclass] = np.zeros(1), np.ones(1)
                continue
            by_class = DISCIPLINES[sn.sched[station]].sharing is Sharing.CLASS_WEIGHTS
            if by_class or not law.is_renewal or sn.classcap[station, jobclass] < inf:
                where = sn.where(station, jobclass)
                raise self._lacks(
                    f"response times under GPS, MAP service or a class capacity ({where})", "LDES"
                )
            chain, weights, *_ = self._steady(with_twins=True)
            curves[station, jobclass] = _response_curve(
                chain, weights, pair, self.result.respt[station, jobclass]
            )
        return curves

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
        """
        chain = self._steady().chain
        system, pairs = chain.lowered.system, chain.pairs
        counts, waiting = np.split(chain.columns(pairs, len(system.reactions) + pairs), [-pairs], axis=1)
        class_number = np.zeros(pairs + 1, np.int64)  # the last one is for NONE
        class_number[chain.lowered.rows] = [jobclass + 1 for _, jobclass in self.sn.laws]
        lines, blocks = chain.line_contents(), []
        for index, station in enumerate(system.stations):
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
        return np.hstack(blocks), blocks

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

    def sample_sys_aggr(self, num_events: int | None = None) -> SamplePath:
        """One path of the chain from the initial state, without any cutoff."""
        self._python_only("sample paths")
        return sample_path(self.sn, partial(NrmRun, lowering.lower(self.sn)), self.options, num_events)

    def sample_aggr(self, node: Station, num_events: int | None = None) -> SamplePath:
        """The same path, with the state of one station."""
        return self.sample_sys_aggr(num_events).at(self._station(node))

    sample_sys, sample = sample_sys_aggr, sample_aggr


def fewest_states(sn: NetworkStruct) -> float:
    """The ways to spread the closed jobs over the stations that they visit, where all are possible."""
    restrictions = {Feature.FINITE_CAPACITY, Feature.JSQ, Feature.ROUND_ROBIN, Feature.REDUCIBLE_ROUTING}
    if restrictions & sn.features.keys():
        return 1
    log_ways = 0.0
    for classes, jobs in zip(sn.inchain, sn.chain_jobs, strict=True):
        if 0 < jobs < inf:
            places = np.count_nonzero((sn.visits * sn.means)[:, classes].any(axis=1))
            log_ways += lgamma(jobs + places) - lgamma(jobs + 1) - lgamma(places)
    return round(exp(min(log_ways, 700)))


def _response_curve(chain: Chain, steady_state: Floats, pair: int, mean: float) -> tuple[Floats, Floats]:
    """The time until a job that has just joined is done, given that it does not abandon."""
    inflow, rates, rewards = chain.following_one_job(pair, steady_state)
    done = rewards[:, [COMPLETIONS * chain.pairs + chain.lowered.twins[pair]]].toarray()
    gone = np.maximum(rates[:, : chain.size].sum(axis=1)[:, None] - done, 0)
    absorbing = sparse.vstack(
        [sparse.hstack([rates[:, chain.size :], done, gone]), sparse.csr_array((2, len(inflow) + 2))], "csr"
    )
    start = np.append(inflow / inflow.sum(), [0, 0])
    outcomes = sparse.eye_array(len(start), 2, k=-len(inflow), format="csr")
    horizon = 4 * mean
    while transient(absorbing, start, [horizon], outcomes).sum() < 1 - _CURVE_TAIL:
        horizon *= 2
    times = np.linspace(0, horizon, _CURVE_POINTS)
    completed, abandoned = transient(absorbing, start, times, outcomes).T
    return times, completed / (1 - abandoned[-1])
