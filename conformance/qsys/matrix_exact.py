"""Exact values for the matrix-analytic, size-based and Lindley formulas, from their definitions."""

import functools
import itertools

import mpmath
import numpy as np
import sympy as sp
from sympy import Rational, oo

x = sp.Symbol("x", positive=True)


def in_rationals(derive):
    """Pass floats, and arrays of them, on as the fractions that they are."""
    fractions = np.frompyfunc(lambda value: Rational(float(value)), 1, 1)

    def converted(value):
        if isinstance(value, dict):
            return {key: converted(item) for key, item in value.items()}
        return fractions(np.asarray(value)) if isinstance(value, (float, list, np.ndarray)) else value

    return functools.wraps(derive)(lambda **arguments: derive(**converted(arguments)))


def _balance(rates):
    """Solve a chain given as {(state, next state): rate}."""
    states = sorted({state for pair in rates for state in pair})
    flows = sp.zeros(len(states))
    for (source, target), rate in rates.items():
        flows[states.index(target), states.index(source)] += rate
        flows[states.index(source), states.index(source)] -= rate
    weights = flows.to_DM().nullspace().to_Matrix()
    return dict(zip(states, weights / sum(weights), strict=True))


def _finite_buffer(D0, D1, alpha, T, room):
    """The chain of (jobs, arrival phase, service phase); an idle server has its next phase drawn already."""
    exits, rates = -T.sum(axis=1), {}
    arrival, service = range(len(D0)), range(len(T))
    for n, i, j in itertools.product(range(room + 1), arrival, service):
        moves = [((n, k, j), D0[i, k]) for k in arrival if k != i]
        moves += [((min(n + 1, room), k, j), D1[i, k]) for k in arrival]
        moves += [((n, i, k), T[j, k]) for k in service if n and k != j]
        moves += [((n - 1, i, k), exits[j] * alpha[k]) for k in service if n]
        for target, rate in moves:
            rates[(n, i, j), target] = rates.get(((n, i, j), target), 0) + rate
    table = np.zeros((room + 1, len(D0)), object)
    for (n, i, _), chance in _balance(rates).items():
        table[n, i] += chance
    return table


def _lost(table, events):
    return table[-1] @ events.sum(axis=1) / (table.sum(axis=0) @ events.sum(axis=1))


@in_rationals
def mapg1k(D0, D1, svc, K):
    table = _finite_buffer(D0, D1, svc["alpha"], svc["T"], K)
    return {"plevel": table.sum(axis=1), "pKvec": table[-1], "lossProbability": _lost(table, D1)}


@in_rationals
def mmapg1k(D0, D1c, svc, K):
    table = _finite_buffer(D0, D1c.sum(axis=0), svc["alpha"], svc["T"], K)
    return {"plevel": table.sum(axis=1), "lossRatio": [_lost(table, events) for events in D1c]}


@in_rationals
def mg1k_loss(lambda_val, service_pdf, K):
    speed = Rational(service_pdf.args[0])
    erlang = np.array([1, 0]), np.array([[-speed, speed], [0, -speed]])
    return {"2": _finite_buffer(np.array([[-lambda_val]]), np.array([[lambda_val]]), *erlang, K)[-1].sum()}


def _balanced(D0, D1):
    D0 = sp.Matrix(D0 - np.diag((D0 + D1).sum(axis=1)))
    return D0, sp.Matrix(D1)


def _two_phase_wait(D0, D1, transform):
    """The workload's transform x idle (x + D0 + D1 transform)^-1 has no pole at a positive x."""
    D0, D1 = _balanced(D0, D1)
    phases = sp.Matrix([[(D0 + D1)[1, 0], (D0 + D1)[0, 1]]]) / -(D0 + D1).trace()
    rate, matrix = sum(phases * D1), x * sp.eye(2) + D0 + D1 * transform
    determinant = matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]
    root = sp.nsolve(determinant / x, x, -2 * D0.trace(), prec=60)
    idle = matrix.subs(x, root)[0, :]  # so that it cancels the pole
    idle *= (1 + rate * transform.diff(x).subs(x, 0)) / sum(idle)
    near = matrix.subs(x, Rational(1, 10**15)).evalf(80)
    return 10**15 - sum(idle * near.adjugate() * D1) / near.det() / rate


