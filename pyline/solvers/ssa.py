"""Stochastic simulation, by the Next Reaction Method wherever that is exact."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

from pyline.errors import UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.disciplines import DISCIPLINES
from pyline.model.struct import Feature
from pyline.sim.markov import lowering
from pyline.sim.markov.nrm import NrmRun
from pyline.solvers.base import objection
from pyline.solvers.simulation import Engine, Simulator


def markov_objection(sn: NetworkStruct) -> str | None:
    """Name what keeps a network from being written exactly as reactions."""
    return objection(sn, lowering.FEATURES, lowering.STRATEGIES) or lowering.awkward_combination(sn)


class SSA(Simulator):
    """Simulate any network. Each mean comes with a confidence interval, after the warm-up is removed.

    `method="nrm"` insists on the Next Reaction Method, whose `samples` are arrivals, completions and
    phase changes. "default" and "serial" use it where it is exact, and else follow individual jobs.
    Without `samples`, the run goes on until it has settled and every mean is known within `precision` (1%),
    or for 50 million samples. Without a `seed`, each run differs.
    """

    name = "SSA"
    methods = ("default", "nrm", "serial")
    features = frozenset(Feature)
    disciplines = frozenset(DISCIPLINES)
    defaults: ClassVar[dict[str, Any]] = {"seed": None}
    reads_model_at_once = True

    def _engine(self, follows_jobs: bool = False) -> Engine:
        problem = "response-time distributions" if follows_jobs else markov_objection(self.sn)
        if problem is None:
            return Engine("nrm", lambda sn: partial(NrmRun, lowering.lower(sn)))
        if self._method() == "nrm":
            raise UnsupportedError(f"NRM cannot represent {problem} exactly; SSA's default method can")
        from pyline.sim.jobs.network import JobRun

        return Engine("serial", lambda sn: partial(JobRun, sn), f"job by job, because of {problem}")
