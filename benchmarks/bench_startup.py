"""Whole processes, from the second run on."""

import os
import subprocess
import sys
from functools import partial

from benchmarks.harness import Case

NO_DOWNLOADS = "import urllib.request as u; u.urlopen = u.urlretrieve = u.OpenerDirector.open = None\n"
MODEL = """
from {package} import *
model = Network("repair")
delay, queue = Delay(model, "Working"), Queue(model, "Repair", SchedStrategy.FCFS)
machines = ClosedClass(model, "Machines", 5, delay)
delay.setService(machines, Exp(0.5))
queue.setService(machines, Exp(4.0))
model.link(Network.serialRouting(delay, queue))
"""
SCRIPTS = {
    "A one-line Erlang C script": ("from {package}.api.qsys import erlang_c; print(erlang_c(12, 9.5))", 5),
    "A small MVA script": (MODEL + "print(MVA(model).getAvgTable())", 2),
    "A small NC script": (MODEL + "print(NC(model).getAvgTable())", 2),
    "A small FLD script": (MODEL + "print(FLD(model).getAvgTable())", 2),
    "A small CTMC script": (MODEL + "print(CTMC(model).getAvgTable())", 2),
    "A small SSA script": (MODEL + "print(SSA(model, samples=10_000, seed=1).getAvgTable())", 1.5),
    "A small LDES script": (MODEL + "print(LDES(model, seed=1).getAvgTable())", 2),
}


def python(*arguments):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # both sides keep their bytecode
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, env=environment, check=True, capture_output=True)


def cases():
    for name, (script, target) in SCRIPTS.items():
        ours, theirs = script.format(package="pyline"), NO_DOWNLOADS + script.format(package="line_solver")
        yield Case(name, python("-c", ours), {"LINE": python("-c", theirs)}, target, wall_clock=True)
    yield Case("`pyline --help`", python("-m", "pyline", "--help"), wall_clock=True)
