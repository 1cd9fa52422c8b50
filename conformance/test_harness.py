"""The references are the pinned ones, and the comparison fails when it should."""

import math
import urllib.request

import pytest

from conformance import differences
from conformance.line_process import LineFailure


def describe_environment():
    from importlib import metadata, util

    return metadata.version("line-solver"), util.find_spec("pyline") is not None


def test_line_runs_in_an_environment_without_pyline(line):
    assert line.call(describe_environment) == ("3.0.8.0", False)


def test_line_cannot_download(line):
    assert line.call(lambda: urllib.request.urlopen.__name__) == "_refuse_download"


def test_a_failure_in_line_is_reported_and_the_process_goes_on(line):
    with pytest.raises(LineFailure) as failure:
        line.call(lambda: 1 / 0)
    assert failure.value.kind == "ZeroDivisionError"
    assert line.call(max, 1, 2) == 2


def test_the_jar_is_live(jar):
    assert jar.jline.lang.processes.Erlang(4.0, 2).getMean() == pytest.approx(0.5)
    assert jar.find_class("jline.lang.NoSuchClass") is None


@pytest.mark.parametrize("theirs", [1.001, math.nan, "OverflowError", [1.0, 1.0], {"W": 1.0}, None])
def test_an_unlisted_difference_fails(theirs):
    with pytest.raises(AssertionError, match="unlisted"):
        differences.assert_agrees("not listed", "jar-2.0.40", 1.0, theirs, rtol=1e-6)


def test_a_listed_difference_requires_the_true_value(monkeypatch):
    entry = differences.Difference("case", "jar-2.0.40", "f()", 2.0, 1.0, "by hand")
    monkeypatch.setattr(differences, "known_differences", lambda: {("case", "jar-2.0.40"): entry})
    differences.assert_agrees("case", "jar-2.0.40", 1.0, 2.0, rtol=1e-9)
    with pytest.raises(AssertionError, match="true value"):
        differences.assert_agrees("case", "jar-2.0.40", 2.0, 2.0, rtol=1e-9)
