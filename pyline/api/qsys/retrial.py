"""Servers without a waiting room, whose blocked jobs try again from an orbit (Dudin et al. 2025)."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from math import inf
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.api.qsys.batch_arrivals import batch_process
from pyline.api.qsys.processes import Arrivals, PhaseType, numbers, phase_type
from pyline.api.qsys.server_phases import configurations, server_moves
from pyline.checks import Floats
from pyline.errors import InputError, LimitError, UnstableError
from pyline.lazy import sparse
from pyline.numerics.markov import stationary

MAX_STATES = 2_000_000
MAX_BLOCK = 20_000
TAIL_TOLERANCE = 1e-12
_ENDLESS_ORBIT = 1e10  # its retrials are this much faster than anything else
_FIRST_LEVEL = 64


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

    def __init__(self, arrivals: Arrivals, service: PhaseType, servers: int, orbit: Orbit) -> None:
        self.service, self.servers, self.orbit = service, servers, orbit
        moves = [server_moves(service, busy) for busy in range(1, servers + 1)]
        busy = np.repeat(np.arange(servers + 1), [1, *(len(move.changing) for move in moves)])
        self.busy, size = np.tile(busy, len(arrivals.D0)), len(busy)
        starting, changing, finishing = map(sparse.block_diag, zip(*moves, strict=True))

        def placed(block: Any, row: int, column: int) -> Any:
            return sparse.csr_array((block.data, (block.row + row, block.col + column)), shape=(size, size))

        starting, same = placed(starting, 0, 1), np.eye(len(arrivals.D0))
        serving = _kron(same, placed(changing, 1, 1) + placed(finishing, 1, 0))
        self.rises = self._arrival_blocks(arrivals, starting, servers - busy)  # by the orbit's growth
        self.rises[0] += serving
        admitted = self.busy <= np.repeat(np.broadcast_to(orbit.threshold, len(same)), size)
        self.retrying = _rows(orbit.retrial_rate * admitted, _kron(same, starting))

    def _arrival_blocks(self, arrivals: Arrivals, starting: Any, free: Any) -> list[Any]:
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

    def require_stable(self) -> None:
        """Compare what enters and leaves a very large orbit."""
        if self.orbit.leaving_rate:
            return
        others, retrying = sum(self.rises[1:], self.rises[0]), self.retrying
        if self.orbit.per_job and self.orbit.retrial_rate:
            retrying = retrying * (_ENDLESS_ORBIT * abs(others).max() / self.orbit.retrial_rate)
        phases = stationary(others + retrying)
        growth = sum(k * phases.dot(block.sum(axis=1)) for k, block in enumerate(self.rises))
        if growth and growth >= (1 - 1e-9) * phases.dot(retrying.sum(axis=1)):
            raise UnstableError("the orbit grows without bound: jobs join it as fast as retrials can succeed")

    def distribution(self, top: int) -> Floats:
        """Solve with an orbit of at most `top` jobs; those that find it full are lost."""
        levels, phases = np.arange(top + 1), len(self.busy)
        ones, below = np.ones(top + 1), np.maximum(levels - 1, 0)
        moves: list[Any] = [(block, np.minimum(levels + k, top), ones) for k, block in enumerate(self.rises)]
        moves.append((self.retrying, below, levels if self.orbit.per_job else levels > 0))
        moves.append((sparse.eye_array(phases), below, self.orbit.leaving_rate * levels))
        parts = []
        for block, targets, factors in moves:
            block = block.tocoo()
            rows, columns = levels[:, None] * phases + block.row, targets[:, None] * phases + block.col
            parts.append((np.outer(factors, block.data), rows, columns))
        rates, rows, columns = (np.concatenate(part, axis=None) for part in zip(*parts, strict=True))
        generator = sparse.csr_array((rates, (rows, columns)), shape=((top + 1) * phases,) * 2)
        return stationary(generator).reshape(top + 1, phases)

    def solve(self, top: int | None, tolerance: float, most_states: float) -> RetrialQueueResult:
        """Without a `top`, double the orbit's limit until that level no longer matters."""
        if top is None:
            self.require_stable()
        level = _FIRST_LEVEL if top is None else top
        while (level + 1) * len(self.busy) <= most_states:
            result = self._result(self.distribution(level))
            if top is not None or result.trunc_error * result.L_orbit <= tolerance * result.L_orbit + 1e-20:
                return result
            level *= 2
        raise LimitError(
            f"an orbit of {level:,} jobs takes more than MaxDim = {most_states:,.0f} states; "
            "raise that option, or simulate"
        )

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


def _kron(dense: Floats, block: Any) -> Any:
    return sparse.csr_array(sparse.kron(dense, block, format="coo"))


def _rows(factors: Any, block: Any) -> Any:
    """Scale the rows of a CSR matrix."""
    scaled = block.data * np.repeat(factors, np.diff(block.indptr))
    return sparse.csr_array((scaled, block.indices, block.indptr), shape=block.shape)


def retrial_chain(
    arrivals: Arrivals, service: PhaseType, servers: int, orbit: Orbit, most_phases: float = MAX_BLOCK
) -> RetrialChain:
    phases = len(arrivals.D0) * configurations(len(service.alpha) + 1, servers)
    if phases > most_phases:
        raise LimitError(
            f"each orbit size has {phases:,} states, more than MaxBlockSize = {most_phases:,.0f}; "
            "use fewer phases, or simulate"
        )
    return RetrialChain(arrivals, service, servers, orbit)


def _settings(name: str, given: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise InputError(f"{name} must be a dictionary, not {given!r}")
    chosen = {checks.choice(f"a key of {name}", key, defaults): value for key, value in (given or {}).items()}
    return defaults | {key: value for key, value in chosen.items() if value is not None}


def _orbit(retrial_params: Any, policy: Any, servers: int, phases: int) -> Orbit:
    given = _settings("retrial_params", retrial_params, {"alpha": 1.0, "gamma": 0.0, "p": 0.0, "R": servers})
    threshold = numbers("retrial_params['R']", given["R"])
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

    `options` may hold `MaxLevel`, a finite orbit; `TailTolerance` (1e-12); `RetrialPolicy`, "LINEAR" or
    "CONSTANT" (the orbit retries as a whole); and the limits `MaxDim` (2 million states) and `MaxBlockSize`
    (20,000 per orbit size). `Tolerance` and `Verbose` have no effect.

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
    service = phase_type("service_params['beta']", law["beta"], "service_params['S']", law["S"])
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
