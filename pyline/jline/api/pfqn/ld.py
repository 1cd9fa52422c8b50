"""`jline.api.pfqn.ld`: load-dependent stations."""

from typing import Any

from pyline.api import pfqn
from pyline.jline.api.pfqn.forwarding import holder, record
from pyline.jline.values import Record


def _means(*args: Any) -> Record:
    X, Q, U, C, log_constants, is_stable, chances = pfqn.pfqn_mvald(*args)
    return record(X=X, Q=Q, U=U[:, None], R=C, lG=log_constants.tolist(), isNumStable=is_stable, pi=chances)


def _constant(L: Any, N: Any, mu: Any = None, options: Any = None) -> Record:
    return record(**pfqn.pfqn_gld(L, N, mu)._asdict())


Pfqn_mvald = holder("pfqn_mvald", _means)
Pfqn_ncld = holder("pfqn_ncld", lambda *args: record(**pfqn.pfqn_ncld(*args)._asdict()))
Pfqn_gld = holder("pfqn_gld", _constant)
Pfqn_gldsingle = holder("pfqn_gldsingle", _constant)