@in_rationals
def mapd1(D0, D1, s, c=1):
    return {"mean_waiting_time": _two_phase_wait(D0, D1, sp.exp(-s * x))}


@in_rationals
def mapg1(D0, D1, service_moments):
    """For the balanced hyperexponential law."""
    mean, square = service_moments
    share = (1 + sp.sqrt(1 - 2 * mean**2 / square).evalf(80)) / 2
    transform = sum(p / (1 + x * mean / (2 * p)) for p in (share, 1 - share))
    return {"meanWaitingTime": _two_phase_wait(D0, D1, transform)}


@in_rationals
def mapm1(D0, D1, mu):
    return {"meanWaitingTime": _two_phase_wait(D0, D1, mu / (mu + x))}


@in_rationals
def mapmap1(D0_arr, D1_arr, D0_srv, D1_srv):
    """Neuts's matrix-geometric form, with the plain fixed point of R."""
    arrival, service, same = _balanced(D0_arr, D1_arr), _balanced(D0_srv, D1_srv), sp.eye(2)
    idle, up = (mpmath.matrix(sp.kronecker_product(block, same)) for block in arrival)
    local, down = (mpmath.matrix(sp.kronecker_product(same, block)) for block in service)
    R, stay = mpmath.zeros(4), -((idle + local) ** -1)
    for _ in range(200):
        R = (up + R * R * down) * stay
    sums = (mpmath.eye(4) - R) ** -1 * mpmath.ones(4, 1)
    equations = idle + R * down
    equations[:, 0] = sums
    return {"meanQueueLength": (equations**-1 * (mpmath.eye(4) - R) ** -1 * R * sums)[0]}


def _renewal_wait(transform, mu, c, sigma):
    """Takács's formula as textbooks print it."""
    products = list(
        itertools.accumulate(
            (transform(j * mu) for j in range(1, c + 1)), lambda a, f: a * f / (1 - f), initial=1
        )
    )
    total = 1 / (1 - sigma)
    for j in range(1, c + 1):
        spare = 1 - transform(j * mu)
        total += sp.binomial(c, j) / (products[j] * spare) * (c * spare - j) / (c * (1 - sigma) - j)
    return 1 / (total * c * mu * (1 - sigma) ** 2)


@in_rationals
def phmc(alpha, T, mu, c=1):
    rates, start = sp.Matrix(T), sp.Matrix([alpha]) / alpha.sum()
    law = sp.cancel((start * (x * sp.eye(len(T)) - rates).inv() * -rates * sp.ones(len(T), 1))[0])
    roots = sp.real_roots(sp.numer(sp.together(law.subs(x, c * mu * (1 - x)) - x)))
    sigma = min(root.evalf(50) for root in roots if root > 0)
    return {"mean_waiting_time": _renewal_wait(lambda s: law.subs(x, s), mu, c, sigma)}


@in_rationals
def dmc(lambda_arr, mu, c):
    load = lambda_arr / (c * mu)
    sigma = (-load * sp.LambertW(-sp.exp(-1 / load) / load)).evalf(50)
    return {"mean_waiting_time": _renewal_wait(lambda s: sp.exp(-s / lambda_arr).evalf(50), mu, c, sigma)}


@in_rationals
def mdc(lambda_arr, s, c):
    load = lambda_arr * s / c
    turns = [sp.exp(2 * sp.pi * sp.I * k / c - load).evalf(50) for k in range(1, c)]
    roots = sum(1 / (1 + sp.LambertW(-load * turn) / load) for turn in turns)
    return {"mean_waiting_queue": roots + (c * load**2 - c + 1) / (2 * (1 - load))}


