"""A fixed Gauss-Legendre rule on panels, for integrands whose scales are known beforehand."""

import numpy as np
from numpy.polynomial import legendre

from pyline.checks import Floats

ORDER = 20
_ROOTS, _FULL_WEIGHTS = legendre.leggauss(ORDER)
FRACTIONS, WEIGHTS = (_ROOTS + 1) / 2, _FULL_WEIGHTS / 2  # for a panel from 0 to 1
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_ROOTS, ORDER - 1))
_PARTIAL_WEIGHTS = legendre.legval(_ROOTS, legendre.legint(_TO_LEGENDRE, lbnd=-1)) / 2


def panel_rule(edges: Floats) -> tuple[Floats, Floats]:
    """Return the nodes, with one row per panel, and the panels' widths as a column."""
    widths = (edges[1:] - edges[:-1])[:, None]
    return edges[:-1, None] + widths * FRACTIONS, widths


def running_integral(values: Floats, widths: Floats) -> Floats:
    """Integrate from the first edge to each node. `values` may have leading axes."""
    scaled = values * widths
    integrals = scaled @ _PARTIAL_WEIGHTS
    integrals[..., 1:, :] += (scaled[..., :-1, :] @ WEIGHTS).cumsum(axis=-1)[..., None]
    return integrals
