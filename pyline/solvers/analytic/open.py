"""Open networks without product form, solved station by station."""

from __future__ import annotations

import math
from math import inf

import numpy as np

from pyline.api import qsys
from pyline.api.pfqn.approximate import chance_to_wait
from pyline.api.pfqn.mixed import fold_open_load
from pyline.api.pfqn.network import ClosedNetwork, Solution
from pyline.checks import Floats
from pyline.distributions import Det, Erlang, Exp
from pyline.distributions.markovian import is_exponential
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES, Order, Preemption, Sharing
from pyline.model.struct import Feature
from pyline.solvers.analytic import single_queue
from pyline.solvers.analytic.product_form import (
    is_correlated,
    is_symmetric,
    poisson_fed,
    speed_table,
    station_objection,
    takes_mean_service,
)
from pyline.solvers.analytic.rules import (
    GPS_ROUNDS,
    LARGEST_SCV,
    SIZE_BASED,
    shares_by_class,
    size_based_refusal,
    station_rules,
    takes_turns,
)
from pyline.solvers.analytic.streams import Stay, arrival_variability, stays_of
from pyline.solvers.analytic.traffic import throttled_flows

_MAX_FED_BACK_CLASSES = 30


class _Queue:
    """One station of the decomposition."""

    def __init__(
        self,
        sn: NetworkStruct,
        station: int,
        stay: Stay,
        feeders: dict[tuple[int, int], float],
        is_poisson: bool,
    ) -> None:
        self.sn, self.station, self.stay, self.feeders = sn, station, stay, feeders
        self.servers, self.discipline = sn.nservers[station], DISCIPLINES[sn.sched[station]]
        self.is_fed = all(sn.is_source[i] for i, _ in feeders) and Feature.ROUND_ROBIN not in sn.features
        self.is_poisson, self.is_independent = is_poisson, not any(map(is_correlated, stay.laws))
        self.has_levels = len(sn.priority_levels(station)) > 1
        self.is_plain = takes_turns(self.discipline) and not self.has_levels
        self.never_interrupts = self.is_plain or self.discipline[1:3] == (Preemption.NEVER, Sharing.NONE)
        self.is_memoryless = all(map(is_exponential, stay.laws))

    def poisson_delays(self, saturated: np.ndarray) -> Floats:
        """Return each class's delay per visit, were all arrivals Poisson."""
        sn, stay, servers, finite = self.sn, self.stay, self.servers, ~saturated
        busy, pick = stay.flow * stay.means, np.ix_(stay.classes[finite], stay.classes)
        flow, crowd, delays = np.zeros(sn.nclasses), np.ones(sn.nclasses), np.full(len(busy), inf)
        flow[stay.classes] = stay.flow
        for _ in range(GPS_ROUNDS if shares_by_class(sn, [self.station]) else int(finite.any())):
            rules = station_rules(sn, self.station, flow, crowd)
            waiting, serving, variability, overtaking = (matrix[pick] for matrix in rules[:4])
            rivals = np.maximum((serving > 0) @ busy, 1e-300)
            blocked = 1 if servers == 1 else [chance_to_wait(servers, load, inf) / load for load in rivals]
            overtaken = overtaking @ busy
            own = (
                (serving + variability) @ busy + rules.preemptive * stay.means[finite] * overtaken
            ) * blocked
            delays[finite] = np.linalg.solve(
                np.diag(servers - overtaken) - (waiting * stay.flow)[:, finite], own
            )
            crowd[stay.classes] = 1 + stay.flow * (delays + stay.means)
        return delays

    def fed_back_delays(self) -> Floats:
        """Return the exact delays at one FCFS server with Poisson arrivals and feedback (after Simon 1984).

        The unknown found[r, s] is the flow of class r times the jobs of class s that it finds ahead.
        """
        stay, size = self.stay, len(self.stay.flow)
        back, new, means = stay.feedback, stay.entering, stay.means
        busy = stay.flow * means
        residual = new * (
            busy @ (means * (np.array([law.scv for law in stay.laws]).clip(max=LARGEST_SCV) - 1) / 2)
        )
        # Those present are found by newcomers; those who came meanwhile are found by jobs that return.
        spread = np.kron(new[:, None], np.eye(size)) + np.kron(back.T, new[:, None])
        system = np.eye(size**2) - np.kron(back.T, back.T) - spread @ np.kron(np.eye(size), means)
        found = np.linalg.solve(system, spread @ (busy + residual)).reshape(size, size)
        return (found @ means + residual) / stay.flow

    def wait(self, arrival_scv: float) -> single_queue.Wait:
        """Return the mean wait of whole stays under FCFS, which sets the scale of all delays."""
        stay, found, is_independent = self.stay, None, self.is_independent
        is_alike = self.is_memoryless and not stay.feedback.any() and not np.ptp(stay.means)
        if self.is_poisson and (is_alike or (self.servers == 1 and is_independent)):
            return single_queue.Wait(
                single_queue.poisson_wait(stay.load, self.servers, stay.mean, stay.scv), True
            )
        if stay.law is not None and self.is_poisson and (self.never_interrupts or not is_independent):
            found = single_queue.fed_wait(Exp(stay.rate), 1.0, stay.law, int(self.servers))
        elif stay.law is not None and self.is_fed and len(self.feeders) == 1:
            ((pair, share),) = self.feeders.items()
            found = single_queue.fed_wait(self.sn.laws[pair], min(share, 1.0), stay.law, int(self.servers))
        moments = stay.load, self.servers, stay.mean, arrival_scv, stay.scv
        return found or single_queue.Wait(single_queue.two_moment_wait(*moments), False)

    def delays(self, arrival_scv: float, saturated: np.ndarray) -> tuple[Floats, bool]:
        """Return each class's time per visit beyond its mean service time, and whether that is exact."""
        stay, sn, is_single = self.stay, self.sn, len(self.stay.flow) == 1
        if not stay.load:
            return np.zeros(len(stay.flow)), True
        if sn.sched[self.station] in SIZE_BASED:
            return self.size_based_delays(saturated)
        if saturated.any():
            return self.poisson_delays(saturated), self.overloads_exactly()
        if self.station in sn.load_dependence:
            return self.load_dependent_delays(), self.is_poisson and not station_objection(sn, self.station)
        if self.is_poisson and self.is_independent and is_symmetric(sn, self.station):
            return self.poisson_delays(saturated), True
        wait, is_fed_back = self.wait(arrival_scv), bool(stay.feedback.any())
        follows_feedback = (
            is_fed_back and self.is_plain and self.discipline.order is Order.OLDEST and self.servers == 1
        ) and len(stay.flow) <= _MAX_FED_BACK_CLASSES
        if is_single and self.never_interrupts and not is_fed_back:
            return np.array([wait.mean]), wait.exact
        delays = self.fed_back_delays() if follows_feedback else self.poisson_delays(saturated)
        # The work in the station is the same whatever the order of service.
        if self.never_interrupts or self.is_memoryless:
            scale = stay.load * wait.mean / max(stay.flow * stay.work_left @ delays, 1e-300)
        else:
            scale = wait.mean / max(
                single_queue.poisson_wait(stay.load, self.servers, stay.mean, stay.scv), 1e-300
            )
        if is_single:
            is_conserved = self.is_memoryless or (
                self.never_interrupts and (self.servers == 1 or not is_fed_back)
            )
            return delays * scale, wait.exact and is_conserved
        return delays * scale, wait.exact and self.splits_exactly(follows_feedback)

    def overloads_exactly(self) -> bool:
        """Whether it is known what an overloaded station completes, and how its higher priorities fare.

        If jobs overtake one another, the short ones get through more often than their share.
        """
        in_order = takes_turns(self.discipline) and self.discipline.order is Order.OLDEST
        if not self.is_independent or self.station in self.sn.load_dependence:
            return False
        if len(self.stay.flow) == 1:
            return self.never_interrupts or self.is_memoryless
        is_simple = self.is_poisson and not self.stay.feedback.any()
        return is_simple and in_order and (self.servers == 1 or not self.has_levels)

    def splits_exactly(self, follows_feedback: bool) -> bool:
        """Whether the formulas share the delay out exactly among several classes."""
        if not self.is_poisson or self.stay.feedback.any():
            return self.is_poisson and follows_feedback
        if self.servers > 1:
            return self.never_interrupts and self.is_memoryless and not np.ptp(self.stay.means)
        if takes_turns(self.discipline):
            is_first_come = self.discipline.order is Order.OLDEST or not self.has_levels
            return self.never_interrupts or is_first_come
        return self.is_memoryless and self.discipline.sharing is Sharing.JOB_WEIGHTS and not self.has_levels

    def size_based_delays(self, saturated: np.ndarray) -> tuple[Floats, bool]:
        """The formulas take two moments, and are exact for Erlang and constant sizes."""
        sn, stay = self.sn, self.stay
        scvs = np.array([law.scv for law in stay.laws])
        is_simple = self.is_poisson and self.servers == 1 and self.station not in sn.load_dependence
        if not is_simple or saturated.any() or stay.feedback.any() or not stay.means.all() or inf in scvs:
            raise size_based_refusal(sn, self.station)
        times, _ = getattr(qsys, SIZE_BASED[sn.sched[self.station]])(stay.flow, 1 / stay.means, np.sqrt(scvs))
        return times - stay.means, all(isinstance(law, (Exp, Erlang, Det)) for law in stay.laws)

    def load_dependent_delays(self) -> Floats:
        nobody = np.zeros(0, dtype=np.int64)
        network = ClosedNetwork(
            np.zeros((1, 0)), nobody, np.zeros(0), {0: speed_table(self.sn, self.station)}
        )
        empty = Solution(np.zeros(0), np.zeros((1, 0)), 0.0, {0: np.ones(1)})
        return self.stay.means * (fold_open_load(network, np.array([self.stay.load])).stretch(empty)[0] - 1)


