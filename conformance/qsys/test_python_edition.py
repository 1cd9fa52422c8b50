"""Every formula against LINE 3.0.8.0 and sympy, and every known difference on both sides."""

import numpy as np
import pytest

from conformance.differences import agree, known_differences
from conformance.line_process import LineFailure
from conformance.qsys import page
from conformance.qsys.catalogue import CATALOGUE
from conformance.qsys.comparisons import EXACT_RTOL, against_line, against_sympy, differences_of
from conformance.qsys.expressions import evaluate, evaluate_in_line, signatures
from pyline import errors
from pyline.api import qsys

LINE = "line-3.0.8.0"
FAULTS = {
    entry.id: entry for name in qsys.__all__ for entry in differences_of(name) if entry.reference == LINE
}


def test_every_name_and_signature_is_lines(line):
    def describe():
        from line_solver.api import qsys as theirs

        return theirs.__all__, signatures(theirs)

    names, theirs = line.call(describe)
    assert set(names) <= set(qsys.__all__)
    assert signatures(qsys) == theirs


def test_the_catalogue_has_every_formula():
    takes_a_struct = {"qsys_is_retrial"}
    assert {name for name in qsys.__all__ if name.startswith("qsys_")} - takes_a_struct <= set(CATALOGUE)


@pytest.mark.parametrize("name", CATALOGUE)
def test_agrees_with_line(line, name):
    entry = CATALOGUE[name]
    assert entry.rtol <= 1e-9 or entry.why
    assert all((id, LINE) in known_differences() for id in entry.differs.values())
    assert {field: error for field, error in against_line(line, name).items() if error > entry.rtol} == {}


@pytest.mark.parametrize("name", [name for name, entry in CATALOGUE.items() if entry.exact])
def test_agrees_with_sympy(name):
    assert against_sympy(name)
    assert {field: error for field, error in against_sympy(name).items() if error > EXACT_RTOL} == {}


@pytest.mark.parametrize("id", FAULTS)
def test_pyline_gives_the_true_value(id):
    fault = FAULTS[id]
    if isinstance(fault.true_value, str):
        with pytest.raises(getattr(errors, fault.true_value, ValueError)):
            evaluate(fault.call, qsys)
    else:
        assert agree(evaluate(fault.call, qsys), fault.true_value, max(fault.rtol, 1e-9))


@pytest.mark.parametrize("id", [id for id, fault in FAULTS.items() if fault.line_value != "slow"])
def test_line_gives_the_listed_value(line, id):
    fault = FAULTS[id]
    try:
        theirs = line.call(evaluate_in_line, fault.call)
    except LineFailure as failure:
        assert failure.kind == fault.line_value
    else:
        # The last digits of a wrong value are often rounding noise.
        assert np.allclose(theirs, fault.line_value, rtol=0.05, atol=1e-13, equal_nan=True)
        assert not agree(theirs, fault.true_value, max(fault.rtol, 1e-9))


def test_the_page_is_current(line, jar):
    if jar.generation.version != "2.0.40":
        pytest.skip("the page describes the 2.0.40 jar")
    written, fresh = page.PATH.read_text(encoding="utf-8"), page.render(line, jar)
    assert page.BOUND.sub("", written) == page.BOUND.sub("", fresh), "run python -m conformance.qsys.page"
    stated, measured = (np.array(page.BOUND.findall(text), dtype=float) for text in (written, fresh))
    assert (measured <= 100 * stated).all()  # the last digits differ between machines
