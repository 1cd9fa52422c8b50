"""A fixed slice of the example scripts and random networks runs, unless PYLINE_CONFORMANCE=all is set."""

import os

RUNS_ALL = os.environ.get("PYLINE_CONFORMANCE") == "all"
