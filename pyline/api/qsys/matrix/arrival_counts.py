"""How many Markovian arrivals fall within one service time, by uniformization (Lucantoni 1991).

Every sum has positive terms only, so that small probabilities keep their digits down to about 1e-30.
"""

from collections.abc import Callable, Mapping
from math import inf, sqrt
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions import PH
from pyline.distributions.markovian import MarkedMAP
from pyline.distributions.phase_type import checked_ph
from pyline.errors import InputError, ToleranceError
from pyline.jit import kernel
from pyline.lazy import special
from pyline.numerics import gauss
from pyline.numerics.dense import inverse, power_rows, row_sums
from pyline.numerics.functions import UserFunction
from pyline.numerics.poisson import poisson_log_pmf
from pyline.numerics.quadrature import NODES, density_rule

_NEGLIGIBLE = 1e-40
_PRODUCTS_PER_CALL = 100_000_000  # so that the kernel returns often enough for Ctrl-C
_BATCH = 128


class Jumps(NamedTuple):
    """The number X of jumps of the uniformized chain within a service time, given a number N of terms."""

    chances: Floats  # P(X = n) for n < N
    beyond: float  # P(X >= N)
    excess: float  # E[max(X - N, 0)]


class Service(NamedTuple):
    mean: float
    jumps: Callable[[float, int], Jumps]  # from the rate of the jumps and N


class Counts(NamedTuple):
    """Blocks by number of arrivals, from phase to phase. The last block stands for that many or more."""

    chances: Floats
    times: Floats  # the mean time for which the count so far has this value
    terms: int


def _mixed_poisson(means: Floats, weights: Floats, terms: int) -> Jumps:
    """The means must ascend."""
    chances, roots = np.empty(terms), np.sqrt(means)
    for start in range(0, terms, _BATCH):
        n = np.arange(start, min(start + _BATCH, terms))[:, None]
        near = slice(*roots.searchsorted([sqrt(start) - 12, sqrt(start + _BATCH) + 12]))
        logs = poisson_log_pmf(n, means[near])
        chances[start : start + _BATCH] = np.exp(np.maximum(logs, -600)).dot(weights[near])
    far = slice(roots.searchsorted(sqrt(terms) - 12), None)
    beyond = special.pdtrc(terms - 1, means[far])
    excess = means[far] * beyond - terms * special.pdtrc(terms, means[far])
    return Jumps(chances, beyond.dot(weights[far]), max(excess.dot(weights[far]), 0.0))


def constant_service(length: float) -> Service:
    return Service(length, lambda rate, terms: _mixed_poisson(np.array([rate * length]), np.ones(1), terms))


def gamma_service(shape: float, scale: float) -> Service:
    def jumps(rate: float, terms: int) -> Jumps:
        odds, n = rate * scale, np.arange(terms - 1)
        chance = odds / (1 + odds)
        logs = np.append(-shape * np.log1p(odds), np.log(chance * (shape + n) / (n + 1))).cumsum()
        beyond, biased, further = special.betainc(
            [terms, terms, terms + 1], [shape, shape + 1, shape], chance
        )
        return Jumps(np.exp(logs), beyond, max(shape * odds * biased - terms * further, 0.0))

    return Service(shape * scale, jumps)


def _phase_service(law: PH) -> Service:
    def jumps(rate: float, terms: int) -> Jumps:
        stay = inverse(rate * np.eye(len(law.T)) - law.T)
        rows = power_rows(law.alpha, rate * stay, terms + 1)
        chances = rows[:-1].dot(stay.dot(law.exit_rates))
        return Jumps(chances, rows[-1].sum(), rate * rows[-1].dot(law.time_left))

    return Service(law.mean, jumps)


def density_service(name: str, pdf: Any, end: float, scale: float) -> Service:
    """Resolve a density that is zero from `end` on. `scale` is where the search for its mass begins."""
    whole = UserFunction(name, pdf, 0.0)

    def density(x: Floats) -> Floats:
        return whole(x) if end == inf else np.where(x < end, whole(np.where(x < end, x, end / 2)), 0.0)

    nodes, weights = density_rule(name, density, scale if end == inf else end)
    resolved = np.concatenate([[0.0], nodes[len(NODES) - 1 :: len(NODES)]])

    def jumps(rate: float, terms: int) -> Jumps:
        bumps = np.arange(0, sqrt(terms) + 10) ** 2 / rate  # each Poisson term is about 1 wide in the root
        x, widths = gauss.panel_rule(np.union1d(resolved, bumps))
        masses = (density(x) * widths * gauss.WEIGHTS).ravel()
        return _mixed_poisson(rate * x.ravel()[masses > 0], masses[masses > 0] / masses.sum(), terms)

    return Service(float(weights.dot(nodes)), jumps)


