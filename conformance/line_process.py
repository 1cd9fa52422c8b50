"""LINE's Python edition, in a virtual environment and a process of its own."""

import fcntl
import os
import pickle
import subprocess
import sys
import venv
from pathlib import Path

import cloudpickle

from java_ref import CACHE, pip

REQUIREMENT = "line-solver==3.0.8.0"
# What its solvers import, within its own bounds. Its server and plotting libraries would double the set-up.
DEPENDENCIES = ("numpy>=2.3.3,<3", "scipy>=1.16.2,<2", "pandas>=2.3.2,<3", "networkx>=3.6,<4", "cloudpickle")
ENVIRONMENT = CACHE / f"line-3.0.8.0-{sys.implementation.cache_tag}"


class LineFailure(Exception):
    """The function raised in LINE's process. `kind` is the name of the exception's class."""

    def __init__(self, kind, details):
        super().__init__(details)
        self.kind = kind


def line_python():
    """Return the environment's interpreter. The first caller builds it while the others wait."""
    python, complete = ENVIRONMENT / "bin" / "python", ENVIRONMENT / "complete"
    CACHE.mkdir(exist_ok=True)
    with (CACHE / "line.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (complete.exists() and python.exists()):
            venv.create(ENVIRONMENT, clear=True, symlinks=True)
            install = ("--python", str(python), "install", "--no-compile")
            pip(*install, *DEPENDENCIES)
            pip(*install, "--no-deps", REQUIREMENT)
            complete.touch()
    return python


def line_examples():
    """Return the folder of the example scripts in LINE's wheel."""
    line_python()
    return next(ENVIRONMENT.glob("lib/*/site-packages/line_solver/examples"))


class LineProcess:
    def __init__(self, folder):
        self._folder = folder
        self._process = self._launch()

    def _launch(self):
        return subprocess.Popen(
            [line_python(), "-I", Path(__file__).with_name("line_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self._folder,
            env={**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        )

    def call(self, function, *args, time_limit=120, **kwargs):
        """Return `function(*args, **kwargs)`, run beside LINE, or raise LineFailure.

        The function imports `line_solver` itself and returns plain data or numpy arrays. It may use other
        code of this folder, but not pyline, which that environment lacks.
        """
        for name, module in list(sys.modules.items()):
            if name.startswith("conformance."):
                cloudpickle.register_pickle_by_value(module)
        request = cloudpickle.dumps((function, args, kwargs))
        try:
            pickle.dump((request, time_limit), self._process.stdin)
            self._process.stdin.flush()
            failure, result = pickle.load(self._process.stdout)
        except EOFError:
            self.close()
            self._process = self._launch()
            raise LineFailure("Crash", "LINE's process ended") from None
        if failure:
            raise LineFailure(failure, result)
        return result

    def close(self):
        self._process.kill()
        self._process.communicate()
