"""Every getter has the shape and the meaning of LINE's, solver by solver, or is a known difference."""

import re

import numpy as np
import pytest

import pyline
from conformance.differences import known_differences
from conformance.getter_calls import MODELS, SOLVERS, answers

MEASURES = ("QLen", "Util", "RespT", "ResidT", "Tput", "WaitT", "ArvR")
NAMES = [
    *MEASURES[:-1], *(f"Avg{measure}{by}" for measure in MEASURES for by in ("", "Chain")),
    *(f"Avg{by}{form}" for by in ("", "Node", "Chain", "Sys") for form in ("", "Table")),
    "AvgSysRespT", "AvgSysTput", "Name", "CdfRespT", "PerctRespT", "TranAvg", "TranCdfRespT", "Moments",
    "Prob", "ProbSys", "ProbSysAggr", "ProbNormConstAggr", "Generator", "InfGen", "StateSpace",
    "StateSpaceAggr", "SteadyState", "ConfidenceIntervals", "SampleCount", "TotalSimulatedTime",
]  # fmt: skip
CALLS = [
    *(f"get{name}()" for name in NAMES),
    *(f"getProb{kind}({node})" for kind in ("", "Aggr") for node in ("queue", 0, 1, 2)),
    "getCdfRespT(1, 0)", "getPerctRespT([50, 90])", "getPerctRespT([50, 90], 1)", "sample(queue, 20)",
    "sampleAggr(queue, 20)", "sampleSys(20)", "sampleSysAggr(20)",
]  # fmt: skip
# Of these only the shape counts. The values rest on a grid, a seed, the order of states or a curve's shape.
SHAPE_ONLY = re.compile(r"Cdf|Perct|Tran|sample|Sample|Simulated|State|Moments|CTMC getProb\(\)")
TOLERANCES = {"FLD": 0.25, "SSA": 0.1, "LDES": 0.1}
LABELS = ("station", "class", "percentiles", "Percentile", "columns")


def matches(ours, theirs, rtol):
    """Compare containers, fields and, unless `rtol` is None, numbers. pyline may have more fields."""
    if type(ours) is not type(theirs) and not {type(ours), type(theirs)} <= {int, float}:
        return False
    if isinstance(theirs, dict):
        return all(
            name in ours and matches(ours[name], value, 1e-9 if name in LABELS else rtol)
            for name, value in theirs.items()
        )
    if isinstance(theirs, (list, tuple)):
        return len(ours) == len(theirs) and all(map(matches, ours, theirs, [rtol] * len(ours)))
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if theirs.dtype.kind not in "fi":
        return np.array_equal(ours, theirs)
    if rtol is None:
        return ours.ndim == theirs.ndim and ours.shape[1:] == theirs.shape[1:]
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=rtol, atol=rtol / 4)


def differing_calls(line, solver, model):
    """The calls that LINE answers, and pyline answers otherwise or not at all."""
    ours, theirs = answers(solver, model, CALLS, pyline), line.call(answers, solver, model, CALLS)
    answered = [call for call, answer in theirs.items() if not isinstance(answer, Exception)]
    assert len(answered) >= 12, theirs
    rtol = TOLERANCES.get(solver, 1e-4)
    return [
        call
        for call in answered
        if not matches(ours[call], theirs[call], None if SHAPE_ONLY.search(f"{solver} {call}") else rtol)
    ]


@pytest.mark.parametrize("solver", SOLVERS)
def test_getters_differ_from_lines_only_where_listed(line, solver):
    entries = [entry for entry in known_differences().values() if re.fullmatch(entry.solvers, solver)]
    unlisted, used = [], set()
    for model in MODELS:
        for call in differing_calls(line, solver, model):
            reasons = {
                e.id for e in entries if re.fullmatch(e.getters, call) and re.fullmatch(e.models, model)
            }
            unlisted += [] if reasons else [(model, call)]
            used |= reasons
    assert not unlisted
    assert used == {entry.id for entry in entries}
