"""Exact values that sympy derives from the definitions: balance equations in rationals, and integrals."""

import functools

import sympy as sp
from sympy import Rational, oo

x = sp.Symbol("x", positive=True)


def in_rationals(derive):
    """Pass floats on as the fractions that they are."""

    @functools.wraps(derive)
    def exact(**arguments):
        return derive(**{k: Rational(v) if isinstance(v, float) else v for k, v in arguments.items()})

    return exact


def balanced_weights(birth, deaths):
    weights = [sp.Integer(1)]
    for death in deaths:
        weights.append(weights[-1] * birth / death)
    return weights


def chain(birth, deaths):
    weights = balanced_weights(birth, deaths)
    total = sum(weights)
    return [weight / total for weight in weights]


def mean_of(chances, reward=lambda n: n):
    return sum(reward(n) * chance for n, chance in enumerate(chances))


def _many_servers(load, servers):
    """Return the chances of an empty system and of waiting, and the mean queue, from the geometric tail."""
    *idle, full = balanced_weights(load, range(1, servers + 1))
    tail = 1 / (1 - x)  # the sum of x^n
    mass, first = (f.subs(x, load / servers) * full for f in (tail, x * tail.diff(x)))
    return [value / (sum(idle) + mass) for value in (1, mass, first)]


@in_rationals
def erlang_b(s, a):
    return {"value": chain(a, range(1, s + 1))[-1]}


@in_rationals
def erlang_c(s, a):
    return {"value": _many_servers(a, s)[1]}


@in_rationals
def mmk(lambda_val, mu, k=None):
    empty, _, queue = _many_servers(lambda_val / mu, k or 1)
    number = queue + lambda_val / mu
    means = {"L": number, "Lq": queue, "W": number / lambda_val, "Wq": queue / lambda_val}
    return means | {"P0": empty} if k else means


@in_rationals
def mmck(lambda_val, mu, c, K):
    chances = chain(lambda_val, [mu * min(n, c) for n in range(1, K + 1)])
    admitted, queue = lambda_val * (1 - chances[-1]), mean_of(chances, lambda n: max(n - c, 0))
    return {"queueLengthDist": chances, "L": mean_of(chances), "Wq": queue / admitted, "throughput": admitted}


@in_rationals
def mm1k_loss(lambda_val, mu, K):
    return {"0": chain(lambda_val, [mu] * K)[-1]}


@in_rationals
def mginf(lambda_val, mu, k=None):
    total = sp.exp(lambda_val / mu)  # the sum of all the weights
    result = {"P0": 1 / total, "L": lambda_val / mu}
    if k is not None:
        result["Pk"] = balanced_weights(lambda_val / mu, range(1, k + 1))[-1] / total
    return result


def _mean_from_generating_function(top, bottom):
    """Return the derivative at 1 of the normalised top / bottom, where both vanish."""
    (t1, t2), (b1, b2) = ([f.diff(x, order).subs(x, 1) for order in (1, 2)] for f in (top, bottom))
    return t2 / (2 * t1) - b2 / (2 * b1)


@in_rationals
def mg1(lambda_val, mu, cs):
    rho, shape = sp.symbols("rho shape", positive=True)
    arrivals = (1 + rho / shape * (1 - x)) ** -shape  # during one gamma service
    number = _mean_from_generating_function((1 - x) * arrivals, arrivals - x)
    return {"L": number.subs({rho: lambda_val / mu, shape: 1 / cs**2})}


@in_rationals
def gm1(sigma, mu):
    transform = (1 - sigma) * mu / (mu + x) / (1 - sigma * mu / (mu + x))  # a geometric number of services
    return {"W": -transform.diff(x).subs(x, 0)}


@in_rationals
def marchal(lambda_val, mu, ca, cs):
    def kingman(variation):
        return lambda_val * (variation**2 / lambda_val**2 + cs**2 / mu**2) / (2 * (1 - lambda_val / mu))

    mg1_wait = mg1(lambda_val=lambda_val, mu=mu, cs=cs)["L"] / lambda_val - 1 / mu
    return {"0": mg1_wait * kingman(ca) / kingman(1) + 1 / mu}


@in_rationals
def kobayashi(lambda_val, mu, ca, cs):
    """A reflected Brownian motion has the drift and variance of arrivals less services (Kobayashi 1974).

    Its mass from n - 1 to n is the chance of n jobs while the server is busy, which it is rho of the time.
    """
    fall, variance = sp.symbols("fall variance", positive=True)
    density = sp.Function("p")
    no_flow = variance / 2 * density(x).diff(x) + fall * density(x)
    shape = sp.dsolve(no_flow, ics={density(0): 1}).rhs
    first, second, total = (sp.integrate(shape, (x, *ends)) for ends in ((0, 1), (1, 2), (0, oo)))
    # As floats, since sympy would expand powers with huge rational exponents.
    values = {fall: sp.N(mu - lambda_val, 40), variance: sp.N(lambda_val * ca**2 + mu * cs**2, 40)}
    one_job, decay = (first / total).subs(values), (second / first).subs(values)
    jobs = lambda_val / mu * one_job * sp.diff(1 / (1 - x), x).subs(x, decay)  # sums n decay^(n - 1)
    return {"0": jobs / lambda_val, "1": decay}


