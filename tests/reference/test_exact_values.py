"""Each reference model's exact value, derived a second way and without pyline."""

from functools import cache
from math import exp

import numpy as np
import pytest
import sympy
from scipy import integrate

from pyline.reference import CASES

PRECISE = {"rtol": 1e-12, "atol": 1e-12, "method": "DOP853"}


def chain(birth, death, states=400):
    """The states of a birth-death chain and their probabilities, from detailed balance."""
    weights = np.cumprod([1, *(birth(n) / death(n + 1) for n in range(states - 1))])
    return np.arange(states), weights / weights.sum()


def waiting(rate, servers):
    jobs, chances = chain(lambda _: rate, lambda n: min(n, servers))
    return np.maximum(jobs - servers, 0) @ chances


def stationary(rates):
    generator = rates - np.diag(rates.sum(axis=1))
    generator[:, 0] = 1
    return np.linalg.solve(generator.T, np.eye(len(rates))[0])


def mg1():
    """Sum the chain embedded at departures, whose jumps are integrated over the lognormal density."""
    z, weights = np.polynomial.hermite_e.hermegauss(150)
    expected = 0.7 * np.exp(np.sqrt(np.log(1.25)) * z - np.log(1.25) / 2)
    poisson = np.exp(-expected) * np.cumprod([np.ones(150), *(expected / n for n in range(1, 100))], axis=0)
    arrivals = poisson @ weights / weights.sum()
    jumps = np.array([np.pad(arrivals, (max(n - 1, 0), 0))[:100] for n in range(100)])
    return stationary(jumps) @ np.maximum(np.arange(100) - 1, 0)


def job_shop():
    first, second, third = flows = sympy.symbols("first second third")
    solved = sympy.solve([first - 1 - third / 8, second - first * 5 / 8, third - second - first * 3 / 8])
    loads = [float(solved[flow]) / rate for flow, rate in zip(flows, (0.9, 0.4, 0.8), strict=True)]
    return sum(load + waiting(load, servers) for load, servers in zip(loads, (2, 3, 2), strict=True))


def at_end(slope, start, end):
    return integrate.solve_ivp(lambda _, y: slope(y), (0, end), [start], **PRECISE).y[0, -1]


def sir_peak():
    """Integrate dI/dS down to the threshold, where I stops rising."""
    s = sympy.Symbol("s", positive=True)
    slope = (s / 20_000 - sympy.Rational(1, 5)) / (-s / 20_000)
    return float(10 + sympy.integrate(slope, (s, 9990, sympy.solve(slope)[0])))


@cache
def recovered(susceptible=95, infected=5):
    """Backwards over the jump chain."""
    if not (infected and susceptible):
        return 100 - susceptible
    infects = 0.005 * susceptible / (0.005 * susceptible + 0.2)
    return infects * recovered(susceptible - 1, infected + 1) + (1 - infects) * recovered(
        susceptible, infected - 1
    )


def tank():
    t = sympy.Symbol("t")
    unbounded = 20 + 6 * t
    area = sympy.integrate(sympy.Min(unbounded, 100), (t, 0, 20))
    area += sympy.integrate(sympy.Max(100 - 4 * (t - 20), 0), (t, 20, 60))
    return [float(area / 60), float(unbounded.subs(t, 20) - 100)]


def processor_sharing():
    """The chain over the jobs in each phase, which makes no use of insensitivity."""
    states = [(fast, slow) for fast in range(11) for slow in range(11 - fast)]
    rates = np.zeros((len(states), len(states)))
    for row, (fast, slow) in enumerate(states):
        share = 1 / max(fast + slow, 1)
        moves = {(fast + 1, slow): 0.72, (fast, slow + 1): 0.18}
        moves |= {(fast - 1, slow): 2 * fast * share, (fast, slow - 1): slow * share / 3}
        rates[row] = [moves.get(state, 0) for state in states]
    return stationary(rates) @ np.sum(states, axis=1)


def srpt():
    def slopes(size, integrals):
        load, second_moment, residence, _ = integrals
        wait = 0.8 * (second_moment + size**2 * exp(-size)) / (2 * (1 - load) ** 2)
        density = exp(-size)
        return [0.8 * size * density, size**2 * density, 1 / (1 - load), (wait + residence) * density]

    return integrate.solve_ivp(slopes, (0, 50), np.zeros(4), **PRECISE).y[-1, -1]


def machine_repair():
    """By product form: a delay with n running and a two-server queue with the rest."""
    weights = [5**n / sympy.factorial(n) / 2 ** max(9 - n, 0) for n in range(11)]
    return float(sum((10 - n) * weight for n, weight in enumerate(weights)) / sum(weights))


def erlang_a():
    jobs, chances = chain(lambda _: 10, lambda n: min(n, 10) + 0.5 * max(n - 10, 0), 150)
    return 0.5 * np.maximum(jobs - 10, 0) @ chances / 10


def infinite_servers():
    def still_there(arrival):
        return (100, 400, 200)[int(arrival // 4)] * np.clip((5 - (10 - arrival)) / 4, 0, 1)

    return integrate.quad(still_there, 0, 10, points=[4, 5, 8, 9])[0]


def loss_system():
    """Integrate the forward equations through two days, and count the calls lost on the second."""

    def slopes(_, state, rate):
        upward = rate * state[:10] - np.arange(1, 11) * state[1:11]
        return np.append(-np.diff(upward, prepend=0, append=0), rate * state[10])

    state = np.eye(12)[0]
    for _ in range(2):
        state[-1] = 0
        for rate in (4, 12, 8):
            state = integrate.solve_ivp(slopes, (0, 8), state, args=(rate,), **PRECISE).y[:, -1]
    return state[-1] / (8 * 24)


SECOND_WAYS = {
    "mm1": lambda: waiting(0.8, 1),
    "mm2": lambda: waiting(1.5, 2),
    "mg1": mg1,
    "job-shop": job_shop,
    "logistic": lambda: at_end(lambda n: 0.5 * n * (1 - n / 1000), 10, 10),
    "bass": lambda: at_end(lambda n: (0.03 + 0.38 * n / 10_000) * (10_000 - n), 0, 8),
    "sir-mean-field": sir_peak,
    "agents": lambda: np.dot(*chain(lambda n: 0.3 * (500 - n), lambda n: 0.7 * n, 501)) / 500,
    "sir": recovered,
    "tank": tank,
    "mph1k-ps": processor_sharing,
    "mm1-srpt": srpt,
    "machine-repair": machine_repair,
    "erlang-a": erlang_a,
    "mtginf": infinite_servers,
    "mtms0": loss_system,
}


@pytest.mark.parametrize("name", CASES)
def test_exact_value_agrees_with_a_second_derivation(name):
    case = CASES[name]
    assert np.ravel(case.exact(case.defaults)) == pytest.approx(np.ravel(SECOND_WAYS[name]()), rel=1e-8)