def solve_open(sn: NetworkStruct) -> tuple[Floats, Floats, Floats, np.ndarray]:
    """Return [M, K] queue lengths, throughputs and arrival rates, and [M] where they are exact."""
    offered, tput, saturated = throttled_flows(sn)
    flow = np.where(saturated, np.maximum(tput, 1e-200 * offered), tput)  # a starved class still comes
    stays = stays_of(sn, flow)
    variability = arrival_variability(sn, flow, stays)
    feeders: dict[int, dict[tuple[int, int], float]] = {i: {} for i in stays}
    for pair, targets in sn.station_routes.items():
        for (station, _), chance in targets.items():
            if station in feeders and station != pair[0] and flow[pair]:
                feeders[station][pair] = feeders[station].get(pair, 0.0) + chance
    respt, exact, poisson = (
        np.where(sn.is_source[:, None], 0, sn.means),
        takes_mean_service(sn),
        poisson_fed(sn),
    )
    for i, stay in stays.items():
        queue = _Queue(sn, i, stay, feeders[i], i in poisson)
        delays, exact[i] = queue.delays(variability[i], saturated[i, stay.classes])
        respt[i, stay.classes] += np.where(delays > math.sqrt(LARGEST_SCV) * stay.mean, inf, delays)
    return np.multiply(flow, respt, out=np.zeros(flow.shape), where=flow > 0), tput, offered, exact
