"""M/G/1 under preemptive disciplines that look at job sizes, by integrating the response time over size.

Only a mean and a coefficient of variation cs are given, so a class's sizes are taken to be a balanced
hyperexponential for cs > 1, a mixture of two adjacent Erlang laws for cs < 1 (Tijms 2003), and constant for
cs = 0. The formulas are collected in Wierman and Harchol-Balter (2003).
"""

from collections.abc import Callable
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from pyline.api.qsys.arguments import FULL_LOAD, require_stable
from pyline.api.qsys.scheduling.job_classes import checked_classes, with_occupancy
from pyline.checks import Floats
from pyline.distributions.phase_type import rare_branch, shorter_erlang
from pyline.numerics.gauss import WEIGHTS, panel_rule, running_integral
from pyline.numerics.poisson import poisson_pmf

_LEAST_SPREAD = 1e-7  # a narrower density is lost in the rounding of its argument
_ROOT_STEPS = np.arange(-4.5, 6.6, 0.5)  # the root of an Erlang variable of rate 1 has a deviation near 1/2


class _Sizes(NamedTuple):
    """The arriving jobs, tabulated at sizes x, with one row per panel."""

    x: Floats
    widths: Floats
    rate_above: Floats  # the arrival rate of jobs larger than x
    slack_below: Floats  # 1 minus the load of jobs smaller than x
    slack_up_to: Floats  # likewise for jobs of size x at most
    square_up_to: Floats  # the rate of arrival of squared size, from jobs of size x at most


def _erlang_parts(mean: float, spread: float) -> list[tuple[float, float, float]]:
    """Return the probability, phases and phase rate of each branch."""
    scv = max(spread, _LEAST_SPREAD) ** 2
    if scv > 1:
        rare = rare_branch(scv)
        return [(share, 1.0, 2 * share / mean) for share in (rare, 1 - rare)]
    phases = float(ceil(1 / scv))
    shorter = shorter_erlang(phases, scv)
    parts = [(shorter, phases - 1), (1 - shorter, phases)]
    return [(share, k, (phases - shorter) / mean) for share, k in parts if share > 1e-15]


def _edges(phases: Floats, speeds: Floats, constants: list[float]) -> Floats:
    """Cut the sizes into panels that resolve every branch. A constant size gets a panel of no width."""
    roots = np.maximum(np.sqrt(phases) + _ROOT_STEPS, 0.5)
    grain = np.ldexp(0.5, np.frexp(roots / speeds)[1])  # rounding to it lets similar branches share edges
    edges = {0.0, *constants, *(np.rint(roots * roots / speeds / grain) * grain).ravel().tolist()}
    return np.array(sorted([*edges, *set(constants)]))


def _class_masses(means: list[float], spreads: list[float]) -> tuple[Floats, Floats, Floats]:
    """Return the nodes, the panels' widths, and each class's density there; 0 for a constant size."""
    parts = [
        (owner, share * speed * poisson_pmf(k, k), k, speed)
        for owner, (mean, spread) in enumerate(zip(means, spreads, strict=True))
        for share, k, speed in (_erlang_parts(mean, spread) if spread else ())
    ]
    owners, peaks, phases, speeds = np.array(parts).reshape(-1, 4).T[:, :, None]
    constants = [mean for mean, spread in zip(means, spreads, strict=True) if not spread]
    x, widths = panel_rule(_edges(phases, speeds, constants))
    relative = speeds / phases * x.ravel()
    logs = (phases - 1) * np.log(relative) - phases * (relative - 1)
    mixing = (owners == np.arange(len(means))) * peaks
    return x, widths, mixing.T.dot(np.exp(np.maximum(logs, -500))).reshape(-1, *x.shape)


def _mean_times(classes: tuple[Floats, ...], response: Callable[[_Sizes], Floats]) -> tuple[Floats, float]:
    rates, means, spreads = classes
    load = rates.dot(means)
    if 0 in spreads.tolist():
        require_stable(load)  # small constant jobs could have finite times, but large ones have none
    elif load >= FULL_LOAD:
        return with_occupancy(rates, means + inf)
    x, widths, densities = _class_masses(means.tolist(), spreads.tolist())
    arriving = np.dot(rates, densities.reshape(len(rates), -1)).reshape(x.shape)
    work = arriving * x
    square = running_integral(work * x, widths)
    backwards = np.array([arriving, work])[:, ::-1, ::-1]
    rate_above, slack = running_integral(backwards, widths[::-1])[:, ::-1, ::-1]
    slack_below = slack_up_to = slack + (1 - load)
    masses = densities * (widths * WEIGHTS)
    for owner in (spreads == 0).nonzero()[0]:
        rate, size = rates[owner], means[owner]
        masses[owner] = x == size
        rate_above = rate_above + rate * (x < size)
        slack_below = slack_below + rate * size * (x <= size)
        slack_up_to = slack_up_to + rate * size * (x < size)
        square += rate * size**2 * (x >= size)
    times = response(_Sizes(x, widths, rate_above, slack_below, slack_up_to, square))
    masses = masses.reshape(len(rates), -1)
    return with_occupancy(rates, masses.dot(times.ravel()) / masses.sum(axis=1))


def _shortest_remaining(sizes: _Sizes) -> Floats:
    x, widths, rate_above, below, up_to, square = sizes
    return (square + x * x * rate_above) / (2 * below * up_to) + running_integral(1 / below, widths)


def _shortest_job(sizes: _Sizes) -> Floats:
    return (sizes.x + sizes.square_up_to / (2 * sizes.slack_up_to)) / sizes.slack_below


def _least_served(sizes: _Sizes) -> Floats:
    x, _, rate_above, _, up_to, square = sizes
    slack = up_to - x * rate_above
    return (x + (square + x * x * rate_above) / (2 * slack)) / slack


def qsys_mg1_srpt(lambda_vec: Any, mu_vec: Any, cs_vec: Any) -> tuple[Floats, float]:
    """M/G/1 that serves the shortest remaining time first; results as `qsys_mg1_prio`.

    Exact (Schrage and Miller 1966) for sizes that are balanced hyperexponential (cs > 1), mixed Erlang
    (cs <= 1) or constant (cs = 0). Equal jobs are served in order of arrival.

    >>> qsys_mg1_srpt([0.8], [1], [1])[0].item()
    2.352773
    """
    return _mean_times(checked_classes(lambda_vec, mu_vec, cs_vec), _shortest_remaining)


def qsys_mg1_psjf(lambda_vec: Any, mu_vec: Any, cs_vec: Any) -> tuple[Floats, float]:
    """M/G/1 that preempts for the job of least original size; results as `qsys_mg1_prio`.

    Exact (Wierman and Harchol-Balter 2003) for the sizes and ties of `qsys_mg1_srpt`.

    >>> qsys_mg1_psjf([0.8], [1], [0.5])[0].item()
    2.859886
    """
    return _mean_times(checked_classes(lambda_vec, mu_vec, cs_vec), _shortest_job)


def qsys_mg1_fb(lambda_vec: Any, mu_vec: Any, cs_vec: Any) -> tuple[Floats, float]:
    """M/G/1 shared among the jobs with the least attained service; results as `qsys_mg1_prio`.

    Exact (Schrage 1967) for the sizes of `qsys_mg1_srpt`.

    >>> qsys_mg1_fb([0.8], [1], [2])[0].item()
    3.762321
    """
    return _mean_times(checked_classes(lambda_vec, mu_vec, cs_vec), _least_served)
