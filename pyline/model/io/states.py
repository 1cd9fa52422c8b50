"""Initial states in LINE's JSON format.

A station's state there is either its jobs per class, or LINE's own row: the waiting jobs, then the jobs in
service by class and phase.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.distributions import Markovian
from pyline.errors import InputError, UnsupportedError
from pyline.model.constants import SchedStrategy
from pyline.model.disciplines import DISCIPLINES, Preemption
from pyline.model.json_fields import Fields
from pyline.model.nodes import Node, Queue

_COUNTS_WAITING_JOBS = (SchedStrategy.SIRO, SchedStrategy.SEPT, SchedStrategy.LEPT)


def read_state(node: Node, fields: Fields) -> None:
    """Apply a node's state; its laws must be set already."""
    fields.take(
        "stateSpace", list, None
    )  # the states that the prior ranges over; the first is the initial one
    row, prior = fields.take("initialState", list, None), fields.take("statePrior", list, [1])
    if checks.array(f"'statePrior' of {fields.where}", prior, ndim=1)[1:].any():
        raise UnsupportedError(f"pyline has no prior over several initial states, as {fields.where} has")
    if row is None or not isinstance(node, Queue):  # other nodes hold no jobs
        return
    with fields.located():
        set_line_state(node, row)
        started = checks.array("startedJobs", fields.take("startedJobs", list, []), ndim=1)
        if started.size:
            if started.size != len(node.model.classes) or (started > np.array(node.state)).any():
                raise InputError("startedJobs needs one count for each class, at most that of initialState")
            node.started = [checks.count("startedJobs", count) for count in started.tolist()]


def set_line_state(queue: Queue, state: Any) -> None:
    """Set a state given in either of LINE's forms."""
    row = checks.array("initialState", state, ndim=1, minimum=0)
    if len(row) == len(queue.model.classes):
        queue.set_state(row)
        return
    in_service, waiting = _decode(queue, row)
    queue.set_state(in_service + waiting)
    if waiting.any():
        queue.started = [checks.count("initialState", count) for count in in_service.tolist()]


def _decode(queue: Queue, row: Floats) -> tuple[Floats, Floats]:
    """Return the jobs of each class in service and waiting."""
    classes = queue.model.classes
    laws = [queue.service(jobclass) for jobclass in classes]
    phases = [law.number_of_phases if isinstance(law, Markovian) else 1 for law in laws]
    start = len(row) - sum(phases)
    if start < 0:
        raise InputError(f"initialState needs one count for each of {len(classes)} classes")
    buffer, in_phases = row[:start], row[start:]
    in_service = in_phases[np.cumsum(phases) - phases]
    later_phase = in_service.sum() != in_phases.sum()
    if queue.sched_strategy in _COUNTS_WAITING_JOBS and len(buffer) == len(classes):
        waiting, shuffled = buffer, False
    else:
        if DISCIPLINES[queue.sched_strategy].preemption is not Preemption.NEVER:  # pairs of class and phase
            buffer, later_phase = buffer[::2], later_phase or (buffer[1::2] > 1).any()
        order = buffer[buffer > 0]  # classes from 1, newest first
        waiting = np.array([np.count_nonzero(order == jobclass.index) for jobclass in classes], dtype=float)
        shuffled = bool((np.diff(order) > 0).any()) or waiting.sum() != len(order)
    if later_phase or shuffled:
        raise UnsupportedError(
            f"the initial state of node {queue.name!r} fixes service phases or an order of waiting jobs; "
            "pyline starts from jobs per class"
        )
    return in_service, waiting
