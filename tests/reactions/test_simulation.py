"""Stochastic runs against the master equation and closed forms, under every selector."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from math import comb, exp, inf, perm, prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from pyline.engines.populations import draws, run, thinning
from pyline.engines.runs import Pacer
from pyline.errors import InputError, LimitError
from pyline.reactions import ExplosionError, ReactionNetwork

every_method = pytest.mark.parametrize("method", ["auto", "direct", "nrm"])
BINDING = [(0.01, "AB", "C"), (1.0, "C", "AB"), (0.002, "AA", "D"), (0.5, "D", "AA")]


def network(reactions, **parameters):
    """Species are single letters here."""
    net = ReactionNetwork(parameters=parameters)
    for rate, reactants, products in reactions:
        net.add_reaction(rate, list(reactants), list(products))
    return net


def assert_mean(samples, exact):
    assert abs(np.mean(samples) - exact) <= 4 * stats.sem(samples)


@pytest.fixture
def always_thin(monkeypatch):
    """Hand over to thinning at once, and go back to it whenever it gives up."""
    monkeypatch.setattr(run, "_FIRST_SPELL", 1)
    monkeypatch.setattr(run, "_LONGEST_SPELL", 1)
    monkeypatch.setattr(run, "_SPELL_PER_REACTION", 0)


def master_equation(reactions, initial, time):
    """The states of a finite mass-action network, and their probabilities at a time."""
    names, states, moves = list(initial), [tuple(initial.values())], []
    for origin, state in enumerate(states):
        for rate, left, right in reactions:
            if rate := rate * prod(perm(n, left.count(name)) for name, n in zip(names, state, strict=True)):
                after = tuple(
                    n - left.count(name) + right.count(name) for name, n in zip(names, state, strict=True)
                )
                states += [after] * (after not in states)
                moves.append((origin, states.index(after), rate))
    generator = np.zeros((len(states), len(states)))
    for origin, target, rate in moves:
        generator[origin, target] += rate
        generator[origin, origin] -= rate
    return states, linalg.expm(generator * time)[0]


@every_method
@pytest.mark.parametrize(
    "reactions",
    [
        [(0.3, "AB", "C"), (1.0, "C", "AB"), (0.1, "AA", "D"), (0.5, "D", "AA")],
        [(0.02, "AAB", "CD"), (0.7, "CD", "AAB"), (0.2, "BC", "CC"), (0.1, "C", "B")],
        [(1.0, "A", "C"), (0.5, "C", "A"), (0.0, "B", "A"), (0.7, "B", "DD"), (0.0, "A", "D")],
    ],
    ids=["second order", "third order", "first order"],
)
def test_distribution_solves_the_master_equation(reactions, method, always_thin):
    initial, count = {"A": 7, "B": 4, "C": 0, "D": 0}, 1500
    states, chances = master_equation(reactions, initial, 1.5)
    final = network(reactions).simulate(initial, 1.5, count, 1, method=method, times=[]).final[list(initial)]
    seen = np.bincount([states.index(tuple(row)) for row in final.to_numpy()], minlength=len(states))
    groups = np.where(chances * count > 10, np.arange(len(states)), chances.argmax())
    observed, expected = (
        np.bincount(groups, values)[np.unique(groups)] for values in (seen, chances * count)
    )
    assert stats.chisquare(observed, expected).pvalue > 1e-3


@every_method
def test_immigration_and_death_are_poisson_at_every_time(method):
    times = np.array([0.5, 2, 6])
    runs = network([(2000, "", "A"), (1, "A", "")]).simulate(
        {}, 6, 200, 2, times=times, warmup=2, method=method
    )
    for counts, mean in zip(runs.paths[:, :, 0].T, 2000 * (1 - np.exp(-times)), strict=True):
        assert_mean(counts, mean)
        assert_mean((counts - mean) ** 2, mean)
    assert_mean(runs.time_average["A"], 2000 * (1 - (exp(-2) - exp(-6)) / 4))
    assert_mean(runs.events, 2000 * (12 - (1 - exp(-6))))


@pytest.mark.parametrize("each", [1, 12, 300])
def test_thinning_keeps_the_stationary_law_of_a_large_network(each):
    net, size = ReactionNetwork(), 60
    for i in range(size):
        net.add_reaction(1 + i % 3, [f"X{i}"], [f"X{(i + 1) % size}"])
    shares = 1 / (1 + np.arange(size) % 3)
    shares, total = shares / shares.sum(), size * each
    initial = dict(zip(net.species, np.random.default_rng(0).multinomial(total, shares), strict=True))
    runs = net.simulate(initial, 3000 / each, 12, 3)
    assert_mean(runs.time_average.iloc[:, ::3].sum(axis=1), total * shares[::3].sum())
    assert (runs.paths.sum(axis=2) == total).all()


def test_auto_thins_among_many_and_not_among_few(monkeypatch):
    fired, advance = [], thinning._advance

    def counting(*arguments):
        fired.append(advance(*arguments))
        return fired[-1]

    monkeypatch.setattr(thinning, "_advance", counting)
    for size, method, low, high in [(10_000, "auto", 0.9, 1), (2, "auto", 0, 0.1), (10_000, "nrm", 0, 0)]:
        fired.clear()
        runs = network([(size, "", "A"), (1, "A", "")]).simulate(
            {"A": size}, 1e5 / size, seed=1, method=method
        )
        assert low <= sum(count for count, _ in fired) / runs.events[0] <= high


@every_method
def test_rates_far_apart_leave_no_trace_on_each_other(method):
    net = network([(1e17 / 3, "B", "C"), (0.1, "", "B"), (0.7, "", "A"), (1e-17, "D", "")])
    runs = net.simulate({"D": 1}, 1000, 40, 1, method=method)
    assert_mean(runs.final["A"], 700)
    assert_mean(runs.final["C"], 100)
    assert (runs.maximum["B"] == 1).all() and (runs.paths >= 0).all() and runs.final["D"].all()


@every_method
def test_a_rate_expression_gives_the_multiserver_queue(method):
    net = network([(1.5, "", "Q"), ("mu * min(Q, 2)", "Q", "")], mu=1)
    assert_mean(net.simulate({}, 5000, 20, 4, warmup=200, method=method).time_average["Q"], 24 / 7)


@every_method
def test_a_reaction_waits_for_its_reactants(method):
    runs = network([(0.5, "", "Q"), ("1", "Q", "")]).simulate({}, 4000, 20, 5, warmup=100, method=method)
    assert_mean(runs.time_average["Q"], 1)
    assert network([("5 * A", "AA", "")]).simulate({"A": 7}, 100, method=method).final["A"][0] == 1


@every_method
def test_extinction_ends_the_run(method):
    runs = network([(1, "A", "")]).simulate({"A": 20}, 1e12, 400, 6, method=method)
    assert (runs.events == 20).all() and not runs.paths[:, 1:].any() and (runs.maximum["A"] == 20).all()
    assert_mean(runs.extinction_time, sum(1 / n for n in range(1, 21)))
    assert_mean(runs.time_average["A"] * 1e12, 20)
    assert network([(1, "A", "")]).simulate({}, 1, method=method).extinction_time[0] == 0
    assert np.isnan(network([(1, "", "A")]).simulate({}, 1, method=method).extinction_time[0])


def test_extinction_is_seen_while_thinning(always_thin):
    runs = network([(1, "A", "")]).simulate({"A": 3}, 3, 300, 7)
    assert (runs.extinction_time.notna() == (runs.final["A"] == 0)).all()
    assert_mean(runs.final["A"] == 1, comb(3, 1) * exp(-3) * (1 - exp(-3)) ** 2)


@every_method
def test_average_and_maximum_are_those_of_the_path(method, always_thin):
    times = np.linspace(1, 3, 200_001)
    runs = network(BINDING).simulate({"A": 150, "B": 100}, 3, seed=8, times=times, warmup=1, method=method)
    assert runs.time_average.to_numpy()[0] == pytest.approx(runs.paths[0].mean(axis=0), rel=1e-5)
    assert (runs.maximum.to_numpy() == runs.paths.max(axis=1)).all()
    assert (runs.final.to_numpy() == runs.paths[:, -1]).all()


@every_method
@pytest.mark.parametrize("size", [30, 3000])
@pytest.mark.parametrize("reactions", [BINDING, [(0.3, "A", "B"), (0.7, "B", "C"), (1.1, "C", "A")]])
def test_neither_grid_nor_chunks_nor_workers_change_a_run(reactions, method, size, monkeypatch):
    def results(**options):
        runs = network(reactions).simulate({"A": size, "B": size}, 2e4 / size, 3, 9, method=method, **options)
        return runs.final.to_numpy().tolist(), runs.time_average.to_numpy().tolist(), runs.events.tolist()

    usual = results()
    with ThreadPoolExecutor(2) as pool:
        assert results(executor=pool) == usual
    assert results(times=np.linspace(0, 2e4 / size, 5000), workers=1) == usual

    def in_small_chunks(_, step, _samples, until):
        while step(97, until) == 97:
            pass

    monkeypatch.setattr(Pacer, "advance", in_small_chunks)
    assert results() == usual


sides = st.text("ABC", max_size=3)


@given(st.lists(st.tuples(st.floats(0.01, 2), sides, sides), min_size=1, max_size=6), st.integers(-40, 40))
def test_the_unit_of_time_changes_nothing_and_closed_networks_conserve(reactions, power):
    balanced = [(rate, left, (right + left)[: len(left)]) for rate, left, right in reactions] + [
        (1, "ABC", "ABC")
    ]
    runs = [
        network([(rate * unit, *rest) for rate, *rest in balanced]).simulate(
            {"A": 9, "B": 5}, 2 / unit, seed=1
        )
        for unit in (1, 2.0**power)
    ]
    assert (runs[0].paths == runs[1].paths).all() and (runs[0].paths >= 0).all()
    assert (runs[0].paths.sum(axis=2) == 14).all()
    assert runs[1].time_average.sum(axis=1)[0] == pytest.approx(14)


@every_method
def test_failures_are_explained(method):
    with pytest.raises(ExplosionError, match="A passed 100,000 at time"):
        network([(1, "AA", "AAA")]).simulate({"A": 5}, 10, 3, method=method, max_count=1e5)
    with pytest.raises(ExplosionError, match="overflows"):
        network([(1e305, "AA", "AAA")]).simulate({"A": 5}, 10, method=method)
    with pytest.raises(InputError, match=r"\(2.5 - A\) has the negative rate -0.5 at time .*A = 3"):
        network([("2.5 - A", "", "A"), (100, "", "B")]).simulate({}, 1000, method=method)
    with pytest.raises(InputError, match=r"undefined at time 0, when A = 0"):
        network([("A / A", "", "A")]).simulate({}, 1, method=method)
    with pytest.raises(InputError, match="infinite"):
        network([("1 / A", "", "B"), (1, "A", "")]).simulate({"A": 2}, 1000, method=method)
    with pytest.raises(LimitError, match="max_events"):
        network([(1e200, "A", "A")]).simulate({"A": 1}, 1, method=method, max_events=1e4)


def test_explosion_is_caught_by_default():
    with pytest.raises(ExplosionError, match="explodes"):
        network([(1, "A", "A" * 100)]).simulate({"A": 1}, 100)


def test_models_results_and_experiments_pickle():
    class Pickling(ThreadPoolExecutor):
        def submit(self, *call):
            return super().submit(*pickle.loads(pickle.dumps(call)))

    net = network([*BINDING, ("min(A, 1)", "", "")])
    runs = net.simulate({"A": 50, "B": 50}, 5, 4, 1)
    with Pickling(1) as pool:
        again = pickle.loads(pickle.dumps(net)).simulate(
            {"A": 50, "B": 50}, 5, 4, 1, executor=pool, max_count=inf
        )
    assert pickle.loads(pickle.dumps(again)).trajectories.equals(runs.trajectories)


def test_blocks_of_draws_are_numpys_sfc64_and_its_logarithm():
    block = draws.new_draws(np.random.default_rng(1))
    lanes = [np.random.SFC64() for _ in range(draws.BLOCK)]
    for lane, words in zip(lanes, block.streams[:-1].reshape(3, -1).T, strict=True):
        lane.state = lane.state | {"state": {"state": np.append(words, block.streams[-1])}}
    for _ in range(3):
        with np.errstate(over="ignore"):
            draws.refill(block)
        first, second = (np.array([lane.random_raw(2) for lane in lanes]).T >> 12) / 2**52
        assert (block.numbers[: draws.BLOCK] == first).all()
        assert block.numbers[draws.BLOCK :] == pytest.approx(-np.log1p(-second), rel=1e-15, abs=0)
    for x in (1.0, 1 - 2.0**-52, 0.5**0.5, 2.0**-52):
        assert draws._minus_log(x) == pytest.approx(-np.log(x), rel=1e-15, abs=0)
