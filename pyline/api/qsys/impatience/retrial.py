"""Servers without a waiting room, whose blocked jobs try again from an orbit (Dudin et al. 2025)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from math import inf, log
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.api.qsys.impatience.orbit_levels import Levels, banded_levels, level_distribution
from pyline.api.qsys.matrix.batch_arrivals import batch_process
from pyline.api.qsys.matrix.server_phases import configurations, server_moves
from pyline.checks import Floats
from pyline.distributions import Markovian
from pyline.distributions.markovian import MarkedMAP
from pyline.distributions.phase_type import checked_ph
from pyline.errors import InputError, LimitError, UnstableError
from pyline.lazy import sparse
from pyline.numerics.markov import stationary
from pyline.numerics.qbd import MAX_STORED_RATES, check_size

MAX_STATES = 50_000_000
MAX_BLOCK = 250_000
MAX_PRODUCTS = 1e11
TAIL_TOLERANCE = 1e-12
_ENDLESS_ORBIT = 1e10  # its retrials are this much faster than anything else
_FIRST_LEVEL = 32


class QueueType(Enum):
    STANDARD = "standard"
    RETRIAL = "retrial"
    RENEGING = "reneging"
    RETRIAL_RENEGING = "retrial_reneging"


@dataclass
class RetrialQueueResult:
    queue_type: QueueType
    L_orbit: float  # the mean number in orbit
    N_server: float  # the mean number of busy servers
    utilization: float
    throughput: float
    P_idle: float  # the chance that no server is busy
    P_empty_orbit: float
    stationary_dist: Floats | None = None  # by orbit size and phase
    truncation_level: int = 0  # the largest orbit
    trunc_error: float = inf  # that level's share of L_orbit
    converged: bool = False
    iterations: int = 0
    error: float = inf
    analyzer: str = "LINE:qsys_bmapphnn_retrial"


class Orbit(NamedTuple):
    retrial_rate: float
    leaving_rate: float = 0.0
    rejection: float = 0.0  # the chance that a batch that does not fit is lost whole
    threshold: Any = inf  # retrials succeed while at most this many servers are busy; by arrival phase
    per_job: bool = True  # otherwise the orbit retries as a whole


class RetrialChain:
    """The level is the orbit's size, and the phase that of the arrivals and then of the servers."""

    def __init__(self, arrivals: MarkedMAP, service: Markovian, servers: int, orbit: Orbit) -> None:
        self.service, self.servers, self.orbit = service, servers, orbit
        counts = [configurations(len(service.alpha), busy) for busy in range(servers + 1)]
        busy = np.repeat(np.arange(servers + 1), counts)
        self.busy, size = np.tile(busy, len(arrivals.D0)), len(busy)
        starting, changing, finishing = _all_server_moves(service, servers)

        def placed(block: Any, row: int, column: int) -> Any:
            return sparse.csr_array((block.data, (block.row + row, block.col + column)), shape=(size, size))

        starting, same = placed(starting, 0, 1), np.eye(len(arrivals.D0))
        serving = _kron(same, placed(changing, 1, 1) + placed(finishing, 1, 0))
        self.rises = self._arrival_blocks(arrivals, starting, servers - busy)  # by the orbit's growth
        self.rises[0] += serving
        admitted = self.busy <= np.repeat(np.broadcast_to(orbit.threshold, len(same)), size)
        self.retrying = _rows(orbit.retrial_rate * admitted, _kron(same, starting))

    def _arrival_blocks(self, arrivals: MarkedMAP, starting: Any, free: Any) -> list[Any]:
        same = sparse.eye_array(len(free), format="csr")
        blocks, filling = [_kron(arrivals.D0, same)], same
        start_if_free = starting + _rows(free == 0, same)
        for batch, rates in enumerate(arrivals.marked, 1):
            filling = filling @ start_if_free
            blocks[0] += _kron(rates, _rows(free >= batch, filling))
            blocks[0] += _kron(rates, _rows(self.orbit.rejection * (free < batch), same))
            blocks.append(sparse.csr_array(blocks[0].shape))
            for growth in range(max(batch - self.servers, 1), batch + 1):
                blocks[growth] += _kron(
                    rates, _rows((1 - self.orbit.rejection) * (free == batch - growth), filling)
                )
        return blocks

    def _orbit_load(self) -> float:
        """Return what enters a very large orbit over what leaves it, which must be below 1."""
        others, retrying = sum(self.rises[1:], self.rises[0]), self.retrying
        if self.orbit.leaving_rate or not any(block.count_nonzero() for block in self.rises[1:]):
            return 0.0
        if self.orbit.per_job and self.orbit.retrial_rate:
            retrying = retrying * (_ENDLESS_ORBIT * abs(others).max() / self.orbit.retrial_rate)
        phases = stationary(others + retrying)
        growth = sum(k * phases.dot(block.sum(axis=1)) for k, block in enumerate(self.rises))
        decline = phases.dot(retrying.sum(axis=1))
        if growth and growth >= (1 - 1e-9) * decline:
            raise UnstableError("the orbit grows without bound: jobs join it as fast as retrials can succeed")
        return growth and growth / decline

    def solve(self, top: int | None, tolerance: float, most_states: float) -> RetrialQueueResult:
        """Without a `top`, raise the orbit's limit until that level no longer matters."""
        order = self.busy.argsort(kind="stable")
        retrying, *rises = (block[order][:, order] for block in (self.retrying, *self.rises))
        levels = banded_levels(rises, retrying, self.orbit.leaving_rate, self.orbit.per_job)
        level, load = (_FIRST_LEVEL, self._orbit_load()) if top is None else (top, 0.0)
        while True:
            _check_orbit(levels, level, most_states)
            distribution = level_distribution(levels, level).take(order.argsort(), axis=1)
            result = self._result(distribution)
            excess = result.trunc_error * result.L_orbit / (tolerance * result.L_orbit + 1e-20)
            if top is not None or excess <= 1:
                return result
            level += int(max(level / 2, 1.15 * log(excess) / -log(load)) if load else level)
            joining = sum(distribution.sum(axis=0) @ block.sum(axis=1) for block in self.rises[1:])
            level = max(level, int(joining / (self.orbit.retrial_rate + self.orbit.leaving_rate)))

    def _result(self, distribution: Floats) -> RetrialQueueResult:
        levels, phases, top = distribution.sum(axis=1), distribution.sum(axis=0), len(distribution) - 1
        in_orbit, busy = float(levels.dot(np.arange(top + 1))), float(phases.dot(self.busy))
        return RetrialQueueResult(
            queue_type=QueueType.RETRIAL,
            L_orbit=in_orbit,
            N_server=busy,
            utilization=busy / self.servers,
            throughput=busy / self.service.mean,
            P_idle=float(phases[self.busy == 0].sum()),
            P_empty_orbit=float(levels[0]),
            stationary_dist=distribution,
            truncation_level=top,
            trunc_error=float(top * levels[-1] / in_orbit) if in_orbit else 0.0,
            converged=True,
            error=0.0,
        )


