"""Stochastic simulation, by the Next Reaction Method wherever that is exact."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

from pyline.engines.markov import lowering
from pyline.engines.markov.nrm import NrmRun
from pyline.errors import UnsupportedError
from pyline.model import NetworkStruct
from pyline.solvers.base import job_engine
from pyline.solvers.simulation import Engine, Simulator


class SSA(Simulator):
    """Simulate any network. Each mean comes with a confidence interval, after the warm-up is removed.

    `method="nrm"` insists on the Next Reaction Method, whose `samples` are arrivals, completions and
    phase changes. "default" and "serial" use it where it is exact, and else follow individual jobs.
    Without `samples`, the run goes on until it has settled and every mean is known within `precision` (1%),
    or for 50 million samples. Without a `seed`, each run differs.
    """

    name = "SSA"
    methods = ("default", "nrm", "serial")
    defaults: ClassVar[dict[str, Any]] = {"seed": None}
    reads_model_at_once = True

    @classmethod
    def _objection(cls, sn: NetworkStruct) -> str | None:
        return lowering.objection(sn) and job_engine.objection(sn)

    def _engine(self, follows_jobs: bool = False) -> Engine:
        problem = "response-time distributions" if follows_jobs else lowering.objection(self.sn)
        if problem is None:
            return Engine("nrm", lambda sn: partial(NrmRun, lowering.lower(sn)))
        if self._method() == "nrm":
            raise UnsupportedError(f"NRM cannot represent {problem} exactly; SSA's default method can")
        return Engine(
            "serial", lambda sn: partial(job_engine.JobRun, sn), f"job by job, because of {problem}"
        )
