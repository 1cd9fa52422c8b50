"""JMT's name, for scripts that ask for it."""

from typing import ClassVar

from pyline.solvers.base import Solver
from pyline.solvers.ldes import LDES
from pyline.solvers.simulation import Engine


class JMT(LDES):
    """The same engine as LDES; Java Modelling Tools is not used.

    As in JMT, `samples` is per measure: the completions of each class at each station, on average.
    Without it, the run goes on until JMT's default of 3% at 99% confidence is reached.
    """

    name = "JMT"
    methods = ("default", "jsim")
    defaults: ClassVar = {"samples": None, "precision": 0.03, "confint": 0.99}
    default_percentiles = (90, 95, 99)  # type: ignore[assignment]

    perct_respt = Solver.perct_respt  # type: ignore[assignment]
    _numbered_station = Solver._numbered_station

    def _samples(self) -> int | None:
        samples = super()._samples()
        return samples and samples * sum(not self.sn.is_source[station] for station, _ in self.sn.laws)

    def _engine(self, follows_jobs: bool = False) -> Engine:
        return super()._engine(follows_jobs)._replace(note="served by pyline's job engine, not by JMT")
