"""The staffing evaluator against values that sympy derives from the definitions. Times are in hours."""

import pytest
import sympy as sp

from pyline import staffing
from pyline.staffing import Demand

t, u = sp.symbols("t u", nonnegative=True)


def test_steady_state_from_the_balance_equations_in_rationals():
    rate, agents, lines, theta = 5, 3, 7, sp.Rational(1, 2)
    deaths = [min(n, agents) + max(n - agents, 0) * theta for n in range(lines + 2)]
    p = sp.symbols(f"p:{lines + 1}")
    balance = [rate * p[n] - deaths[n + 1] * p[n + 1] for n in range(lines)]
    law = sp.solve([*balance, sum(p) - 1], p)
    p = [law[symbol] for symbol in p]
    # The density of an answer after waiting t, with n calls ahead: each step up the queue must beat patience.
    density, on_time, answered, wait = None, sum(p[:agents]), sum(p[:agents]), 0
    for n in range(agents, lines):
        step = deaths[n] * sp.exp(-(deaths[n] + theta) * t)
        density = (
            step
            if density is None
            else sp.integrate(sp.expand(step.subs(t, t - u) * density.subs(t, u)), (u, 0, t))
        )
        for term in sp.Add.make_args(sp.expand(density)):
            size, decay = term.subs(t, 0), -sp.diff(term, t).subs(t, 0) / term.subs(t, 0)
            on_time += p[n] * size / decay * (1 - sp.exp(-decay / 4))
            answered += p[n] * size / decay
            wait += p[n] * size / decay**2
    expected = {
        "service_level": on_time,
        "mean_wait_s": 3600 * wait / answered,
        "delay": sum(p[agents:lines]),
        "abandonment": 1 - answered - p[lines],
        "blocking": p[lines],
        "queue": sum((n - agents) * p[n] for n in range(agents, lines + 1)),
    }
    settings = {"aht": "1h", "patience": "2h", "lines": lines, "target": "80%/15m", "start": "steady"}
    row = staffing.evaluate(Demand.from_counts([rate], "1h"), agents, **settings).iloc[0]
    assert row[list(expected)].tolist() == pytest.approx(
        [float(value) for value in expected.values()], rel=1e-10
    )


def test_a_wait_across_a_change_of_staff():
    """Nobody answers in the first hour, then one agent does. Two lines; half an hour to answer."""
    rate, mu = 2, 3
    empty, one = sp.exp(-rate * t), rate * t * sp.exp(-rate * t)
    half = sp.Rational(1, 2)
    on_time = sp.integrate(sp.expand(empty + one * (1 - sp.exp(-mu * (t - half)))), (t, half, 1))
    wait = sp.integrate(empty * (1 - t) + one * (1 - t + sp.Rational(1, mu)), (t, 0, 1))
    admitted = sp.integrate(empty + one, (t, 0, 1))
    demand = Demand.from_counts([rate, 1], "1h")
    row = staffing.evaluate(demand, [0, 1], aht="20m", lines=2, target="80%/30m").iloc[0]
    assert row["service_level"] == pytest.approx(float(on_time), rel=1e-10)
    assert row["mean_wait_s"] == pytest.approx(float(3600 * wait / admitted), rel=1e-10)
    assert row["blocking"] == pytest.approx(float(1 - admitted), rel=1e-10)


def test_the_mean_number_present_under_a_rate_function():
    """With patience equal to handle time, the mean is the rate convolved with exp(-t)."""
    rate = 6 + t**2
    mean = sp.integrate(rate.subs(t, u) * sp.exp(u - t), (u, 0, t))
    path = staffing.trajectory(
        Demand.from_rate(sp.lambdify(t, rate), "3h", "1h"), [4, 9, 6], aht="1h", patience="1h"
    )
    assert path["present"].tolist() == pytest.approx(
        [float(mean.subs(t, hour)) for hour in (1, 2, 3)], rel=1e-10
    )
