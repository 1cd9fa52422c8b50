"""On seeded random networks every solver agrees with sympy, and so with the others; so does the jar."""

from functools import cache

import numpy as np
import pytest

import pyline
from conformance import balance_equations, random_networks
from conformance.differences import assert_agrees
from conformance.extent import RUNS_ALL
from pyline.compare import compare

SEEDS = range(28 if RUNS_ALL else 3)
PRODUCT_FORM = ["closed_product_form", "open_product_form"]
FAMILIES = [*PRODUCT_FORM, "closed_general", "open_with_losses"]
MEASURES = ("QLen", "Util", "Tput")


@cache
def solved(family, seed, adapt=None):
    plan = getattr(random_networks, family)(seed)
    if adapt:
        adapt(plan)
    is_infinite = family == "open_product_form"
    derive = balance_equations.open_product_form if is_infinite else balance_equations.finite_network
    return random_networks.build(plan), derive(plan)


def means(solver, stations):
    return np.array([solver.avg_qlen(), solver.avg_util(), solver.avg_tput()])[:, :stations]


def networks(families):
    return pytest.mark.parametrize(
        ("family", "seed"), [(family, seed) for family in families for seed in SEEDS]
    )


@pytest.mark.parametrize("name", ["MVA", "NC"])
@networks(PRODUCT_FORM)
def test_product_form_solvers_are_exact(name, family, seed):
    model, exact = solved(family, seed)
    solver = getattr(pyline, name)(model)
    assert solver.result.exact
    assert means(solver, exact.shape[1]) == pytest.approx(exact, rel=1e-10)


@networks(FAMILIES)
def test_ctmc_is_exact(family, seed):
    model, exact = solved(family, seed)
    assert means(pyline.CTMC(model), exact.shape[1]) == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(("name", "method"), [("SSA", "nrm"), ("LDES", "default")])
@networks(FAMILIES)
def test_simulations_are_within_their_intervals(name, method, family, seed):
    model, exact = solved(family, seed)
    solver = getattr(pyline, name)(model, method, samples=1_000_000, seed=seed, confint=0.99999)
    widths = np.array([solver.half_widths()[measure] for measure in MEASURES])[:, : exact.shape[1]]
    assert (np.abs(means(solver, exact.shape[1]) - exact) <= widths).all()
    assert np.median(widths / exact) < 0.05


# The jar gets the same networks without what it lacks, or is listed as getting wrong in networks.toml.


def for_its_ctmc(plan):
    in_place_of = {"LCFSPR": "PS", "HOL": "FCFS", "LCFS": "FCFS", "SIRO": "FCFS"}
    for station in plan.stations:
        station.discipline, station.factors = in_place_of.get(station.discipline, station.discipline), (1,)
        if station.discipline == "PS" and any(phases > 1 for _, phases in station.laws):
            station.servers = 1


def for_its_formulas(plan):
    for station in plan.stations[:-1]:  # leaves one Delay at most
        station.discipline = station.discipline.replace("INF", "PS")
    for station in plan.stations:
        station.discipline, station.servers, station.factors = (
            station.discipline.replace("LCFSPR", "PS"),
            1,
            (1,),
        )


def for_its_nrm(plan):
    size = len(plan.stations)
    for station in plan.stations:
        station.discipline, station.factors = "INF" if station.discipline == "INF" else "PS", (1,)
        station.laws = [(mean, 1) for mean, _ in station.laws]
    for station, jobclass in plan.routing:
        leaves = plan.arrival_rates and station == size - 1
        plan.routing[station, jobclass] = {} if leaves else {((station + 1) % size, jobclass): 1}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("name", "method", "family", "adapt"),
    [
        ("CTMC", "default", "closed_product_form", for_its_ctmc),
        ("CTMC", "default", "closed_general", for_its_ctmc),
        ("MVA", "exact", "closed_product_form", for_its_formulas),
        ("MVA", "exact", "open_product_form", for_its_formulas),
        ("NC", "exact", "closed_product_form", for_its_formulas),
    ],
)
def test_the_jars_exact_solvers_agree(jar, name, method, family, adapt, seed):
    model, exact = solved(family, seed, adapt)
    ours, theirs = (getattr(pyline, name)(model, method, lang=lang) for lang in ("python", "java"))
    assert means(ours, exact.shape[1]) == pytest.approx(exact, rel=1e-10)
    assert_agrees(f"{name} on {family} {seed}", "jar-2.0.40", ours.avg()[:4], theirs.avg()[:4], rtol=1e-8)


@networks(PRODUCT_FORM)
def test_nrm_agrees_with_the_jars_nrm(jar, family, seed):
    model, _ = solved(family, seed, for_its_nrm)
    comparison = compare(model, "SSA", method="nrm", samples=100_000, seed=seed + 1)
    assert comparison.agrees, comparison
