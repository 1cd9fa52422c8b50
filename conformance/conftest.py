"""The live references: `jar` is LINE's Java jar and `line` is LINE's Python edition."""

import contextlib
import faulthandler
import os
from collections import Counter

import pytest

import java_ref
from conformance.line_process import LineProcess
from pyline.java import jvm


@pytest.fixture(scope="session")
def jar():
    """A started JVM; `jar.jline` is the root of LINE's packages."""
    try:
        jvm.find_jvm()
    except jvm.JavaUnavailableError as error:
        if os.environ.get("PYLINE_REQUIRE_JAVA") == "1":
            raise
        pytest.skip(f"no live check against LINE's jar: {error}")
    java_ref.use_jar()
    faulthandler.disable()  # the JVM needs its own SIGSEGV handler, which pytest would remove at exit
    return jvm.start()


@pytest.fixture(scope="session")
def line(tmp_path_factory):
    """LINE 3.0.8.0; `line.call(function, *args)` runs a function in its process."""
    with contextlib.closing(LineProcess(tmp_path_factory.mktemp("line"))) as process:
        yield process


def pytest_terminal_summary(terminalreporter):
    """Count the verdicts on the tables of LINE's example scripts."""
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    verdicts = Counter(
        value for report in reports for name, value in report.user_properties if name == "table"
    )
    for verdict, count in verdicts.most_common():
        terminalreporter.write_line(f"{count:4} tables of LINE's examples: {verdict}")
