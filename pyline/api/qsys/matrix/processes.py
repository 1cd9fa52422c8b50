"""Phase-type laws and Markovian arrival processes, given as bare matrices: checks and conversions."""

from collections.abc import Sequence
from math import inf
from operator import add
from typing import Any, NamedTuple

import numpy as np

from pyline import checks
from pyline.checks import Floats
from pyline.errors import InputError, LimitError, ToleranceError, UnstableError
from pyline.numerics.dense import ones, outflow_matrix, row_sums, solve
from pyline.numerics.markov import eliminate

FULL_LOAD = 1 - 1e-13  # a load of 1 may round to this
MAX_ORDER = 100
_SUM_TOLERANCE = 1e-6  # relative; matrices are often typed with seven digits
_ROUNDING = 1e-14


class PhaseType(NamedTuple):
    alpha: Floats
    T: Floats
    exits: Floats
    time_left: Floats  # the mean time to finish from each phase
    mean: float

    @property
    def restarts(self) -> Floats:
        """The rates at which one interval ends and the next begins: D1 of the renewal process."""
        return self.exits[:, None] * self.alpha


class Arrivals(NamedTuple):
    """A Markovian arrival process; `D1` is the sum of `marked`, which tells classes or batch sizes apart."""

    D0: Floats
    D1: Floats
    marked: Sequence[Floats]
    phases: Floats  # the stationary law of the phase
    rate: float

    def bias(self, events: Floats | None = None) -> Floats:
        """How much likelier each phase is at an arrival (or at one of `events`) than at a random time."""
        rates = row_sums(self.D1 if events is None else events)
        total = self.phases.dot(rates)
        return rates / total if total else ones(len(rates))


def numbers(name: str, values: Any, minimum: float = 0.0) -> Floats:
    """Return finite floats of at least `minimum` as a vector; quicker than `checks.array` if they are so."""
    try:
        flat = np.array(values, dtype=float).ravel()
        if flat[flat.argmin()] >= minimum and flat[flat.argmax()] < inf:
            return flat
    except (TypeError, ValueError, OverflowError):
        pass
    checks.array(name, values, minimum=minimum)
    raise InputError(f"{name} must hold at least one number")


def optional_numbers(name: str, values: Any) -> Floats:
    flat = np.empty(0) if values is None else checks.array(name, values, minimum=0)
    return flat.flatten()


def moment_order(name: str, value: Any, minimum: int = 0) -> int:
    order = checks.count(name, value, minimum)
    if order > MAX_ORDER:
        raise LimitError(f"{name} is past the limit of {MAX_ORDER}")
    return order


def positive_numbers(name: str, values: Any) -> Floats:
    flat = numbers(name, values)
    if not flat[flat.argmin()]:
        raise InputError(f"{name}[{flat.argmin()}] must be a positive number, not 0")
    return flat


def probabilities(name: str, values: Any) -> Floats:
    flat = numbers(name, values)
    total = sum(flat.tolist())
    if abs(total - 1) > _SUM_TOLERANCE:
        raise InputError(f"{name} must sum to 1, not {total:.10g}")
    return flat if total == 1 else flat / total


def square(name: str, values: Any, minimum: float = 0.0) -> Floats:
    flat = numbers(name, values, minimum)
    shape = values.shape if type(values) is np.ndarray else np.shape(values)
    if flat.size > 1 and (len(shape) != 2 or shape[0] != shape[1]):
        raise InputError(f"{name} must be a square matrix, but its shape is {shape}")
    return flat.reshape(shape if flat.size > 1 else (1, 1))


def _moves(name: str, values: Any) -> tuple[Floats, Floats]:
    """Split a subgenerator into its off-diagonal rates and the rate of leaving each phase."""
    moves = square(name, values, -1e308).copy()
    diagonal = moves.ravel()[:: len(moves) + 1]
    leaving = -diagonal
    diagonal.fill(0.0)
    if leaving[leaving.argmin()] < 0 or moves.item(moves.argmin()) < 0:
        raise InputError(f"{name} must be negative on its diagonal, and zero or more elsewhere")
    return moves, leaving


def phase_type(alpha_name: str, alpha: Any, matrix_name: str, matrix: Any) -> PhaseType:
    start = probabilities(alpha_name, alpha)
    moves, leaving = _moves(matrix_name, matrix)
    if len(start) != len(moves):
        raise InputError(f"{alpha_name} has {len(start)} phases, but {matrix_name} has {len(moves)}")
    exits = leaving - row_sums(moves)
    if (slack := exits + _SUM_TOLERANCE * leaving)[slack.argmin()] < 0:
        raise InputError(f"row {slack.argmin()} of {matrix_name} must sum to zero or less")
    exits *= exits > _ROUNDING * leaving
    outflow = outflow_matrix(moves, exits)
    try:
        time_left = solve(outflow, ones(len(start)))
    except ToleranceError:
        time_left = np.zeros(1)
    if not time_left[time_left.argmin()] > 0 or not exits[exits.argmax()]:
        raise InputError(f"{matrix_name} has phases from which the interval never ends")
    return PhaseType(start, -outflow, exits, time_left, float(start.dot(time_left)))