def described_service(svc: Any, scale: float) -> Service:
    """Read the dictionary that `qsys_mapg1k` documents."""
    if not isinstance(svc, Mapping):
        raise InputError(f"svc must be a dictionary such as {{'type': 'det', 'd': 1.0}}, not {svc!r}")
    kind = checks.choice("svc['type']", svc.get("type"), ("gamma", "det", "ph", "density"))
    if kind == "gamma":
        return gamma_service(*(checks.positive(f"svc[{key!r}]", svc.get(key)) for key in ("alpha", "theta")))
    if kind == "det":
        return constant_service(checks.positive("svc['d']", svc.get("d")))
    if kind == "ph":
        return _phase_service(checked_ph("svc['alpha']", svc.get("alpha"), "svc['T']", svc.get("T")))
    end = checks.positive("svc['tmax']", svc.get("tmax", inf), allow_inf=True)
    return density_service("svc['pdf']", svc.get("pdf"), end, scale)


@kernel
def _add_jumps(state: Floats, steps: Floats, weights: Floats, start: int, stop: int, sums: Floats) -> None:
    """Add the weighted state to both sums, and advance it by a jump; `steps` are without and with arrival."""
    counts, phases, _ = state.shape
    row = np.empty(phases)
    for jump in range(start, stop):
        for count in range(min(jump, counts - 1), -1, -1):
            more = min(count + 1, counts - 1)
            for i in range(phases):
                for j in range(phases):
                    row[j] = state[count, i, j]
                    state[count, i, j] = 0.0
                for j in range(phases):
                    if row[j] > 1e-100:
                        sums[0, count, i, j] += weights[0, jump] * row[j]
                        sums[1, count, i, j] += weights[1, jump] * row[j]
                        for k in range(phases):
                            state[count, i, k] += row[j] * steps[0, j, k]
                            state[more, i, k] += row[j] * steps[1, j, k]


def _summed(steps: Floats, jumps: Jumps, cap: int) -> tuple[Floats, Floats]:
    """Return the two sums, in which all later jumps count as the last one, and the state at that jump."""
    terms, phases = len(jumps.chances), steps.shape[1]
    state = np.zeros((min(cap, terms) + 1, phases, phases))
    state[0] = np.eye(phases)
    weights = np.array([jumps.chances, np.append(jumps.beyond, jumps.chances[:0:-1]).cumsum()[::-1]])
    sums = np.zeros((2, *state.shape))
    stride = _PRODUCTS_PER_CALL // (state.size * phases) + 1
    for start in range(0, terms, stride):
        _add_jumps(state, steps, weights, start, min(start + stride, terms), sums)
    sums[0] += jumps.beyond * state
    sums[1] += jumps.excess * state
    return sums, state


def count_arrivals(
    arrivals: MarkedMAP, service: Service, cap: int, tol: float = 1e-12, nmax: int = 200_000
) -> Counts:
    """Count up to `cap` arrivals. The series ends when its rest is negligible or changes nothing any more."""
    phases = len(arrivals.D0)
    rate = -arrivals.D0.diagonal().min() * (1.05 if phases > 1 else 1.0)  # the margin breaks cycles
    steps = np.array([arrivals.D0 / rate + np.eye(phases), arrivals.D1 / rate])
    mean = rate * service.mean
    terms = min(int(mean + 15 * sqrt(mean)) + 128, 2 * cap + 128, nmax)
    while True:
        jumps = service.jumps(rate, terms)
        rest = jumps.beyond + jumps.excess / mean
        if rest < _NEGLIGIBLE or terms >= min(cap, nmax):
            sums, state = _summed(steps, jumps, cap)
            below_cap = 1.0 if terms < cap else state[:-1].sum()
            unmixed = np.abs(state[-1] - arrivals.pi).max()
            if rest * below_cap <= (tol if terms == nmax else _NEGLIGIBLE) and rest * unmixed <= tol:
                kept = max(np.flatnonzero(row_sums(sums[0].reshape(len(state), -1)) > _NEGLIGIBLE)[-1], 2)
                return Counts(sums[0, : kept + 1], sums[1, : kept + 1] / rate, terms)
        if terms == nmax:
            raise ToleranceError(f"counting the arrivals in a service needs more than nmax = {nmax:,} terms")
        terms = min(2 * terms, nmax)


def convolve_phases(present: Floats, added: Floats) -> Floats:
    """Return the weights of a sum of two counts. Both have a row per count, and a column per shared phase."""
    least = (row_sums(added) > _NEGLIGIBLE * added.max()).argmax()
    return np.concatenate([np.zeros(least), sum(map(np.convolve, present.T, added[least:].T))])
