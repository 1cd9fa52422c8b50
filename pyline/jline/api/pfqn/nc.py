"""`jline.api.pfqn.nc`: normalising constants."""

from typing import Any

import numpy as np

from pyline.api import pfqn
from pyline.jline.api.pfqn.forwarding import holder, record
from pyline.jline.values import Record


def _convolution(*args: Any) -> Record:
    G, lG = pfqn.pfqn_ca(*args)
    return record(G=G, lG=lG, method="exact")


def _with_means(arrivals: Any, L: Any, N: Any, Z: Any = None, options: Any = None) -> Record:
    """The result is exact, whichever method the options name."""
    X, Q, _, _, lG = pfqn.pfqn_mvamx(arrivals, L, N, Z)
    with np.errstate(over="ignore"):
        return record(G=float(np.exp(lG)), lG=lG, X=X, Q=Q, method="exact")


Pfqn_ca = holder("pfqn_ca", _convolution)
Pfqn_nc = holder("pfqn_nc", _with_means)
