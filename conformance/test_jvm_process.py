"""A process that uses Java ends, whichever thread called first, and its forked children do not hang."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.usefixtures("jar")

PRELUDE = """
import pyline

def busy_share():
    return round(pyline.MVA(pyline.Network.cyclic_ps([3], [[1], [1]]), lang="java").avg_util()[0, 0], 6)

pyline.GlobalConstants.set_verbose(pyline.VerboseLevel.SILENT)
"""


def printed_by(script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout.splitlines()


def test_the_process_ends_after_a_first_call_from_a_worker_thread():
    script = """
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            print(pool.submit(busy_share).result())
    """
    assert printed_by(script) == ["0.75"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_is_refused_java_and_goes_on_in_python():
    script = """
        import gc, os, signal, sys

        busy_share()
        if not os.fork():
            signal.alarm(60)  # a child that hangs must not outlive the test
            try:
                busy_share()
            except pyline.java.JavaUnavailableError as error:
                print(error)
            for _ in range(4):  # growth makes JPype ask for Java's garbage collector
                gc.garbage.append(b"x" * 50_000_000)
                gc.collect()
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), busy_share())
    """
    refusal, parent = printed_by(script)
    assert "forked" in refusal and "spawn" in refusal
    assert parent == "7 0.75"


def test_a_jvm_that_the_user_started_with_the_jar_needs_no_variable():
    script = """
        import os, jpype

        jar = os.path.realpath(os.environ.pop("LINE_JLINE_JAR"))
        jpype.startJVM(classpath=[jar])
        print(busy_share(), pyline.java.start().path.samefile(jar))
    """
    assert printed_by(script) == ["0.75 True"]