def _all_server_moves(service: Markovian, servers: int) -> list[Any]:
    """Return the `ServerMoves` of 1 to `servers` busy servers, as three block-diagonal matrices."""
    if len(service.alpha) == 1:
        rates = np.arange(1, servers + 1) / service.mean
        return [sparse.diags_array(diagonal, format="coo") for diagonal in (np.ones(servers), -rates, rates)]
    moves = (map(sparse.coo_array, server_moves(service, busy)) for busy in range(1, servers + 1))
    return list(map(sparse.block_diag, zip(*moves, strict=True)))


def _check_orbit(levels: Levels, top: int, most_states: float) -> None:
    if (top + 1) * len(levels.entering) > most_states:
        raise LimitError(
            f"an orbit of {top:,} jobs takes more than MaxDim = {most_states:,.0f} states; "
            "raise that option, or simulate"
        )
    stored, products = levels.cost(top)
    if stored > MAX_STORED_RATES or products > MAX_PRODUCTS:
        raise LimitError(
            f"an orbit of {top:,} jobs takes {stored:,} rates and {products:.1g} products, past the limits "
            f"of {MAX_STORED_RATES:,} and {MAX_PRODUCTS:.1g}; use fewer phases, or simulate"
        )


def _kron(dense: Floats, block: Any) -> Any:
    return sparse.csr_array(sparse.kron(dense, block, format="coo"))


def _rows(factors: Any, block: Any) -> Any:
    """Scale the rows of a CSR matrix."""
    scaled = block.data * np.repeat(factors, np.diff(block.indptr))
    return sparse.csr_array((scaled, block.indices, block.indptr), shape=block.shape)


