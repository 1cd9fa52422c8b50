"""Running one of LINE's example scripts on either library, and keeping the solvers that it creates.

This module also runs in LINE's process, so it does not import pyline.
"""

import contextlib
import io
import re
import runpy
import signal
import sys
import time
import types
from unittest import mock

MEASURES = ("QLen", "Util", "RespT", "ResidT", "ArvR", "Tput")
MOST_SOLVERS = 12  # two scripts solve a hundred variants of one model
CPU_SECONDS = 45  # for LINE: for a script, and then for each table that it has not reached
_SOLVERS = ("MVA", "NC", "CTMC", "FLD", "SSA", "LDES", "JMT")


class Enough(BaseException):
    """Ends a script early; scripts do not catch it."""


def _is_called_by_a_script():
    return sys._getframe(2).f_globals.get("__name__") == "__main__"


def _recording(solver_class, name, created, most):
    def __init__(self, model, *args, **kwargs):
        if _is_called_by_a_script():  # not a solver inside a solver
            if len(created) == most:
                raise Enough
            created.append((name, self))
        solver_class.__init__(self, model, *args, **kwargs)
        if name == "SSA" and not self.options.seed:  # so that a script's verdicts are the same each time
            self.options.seed = 1

    return type(solver_class)(solver_class.__name__, (solver_class,), {"__init__": __init__})


def run_script(lib, script, created, most=MOST_SOLVERS, **replacements):
    """Run the script with `lib` as `line_solver` and return its variables. Its solvers join `created`."""
    stand_in = types.ModuleType("line_solver")
    vars(stand_in).update(vars(lib), **{name: getattr(lib, name) for name in lib.__all__})
    for name in _SOLVERS:
        recording = _recording(replacements.get(name) or getattr(lib, name), name, created, most)
        vars(stand_in).update({name: recording, f"Solver{name}": recording})
    plots = mock.MagicMock()
    modules = {"line_solver": stand_in, "matplotlib": plots, "matplotlib.pyplot": plots}
    displaced = {name: sys.modules.get(name) for name in modules}
    sys.modules.update(modules)
    try:
        with (
            contextlib.chdir(script.parent),
            contextlib.redirect_stdout(io.StringIO()),
            mock.patch.object(sys, "path", [str(script.parent.parent / "gallery"), *sys.path]),
            contextlib.suppress(Enough),
        ):
            return runpy.run_path(str(script), run_name="__main__")
        return {}
    finally:
        for name in [*modules, *filter(re.compile("gallery_").match, list(sys.modules))]:
            del sys.modules[name]
        sys.modules.update({name: module for name, module in displaced.items() if module})


def table_of(solver):
    """Return the average table as {(station, class): the six measures}."""
    data = solver.getAvgTable()
    rows = zip(data["Station"], data["JobClass"], data[list(MEASURES)].to_numpy(float).tolist(), strict=True)
    return {(str(station), str(jobclass)): values for station, jobclass, values in rows}


def _without_downloads(ldes):
    """LINE's LDES, whose native program gives means only: its other getters would fetch a jar."""

    def __getattribute__(self, name):
        if re.search("cdf|prob|perct|sample", name, re.IGNORECASE) and _is_called_by_a_script():
            raise Enough
        return ldes.__getattribute__(self, name)

    return type(ldes)(ldes.__name__, (ldes,), {"__getattribute__": __getattribute__})


@contextlib.contextmanager
def _attempt():
    """Carry on after the block if it fails, or takes more than LINE's share of CPU time."""

    def give_up(*_):
        raise Enough

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS, 1)
    with contextlib.suppress(Exception, Enough):
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def results_in_line(script, wanted):
    """Return LINE's tables for the solvers at these positions (None where it fails), the script's model,
    and whether time ran out.

    LINE's JMT would download its simulator, so its LDES stands in.
    """
    import line_solver

    def simulator(self, model, options=None, **keywords):
        given = {**(options or {}), **keywords}
        ldes.__init__(self, model, **{name: given[name] for name in ("seed", "samples") if name in given})

    ldes = _without_downloads(line_solver.LDES)
    jmt = type(ldes)(ldes.__name__, (ldes,), {"__init__": simulator})
    created, variables, tables = [], {}, dict.fromkeys(wanted)
    started = time.process_time()
    with _attempt():  # what was solved before a failure still counts
        variables = run_script(line_solver, script, created, max(wanted, default=-1) + 1, LDES=ldes, JMT=jmt)
    for position in wanted:
        with _attempt():
            tables[position] = table_of(created[position][1])
    document = line_solver.model_to_dict(variables["model"]) if "model" in variables else None
    return tables, document, time.process_time() - started >= CPU_SECONDS
