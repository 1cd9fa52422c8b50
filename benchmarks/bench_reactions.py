"""Reaction networks beside rebop, per event on one core, and the mean field beside plain scipy."""

import numpy as np
import rebop
from scipy import integrate

from benchmarks.harness import Case, Units
from pyline.reactions import FluidBuffer, ReactionNetwork

EVENTS = 2_000_000
SIR = [(0.003, ["S", "I"], ["I", "I"]), (1.0, ["I"], ["R"])]


def birth_death(each):
    return [(float(each), [], ["A"]), (1.0, ["A"], [])], {"A": each}


def endemic(each):
    reactions = [(2 / each, ["S", "I"], ["I", "I"]), (2.0, ["I"], ["R"]), (2.0, ["R"], ["S"])]
    return reactions, dict.fromkeys("SIR", each)


def ring(size, each, rate=lambda _: 1.0):
    names = [f"A{i}" for i in range(size)]
    return [(rate(name), [name], [names[i - 1]]) for i, name in enumerate(names)], dict.fromkeys(names, each)


def binding(size, each):
    """Neighbours in a ring bind in pairs, and part."""
    reactions, initial = [], {}
    for i in range(size // 2):
        pair, bound = [f"A{i}", f"A{(i + 1) % (size // 2)}"], [f"C{i}"]
        reactions += [(1 / each, pair, bound), (1.0, bound, pair)]
        initial |= {pair[0]: each, bound[0]: each}
    return reactions, initial


def built(kind, reactions):
    network = kind()
    for reaction in reactions:
        network.add_reaction(*reaction)
    return network


def per_event(name, model, target=2.0, method="auto"):
    """rebop does not count its events, so its count is its run length times the rate that we measure."""
    reactions, initial = model
    ours, theirs = built(ReactionNetwork, reactions), built(rebop.Gillespie, reactions)
    trial = EVENTS / sum(initial.values())
    pace = ours.simulate(initial, trial, seed=0).events[0] / trial
    their_events = EVENTS * min(1, 20 / len(reactions))

    def simulate():
        return Units(ours.simulate(initial, EVENTS / pace, seed=1, method=method).events[0])

    def peer(sparse):
        def run():
            theirs.run(initial, their_events / pace, 100, rng=1, sparse=sparse, var_names=list(initial)[:3])
            return Units(their_events)

        return run

    peers = {"rebop, sparse": peer(True)} | ({"rebop, dense": peer(False)} if len(reactions) < 10 else {})
    return Case(f"{len(reactions):,} reactions: {name}", simulate, peers, target)


def many_epidemics(count):
    ours, theirs, initial = built(ReactionNetwork, SIR), built(rebop.Gillespie, SIR), {"S": 990, "I": 10}
    return Case(
        f"{count:,} epidemic(s) among 1,000 people, whole call",
        lambda: ours.simulate(initial, 30, count, seed=1, workers=1).final,
        {"rebop": lambda: [theirs.run(initial, 30, 100, rng=seed) for seed in range(count)]},
    )


def mean_field():
    ours, times = built(ReactionNetwork, SIR), np.linspace(0, 30, 101)

    def slopes(_, y):
        return [-0.003 * y[0] * y[1], 0.003 * y[0] * y[1] - y[1], y[1]]

    return Case(
        "Mean field of an epidemic, with its averages and maxima",
        lambda: ours.mean_field({"S": 990, "I": 10}, times)["I"],
        {
            "solve_ivp": lambda: integrate.solve_ivp(
                slopes, (0, 30), [990, 10, 0], "LSODA", times, rtol=1e-10, atol=1e-24
            )
        },
        target=None,
    )


def cases():
    yield per_event("birth and death, 100 individuals", birth_death(100), 1.0)
    yield per_event("birth and death, 3 individuals", birth_death(3), 1.0)
    yield per_event("endemic SIRS, 3,000 individuals", endemic(1000), 1.0)
    yield per_event("ring, 3 of each species", ring(3, 3), 1.0)
    for size in (10, 100, 1000):
        yield per_event("ring, 100 of each species", ring(size, 100))
        yield per_event("binding, 100 of each species", binding(size, 100))
        yield per_event("ring, 3 of each species", ring(size, 3))
    yield per_event("binding, 3 of each species", binding(10, 3))
    yield per_event("binding, 10,000 of each species", binding(10, 10_000))
    yield per_event(
        "saturating rate expressions", ring(10, 100, lambda name: f"200 * {name} / (100 + {name})")
    )
    for size in (10, 100, 1000):
        yield per_event('ring, method="nrm"', ring(size, 100), None, "nrm")
    yield per_event("ring, 100 of each species", ring(10_000, 100))
    yield many_epidemics(1)
    yield many_epidemics(1000)
    yield mean_field()
    inflow = np.arange(1e6), np.random.default_rng(1).exponential(size=10**6)
    yield Case(
        "Fluid buffer, a million changes of flow", lambda: FluidBuffer(5, inflow, 1).solve(1e6).summary()
    )
