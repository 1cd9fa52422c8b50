"""One server with general service and room for K jobs, from the chain of what departures leave behind."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.api.qsys.arguments import listed, plain_arrivals
from pyline.api.qsys.matrix.arrival_counts import (
    Service,
    convolve_phases,
    count_arrivals,
    density_service,
    described_service,
)
from pyline.checks import Floats
from pyline.distributions.markovian import MarkedMAP
from pyline.errors import InputError
from pyline.numerics.dense import inverse, outflow_matrix, row_sums
from pyline.numerics.qbd import check_size, solve_levels


class Buffer(NamedTuple):
    left_behind: Floats  # by number and phase, at departures
    levels: Floats  # by number, at a random time
    empty: Floats  # by phase, at a random time
    full: Floats
    throughput: float
    terms: int


def _tail_sums(blocks: Floats) -> Floats:
    return blocks[::-1].cumsum(axis=0)[::-1]


def _left_behind(chances: Floats, idle_period: Floats, room: int) -> Floats:
    """Solve the chain at departures. `idle_period` leads from the phase at its start to that at its end."""
    phases, longest = len(idle_period), len(chances) - 1
    check_size(phases, room * (min(longest, room / 2) * phases**2 + 100), "use a smaller K")
    at_least = _tail_sums(chances)
    stacks = [(blocks, blocks[:0:-1].reshape(-1, phases)) for blocks in (chances, at_least)]
    # In deep overload, a service without arrivals must not vanish beside the changes of phase.
    down = chances[0] + np.diag(1e-100 + 1e-14 * (1 - at_least[0].diagonal()).clip(0) * (phases > 1))

    def level(n: int) -> tuple[Floats, Floats]:
        blocks, stack = stacks[n == room - 1]
        if n > longest:
            return stack, down
        return np.concatenate([idle_period.dot(blocks[n]), stack[len(stack) - n * phases :]]), down

    return solve_levels(level, room - 1).reshape(room, phases)


def solve_buffer(arrivals: MarkedMAP, service: Service, room: int, tol: float, nmax: int) -> Buffer:
    if not arrivals.rate:
        first = np.eye(1, room + 1)[0]
        return Buffer(first[:-1, None] * arrivals.pi, first, arrivals.pi.copy(), 0 * arrivals.pi, 0.0, 0)
    check_size(len(arrivals.D0), 100 * room, "use a smaller K")
    counts = count_arrivals(arrivals, service, room, tol, nmax)
    idling = inverse(outflow_matrix(arrivals.D0, row_sums(arrivals.D1)))
    left_behind = _left_behind(counts.chances, idling.dot(arrivals.D1), room)
    empty = left_behind[0].dot(idling)
    starts = np.zeros_like(left_behind)  # a service starts with 1, 2, ... jobs present
    starts[:-1] = left_behind[1:]
    starts[0] += empty.dot(arrivals.D1)
    reach = min(room, len(counts.times))
    full = starts[::-1][:reach].ravel().dot(_tail_sums(counts.times)[:reach].reshape(-1, len(empty)))
    between = convolve_phases(starts, row_sums(counts.times))
    cycle = float(service.mean + empty.sum())
    levels = np.concatenate([[empty.sum()], between[: room - 1], [full.sum()]])
    return Buffer(left_behind, levels / cycle, empty / cycle, full / cycle, 1 / cycle, counts.terms)


def _lost_share(buffer: Buffer, bias: Floats) -> float:
    return min(float(buffer.full.dot(bias)), 1.0)


def _options(K: int, tol: float, nmax: int) -> tuple[int, float, int]:
    return checks.count("K", K, 1), checks.positive("tol", tol), checks.count("nmax", nmax, 1)


def _service(svc: Any, rate: float) -> Service:
    return described_service(svc, 1 / rate if rate else 1.0)


def _occupancy(arrivals: MarkedMAP, service: Service, buffer: Buffer) -> dict[str, Any]:
    return {
        "p0": float(buffer.levels[0]),
        "pK": float(buffer.levels[-1]),
        "pKvec": buffer.full,
        "plevel": buffer.levels,
        "meanQueueLength": float(buffer.levels.dot(np.arange(len(buffer.levels)))),
        "meanServiceTime": service.mean,
        "utilization": buffer.throughput * service.mean,
        "rho": arrivals.rate * service.mean,
    }


def _by_class(rates: Floats, lost: Floats) -> dict[str, Any]:
    total, throughputs = float(rates.sum()), rates * (1 - lost)
    return {
        "throughput": throughputs,
        "lossRatio": lost,
        "lambda": rates,
        "lambdaAggregate": total,
        "throughputAggregate": float(throughputs.sum()),
        "lossAggregate": float(rates.dot(lost)) / total if total else 0.0,
    }


def qsys_mapg1k(D0: Any, D1: Any, svc: Any, K: int, tol: float = 1e-12, nmax: int = 200000) -> dict[str, Any]:
    """The MAP/G/1/K queue: arrivals that find `K` jobs, the one in service included, are lost.

    Exact to `tol`, with at most `nmax` terms of a series (Lucantoni 1991). `svc` is a dictionary whose
    `type` is "gamma" (with shape `alpha` and scale `theta`), "det" (`d`), "ph" (`alpha`, `T`) or "density"
    (`pdf`, and the end of its support `tmax` if it has one).

    Returns `lossProbability`, `throughput`, `utilization`, `meanQueueLength`; the time-stationary law of
    the number in system `plevel`, with its ends `p0` and `pK`, and those by phase, `p0vec` and `pKvec`; the
    law at departures by number and phase `sigma`; `lambda`, `meanServiceTime`, `rho`; the terms used `nmax`.

    >>> qsys_mapg1k([[-0.5]], [[0.5]], {"type": "gamma", "alpha": 1, "theta": 1}, 2)["lossProbability"]
    0.142857
    """
    arrivals = plain_arrivals(D0, D1)
    service = _service(svc, arrivals.rate)
    buffer = solve_buffer(arrivals, service, *_options(K, tol, nmax))
    return _occupancy(arrivals, service, buffer) | {
        "throughput": buffer.throughput,
        "lossProbability": _lost_share(buffer, arrivals.bias()),
        "lambda": arrivals.rate,
        "nmax": buffer.terms,
        "sigma": buffer.left_behind.ravel(),
        "p0vec": buffer.empty,
        "analyzer": "qsys_mapg1k",
    }


def qsys_mmapg1k(
    D0: Any, D1c: Any, svc: Any, K: int, tol: float = 1e-12, nmax: int = 200000
) -> dict[str, Any]:
    """The queue of `qsys_mapg1k` with one arrival matrix per class in `D1c`, and one service law. Exact.

    Returns `throughput`, `lossRatio` and `lambda` by class; `throughputAggregate`, `lossAggregate` and
    `lambdaAggregate`; and the occupancy as `qsys_mapg1k` does. Bursty classes lose more (Chydzinski 2026).

    >>> qsys_mmapg1k([[-1]], [[[0.25]], [[0.75]]], {"type": "det", "d": 1}, 1)["throughput"]
    array([0.125, 0.375])
    """
    blocks = listed("D1c", D1c, 1, "arrival matrices, one per class")
    arrivals = MarkedMAP("D0", D0, {f"D1c[{k}]": block for k, block in enumerate(blocks)})
    service = _service(svc, arrivals.rate)
    buffer = solve_buffer(arrivals, service, *_options(K, tol, nmax))
    lost = np.array([_lost_share(buffer, arrivals.bias(block)) for block in arrivals.marked])
    return (
        _by_class(arrivals.rates, lost) | _occupancy(arrivals, service, buffer) | {"analyzer": "qsys_mmapg1k"}
    )


def qsys_mapg1k_perflow(
    MAPS: Any, svc: Any, K: int, tol: float = 1e-12, nmax: int = 200000
) -> dict[str, Any]:
    """Independent flows, each a pair (D0, D1), that share the buffer of `qsys_mapg1k`.

    An approximation (Chydzinski 2026): each flow is solved beside a Poisson stream that stands for all the
    others. Returns the rates and losses of `qsys_mmapg1k`, and `p0` and `pK` from each flow's own model.

    >>> flows = [([[-0.25]], [[0.25]]), ([[-0.75]], [[0.75]])]
    >>> qsys_mapg1k_perflow(flows, {"type": "det", "d": 1}, 1)["lossRatio"]
    array([0.5, 0.5])
    """
    flows = []
    for n, pair in enumerate(listed("MAPS", MAPS, 1, "pairs (D0, D1)")):
        D0, D1, *_ = listed(f"MAPS[{n}]", pair, 2, "D0 and D1")
        flows.append(MarkedMAP(f"MAPS[{n}][0]", D0, {f"MAPS[{n}][1]": D1}))
    rates = np.array([flow.rate for flow in flows])
    total = float(rates.sum())
    service, options = _service(svc, total), _options(K, tol, nmax)
    buffers = [solve_buffer(flow.with_poisson(total - flow.rate), service, *options) for flow in flows]
    lost = np.array([_lost_share(buffer, flow.bias()) for buffer, flow in zip(buffers, flows, strict=True)])
    return _by_class(rates, lost) | {
        "p0": np.array([buffer.levels[0] for buffer in buffers]),
        "pK": np.array([buffer.levels[-1] for buffer in buffers]),
        "meanServiceTime": service.mean,
        "rho": total * service.mean,
        "analyzer": "qsys_mapg1k_perflow",
    }


def qsys_mg1k_loss(
    lambda_val: float, service_pdf: Any, K: int, max_t: float | None = None
) -> tuple[float, float, float]:
    """The M/G/1/K queue, given the density of the service time. Exact (Niu and Cooper 1993).

    Returns the chance that nobody waits when a service starts, the offered load, and the share of arrivals
    lost. `max_t` ends the density's support, unless some of its mass lies beyond.

    >>> qsys_mg1k_loss(0.5, lambda t: np.exp(-t), 2)
    (1.000000, 0.500000, 0.142857)
    """
    rate, room = checks.nonnegative("lambda_val", lambda_val), checks.count("K", K, 1)
    end = inf if max_t is None else checks.positive("max_t", max_t, allow_inf=True)
    if not rate:
        return 1.0, 0.0, 0.0
    try:
        service = density_service("service_pdf", service_pdf, end, 1 / rate)
    except InputError:
        if end == inf:
            raise
        service = density_service("service_pdf", service_pdf, inf, end)
    buffer = solve_buffer(plain_arrivals(-rate, rate), service, room, 1e-12, 2 * room + 128)
    return float(buffer.left_behind[:2].sum()), rate * service.mean, float(buffer.levels[-1])
