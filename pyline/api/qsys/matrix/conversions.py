"""Phase-type laws and Markovian arrival processes, as bare matrices."""

from collections.abc import Sequence
from typing import Any

from pyline import checks
from pyline.checks import Floats
from pyline.distributions.java_laws import native_law
from pyline.distributions.phase_type import PH, checked_ph
from pyline.java_objects import native
from pyline.numerics.dense import eliminate


def ph_to_map(alpha: Any, T: Any) -> tuple[Floats, Floats]:
    """Return (D0, D1) of the renewal process whose intervals are phase-type (Neuts 1981). Exact.

    >>> ph_to_map([1, 0], [[-2, 2], [0, -2]])[1].tolist()
    [[0.0, 0.0], [2.0, 0.0]]
    """
    law = PH(alpha, T)
    return law.D0.copy(), law.D1.copy()


def _matrices(proc: Any) -> Sequence[Any] | None:
    """Return the matrices of a Markovian distribution or of a list; None for anything else."""
    matrices = getattr(native_law("proc", proc), "representation", native(proc))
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
    first = checks.array("proc[0]", matrices[0])
    if first.any() and first.min() >= 0:
        return [
            matrix.copy() for matrix in checked_ph("proc[0]", first, "proc[1]", matrices[1]).representation
        ]
    return [checks.square("proc[0]", first, checks.finite), *(checks.square("proc", D) for D in matrices[1:])]


def extract_ph_params(proc: Any) -> tuple[Floats, Floats] | tuple[None, None]:
    """Return (beta, S) of a Markovian distribution or a pair (D0, D1); (None, None) for anything else.

    For a correlated process this is the law of one interval in the steady state. Exact.

    >>> extract_ph_params(ph_to_map([0.25, 0.75], [[-1, 0], [0, -2]]))[0]
    array([0.25, 0.75])
    """
    matrices = _matrices(proc)
    if matrices is None:
        return None, None
    hidden = checks.square("proc[0]", matrices[0], checks.finite)
    events = checks.square("proc[1]", matrices[1])
    if hidden.shape != events.shape or not events.any():
        return None, None
    starts = eliminate(hidden + events).dot(events)
    return starts / starts.sum(), hidden
