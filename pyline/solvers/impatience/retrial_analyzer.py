"""The steps of a retrial analysis as objects, for looking at what is solved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyline.api.qsys.impatience.retrial import Orbit, QueueType, RetrialQueueResult, retrial_chain
from pyline.api.qsys.matrix.batch_arrivals import batch_process, job_rate
from pyline.checks import Floats
from pyline.distributions import Markovian
from pyline.distributions.phase_type import checked_ph
from pyline.errors import InputError, UnsupportedError
from pyline.model import NetworkStruct
from pyline.model.features import Patience, Retrial
from pyline.numerics.dense import outflow_matrix, row_sums
from pyline.numerics.qbd import MAX_PHASES
from pyline.solvers.impatience.single_queue import (
    checked_struct,
    qsys_is_retrial,
    single_queue_obstacle,
    solve_retrial,
    station_laws,
)


@dataclass
class BmapMatrix:
    """A batch Markovian arrival process; `D_batch[k - 1]` holds the rates of batches of k jobs."""

    D0: Floats
    D_batch: list[Floats]

    def __post_init__(self) -> None:
        self.process = batch_process("[D0, *D_batch]", [self.D0, *self.D_batch])
        self.order, self.num_batches = len(self.process.D0), len(self.D_batch)
        self.arrival_rate = self.fundamental_arrival_rate = job_rate(self.process)


@dataclass
class PhDistribution:
    """A phase-type law, with its `mean`, second moment `mean_squared` and `scv`."""

    beta: Floats
    S: Floats

    def __post_init__(self) -> None:
        self.law = checked_ph("beta", self.beta, "S", self.S)
        self.num_phases, self.mean = len(self.law.T), self.law.mean
        self.mean_squared, self.scv = self.law.moment(2), self.law.scv


@dataclass
class QbdStatespace:
    """The blocks of a QBD: up (`A0`), local (`A1`), down (`A2`), and local at level 0 (`B0`)."""

    A0: Floats
    A1: Floats
    A2: Floats
    B0: Floats
    max_level: int

    def __post_init__(self) -> None:
        self.phase_dim = len(self.A0)
        if {np.shape(block) for block in (self.A0, self.A1, self.A2, self.B0)} != {(self.phase_dim,) * 2}:
            raise InputError("A0, A1, A2 and B0 must be square matrices of one size")
        self.total_states = self.binomial_state_dimension = self.phase_dim * (self.max_level + 1)

    def get_state_index(self, level: int, phase: int) -> int:
        if not (0 <= level <= self.max_level and 0 <= phase < self.phase_dim):
            raise InputError(f"there is no state of level {level} and phase {phase}")
        return level * self.phase_dim + phase

    def get_level_phase(self, idx: int) -> tuple[int, int]:
        if not 0 <= idx < self.total_states:
            raise InputError(f"idx must be from 0 to {self.total_states - 1}, not {idx}")
        return divmod(idx, self.phase_dim)


class RetrialQueueAnalyzer:
    """Takes a model's struct apart. An `extract` method gives None if the model has no such part."""

    def __init__(self, sn: NetworkStruct, options: Any = None) -> None:
        self.sn, self.options = checked_struct(sn), options or {}

    def detect_queue_type(self) -> QueueType:
        if self.sn.specs(Retrial):
            return QueueType.RETRIAL_RENEGING if self.sn.specs(Patience) else QueueType.RETRIAL
        return QueueType.RENEGING if self.sn.specs(Patience) else QueueType.STANDARD

    def _laws(self) -> list[Any]:
        return [None, None] if single_queue_obstacle(self.sn) else station_laws(self.sn)

    def extract_bmap(self) -> BmapMatrix | None:
        law = self._laws()[0]
        return None if law is None else BmapMatrix(law.D0, [law.D1])

    def extract_ph_service(self) -> PhDistribution | None:
        law = self._laws()[1]
        return PhDistribution(law.alpha, law.D0) if isinstance(law, Markovian) and law.is_renewal else None

    def extract_retrial_parameters(self) -> dict[str, Any] | None:
        qualifies, info = qsys_is_retrial(self.sn)
        return {key: getattr(info, key) for key in ("alpha", "gamma", "p", "R", "N")} if qualifies else None

    def build_qbd_statespace(
        self, bmap: BmapMatrix, ph_service: PhDistribution, retrial_params: dict[str, Any]
    ) -> QbdStatespace:
        """Return the blocks for an orbit of one job; with n jobs, the rates down are n times `A2`."""
        if bmap.num_batches > 1:
            raise UnsupportedError("batches skip levels, so they make no QBD; use qsys_bmapphnn_retrial")
        given = {"gamma": 0.0, "p": 0.0, "R": retrial_params["N"]} | retrial_params
        orbit = Orbit(given["alpha"], given["gamma"], given["p"], given["R"])
        chain = retrial_chain(bmap.process, ph_service.law, int(given["N"]), orbit, MAX_PHASES)
        local, up = (block.toarray() for block in chain.rises)
        down = chain.retrying.toarray() + orbit.leaving_rate * np.eye(len(up))
        inner, bottom = -outflow_matrix(local, row_sums(up + down)), -outflow_matrix(local, row_sums(up))
        return QbdStatespace(up, inner, down, bottom, self.options.get("max_retrial_orbit", 100))

    def analyze(self) -> RetrialQueueResult:
        """Solve the retrial queue, as `solver_mam_retrial` does."""
        return solve_retrial(self.sn, self.options)
