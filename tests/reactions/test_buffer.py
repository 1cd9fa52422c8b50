"""The fluid buffer against hand calculation, conservation and small time steps."""

from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyline.errors import InputError
from pyline.reactions import FluidBuffer

schedules = st.dictionaries(st.integers(0, 12), st.integers(0, 9), max_size=6).map(
    lambda rates: (sorted(rates), [rates[time] for time in sorted(rates)])
)


def rate_at(schedule, time):
    return [0, *(rate for start, rate in zip(*schedule, strict=True) if start <= time)][-1]


def test_fills_spills_and_runs_dry():
    path = FluidBuffer(10, ([0, 6], [3, 0]), 1, initial=2).solve(20)
    assert path.trajectory.reset_index().to_numpy().tolist() == [
        [0, 2, 0, 0],
        [4, 10, 0, 0],
        [6, 10, 4, 0],
        [16, 0, 4, 0],
        [20, 0, 4, 4],
    ]
    assert path.summary().tolist() == [0, 4.7, 10, 4, 4]
    assert path.level_at([1, 11]).tolist() == [4, 5]
    assert len(path.plot().axes[0].lines) == 3


@given(st.sampled_from([0, 1, 7.3, inf]), schedules, schedules, st.integers(0, 5))
def test_agrees_with_small_steps(capacity, inflow, outflow, warmup):
    level, levels, spilled, unmet = min(capacity, 2), [], 0, 0
    path = FluidBuffer(capacity, inflow, outflow, level).solve(10, warmup=warmup)
    for step in range(2000):
        free = level + (rate_at(inflow, step // 200) - rate_at(outflow, step // 200)) / 200
        before, level = level, min(max(free, 0), capacity)
        if step >= 200 * warmup:
            levels.append((before + level) / 2)
            spilled, unmet = spilled + max(free - level, 0), unmet + max(level - free, 0)
    assert [path.final, path.spilled, path.unmet] == pytest.approx([level, spilled, unmet], abs=1e-9)
    assert path.time_average == pytest.approx(np.mean(levels), abs=1e-4)


@given(schedules, schedules, st.sampled_from([1e-9, 3600, 1e12]))
def test_the_unit_of_time_changes_nothing(inflow, outflow, unit):
    rescaled = [(np.multiply(times, unit), np.divide(rates, unit)) for times, rates in (inflow, outflow)]
    usual = FluidBuffer(5, inflow, outflow).solve(15).summary().tolist()
    assert FluidBuffer(5, *rescaled).solve(15 * unit).summary().tolist() == pytest.approx(usual, abs=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FluidBuffer(-1, 1, 1), "capacity"),
        (lambda: FluidBuffer(1, 1, 1, initial=2), "initial"),
        (lambda: FluidBuffer(1, -1, 1), "inflow"),
        (lambda: FluidBuffer(1, 1, [1, 2]), "outflow must be a rate or a pair"),
        (lambda: FluidBuffer(1, ([0, 1], [1]), 1), "one rate for each time"),
        (lambda: FluidBuffer(1, ([1, 0], [1, 1]), 1), "rising"),
        (lambda: FluidBuffer(1, 1, 1).solve(0), "t_end"),
        (lambda: FluidBuffer(1, 1, 1).solve(1).level_at(2), "t_end"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