def arrival_process(hidden_name: str, hidden: Any, marked: dict[str, Any]) -> Arrivals:
    """Check D0 and the named matrices of arrivals. The diagonal of D0 is made to balance them exactly."""
    moves, leaving = _moves(hidden_name, hidden)
    blocks = [square(name, block) for name, block in marked.items()]
    for name, block in zip(marked, blocks, strict=True):
        if block.shape != moves.shape:
            raise InputError(f"{name} must have the shape of {hidden_name}, {moves.shape}, not {block.shape}")
    events = sum(blocks[1:], blocks[0])
    rates, event_rates = moves + events, row_sums(events)
    excess = np.abs(row_sums(rates) - leaving) - _SUM_TOLERANCE * leaving
    if excess[excess.argmax()] > 0:
        raise InputError(f"row {excess.argmax()} of {' + '.join([hidden_name, *marked])} must sum to zero")
    try:
        phases = eliminate(rates)
    except InputError as error:
        raise InputError(f"{' + '.join([hidden_name, *marked])}: {error}") from None
    return Arrivals(
        -outflow_matrix(moves, event_rates), events, blocks, phases, float(phases.dot(event_rates))
    )


def plain_arrivals(D0: Any, D1: Any) -> Arrivals:
    return arrival_process("D0", D0, {"D1": D1})


def listed(name: str, items: Any, least: int, what: str) -> list[Any]:
    """Return a list, tuple or stacked array of matrices as a list."""
    if not (isinstance(items, (list, tuple)) or np.ndim(items) > 2) or len(items) < least:
        raise InputError(f"{name} must be a list of {what}")
    return list(items)


def require_stable(load: float) -> float:
    if load >= FULL_LOAD:
        raise UnstableError(f"the load is {load:.6g}, so the queue has no steady state; it must be below 1")
    return load


def _plainly_valid(start: Floats, T: Floats, exits: list[float]) -> bool:
    """Accept, without solving anything, a law whose every phase can end or pass to the next one."""
    chances, diagonal = start.tolist(), T.diagonal().tolist()
    if not (len(chances) == len(exits) and abs(sum(chances) - 1) < _ROUNDING and min(chances) >= 0):
        return False
    if not (sum(exits) < inf and max(diagonal) < 0 and np.count_nonzero(np.signbit(T)) == len(T)):
        return False
    least, noise = min(exits), -_ROUNDING * min(diagonal)
    return least > noise or (least >= 0 and min(map(add, exits, [*T.diagonal(1).tolist(), 0])) > noise)


def ph_to_map(alpha: Any, T: Any) -> tuple[Floats, Floats]:
    """Return (D0, D1) of the renewal process whose intervals are phase-type (Neuts 1981). Exact.

    >>> ph_to_map([1, 0], [[-2, 2], [0, -2]])[1].tolist()
    [[0.0, 0.0], [2.0, 0.0]]
    """
    try:
        start, D0 = np.asarray(alpha, float).ravel(), np.array(T, float)
        exits = -D0.dot(ones(len(D0)))
        if D0.ndim == 2 and _plainly_valid(start, D0, exits.tolist()):
            return D0, exits[:, None].dot(start[None])
    except (TypeError, ValueError, OverflowError):
        pass  # the full check says what is wrong
    law = phase_type("alpha", alpha, "T", T)
    return law.T, law.restarts


def _matrices(proc: Any) -> Sequence[Any] | None:
    """Return the matrices of a Markovian distribution or of a list; None for anything else."""
    matrices = getattr(proc, "representation", proc)
    return matrices if isinstance(matrices, (list, tuple)) and len(matrices) >= 2 else None


def extract_bmap_matrices(proc: Any) -> list[Floats] | None:
    """Return [D0, D1, ...] of a Markovian distribution, of such a list, or of a pair (alpha, T).

    Anything else gives None.

    >>> extract_bmap_matrices([[1.0], [[-3.0]]])
    [array([[-3.]]), array([[3.]])]
    """
    matrices = _matrices(proc)
    if matrices is None:
        return None
    first = numbers("proc[0]", matrices[0], -1e308)
    if first[first.argmin()] >= 0 and first.any():
        law = phase_type("proc[0]", first, "proc[1]", matrices[1])
        return [law.T, law.restarts]
    return [square("proc[0]", matrices[0], -1e308), *(square("proc", block) for block in matrices[1:])]


def extract_ph_params(proc: Any) -> tuple[Floats, Floats] | tuple[None, None]:
    """Return (beta, S) of a Markovian distribution or a pair (D0, D1); (None, None) for anything else.

    For a correlated process this is the law of one interval in the steady state. Exact.

    >>> extract_ph_params(ph_to_map([0.25, 0.75], [[-1, 0], [0, -2]]))[0]
    array([0.25, 0.75])
    """
    matrices = _matrices(proc)
    if matrices is None:
        return None, None
    hidden, events = square("proc[0]", matrices[0], -1e308), square("proc[1]", matrices[1])
    if hidden.shape != events.shape or not events.item(events.argmax()):
        return None, None
    starts = eliminate(hidden + events).dot(events)
    return starts / sum(starts.tolist()), hidden