def _residual(rates, speeds, spreads):
    return (rates * (1 + spreads**2) / speeds**2).sum() / 2


@in_rationals
def priorities(lambda_vec, mu_vec, cs_vec):
    """Cobham's equations: a job waits for the residual, for those waiting, and for better later ones."""
    waits, loads = sp.symbols(f"w:{len(mu_vec)}"), lambda_vec / mu_vec
    equations = [
        _residual(lambda_vec, mu_vec, cs_vec) + loads[: k + 1] @ waits[: k + 1] + (loads[:k].sum() - 1) * wait
        for k, wait in enumerate(waits)
    ]
    return {"0": np.array(next(iter(sp.linsolve(equations, waits)))) + 1 / mu_vec}


@in_rationals
def setf(lambda_vec, mu_vec, cs_vec):
    return {"0": 1 / mu_vec + _residual(lambda_vec, mu_vec, cs_vec) / (1 - (lambda_vec / mu_vec).sum())}


@in_rationals
def lrpt(lambda_vec, mu_vec, cs_vec):
    """The busy period that starts with the work found and the job itself."""
    slack = 1 - (lambda_vec / mu_vec).sum()
    return {"0": (1 / mu_vec + _residual(lambda_vec, mu_vec, cs_vec) / slack) / slack}


def size_based(discipline):
    """Integrate the response time of a job of size x, for exponential classes."""

    @in_rationals
    def derive(lambda_vec, mu_vec, cs_vec):
        classes = list(zip(lambda_vec, mu_vec, strict=True))
        above, load, square = (
            sum(rate * sp.exp(-mu * x) for rate, mu in classes),
            sum(rate / mu * sp.lowergamma(2, mu * x) for rate, mu in classes),
            sum(rate / mu**2 * sp.lowergamma(3, mu * x) for rate, mu in classes),
        )
        square += x**2 * above if discipline != "psjf" else 0
        load += x * above if discipline == "fb" else 0
        times = []
        for mu in mu_vec:
            residence = (1 if discipline == "srpt" else mu * x) / (1 - load)
            integrand = (residence + mu * square / (2 * (1 - load) ** 2)) * sp.exp(-mu * x)
            times.append(
                mpmath.quad(sp.lambdify(x, integrand, "mpmath"), [0, 4, 16, 150], method="gauss-legendre")
            )
        return {"0": times}

    return derive


@in_rationals
def lindley_moment(lambda_, mu, Wn, m):
    """Integrate over the two-sided exponential density of service minus interarrival time."""
    rate, speed, wait = sp.symbols("rate speed wait", positive=True)
    up = sp.integrate(sp.expand((wait + x) ** m) * sp.exp(-speed * x), (x, 0, oo))
    down = sp.integrate(sp.expand((wait - x) ** m) * sp.exp(-rate * x), (x, 0, wait))
    moment = (rate * speed / (rate + speed) * (up + down)).subs({rate: lambda_, speed: mu})
    return {"value": [moment.subs(wait, w) for w in Wn]}


def mm1_lindley(lambda_, mu, Wn):
    first, second = (np.array(lindley_moment(lambda_=lambda_, mu=mu, Wn=Wn, m=m)["value"]) for m in (1, 2))
    return {"mean": first, "var": second - first**2}


@in_rationals
def tandem_path(A, S):
    """A job starts at a station once it has left the one before, and the job before has left this one."""
    left = np.zeros((len(S) + 1, S.shape[1] + 1), object)
    left[2:, 0] = A[:-1].cumsum()
    for job, station in np.ndindex(S.shape):
        left[job + 1, station + 1] = max(left[job + 1, station], left[job, station + 1]) + S[job, station]
    return {"departure": left[1:, 1:], "W": np.diff(left[1:], axis=1) - S}
