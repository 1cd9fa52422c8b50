"""Approximations and bounds for GI/G/1 and GI/G/k queues from a few moments. Arrays broadcast.

`ca` and `cs` are the coefficients of variation of the times between arrivals and of service. Each function
returns (W, rhohat): the mean time in the system, and L / (1 + L), the load of an M/M/1 queue that holds
as many jobs. An unstable queue gives (inf, 1).
"""

from math import inf

import numpy as np

from pyline.api.qsys.closed_form.broadcasting import closed_form, divide, require
from pyline.api.qsys.closed_form.erlang import blocking, delay_from_blocking
from pyline.checks import Values
from pyline.distributions.phase_type import shorter_erlang

Pair = tuple[Values, Values]

_IDLE = 1e-100  # a load at which every formula has reached its limit for no arrivals
_EXPONENTIAL_BAND = 0.1  # of cs² around 1, within which qsys_gg1 draws on the G/M/1 solution


def _result(load: Values, mu: Values, excess: Values, slack: Values) -> Pair:
    """Return (W, rhohat) of a queue whose mean wait is `excess / slack` service times."""
    response = divide(excess, slack) + 1.0
    return response / mu, divide(load, load + 1.0 / response, 1.0)


def _allen_cunneen(rho: Values, mu: Values, ca: Values, cs: Values, correction: Values = 1.0) -> Pair:
    return _result(rho, mu, 0.5 * (ca * ca + cs * cs) * correction * rho, 1.0 - rho)


@closed_form
def qsys_gig1_approx_allencunneen(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat): the M/M/1 wait times (ca² + cs²)/2 (Allen 1978). Exact for M/G/1.

    >>> qsys_gig1_approx_allencunneen(0.5, 1, 2, 1)
    (3.5, 0.636364)
    """
    return _allen_cunneen(lambda_val / mu, mu, ca, cs)


@closed_form
def qsys_gig1_approx_heyman(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat) by Heyman's (1975) diffusion, which gives Allen's formula. Exact for M/G/1.

    >>> qsys_gig1_approx_heyman(0.5, 1, 1, 0)
    (1.5, 0.428571)
    """
    return _allen_cunneen(lambda_val / mu, mu, ca, cs)


@closed_form
def qsys_gig1_approx_marchal(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat): Kingman's bound, scaled to be exact for M/G/1 (Marchal 1976). Approximate.

    >>> qsys_gig1_approx_marchal(0.99, 1, 2, 1)[0]
    249.99
    """
    rho = lambda_val / mu
    service = rho * cs * (rho * cs)
    return _result(rho, mu, rho * (0.5 + 0.5 * cs * cs) * (ca * ca + service) / (1.0 + service), 1.0 - rho)


def _smooth_arrival_exponent(rho: Values, ca2: Values, cs2: Values) -> Values:
    """Krämer and Langenbach-Belz's exponent per unit of slack, for ca < 1."""
    return (1.0 - ca2) * (1.0 - ca2) / (1.5 * rho * (ca2 + cs2) + _IDLE)


@closed_form
def qsys_gig1_approx_klb(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat) by Krämer and Langenbach-Belz (1976). Approximate; exact for M/G/1 and D/D/1.

    >>> qsys_gig1_approx_klb(0.5, 1, 0.5, 1)[0]
    1.463011
    """
    rho, ca2, cs2 = lambda_val / mu, ca * ca, cs * cs
    bursty = (ca2 - 1.0) / (ca2 + 4.0 * cs2 + _IDLE)
    exponent = np.where(ca2 < 1.0, _smooth_arrival_exponent(rho, ca2, cs2), bursty)
    return _allen_cunneen(rho, mu, ca, cs, np.exp(-abs(1.0 - rho) * exponent))


@closed_form
def qsys_gig1_approx_whitt(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat) as in Whitt's (1983) QNA: `klb` for ca < 1, else `allencunneen`. Approximate.

    >>> qsys_gig1_approx_whitt(0.5, 1, 3, 1)[0]
    6.0
    """
    rho = lambda_val / mu
    exponent = _smooth_arrival_exponent(rho, np.minimum(ca * ca, 1.0), cs * cs)
    return _allen_cunneen(rho, mu, ca, cs, np.exp(-abs(1.0 - rho) * exponent))


def _log_decay(rho: Values, ca: Values, cs: Values) -> Values:
    """The logarithm of the factor by which a diffusion's queue lengths fall off; 0 if unstable."""
    return 2.0 * np.minimum(rho - 1.0, 0.0) / (rho * (ca * ca) + (cs * cs + _IDLE))


