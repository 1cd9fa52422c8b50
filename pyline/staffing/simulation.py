"""Evaluating and planning by simulation, for any law of handle time and patience."""

from __future__ import annotations

import functools
import math
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from pyline import ggk
from pyline.checks import Floats, Ints
from pyline.engines.output.replications import generator, run_all, seeds
from pyline.errors import LimitError, ToleranceError
from pyline.ggk.paths import JobPath
from pyline.numerics.statistics import ratio_of_means
from pyline.staffing.exact.chain import EMPTY, Chain, distance
from pyline.staffing.laws import Law
from pyline.staffing.search.local_search import pays_to_lower
from pyline.staffing.stretches import Stretch, earlier_cycle
from pyline.staffing.study import UNLIMITED, Study
from pyline.staffing.targets import meets

MOST_CALLS = 20_000_000  # in one replication of one stretch
MOST_RESULTS = 20_000_000  # replications times intervals
_MOST_ROUNDS = 200
_FORGOTTEN = 1e-4  # a warm-up leaves this much trace of its empty start


@dataclass(frozen=True, eq=False)
class _Run:
    """A stretch with its warm-up before it and, in a cycle, the agents that follow. It starts at time 0."""

    step_edges: Floats
    expected_calls: Floats  # by the time of each step edge
    step_agents: Ints
    service_rates: Floats
    edges: Floats  # of the intervals that are measured
    agents: Ints
    closes: bool


def simulate(stretch: Stretch, study: Study, agents: Ints, executor: Executor | None) -> dict[str, Floats]:
    """Return each measure by interval, and as `name_ci` half the width of its 95% confidence interval."""
    if study.replications * len(agents) > MOST_RESULTS:
        raise LimitError(f"replications times intervals must be at most {MOST_RESULTS:,}")
    task = functools.partial(_replicate, _run_of(stretch, study, agents), study)
    own_seeds = [  # each day has calls of its own
        np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, int(stretch.intervals[0])))
        for seed in seeds(study.seed, study.replications)
    ]
    results = run_all(task, own_seeds, executor=executor)
    columns = {}
    for name in results[0]:
        top, bottom = (np.array([result[name][side] for result in results]) for side in (0, 1))
        with np.errstate(invalid="ignore"):  # a call that is never answered waits for ever
            estimate = ratio_of_means(top, bottom)
        columns[name], columns[f"{name}_ci"] = np.where(bottom.any(axis=0), estimate, np.nan)
    return columns


def _run_of(stretch: Stretch, study: Study, agents: Ints) -> _Run:
    size, extra = len(stretch.arrival_rates), 0
    if stretch.start == "periodic":
        cycles, rest = divmod(_warm_up(*earlier_cycle(stretch, study), agents), len(agents))
        extra = cycles * size + size - stretch.first_steps[-1 - rest]
    steps = np.arange(-extra, size + (extra and max(extra, size))) % size
    durations = np.diff(stretch.step_edges)[steps]
    if stretch.start == "steady":
        edges = np.array([0, 1 / stretch.service_rates[0]])  # the first step, for one handle time
        first_rates = stretch.arrival_rates[:1], stretch.service_rates[:1]
        cycle = Stretch(stretch.intervals[:1], stretch.labels[:1], edges, edges, *first_rates, "periodic")
        cycles = _warm_up(cycle, replace(study, earlier_volume=1.0), agents[:1])
        durations[0] += cycles / stretch.service_rates[0]
    step_edges = np.append(0, np.cumsum(durations))
    rates = stretch.arrival_rates[steps]
    rates[:extra] *= study.earlier_volume
    calls = np.append(0, np.cumsum(rates * durations))
    if calls[extra + size] > MOST_CALLS:
        raise LimitError(f"one replication would have more than the limit of {MOST_CALLS:,} calls")
    edges = step_edges[extra + stretch.first_steps]
    edges[0] = edges[1] - stretch.edges[1] if stretch.start == "steady" else edges[0]
    step_agents = np.repeat(agents, np.diff(stretch.first_steps))[steps]
    return _Run(step_edges, calls, step_agents, stretch.service_rates[steps], edges, agents, stretch.closes)


def _warm_up(cycle: Stretch, study: Study, agents: Ints) -> int:
    """Return the intervals in which the exponential queue forgets an empty start; more for a long tail."""
    chain = Chain(cycle, study, agents)
    settled, intervals = chain.first_state(), 1
    while True:
        state = EMPTY
        for interval in range(-intervals, 0):
            state = chain.step(interval % len(agents), state)
        if distance(state, settled) < _FORGOTTEN:
            variability = study.handle_law.distribution.scv if study.handle_law else 0
            return math.ceil(intervals * min(1 + 2 * variability, 100))
        intervals *= 2


def _draw(law: Law | None, size: int, rng: np.random.Generator) -> Floats:
    return law.sample(size, rng) if law else rng.standard_exponential(size)


