"""`jline.api.pfqn.mva`: mean value analysis and bounds."""

from typing import Any

from pyline.api import pfqn
from pyline.jline.api.pfqn.forwarding import holder, record
from pyline.jline.values import Record


def _mixed(arrivals: Any, L: Any, N: Any, Z: Any = None, mi: Any = None, S: Any = None) -> Record:
    X, Q, U, R, log_constant = pfqn.pfqn_mvams(arrivals, L, N, Z, mi, S)
    return record(X=X, Q=Q, U=U, R=R, lGN=log_constant)


def _bard_schweitzer(*args: Any) -> Record:
    X, Q, U, R, iterations = pfqn.pfqn_bs(*args)
    return record(Q=Q, U=U, R=R, T=None, C=R, X=X, totiter=iterations)


def _linearizer(*args: Any) -> Record:
    Q, U, R, T, C, X, iterations = pfqn.pfqn_linearizer(*args)
    return record(Q=Q, U=U, R=R, T=T, C=C, X=X, totiter=iterations)


Pfqn_mva = holder("pfqn_mva", lambda L, N, Z=None, mi=None: _mixed(None, L, N, Z, mi))
Pfqn_mvams = holder("pfqn_mvams", _mixed)
Pfqn_mvamx = holder("pfqn_mvamx", lambda arrivals, L, N, Z=None, mi=None: _mixed(arrivals, L, N, Z, mi))
Pfqn_bs = holder("pfqn_bs", _bard_schweitzer)
Pfqn_linearizer = holder("pfqn_linearizer", _linearizer)
Pfqn_xzabalow = holder("pfqn_xzabalow", pfqn.pfqn_xzabalow)
Pfqn_xzabaup = holder("pfqn_xzabaup", pfqn.pfqn_xzabaup)
Pfqn_qzgblow = holder("pfqn_qzgblow", pfqn.pfqn_qzgblow)
Pfqn_qzgbup = holder("pfqn_qzgbup", pfqn.pfqn_qzgbup)
Pfqn_xzgsblow = holder("pfqn_xzgsblow", pfqn.pfqn_xzgsblow)
Pfqn_xzgsbup = holder("pfqn_xzgsbup", pfqn.pfqn_xzgsbup)