@closed_form
def qsys_gig1_approx_kobayashi(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 by Kobayashi's (1974) diffusion, in which the server is idle 1 - rho of the time. Approximate.

    Returns W and the factor by which the chances of longer queues fall off.

    >>> qsys_gig1_approx_kobayashi(0.5, 1, 1, 1)
    (2.055148, 0.513417)
    """
    log_decay = _log_decay(lambda_val / mu, ca, cs)
    return divide(1.0 / mu, -np.expm1(log_decay)), np.exp(log_decay)


@closed_form
def qsys_gig1_approx_gelenbe(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat) by a diffusion with a geometric queue length (Gelenbe 1975). Approximate.

    >>> qsys_gig1_approx_gelenbe(0.5, 1, 1, 1)
    (2.055148, 0.506800)
    """
    rho = lambda_val / mu
    slack = -np.expm1(_log_decay(rho, ca, cs))
    return _result(rho, mu, 1.0 - slack, slack)


@closed_form
def qsys_gig1_approx_kimura(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat) by LINE's form of Kimura's (1986) interpolation. Exact for M/G/1.

    It ignores `ca` when cs = 1, so prefer `klb` for arrivals that are far from Poisson.

    >>> qsys_gig1_approx_kimura(0.5, 1, 1, 2)[0]
    3.5
    """
    rho = lambda_val / mu
    return _result(rho, mu, rho * ((ca * ca + cs * cs) / (1.0 + ca * ca)), 1.0 - rho)


def _third_moment_ratio(ca: Values, q0: Values, qa: Values) -> Values:
    require(
        (ca <= 1.0) | (q0 <= qa * (1 + 1e-9)), "qa must be at least q0, which is its lowest possible value"
    )
    return q0 / qa


@closed_form
def qsys_gig1_approx_myskja(
    lambda_val: Values, mu: Values, ca: Values, cs: Values, q0: Values, qa: Values
) -> Pair:
    """GI/G/1 as (W, rhohat) from three moments of the arrivals (Myskja 1990). Exact for M/G/1.

    `qa` is E[X³] / (6 E[X]³) of the time X between arrivals, and `q0` its lowest value for that `ca`.

    >>> qsys_gig1_approx_myskja(0.5, 1, 2, 1, 6.25, 10)[0]
    3.482318
    """
    rho = lambda_val / mu
    weight = np.exp(np.minimum(np.log(_third_moment_ratio(ca, q0, qa)) * (1.0 / (rho + _IDLE) - rho), 600.0))
    excess = rho * (1.0 + cs * cs) + weight * (ca * ca - 1.0)
    return _result(rho, mu, np.maximum(0.5 * excess, 0.0), 1.0 - rho)


@closed_form
def qsys_gig1_approx_myskja2(
    lambda_val: Values, mu: Values, ca: Values, cs: Values, q0: Values, qa: Values
) -> Pair:
    """GI/G/1 as (W, rhohat) by Myskja's (1991) refinement, with the arguments of `myskja`.

    Approximate, and exact for M/G/1 and H2/M/1. A `qa` that is out of reach of laws with two phases
    counts as the nearest within reach.

    >>> qsys_gig1_approx_myskja2(0.5, 1, 1.0001, 2, 1.0002, 1.0002)[0]
    3.500
    """
    rho = lambda_val / mu
    ratio, ra, rs = _third_moment_ratio(ca, q0, qa), 0.5 + 0.5 * ca * ca, 0.5 + 0.5 * cs * cs
    skew = divide(np.maximum((qa - ra * ra) * (ra - 1.0), 0.0), (ra - 1.0) * (ra - 1.0), 0.0)
    lead = rs - 0.5 * ra + 0.5 * skew * (1.0 - rho) / (rho + _IDLE)
    tuning = (1.0 + 1.0 / ra) * (1.0 - rs) * (1.0 - ratio * ratio * ratio) * (1.0 - rho * rho * rho)
    extra = np.maximum((cs * cs + tuning) * (ra - 1.0), -lead * lead)
    root = np.sqrt(lead * lead + extra)
    surplus = np.where(lead > 0.0, divide(extra, root + lead), root - lead)
    return _result(rho, mu, np.maximum(rho * rs + surplus, 0.0), 1.0 - rho)


@closed_form
def qsys_gig1_ubnd_kingman(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """An upper bound on (W, rhohat) of any GI/G/1 queue (Kingman 1962). It is tight in heavy traffic only.

    >>> qsys_gig1_ubnd_kingman(0.5, 1, 1, 1)[0]
    3.5
    """
    rho = lambda_val / mu
    load = rho + 1e-300
    return _result(load, mu, 0.5 * (ca * ca / load + rho * (cs * cs)), 1.0 - rho)


def qsys_gig1_approx_kingman(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """GI/G/1 as (W, rhohat), approximated by Kingman's (1962) upper bound.

    >>> qsys_gig1_approx_kingman(0.9, 1, 1, 1)[0]
    11.05556
    """
    return qsys_gig1_ubnd_kingman(lambda_val, mu, ca, cs)


@closed_form
def qsys_gig1_lbnd(lambda_val: Values, mu: Values, ca: Values, cs: Values) -> Pair:
    """A lower bound on (W, rhohat) of any GI/G/1 queue: a job that never waits. Exact for D/D/1.

    `qsys_gig1_bnds_extremal` has the tight bound of Stoyan (1983).

    >>> qsys_gig1_lbnd(1, 2, 1, 1)
    (0.5, 0.333333)
    """
    stable = lambda_val < mu
    return np.where(stable, 1.0 / mu, inf), np.where(stable, lambda_val / (lambda_val + mu), 1.0)


def gm1_idle_chance(rho: Values, ca2: Values) -> Values:
    """Return 1 - sigma of a stable G/M/1 queue whose arrival law is fitted to two moments.

    The law is a balanced hyperexponential for ca > 1, and otherwise a mixture of Erlang laws (Tijms 2003).
    """
    rho = rho + _IDLE
    product, lead = 2.0 * rho * (1.0 - rho) / (1.0 + ca2), rho - 0.5
    root = np.sqrt(lead * lead + product)
    bursty = np.where(lead > 0.0, divide(product, root + lead), root - lead)
    if np.all(ca2 >= 1.0):
        return bursty
    return np.where(ca2 >= 1.0, bursty, _erlang_idle_chance(rho, np.minimum(np.maximum(ca2, 1e-15), 1.0)))


def _erlang_idle_chance(rho: Values, ca2: Values) -> Values:
    """Solve u = 1 - A(mu u), for the transform A of the arrivals, by Newton steps that fall from 1."""
    phases = np.ceil(1.0 / ca2)
    shorter = shorter_erlang(phases, ca2)
    scale, idle = 1.0 / ((phases - shorter) * rho), 1.0
    for _ in range(100):
        x = idle * scale
        reached = -np.expm1(np.log1p(shorter * x) - phases * np.log1p(x))
        slope = (1.0 - reached) * scale * (phases / (1.0 + x) - shorter / (1.0 + shorter * x))
        step = divide(idle - reached, 1.0 - slope, 0.0)
        idle = idle - np.maximum(step, 0.0)
        if np.all(step <= 1e-9 * idle):
            break
    return idle


def _gm1_correction(rho: Values, ca2: Values) -> Values:
    """The G/M/1 wait over Allen's."""
    idle = gm1_idle_chance(rho, ca2)
    return divide((1.0 - idle) * (1.0 - rho), idle * rho * (0.5 + 0.5 * ca2), 1.0)


@closed_form
def qsys_gg1(lambda_val: Values, mu: Values, ca2: Values, cs2: Values) -> Pair:
    """GI/G/1 as (W, rhohat) from the squared coefficients of variation `ca2` and `cs2`.

    Exact for M/G/1, and for G/M/1 with a fitted arrival law (Tijms 2003). Elsewhere it is Allen's
    approximation, into which the G/M/1 solution fades as `cs2` moves 0.1 away from 1.

    >>> qsys_gg1(0.8, 1, 1 / 49, 1)[0]
    2.7395
    """
    rho, distance = lambda_val / mu, abs(cs2 - 1.0)
    near = (distance < _EXPONENTIAL_BAND) & (rho < 1.0) & (ca2 != 1.0)
    excess = 0.5 * (ca2 + cs2) * rho
    if near.any():
        loads, variations, distances = (np.broadcast_to(x, near.shape)[near] for x in (rho, ca2, distance))
        excess = np.array(excess)
        excess[near] *= 1 + (1 - distances / _EXPONENTIAL_BAND) * (_gm1_correction(loads, variations) - 1)
    return _result(rho, mu, excess, 1.0 - rho)


def _whole_power(x: Values, n: Values) -> Values:
    """Squaring an array is ten times as quick as numpy's power."""
    return x**n if np.ndim(n) or n < 3 else _whole_power(x, n // 2) ** 2 * (x if n % 2 else 1.0)


@closed_form
def qsys_gigk_approx(lambda_val: Values, mu: Values, ca: Values, cs: Values, k: Values) -> Pair:
    """GI/G/k as (W, rhohat) by Allen's formula with a rough chance of waiting (Bolch et al. 2006).

    Approximate; the source switches formulas at load 0.7. Prefer `qsys_gigk_approx_whitt` for many servers.

    >>> qsys_gigk_approx(1.6, 1, 1, 1, 2)[0]
    2.8
    """
    load = lambda_val / mu
    rho = np.minimum(load / k, 1.0)
    power = _whole_power(rho, k)
    delayed = np.where(rho > 0.7, 0.5 * (power + rho), np.sqrt(power * rho))
    return _result(load, mu, 0.5 * (ca * ca + cs * cs) * delayed, k - load)


def _scaled_mmk(load: Values, mu: Values, k: Values, factor: Values) -> Pair:
    return _result(load, mu, factor * delay_from_blocking(k, load, blocking(k, load)), k - load)


@closed_form
def qsys_gigk_approx_kingman(lambda_val: Values, mu: Values, ca: Values, cs: Values, k: Values) -> Pair:
    """GI/G/k as (W, rhohat): the M/M/k wait times (ca² + cs²)/2 (Kingman 1965). Exact for M/M/k and M/G/1.

    >>> qsys_gigk_approx_kingman(950, 1, 1, 1, 1000)[0]
    1.001365
    """
    return _scaled_mmk(lambda_val / mu, mu, k, 0.5 * (ca * ca + cs * cs))


def _cosmetatos_factors(load: Values, k: Values) -> Pair:
    """The waits of M/D/k and of D/M/k, each over half that of M/M/k."""
    odds = abs(k - load) / (load + _IDLE)
    gamma = np.minimum(odds * ((k - 1.0) * (np.sqrt(4.0 + 5.0 * k) - 2.0) / (16.0 * k)), 0.24)
    return 1.0 + gamma, (1.0 - 4.0 * gamma) * np.exp(odds * (-2.0 / 3.0))


@closed_form
def qsys_gigk_approx_cosmetatos(lambda_val: Values, mu: Values, ca: Values, cs: Values, k: Values) -> Pair:
    """GI/G/k as (W, rhohat), between M/M/k and Cosmetatos's (1975) M/D/k and D/M/k. Approximate.

    The part of `ca`² or `cs`² above 1 adds to the wait as in `qsys_gigk_approx_kingman`.

    >>> qsys_gigk_approx_cosmetatos(1.6, 1, 1, 0, 2)[0]
    1.900984
    """
    load, ca2, cs2 = lambda_val / mu, ca * ca, cs * cs
    mdk, dmk = _cosmetatos_factors(load, k)
    a, s = np.minimum(ca2, 1.0), np.minimum(cs2, 1.0)
    factor = a * s + 0.5 * (a * (1.0 - s) * mdk + (1.0 - a) * s * dmk + (ca2 - a) + (cs2 - s))
    return _scaled_mmk(load, mu, k, factor)


@closed_form
def qsys_gigk_approx_whitt(lambda_val: Values, mu: Values, ca: Values, cs: Values, k: Values) -> Pair:
    """GI/G/k as (W, rhohat) by Whitt (1993), "Approximations for the GI/G/m queue". Exact for M/M/k.

    >>> qsys_gigk_approx_whitt(1.6, 1, 2, 1, 2)[0]
    5.500266
    """
    load, ca2, cs2 = lambda_val / mu, ca * ca, cs * cs
    mdk, dmk = _cosmetatos_factors(load, k)
    total = ca2 + cs2
    equal = np.exp(np.log(np.minimum(0.5 * (mdk + dmk), 1.0)) * np.maximum(2.0 - total, 0.0))
    bursty = divide(4.0 * (ca2 - cs2) * mdk + cs2 * equal, 4.0 * ca2 - 3.0 * cs2, 0.0) * total
    smooth = 0.5 * ((cs2 - ca2) * dmk + (cs2 + 3.0 * ca2) * equal)
    return _scaled_mmk(load, mu, k, 0.5 * np.where(ca2 > cs2, bursty, smooth))
