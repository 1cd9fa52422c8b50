"""LINE's example scripts run unchanged, and their models and tables stand comparison with LINE's."""

import numpy as np
import pytest

import pyline
from conformance.differences import assert_agrees
from conformance.extent import RUNS_ALL
from conformance.line_process import line_examples
from conformance.pins import departure, read_pins
from conformance.script_recorder import run_script
from conformance.script_verdicts import REFUSED, SCRIPTS, Verdict, check_script, judge
from conformance.structs import assert_same_model

SLICE = [
    "gallery_cqn", "gallery_hyphyp1_linear", "gallery_mmap1_multiclass", "test_gallery_erlm1",
    "test_gallery_mm1_prio", "test_gallery_merl1_reentrant", "test_gallery_mm1_ps_multiclass", "cl_closed",
    "cqn_lcfs_multiclass", "cqn_multiserver_nc", "cs_implicit", "cs_transient_class", "oqn_oneline",
    "tut01_mm1_basics", "tut03_repairmen", "tut04_lb_routing",
]  # fmt: skip

# Where pyline falls short, with a bound on its relative error.
SHORTFALLS = {
    ("cdf_respt_distrib", "FLD"): 0.004,  # LINE's error is 0.0036
    ("example_fluid_momentclosure", "FLD"): 0.0043209,  # the same closure; LINE's error is 1e-8 less
    ("init_state_ps", "FLD"): 0.006,  # LINE's error is 0.0031
}


@pytest.mark.parametrize("name", [name for name in (SCRIPTS if RUNS_ALL else SLICE) if name not in REFUSED])
def test_script(line, record_property, name):
    outcomes, model, document = check_script(line.call, name)
    if name.startswith("gallery_"):  # these only build a model
        assert_same_model(model, pyline.model_from_dict(document))
    for outcome in outcomes.values():
        record_property("table", outcome.verdict.value)
    pinned = read_pins().get(name, {})
    assert outcomes.keys() == pinned.keys()
    for position, outcome in outcomes.items():
        assert not departure(outcome, pinned[position])


def test_only_listed_tables_are_pinned_as_shortfalls():
    for name, pinned in read_pins().items():
        for pin in pinned.values():
            if pin.verdict in (Verdict.FARTHER, Verdict.MISSES):
                assert pin.error < SHORTFALLS.get((name, pin.solver), 0), (name, pin)


@pytest.mark.parametrize("name", ["MVA", "FLD", "LDES"])
@pytest.mark.parametrize("factor", [10, 1.1])
def test_a_table_that_is_too_large_departs_from_its_pin_even_where_line_fails(name, factor):
    solver = getattr(pyline, name)(pyline.gallery_cqn(), verbose=False)
    pin = judge(name, solver, None)
    assert pin.verdict is Verdict.LINE_FAILS
    assert not departure(pin, pin)
    for measure in ("qlen", "util", "respt", "tput"):
        setattr(solver.result, measure, factor * getattr(solver.result, measure))
    assert departure(judge(name, solver, None), pin)


@pytest.mark.parametrize("name", REFUSED)
def test_invalid_scripts_are_refused(name):
    with pytest.raises(pyline.LineError, match=REFUSED[name]):
        run_script(pyline, line_examples() / SCRIPTS[name], [])["model"].struct()


def state_probability(script, lib=None):
    """The first solver's probability for the state that the script sets at its last station."""
    if lib is None:
        import line_solver as lib
    created = []
    run_script(lib, script, created, most=1)
    solver = created[0][1]
    return float(np.ravel(solver.getProbAggr(solver.model.getStations()[-1]))[0])


@pytest.mark.parametrize(
    "name", [name for name in SCRIPTS if "statepr" in name] if RUNS_ALL else ["statepr_aggr"]
)
def test_state_probabilities(line, name):
    script = line_examples() / SCRIPTS[name]
    theirs = line.call(state_probability, script, time_limit=600)
    assert_agrees(name, "line-3.0.8.0", state_probability(script, pyline), theirs, rtol=1e-8)