def _replicate(run: _Run, study: Study, seed: np.random.SeedSequence) -> dict[str, tuple[Floats, Floats]]:
    """Return the numerator and the denominator of each measure, by interval."""
    rng, expected = generator(seed), np.interp(run.edges[-1], run.step_edges, run.expected_calls)
    in_order = np.sort(rng.random(rng.poisson(expected))) * expected
    arrivals = np.interp(in_order, run.expected_calls, run.step_edges)
    speeds = run.service_rates / run.service_rates[0]
    path = ggk.simulate(
        arrivals,
        _draw(study.handle_law, len(arrivals), rng) / run.service_rates[0],
        (run.step_edges[:-1], run.step_agents, speeds),
        patience=study.patience and study.patience * _draw(study.patience_law, len(arrivals), rng),
        capacity=study.lines if study.lines < UNLIMITED else math.inf,
        waiting_room=study.waiting_room if study.waiting_room < UNLIMITED else math.inf,
        end_of_shift=study.end_of_shift,
    )
    left = np.fmin(path.departure, path.overtime_start)
    sums = _call_sums(run, study, arrivals, path)
    sums["overtime_hours"] = _overtime(run, path, left) / 3600, np.ones(len(run.agents))
    return sums | _time_sums(run, arrivals[~path.blocked], left[~path.blocked])


def _overtime(run: _Run, path: JobPath, left: Floats) -> Floats:
    """Return the seconds that each interval's agents work after it."""
    kept = ~np.isnan(path.overtime_start)
    around_ends = run.edges + np.diff(run.edges).min() / 2
    shift_ends = path.overtime_start[kept]
    seconds = np.histogram(shift_ends, around_ends, weights=path.departure[kept] - shift_ends)[0]
    if run.closes:
        # The last team is busy for as long as each of the last calls to leave, one for each agent.
        after_closing = np.sort(left[left > run.edges[-1]])[::-1] - run.edges[-1]
        stranded = np.isinf(after_closing).sum()
        seconds[-1] += after_closing[: run.agents[-1]].sum() + stranded / run.service_rates[-1]
    return seconds


def _call_sums(run: _Run, study: Study, arrivals: Floats, path: JobPath) -> dict[str, tuple[Floats, Floats]]:
    waits, blocked, abandoned = path.start - arrivals, path.blocked, path.abandoned  # NaN if never answered
    firsts = np.searchsorted(arrivals, run.edges)

    def by_interval(values: np.ndarray) -> Floats:
        return np.diff(np.append(0, np.cumsum(values))[firsts])

    offered, answered = np.diff(firsts), ~np.isnan(waits)
    stranded = by_interval(~answered & ~blocked & ~abandoned)
    sums = {name: (by_interval(waits <= threshold), offered) for name, threshold in study.thresholds.items()}
    waited = np.where(stranded, np.inf, by_interval(np.nan_to_num(waits)))
    sums["mean_wait_s"] = waited, by_interval(answered) + stranded
    sums["delay"] = by_interval((waits != 0) & ~blocked), offered
    sums["abandonment"] = by_interval(abandoned & ~answered), offered
    sums["blocking"] = by_interval(blocked), offered
    return sums


def _time_sums(run: _Run, came: Floats, left: Floats) -> dict[str, tuple[Floats, Floats]]:
    times = np.concatenate([came, np.sort(left), run.edges])
    order = np.argsort(times, kind="stable")
    present = np.cumsum(np.repeat([1, -1, 0], [len(came), len(left), len(run.edges)])[order])
    marks = np.flatnonzero(order >= 2 * len(came))
    spans, present = np.diff(times[order][marks[0] : marks[-1] + 1]), present[marks[0] : marks[-1]]
    busy = np.minimum(present, np.repeat(run.agents, np.diff(marks)))
    queue_time, busy_time = np.add.reduceat([present - busy, busy] * spans, marks[:-1] - marks[0], axis=1)
    lengths = np.diff(run.edges)
    return {"queue": (queue_time, lengths), "occupancy": (busy_time, run.agents * lengths)}


def adjust_plan(stretch: Stretch, study: Study, agents: Ints, executor: Executor | None) -> Ints:
    """Lower each interval until it misses, then raise it until its confidence intervals meet the targets.

    Every round replays the same calls. No interval is lowered if overtime would cost what that saves.
    """
    arrivals = stretch.integral(stretch.arrival_rates)
    falling, strides = arrivals > 0, np.maximum(np.sqrt(agents) // 12, 1).astype(np.int64)
    for round_number in range(_MOST_ROUNDS):
        columns = simulate(stretch, study, agents, executor)
        worst = {
            target.column: columns[target.column]
            + columns[f"{target.column}_ci"] * (1 if target.threshold is None else -1)
            for target in study.targets
        }
        was_seen = ~np.isnan(columns["delay"])
        missed = ~meets(study.targets, worst, arrivals * was_seen)
        falling &= ~missed & was_seen & (agents - strides >= max(study.min_agents, 1))
        if falling.any():
            falling &= pays_to_lower(stretch, study, agents, falling * strides)
        if not Chain(stretch, study, agents - falling * strides).is_stable():
            falling[:] = False
        if not (falling | missed).any():
            return agents
        agents = agents + (missed * (1 + round_number // 20) - falling) * strides
    where = stretch.labels[missed.argmax()]
    raise ToleranceError(f"simulation cannot confirm the target at {where}: add replications or lines")
