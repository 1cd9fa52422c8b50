"""Exact means of a planned network, from its balance equations in rationals. Nothing here uses pyline.

A station's state is (jobs in service, waiting jobs in order of arrival), and a job is (class, phase).
Each function returns QLen, Util and Tput as an array [3, stations, classes].
"""

from collections import defaultdict

import numpy as np
import sympy
from sympy import QQ, Rational
from sympy.polys.matrices import DomainMatrix

_SHARING = ("INF", "PS", "DPS")


def _speeds(station, state):
    """The share of a server that each job in service gets, times the load factor."""
    serving, waiting = state
    factor = station.factors[min(len(serving) + len(waiting), len(station.factors)) - 1]
    if station.discipline == "DPS":
        return [factor * Rational(jobclass + 1, sum(r + 1 for r, _ in serving)) for jobclass, _ in serving]
    if station.discipline == "PS":
        return [factor * min(1, Rational(station.servers, len(serving))) for _ in serving]
    return [factor] * len(serving)


def _admit(station, state, jobclass):
    serving, waiting = state
    job = (jobclass, 0)
    if len(serving) + len(waiting) == station.capacity:
        return state
    if station.discipline in _SHARING or len(serving) < station.servers:
        return tuple(sorted((*serving, job))), waiting
    if station.discipline == "LCFSPR":
        return (job,), waiting + serving
    return serving, (*waiting, job)


def _refill(station, serving, waiting):
    """Yield the states after a server falls free, with their probabilities."""
    if not waiting:
        yield (serving, waiting), 1
        return
    picks = {
        "FCFS": [0],
        "HOL": [waiting.index(min(waiting))],
        "LCFS": [len(waiting) - 1],
        "LCFSPR": [len(waiting) - 1],
        "SIRO": range(len(waiting)),
    }[station.discipline]
    for pick in picks:
        state = tuple(sorted((*serving, waiting[pick]))), waiting[:pick] + waiting[pick + 1 :]
        yield state, Rational(1, len(picks))


def _with(state, index, local):
    return (*state[:index], local, *state[index + 1 :])


def _arrive(plan, state, index, jobclass):
    return _with(state, index, _admit(plan.stations[index], state[index], jobclass))


def _moves(plan, state):
    """Yield (next state, rate, the station and class that completed a job or None)."""
    for jobclass, rate in enumerate(plan.arrival_rates):
        yield _arrive(plan, state, 0, jobclass), rate, None
    for index, (station, (serving, waiting)) in enumerate(zip(plan.stations, state, strict=True)):
        for position, speed in enumerate(_speeds(station, state[index])):
            (jobclass, phase), others = serving[position], serving[:position] + serving[position + 1 :]
            mean, phases = station.laws[jobclass]
            rate = speed * phases / mean
            if phase + 1 < phases:
                yield (
                    _with(state, index, (tuple(sorted((*others, (jobclass, phase + 1)))), waiting)),
                    rate,
                    None,
                )
                continue
            row = plan.routing[index, jobclass]
            for local, chance in _refill(station, others, waiting):
                left = _with(state, index, local)
                yield left, rate * chance * (1 - sum(row.values())), (index, jobclass)
                for target, share in row.items():
                    yield _arrive(plan, left, *target), rate * chance * share, (index, jobclass)


def _explore(plan):
    state = (((), ()),) * len(plan.stations)
    for jobclass, jobs in enumerate(plan.population):
        for _ in range(jobs):
            state = _arrive(plan, state, 0, jobclass)
    moves, pending = {}, [state]
    while pending:
        state = pending.pop()
        if state not in moves:
            moves[state] = [move for move in _moves(plan, state) if move[1]]
            pending += [target for target, _, _ in moves[state]]
    return moves


def _stationary(moves):
    index = {state: position for position, state in enumerate(moves)}
    flows = defaultdict(lambda: defaultdict(lambda: QQ(0)))
    for state, leaving in moves.items():
        for target, rate, _ in leaving:
            flows[index[target]][index[state]] += QQ.convert(rate)
            flows[index[state]][index[state]] -= QQ.convert(rate)
    rows = {row: {column: flow for column, flow in entries.items() if flow} for row, entries in flows.items()}
    (weights,) = DomainMatrix(rows, (len(index),) * 2, QQ).nullspace().to_Matrix().tolist()
    total = sum(weights)
    return [weight / total for weight in weights]


def finite_network(plan):
    """For a closed network, or an open one in which every station has a capacity."""
    moves = _explore(plan)
    qlen, util, tput = means = np.zeros((3, len(plan.stations), len(plan.classes)), dtype=object)
    for state, probability in zip(moves, _stationary(moves), strict=True):
        for index, (station, (serving, waiting)) in enumerate(zip(plan.stations, state, strict=True)):
            for jobclass, _ in serving + waiting:
                qlen[index, jobclass] += probability
            for (jobclass, _), speed in zip(serving, _speeds(station, state[index]), strict=True):
                util[index, jobclass] += probability * speed / (station.servers * max(station.factors))
        for _, rate, completed in moves[state]:
            if completed:
                tput[completed] += probability * rate
    return means.astype(float)


def open_product_form(plan):
    """By the BCMP theorem: the traffic equations, and then a birth-death sum for each station."""
    flow = {pair: sympy.Symbol(f"flow{pair}") for pair in plan.routing}
    inflow = {pair: 0 if pair[0] else plan.arrival_rates[pair[1]] for pair in flow}
    for pair, row in plan.routing.items():
        for target, share in row.items():
            inflow[target] += share * flow[pair]
    solution = sympy.solve([flow[pair] - inflow[pair] for pair in flow], list(flow.values()))
    means = []
    for index, station in enumerate(plan.stations):
        tput = np.array([solution[flow[index, jobclass]] for jobclass in plan.classes])
        loads = tput * [mean for mean, _ in station.laws]
        load, servers, x = loads.sum(), station.servers, sympy.Symbol("x")
        below = sum(x**n / sympy.factorial(n) for n in range(servers))
        constant = below + x**servers / sympy.factorial(servers) / (1 - x / servers)
        jobs = load if station.discipline == "INF" else (x * constant.diff(x) / constant).subs(x, load)
        means.append([jobs * loads / load, loads / servers, tput])
    return np.array(means, dtype=float).swapaxes(0, 1)
