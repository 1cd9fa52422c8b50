"""Random networks through both engines, with numba checking every index. Kernels otherwise check none."""

import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import pyline
from conformance.feature_networks import feature_network
from pyline import jit
from pyline.engines.jobs.engine import Engine
from pyline.engines.jobs.network import JobRun
from pyline.errors import LineError
from tests.engines.jobs.test_mechanisms import workshop

NETWORKS = 150


def test_no_kernel_reads_or_writes_out_of_bounds(tmp_path):
    """The cache does not tell checked kernels from others, so the process gets an empty one of its own."""
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DISABLE_JIT": "0"}
    command = [sys.executable, "-m", "tests.engines.test_bounds"]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    modules = {path.parent.name.rsplit("_", 1)[0] for path in tmp_path.rglob("*.nbc")}
    assert {"jobs", "markov"} <= modules


def compile_one_variant_of_the_job_loop():
    """The one that holds all the code of the others."""
    start = Engine.__init__

    def start_with_everything(engine, layout, *args):
        layout.has_coupling = True
        start(engine, layout, *args)

    Engine.__init__ = start_with_everything


def solve_networks():
    run = {"samples": 3000, "seed": 1, "replications": 1, "workers": 1}
    solved, pyline.CTMC.most_states = Counter(), 2000
    for seed in range(NETWORKS):
        for name, options in ("LDES", run), ("SSA", {**run, "method": "nrm"}), ("CTMC", {}):
            with suppress(LineError):
                solver = getattr(pyline, name)(feature_network(seed)[0], verbose=False, **options)
                solver.avg()
                solved[name] += 1
    assert min(solved["LDES"], 2 * solved["SSA"], 4 * solved["CTMC"]) > 0.7 * NETWORKS, solved


def overrun_an_array():
    run = JobRun(workshop().struct(), np.random.default_rng(1))
    run.trace(50_000)
    run._engine.sim.links["target"] = len(run._engine.sim.pairs)
    with pytest.raises(IndexError):
        run.advance(100)


if __name__ == "__main__":
    jit._plain_seconds_left[0] = 0
    compile_one_variant_of_the_job_loop()
    solve_networks()
    overrun_an_array()
