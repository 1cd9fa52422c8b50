# mypy: warn-unused-ignores
"""A user's script. `mypy` checks it, and test_names.py runs it.

Each `type: ignore` marks a mistake that mypy must report.
"""

from collections.abc import Callable
from typing import Any, assert_type

import pyline
from pyline import *
from pyline import staffing
from pyline.api.pfqn import pfqn_mva
from pyline.api.qsys import erlang_c, qsys_mmk
from pyline.checks import Floats


class Desk(Queue):
    def setService(self, jobclass: JobClass, distribution: Any, weight: float | None = None) -> None:
        super().setService(jobclass, distribution, weight)
        self.setNumberOfServers(2)


GlobalConstants.setVerbose(VerboseLevel.SILENT)
model = Network("M/E2/2")
source, desk, sink = Source(model, "In"), Desk(model, "Desk", SchedStrategy.FCFS), Sink(model, "Out")
jobs = OpenClass(model, "Jobs")
source.setArrival(jobs, Exp.fitMean(1.0))
desk.set_service(jobs, assert_type(Erlang.fitMeanAndSCV(1.0, 0.5), Erlang))
model.link(Network.serialRouting(source, desk, sink))

assert assert_type(model.getNumberOfStations(), int) == 2
assert assert_type(model.getStations()[1].getNumberOfServers(), float) == 2
assert assert_type(desk.getService(jobs).getSCV(), float) == 0.5
assert assert_type(desk.get_name(), str) == "Desk"

solver = assert_type(SolverMVA(model, method="default", iter_max=1e3).runAnalyzer(), MVA)
assert_type(solver.getAvgTable(), IndexedTable)
assert_type(solver.get_avg_resp_t(), Floats)
assert_type(Network.tandemPs([1.0], [[0.5]]), Network)
assert_type(gallery_mm1(), Network)
assert_type(pyline.gallery.gallery_mmk(k=3), Network)
LDES(model, events=1e4, seed=1)

qsys_mmk(1.0, 1.0, 2)
erlang_c(2, 1.0)
pyline.api.qsys.qsys_mm1(1.0, 2.0)
pfqn_mva([[1.0], [2.0]], [3])


demand = assert_type(staffing.Demand.from_counts([100, 140], "15m", first="09:00"), staffing.Demand)
settings: staffing.Settings = {"aht": "4m", "target": "80%/20s", "shrinkage": "30%"}
plan = staffing.plan(demand, method="erlang-c", evaluate=False, **settings)

MISTAKES: list[Callable[[], object]] = [
    lambda: Netwrok("typo"),  # type: ignore[name-defined]
    lambda: pyline.Netwrok("typo"),  # type: ignore[attr-defined]
    lambda: model.getNumberOfStatoins(),  # type: ignore[attr-defined]
    lambda: source.setService(jobs, Exp(1)),  # type: ignore[attr-defined]
    lambda: desk.setCapacity(),  # type: ignore[call-arg]
    lambda: source.setArrival(Exp(1), jobs),  # type: ignore[arg-type]
    lambda: Exp.fitMean(rate=2),  # type: ignore[call-arg]
    lambda: Exp.fitMeen(2),  # type: ignore[attr-defined]
    lambda: model.getName() + 1,  # type: ignore[operator]
    lambda: SSA(model, sample=1000),  # type: ignore[call-arg]
    lambda: SSA(model, samples="many").getAvgTable(),  # type: ignore[arg-type]
    lambda: SolverOptions(sead=1),  # type: ignore[call-arg]
    lambda: qsys_mmk(1.0, 1.0),  # type: ignore[call-arg]
    lambda: pyline.api.qsys.qsys_mm2(1.0, 2.0),  # type: ignore[attr-defined]
    lambda: staffing.plan(demand, aht="4m", targets="80%/20s"),  # type: ignore[call-arg]
    lambda: staffing.evaluate(demand, plan, aht="4m", seed="one"),  # type: ignore[arg-type]
    lambda: staffing.read_demand("calls.csv", time_zone="UTC"),  # type: ignore[call-arg]
]