@in_rationals
def two_phase_arrivals(lambda_val, mu, ca, qa, **_):
    """G/M/1, for the rational transform of degree two that has the three moments."""
    a, b, c = unknowns = sp.symbols("a b c")
    top, bottom = 1 + a * x, 1 + b * x + c * x**2
    mismatch = sp.Poly(bottom * (1 - x + (1 + ca**2) / 2 * x**2 - qa * x**3) - top, x)
    fitted = sp.solve([mismatch.nth(power) for power in (1, 2, 3)], unknowns)
    fixed_point = sp.Poly(
        (top - (1 - x * lambda_val / mu) * bottom).subs(fitted), x
    )  # x = mu (1 - sigma) / lambda
    return {"0": 1 / (lambda_val * max(fixed_point.nroots(30)))}


@in_rationals
def mxm1(lambda_batch, mu, E_X_or_batch_sizes, E_X2_or_pmf):
    batch = sum(Rational(p) * x**n for n, p in zip(E_X_or_batch_sizes, E_X2_or_pmf, strict=True))
    return {"3": _mean_from_generating_function(1 - x, mu * (1 - x) - lambda_batch * x * (1 - batch))}


@in_rationals
def erlanga(lambda_val, mu, theta, s, r, wPoints):
    chances = chain(lambda_val, [mu * min(n, s) + theta * max(n - s, 0) for n in range(1, s + r + 1)])
    queue, admitted = mean_of(chances, lambda n: max(n - s, 0)), lambda_val * (1 - chances[-1])
    return {
        "queueLengthDist": chances,
        "meanWait": queue / admitted,
        "probAbandon": theta * queue / admitted,
        "cdfWait": [
            1 - _still_waiting(chances[s:-1], s * mu, theta, Rational(t)) * lambda_val / admitted
            for t in wPoints
        ],
    }


def _still_waiting(finds, capacity, theta, time):
    """A job behind k others is patient, and k + 1 exponential stages are not over, by partial fractions."""
    rates = [capacity + theta * stage for stage in range(len(finds))]
    terms = (
        chance
        * sp.exp(-(rate + theta) * time)
        * sp.prod(other / (other - rate) for other in rates[: k + 1] if other != rate)
        for k, chance in enumerate(finds)
        for rate in rates[: k + 1]
    )
    return sp.Add(*terms)


@in_rationals
def retrial_fixed_point(lambda_val, mu, c):
    weights = balanced_weights(x, range(1, c + 1))
    carried = sp.Poly(x * sum(weights[:-1]) - lambda_val / mu * sum(weights), x)
    return {"r": max(carried.nroots(30), key=lambda root: root if root.is_real else -oo) * mu - lambda_val}


@functools.cache
def _sinusoid_response():
    """The integral of (100 + 20 sin(t - x)) exp(-x / m) over all ages, as a function of t and m."""
    t, m = sp.Symbol("t", real=True), sp.Symbol("m", positive=True)
    rate = sp.expand_trig(100 + 20 * sp.sin(t - x))
    return sp.Lambda((t, m), sp.laplace_transform(rate, x, sp.Symbol("s"), noconds=True).subs("s", 1 / m))


@in_rationals
def mtginf(ES, tvals, **_):
    load = [_sinusoid_response()(Rational(t), ES) for t in tvals]
    return {"meanNumber": load, "departureRate": [value / ES for value in load]}


def mol(s, **arguments):
    load = [value.evalf(40) for value in mtginf(**arguments)["meanNumber"]]
    return {"offeredLoad": load, "probBlockMOL": [chain(a, range(1, s + 1))[-1] for a in load]}


@in_rationals
def halfin_whitt(beta):
    below = sp.sqrt(sp.pi / 2) * sp.erfc(-beta / sp.sqrt(2)) * sp.exp(beta**2 / 2)  # mass of the normal piece
    above = sp.integrate(sp.exp(-beta * x), (x, 0, oo))
    return {"value": above / (above + below)}


@in_rationals
def maximum_of_samples(n, mean, cs2):
    if cs2 < 1:
        return {"exactFittedValue": mean * (1 + sp.sqrt(cs2) * (sp.harmonic(n) - 1))}
    p = ((1 + sp.sqrt((cs2 - 1) / (cs2 + 1))) / 2).evalf(60)
    y = sp.Symbol(
        "y"
    )  # x and y stand for the two decaying exponentials, so that each term integrates at once
    tail = sp.Poly(1 - sp.Poly(1 - p * x - (1 - p) * y, x, y) ** n, x, y)
    return {
        "exactFittedValue": sum(
            c * mean / (2 * p * i + 2 * (1 - p) * j) for (i, j), c in tail.terms() if i + j
        )
    }