def retrial_chain(
    arrivals: MarkedMAP, service: Markovian, servers: int, orbit: Orbit, most_phases: float = MAX_BLOCK
) -> RetrialChain:
    phases = len(arrivals.D0) * configurations(len(service.alpha) + 1, servers)
    if phases > most_phases:
        raise LimitError(
            f"each orbit size has {phases:,} states, more than MaxBlockSize = {most_phases:,.0f}; "
            "use fewer phases, or simulate"
        )
    widest = len(arrivals.D0) * configurations(len(service.alpha), servers)
    check_size(widest, _FIRST_LEVEL * phases * widest, "use fewer phases, or simulate")
    return RetrialChain(arrivals, service, servers, orbit)


def _settings(name: str, given: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{name} must be a dictionary, not {given!r}")
    chosen = {checks.choice(f"a key of {name}", key, defaults): value for key, value in (given or {}).items()}
    return defaults | {key: value for key, value in chosen.items() if value is not None}


def _orbit(retrial_params: Any, policy: Any, servers: int, phases: int) -> Orbit:
    given = _settings("retrial_params", retrial_params, {"alpha": 1.0, "gamma": 0.0, "p": 0.0, "R": servers})
    threshold = checks.vector("retrial_params['R']", given["R"])
    if len(threshold) not in (1, phases) or threshold.max() > servers:
        raise InputError(f"retrial_params['R'] must be from 0 to N, once or for each of the {phases} phases")
    policy = checks.choice("RetrialPolicy", getattr(policy, "name", policy), ("LINEAR", "CONSTANT", "1", "2"))
    return Orbit(
        checks.nonnegative("retrial_params['alpha']", given["alpha"]),
        checks.nonnegative("retrial_params['gamma']", given["gamma"]),
        checks.probability("retrial_params['p']", given["p"]),
        threshold,
        per_job=policy in ("LINEAR", "1"),
    )


def qsys_bmapphnn_retrial(
    arrival_matrix: Any, service_params: Any, N: int, retrial_params: Any = None, options: Any = None
) -> RetrialQueueResult:
    """The BMAP/PH/N/N retrial queue. Exact to `TailTolerance` (Dudin et al. 2025).

    `arrival_matrix` holds "D0" and, for batches of k jobs, "Dk"; `service_params` holds "beta" and "S".
    In `retrial_params`, each job in orbit retries at the rate `alpha` (1) and gives up at `gamma` (0); a
    retrial succeeds if a server is free and at most `R` (N) are busy; a batch that does not fit is lost
    with chance `p` (0), and otherwise its excess joins the orbit.

    `options` may hold `MaxLevel`, a finite orbit; `TailTolerance` (1e-12 of `L_orbit`, plus 1e-20 jobs);
    `RetrialPolicy`, "LINEAR" or "CONSTANT" (the orbit retries as a whole); and the limits `MaxDim` (50
    million states) and `MaxBlockSize` (250,000 per orbit size). `Tolerance` and `Verbose` have no effect.
    At a load of 0.85, the limits allow about 100 servers with two phases, or 20 with three.

    >>> qsys_bmapphnn_retrial({"D0": -0.5, "D1": 0.5}, {"beta": 1, "S": -1}, 1).L_orbit
    1.000000
    """
    if not isinstance(arrival_matrix, Mapping):
        raise InputError("arrival_matrix must be a dictionary of the matrices 'D0', 'D1', ...")
    names = [f"D{k}" for k in range(max(len(arrival_matrix), 2))]
    if missing := [name for name in names if name not in arrival_matrix]:
        raise InputError(f"arrival_matrix must have the keys {', '.join(names)}, but lacks {missing[0]}")
    arrivals = batch_process("arrival_matrix", [arrival_matrix[name] for name in names])
    law = _settings("service_params", service_params, {"beta": 1.0, "S": -1.0})
    service = checked_ph("service_params['beta']", law["beta"], "service_params['S']", law["S"])
    servers = checks.count("N", N, 1)
    limits = {"TailTolerance": TAIL_TOLERANCE, "MaxDim": MAX_STATES, "MaxBlockSize": MAX_BLOCK}
    others = {"MaxLevel": 0, "RetrialPolicy": "LINEAR", "Tolerance": 1e-10, "Verbose": False}
    settings = _settings("options", options, limits | others)
    tolerance, most_states, most_phases = (
        checks.positive(f"options[{key!r}]", settings[key]) for key in limits
    )
    top = checks.count(
        "options['MaxLevel']", max(checks.finite("options['MaxLevel']", settings["MaxLevel"]), 0)
    )
    orbit = _orbit(retrial_params, settings["RetrialPolicy"], servers, len(arrivals.D0))
    return retrial_chain(arrivals, service, servers, orbit, most_phases).solve(
        top or None, tolerance, most_states
    )
